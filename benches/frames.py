"""What a large DataFrame costs: to pass in, and to keep in a session. Needs the fuelbox package and pandas.

Exits with 1 if a ratio misses its target.
"""

import pickle
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import fuelbox

TARGET = 3.0


def compare(title: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int) -> bool:
    """Time the two by turns, so that a busy moment slows both."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(3 + rounds):
        for work, taken in zip((ours, peer), times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    mine, theirs = (statistics.median(taken[3:]) * 1000 for taken in times)
    print(f"{title}: {mine:.2f} ms against {theirs:.2f} ms, ratio {mine / theirs:.2f} (target {TARGET})")
    return mine / theirs <= TARGET


def expect(outcome: fuelbox.Outcome, result: object) -> None:
    if not outcome.success or outcome.result != result:
        sys.exit(f"expected {result}, got {outcome}")


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame({"n": np.arange(rows), **{name: random.random(rows) for name in "abcd"}})


def passing_in() -> bool:
    frame = table(1_000_000)
    return compare(
        "A million rows of five columns going in, against a pickle round trip",
        lambda: expect(fuelbox.run("df.n.iloc[-1]", globals={"df": frame}, timeout_s=60), 999_999),
        lambda: pickle.loads(pickle.dumps(frame)),
        rounds=15,
    )


def keeping() -> bool:
    rows = (100 << 20) // 40
    with fuelbox.Session(policy="agent") as loaded, fuelbox.Session(policy="agent") as empty:
        expect(loaded.run("len(df)", globals={"df": table(rows)}), rows)
        return compare(
            "A trivial turn with 100 MB loaded, against one in an empty session",
            lambda: expect(loaded.run("1 + 1"), 2),
            lambda: expect(empty.run("1 + 1"), 2),
            rounds=500,
        )


if __name__ == "__main__":
    sys.exit(0 if all([passing_in(), keeping()]) else 1)
