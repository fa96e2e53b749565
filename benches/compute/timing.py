"""Times one fresh run of a program, in Fuelbox or natively. The guest's clock is not real, so the host's is read."""

import contextlib
import gc
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import fuelbox

from .programs import Program

# Every limit is in force, far above what any program needs.
LIMITS: dict[str, Any] = {"timeout_s": 300, "fuel": "1000G", "memory_mb": 1024, "output_kb": 16_384}


class Timing(NamedTuple):
    seconds: float
    printed: str


class Marks(list[float]):
    def add(self) -> None:
        self.append(time.perf_counter())

    def seconds(self) -> float:
        if not self:
            raise RuntimeError("the program timed nothing")
        return sum(end - start for start, end in zip(self[::2], self[1::2], strict=True))


def in_fuelbox(program: Program) -> Timing:
    marks = Marks()
    outcome = fuelbox.run(program.code, functions={"mark": marks.add}, result=None, **LIMITS)
    if not outcome.success:
        raise RuntimeError(f"{program.name} failed in Fuelbox: {outcome.error}")
    return Timing(marks.seconds(), outcome.stdout)


def natively(program: Program) -> Timing:
    """Libraries stay imported from one run to the next, as they do in Fuelbox's images."""
    marks = Marks()
    gc.collect()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        with open("stdout", "w") as stdout, contextlib.redirect_stdout(stdout):
            exec(program.code, {"__name__": "__main__", "mark": marks.add})
        return Timing(marks.seconds(), Path("stdout").read_text())
