"""The functions of `os` that WASI lacks, and the modules about users. The sandbox has one user, who owns every file."""

import _thread
import operator
import os
import posix
import sys
import time
from collections import namedtuple
from collections.abc import Callable
from functools import wraps
from typing import Any

from ..hooks import after_import
from .shims import add_module

_USER = "sandbox"
# The limits never enter the guest, so the disk always looks the same: empty, with 2**24 blocks of 4 kB.
_DISK = posix.statvfs_result((4096, 4096, *[1 << 24] * 6, 0, 255, 1))
# How long a thread that waits for several things, a pipe among them, sleeps before it looks again.
POLL_INTERVAL = 0.001

_umask = 0o022
_has_pipes = False


def umask(mask: int, /) -> int:
    """Set the current numeric umask and return the previous umask. Files have no permissions, so it has no effect."""
    global _umask
    previous, _umask = _umask, operator.index(mask) & 0o777
    return previous


def statvfs(path: Any) -> Any:
    """Perform a statvfs system call on the given path."""
    os.stat(path)
    return _DISK


def chown(path: Any, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    """Change the owner and group id of path. There is only one of each."""
    os.stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if not {uid, gid} <= {-1, 0}:
        raise PermissionError(1, "Operation not permitted", path)


def pipe() -> tuple[int, int]:
    """Create a pipe, and return its ends for reading and for writing."""
    return pipe2(0)


def pipe2(flags: int, /, _open: Any = posix.pipe2) -> tuple[int, int]:
    """Create a pipe with flags set atomically."""
    global _has_pipes
    _has_pipes = True
    return _open(flags)  # type: ignore[no-any-return]


def _constant(name: str, value: object) -> Callable[[], object]:
    def function() -> object:
        return value

    function.__name__ = function.__qualname__ = name
    return function


@after_import("os")
def _add_functions(module: Any) -> None:
    values = dict.fromkeys(("getuid", "geteuid", "getgid", "getegid"), 0) | {"getppid": 1, "getlogin": _USER}
    functions: dict[str, Any] = {name: _constant(name, value) for name, value in values.items()}
    functions |= {function.__name__: function for function in (umask, statvfs, chown, pipe, pipe2)}
    functions |= {"fstatvfs": statvfs, "getgroups": [0].copy}
    vars(posix).update(functions)
    vars(module).update(functions)
    module.__all__ += sorted(functions.keys() - set(module.__all__))


def _polled(wait: Callable[[float | None], Any], timeout: float | None) -> Any:
    """Wait for descriptors. The host's wait holds up all threads, so one that might fill a pipe needs gaps."""
    if not _has_pipes or timeout is None or timeout <= 0 or not _thread._count():
        return wait(timeout)
    deadline = time.monotonic() + timeout
    while not any(ready := wait(0)) and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, POLL_INTERVAL))
    return ready


@after_import("select")
def _let_threads_run(module: Any) -> None:
    select_in_c, poll_in_c = module.select, module.poll

    @wraps(select_in_c)
    def select(rlist: Any, wlist: Any, xlist: Any, timeout: float | None = None, /) -> Any:
        return _polled(lambda seconds: select_in_c(rlist, wlist, xlist, seconds), timeout)

    class poll:
        def __init__(self) -> None:
            self._poll = poll_in_c()

        def __getattr__(self, name: str) -> Any:
            return getattr(self._poll, name)

        def poll(self, timeout: float | None = None, /) -> Any:
            seconds = timeout and timeout / 1000
            return _polled(lambda seconds: self._poll.poll(seconds and seconds * 1000), seconds)

    # `selectors` keeps these as attributes of classes, where a function would become a method.
    vars(module).update(select=staticmethod(select), poll=poll)


@after_import("platform")
def _patch_platform(module: Any) -> None:
    """The original searches the interpreter's own file, which is not in the sandbox."""
    search = module.libc_ver

    @wraps(search)
    def libc_ver(executable: str | None = None, lib: str = "", version: str = "", chunksize: int = 16384) -> Any:
        return (
            search(executable, lib, version, chunksize)
            if executable and executable != sys.executable
            else (lib, version)
        )

    module.libc_ver = libc_ver


def _add_database(name: str, prefix: str, type_name: str, by_number: str, /, **fields: object) -> None:
    """Add the module `pwd` or `grp`, with its one entry."""
    kind: Any = namedtuple(type_name, [f"{prefix}_{field}" for field in fields], module=name)  # type: ignore[misc]
    entry = kind(*fields.values())

    def finder(function: str, key: object, noun: str) -> Callable[[object], Any]:
        def find(wanted: object, /) -> Any:
            if wanted != key:
                raise KeyError(f"{function}(): {noun} not found: {wanted!r}")
            return entry

        return find

    lookups = (f"get{prefix}{by_number}", 0, by_number), (f"get{prefix}nam", _USER, "name")
    members = {lookup[0]: finder(*lookup) for lookup in lookups} | {f"get{prefix}all": [entry].copy, type_name: kind}
    add_module(name, "The sandbox has one user, in one group.", members)


_add_database(
    "pwd", "pw", "struct_passwd", "uid", name=_USER, passwd="x", uid=0, gid=0, gecos="", dir="/tmp", shell="/bin/sh"
)
_add_database("grp", "gr", "struct_group", "gid", name=_USER, passwd="x", gid=0, mem=[])
