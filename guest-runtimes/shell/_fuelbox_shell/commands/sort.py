"""`sort`."""

import re
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from ..call import Call, Failure, command
from ..options import Options
from ..state import WRITE
from ..streams import decode, encode

_SPEC = (
    "b,ignore-leading-blanks d,dictionary-order f,ignore-case g,general-numeric-sort h,human-numeric-sort M,month-sort "
    "n,numeric-sort r,reverse V,version-sort k,key= t,field-separator= u,unique s,stable o,output= c,check C "
    "z,zero-terminated"
)
_MODES = "bdfghMnrV"
_KEY = re.compile(r"([0-9]{1,4})(?:\.([0-9]{1,6}))?([a-zA-Z]*)(?:,([0-9]{1,4})(?:\.([0-9]{1,6}))?([a-zA-Z]*))?")
_NUMBER = re.compile(rb"[ \t]*(-?(?:[0-9]+(\.[0-9]*)?|(\.[0-9]+)))([kKMGTPEZY]?)")
_FLOAT = re.compile(rb"\s*[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf)", re.IGNORECASE)
_SUFFIX = re.compile(rb"(?<=.)(?:\.[A-Za-z~][A-Za-z0-9~]*)+\Z", re.DOTALL)
_VERSION_PART = re.compile(rb"([^0-9]*)([0-9]*)")
_MONTHS = [b"JAN", b"FEB", b"MAR", b"APR", b"MAY", b"JUN", b"JUL", b"AUG", b"SEP", b"OCT", b"NOV", b"DEC"]
_NOT_IN_DICTIONARY = bytes(code for code in range(256) if not bytes([code]).isalnum() and code not in b" \t")


def _number(text: bytes) -> float:
    if not (found := _NUMBER.match(text)):
        return 0
    return float(found[1]) if found[2] or found[3] or len(found[1]) > 300 else int(found[1])


def _human(text: bytes) -> tuple[int, float]:
    found, value = _NUMBER.match(text), _number(text)
    order = b" KMGTPEZY".find(found[4].upper()) if found and value else 0
    return order if value > 0 else -order, value


def _general(text: bytes) -> tuple[float, ...]:
    return (float(found[0]),) if (found := _FLOAT.match(text)) else ()


def _month(text: bytes) -> int:
    name = text.lstrip(b" \t")[:3].upper()
    return _MONTHS.index(name) if name in _MONTHS else -1


def version(text: bytes) -> tuple[object, ...]:
    """Return the sort key for `-V`.

    Numbers compare by value, a tilde sorts before the end of the text, and letters sort before other characters.
    """

    def rank(code: int) -> int:
        return -1 if code == ord("~") else code if bytes([code]).isalpha() else code + 256

    def parts(text: bytes) -> list[tuple[list[int], int]]:
        return [([*map(rank, word), 0], int(digits[:4000] or 0)) for word, digits in _VERSION_PART.findall(text)]

    special = {b"": 0, b".": 1, b"..": 2}.get(text, 3 if text.startswith(b".") else 4)
    return special, parts(_SUFFIX.sub(b"", text)), parts(text)


_ORDERS: dict[str, Callable[[bytes], Any]] = {"n": _number, "h": _human, "g": _general, "M": _month, "V": version}


class _Key(NamedTuple):
    of: Callable[[bytes], Any]
    reverse: bool


def _key(modes: str, part: Callable[[bytes], bytes] | None) -> _Key:
    if len(orders := [mode for mode in _ORDERS if mode in modes]) > 1:
        raise Failure(f"options '-{''.join(orders)}' are incompatible")
    steps: list[Callable[[bytes], Any]] = [part] if part else []
    if "d" in modes:
        steps.append(lambda text: text.translate(None, _NOT_IN_DICTIONARY))
    if "f" in modes:
        steps.append(bytes.upper)
    steps += [_ORDERS[mode] for mode in orders]

    def of(line: Any) -> Any:
        for step in steps:
            line = step(line)
        return line

    reverse = "r" in modes
    if not steps:
        return _Key(bytes, reverse)
    return _Key(steps[0] if len(steps) == 1 else of, reverse)


def _field_key(call: Call, text: str, shared: str, separator: bytes) -> _Key:
    found = _KEY.fullmatch(text)
    if not found or not all(int(number or 1) for number in found.group(1, 2, 4)):
        raise Failure(f"invalid field specification '{text}'")
    first, offset, start_modes, last, length, end_modes = found.groups("")
    if not start_modes + end_modes:
        start_modes = end_modes = shared
    if unknown := set(start_modes + end_modes) - set(_MODES):
        call.refuse(f"the ordering {min(unknown)} in a key", f"it has {_MODES}")
    field = b"[^%b]*+" % re.escape(separator) if separator else rb"[ \t]*+[^ \t]*+"

    def before(number: str) -> bytes:
        return b"(?:%b%b){%d}" % (field, b"(?:%b|\\Z)" % re.escape(separator) if separator else b"", int(number) - 1)

    def into(modes: str, count: int) -> bytes:
        return rb"[ \t]*+" * ("b" in modes) + b".{0,%d}" % count

    start = before(first) + into(start_modes, int(offset or 1) - 1)
    end = before(last) + (into(end_modes, int(length)) if int(length or 0) else field) if last else b".*"
    # `start` and `end` always match. If the line has too few fields, they match at its end.
    span: Any = re.compile(b"(?=(%b))%b" % (start, end), re.DOTALL).match

    def part(line: bytes) -> bytes:
        found = span(line)
        return line[found.end(1) : found.end()]

    return _key(start_modes + end_modes, part)


def _sorted(lines: list[bytes], keys: list[_Key], options: Options) -> list[bytes]:
    if "u" not in options and "s" not in options:
        lines.sort(reverse="r" in options)
    for key in reversed(keys):
        lines.sort(key=None if key.of is bytes else key.of, reverse=key.reverse)
    if "u" in options:
        same = keys[0].of if len(keys) == 1 else lambda line: [key.of(line) for key in keys]
        return [next(group) for _, group in groupby(lines, same)]
    return lines


@command("sort", failure=2)
async def sort(call: Call) -> int:
    options = Options(call, _SPEC)
    separator = encode(options.get("t").replace("\\0", "\0"))
    if "t" in options and len(separator) != 1:
        raise Failure(f"multi-character tab '{options['t']}'" if separator else "empty tab")
    shared = "".join(mode for mode in _MODES if mode in options)
    end = b"\0" if "z" in options else b"\n"
    fields = options.all("k") or (["1"] if "b" in shared else [])
    keys = [_field_key(call, text, shared, separator) for text in fields] or [_key(shared, None)]
    lines = []
    for _, source in call.sources(options.operands, "cannot read: {}", "read failed: {}"):
        while more := await source.lines(end):
            lines += more
    if call.status:
        return call.status
    if "c" in options or "C" in options:
        for number, pair in enumerate(pairwise(lines), 2):
            if _sorted([*pair], keys, options) != [*pair]:
                if "c" in options:
                    call.warn(f"{[*options.operands, '-'][0]}:{number}: disorder: {decode(pair[1])}")
                return 1
        return 0
    if "o" in options:
        call.stdout = call.shell.open(options["o"], WRITE)
    try:
        await call.print_lines(_sorted(lines, keys, options), end)
    finally:
        call.shell.release(call.stdout)
    return 0
