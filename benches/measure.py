"""What the benchmarks share: timing by turns, batches of requests, and a figure beside its target."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

FUELBOX = os.environ.get("FUELBOX", "target/release/fuelbox")
TRIVIAL = "print(2+2)"
# Fuel is capped too, so that every limit is in force.
LIMITS = {"fuel": "100G"}
ROUNDS = 7


def seconds(
    command: list[str], stdin: bytes = b"", expected: bytes = b"", count: int = 1, quiet: bool = False
) -> float:
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as sink:
        source.write(stdin)
        source.seek(0)
        started = time.perf_counter()
        subprocess.run(command, stdin=source, stdout=sink, stderr=subprocess.DEVNULL if quiet else None, check=True)
        elapsed = time.perf_counter() - started
        sink.seek(0)
        if sink.read().count(expected) != count:
            raise SystemExit(f"{command} did not print {expected!r} {count} times")
    return elapsed


def lines(codes: list[str], limits: object = LIMITS) -> bytes:
    return "".join(json.dumps({"code": code, "limits": limits}) + "\n" for code in codes).encode()


def in_batch(codes: list[str], printed: str, *flags: str) -> Callable[[], float]:
    """Times one execution as a share of a whole batch, the start and exit of its process included."""
    expected, requests = f'"stdout":"{printed}\\n"'.encode(), lines(codes)
    return lambda: seconds([FUELBOX, "batch", *flags], requests, expected, len(codes)) / len(codes)


def by_turns(*measures: Callable[[], float], rounds: int = ROUNDS, warm_up: int = 1) -> list[float]:
    """The median of each in milliseconds, after warming up. Taking turns spreads the noise over all."""
    taken = [[measure() for measure in measures] for _ in range(warm_up + rounds)]
    return [1000 * statistics.median(column) for column in zip(*taken[warm_up:], strict=True)]


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(name: str, detail: str, figure: float, unit: str, least: float = -1e9, most: float = 1e9) -> bool:
    met = least <= figure <= most
    target = f"at least {least:g}" if least > -1e9 else f"at most {most:g}" if most < 1e9 else "none"
    print(f"{name:44}{figure:8.2f}{unit:3} target {target:13}{'' if met else 'MISSED '}{detail}", flush=True)
    return met


def conduct(benchmark: Callable[[Path], bool]) -> NoReturn:
    """Runs a benchmark with a scratch folder and a database of its own, and exits with 1 if it missed a target."""
    # The metrics of the last runs may still be written while the folder is removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["FUELBOX_DATABASE_URL"] = f"sqlite:{scratch}/metrics.db"
        sys.exit(not benchmark(Path(scratch)))
