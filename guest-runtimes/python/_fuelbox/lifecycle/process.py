"""Makes the interpreter look as if it had just been started for this program."""

import io
import os
import sys
from collections.abc import Mapping
from importlib.machinery import FrozenImporter
from types import ModuleType
from typing import Any

from ..libc import time_zone
from ..origin import ADDED, LIBRARY, PINNED

WORKSPACE = "/workspace"

# CPython loads these before a script starts, so a file of the same name cannot shadow them.
_STARTED_WITH = frozenset({"__main__", "_fuelbox", "encodings", "linecache"})
_MAX_C_VARIABLES = 256
_READ_BY_C = ("HOME", "LANG", "LC_", "NPY_", "NUMPY_", "OMP_", "OPENBLAS_", "PYTHON", "SQLITE_", "TMPDIR", "TZ")


def _open_output(descriptor: int, name: str, errors: str) -> None:
    # Text in a buffer would be lost when a limit stops the program, so there is no buffer.
    raw = io.FileIO(descriptor, "w", closefd=False)
    vars(raw).update(name=f"<{name}>", raw=raw)
    _set_stream(name, io.TextIOWrapper(raw, "utf-8", errors, "\n", write_through=True), "w")


def open_stdin() -> None:
    raw = io.FileIO(0, "r", closefd=False)
    raw.name = "<stdin>"
    # The wrappers ask these two, and `raw` would remember its answers. But an image's stdin serves every run that is
    # given no bytes, and in some of them it is a pipe.
    vars(raw).update(tell=int, seekable=lambda: True)
    stdin = io.TextIOWrapper(io.BufferedReader(raw, 1 << 14), "utf-8", "surrogateescape", None)
    del raw.tell, raw.seekable
    _set_stream("stdin", stdin, "r")


def _set_stream(name: str, stream: Any, mode: str) -> None:
    stream.mode = mode
    vars(sys)[name] = vars(sys)[f"__{name}__"] = stream


def open_streams() -> None:
    open_stdin()
    _open_output(1, "stdout", "surrogateescape")
    _open_output(2, "stderr", "backslashreplace")


def reopen_closed_streams() -> None:
    """Reopen stdout and stderr if an earlier turn closed them. A stream that the program replaced stays replaced."""
    for descriptor, name, errors in (1, "stdout", "surrogateescape"), (2, "stderr", "backslashreplace"):
        try:
            closed = getattr(vars(sys)[name], "closed", False)
        except KeyError, ValueError:
            closed = True
        if closed:
            _open_output(descriptor, name, errors)


def new_main(file: str | None) -> dict[str, Any]:
    """Put a new `__main__` in place, and return its globals."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    names = vars(main)
    names["__builtins__"] = sys.modules["builtins"]
    if file:
        names["__file__"] = file
    sys.path.insert(0, WORKSPACE)
    return names


def set_arguments(file: str, args: list[str], env: dict[str, str] | None) -> None:
    sys.argv = [file.rpartition("/")[2], *args]
    if env:
        update_environment(env)


def update_environment(variables: Mapping[str, str]) -> None:
    """Like `os.environ.update`, in linear time.

    The C library searches all of its variables for each one that it is given. So beyond the first few hundred, it gets
    only those that C code in the guest reads.
    """
    environ: Any = os.environ
    for name, value in variables.items():
        if len(environ._data) < _MAX_C_VARIABLES or name.startswith(_READ_BY_C):
            environ[name] = value
        else:
            environ._data[environ.encodekey(name)] = environ.encodevalue(value)
    time_zone.tzset()


def set_folders(folders: list[tuple[str, list[str]]]) -> None:
    """Put the packages on the path, and forget each preloaded module that a file in `folders` shadows."""
    for folder, names in folders:
        if folder not in sys.path:
            sys.path.insert(sys.path.index(LIBRARY) if LIBRARY in sys.path else len(sys.path), folder)
        sys.path_importer_cache.pop(folder, None)
        for name in names:
            module = name.removesuffix(".py")
            if _is_preloaded(module, folder) and (module != name or os.path.isfile(f"{folder}/{name}/__init__.py")):
                for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == module]:
                    del sys.modules[loaded]


def search_workspace() -> None:
    """Do what `set_folders` does, for a workspace that has more names than there are preloaded modules."""
    modules = filter(_is_preloaded, [name for name in sys.modules if "." not in name])
    names = [name for module in modules for name in (module, f"{module}.py") if os.path.lexists(f"{WORKSPACE}/{name}")]
    set_folders([(WORKSPACE, names)])


def _is_preloaded(name: str, shadowing_folder: str = WORKSPACE) -> bool:
    if name not in sys.modules or name in _STARTED_WITH or FrozenImporter.find_spec(name):
        return False
    folders = (LIBRARY, PINNED) if shadowing_folder.startswith(ADDED) else (LIBRARY, PINNED, ADDED)
    return (getattr(sys.modules[name], "__file__", None) or "").startswith(folders)
