"""Makes asyncio work without sockets. Its loop waits on a lock, until a timeout or until another thread releases it."""

import _thread
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..hooks import after_import
from .posix_functions import POLL_INTERVAL


@after_import("asyncio.selector_events")
def _wait_on_a_lock(module: Any) -> None:
    class Selector(module.selectors.SelectSelector):
        def __init__(self) -> None:
            super().__init__()
            self.asleep = _thread.allocate_lock()
            self.asleep.acquire()

        def select(self, timeout: float | None = None) -> list[tuple[Any, int]]:
            ready: list[tuple[Any, int]] = super().select(0) if self._fd_to_key else []
            if ready:
                timeout = 0
            elif self._fd_to_key:
                # Only a pipe can fail to be ready, and another thread may fill it.
                timeout = POLL_INTERVAL if timeout is None else min(timeout, POLL_INTERVAL)
            self.asleep.acquire(timeout=-1 if timeout is None else max(timeout, 0))
            return ready

    def make_self_pipe(loop: Any) -> None:
        loop._selector = Selector()

    def write_to_self(loop: Any) -> None:
        # The loop may be awake already, or closed.
        with suppress(RuntimeError, AttributeError):
            loop._selector.asleep.release()

    loops = module.BaseSelectorEventLoop
    loops._make_self_pipe, loops._write_to_self = make_self_pipe, write_to_self
    loops._close_self_pipe = lambda loop: None


@after_import("asyncio.unix_events")
def _handle_signals_directly(module: Any) -> None:
    def add_signal_handler(loop: Any, number: int, callback: Callable[..., object], *args: object) -> None:
        module.signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback, *args))

    def remove_signal_handler(loop: Any, number: int) -> bool:
        return callable(module.signal.signal(number, module.signal.SIG_DFL))

    loops = module._UnixSelectorEventLoop
    loops.add_signal_handler, loops.remove_signal_handler = add_signal_handler, remove_signal_handler
