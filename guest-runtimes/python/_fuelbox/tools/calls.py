"""Starts calls to tools, and takes their replies in the same order. `vm/calls/tools.rs` is the other end.

Waiting for a reply blocks every thread and task. So a caller waits only once the others can do no more, and by then
they have started their own calls.
"""

import _thread
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from .. import hostcall, protocol
from ..codec.records import RecordEncoder
from . import records

type Reply = dict[str, Any]

# How many rounds a busy event loop may make before it has to wait for a reply.
_MAX_ROUNDS = 100

_sleep, _count_threads = time.sleep, _thread._count
# It is held from a message to the host until its reply has been noted here.
_lock = _thread.RLock()
# By the number of the call: the replies that a plain call has yet to pick up, and the futures that wait for one.
_replies: dict[int, Reply] = {}
_futures: dict[int, Any] = {}
# The event loops in which `_pump` is scheduled.
_pumped: WeakSet[Any] = WeakSet()


class HostError(RuntimeError):
    """A tool or a host function failed, or the call was refused."""

    __module__ = "builtins"


def call(name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
    """Call a tool, and block this thread until its reply has come."""
    number = _start(_message(name, args, kwargs))
    _let_other_threads_run()
    with _lock:
        while number not in _replies:
            if not _take_reply():
                raise HostError(f"the reply of {name} was lost, since a signal's handler interrupted the call")
        reply = _replies.pop(number)
    return _result(reply)


async def call_async(name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
    """Call a tool, and let the event loop run its other tasks."""
    from asyncio import get_running_loop

    loop: Any = get_running_loop()
    if not (loop._ready or loop._scheduled or _futures or _count_threads()):
        return call(name, args, kwargs)
    message, future = _message(name, args, kwargs), loop.create_future()
    with _lock:
        _futures[_start(message)] = future
    if loop not in _pumped:
        _pumped.add(loop)
        loop.call_soon(_pump, loop, 0)
    return _result(await future)


def take_all_replies() -> None:
    """Wait for the calls that are still under way. A task that a session keeps gets its reply in a later turn."""
    with _lock:
        while _take_reply():
            pass
        _replies.clear()


def _message(name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> bytes:
    encode = RecordEncoder().encode
    forms = kwargs and {key: encode(value) for key, value in kwargs.items()}
    return hostcall.to_json({"name": name, "args": [*map(encode, args)], "kwargs": forms})


def _start(message: bytes) -> int:
    with _lock:
        while not (number := int(hostcall.send(protocol.START_TOOL, message))):
            _take_reply()
        return number


def _take_reply() -> bool:
    """Wait for the oldest call, and hand its reply on. Return False if no call is under way."""
    taken = hostcall.parse(hostcall.send(protocol.TOOL_REPLY))
    if taken is None:
        return False
    number, reply = taken
    if (future := _futures.pop(number, None)) is None:
        _replies[number] = reply
    else:
        # The future's loop may have been closed.
        with suppress(RuntimeError):
            future.get_loop().call_soon_threadsafe(_resolve, future, reply)
    return True


def _resolve(future: Any, reply: Reply) -> None:
    if not future.done():
        future.set_result(reply)


def _let_other_threads_run() -> None:
    if _count_threads():
        hostcall.send(protocol.DEFER)
        _sleep(0)


def _pump(loop: Any, rounds: int) -> None:
    """Take a reply each time that the loop has nothing else to do, for as long as one of its tasks waits for any."""
    if not any(future.get_loop() is loop and not future.done() for future in list(_futures.values())):
        _pumped.discard(loop)
        return
    try:
        if not loop._ready:
            _let_other_threads_run()
        if not loop._ready or rounds >= _MAX_ROUNDS:
            rounds = 0
            with _lock:
                _take_reply()
    finally:
        loop.call_soon(_pump, loop, rounds + 1)


def _result(reply: Reply) -> Any:
    if "value" in reply:
        return records.decode(reply["value"])
    raise TypeError(reply["invalid"]) if "invalid" in reply else HostError(reply["error"])
