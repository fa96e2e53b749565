"""The class `Tools`. Its helpers need `inspect` and `typing`'s internals, and are imported only when it is used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from .. import _native
from .._errors import InvalidRequestError
from .._shared.codec.records import RecordDecoder, RecordEncoder

_EXAMPLE = '`tools` must be a list of functions, or a dict such as {"lookup": lookup}'
_decode = RecordDecoder().decode


class Tools:
    """Callables that a program may call, for use as `tools=` in any number of runs and turns.

    An async callable is awaitable in the program, and a plain one is plain. Arguments are checked against the
    annotations and converted to them before it runs. Dataclasses, pydantic models, enums, UUIDs and paths cross
    as data.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]],
        wait_s: float = 300,
        *,
        show_errors: bool = False,
    ) -> None:
        """`wait_s` is how long one run may wait for them in all; its timeout stands still meanwhile.

        A program reads the message of a `HostError`. With `show_errors`, it reads that of any exception.
        """
        from .declarations import Declarations
        from .tool import Tool

        if isinstance(wait_s, bool) or not isinstance(wait_s, int | float):
            raise InvalidRequestError("`wait_s` must be a number of seconds above 0")
        # An annotation that is text may name a class that is local to the caller.
        declarations = Declarations(dict(sys._getframe(1).f_locals))
        made = [Tool(name, function, declarations) for name, function in _named(tools)]
        self._stubs = declarations.source([tool.stub for tool in made])
        self._native = _native.Tools(
            [(tool.name, tool.is_async, tool.parameters) for tool in made], self._stubs, wait_s
        )
        self._tools = {tool.name: tool for tool in made}
        self._class_names = declarations.names
        self._wait_s, self._show_errors = wait_s, show_errors

    def stubs(self) -> str:
        """The tools' typed signatures and docstrings, with the classes that they use, as Python source for a prompt."""
        return self._stubs

    def _is_coroutine_function(self, name: str) -> bool:
        return self._tools[name].is_coroutine_function

    def _call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        return self._tools[name].call([*map(_decode, args)], {key: _decode(form) for key, form in kwargs.items()})

    def _encode(self, value: object) -> Any:
        return RecordEncoder(self._class_names).encode(value)

    def __reduce__(self) -> tuple[Any, ...]:
        functions = {name: tool.function for name, tool in self._tools.items()}
        return partial(Tools, show_errors=self._show_errors), (functions, self._wait_s)

    def __repr__(self) -> str:
        return f"<fuelbox.Tools {', '.join(self._tools)}>"


def _named(tools: Any) -> list[tuple[str, Callable[..., Any]]]:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise InvalidRequestError(_EXAMPLE)
    named = list(tools.items()) if isinstance(tools, Mapping) else [(_name_of(each), each) for each in tools]
    if not all(isinstance(name, str) and callable(function) for name, function in named):
        raise InvalidRequestError(_EXAMPLE)
    return named


def _name_of(function: Any) -> str:
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    name = getattr(function, "__name__", None)
    if callable(function) and name in (None, "<lambda>"):
        raise InvalidRequestError(f'`tools`: {function!r} has no name; give a dict, such as {{"lookup": lookup}}')
    return str(name)


def take_tools(keys: dict[str, Any]) -> Tools | None:
    """Take the tools out of a call's keywords."""
    tools = keys.pop("tools", None)
    return tools if tools is None or isinstance(tools, Tools) else Tools(tools)
