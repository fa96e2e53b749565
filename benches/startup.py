"""What a fresh sandbox costs, beside a native process: time, memory, recording, and how late a timeout lands.

The native peer is the Python that runs this script, which needs pandas. Exits with 1 if a figure misses its target.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

FUELBOX = os.environ.get("FUELBOX", "target/release/fuelbox")
TRIVIAL = "print(2+2)"
PANDAS = "import pandas as pd\nprint(pd.DataFrame({'x': range(1000)}).x.mean())"
RUNAWAYS = {
    "a loop": "while True: pass",
    "a sleep": "import time; time.sleep(99)",
    "a regex": "import re; re.match('(a+)+$', 'a' * 60 + '!')",
    "one huge allocation": "while True: b'x' * (1500 << 20)",
    "printing": "while True: print(end='.')",
}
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


def processes(command: list[str], printed: str, count: int) -> Callable[[], float]:
    return lambda: statistics.median(seconds(command, expected=printed.encode()) for _ in range(count))


def by_turns(*measures: Callable[[], float]) -> list[float]:
    """The median of each in milliseconds, after a round to warm up. Taking turns spreads the noise over all."""
    rounds = [[measure() for measure in measures] for _ in range(1 + ROUNDS)]
    return [1000 * statistics.median(column) for column in zip(*rounds[1:], strict=True)]


def private_mb(sandboxes: int) -> float:
    """The anonymous memory and page tables of a batch in which this many programs have printed and now sleep."""
    command = [FUELBOX, "batch", "--no-record", "-j", str(sandboxes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as batch:
        assert batch.stdin
        batch.stdin.write(lines([f"{TRIVIAL}\nimport time; time.sleep(4)"] * sandboxes))
        batch.stdin.flush()
        time.sleep(3)
        status = dict(line.split(":") for line in Path(f"/proc/{batch.pid}/status").read_text().splitlines()[1:])
        if int(status["Threads"]) < sandboxes or batch.communicate()[0].count(b"SUCCESS") != sandboxes:
            raise SystemExit("the sandboxes were not all idle at once")
    return sum(int(status[key].split()[0]) for key in ("RssAnon", "VmPTE")) / 1024


def latest_timeout_ms(code: str) -> float:
    requests = lines([code] * 10, {"timeout_s": 0.2, "memory_mb": 2000})
    done = subprocess.run([FUELBOX, "batch", "-j1", "--no-record"], input=requests, stdout=subprocess.PIPE, check=True)
    outcomes = [json.loads(line) for line in done.stdout.splitlines()]
    if {outcome["status"] for outcome in outcomes} != {"TIMEOUT"}:
        raise SystemExit(f"{code!r} did not time out")
    return float(max(outcome["metrics"]["wall_ms"] for outcome in outcomes)) - 200


def report(name: str, detail: str, figure: float, unit: str, least: float = -1e9, most: float = 1e9) -> bool:
    met = least <= figure <= most
    target = f"at least {least:g}" if least > -1e9 else f"at most {most:g}" if most < 1e9 else "none"
    print(f"{name:44}{figure:8.2f}{unit:3} target {target:13}{'' if met else 'MISSED '}{detail}", flush=True)
    return met


def main() -> bool:
    print(f"native peer: Python {sys.version.split()[0]}; {os.cpu_count()} cores")
    met = []
    for name, code, printed, count, least in (
        ("print(2+2)", TRIVIAL, "4", 5000, 20),
        ("pandas mean", PANDAS, "499.5", 500, 60),
    ):
        native = processes([sys.executable, "-c", code], printed, max(2, count // 300))
        ours, theirs = by_turns(in_batch([code] * count, printed, "-j1"), native)
        met.append(
            report(f"{name}, batch -j 1 against native", f"{ours:.3f} ms, {theirs:.1f} ms", theirs / ours, "x", least)
        )

    whole = processes([FUELBOX, "run", "-c", TRIVIAL], "4", 10)
    ours, theirs = by_turns(whole, processes([sys.executable, "-c", TRIVIAL], "4", 10))
    report("whole `fuelbox run`, as a share of native", f"{ours:.1f} ms, {theirs:.1f} ms", ours / theirs, "x")

    distinct = [f"{TRIVIAL}  # {number}" for number in range(10_000)]
    for flags in ["-j1"], []:
        on, off = by_turns(in_batch(distinct, "4", *flags), in_batch(distinct, "4", *flags, "--no-record"))
        name = f"cost of recording, {'-j 1' if flags else 'all cores'}"
        met.append(report(name, f"{1000 / on:.0f} and {1000 / off:.0f} a second", 100 * (1 - off / on), "%", most=10))

    if sys.platform == "linux":
        met.append(
            report("private memory of an idle sandbox", "", (private_mb(101) - private_mb(1)) / 100, "MB", most=2)
        )
    for name, code in RUNAWAYS.items():
        met.append(report(f"latest of ten timeouts, in {name}", "", latest_timeout_ms(code), "ms", most=50))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FUELBOX_DATABASE_URL"] = f"sqlite:{scratch}/metrics.db"
        sys.exit(not main())
