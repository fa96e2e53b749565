"""Starts a native task and waits for its end, passing its output and its calls to the caller's functions."""

from __future__ import annotations

import codecs
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from threading import Thread, get_ident, main_thread
from typing import TYPE_CHECKING, Any

from . import _process
from ._errors import InvalidRequestError
from ._functions import Callees
from ._keywords import OnOutput
from ._native import Call, Task
from ._outcome import Outcome

if TYPE_CHECKING:
    from asyncio import Queue

    from ._native import Event, Given, Reply, Target


class Listener:
    """The output callbacks of one run. They get whole characters, even if the bytes of one arrive separately."""

    def __init__(self, on_stdout: OnOutput | None, on_stderr: OnOutput | None) -> None:
        self._callbacks = on_stdout, on_stderr
        if not all(each is None or callable(each) for each in self._callbacks):
            raise InvalidRequestError("`on_stdout` and `on_stderr` must be callables that take text")
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in self._callbacks]

    @classmethod
    def take(cls, keys: dict[str, Any]) -> Listener | None:
        """Remove the callbacks from a call's keywords. Returns None if there are none."""
        on_stdout, on_stderr = keys.pop("on_stdout", None), keys.pop("on_stderr", None)
        return None if on_stdout is None and on_stderr is None else cls(on_stdout, on_stderr)

    def dispatch(self, event: tuple[bool, bytes] | list[Reply]) -> Iterator[object]:
        """Pass output to its callback, or flush both streams at the task's end. Yields what the callbacks return."""
        ended = isinstance(event, list)
        pieces = [(False, b""), (True, b"")] if isinstance(event, list) else [event]
        for is_stderr, data in pieces:
            callback = self._callbacks[is_stderr]
            text = self._decoders[is_stderr].decode(data, ended)
            if callback is not None and text:
                yield callback(text)


def _outcome(reply: Reply) -> Outcome:
    if isinstance(reply, Exception):
        raise reply
    return Outcome(*reply)


def run(target: Target, given: Given, callees: Callees, listener: Listener | None) -> Outcome:
    try:
        if callees.functions or callees.tools or listener:
            reply: Reply | Task = Task.start(target, given, *callees.for_engine(), listener is not None)
        else:
            reply = Task.run(target, given, get_ident() == main_thread().ident)
        return _outcome(_wait(target, reply, callees, listener)[0] if isinstance(reply, Task) else reply)
    finally:
        _process.after_run()


def follow(task: Task, callees: Callees) -> list[Reply]:
    try:
        return _wait(None, task, callees, None)
    finally:
        _process.after_run()


def _wait(target: Target | None, task: Task, callees: Callees, listener: Listener | None) -> list[Reply]:
    """Wait for a task on this thread. Ctrl-C, or an exception from a callback, cancels it."""
    event = None
    try:
        _process.tasks.add(task)
        while not isinstance(event, list):
            event = task.next()
            if isinstance(event, Call):
                callees.answer(target, event, None)
            elif event is not None and listener:
                for returned in listener.dispatch(event):
                    if isinstance(returned, Awaitable):
                        raise InvalidRequestError("an async output callback needs `run_async`")
        return event
    finally:
        task.cancel()
        deadline = time.monotonic() + _process.GRACE_S
        while not isinstance(event, list) and time.monotonic() < deadline:
            event = task.next()
        _process.tasks.discard(task)


async def run_async(target: Target, given: Given, callees: Callees, listener: Listener | None) -> Outcome:
    import asyncio

    loop = asyncio.get_running_loop()
    events: Queue[Event] = asyncio.Queue()
    task = Task.start(target, given, *callees.for_engine(), listener is not None)
    try:
        _process.tasks.add(task)
        relay = task, lambda event: loop.call_soon_threadsafe(events.put_nowait, event)
        Thread(target=_relay, args=relay, name="fuelbox-events", daemon=True).start()
        while True:
            event = await events.get()
            if isinstance(event, Call):
                callees.answer(target, event, loop)
                continue
            if listener:
                for returned in listener.dispatch(event):
                    if isinstance(returned, Awaitable):
                        await returned
            if isinstance(event, list):
                return _outcome(event[0])
    finally:
        task.cancel()


def _relay(task: Task, deliver: Callable[[Event], object]) -> None:
    """Pass a task's events to an event loop. This blocks, so it runs on a thread of its own."""
    event = None
    while not isinstance(event, list):
        event = task.next()
        if isinstance(event, list):
            _process.tasks.discard(task)
            _process.after_run()
        if event is not None:
            # The loop may have closed.
            with suppress(RuntimeError):
                deliver(event)
