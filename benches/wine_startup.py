"""Start-up time of the Windows build under Wine, beside the Linux build's. Run `scripts/conformance wine` first.

usage: scripts/windows exec python3 benches/wine_startup.py
"""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

PROGRAM = "print(2 + 2)"
ROUNDS = 15
EXECUTIONS = 1000


def seconds(command: list[str], env: dict[str, str], stdin: bytes, lines: int) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, env=env, input=stdin, stdout=subprocess.PIPE, check=True)
    elapsed = time.perf_counter() - started
    if len(done.stdout.splitlines()) != lines:
        raise SystemExit(f"{command} printed {done.stdout[:200]!r}")
    return elapsed


def measure(fuelbox: list[str], env: dict[str, str]) -> tuple[float, float, float]:
    """The medians, in milliseconds, of `--version`, of a whole `run`, and of one more execution in a batch."""
    request = json.dumps({"code": PROGRAM}).encode() + b"\n"
    batch = [*fuelbox, "batch", "--jobs", "1", "--no-record"]

    def median(command: list[str], count: int = 1, rounds: int = ROUNDS) -> float:
        stdin = request * count if command is batch else b""
        return 1000 * statistics.median(seconds(command, env, stdin, count) for _ in range(rounds))

    whole = median([*fuelbox, "run", "--no-record", "-c", PROGRAM])
    each = (median(batch, EXECUTIONS + 1, 3) - median(batch, 1, 3)) / EXECUTIONS
    return median([*fuelbox, "--version"]), whole, each


def main() -> None:
    cache = "Z:" + str(Path(os.environ["FUELBOX_BUILD"], "windows", "cache")).replace("/", "\\")
    linux = measure([os.environ["FUELBOX"]], dict(os.environ))
    wine = measure(["wine", os.environ["FUELBOX_EXE"]], {**os.environ, "FUELBOX_CACHE": cache})
    print(f"{'ms':28}{'Linux':>9}{'Wine':>9}{'ratio':>7}")
    for index, name in enumerate(("--version", "run, the whole process", "one execution in batch -j 1")):
        print(f"{name:28}{linux[index]:9.2f}{wine[index]:9.2f}{wine[index] / linux[index]:7.1f}")


if __name__ == "__main__":
    main()
