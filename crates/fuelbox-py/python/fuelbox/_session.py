"""A sandbox that is kept from one turn to the next."""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _follow, _functions, _native
from ._errors import InvalidRequestError, InvalidSessionError
from ._grants import take_grants
from ._keywords import LoadKeywords, Path, SessionKeywords, TurnKeywords
from ._outcome import Outcome
from ._process import in_thread, interruptibly
from ._request import check_keys, prepare
from ._tools import take_tools

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_T = TypeVar("_T")


class Session:
    """An interpreter whose variables and files last from turn to turn. A turn that hits a limit is undone.

    Threads and tasks may share a session. Its turns run one at a time, in the order in which they were asked for.
    """

    def __init__(self, **keywords: Unpack[SessionKeywords]) -> None:
        """Grants hold for the whole session. Limits, `tools`, `runtime` and `metadata` apply to each turn that sets
        none, and `notebook` to every turn.

        Libraries that the first turn imports, or that `preload` names, are preloaded, and so cost the session no time
        and no memory.
        """
        check_keys(keywords, SessionKeywords.__optional_keys__)
        self._open(dict(keywords), None)

    @classmethod
    def load(cls, path: Path, **keywords: Unpack[LoadKeywords]) -> Self:
        """Open a saved session. A file grants nothing: give the policy, mounts and tools again."""
        check_keys(keywords, LoadKeywords.__optional_keys__)
        session = cls.__new__(cls)
        interruptibly(lambda: session._open(dict(keywords), path))
        return session

    def _open(self, keys: dict[str, Any], path: Path | None) -> None:
        grants, functions = take_grants(keys)
        callees = _functions.Callees(functions, take_tools(keys))
        self._attach(_native.Session(grants, prepare(grants, {**keys, "code": ""}), path), callees)

    def _attach(self, native: _native.Session, callees: _functions.Callees) -> None:
        self._native = native
        self._callees = callees
        self._running: set[int] = set()

    @property
    def id(self) -> str:
        """The id that this session's turns have in the metrics."""
        return self._native.id

    def _unless_reentered(self) -> _native.Session:
        """Return the native session. Raises if one of its turns waits for the current code, which would deadlock."""
        if _functions.is_answering(self._native):
            raise InvalidSessionError(
                "a host function cannot use the session whose turn waits for it; pass it what it needs as arguments"
            )
        if get_ident() in self._running:
            raise InvalidSessionError("a callback or signal handler cannot use the session whose turn it interrupts")
        return self._native

    def _prepare(self, code: str, keywords: TurnKeywords) -> Any:
        check_keys(keywords, TurnKeywords.__optional_keys__)
        keys: dict[str, Any] = {**keywords, "code": code}
        listener = _follow.Listener.take(keys)
        tools = take_tools(keys)
        callees = self._callees._replace(tools=tools) if tools else self._callees
        return self._unless_reentered(), prepare(self._native, keys), callees, listener

    def run(self, code: str, **keywords: Unpack[TurnKeywords]) -> Outcome:
        """Run one turn. The keywords are those of `fuelbox.run`, except for the grants other than `tools`."""
        prepared = self._prepare(code, keywords)
        try:
            self._running.add(get_ident())
            return _follow.run(*prepared)
        finally:
            self._running.discard(get_ident())

    async def run_async(self, code: str, **keywords: Unpack[TurnKeywords]) -> Outcome:
        """Like `run`, without blocking the event loop. Cancelling the task stops the turn, which is then undone."""
        return await _follow.run_async(*self._prepare(code, keywords))

    def _after_turns(self, work: Callable[[_native.Claim], _T]) -> _T:
        """Do the work once the turns that were asked for have ended. Ctrl-C ends the wait."""
        claim = self._unless_reentered().claim()
        return interruptibly(lambda: work(claim)) if claim.would_block else work(claim)

    async def _after_turns_async(self, work: Callable[[_native.Claim], _T]) -> _T:
        claim = self._unless_reentered().claim()
        return await in_thread(lambda: work(claim))

    def _branch(self, claim: _native.Claim) -> Self:
        branch = type(self).__new__(type(self))
        branch._attach(claim.fork(), self._callees)
        return branch

    def fork(self) -> Self:
        """An independent branch that starts where this session is now, with the same grants and limits."""
        return self._after_turns(self._branch)

    async def fork_async(self) -> Self:
        """Like `fork`, without blocking the event loop while a turn runs."""
        return await self._after_turns_async(self._branch)

    def save(self, path: Path) -> None:
        """Write the whole session to a file, which is replaced atomically."""
        claim = self._unless_reentered().claim()
        interruptibly(lambda: claim.save(path))

    async def save_async(self, path: Path) -> None:
        """Like `save`, without blocking the event loop."""
        await self._after_turns_async(lambda claim: claim.save(path))

    def read_file(self, name: str, *, max_bytes: int | None = None) -> bytes:
        """The content of a file in the session's `/workspace`.

        A file of more than `max_bytes` is an error, and is not read. By default that is the session's disk limit,
        which only a link to a mounted file can pass.
        """
        return self._after_turns(lambda claim: claim.read_file(name, max_bytes))

    async def read_file_async(self, name: str, *, max_bytes: int | None = None) -> bytes:
        """Like `read_file`, without blocking the event loop while a turn runs."""
        return await self._after_turns_async(lambda claim: claim.read_file(name, max_bytes))

    def write_file(self, name: str, content: str | bytes) -> None:
        """Put a file into `/workspace`, with the folders that it needs. It counts against the session's disk limit."""
        data = _as_bytes(content)
        self._after_turns(lambda claim: claim.write_file(name, data))

    async def write_file_async(self, name: str, content: str | bytes) -> None:
        """Like `write_file`, without blocking the event loop while a turn runs."""
        data = _as_bytes(content)
        await self._after_turns_async(lambda claim: claim.write_file(name, data))

    def remove_file(self, name: str) -> None:
        """Remove a file from `/workspace`."""
        self._after_turns(lambda claim: claim.remove_file(name))

    async def remove_file_async(self, name: str) -> None:
        """Like `remove_file`, without blocking the event loop while a turn runs."""
        await self._after_turns_async(lambda claim: claim.remove_file(name))

    def list_files(self) -> dict[str, int]:
        """The size of every file under `/workspace`, by its path from there."""
        return dict(self._after_turns(_native.Claim.list_files))

    async def list_files_async(self) -> dict[str, int]:
        """Like `list_files`, without blocking the event loop while a turn runs."""
        return dict(await self._after_turns_async(_native.Claim.list_files))

    def close(self) -> None:
        """Free the sandbox, once the turns that were asked for have ended."""
        self._after_turns(_native.Claim.close)

    async def close_async(self) -> None:
        """Like `close`, without blocking the event loop while a turn runs."""
        await self._after_turns_async(_native.Claim.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session cannot be pickled or copied; use its save() or fork()")

    def __repr__(self) -> str:
        return f"<fuelbox.Session {self.id}>"


def _as_bytes(content: object) -> bytes:
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    if isinstance(content, str):
        return content.encode()
    raise InvalidRequestError("a file's content must be text or bytes")
