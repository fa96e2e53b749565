"""Timers and CPU time, which follow the guest's own clock, and the signal that reports a deadlock."""

import _signal
import errno
import os
import time
from contextlib import suppress
from typing import Any

from .. import hostcall, protocol
from ..hooks import after_import

_SIGALRM, _SIGDEADLOCK = 14, 31
_ITIMER_REAL = 0


class ItimerError(OSError):
    __module__ = "signal"


def _timer(which: int, setting: list[int] | None) -> tuple[float, float]:
    if which != _ITIMER_REAL:
        raise ItimerError(22, "the sandbox has only ITIMER_REAL")
    left, interval = hostcall.ask(protocol.TIMER, setting)
    return left / 1e9, interval / 1e9


def _nanoseconds(seconds: float) -> int:
    """Round up, so that a very short timer is not taken for zero, which would cancel it."""
    return min(int(-(-seconds * 1e9 // 1)), 1 << 62)


def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, float]:
    if seconds < 0 or interval < 0:
        raise ItimerError(22, "Invalid argument")
    if _signal.getsignal(_SIGALRM) == _signal.SIG_DFL:
        # Only the main thread can set a handler.
        with suppress(ValueError):
            _signal.signal(_SIGALRM, _exit_on_alarm)
    return _timer(which, [_nanoseconds(seconds), _nanoseconds(interval)])


def getitimer(which: int, /) -> tuple[float, float]:
    return _timer(which, None)


def alarm(seconds: int, /) -> int:
    left, _ = setitimer(_ITIMER_REAL, max(seconds.__index__(), 0))
    return max(round(left), 1) if left else 0


def pause() -> None:
    """Sleep until the timer fires."""
    left, _ = getitimer(_ITIMER_REAL)
    if not left:
        _deadlock()
    time.sleep(left)


def _exit_on_alarm(number: int, frame: object) -> None:
    """End the program, which is the default action of SIGALRM."""
    os.write(2, b"Alarm clock\n")
    os._exit(128 + number)


def _deadlock(*_: object) -> None:
    raise RuntimeError("deadlock: every thread is waiting, and nothing in the sandbox can wake one")


@after_import("_signal")
def _add_timers(module: Any) -> None:
    vars(module).update(alarm=alarm, setitimer=setitimer, getitimer=getitimer, pause=pause, ItimerError=ItimerError)
    vars(module).update(SIGALRM=_SIGALRM, ITIMER_REAL=_ITIMER_REAL, ITIMER_VIRTUAL=1, ITIMER_PROF=2)
    module.signal(_SIGDEADLOCK, _deadlock)


def kill(pid: int, number: int, /) -> None:
    """Send a signal. The only process is the program itself."""
    if pid != os.getpid():
        raise ProcessLookupError(errno.ESRCH, "the sandbox has no other process")
    if number and _signal.getsignal(number) == _signal.SIG_DFL:
        os._exit(128 + number)
    if number:
        _signal.raise_signal(number)


@after_import("os")
def _add_kill(module: Any) -> None:
    module.kill = kill


@after_import("_thread")
def _add_native_id(module: Any) -> None:
    module.get_native_id = module.get_ident


def process_time_ns() -> int:
    return int(hostcall.send(protocol.CPU_TIME))


def process_time() -> float:
    return process_time_ns() / 1e9


@after_import("time")
def _add_cpu_time(module: Any) -> None:
    module.process_time = module.thread_time = process_time
    module.process_time_ns = module.thread_time_ns = process_time_ns
