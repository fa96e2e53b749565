"""Lets random draws have 64 bits.

Without this they have 32: numpy's `RandomState` draws C longs, and `random` calls `len` on a range.
"""

from functools import wraps
from types import FunctionType
from typing import Any

from ...hooks import after_import, force_setattr
from .callers import wants_int64
from .results import widen_all

_LONG_MAX = 2**31 - 1
_DISCRETE = (
    "binomial",
    "geometric",
    "hypergeometric",
    "logseries",
    "multinomial",
    "negative_binomial",
    "poisson",
    "zipf",
)

_random: Any = None


def _is_integer(value: Any) -> bool:
    if isinstance(value, int):
        return True
    return getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u") and not value.shape


def _randint(draw: Any, self: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    if dtype is not int:
        return draw(self, low, high, size, dtype)
    drawn = draw(self, low, high, size, "int64")
    return drawn if size is not None or drawn.ndim else int(drawn)


def _random_integers(draw: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    return widen_all(draw(self, *args, **kwargs))


def _choice(draw: Any, self: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    if not _is_integer(a):
        return draw(self, a, size, replace, p)
    if a > _LONG_MAX and replace and p is None:
        return _randint(type(self).randint, self, a, size=size)
    return widen_all(draw(self, a, size, replace, p))


def _permutation(draw: Any, self: Any, x: Any) -> Any:
    return widen_all(draw(self, x)) if _is_integer(x) else draw(self, x)


def _discrete(draw: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        drawn = draw(self, *args, **kwargs)
    except OverflowError, ValueError, TypeError:
        # A parameter may be too large for a C long. `Generator` has the same distributions with 64 bits.
        if (wide := getattr(_random.Generator(self._bit_generator), draw.__name__, None)) is None:
            raise
    else:
        saturated = drawn == _LONG_MAX if _is_integer(drawn) else _LONG_MAX in drawn
        if saturated:
            raise OverflowError(f"{draw.__name__} drew a number beyond 32 bits; use numpy.random.default_rng()")
        return widen_all(drawn)
    return wide(*args, **kwargs)


def _for_wide_callers(draw: Any, patched: Any) -> Any:
    name = draw.__name__

    @wraps(draw)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return patched(draw, *args, **kwargs) if wants_int64(name, wrapper) else draw(*args, **kwargs)

    return wrapper


@after_import("numpy.random")
def _patch_legacy(module: Any) -> None:
    global _random
    _random = module
    patches = {"randint": _randint, "random_integers": _random_integers, "choice": _choice, "permutation": _permutation}
    for name, patched in (patches | dict.fromkeys(_DISCRETE, _discrete)).items():
        force_setattr(module.RandomState, name, _for_wide_callers(getattr(module.RandomState, name), patched))
        vars(module)[name] = vars(module.mtrand)[name] = getattr(module.mtrand._rand, name)


@after_import("numpy.random")
def _patch_generator(module: Any) -> None:
    original = module.Generator.choice

    @wraps(original)
    def choice(
        self: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        if replace or p is not None or not _is_integer(a) or a <= _LONG_MAX:
            return original(self, a, size, replace, p, axis, shuffle)
        return _sample(self, int(a), size, shuffle)

    force_setattr(module.Generator, "choice", choice)


def _sample(generator: Any, population: int, size: Any, shuffle: bool) -> Any:
    """Sample without replacement by Floyd's algorithm, with the same draws as numpy.

    numpy's own loop counts in 32 bits, and would never end for a population this large.
    """
    sample = generator.integers(1, size=() if size is None else size, dtype="int64")
    taken: dict[int, None] = {}
    for top in range(population - sample.size, population):
        drawn = int(generator.integers(top, endpoint=True))
        taken[top if drawn in taken else drawn] = None
    items = list(taken)
    if shuffle:
        for last in range(len(items) - 1, 0, -1):
            other = generator.integers(last, endpoint=True)
            items[last], items[other] = items[other], items[last]
    sample.flat = items
    return items[0] if size is None else sample


def _length(sequence: Any) -> int:
    try:
        return len(sequence)
    except OverflowError:
        if type(sequence) is not range:
            raise
        return sequence.index(sequence[-1]) + 1


@after_import("random")
def _accept_long_ranges(module: Any) -> None:
    """Let `random` choose from a range that is too long for `len`, as in `random.sample(range(10**10), 3)`."""

    @wraps(module.Random.choice)
    def choice(self: Any, seq: Any) -> Any:
        if length := _length(seq):
            return seq[self._randbelow(length)]
        raise IndexError("Cannot choose from an empty sequence")

    module.Random.choice = choice
    for name in "sample", "choices":
        method = getattr(module.Random, name)
        copy = FunctionType(
            method.__code__, {**vars(module), "len": _length}, None, method.__defaults__, None, method.__kwdefaults__
        )
        setattr(module.Random, name, wraps(method)(copy))
    for name in "choice", "sample", "choices":
        setattr(module, name, getattr(module._inst, name))
