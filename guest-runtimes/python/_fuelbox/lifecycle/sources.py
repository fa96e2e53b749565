"""Lets tracebacks and `inspect` find a program's source, which is not stored in a file."""

import io
import linecache
from _weakref import ReferenceType
from collections.abc import Iterable
from functools import partial
from types import CodeType

# For each turn whose source is kept, weak references to its code objects that are alive, by their ids.
_live_code: dict[str, dict[int, ReferenceType[CodeType]]] = {}


def remember(file: str, source: str) -> None:
    lines = io.StringIO(source if source.endswith("\n") else source + "\n", None).readlines()
    linecache.cache[file] = (len(source), None, lines, file)


def keep_while_alive(file: str, codes: Iterable[CodeType]) -> None:
    """Forget a turn's source once this code is gone, with every function and class that it defines."""
    references = _live_code[file] = {}
    on_freed = partial(_on_freed, file)
    pending = list(codes)
    for code in pending:
        reference = ReferenceType(code, on_freed)
        references[id(reference)] = reference
        pending += filter(_is_code, code.co_consts)


def forget_unless_kept(file: str) -> None:
    """Forget the source of a turn that has no code, as when it could not be compiled."""
    if file not in _live_code:
        linecache.cache.pop(file, None)


def _on_freed(file: str, reference: ReferenceType[CodeType]) -> None:
    references = _live_code[file]
    del references[id(reference)]
    if not references:
        del _live_code[file]
        linecache.cache.pop(file, None)


_is_code = type.__instancecheck__.__get__(CodeType)
