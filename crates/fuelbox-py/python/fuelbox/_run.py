"""Programs that each get a fresh sandbox."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _follow, _functions, _native
from ._errors import FuelboxError, InvalidRequestError
from ._grants import take_grants
from ._keywords import ManyKeywords, RunKeywords
from ._outcome import Outcome
from ._request import check_keys, prepare
from ._tools import take_tools

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Semaphore

    from typing_extensions import Unpack

# How many programs one event loop runs at a time. The others wait, and the wait does not count against their timeouts.
_MAX_CONCURRENT = max(32, 2 * (os.cpu_count() or 1))
_semaphores: dict[AbstractEventLoop, Semaphore] = {}


def _prepare(code: str, keywords: RunKeywords) -> Any:
    check_keys(keywords, RunKeywords.__optional_keys__)
    keys: dict[str, Any] = {**keywords, "code": code}
    grants, functions = take_grants(keys)
    callees = _functions.Callees(functions, take_tools(keys))
    listener = _follow.Listener.take(keys)
    return grants, prepare(grants, keys), callees, listener


def run(code: str, **keywords: Unpack[RunKeywords]) -> Outcome:
    """Run a program in a fresh sandbox. The outcome's `result` is the value of its last expression.

    Limits: `timeout_s`, `fuel`, `memory_mb`, `output_kb`, `disk_mb`.
    Inputs: `globals`, `files`, `stdin`, `args`, `env`, and every other key of a request.
    Grants: `policy` (a name, a file or a `Policy`), `mounts`, `packages` (paths or `Package`s), `requirements`
    (names on PyPI), `tools`, `functions`.
    `on_stdout` and `on_stderr` get the output as it is written. `record=False` leaves no row in the metrics.
    """
    return _follow.run(*_prepare(code, keywords))


async def run_async(code: str, **keywords: Unpack[RunKeywords]) -> Outcome:
    """Like `run`, without blocking the event loop. Cancelling the task stops the program."""
    import asyncio

    prepared = _prepare(code, keywords)
    if _functions.is_answering():
        # The program that waits for this function holds a place, and every place may be held like that.
        return await _follow.run_async(*prepared)
    loop = asyncio.get_running_loop()
    if loop not in _semaphores:
        for closed in [each for each in list(_semaphores) if each.is_closed()]:
            _semaphores.pop(closed, None)
        _semaphores[loop] = asyncio.Semaphore(_MAX_CONCURRENT)
    async with _semaphores[loop]:
        return await _follow.run_async(*prepared)


@overload
def run_many(
    requests: Iterable[Mapping[str, Any] | str],
    *,
    jobs: int | None = None,
    return_exceptions: Literal[False] = False,
    **keywords: Unpack[ManyKeywords],
) -> list[Outcome]: ...


@overload
def run_many(
    requests: Iterable[Mapping[str, Any] | str],
    *,
    jobs: int | None = None,
    return_exceptions: bool,
    **keywords: Unpack[ManyKeywords],
) -> list[Outcome | FuelboxError]: ...


def run_many(
    requests: Iterable[Mapping[str, Any] | str],
    *,
    jobs: int | None = None,
    return_exceptions: bool = False,
    **keywords: Unpack[ManyKeywords],
) -> list[Any]:
    """Run requests on `jobs` threads, by default one for each core, and return their outcomes in the same order.

    A request is a dict, or just its code. The keywords are those of `run`, and are the defaults for every request.
    A bad request raises an error; with `return_exceptions`, the error takes the place of its outcome.
    """
    check_keys(keywords, ManyKeywords.__optional_keys__)
    if isinstance(requests, str | Mapping):
        raise InvalidRequestError('`requests` must be a list, such as [{"code": "print(1)"}]')
    if jobs is not None and jobs < 1:
        raise InvalidRequestError("`jobs` must be at least 1")
    defaults: dict[str, Any] = dict(keywords)
    grants, functions = take_grants(defaults)
    callees = _functions.Callees(functions, take_tools(defaults))

    def failed(index: int, error: Exception) -> Exception:
        error = type(error)(f"request {index}: {error}")
        if return_exceptions:
            return error
        raise error from None

    given, errors = [], {}
    for index, request in enumerate(requests):
        try:
            if not isinstance(request, str | Mapping):
                raise InvalidRequestError('a request is a dict such as {"code": "print(1)"}')
            given.append(prepare(grants, {"code": request} if isinstance(request, str) else request, defaults))
        except InvalidRequestError as error:
            errors[index] = failed(index, error)
    replies = iter(_follow.follow(_native.Task.start_many(grants, given, *callees.for_engine(), jobs), callees))

    def result(index: int) -> Outcome | Exception:
        reply = next(replies)
        return failed(index, reply) if isinstance(reply, Exception) else Outcome(*reply)

    return [errors.get(index) or result(index) for index in range(len(given) + len(errors))]
