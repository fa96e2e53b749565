"""Runs one of pyperformance's programs, with a stand-in for the module `pyperf`. Both peers run this source."""

import argparse
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any


def run(source: str, loops: int, mark: Callable[[], None]) -> None:
    class Runner:
        def __init__(self, **_: object) -> None:
            self.argparser = argparse.ArgumentParser()
            self.metadata: dict[str, object] = {}

        def parse_args(self) -> argparse.Namespace:
            return self.argparser.parse_args([])

        def bench_func(self, _name: str, function: Any, *args: object, **_: object) -> None:
            mark()
            for _loop in range(loops):
                function(*args)
            mark()

        def bench_time_func(self, _name: str, function: Any, *args: object, **_: object) -> None:
            mark()
            function(loops, *args)
            mark()

    pyperf = sys.modules["pyperf"] = ModuleType("pyperf")
    vars(pyperf).update(Runner=Runner, perf_counter=time.perf_counter)
    exec(compile(source, "run_benchmark.py", "exec"), {"__name__": "__main__"})
