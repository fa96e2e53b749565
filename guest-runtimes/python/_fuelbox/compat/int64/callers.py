"""Decides which callers get int64 from a function that natively returns intp, which is 32 bits wide here.

Compiled code needs real intp, and so does library code that passes the result to it. Other callers get int64.
"""

from collections.abc import Iterator
from itertools import islice
from opcode import opmap
from sys import _getframe
from types import CodeType, FrameType, MethodType

from ...origin import LIBRARY

# Library code that gets int64: it does arithmetic on counts and ranks, and passes none of them to compiled code.
_WIDE = (
    *("scipy/stats/", "sklearn/metrics/_classification", "sklearn/metrics/_ranking", "sklearn/metrics/cluster/"),
    *("sklearn/preprocessing/_label", "statsmodels/stats/", "statsmodels/duration/", "networkx/"),
)
# Thin layers over numpy. They get whatever their caller would get.
_TRANSPARENT = (
    "scipy/_external/array_api_",
    "sklearn/externals/array_api_",
    "sklearn/utils/_array_api",
    "sklearn/utils/_encode",
)

# How far each instruction's argument is shifted to give its index in `co_names`.
_NAME_SHIFTS = {opmap["LOAD_NAME"]: 0, opmap["LOAD_GLOBAL"]: 1, opmap["LOAD_ATTR"]: 1, opmap["LOAD_SUPER_ATTR"]: 2}
_EXTENDED_ARG = opmap["EXTENDED_ARG"]
_MAX_SITES = 4096


class _Files(dict[str, bool | None]):
    """Whether each file's code gets int64. None means that its caller decides."""

    def __missing__(self, file: str) -> bool | None:
        inside = file.removeprefix(LIBRARY + "/")
        if inside == file:
            self[file] = not file.startswith(("<frozen ", "<fuelbox "))
        else:
            self[file] = None if inside.startswith(_TRANSPARENT) else inside.startswith(_WIDE)
        return self[file]


_files = _Files()
# A cache of the names that each call site loads. Hashing a code object is slow, so the key holds its `id`, and the
# value holds the object to keep that `id` valid.
_sites: dict[tuple[int, int], tuple[frozenset[str], CodeType]] = {}


def wants_int64(name: str, wrapper: object) -> bool:
    """Whether the caller of `wrapper` should get int64. `wrapper` must call this function directly."""
    frame = _getframe(2)
    wide = _files[frame.f_code.co_filename]
    if wide is False:
        return False
    caller: FrameType | None = frame
    while wide is None and caller and (caller := caller.f_back):
        wide = _files[caller.f_code.co_filename]
    if not wide:
        return False
    # Compiled code has no frames, so the real caller may be compiled code that this frame has called. The call is taken
    # to be direct only if the call site names the function.
    names = _names_at(frame.f_code, frame.f_lasti)
    return name in names or _has_alias(frame, names, wrapper)


def _has_alias(frame: FrameType, names: frozenset[str], wrapper: object) -> bool:
    """Whether the frame knows `wrapper` by another name.

    That happens after `from numpy import argsort as order`, or in a function that was given `np.argmax` as an argument.
    """
    code, variables = frame.f_code, frame.f_locals
    values = [*map(frame.f_globals.get, names), *map(variables.get, code.co_varnames + code.co_freevars)]
    return any(value is wrapper or (type(value) is MethodType and value.__func__ is wrapper) for value in values)


def _names_at(code: CodeType, offset: int) -> frozenset[str]:
    site = id(code), offset
    if site not in _sites:
        if len(_sites) > _MAX_SITES:
            _sites.clear()
        _sites[site] = frozenset(_read_names(code, offset // 2)), code
    return _sites[site][0]


def _read_names(code: CodeType, call: int) -> Iterator[str]:
    """Yield the globals and attributes that are loaded before instruction number `call`, on its own lines."""
    positions, instructions = list(islice(code.co_positions(), call + 1)), code.co_code
    first, last = positions[call][0] or 0, positions[call][1] or 0
    for at in reversed(range(call)):
        if not first <= (positions[at][1] or first) <= last:
            return
        operation, argument = instructions[2 * at : 2 * at + 2]
        if operation in _NAME_SHIFTS:
            if at and instructions[2 * at - 2] == _EXTENDED_ARG:
                argument += instructions[2 * at - 1] << 8
            yield code.co_names[argument >> _NAME_SHIFTS[operation]]
