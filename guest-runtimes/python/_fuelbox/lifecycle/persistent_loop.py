"""The event loop that a session or a plugin keeps, so that its tasks last from one run to the next."""

from collections.abc import Coroutine
from typing import Any

_loop: list[Any] = []


def run(coroutine: Coroutine[Any, Any, object]) -> object:
    import asyncio

    if not _loop:
        _loop.append(asyncio.new_event_loop())
    return _loop[0].run_until_complete(coroutine)
