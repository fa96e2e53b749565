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
# The calls that the current code is a part of, the outermost first.
_answering: ContextVar[tuple[_Answering, ...]] = ContextVar("fuelbox_answering", default=())
# How often an async function is checked for whether its program still waits.
_POLL_S = 0.02


def is_answering(target: object = None) -> bool:
    """Whether the current code is part of a host function that a program waits for: one of `target`, or else any."""
    return any(each.is_waiting and (target is None or each.target is target) for each in _answering.get())


class Callees(NamedTuple):
    """All that one run may call."""

    functions: Functions
    tools: Tools | None = None

    def for_engine(self) -> tuple[list[str], _native.Tools | None]:
        return list(self.functions), self.tools._native if self.tools else None

    def answer(self, target: object, call: _native.Call, loop: AbstractEventLoop | None) -> None:
        """Answer with the caller's context variables, on a loop or another thread so that no call delays a timeout."""
        answering = _Answering(target, call, self.tools if call.is_tool else None, self.functions)
        if answering.tools is None:
            Thread(target=copy_context().run, args=(answering.on_thread, loop), name=call.name, daemon=True).start()
        elif answering.tools._is_coroutine_function(call.name):
            loop = loop or _own_loop()
            loop.call_soon_threadsafe(answering.start_task, loop)
        else:
            _workers.submit(partial(copy_context().run, answering.on_thread, loop))


class _Answering:
    """One call, from its arguments to its answer."""

    def __init__(self, target: object, call: _native.Call, tools: Tools | None, functions: Functions) -> None:
        # The session, plugin or grants whose program has made the call.
        self.target = target
        # A task that the function starts inherits its context, and may outlast it.
        self.is_waiting = True
        self.tools = tools
        self._call, self._functions = call, functions

    def on_thread(self, loop: AbstractEventLoop | None) -> None:
        try:
            value = self._invoke()
            if isinstance(value, Awaitable):
                value = _await(self._call, value, loop or _own_loop())
            self._reply(value)
        except BaseException as error:
            self._fail(error)

    def start_task(self, loop: AbstractEventLoop) -> None:
        def watch() -> None:
            if self._call.is_abandoned():
                task.cancel()
            elif not task.done():
                loop.call_later(_POLL_S, watch)

        task = loop.create_task(self._as_task())
        # This also keeps the task alive.
        loop.call_later(_POLL_S, watch)

    async def _as_task(self) -> None:
        try:
            self._reply(await self._invoke())
        except BaseException as error:
            self._fail(error)
            # `SystemExit` would stop the event loop, but Ctrl-C is meant to.
            if isinstance(error, KeyboardInterrupt):
                raise

    def _invoke(self) -> Any:
        _answering.set((*_answering.get(), self))
        args, kwargs = json.loads(self._call.arguments)
        if self.tools:
            return self.tools._call(self._call.name, args, kwargs)
        keywords = {name: _values.decode(form, []) for name, form in kwargs.items()}
        return self._functions[self._call.name](*_values.decode(args, []), **keywords)

    def _reply(self, value: object) -> None:
        text = json.dumps(self.tools._encode(value) if self.tools else _values.encode(value))
        self.is_waiting = False
        self._call.reply(text)

    def _fail(self, error: BaseException) -> None:
        from traceback import format_exception, format_exception_only

        self.is_waiting = False
        if isinstance(error, ArgumentError):
            self._call.refuse(_utf8(str(error)))
        elif isinstance(error, HostError):
            self._call.fail(_utf8(str(error)), True)
        elif self.tools and self.tools._show_errors:
            self._call.fail(_utf8("".join(format_exception_only(error)).strip()), True)
        else:
            self._call.fail(_utf8("".join(format_exception(error))), False)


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
    while not future.done() and not wait([future], _POLL_S).done:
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
