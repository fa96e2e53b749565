"""What a whole `fuelbox sh` process costs, beside a native `python -c` process.

The commands run in a folder like a small project's. Exits with 1 if one takes more than twice as long as native.
"""

import os
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from measure import FUELBOX, TRIVIAL, by_turns, conduct, report, seconds

COMMANDS = {"echo hi": "hi\n", f'python -c "{TRIVIAL}"': "4\n", "ls -la /workspace": " module_29.py\n"}


def process(command: list[str], printed: str) -> Callable[[], float]:
    return lambda: statistics.median(seconds(command, expected=printed.encode()) for _ in range(10))


def main(scratch: Path) -> bool:
    fuelbox, project = os.path.abspath(shutil.which(FUELBOX) or FUELBOX), scratch / "project"
    project.mkdir()
    for number in range(30):
        (project / f"module_{number}.py").write_text("import pandas\n")
    os.chdir(project)
    ours = [process([fuelbox, "sh", command], printed) for command, printed in COMMANDS.items()]
    native, *times = by_turns(process([sys.executable, "-c", TRIVIAL], "4\n"), *ours)
    met = [
        report(f"sh '{command}'", f"{time:.1f} ms, {native:.1f} ms", time / native, "x", most=2)
        for command, time in zip(COMMANDS, times, strict=True)
    ]
    return all(met)


if __name__ == "__main__":
    conduct(main)
