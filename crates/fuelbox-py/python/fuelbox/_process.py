"""What belongs to the whole process: installing, warnings, and storing the metrics before it exits."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from . import _native
from ._keywords import Path

_T = TypeVar("_T")

# How long a cancelled program gets to end, and so to leave its row in the metrics.
GRACE_S = 1.0

# The tasks whose end has not been seen yet.
tasks: set[_native.Task] = set()
# Whether to flush after every run. It is decided at the first, when a child of multiprocessing knows what it is.
_eager: bool | None = None


def setup(*, wheel: Path | None = None, images: Iterable[str] | None = None) -> None:
    """Install the guest and build these images, or all, which the first runs would otherwise wait for."""
    names = None if images is None else list(images)
    interruptibly(lambda: _native.setup(wheel, names))


def flush() -> None:
    """Wait until the metrics of the runs so far are stored. That is done at exit, but not by `os._exit`."""
    _native.flush()
    _log_warnings()


def after_run() -> None:
    global _eager
    if _eager is None:
        _eager = _watch_for_exit()
    flush() if _eager else _log_warnings()


def _watch_for_exit() -> bool:
    processes: Any = sys.modules.get("multiprocessing.process")
    if processes is None or processes.parent_process() is None:
        return False
    from multiprocessing.util import Finalize

    # Such a child runs no exit handlers but these, and a daemon, such as a pool's worker, is killed without even them.
    Finalize(None, _at_exit, exitpriority=0)
    return bool(processes.current_process().daemon)


def _log_warnings() -> None:
    for warning in _native.warnings():
        import logging

        logging.getLogger("fuelbox").warning("%s", warning)


@atexit.register
def _at_exit() -> None:
    global _eager
    _eager = True
    for task in list(tasks):
        task.cancel()
    deadline = time.monotonic() + GRACE_S
    while tasks and time.monotonic() < deadline:
        time.sleep(0.005)
    flush()


def _in_child() -> None:
    global _eager
    _eager = None
    tasks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)


def interruptibly(work: Callable[[], _T]) -> _T:
    """Do slow native work on a thread of its own. After Ctrl-C it is left to finish."""
    done: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def do() -> None:
        try:
            done.put((work(), None))
        except BaseException as error:
            done.put((None, error))

    Thread(target=do, name="fuelbox-work", daemon=True).start()
    while True:
        try:
            # On Windows, Ctrl-C does not end a wait.
            value, error = done.get(timeout=0.1)
        except Empty:
            continue
        if error is not None:
            raise error
        return value  # type: ignore[no-any-return]
