"""usage: core_suite.py FUELBOX SUITE TOOLS. Runs pydantic-core's tests in sandboxes, and lists what fails.

SUITE has the folder `tests`, and TOOLS has pytest with its plugins. It fails if a sandbox does not run to its end, or
if fewer than 99% of the tests pass.
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GOAL = 0.99
# The files are shared out among a few sandboxes, since each has to compile pytest.
SANDBOXES = 6
# The program for the sandbox. It gives the outcome of each test, with the last line of its error.
PROGRAM = """
import sys
import pydantic_core
import pytest

results = {}

class Recorder:
    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            results[report.nodeid] = [report.outcome, crash.message if crash else ""]

    def pytest_collectreport(self, report):
        if report.failed:
            results[report.nodeid] = ["failed", report.longreprtext.splitlines()[-1]]

options = ["-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line", "--capture=sys", "--rootdir=/suite"]
pytest.main([*options, "-o", "xfail_strict=true", "--continue-on-collection-errors", *sys.argv[1:]], [Recorder()])
results
"""


def main(fuelbox: str, suite: str, tools: str) -> int:
    def run(files: list[Path]) -> dict[str, list[str]]:
        limits = ["--timeout", "600", "--memory", "2000M", "--fuel", "1000G"]
        grants = ["--mount", f"{suite}::/suite", "--package", tools]
        names = [f"/suite/{file.relative_to(suite).as_posix()}" for file in files]
        command = [fuelbox, "run", "--no-record", "--json", "--result", "_", *limits, *grants, "-c", PROGRAM]
        outcome = json.loads(subprocess.run([*command, "--", *names], stdout=subprocess.PIPE).stdout)
        return outcome["result"] or {" ".join(names): ["stopped", f"{outcome['error']} {outcome['stderr'][-300:]}"]}

    files = sorted(file for file in Path(suite, "tests").rglob("test_*.py") if "benchmarks" not in file.parts)
    with ThreadPoolExecutor(2) as pool:
        shares = [files[first::SANDBOXES] for first in range(SANDBOXES)]
        results = {test: result for found in pool.map(run, shares) for test, result in found.items()}
    for test, (outcome, message) in results.items():
        if outcome in ("failed", "stopped"):
            print(f"{outcome}: {test[:150]}: {message.strip().partition(chr(10))[0][:200]}")
    counts = Counter(outcome for outcome, _ in results.values())
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int(counts["stopped"] > 0 or counts["passed"] < GOAL * (counts["passed"] + counts["failed"]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
