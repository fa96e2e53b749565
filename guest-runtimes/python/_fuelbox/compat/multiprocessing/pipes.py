"""In-memory replacements for the pipes and semaphores that `multiprocessing` is built on."""

import _thread
import io
import sys
from collections import deque
from collections.abc import Buffer, Callable, Iterable
from functools import cache
from types import ModuleType
from typing import Any

from ...hooks import after_import

local: Any = _thread._local()


def current() -> Any:
    """Return the `Process` that this thread runs, or None in the parent."""
    return getattr(local, "process", None)


@cache
def changed() -> Any:
    """Return the one condition variable that all pipes, semaphores and processes share."""
    import threading

    return threading.Condition()


def wait_for(ready: Callable[[], Any], timeout: float | None) -> Any:
    with changed():
        return changed().wait_for(ready, timeout)


def notify() -> None:
    with changed():
        changed().notify_all()


class SemLock:
    """Replaces `_multiprocessing.SemLock`. Kind 0 is a recursive lock, and kind 1 is a semaphore."""

    SEM_VALUE_MAX = 2**31 - 1

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue, self.name, self.handle = kind, maxvalue, None, id(self)
        self._value, self._held, self._owner = value, 0, 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        with changed():
            if not (self.kind == 0 and self._is_mine()):
                if not changed().wait_for(lambda: self._value > 0, timeout if block else 0):
                    return False
                self._value -= 1
            self._held, self._owner = self._held + 1, _thread.get_ident()
            return True

    def release(self) -> None:
        with changed():
            if self.kind == 0 and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self.kind != 0 or self._held == 1:
                if self._value >= self.maxvalue:
                    raise ValueError("semaphore or lock released too many times")
                self._value += 1
                changed().notify_all()
            self._held -= 1

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0 and self._owner == _thread.get_ident()

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return self._value == 0


class _Channel:
    def __init__(self) -> None:
        self.messages: deque[bytes] = deque()
        # The processes that have its writing end open.
        self.writers = {current()}


class End:
    """One end of a pipe.

    It has the methods that `multiprocessing.connection._ConnectionBase` leaves to each platform. As with a real
    descriptor, closing it in one process leaves it open in the others.
    """

    def __init__(self, source: _Channel | None, target: _Channel | None) -> None:
        self._source, self._target = source, target
        self._readable, self._writable = source is not None, target is not None
        self._closed_by: set[object] = set()

    def inherit(self, process: object) -> None:
        if self._target:
            self._target.writers.add(process)

    @property
    def _handle(self) -> int | None:
        return None if current() in self._closed_by else id(self)

    @_handle.setter
    def _handle(self, closed: None) -> None:
        self._closed_by.add(current())

    def _close(self) -> None:
        if self._target:
            self._target.writers.discard(current())
            notify()

    def _send_bytes(self, data: Buffer) -> None:
        if self._target:
            self._target.messages.append(bytes(data))
            notify()

    def _recv_bytes(self, maxsize: int | None = None) -> io.BytesIO | None:
        wait_for(self.is_ready, None)
        if not self._source or not self._source.messages:
            raise EOFError
        message = io.BytesIO()
        length = message.write(self._source.messages.popleft())
        return message if maxsize is None or length <= maxsize else None

    def _poll(self, timeout: float | None) -> bool:
        return bool(wait_for(self.is_ready, timeout))

    def is_ready(self) -> bool:
        return not self._source or bool(self._source.messages) or not self._source.writers


def _wait(objects: Iterable[Any], timeout: float | None = None) -> list[Any]:
    objects = list(objects)
    return list(wait_for(lambda: [each for each in objects if each.is_ready()], timeout))


@after_import("multiprocessing.connection")
def _pipes_in_memory(module: Any) -> None:
    connection = type("Connection", (End, module._ConnectionBase), {"__module__": module.__name__})

    def pipe(duplex: bool = True) -> tuple[End, End]:
        there = _Channel()
        back = _Channel() if duplex else None
        return connection(there, back), connection(back, there)

    vars(module).update(Pipe=pipe, wait=_wait, Connection=connection)


def install() -> None:
    module = sys.modules["_multiprocessing"] = ModuleType("_multiprocessing")
    vars(module).update(SemLock=SemLock, sem_unlink=lambda name: None, send=None, recv=None, flags={})
