"""Turns words into strings: tildes, variables, `$(...)`, arithmetic, field splitting and wildcards."""

import re
from functools import lru_cache

from . import arithmetic, execute, patterns
from .scanner import NAME
from .state import Shell
from .streams import Buffer, decode, encode
from .syntax import Arithmetic, Parameter, Substitution, Text, Word

# The kinds of piece. _QUOTED text is final, _WILD text may be matched as a wildcard, and _SPLIT text may also be split
# into fields. A _BREAK ends a field.
_QUOTED, _WILD, _SPLIT, _BREAK = range(4)
Pieces = list[tuple[str, int]]
_WILDCARD = re.compile(r"[*?\[]")
# Variables that hold a number in bash. They are refused, because an empty value would silently give a wrong answer.
_BASH_VARIABLES = frozenset({"RANDOM", "PIPESTATUS", "SECONDS"})


async def string(word: Word, shell: Shell) -> str:
    """Expand a word to one string, without splitting or wildcards, as for an assignment."""
    return "".join([text for text, _ in await _pieces(word, shell, _WILD)])


async def pattern(word: Word, shell: Shell) -> str:
    return _as_pattern(await _pieces(word, shell, _WILD))


async def fields(words: list[Word], shell: Shell) -> list[str]:
    found: list[str] = []
    for word in words:
        first = word[0] if len(word) == 1 else None
        if isinstance(first, Text) and (first.quoted or not (first.text[0] == "~" or _WILDCARD.search(first.text))):
            found.append(first.text)
            continue
        for field in _split(await _pieces(word, shell, _WILD), shell.variables.get("IFS", " \t\n")):
            wild = "f" not in shell.options and any(kind and _WILDCARD.search(text) for text, kind in field)
            paths = patterns.glob(wanted) if wild and patterns.is_wild(wanted := _as_pattern(field)) else None
            found += paths or ["".join([text for text, _ in field])]
    return found


def _as_pattern(pieces: Pieces) -> str:
    return "".join([text if kind else patterns.quote(text) for text, kind in pieces])


@lru_cache(maxsize=8)
def separator(ifs: str) -> re.Pattern[str]:
    """Return the pattern for the gap between two fields. Its group captures a separator that is not white space."""
    blank = "".join(each for each in ifs if each in " \t\n")
    other = re.escape("".join(each for each in ifs if each not in blank))
    blank, other = (f"[{members}]" if members else "(?!)" for members in (blank, other))
    return re.compile(f"(?:{blank})*({other})(?:{blank})*|(?:{blank})+")


def _split(pieces: Pieces, ifs: str) -> list[Pieces]:
    found: list[Pieces] = [[]]
    for text, kind in pieces:
        if kind == _SPLIT:
            parts = separator(ifs).split(text)
            for part, hard in zip(parts[::2], [*parts[1::2], ""], strict=True):
                if part or hard:
                    found[-1].append((part, _WILD))
                if hard != "" and found[-1]:
                    found.append([])
        elif kind != _BREAK:
            found[-1].append((text, kind))
        elif found[-1]:
            found.append([])
    return found if found[-1] else found[:-1]


async def _pieces(word: Word, shell: Shell, unquoted: int) -> Pieces:
    pieces: Pieces = []
    for part in word:
        kind = _QUOTED if part.quoted else _SPLIT
        match part:
            case Text(text, False):
                if part is word[0] and (text.startswith("~/") or word == [("~", False)]):
                    pieces.append((shell.variables.get("HOME", "~"), _QUOTED))
                    text = text[1:]
                pieces.append((text, unquoted))
            case Text(text):
                pieces.append((text, _QUOTED))
            case Parameter():
                pieces += await _parameter(part, shell, kind)
            case Substitution(body):
                child = shell.fork()
                child.streams[1] = output = Buffer()
                shell.substituted = await execute.subshell(execute.run(body, child), child)
                pieces.append((decode(output.read_now().rstrip(b"\n").replace(b"\0", b"")), kind))
            case Arithmetic(expression):
                pieces.append((str(arithmetic.evaluate(await string(expression, shell), shell)), kind))
    return pieces


def _value(name: str, shell: Shell) -> str | None:
    match name:
        case "?":
            return str(shell.status)
        case "#":
            return str(len(shell.args))
        case "$":
            return "1"
        case "-":
            return "".join(sorted(shell.options - {"pipefail"}))
        case "@" | "*":
            return shell.variables.get("IFS", " ")[:1].join(shell.args)
    if name.isdigit():
        return [shell.name, *shell.args][int(name)] if len(name) < 9 and int(name) <= len(shell.args) else None
    return shell.variables.get(name)


async def _parameter(part: Parameter, shell: Shell, kind: int) -> Pieces:
    name, operator, word, quoted = part
    if not operator and (name == "@" or (name == "*" and not quoted)):
        return [piece for arg in shell.args for piece in ((" ", _BREAK), (arg, kind))][1:]
    value, action = _value(name, shell), operator.lstrip(":")
    missing = value is None or (not value and action != operator)
    if action == ("-" if missing else "+"):
        return [("", kind), *await _pieces(word, shell, _SPLIT)]
    if action == "+":
        return [("", kind)]
    if missing and action == "=":
        if not NAME.fullmatch(name):
            shell.abort(f"{name}: bad variable name")
        shell.assign(name, value := await string(word, shell))
    elif missing and (action == "?" or "u" in shell.options):
        told = await string(word, shell) if action == "?" else ""
        default = "parameter not set" if action == operator else "parameter not set or null"
        shell.abort(f"{name}: {told or default}")
    elif missing and name in _BASH_VARIABLES:
        shell.abort(f"bash's variable ${name} is not supported; use python")
    value = value or ""
    if operator == "length":
        value = str(len(encode(value)))
    elif operator.startswith(("#", "%")):
        value = _trim(value, operator, await pattern(word, shell))
    return [(value, kind)]


def _trim(value: str, operator: str, wanted: str) -> str:
    """Remove the shortest (`#`, `%`) or longest (`##`, `%%`) prefix or suffix that matches the pattern."""
    matches = patterns.matcher(wanted).fullmatch
    cuts = range(len(value) + 1)
    for cut in cuts if operator in {"#", "%%"} else reversed(cuts):
        if operator[0] == "#":
            if matches(value, 0, cut):
                return value[cut:]
        elif matches(value, cut):
            return value[:cut]
    return value
