"""Thrift's compact protocol, in which Parquet has its metadata. A struct's fields are known by their numbers."""

from typing import Any

_TRUE, _FALSE, _BYTE, _I16, I32, I64, _DOUBLE, BINARY, LIST, _SET, _MAP, STRUCT = range(1, 13)


class Struct(dict[int, Any]):
    """The values of a struct's fields. It remembers their types, so that it can be written again."""

    __slots__ = ("types",)

    def __init__(self, typed: dict[int, tuple[int, Any]] | None = None) -> None:
        """`typed` has the type and the value of each field."""
        self.types: dict[int, int] = {}
        for number, (kind, value) in (typed or {}).items():
            self.put(number, kind, value)

    def put(self, number: int, kind: int, value: Any) -> None:
        self.types[number], self[number] = kind, value

    def only(self, *numbers: int) -> Struct:
        """Return a copy with those of these fields that it has."""
        return Struct({number: (self.types[number], self[number]) for number in numbers if number in self})


class List(list[Any]):
    """A list, with the type of its items."""

    __slots__ = ("kind",)

    def __init__(self, kind: int, items: Any = ()) -> None:
        super().__init__(items)
        self.kind = kind


class Reader:
    """Damaged data gives an `IndexError`, a `ValueError` or a `RecursionError`."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data, self.position = data, position

    def struct(self) -> Struct:
        fields, number = Struct(), 0
        while header := self._byte():
            kind = header & 15
            number = number + (header >> 4) if header >> 4 else self._integer()
            fields.types[number] = kind
            # A boolean's value is its type.
            fields[number] = kind == _TRUE if kind <= _FALSE else self._value(kind)
        return fields

    def _value(self, kind: int) -> Any:
        if _I16 <= kind <= I64:
            return self._integer()
        if kind == STRUCT:
            return self.struct()
        if kind in (BINARY, _DOUBLE):
            length = self._varint() if kind == BINARY else 8
            self.position += length
            return self._data[self.position - length : self.position]
        if kind in (LIST, _SET):
            header = self._byte()
            length = self._varint() if header >> 4 == 15 else header >> 4
            if length > len(self._data):
                raise ValueError("a list is longer than its metadata")
            return List(header & 15, [self._value(header & 15) for _ in range(length)])
        if _TRUE <= kind <= _BYTE:
            return self._byte()
        raise ValueError(f"its metadata has the unknown type {kind}")

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]

    def _varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError("a number in its metadata is too long")

    def _integer(self) -> int:
        zigzag = self._varint()
        return zigzag >> 1 ^ -(zigzag & 1)


def varint(number: int) -> bytes:
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def write(value: Any, kind: int = STRUCT) -> bytes:
    if _I16 <= kind <= I64:
        return varint(value << 1 ^ value >> 63)
    if kind in (BINARY, _DOUBLE):
        return (varint(len(value)) if kind == BINARY else b"") + bytes(value)
    if kind in (LIST, _SET):
        header = bytes([min(len(value), 15) << 4 | value.kind]) + (varint(len(value)) if len(value) >= 15 else b"")
        return header + b"".join(write(item, value.kind) for item in value)
    if kind != STRUCT:
        return bytes([value])
    pieces, previous = [], 0
    for number in sorted(value):
        own = value.types[number]
        is_near = 0 < number - previous < 16
        pieces.append(bytes([number - previous << 4 | own]) if is_near else bytes([own]) + write(number, _I16))
        pieces.append(b"" if own <= _FALSE else write(value[number], own))
        previous = number
    return b"".join([*pieces, b"\0"])
