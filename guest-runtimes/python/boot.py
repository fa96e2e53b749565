"""The first code that the guest runs: loads `runner/` as the package `_fuelbox`, and the shell as `_fuelbox.shell`.

Every module is loaded now and lives in the image, so a saved session carries its own runner.
"""

import builtins
import json
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import _host


class Loader:
    sources: dict[str, str] = json.loads(_host.call((0, b"")))
    # A copy, so that a program that replaces a builtin does not change the runner.
    own_builtins = vars(builtins).copy()

    @classmethod
    def stem(cls, name: str) -> str:
        """The key of a module's source, such as `main` or `shell.__init__`."""
        return (name if name.partition(".")[2] in cls.sources else f"{name}.__init__").partition(".")[2]

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "_fuelbox":
            return None
        return ModuleSpec(name, cls, is_package=cls.stem(name).endswith("__init__"))  # type: ignore[arg-type]

    @classmethod
    def create_module(cls, spec: ModuleSpec) -> None:
        return None

    @classmethod
    def exec_module(cls, module: ModuleType) -> None:
        stem = cls.stem(module.__name__)
        vars(module)["__builtins__"] = cls.own_builtins
        exec(compile(cls.sources[stem], f"<fuelbox {stem}>", "exec"), vars(module))


sys.meta_path.insert(0, Loader)
for stem in sorted(Loader.sources):
    __import__(f"_fuelbox.{stem}".removesuffix(".__init__"))
sys.meta_path.remove(Loader)
Loader.sources.clear()
sys.modules["_fuelbox.image"].boot()
