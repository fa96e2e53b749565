"""Writes a table as one Parquet file.

arro3 would drop a categorical column's unused categories, and put the rest in order of appearance. So it is given
nulls for such a column, and the real chunks are written here.
"""

import base64
import io
import struct
from dataclasses import replace
from itertools import pairwise
from typing import IO, Any

import numpy as np
from arro3 import io as arro3

from . import ipc, thrift
from . import parquet_metadata as meta
from .column import BINARY, TEXT, Column
from .parquet_metadata import Chunk, ChunkMetadata, File, Page, RowGroup

_UNCOMPRESSED = 0


def to_bytes(table: Column, **options: Any) -> memoryview:
    """Return the file for a table whose dictionaries are of strings. `options` are those of arro3's `write_parquet`."""
    table = replace(table, children=[_storable(column) for column in table.children])
    stand_ins = [_all_null(column) if column.dictionary else column for column in table.children]
    metadata = {**table.metadata, meta.ARROW_SCHEMA: base64.b64encode(ipc.schema_message(table)).decode()}
    written = io.BytesIO()
    batches = arro3.read_ipc_stream(ipc.stream(replace(table, children=stand_ins)))
    arro3.write_parquet(batches, written, key_value_metadata=metadata, skip_arrow_metadata=True, **options)

    footer, end = meta.read_footer(written)
    written.seek(end)
    fields = meta.top_level_fields(footer[File.SCHEMA])
    first_row = 0
    for group in footer[File.ROW_GROUPS]:
        rows = slice(first_row, first_row + group[RowGroup.ROWS])
        chunks = group[RowGroup.CHUNKS]
        for column, (_, positions) in zip(table.children, fields, strict=True):
            if column.dictionary:
                chunks[positions[0]] = _write_chunk(written, column, rows, chunks[positions[0]][Chunk.METADATA])
        first_row = rows.stop
    written.write(meta.footer_bytes(footer))
    written.truncate()
    return written.getbuffer()


def keeps_dictionary(column: Column) -> bool:
    """Whether a categorical column is one when it is read again. pyarrow restores only those of strings."""
    return column.dictionary is not None and column.dictionary.format in TEXT + BINARY


def _storable(column: Column) -> Column:
    """Return the column in a type that Parquet has."""
    if column.format == "+s" and not column.children:
        raise NotImplementedError(f"cannot write {column.name!r} to Parquet, since it has only empty dicts")
    if column.format.startswith("tss"):
        return replace(column, format=f"tsm{column.format[3:]}", values=column.values * 1000)
    return replace(column, children=[_storable(child) for child in column.children])


def _all_null(column: Column) -> Column:
    assert column.dictionary
    valid, offsets = np.zeros(column.length, bool), np.zeros(column.length + 1, np.int32)
    return Column(column.dictionary.format, column.length, valid, np.empty(0, np.uint8), offsets, name=column.name)


def _write_chunk(file: IO[bytes], column: Column, rows: slice, stand_in: thrift.Struct) -> thrift.Struct:
    """Write some rows of a categorical column as its dictionary and one page of indices. Return their metadata."""
    assert column.dictionary
    data = column.dictionary.values.tobytes()
    entries = [
        struct.pack("<I", end - start) + data[start:end] for start, end in pairwise(column.dictionary.offsets.tolist())
    ]
    codes = column.values[rows]
    valid = np.ones(len(codes), bool) if column.valid is None else column.valid[rows]
    levels = _bit_packed(valid.view(np.uint8), 1)
    width = max(1, (len(entries) - 1).bit_length())
    indices = struct.pack("<I", len(levels)) + levels + bytes([width]) + _bit_packed(codes[valid], width)

    start = file.tell()
    _write_page(file, meta.DICTIONARY_PAGE, Page.DICTIONARY_HEADER, [len(entries), meta.PLAIN], b"".join(entries))
    data_start = file.tell()
    _write_page(file, meta.DATA_PAGE, Page.DATA_HEADER, [len(codes), meta.RLE_DICTIONARY, meta.RLE, meta.RLE], indices)
    chunk = stand_in.only(ChunkMetadata.TYPE, ChunkMetadata.PATH, ChunkMetadata.VALUES)
    encodings = thrift.List(thrift.I32, [meta.PLAIN, meta.RLE, meta.RLE_DICTIONARY])
    chunk.put(ChunkMetadata.ENCODINGS, thrift.LIST, encodings)
    chunk.put(ChunkMetadata.CODEC, thrift.I32, _UNCOMPRESSED)
    chunk.put(ChunkMetadata.PLAIN_BYTES, thrift.I64, file.tell() - start)
    chunk.put(ChunkMetadata.STORED_BYTES, thrift.I64, file.tell() - start)
    chunk.put(ChunkMetadata.DATA_OFFSET, thrift.I64, data_start)
    chunk.put(ChunkMetadata.DICTIONARY_OFFSET, thrift.I64, start)
    return thrift.Struct({Chunk.OFFSET: (thrift.I64, 0), Chunk.METADATA: (thrift.STRUCT, chunk)})


def _write_page(file: IO[bytes], kind: int, header_field: int, header: list[int], content: bytes) -> None:
    """`header` has the fields of the header for this kind of page, which are all numbers."""
    numbers = {Page.TYPE: kind, Page.PLAIN_BYTES: len(content), Page.STORED_BYTES: len(content)}
    page = thrift.Struct({field: (thrift.I32, number) for field, number in numbers.items()})
    own = thrift.Struct({field: (thrift.I32, number) for field, number in enumerate(header, 1)})
    page.put(header_field, thrift.STRUCT, own)
    file.write(thrift.write(page) + content)


def _bit_packed(numbers: Any, width: int) -> bytes:
    """Return numbers of this many bits as one bit-packed run of Parquet's hybrid encoding."""
    groups = -(-len(numbers) // 8)
    bits = np.zeros((8 * groups, width), np.uint8)
    for bit in range(width):
        bits[: len(numbers), bit] = numbers >> bit & 1
    return thrift.varint(groups << 1 | 1) + bytes(np.packbits(bits, bitorder="little")) if groups else b""
