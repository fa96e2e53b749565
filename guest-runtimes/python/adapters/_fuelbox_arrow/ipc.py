"""Writes Arrow's IPC format. The numbers of fields and types are those of its `Schema.fbs` and `Message.fbs`."""

import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .column import NUMBERS, TIME_UNITS, Column, decimal_parameters
from .flatbuffers import Fields, Scalar, Structs, Table, build

MAGIC = b"ARROW1"
# The fields of a file's footer. Each block is the position of a message, and the lengths of its metadata and body.
FOOTER_SCHEMA, DICTIONARIES, BATCHES = 1, 2, 3
BLOCK = "<qi4xq"
_VERSION = Scalar("h", 4)
CONTINUATION = b"\xff\xff\xff\xff"
_END = CONTINUATION + bytes(4)
SCHEMA, DICTIONARY_BATCH, RECORD_BATCH = 1, 2, 3
# The types that have no parameters.
_PLAIN_TYPES = {"n": 1, "z": 4, "u": 5, "b": 6, "+l": 12, "+s": 13, "+m": 17, "Z": 19, "U": 20, "+L": 21}


class Codec(NamedTuple):
    number: int
    # It returns None for bytes that are better left as they are.
    compress: Callable[[memoryview], memoryview | None]


def _type(format: str) -> tuple[int, Fields]:
    """Return the number and the parameters of a type."""
    if format in _PLAIN_TYPES:
        return _PLAIN_TYPES[format], {}
    if format in NUMBERS:
        dtype = np.dtype(NUMBERS[format])
        if dtype.kind == "f":
            return 3, {0: Scalar("h", dtype.itemsize // 4)}
        return 2, {0: Scalar("i", 8 * dtype.itemsize), 1: Scalar("?", dtype.kind == "i")}
    if format.startswith("d:"):
        return 7, dict(enumerate(Scalar("i", number) for number in decimal_parameters(format)))
    if format.startswith(("w:", "+w:")):
        return 15 if format[0] == "w" else 16, {0: Scalar("i", int(format.partition(":")[2]))}
    if format.startswith("td"):
        return 8, {0: Scalar("h", format == "tdm")}
    if format.startswith(("tt", "ts", "tD")):
        unit = Scalar("h", list(TIME_UNITS).index(format[2]))
        if format[1] == "t":
            return 9, {0: unit, 1: Scalar("i", 32 if unit.value < 2 else 64)}
        return (10, {0: unit, 1: format[4:] or None}) if format[1] == "s" else (18, {0: unit})
    raise NotImplementedError(f"the sandbox does not support the Arrow type {format!r}")


def _metadata(metadata: dict[str, str]) -> list[Fields]:
    return [{0: key, 1: value} for key, value in metadata.items()]


def _field(column: Column, dictionary_ids: Iterator[int]) -> Fields:
    encoding = None
    if column.dictionary:
        encoding = {0: Scalar("q", next(dictionary_ids)), 1: _type(column.format)[1], 2: Scalar("?", column.ordered)}
    values = column.dictionary or column
    number, parameters = _type(values.format)
    return {
        0: column.name,
        1: Scalar("?", column.nullable),
        2: Scalar("B", number),
        3: parameters,
        4: encoding,
        5: [_field(child, dictionary_ids) for child in values.children],
        6: _metadata(values.metadata),
    }


def _schema(table: Column) -> Fields:
    dictionary_ids = itertools.count()
    return {1: [_field(column, dictionary_ids) for column in table.children], 2: _metadata(table.metadata)}


def ordered_fields(written: Table) -> list[bool]:
    """Return whether each field of a written schema is an ordered dictionary. arro3 loses that."""
    encodings = (field.table(4) for field in written.tables(1))
    return [encoding is not None and bool(encoding.scalar(2, "?")) for encoding in encodings]


def _message(kind: int, header: Fields, body_length: int = 0) -> bytes:
    metadata = build({0: _VERSION, 1: Scalar("B", kind), 2: header, 3: Scalar("q", body_length)})
    return CONTINUATION + struct.pack("<i", len(metadata)) + metadata


def schema_message(table: Column) -> bytes:
    return _message(SCHEMA, _schema(table))


def stream(table: Column) -> bytes:
    """Return a table as a stream of one batch. Only its top-level columns may have dictionaries."""
    return b"".join([schema_message(table), *itertools.chain.from_iterable(_batches(table, None)), _END])


def file(table: Column, codec: Codec | None) -> list[Any]:
    """Return the pieces of a file that has such a stream."""
    pieces, blocks = [MAGIC + bytes(2), schema_message(table)], []
    for message, *body in _batches(table, codec):
        blocks.append((sum(map(len, pieces)), len(message), sum(map(len, body))))
        pieces += [message, *body]
    places = {DICTIONARIES: Structs(BLOCK, blocks[:-1]), BATCHES: Structs(BLOCK, blocks[-1:])}
    footer = build({0: _VERSION, FOOTER_SCHEMA: _schema(table), **places})
    return [*pieces, _END, footer, struct.pack("<I", len(footer)), MAGIC]


def _batches(table: Column, codec: Codec | None) -> Iterator[list[Any]]:
    """Yield each dictionary, and then the rows. Each is a message, followed by the pieces of its body."""
    for number, dictionary in enumerate(column.dictionary for column in table.children if column.dictionary):
        header, body = _batch([dictionary], dictionary.length, codec)
        yield [_message(DICTIONARY_BATCH, {0: Scalar("q", number), 1: header}, sum(map(len, body))), *body]
    header, body = _batch(table.children, table.length, codec)
    yield [_message(RECORD_BATCH, header, sum(map(len, body))), *body]


def _batch(columns: list[Column], length: int, codec: Codec | None) -> tuple[Fields, list[Any]]:
    """Return the header of a batch, and the pieces of its body."""
    nodes, places, body, position = [], [], [], 0
    for column in _depth_first(columns):
        nulls = 0 if column.valid is None else column.length - int(np.count_nonzero(column.valid))
        nodes.append((column.length, column.length if column.format == "n" else nulls))
        for buffer in _buffers(column):
            data = np.ascontiguousarray(buffer).view(np.uint8).data
            stored = [data]
            if codec and data:
                compressed = codec.compress(data)
                stored = [struct.pack("<q", len(data) if compressed else -1), compressed or data]
            size = sum(map(len, stored))
            places.append((position, size))
            body += [*stored, bytes(-size % 64)]
            position += size + len(body[-1])
    compression = codec and {0: Scalar("b", codec.number)}
    return {0: Scalar("q", length), 1: Structs("<qq", nodes), 2: Structs("<qq", places), 3: compression}, body


def _depth_first(columns: list[Column]) -> Iterator[Column]:
    for column in columns:
        yield column
        yield from _depth_first(column.children)


def _buffers(column: Column) -> Iterator[Any]:
    if column.format == "n":
        return
    yield np.packbits(np.empty(0, bool) if column.valid is None else column.valid, bitorder="little")
    if column.offsets is not None:
        yield column.offsets
    if column.values is not None:
        yield np.packbits(column.values, bitorder="little") if column.format == "b" else column.values
