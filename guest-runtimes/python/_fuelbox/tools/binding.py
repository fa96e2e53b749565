"""Makes a function for each tool, from the stubs that the host has written, and binds it in the program's globals."""

import builtins
import sys
from collections.abc import Callable
from enum import Enum
from functools import update_wrapper
from types import FrameType
from typing import Any

from . import calls, records

# The last job's `tools`, and the functions and classes that were made from it. A session's turns usually have the same.
_made: list[Any] = [None, {}]
# What has been bound in the globals of a session's current turn.
_bound: dict[str, object] = {}


def grant(tools: dict[str, Any], names: dict[str, Any]) -> None:
    """Bind each tool and each class of their stubs, unless a session has a variable of that name."""
    vars(builtins)["HostError"] = calls.HostError
    if tools != _made[0]:
        _made[:] = tools, _make(tools["stubs"], tools["styles"])
    _bound.update(_made[1])
    for name, value in _made[1].items():
        names.setdefault(name, value)


def revoke(names: dict[str, Any]) -> None:
    """Unbind the previous turn's tools, since this turn may have others."""
    while _bound:
        name, value = _bound.popitem()
        if names.get(name) is value:
            del names[name]


def _make(stubs: str, styles: dict[str, str]) -> dict[str, object]:
    # The large libraries are imported only if the program looks at an annotation that names them.
    space: dict[str, Any] = {"__name__": records.MODULE, "__lazy_modules__": ["numpy", "pandas"]}
    space["dataclass"] = records.record_class
    source = stubs.replace("from dataclasses import dataclass\n", "\n", 1)
    exec(compile(source, "<fuelbox stubs>", "exec", dont_inherit=True), space)
    classes = {
        name: kind for name, kind in space.items() if isinstance(kind, type) and kind.__module__ == records.MODULE
    }
    for kind in classes.values():
        if issubclass(kind, Enum):
            records.print_as_value(kind)
    records.declared.clear()
    records.declared.update(classes)
    return classes | {name: update_wrapper(_function(name, style), space[name]) for name, style in styles.items()}


def _function(name: str, style: str) -> Callable[..., Any]:
    def plain(*args: object, **kwargs: object) -> Any:
        return calls.call(name, args, kwargs)

    async def awaited(*args: object, **kwargs: object) -> Any:
        return await calls.call_async(name, args, kwargs)

    def either(*args: object, **kwargs: object) -> Any:
        return awaited(*args, **kwargs) if _uses_asyncio(sys._getframe(1)) else calls.call(name, args, kwargs)

    # A coroutine that is never awaited is reported by this name.
    awaited.__name__ = awaited.__qualname__ = name
    if inspect := sys.modules.get("inspect"):
        inspect.markcoroutinefunction(either)
    return {"plain": plain, "async": awaited, "either": either}[style]


def _uses_asyncio(caller: FrameType) -> bool:
    """Whether an event loop is running, or the caller may be about to start one, as in `asyncio.run(tool())`."""
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and (asyncio._get_running_loop() is not None or "asyncio" in caller.f_code.co_names)
