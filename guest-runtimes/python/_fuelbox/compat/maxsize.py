"""Makes `sys.maxsize` depend on who reads it.

The user's code gets 2**63 - 1, because programs use it as infinity. Libraries get the real value, because they work out
the word size from it.
"""

import sys
from types import FrameType
from typing import Any

from ..hooks import after_import
from ..origin import is_users_file

_REAL, _DESKTOP = sys.maxsize, 2**63 - 1


class _Sizes(dict[str, int | None]):
    """The value for each file name. Code that was compiled from a string has None, and gets its caller's value."""

    def __missing__(self, file: str) -> int | None:
        size = None
        if is_users_file(file):
            size = _DESKTOP
        elif file.startswith(("/", "<frozen ", "<fuelbox ")):
            size = _REAL
        self[file] = size
        return size


_sizes = _Sizes({"<timeit-src>": _DESKTOP})


def _attribute(name: str) -> Any:
    if name == "maxsize":
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if size := _sizes[frame.f_code.co_filename]:
                return size
            frame = frame.f_back
        return _REAL
    if name == "__all__":
        return [name for name in _names() if not name.startswith("_")]
    raise AttributeError(f"module 'sys' has no attribute {name!r}", name=name, obj=sys)


def _names() -> list[str]:
    return list({*vars(sys), "maxsize"})


@after_import("sys")
def _install(module: Any) -> None:
    del module.maxsize
    vars(module).update(__getattr__=_attribute, __dir__=_names)
