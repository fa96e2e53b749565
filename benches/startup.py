"""What a fresh sandbox costs in memory and recording, and how late a timeout lands. `peers` times it.

Exits with 1 if a figure misses its target.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from measure import FUELBOX, TRIVIAL, by_turns, conduct, in_batch, lines, report

RUNAWAYS = {
    "a loop": "while True: pass",
    "a sleep": "import time; time.sleep(99)",
    "a regex": "import re; re.match('(a+)+$', 'a' * 60 + '!')",
    "one huge allocation": "while True: b'x' * (1500 << 20)",
    "printing": "while True: print(end='.')",
}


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


def main() -> bool:
    met = []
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
    conduct(lambda _: main())
