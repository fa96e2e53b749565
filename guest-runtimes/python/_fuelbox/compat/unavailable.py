"""Makes sockets and subprocesses, which the sandbox does not have, fail with errors that say so."""

import errno
from typing import Any, NoReturn

from ..hooks import after_import

_NO_NETWORK = "the sandbox has no network and no sockets; pass data in as files"
_NO_PROCESSES = "the sandbox has no subprocesses and cannot run other programs"


def _no_network(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_NETWORK)


def _no_processes(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_PROCESSES)


@after_import("socket")
def _refuse_sockets(module: Any) -> None:
    def new_socket(self: Any, *args: object, **kwargs: object) -> None:
        self._io_refs, self._closed = 0, True
        _no_network()

    module.socket.__init__ = new_socket
    for name in "getaddrinfo", "getnameinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr":
        setattr(module, name, _no_network)


@after_import("urllib.request")
def _refuse_https(module: Any) -> None:
    def https_open(handler: object, request: object) -> NoReturn:
        raise module.URLError(OSError(errno.ENOTSUP, _NO_NETWORK))

    module.UnknownHandler.https_open = https_open


@after_import("subprocess")
def _refuse_subprocesses(module: Any) -> None:
    module.Popen.__init__ = _no_processes


@after_import("os")
def _refuse_programs(module: Any) -> None:
    # Libraries test for functions such as `os.fork` with hasattr, so those must stay missing. Only the message changes.
    def missing(name: str) -> NoReturn:
        reason = f": {_NO_PROCESSES}" if name.startswith(("fork", "spawn", "posix_spawn", "wait", "pipe")) else ""
        raise AttributeError(f"module 'os' has no attribute {name!r}{reason}")

    vars(module).update(system=_no_processes, execv=_no_processes, execve=_no_processes, __getattr__=missing)
