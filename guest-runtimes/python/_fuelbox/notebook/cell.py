"""One cell, from its source to the value that it shows."""

import ast
import builtins
import io
import tokenize
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from ..codec import Repr
from . import display, syntax
from .magics import Magics

# A cell's value is its result if it holds at most this many items. A text counts as one for every eight characters.
_MAX_RESULT_ITEMS = 10_000


class Cell:
    def __init__(self, job: dict[str, Any], names: dict[str, Any], load_shell: Callable[[], Any]) -> None:
        self._job = job
        # What a magic such as `%%time` does when the cell has ended.
        self._at_end = ExitStack()
        names.setdefault("display", display.display)
        names[syntax.MAGICS] = Magics(job, load_shell, self._at_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._at_end.close()

    def parse(self) -> ast.Module:
        return syntax.parse(self._job["source"], self._job["file"])

    def show_last(self, value: object) -> object:
        """Show the value of the last expression, unless a semicolon follows it. Return what stands for it as a result.

        A cell often ends in a large table only to look at it, and sending all of that could pass the output limit.
        """
        if value is None:
            return None
        vars(builtins)["_"] = value
        if not _ends_in_semicolon(self._job["source"]):
            display.show(value)
        if self._job.get("result") != "_" or _is_small(value):
            return value
        return Repr(display.text_of(value), type(value).__name__)


def _ends_in_semicolon(source: str) -> bool:
    last_line = source.rstrip().rpartition("\n")[2]
    if ";" not in last_line:
        return False
    last = ""
    try:
        for token in tokenize.generate_tokens(io.StringIO(last_line.strip()).readline):
            if token.string.strip() and token.type != tokenize.COMMENT:
                last = token.string
    except tokenize.TokenError, SyntaxError:
        # The line is only the end of a statement.
        return last_line.endswith(";")
    return last == ";"


def _is_small(value: object) -> bool:
    room, pending = _MAX_RESULT_ITEMS, [value]
    while pending and room >= 0:
        each: Any = pending.pop()
        if isinstance(each, str | bytes | bytearray):
            room -= len(each) // 8
        elif isinstance(each, list | tuple | set | frozenset | dict):
            room -= len(each)
            if room >= 0:
                pending += [*each, *dict.values(each)] if isinstance(each, dict) else each
        elif type(each).__module__.startswith(("numpy", "pandas")) and isinstance(
            size := getattr(each, "size", 0), int
        ):
            room -= size
    return room >= 0
