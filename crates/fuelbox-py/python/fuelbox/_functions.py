"""Answers a guest's calls to host functions."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar, copy_context
from threading import Thread
from typing import TYPE_CHECKING, Any

from . import _native, _values
from ._errors import HostError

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


def answer(target: object, call: _native.Call, function: Callable[..., Any], loop: AbstractEventLoop | None) -> None:
    """Call the function with the caller's context variables, on its own thread so that it cannot delay a timeout."""
    arguments = _answer, _Caller(target), call, function, loop
    Thread(target=copy_context().run, args=arguments, name=call.name, daemon=True).start()


def _answer(caller: _Caller, call: _native.Call, function: Callable[..., Any], loop: AbstractEventLoop | None) -> None:
    _callers.set((*_callers.get(), caller))
    try:
        try:
            args, kwargs = json.loads(call.arguments)
            value = function(*_values.decode(args, []), **{name: _values.decode(kwargs[name], []) for name in kwargs})
            if isinstance(value, Awaitable):
                value = _await(call, value, loop or _own_loop())
        finally:
            caller.is_waiting = False
        call.reply(json.dumps(_values.encode(value)))
    except HostError as error:
        call.fail(_utf8(str(error)), True)
    except BaseException:
        from traceback import format_exc

        call.fail(_utf8(format_exc()), False)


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
