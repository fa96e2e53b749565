"""Updates state that libraries recorded when the image was built, such as the time at which the process started."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..hooks import after_import

_updates: dict[str, Callable[[], None]] = {}


def refresh() -> None:
    """Update the state of each loaded library. This runs at the start of a script or a session."""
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
    """Update the current year, from which dateutil works out the century of a two-digit year."""
    info = module.DEFAULTPARSER.info
    info._year = time.gmtime().tm_year
    info._century = info._year // 100 * 100


@after_import("sklearn")
def _restore_environment(_: Any) -> None:
    """Remove the variables that scikit-learn sets. A program that only shares its image should not see them."""
    for name in "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK":
        os.environ.pop(name, None)
