"""A sandbox that is kept from one turn to the next."""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _follow, _functions, _native
from ._errors import InvalidSessionError
from ._grants import take_grants
from ._keywords import Functions, LoadKeywords, Path, SessionKeywords, TurnKeywords
from ._outcome import Outcome
from ._process import in_thread, interruptibly
from ._request import check_keys, prepare

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_T = TypeVar("_T")


class Session:
    """An interpreter whose variables and files last from turn to turn. A turn that hits a limit is undone.

    Threads and tasks may share a session. Its turns run one at a time, in the order in which they were asked for.
    """

    def __init__(self, **keywords: Unpack[SessionKeywords]) -> None:
        """Grants hold for the whole session. Limits, `runtime` and `metadata` apply to each turn that sets none.

        Libraries that the first turn imports, or that `preload` names, are preloaded, and so cost the session no time
        and no memory.
        """
        check_keys(keywords, SessionKeywords.__optional_keys__)
        self._open(dict(keywords), None)

    @classmethod
    def load(cls, path: Path, **keywords: Unpack[LoadKeywords]) -> Self:
        """Open a saved session. A file grants nothing: give the policy, mounts and functions again."""
        check_keys(keywords, LoadKeywords.__optional_keys__)
        session = cls.__new__(cls)
        interruptibly(lambda: session._open(dict(keywords), path))
        return session

    def _open(self, keys: dict[str, Any], path: Path | None) -> None:
        grants, functions = take_grants(keys)
        self._attach(_native.Session(grants, prepare(grants, {**keys, "code": ""}), path), functions)

    def _attach(self, native: _native.Session, functions: Functions) -> None:
        self._native = native
        self._functions = functions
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
        return self._unless_reentered(), prepare(self._native, keys), self._functions, listener

    def run(self, code: str, **keywords: Unpack[TurnKeywords]) -> Outcome:
        """Run one turn. The keywords are those of `fuelbox.run`, except for the grants."""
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
        branch._attach(claim.fork(), self._functions)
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
