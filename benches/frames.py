"""What a large DataFrame costs: to pass in, and to keep in a session. Needs the fuelbox package and pandas.

Exits with 1 if a ratio misses its target.
"""

import pickle
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from measure import by_turns, report, timed

import fuelbox

TARGET = 3.0


def compare(title: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int) -> bool:
    mine, theirs = by_turns(lambda: timed(ours), lambda: timed(peer), rounds=rounds, warm_up=3)
    return report(title, f"{mine:.2f} ms, {theirs:.2f} ms", mine / theirs, "x", most=TARGET)


def expect(outcome: fuelbox.Outcome, result: object) -> None:
    if not outcome.success or outcome.result != result:
        sys.exit(f"expected {result}, got {outcome}")


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame({"n": np.arange(rows), **{name: random.random(rows) for name in "abcd"}})


def passing_in() -> bool:
    frame = table(1_000_000)
    return compare(
        "a million rows going in, against pickling",
        lambda: expect(fuelbox.run("df.n.iloc[-1]", globals={"df": frame}, timeout_s=60), 999_999),
        lambda: pickle.loads(pickle.dumps(frame)),
        rounds=15,
    )


def keeping() -> bool:
    rows = (100 << 20) // 40
    with fuelbox.Session(policy="agent") as loaded, fuelbox.Session(policy="agent") as empty:
        expect(loaded.run("len(df)", globals={"df": table(rows)}), rows)
        return compare(
            "a turn with 100 MB loaded, against none",
            lambda: expect(loaded.run("1 + 1"), 2),
            lambda: expect(empty.run("1 + 1"), 2),
            rounds=500,
        )


if __name__ == "__main__":
    sys.exit(0 if all([passing_in(), keeping()]) else 1)
