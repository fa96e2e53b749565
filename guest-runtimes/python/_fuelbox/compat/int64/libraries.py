"""Patches library code that assumes that numpy's default integer is intp. Here it is int64."""

from functools import partial, wraps
from typing import Any

from ...hooks import after_import

# For each module, the compiled functions that accept only intp but are called with default integers.
_NEED_INTP = {
    "scipy.signal._peak_finding": ("_arg_peaks_as_expected", "_peak_widths"),
}

_np: Any = None


@after_import("numpy")
def _remember_numpy(module: Any) -> None:
    global _np
    _np = module


def _narrow(value: Any) -> Any:
    """Convert 64-bit integers to intp if they fit. Any other value is returned as it is."""
    array = _np.asanyarray(value) if isinstance(value, int | list | tuple | range) else value
    if getattr(getattr(array, "dtype", None), "type", None) is not _np.int64:
        return value
    narrow = array.astype(_np.intp)
    return narrow if (narrow == array).all() else value


def _narrowing(function: Any) -> Any:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*map(_narrow, args), **kwargs)

    return wrapper


def _patch(names: tuple[str, ...], module: Any) -> None:
    for name in names:
        setattr(module, name, _narrowing(getattr(module, name)))


for _name, _functions in _NEED_INTP.items():
    after_import(_name)(partial(_patch, _functions))


@after_import("numpy")
def _guard_bincount(module: Any) -> None:
    """Make `bincount` refuse large numbers, whose upper 32 bits it would silently drop."""
    bincount = module.bincount

    @wraps(bincount)
    def checked(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        numbers = module.asarray(x)
        if numbers.dtype.kind in "iu" and numbers.itemsize == 8 and numbers.size and numbers.max() >> 31 > 0:
            raise MemoryError(f"bincount cannot make {numbers.max() + 1} bins; use numpy.unique(return_counts=True)")
        return bincount(x, *args, **kwargs)

    module.bincount = checked


class _NarrowNumpy:
    """A proxy for numpy whose default integer is intp, for a module that makes arrays for compiled code."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_np, "intp" if name == "int_" else name)

    def empty(self, shape: Any, dtype: Any = float) -> Any:
        return _np.empty(shape, _np.intp if dtype is int else dtype)


@after_import("sklearn.utils._random")
def _patch_sampling(module: Any) -> None:
    module.np = _NarrowNumpy()


@after_import("pandas.core.internals.managers")
def _patch_blocks(module: Any) -> None:
    insert = module.BlockManager._insert_update_blklocs_and_blknos

    def insert_and_narrow(self: Any, loc: int) -> None:
        insert(self, loc)
        self._blklocs = self._blklocs.astype(_np.intp, copy=False)
        self._blknos = self._blknos.astype(_np.intp, copy=False)

    module.BlockManager._insert_update_blklocs_and_blknos = insert_and_narrow


class _NarrowingUfunc:
    """Wraps a ufunc that has a loop for C long but none for int64, and would otherwise use its loop for floats."""

    def __init__(self, ufunc: Any) -> None:
        self.__wrapped__, self.__doc__ = ufunc, ufunc.__doc__
        self._longs = {at for loop in ufunc.types for at, code in enumerate(loop[: ufunc.nin]) if code == "l"}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*(_narrow(arg) if at in self._longs else arg for at, arg in enumerate(args)), **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)


@after_import("scipy.special._ufuncs")
def _patch_special_functions(module: Any) -> None:
    for name, ufunc in list(vars(module).items()):
        loops = "".join(ufunc.types) if isinstance(ufunc, _np.ufunc) else ""
        if "l" in loops and "q" not in loops:
            narrowing = vars(module)[name] = _NarrowingUfunc(ufunc)
            narrowing.__module__ = module.__name__
