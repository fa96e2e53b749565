"""Brings up to date what libraries noted about the process when an image was built."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..hooks import after_import

_updates: dict[str, Callable[[], None]] = {}


def refresh() -> None:
    """For the start of a script or a session."""
    for update in _updates.values():
        update()


def _on_refresh(name: str) -> Callable[[Callable[[Any], None]], None]:
    def register(update: Callable[[Any], None]) -> None:
        after_import(name)(lambda module: _updates.update({name: partial(update, module)}))

    return register


@_on_refresh("logging")
def _start_time(module: Any) -> None:
    module._startTime = time.time_ns()


@_on_refresh("dateutil.parser._parser")
def _this_year(module: Any) -> None:
    """It decides the century of a year with two digits."""
    info = module.DEFAULTPARSER.info
    info._year = time.gmtime().tm_year
    info._century = info._year // 100 * 100


@after_import("sklearn")
def _restore_environment(_: Any) -> None:
    """A program that gets this image for another library should not find these set."""
    for name in "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK":
        os.environ.pop(name, None)
