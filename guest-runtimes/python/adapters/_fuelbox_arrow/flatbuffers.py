"""As much of FlatBuffers as Arrow's metadata needs. A table's fields are known by their numbers."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple


class Scalar(NamedTuple):
    """A number, with its letter for `struct`."""

    letter: str
    value: int


class Structs(NamedTuple):
    """A vector of structs of one layout, which are aligned to 8 bytes."""

    layout: str
    items: Sequence[tuple[int, ...]]


# A table to be written. A value is a `Scalar`, `Structs`, a string, a table, a list of tables, or None if it is absent.
type Fields = dict[int, Any]


def build(root: Fields) -> bytes:
    """Return a buffer with this root table. Its length is a multiple of 8."""
    out = bytearray(4)
    _refer(out, 0, root)
    return bytes(out + bytes(-len(out) % 8))


def _refer(out: bytearray, at: int, value: Any) -> None:
    """Append a value, and put the offset to it at an earlier position."""
    # A vector's items, which follow its length, have to be aligned.
    out += bytes((4 - len(out)) % 8)
    position = len(out)
    if isinstance(value, dict):
        position = _table(out, {number: own for number, own in value.items() if own is not None})
    elif isinstance(value, str):
        text = value.encode()
        out += struct.pack("<I", len(text)) + text + b"\0"
    elif isinstance(value, Structs):
        out += struct.pack("<I", len(value.items)) + b"".join(struct.pack(value.layout, *item) for item in value.items)
    else:
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
        for index, item in enumerate(value):
            _refer(out, position + 4 + 4 * index, item)
    struct.pack_into("<I", out, at, position - at)


def _table(out: bytearray, fields: Fields) -> int:
    """Append a table after its vtable, and return its position. Every field gets 8 bytes, which aligns them all."""
    places = {number: 8 + 8 * index for index, number in enumerate(fields)}
    slots = [places.get(number, 0) for number in range(max(fields, default=-1) + 1)]
    vtable, size = len(out), 8 + 8 * len(fields)
    out += struct.pack(f"<HH{len(slots)}H", 4 + 2 * len(slots), size, *slots)
    out += bytes(-len(out) % 8)
    position = len(out)
    out += struct.pack("<i", position - vtable) + bytes(size - 4)
    for number, value in fields.items():
        if isinstance(value, Scalar):
            struct.pack_into(f"<{value.letter}", out, position + places[number], value.value)
        else:
            _refer(out, position + places[number], value)
    return position


class Table:
    """A table to be read. A damaged buffer gives a `struct.error` or wrong values."""

    def __init__(self, data: Any, reference: int = 0) -> None:
        """`reference` is the position of the offset to it. That of the root is at the start."""
        self._data = data
        self._position = reference + self._read("I", reference)

    def _read(self, letter: str, position: int) -> int:
        return int(struct.unpack_from(f"<{letter}", self._data, position)[0])

    def _place(self, number: int) -> int | None:
        vtable = self._position - self._read("i", self._position)
        offset = self._read("H", vtable + 4 + 2 * number) if 4 + 2 * number < self._read("H", vtable) else 0
        return self._position + offset if offset else None

    def _vector(self, number: int, item_size: int) -> range:
        """Return the positions of a vector's items."""
        place = self._place(number)
        if place is None:
            return range(0)
        start = place + self._read("I", place) + 4
        end = start + item_size * self._read("I", start - 4)
        if end > len(self._data):
            raise ValueError("its metadata runs past its end")
        return range(start, end, item_size)

    def scalar(self, number: int, letter: str) -> int:
        place = self._place(number)
        return 0 if place is None else self._read(letter, place)

    def table(self, number: int) -> Table | None:
        place = self._place(number)
        return None if place is None else Table(self._data, place)

    def tables(self, number: int) -> list[Table]:
        return [Table(self._data, position) for position in self._vector(number, 4)]

    def structs(self, number: int, layout: str) -> list[tuple[int, ...]]:
        return [struct.unpack_from(layout, self._data, at) for at in self._vector(number, struct.calcsize(layout))]
