"""Reads arro3's arrays in place, through Arrow's C data interface. A pointer in the guest has 32 bits."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import _host
import numpy as np

from .column import BINARY, LISTS, TEXT, Column, item_dtype, with_offsets

# The fields of `ArrowSchema` and of `ArrowArray`, up to their release callbacks.
_SCHEMA, _ARRAY = "<III4xqqII", "<qqqqqIII"
_NULLABLE = 2
# A capsule has its pointer straight after the header of every object.
_CAPSULE_POINTER = 8
# The functions in `abiN/adapters.wat`.
_CALL_GUARDED, _DECODE_STRINGS = -2, -3


class _Memory:
    """Memory at an address, as numpy takes it. An array of it keeps its owner alive."""

    def __init__(self, address: int, length: int, owner: object = None) -> None:
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (length,), "data": (address, False)}
        self.owner = owner


def _view(address: int, length: int, owner: object = None) -> Any:
    return np.asarray(_Memory(address, length, owner)) if length else np.empty(0, np.uint8)


def _unpack(layout: str, address: int) -> tuple[int, ...]:
    return struct.unpack(layout, _view(address, struct.calcsize(layout)))


def _c_string(address: int) -> str:
    text = bytearray()
    while address and (byte := _view(address + len(text), 1)[0]):
        text.append(byte)
    return text.decode()


def _pointer(capsule: object) -> int:
    return _unpack("<I", id(capsule) + _CAPSULE_POINTER)[0]


def read_field(exporter: Any) -> Column:
    """Return an empty column for arro3's schema or field."""
    capsule = exporter.__arrow_c_schema__()
    return _field(_pointer(capsule))


def _field(address: int) -> Column:
    format, name, metadata, flags, count, children, dictionary = _unpack(_SCHEMA, address)
    return Column(
        _c_string(format),
        name=_c_string(name),
        nullable=bool(flags & _NULLABLE),
        metadata=_metadata(metadata) if metadata else {},
        children=[_field(child) for child in _unpack(f"<{count}I", children)],
        dictionary=_field(dictionary) if dictionary else None,
    )


def _metadata(address: int) -> dict[str, str]:
    texts, position = [], address + 4
    for _ in range(2 * _unpack("<i", address)[0]):
        (length,) = _unpack("<i", position)
        texts.append(_view(position + 4, length).tobytes().decode(errors="replace"))
        position += 4 + length
    return dict(zip(texts[::2], texts[1::2], strict=True))


def guarded(function: Any, *args: object, **kwargs: object) -> Any:
    """Call a function of arro3's. Where it would abort on damaged data, this raises `RuntimeError`."""
    return _host.call((_CALL_GUARDED, partial(function, *args, **kwargs)))


def batches(reader: Any) -> Iterator[Any]:
    while True:
        try:
            yield guarded(reader.read_next_batch)
        except StopIteration:
            return


def read_array(array: Any, field: Column) -> Column:
    """Return arro3's array, which has the type of `field`. The result shares its memory."""
    _, capsule = array.__arrow_c_array__()
    return _array(_pointer(capsule), field, capsule)


def read_strings(column: Column) -> Any:
    """Return an array of objects with the strings of a column of text."""
    data = np.ascontiguousarray(column.values)
    offsets = np.ascontiguousarray(column.offsets[: column.length + 1], np.int32)
    strings = np.empty(len(offsets) - 1, object)
    data_at, offsets_at, strings_at = (array.__array_interface__["data"][0] for array in (data, offsets, strings))
    _host.call((_DECODE_STRINGS, struct.pack("<5I", data_at, data.nbytes, offsets_at, strings_at, len(strings))))
    return strings


def empty(field: Column) -> Column:
    """Return a column of this type without rows."""
    dtype = np.dtype(bool) if field.format == "b" else item_dtype(field.format)
    return replace(
        field,
        values=np.empty(0, np.uint8 if dtype is None else dtype),
        offsets=np.zeros(1, np.int32) if field.format in TEXT + BINARY + LISTS else None,
        children=[empty(child) for child in field.children],
        dictionary=field.dictionary and empty(field.dictionary),
    )


def _array(address: int, field: Column, owner: object, skipped: int = 0, wanted: int | None = None) -> Column:
    """Return the `wanted` rows after the first `skipped`, or else all."""
    length, nulls, start, buffer_count, child_count, buffers_at, children_at, dictionary = _unpack(_ARRAY, address)
    start, length = start + skipped, length if wanted is None else wanted
    buffers, children = _unpack(f"<{buffer_count}I", buffers_at), _unpack(f"<{child_count}I", children_at)

    def bits(buffer: int) -> Any:
        packed = _view(buffer, (start + length + 7) // 8)
        return np.unpackbits(packed, count=start + length, bitorder="little")[start:].view(bool)

    def items(buffer: int, dtype: Any, count: int) -> Any:
        return _view(buffer + start * dtype.itemsize, count * dtype.itemsize, owner).view(dtype)

    format, column = field.format, replace(field, length=length)
    if length == 0:
        column = empty(field)
    elif format == "b":
        column.values = bits(buffers[1])
    elif (dtype := item_dtype(format)) is not None:
        column.values = items(buffers[1], dtype, length)
    elif format in ("vu", "vz"):
        strings = _viewed_strings(items(buffers[1], np.dtype("V16"), length), buffers[2:])
        data = np.frombuffer(b"".join(strings), np.uint8)
        column.offsets, column.values = with_offsets(format, list(map(len, strings))).offsets, data
    elif format in TEXT + BINARY + LISTS:
        offsets = items(buffers[1], np.dtype("i8" if format[-1].isupper() else "i4"), length + 1)
        first, size = int(offsets[0]), int(offsets[-1] - offsets[0])
        column.offsets = (offsets - first if first else offsets).astype(np.int32, copy=False)
        if children:
            column.children = [_array(children[0], field.children[0], owner, first, size)]
        else:
            column.values = _view(buffers[2] + first, size, owner)
    elif format == "+s" or format.startswith("+w:"):
        each = 1 if format == "+s" else int(format[3:])
        pairs = zip(children, field.children, strict=True)
        column.children = [_array(child, own, owner, start * each, length * each) for child, own in pairs]
    elif format != "n":
        raise NotImplementedError(f"column {field.name!r} has an Arrow type, {format!r}, that the sandbox cannot read")
    if nulls and length and format != "n" and buffers[0]:
        column.valid = bits(buffers[0])
    if field.dictionary:
        column.dictionary = _array(dictionary, field.dictionary, owner)
    return column


def _viewed_strings(views: Any, buffers: tuple[int, ...]) -> list[bytes]:
    """A view has a string's length, and then either the string or where it is."""
    strings = []
    for view in views.tolist():
        length, _, buffer, offset = struct.unpack("<iiii", view)
        strings.append(view[4 : 4 + length] if length <= 12 else _view(buffers[buffer] + offset, length).tobytes())
    return strings
