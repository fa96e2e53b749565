"""The parts of Parquet's metadata that are used here, with their numbers in `parquet.thrift`."""

import os
import struct
from typing import IO

from . import thrift

MAGIC = b"PAR1"


class File:
    VERSION, SCHEMA, ROWS, ROW_GROUPS, PAIRS, CREATED_BY = range(1, 7)


class Element:
    CHILDREN = 5


class RowGroup:
    CHUNKS, BYTES, ROWS = range(1, 4)


class Chunk:
    OFFSET, METADATA = 2, 3


class ChunkMetadata:
    TYPE, ENCODINGS, PATH, CODEC, VALUES, PLAIN_BYTES, STORED_BYTES = range(1, 8)
    DATA_OFFSET, DICTIONARY_OFFSET, PAGE_COUNTS = 9, 11, 13


class Page:
    TYPE, PLAIN_BYTES, STORED_BYTES = range(1, 4)
    DATA_HEADER, DICTIONARY_HEADER, DATA_HEADER_2 = 5, 7, 8


DATA_PAGE, DICTIONARY_PAGE = 0, 2
PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY = 0, 2, 3, 8
# The key under which Arrow's libraries keep the types that Parquet has no words for.
ARROW_SCHEMA = "ARROW:schema"


def read_footer(file: IO[bytes]) -> tuple[thrift.Struct, int]:
    """Return a file's metadata, and where that starts."""
    end = file.seek(0, os.SEEK_END) - 8
    file.seek(max(end, 0))
    tail = file.read(8)
    if tail.endswith(b"PARE"):
        raise NotImplementedError("the sandbox cannot read an encrypted Parquet file")
    if end < len(MAGIC) or not tail.endswith(MAGIC):
        raise ValueError("it does not end with PAR1")
    start = end - struct.unpack_from("<I", tail)[0]
    if start < 0:
        raise ValueError("its footer is longer than the file")
    file.seek(start)
    return thrift.Reader(file.read(end - start)).struct(), start


def footer_bytes(metadata: thrift.Struct) -> bytes:
    written = thrift.write(metadata)
    return written + struct.pack("<I", len(written)) + MAGIC


def structs(items: object) -> thrift.List:
    return thrift.List(thrift.STRUCT, items)


def top_level_fields(schema: list[thrift.Struct]) -> list[tuple[list[thrift.Struct], range]]:
    """Return the elements of each top-level field, with the positions of its chunks in a row group."""
    fields, position, chunks = [], 1, 0
    for _ in range(schema[0].get(Element.CHILDREN, 0)):
        start, first_chunk, pending = position, chunks, 1
        while pending:
            children = schema[position].get(Element.CHILDREN, 0)
            pending, position, chunks = pending + children - 1, position + 1, chunks + (children == 0)
        fields.append((schema[start:position], range(first_chunk, chunks)))
    return fields
