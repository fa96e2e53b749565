"""The encoder and the decoder, and the forms of the built-in types."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable
from math import isfinite
from typing import Any

from . import arrays, frames, times
from .forms import TAG, Form, MalformedError, Repr, Unreadable, field, tagged

# A request may nest 100 levels deep. The other four are left for the tagged forms of the innermost values.
_MAX_DEPTH = 96
# The range of integers that the engine's JSON holds exactly.
_MIN_INT, _MAX_INT = -(1 << 63), (1 << 64) - 1
# Converting to and from decimal takes quadratic time, so larger integers are written in hex.
_DECIMAL_BITS, _DECIMAL_DIGITS = 2000, 4300
# Data that is shorter than this is sent as base64, because a buffer would cost more.
_MIN_BUFFER_BYTES = 64
_MAX_EQUAL_HASHES = 100

# The function that writes a type, and how many levels of JSON its form puts around the values inside it.
Writer = tuple[Callable[[Any, Any], Any], int]


class Encoder:
    """Turns values into JSON.

    `attach` sends raw data as a buffer and returns the buffer's number. Without `attach`, raw data is written as
    base64.
    """

    def __init__(self, attach: Callable[[memoryview], int] | None = None) -> None:
        self._attach = attach
        self._depth = 0
        self._open: set[int] = set()

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind is bool or (kind is str and value.isascii()):
            return value
        if (kind is int and _MIN_INT <= value <= _MAX_INT) or (kind is float and isfinite(value)):
            return value
        write, levels = _WRITERS.get(kind) or self.find_writer(kind)
        if not levels:
            return write(self, value)
        if id(value) in self._open or self._depth + levels > _MAX_DEPTH:
            return _write_repr(self, value)
        self._open.add(id(value))
        self._depth += levels
        try:
            return write(self, value)
        finally:
            self._open.remove(id(value))
            self._depth -= levels

    def find_writer(self, kind: type) -> Writer:
        """Return the writer of the nearest base class that has one."""
        for base in kind.__mro__:
            if found := _WRITERS.get(base) or _LIBRARY_WRITERS.get(library_name(base)):
                return found
        return REPR_WRITER

    def items(self, values: Iterable[Any]) -> list[Any]:
        items = list(values)
        return items if len(items) > 8 and _are_plain(items) else [self.encode(item) for item in items]

    def data(self, data: Any) -> Form:
        """Return the form of a contiguous buffer of bytes."""
        if self._attach is None or len(data) < _MIN_BUFFER_BYTES:
            return tagged("bytes", base64=b2a_base64(data, newline=False).decode())
        return tagged("bytes", buffer=self._attach(memoryview(data)))


def _is_utf8(text: str) -> bool:
    try:
        return text.isascii() or bool(str.encode(text))
    except UnicodeEncodeError:
        return False


def _are_plain(items: list[Any]) -> bool:
    """Whether a list is valid JSON as it is. Only lists of one type are recognised, which needs no loop in Python."""
    kinds = set(map(type, items))
    if kinds == {int}:
        return bool(min(items) >= _MIN_INT and max(items) <= _MAX_INT)
    if kinds == {float}:
        return isfinite(sum(items))
    return kinds == {str} and _is_utf8("".join(items))


def _write_int(_: Encoder, value: int) -> Any:
    value = int.__index__(value)
    if _MIN_INT <= value <= _MAX_INT:
        return value
    return tagged("int", value=str(value) if value.bit_length() <= _DECIMAL_BITS else hex(value))


def _write_float(_: Encoder, value: float) -> Any:
    value = float.__float__(value)
    return value if isfinite(value) else tagged("float", value=repr(value))


def _write_str(encoder: Encoder, value: str) -> Any:
    value = str.__str__(value)
    return value if _is_utf8(value) else tagged("str", utf8=encoder.data(value.encode("utf-8", "surrogatepass")))


def _write_dict(encoder: Encoder, value: dict[Any, Any]) -> Any:
    if TAG not in value and set(map(type, value)) <= {str} and _is_utf8("".join(value)):
        return dict(zip(value, encoder.items(value.values()), strict=True))
    return encoder.encode(_Pairs(value.items()))


class _Pairs(list[tuple[Any, Any]]):
    """The items of a dict that cannot be a JSON object. Their form is two levels deeper than an object would be."""


def _write_repr(_: Encoder, value: object) -> Form:
    kind = type(value)
    name = kind.__qualname__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__name__}"
    try:
        text = repr(value)
    except Exception:
        text = f"<{name}>"
    return tagged("repr", type=_escaped(name), repr=_escaped(text))


def _escaped(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


_WRITERS: dict[type, Writer] = {
    int: (_write_int, 0),
    float: (_write_float, 0),
    str: (_write_str, 0),
    bytes: (Encoder.data, 0),
    bytearray: (Encoder.data, 0),
    complex: (lambda e, value: tagged("complex", real=e.encode(value.real), imag=e.encode(value.imag)), 0),
    list: (Encoder.items, 1),
    dict: (_write_dict, 1),
    _Pairs: (lambda e, pairs: tagged("dict", items=[[e.encode(key), e.encode(item)] for key, item in pairs]), 2),
    tuple: (lambda e, value: tagged("tuple", items=e.items(value)), 2),
    set: (lambda e, value: tagged("set", items=e.items(value)), 2),
    frozenset: (lambda e, value: tagged("frozenset", items=e.items(value)), 2),
    Repr: (lambda _, value: tagged("repr", type=_escaped(value.type), repr=_escaped(value)), 0),
}
# The writers for the types of libraries. The key is the package and class name, so that a lookup imports nothing.
_LIBRARY_WRITERS: dict[str, Writer] = {
    "decimal.Decimal": (lambda _, value: tagged("decimal", value=str(value)), 0),
    **times.WRITERS,
    **arrays.WRITERS,
    **frames.WRITERS,
}


REPR_WRITER: Writer = _write_repr, 0


def library_name(kind: type) -> str:
    """Return the package and the name of a class, as in `pandas.DataFrame`."""
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


class Decoder:
    """Turns JSON into values. `fetch` returns the buffer that has a given number.

    Input that is not `trusted` comes from a guest. A malformed value in it becomes an `Unreadable`, and the values
    around it are kept. In trusted input, a malformed value raises `MalformedError`.
    """

    def __init__(self, fetch: Callable[[int], bytearray] | None = None, *, trusted: bool = False) -> None:
        self.trusted = trusted
        self.readers = _READERS
        self._fetch = fetch
        self._fetched: set[int] = set()

    def decode(self, form: Any) -> Any:
        if type(form) is list:
            return self.items(form)
        if type(form) is not dict:
            return form
        if TAG not in form:
            return dict(zip(form, self.items(list(form.values())), strict=True))
        kind = form[TAG]
        try:
            if type(kind) is not str or kind not in self.readers:
                raise MalformedError(f"the kinds are {', '.join(sorted(self.readers))}")
            return self.readers[kind](self, form)
        except ImportError as error:
            reason = f"reading a value of kind {kind} needs {error.name}, which is not installed"
        except Exception as error:
            reason = f"a malformed value of kind {kind!r:.40}: {error!s:.400}"
        if self.trusted:
            raise MalformedError(reason)
        return Unreadable(reason)

    def items(self, forms: list[Any]) -> list[Any]:
        if {list, dict}.isdisjoint(map(type, forms)):
            return forms[:]
        return [self.decode(form) for form in forms]

    def data(self, form: Form) -> bytearray:
        """Return the bytes of a form of kind `bytes`. The caller owns them and may change them."""
        if "buffer" not in form:
            text = "".join(field(form, "base64", str).split()).encode("ascii", "replace")
            if text.rstrip(b"=").translate(None, _BASE64):
                raise MalformedError("`base64` is not standard base64")
            return bytearray(a2b_base64(text))
        number = field(form, "buffer", int)
        # Each buffer may be read only once. Otherwise a short value could ask for any number of copies.
        if self._fetch is None or number < 0 or number in self._fetched:
            raise MalformedError(f"there is no buffer {number}")
        self._fetched.add(number)
        return self._fetch(number)

    def keys(self, forms: list[Any]) -> list[Any]:
        """Decode the keys of a dict or set.

        Untrusted keys are refused if many have the same hash, because inserting them would take quadratic time.
        """
        keys = self.items(forms)
        hashes = [] if self.trusted else sorted(map(hash, keys))
        if any(map(int.__eq__, hashes, hashes[_MAX_EQUAL_HASHES:])):
            raise MalformedError(f"more than {_MAX_EQUAL_HASHES} of its keys have the same hash")
        return keys


_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def _read_int(_: Decoder, form: Form) -> int:
    text = field(form, "value", str)
    if text.startswith(("0x", "-0x")):
        return int(text, 16)
    if len(text) > _DECIMAL_DIGITS:
        raise MalformedError(f"more than {_DECIMAL_DIGITS} digits must be written in hex")
    return int(text)


def _read_decimal(_: Decoder, form: Form) -> Any:
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(field(form, "value", str))
    except InvalidOperation:
        raise MalformedError("`value` is not a decimal number") from None


def _read_complex(decoder: Decoder, form: Form) -> complex:
    return complex(*(decoder.decode(field(form, part, int, float, dict)) for part in ("real", "imag")))


def _read_dict(decoder: Decoder, form: Form) -> dict[Any, Any]:
    pairs = field(form, "items", list)
    if not all(type(pair) is list and len(pair) == 2 for pair in pairs):
        raise MalformedError("`items` must be a list of [key, value] pairs")
    keys, values = decoder.keys([pair[0] for pair in pairs]), decoder.items([pair[1] for pair in pairs])
    return dict(zip(keys, values, strict=True))


_READERS: dict[str, Callable[[Any, Form], Any]] = {
    "int": _read_int,
    "float": lambda _, form: float(field(form, "value", str)),
    "decimal": _read_decimal,
    "complex": _read_complex,
    "str": lambda d, form: d.data(field(form, "utf8", dict)).decode("utf-8", "surrogatepass"),
    "bytes": lambda d, form: bytes(d.data(form)),
    "tuple": lambda d, form: tuple(d.items(field(form, "items", list))),
    "set": lambda d, form: set(d.keys(field(form, "items", list))),
    "frozenset": lambda d, form: frozenset(d.keys(field(form, "items", list))),
    "dict": _read_dict,
    "repr": lambda _, form: Repr(field(form, "repr", str), field(form, "type", str, default="")),
    **times.READERS,
    **arrays.READERS,
    **frames.READERS,
}
