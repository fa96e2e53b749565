"""Import hooks, which patch a library when it is imported, whether by an image's script or by the program."""

import gc
import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from .origin import LIBRARY, PINNED

type Patch = Callable[[Any], None]

_bootstrap: Any = sys.modules["_frozen_importlib"]
_load_unlocked = _bootstrap._load_unlocked
# The patches for each module of the library, by its name.
_patches: dict[str, list[Patch]] = {}


def after_import(name: str) -> Callable[[Patch], Patch]:
    """Call the decorated function with the library's module `name` each time that module has been loaded.

    The module that defines the function must be listed in `lifecycle/patch_order.py`.
    """

    def register(patch: Patch) -> Patch:
        _patches.setdefault(name, []).append(patch)
        return patch

    return register


def force_setattr(owner: Any, name: str, value: object) -> None:
    """Like `setattr`, but it also works on an immutable class that is written in C."""
    try:
        setattr(owner, name, value)
    except TypeError:
        (attributes,) = gc.get_referents(vars(owner))
        attributes[name] = value
        sys._clear_internal_caches()


def _apply_patches(name: str, module: ModuleType) -> None:
    # A user's module of the same name must not be patched. Cython's modules give "built-in" as their file.
    if (getattr(module, "__file__", None) or LIBRARY).startswith((LIBRARY, PINNED, "built-in")):
        for patch in _patches[name]:
            patch(module)


def _load_and_patch(spec: Any) -> ModuleType:
    module: ModuleType = _load_unlocked(spec)
    if spec.name in _patches:
        _apply_patches(spec.name, module)
    return module


def install(order: Sequence[ModuleType]) -> None:
    """Patch the modules that are loaded already, and all that are loaded later.

    `order` lists the modules that define patches. Several patches to one library apply in that order.
    """
    ranks = {module.__name__: rank for rank, module in enumerate(order)}

    def rank_of(patch: Patch) -> int:
        function = patch.func if isinstance(patch, partial) else patch
        return ranks[function.__module__]

    for patches in _patches.values():
        patches.sort(key=rank_of)

    # CPython leaves frames with importlib's file name out of tracebacks, and skips them for a warning's stack level.
    _load_and_patch.__code__ = _load_and_patch.__code__.replace(co_filename=_load_unlocked.__code__.co_filename)
    _bootstrap._load_unlocked = _load_and_patch
    for name in [name for name in _patches if name in sys.modules]:
        _apply_patches(name, sys.modules[name])
