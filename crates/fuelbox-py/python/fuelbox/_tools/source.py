"""Pieces of Python source, for the stubs."""

from __future__ import annotations

import ast
import keyword
import re
import textwrap

_MAX_LITERAL_CHARS = 200


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def literal(value: object) -> str | None:
    """Return the value as a short literal, if it is one."""
    if type(value) in (type(None), bool, int, float, str, bytes, tuple, list, dict, set):
        text = repr(value)
        try:
            if len(text) <= _MAX_LITERAL_CHARS and ast.literal_eval(text) == value:
                return text
        except (ValueError, SyntaxError):
            pass
    return None


def docstring(text: str) -> str:
    """Return the indented lines of a docstring with this text."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "", text).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    end = "\n" if "\n" in text or text.endswith('"') else ""
    return textwrap.indent(f'"""{text}{end}"""\n', "    ")
