"""Mends libraries as they are imported, whether by an image or by the program."""

import gc
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

type Mend = Callable[[Any], None]

LIBRARY = "/usr/local/lib/python315.zip"

_bootstrap: Any = sys.modules["_frozen_importlib"]
_load_unlocked = _bootstrap._load_unlocked
_mends: dict[str, list[Mend]] = {}


def after_import(name: str) -> Callable[[Mend], Mend]:
    """Have the decorated function called with the guest's own module `name` each time that it has been loaded."""

    def register(mend: Mend) -> Mend:
        _mends.setdefault(name, []).append(mend)
        return mend

    return register


def replace(owner: Any, name: str, value: object) -> None:
    """`setattr`, also on a compiled class."""
    try:
        setattr(owner, name, value)
    except TypeError:
        (attributes,) = gc.get_referents(vars(owner))
        attributes[name] = value
        sys._clear_internal_caches()


def _mend(name: str, module: ModuleType) -> None:
    # A module of the user's may have the same name. Cython's modules give "built-in" as their file.
    if (getattr(module, "__file__", None) or LIBRARY).startswith((LIBRARY, "built-in")):
        for mend in _mends[name]:
            mend(module)


def _load_and_mend(spec: Any) -> ModuleType:
    module: ModuleType = _load_unlocked(spec)
    if spec.name in _mends:
        _mend(spec.name, module)
    return module


def install() -> None:
    # Under importlib's own file name, CPython leaves the frame out of tracebacks and of a warning's stack level.
    _load_and_mend.__code__ = _load_and_mend.__code__.replace(co_filename=_load_unlocked.__code__.co_filename)
    _bootstrap._load_unlocked = _load_and_mend
    for name in [name for name in _mends if name in sys.modules]:
        _mend(name, sys.modules[name])
