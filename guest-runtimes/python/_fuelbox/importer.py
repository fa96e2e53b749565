"""Imports modules that come from the host and not from files: the runner at boot, and the shell when it is needed.

A path is relative to the folder that holds the top-level package, as in `_fuelbox/codec/arrays.py`.
`boot.py` runs this file before the package exists, so it must import nothing else of the runner.
"""

import sys
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

# The copy of the builtins that `boot.py` made. Every module that is imported here uses it, so a program that replaces
# a builtin does not change the runner or the shell.
ORIGINAL_BUILTINS: dict[str, Any] = globals()["__builtins__"]


def compile_all(sources: dict[str, str]) -> dict[str, CodeType]:
    """Compile each source under the file name by which `origin.py` recognises the runner's frames."""
    return {path: compile(sources[path], f"<fuelbox {path}>", "exec", dont_inherit=True) for path in sorted(sources)}


def import_all(codes: dict[str, CodeType]) -> None:
    """Import every one of these modules."""
    importer = _Importer(codes)
    sys.meta_path.insert(0, importer)
    try:
        for name in sorted(importer.codes):
            __import__(name)
    finally:
        sys.meta_path.remove(importer)
        # Each module keeps its loader alive, but its top-level code is not needed again.
        importer.codes.clear()


class _Importer:
    """A finder and loader for `sys.meta_path`."""

    def __init__(self, codes: dict[str, CodeType]) -> None:
        self.codes = {_module_name(path): code for path, code in codes.items()}
        self.packages = {_module_name(path) for path in codes if path.endswith("/__init__.py")}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.codes:
            return None
        return ModuleSpec(name, self, is_package=name in self.packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = ORIGINAL_BUILTINS
        exec(self.codes[module.__name__], vars(module))


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
