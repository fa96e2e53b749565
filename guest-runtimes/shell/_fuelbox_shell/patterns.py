"""Wildcard patterns, and the paths that match them. In a pattern, a backslash quotes the next character."""

import os
import re
from functools import lru_cache

from .streams import encode

CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_PIECE = re.compile(r"\\.|\*+|\[[!^]?+(?:\[:\w+:\]|\\.|.)(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_MEMBER = {
    escapes: re.compile(rf"\[:(\w+):\]|({one})(?:-({one}))?", re.DOTALL)
    for escapes, one in ((True, r"\\.|."), (False, "."))
}
_SPECIAL = re.compile(r"[\\*?\[\]!^-]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def quote(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def bracket(members: str, negated: bool, escapes: bool) -> str:
    """Translate a bracket expression to Python's syntax. Raises `ValueError` if it is invalid."""
    inside = ""
    for name, low, high in _MEMBER[escapes].findall(members):
        if name and name not in CLASSES:
            raise ValueError("Invalid character class name")
        if high and high[-1] < low[-1]:
            raise ValueError("Invalid range end")
        inside += CLASSES[name] if name else re.escape(low[-1]) + (high and "-" + re.escape(high[-1]))
    return f"[{'^' * negated}{inside}]"


def _translate(piece: str) -> str:
    if piece[0] == "[" and len(piece) > 1:
        negated = piece[1] in "!^"
        try:
            return bracket(piece[1 + negated : -1], negated, escapes=True)
        except ValueError:
            return "(?!)"
    return {"*": ".*", "?": "."}.get(piece[0]) or re.escape(piece[-1])


@lru_cache(maxsize=64)
def matcher(pattern: str, ignore_case: bool = False) -> re.Pattern[str]:
    """Compile a wildcard pattern to a regular expression, which is to be used with `fullmatch`."""
    flags = re.DOTALL | re.ASCII | (re.IGNORECASE if ignore_case else 0)
    return re.compile("".join(map(_translate, _PIECE.findall(pattern))), flags)


def is_wild(pattern: str) -> bool:
    return any(piece[0] in "*?" or (piece[0] == "[" and len(piece) > 1) for piece in _PIECE.findall(pattern))


def glob(pattern: str) -> list[str]:
    paths = [""]
    for index, part in enumerate(pattern.split("/")):
        if index:
            paths = [path + "/" for path in paths]
        if is_wild(part):
            matches, dotted = matcher(part).fullmatch, part.startswith((".", "\\."))
            paths = [path + name for path in paths for name in _names(path or ".", dotted) if matches(name)]
        else:
            paths = [path + _ESCAPE.sub(r"\1", part) for path in paths]
    return sorted(paths if is_wild(part) else filter(os.path.lexists, paths), key=encode)


def _names(folder: str, dotted: bool) -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    return [".", "..", *names] if dotted else [name for name in names if not name.startswith(".")]
