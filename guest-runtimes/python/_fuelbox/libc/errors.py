"""Gives Python the error numbers and texts of Linux. C code keeps WASI's numbers, which are translated."""

import errno
import gc
import operator
import os
import posix
from typing import Any

from .. import protocol
from ..hooks import after_import
from . import memory
from .linux_errors import ERRORS

_ENTRY_BYTES = 64
_WASI_NUMBERS = {name: number for name, number in vars(errno).items() if name.startswith("E")}
_ROWS = {number: line.split(" ", 1) for number, line in enumerate(ERRORS.splitlines(), 1) if line}
_NUMBERS = {name: number for number, (names, _) in _ROWS.items() for name in names.split(",")}
_TEXTS = {0: "Success"} | {number: text for number, (_, text) in _ROWS.items()}

# Where programs that were written for a desktop, or for another sandbox, expect their files to be. HOME is `/tmp`.
_FOREIGN_ROOTS = frozenset({"mnt", "home", "root", "Users", "content", "kaggle", "data", "app", "output", "outputs"})
_HOME_FOLDERS = frozenset({"Desktop", "Documents", "Downloads", "Pictures"})
WORKSPACE_HINT = "the sandbox keeps files in /workspace, the working directory"


def _to_linux(wasi_number: int) -> int:
    # Here ESHUTDOWN is another name for EPIPE. Only ENOTCAPABLE is WASI's own.
    names = (name for name, number in _WASI_NUMBERS.items() if number == wasi_number and name in _NUMBERS)
    return min((_NUMBERS[name] for name in names), default=_NUMBERS["EPERM"])


def strerror(code: int, /) -> str:
    """Translate an error code to a message string."""
    return _TEXTS.get(operator.index(code), f"Unknown error {code}")


def install() -> None:
    numbers = map(_to_linux, range(max(_WASI_NUMBERS.values()) + 1))
    table = b"".join((bytes([number]) + _TEXTS[number].encode()).ljust(_ENTRY_BYTES, b"\0") for number in numbers)
    memory.configure(memory.ERRNO_TABLE, memory.constant(table))

    # `OSError` chooses its subclass from a dict that has no name.
    (subclasses,) = [
        each for each in gc.get_referrers(ProcessLookupError) if type(each) is dict and errno.ESRCH in each
    ]
    by_linux_number = {_to_linux(number): subclass for number, subclass in subclasses.items()}
    subclasses.clear()
    subclasses.update(by_linux_number | {_NUMBERS["ESHUTDOWN"]: BrokenPipeError})
    vars(os)["strerror"] = vars(posix)["strerror"] = strerror


@after_import("errno")
def _renumber(module: Any) -> None:
    vars(module).pop("ENOTCAPABLE", None)
    vars(module).update(_NUMBERS, errorcode={number: names.split(",")[0] for number, (names, _) in _ROWS.items()})


def is_foreign(path: str) -> bool:
    """Whether a path lies in a folder that a program would find on another machine, but that is not here."""
    _, top, below, *_ = *path.split("/", 3), "", ""
    if not path.startswith("/") or (top not in _FOREIGN_ROOTS and not (top == "tmp" and below in _HOME_FOLDERS)):
        return False
    # `access` raises nothing, so it does not come back here.
    return not posix.access(f"/tmp/{below}" if top == "tmp" else f"/{top}", os.F_OK)


@memory.callback(protocol.DESCRIBE_PATH_ERROR)
def _describe(number: int, path: int, *_: int) -> int:
    text = _TEXTS[number]
    if number in (errno.ENOENT, errno.EROFS) and is_foreign(memory.read_string(path).decode(errors="replace")):
        text += f" ({WORKSPACE_HINT})"
    return memory.constant(text.encode())
