"""Answers a guest's calls to host functions and tools."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native, _values, _workers
from ._errors import HostError
from ._keywords import Functions
from ._tools import ArgumentError, Tools

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

# By process id, the event loop that runs async host functions when the caller has no loop. It is never closed, because
# a function may keep objects that are bound to it.
_loops: dict[int, AbstractEventLoop] = {}


class _Caller:
    """The session, plugin or grants whose program has called a host function."""

    def __init__(self, target: object) -> None:
        self.target = target
        # A task that the function starts inherits its context, and may outlast it.
        self.is_waiting = True


# The callers of the host functions that the current code is inside, the outermost first.
_callers: ContextVar[tuple[_Caller, ...]] = ContextVar("fuelbox_callers", default=())


def is_answering(target: object = None) -> bool:
    """Whether the current code is part of a host function that a program waits for: one of `target`, or else any."""
    return any(caller.is_waiting and (target is None or caller.target is target) for caller in _callers.get())


class Callees(NamedTuple):
    """All that one run may call."""

    functions: Functions
    tools: Tools | None = None

    def for_engine(self) -> tuple[list[str], _native.Tools | None]:
        return list(self.functions), self.tools._native if self.tools else None

    def answer(self, target: object, call: _native.Call, loop: AbstractEventLoop | None) -> None:
        """Answer with the caller's context variables, on another thread so that the call cannot delay a timeout."""
        work = partial(copy_context().run, self._answer, _Caller(target), call, loop)
        if call.is_tool:
            _workers.submit(work)
        else:
            Thread(target=work, name=call.name, daemon=True).start()

    def _answer(self, caller: _Caller, call: _native.Call, loop: AbstractEventLoop | None) -> None:
        _callers.set((*_callers.get(), caller))
        tools = self.tools if call.is_tool else None
        try:
            try:
                args, kwargs = json.loads(call.arguments)
                value = tools._call(call.name, args, kwargs) if tools else self._call(call.name, args, kwargs)
                if isinstance(value, Awaitable):
                    value = _await(call, value, loop or _own_loop())
                form = tools._encode(value) if tools else _values.encode(value)
            finally:
                caller.is_waiting = False
            call.reply(json.dumps(form))
        except ArgumentError as error:
            call.refuse(_utf8(str(error)))
        except HostError as error:
            call.fail(_utf8(str(error)), True)
        except BaseException as error:
            from traceback import format_exc, format_exception_only

            if tools and tools._show_errors:
                call.fail(_utf8("".join(format_exception_only(error)).strip()), True)
            else:
                call.fail(_utf8(format_exc()), False)

    def _call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        return self.functions[name](
            *_values.decode(args, []), **{key: _values.decode(kwargs[key], []) for key in kwargs}
        )


def _utf8(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def _await(call: _native.Call, awaitable: Awaitable[Any], loop: AbstractEventLoop) -> Any:
    from asyncio import run_coroutine_threadsafe
    from concurrent.futures import wait

    async def result() -> Any:
        try:
            return await awaitable
        except SystemExit as error:
            # SystemExit would stop the event loop.
            raise RuntimeError("the function tried to exit") from error

    future = run_coroutine_threadsafe(result(), loop)
    while not future.done() and not wait([future], 0.02).done:
        if call.is_abandoned():
            future.cancel()
    return future.result()


def _own_loop() -> AbstractEventLoop:
    from asyncio import new_event_loop

    if os.getpid() not in _loops:
        loop = new_event_loop()
        if _loops.setdefault(os.getpid(), loop) is loop:
            Thread(target=loop.run_forever, name="fuelbox-loop", daemon=True).start()
        else:
            loop.close()
    return _loops[os.getpid()]
