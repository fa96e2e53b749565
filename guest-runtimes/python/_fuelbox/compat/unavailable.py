"""Makes what the sandbox does not have fail with errors that say so: sockets, subprocesses and missing packages."""

import errno
import os
import sys
from functools import wraps
from typing import Any, NoReturn

from .. import protocol
from ..hooks import after_import
from ..origin import ADDED

_NO_NETWORK = "the sandbox has no network and no sockets; pass data in as files"
_NO_PROCESSES = "the sandbox has no subprocesses and cannot run other programs, pip among them"
_NO_PIP = (
    f"The sandbox has no pip. It has the standard library and {', '.join(protocol.PACKAGES)}. Only its host can add a "
    "package, which must be pure Python, with `--with NAME` or `requirements`."
)


def no_network(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_NETWORK)


def _no_processes(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_PROCESSES)


@after_import("socket")
def _refuse_sockets(module: Any) -> None:
    def new_socket(self: Any, *args: object, **kwargs: object) -> None:
        self._io_refs, self._closed = 0, True
        no_network()

    module.socket.__init__ = new_socket
    for name in "getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr":
        setattr(module, name, no_network)


@after_import("subprocess")
def _refuse_subprocesses(module: Any) -> None:
    module.Popen.__init__ = _no_processes


@after_import("os")
def _refuse_programs(module: Any) -> None:
    # Libraries test for functions such as `os.fork` with hasattr, so those must stay missing. Only the message changes.
    def missing(name: str) -> NoReturn:
        reason = f": {_NO_PROCESSES}" if name.startswith(("fork", "spawn", "posix_spawn", "wait")) else ""
        raise AttributeError(f"module 'os' has no attribute {name!r}{reason}")

    vars(module).update(system=_no_processes, execv=_no_processes, execve=_no_processes, __getattr__=missing)


def _is_native(module: str) -> bool:
    """Whether the host left this module out of an added package. It leaves an empty file, named `*.native`."""
    *parents, name = module.split(".")
    added = (package for package in sys.path if isinstance(package, str) and package.startswith(ADDED))
    folders = filter(os.path.isdir, ("/".join([package, *parents]) for package in added))
    files = (file for folder in folders for file in os.listdir(folder))
    return any(file.startswith(f"{name}.") and file.endswith(".native") for file in files)


@after_import("traceback")
def _explain_missing_modules(module: Any) -> None:
    """The original advises enabling a virtual environment."""
    initialise = module.TracebackException.__init__

    @wraps(initialise)
    def explain(self: Any, exc_type: Any, exc_value: Any, *args: object, **kwargs: object) -> None:
        initialise(self, exc_type, exc_value, *args, **kwargs)
        if isinstance(exc_value, ModuleNotFoundError):
            self._str = self._str.partition(". Site initialization is disabled")[0]
            name = exc_value.name
            if isinstance(name, str) and _is_native(name):
                self._str += ". It is native code, which the sandbox cannot load."
            elif isinstance(name, str) and name.isidentifier() and name not in sys.stdlib_module_names:
                self._str += f". {_NO_PIP}"

    module.TracebackException.__init__ = explain
