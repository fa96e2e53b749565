"""Calls the functions of a plugin, whose top-level code has run as the first turn of a session."""

import gc
import sys
from types import CoroutineType, ModuleType
from typing import Any

from . import errors, finish, persistent_loop, randomness, values

# The loaded plugin's file and its globals.
_loaded: list[Any] = []


def new_module(file: str) -> dict[str, Any]:
    """Turn `__main__` into the module that importing the plugin's entry file would give, and return its globals."""
    module: ModuleType = sys.modules["__main__"]
    folder, _, name = file.removesuffix(".py").rpartition("/")
    vars(module).update(__name__=name, __file__=file)
    sys.modules.setdefault(name, module)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    _loaded[:] = file, vars(module)
    return vars(module)


def finish_loading() -> None:
    """Make later calls cheap: reseeding is made faster, and the collector skips the objects that loading made."""
    randomness.make_reseeding_cheap()
    gc.collect()
    gc.freeze()


def call(job: dict[str, Any]) -> int:
    file, names = _loaded
    exit_code = 0
    try:
        if "reseed" in job:
            randomness.reseed()
        function = _find(job["call"], names)
        value = function(*values.decode(job["args"]), **(job["kwargs"] and values.decode(job["kwargs"])))
        values.send_result(persistent_loop.run(value) if type(value) is CoroutineType else value)
    except BaseException as error:
        exit_code = errors.report(error, file)
    finish.join_threads(False)
    finish.turn()
    return exit_code


def _find(name: str, names: dict[str, Any]) -> Any:
    if callable(names.get(name)) and not name.startswith("_"):
        return names[name]
    own = [key for key, value in names.items() if getattr(value, "__module__", None) == names["__name__"]]
    public = ", ".join(key for key in own if callable(names[key]) and not key.startswith("_"))
    raise TypeError(f"the plugin has no function `{name}`; it has: {public}")
