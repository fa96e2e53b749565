"""The threads that answer calls to tools. Starting a thread costs more than the rest of a call, so they are kept."""

from __future__ import annotations

import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

# A thread that finishes its work while this many are idle ends.
_MAX_IDLE = 32

# The inbox of each idle thread, the one that worked last at the end.
_idle: list[SimpleQueue[Callable[[], object]]] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def submit(work: Callable[[], object]) -> None:
    """Start the work at once, on a thread that does nothing else meanwhile. Exiting does not wait for it."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        Thread(target=_serve, args=(inbox,), name="fuelbox-tool", daemon=True).start()
    inbox.put(work)


def _serve(inbox: SimpleQueue[Callable[[], object]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MAX_IDLE:
            return
        _idle.append(inbox)
