"""The host's functions, as the program sees them."""

import builtins
from typing import Any

from .. import hostcall, protocol
from ..tools import HostError
from . import values


class HostFunction:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<host function {self.__name__}>"

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        call = {
            "name": self.__name__,
            "args": [values.encode(value) for value in args],
            "kwargs": {name: values.encode(value) for name, value in kwargs.items()},
        }
        reply = hostcall.ask(protocol.CALL, call)
        if "error" in reply:
            raise HostError(reply["error"])
        return values.decode(reply["value"])


_granted: list[str] = []


def grant(granted: list[str], names: dict[str, Any]) -> None:
    """Bind each function in the program's globals, unless a session has a variable of that name."""
    _granted[:] = granted
    vars(builtins)["HostError"] = HostError
    for name in granted:
        names.setdefault(name, HostFunction(name))


def revoke(names: dict[str, Any]) -> None:
    """Unbind the previous turn's functions, because the session may since have been loaded with different ones."""
    for name in _granted:
        if isinstance(names.get(name), HostFunction):
            del names[name]
    _granted.clear()
