"""Loads the shell, the package `_fuelbox_shell`, when a job first needs it.

The Python images do not contain the shell, so that a change to it leaves them as they are. A session may therefore
load it after its program has changed the import system or the builtins, or has shadowed standard modules. Those
changes are set aside while the shell loads.
"""

import builtins
import marshal
import sys
from types import ModuleType
from typing import Any

from .. import hostcall, importer, protocol
from ..origin import LIBRARY

_PACKAGE = "_fuelbox_shell"
# CPython's default recursion limit, which is enough for the shell's nested imports.
_RECURSION_LIMIT = 1000
# The value that stands for a missing key in `_Override`.
_ABSENT = object()

# Bound now, because a program can rebind them.
_modules, _unmarshal = sys.modules, marshal.loads
# What `sys.modules` and the other import settings of `sys` held when the image was built.
_image_modules: dict[str, Any] = {}
_image_settings: dict[str, Any] = {}
_shell: Any = None


def remember_import_state() -> None:
    """Record the state of the import system in an image, before any program has run."""
    _image_modules.update(_modules)
    _image_settings.update(modules=_modules, path=[LIBRARY], meta_path=sys.meta_path[:], path_hooks=sys.path_hooks[:])


def compile_for_host(sources: dict[str, str]) -> None:
    """Compile the shell and send its bytecode to the host, which later gives it to `load`."""
    hostcall.send(protocol.ATTACH, marshal.dumps(importer.compile_all(sources)))


def load() -> Any:
    """Return the shell's package with all its modules imported. Only the first call does any work."""
    global _shell
    if _shell is None:
        codes = _unmarshal(hostcall.send(protocol.SHELL))
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            _shell = _import_shell(codes)
        finally:
            sys.setrecursionlimit(limit)
    return _shell


def _import_shell(codes: dict[str, Any]) -> Any:
    # A module of the program's may have the name of a standard module that the image does not hold.
    hidden = {name: _ABSENT for name, module in list(_modules.items()) if not _is_from_library(module)}
    with (
        _Override(vars(builtins), importer.ORIGINAL_BUILTINS),
        _Override(vars(sys), _image_settings),
        _Override(_modules, hidden | _image_modules),
    ):
        importer.import_all(codes)
        return _modules[_PACKAGE]


def _is_from_library(module: object) -> bool:
    if type(module) is not ModuleType:
        return False
    file = vars(module).get("__file__") or LIBRARY
    return type(file) is str and file.startswith(LIBRARY)


class _Override:
    """Gives some keys of a dict other values for the duration of a `with` block.

    It does not use `contextlib`, which depends on builtins that the program may have replaced.
    """

    def __init__(self, mapping: dict[str, Any], values: dict[str, Any]) -> None:
        self._mapping = mapping
        self._values = {key: value for key, value in values.items() if mapping.get(key, _ABSENT) is not value}
        self._before = {key: mapping.get(key, _ABSENT) for key in self._values}

    def __enter__(self) -> None:
        self._assign(self._values)

    def __exit__(self, *_: object) -> None:
        self._assign(self._before)

    def _assign(self, values: dict[str, Any]) -> None:
        for key, value in values.items():
            if value is _ABSENT:
                self._mapping.pop(key, None)
            else:
                self._mapping[key] = value
