"""`sys.maxsize` is 2**63 - 1 for the user's code, which uses it as infinity. Libraries learn the word size from it."""

import sys
from types import FrameType
from typing import Any

from ..hooks import after_import
from ..origin import is_users_file

_REAL, _DESKTOP = sys.maxsize, 2**63 - 1


class _Sizes(dict[str, int | None]):
    """By file name. Code that was made from a string has None: it gets what its caller would."""

    def __missing__(self, file: str) -> int | None:
        has_file = file.startswith(("/", "<frozen ", "<fuelbox "))
        size = self[file] = _DESKTOP if is_users_file(file) else _REAL if has_file else None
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
