"""`%time` and `%timeit`. They read the guest's clock, so their figures repeat."""

import re
import time
from typing import Any, Self

_OPTION = re.compile(r"\s*-(?:([nr])\s*(\d+)|[qo]\b)")
# `%timeit` makes each run at least this long, and this many runs. Runs on the guest's clock hardly differ.
_MIN_SECONDS, _RUNS = 0.02, 3


class Timer:
    def __init__(self) -> None:
        self._cpu, self._wall = time.process_time(), time.perf_counter()

    def stop[T](self, value: T) -> T:
        cpu, wall = time.process_time() - self._cpu, time.perf_counter() - self._wall
        print(f"CPU times: total: {_format(cpu)}\nWall time: {_format(wall)}")
        return value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(None)


def time_repeatedly(line: str, body: str, names: dict[str, Any]) -> None:
    """With a `body`, the line holds the options and the code that sets up each run."""
    import statistics
    import timeit

    options = {}
    while match := _OPTION.match(line):
        options[match[1]] = int(match[2] or 0)
        line = line[match.end() :]
    timer = timeit.Timer(body or line.strip(), line.strip() if body else "", globals=names)
    loops, runs = options.get("n") or 1, options.get("r") or _RUNS
    while "n" not in options and timer.timeit(loops) < _MIN_SECONDS:
        loops *= 10
    times = [total / loops for total in timer.repeat(runs, loops)]
    mean, deviation = _format(statistics.fmean(times)), _format(statistics.pstdev(times))
    print(f"{mean} ± {deviation} per loop (mean ± std. dev. of {runs} runs, {loops:,} loops each)")


def _format(seconds: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("μs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.{3 if seconds / size < 999.5 else 6}g} {unit}"
    return f"{seconds * 1e9:.0f} ns"
