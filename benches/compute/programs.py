"""The programs of each suite. A program calls `mark()` before and after each part that is timed."""

from importlib import resources
from pathlib import Path
from typing import NamedTuple

import tomllib
from peers.workloads import kernels, kernels_folder

# How many times each of pyperformance's programs is run in a row, for about a tenth of a second natively.
PYPERFORMANCE = {
    "chaos": 2, "comprehensions": 6000, "coroutines": 5, "deepcopy": 150, "deltablue": 30, "fannkuch": 1, "float": 2,
    "generators": 3, "go": 1, "hexiom": 20, "json_dumps": 12, "json_loads": 200, "meteor_contest": 1, "nbody": 1,
    "nqueens": 1, "pidigits": 1, "raytrace": 1, "regex_v8": 5, "richards": 3, "spectral_norm": 1,
}  # fmt: skip


class Program(NamedTuple):
    name: str
    code: str


def interpreted_kernels() -> list[Program]:
    return [_timed(each.name, _imports(each.code), each.code) for each in kernels() if each.name != "arrays"]


def pyperformance() -> list[Program]:
    runner = (Path(__file__).parent / "pyperf_runner.py").read_text()
    folder = resources.files("pyperformance") / "data-files" / "benchmarks"
    return [
        Program(name, f"{runner}\nrun({(folder / f'bm_{name}' / 'run_benchmark.py').read_text()!r}, {loops}, mark)")
        for name, loops in PYPERFORMANCE.items()
    ]


def everyday() -> list[Program]:
    path = kernels_folder() / "everyday.toml"
    if not path.exists():
        print(f"the everyday jobs are skipped: {path} is absent")
        return []
    file = tomllib.loads(path.read_text())
    return [_timed(name, file["common"] + job["setup"], job["run"]) for name, job in file["jobs"].items()]


def _imports(code: str) -> str:
    return "\n".join(line for line in code.splitlines() if line.startswith(("import ", "from ")))


def _timed(name: str, setup: str, code: str) -> Program:
    return Program(name, f"{setup}\nmark()\n{code}\nmark()")


SUITES = {"kernels": interpreted_kernels, "pyperformance": pyperformance, "everyday": everyday}
