"""Reads the columns of one Parquet file.

arro3 reads only whole files. So it is given a small file for each column of each row group, which is made here. That
leaves the other columns unread, and keeps the dictionary of a categorical column whole and in order.
"""

import base64
from dataclasses import replace
from typing import IO

from arro3 import io as arro3

from . import c_data, ipc, thrift
from . import parquet_metadata as meta
from .column import BINARY, TEXT, Column, concatenate
from .flatbuffers import Table
from .parquet_metadata import Chunk, ChunkMetadata, File, Page, RowGroup

_MAX_BATCH_ROWS = 1 << 20
# The types that a view of strings is read as.
_WITHOUT_VIEWS = {"vu": "u", "vz": "z"}


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._footer, self._data_end = meta.read_footer(file)
        self._groups = [group for group in self._footer[File.ROW_GROUPS] if group[RowGroup.ROWS]]
        self._parts = meta.top_level_fields(self._footer[File.SCHEMA])
        self.length: int = sum(group[RowGroup.ROWS] for group in self._groups)

        empty = self._footer.only(File.VERSION, File.SCHEMA, File.PAIRS)
        empty.put(File.ROWS, thrift.I64, 0)
        empty.put(File.ROW_GROUPS, thrift.LIST, meta.structs([]))
        reader = c_data.guarded(arro3.read_parquet, meta.MAGIC + meta.footer_bytes(empty))
        self.fields = c_data.read_field(reader.schema).children
        pairs = self._footer.get(File.PAIRS, ())
        self.metadata = {pair[1].decode(): pair.get(2, b"").decode(errors="replace") for pair in pairs}
        if message := base64.b64decode(self.metadata.get(meta.ARROW_SCHEMA, "")):
            schema = Table(message[8:] if message.startswith(ipc.CONTINUATION) else message).table(2)
            for field, ordered in zip(self.fields, ipc.ordered_fields(schema) if schema else (), strict=False):
                field.ordered = ordered

    def column(self, position: int) -> tuple[Column, bool]:
        """Return a column, and whether it is one of strings that comes with the dictionary that they were stored in."""
        field = _as_pyarrow_reads(self.fields[position])
        is_expanded = field.format in TEXT and all(map(_is_dictionary_coded, self._chunks(position)))
        if is_expanded:
            field = replace(field, format="i", dictionary=Column("u"))
        batches = []
        for group in self._groups:
            rows = group[RowGroup.ROWS]
            reader = c_data.guarded(
                arro3.read_parquet, self._small_file(group, position, field), batch_size=min(rows, _MAX_BATCH_ROWS)
            )
            # arro3 follows the type that it is given only where that fits what is stored.
            (found,) = c_data.read_field(reader.schema).children
            found.ordered = field.ordered
            batches += [c_data.read_array(batch.column(0), found) for batch in c_data.batches(reader)]
        column = concatenate(batches or [c_data.empty(field)])
        if column.length != self.length:
            raise ValueError(f"column {field.name!r} has {column.length} of its {self.length} rows")
        return column, is_expanded

    def _chunks(self, position: int) -> list[thrift.Struct]:
        chunks = self._parts[position][1]
        return [group[RowGroup.CHUNKS][at][Chunk.METADATA] for group in self._groups for at in chunks]

    def _small_file(self, group: thrift.Struct, position: int, field: Column) -> bytes:
        """Return a file that has only one field of one row group."""
        elements, positions = self._parts[position]
        pieces, chunks = [meta.MAGIC], []
        for at in positions:
            stored = group[RowGroup.CHUNKS][at][Chunk.METADATA]
            start = sum(map(len, pieces))
            pieces.append(self._pages(stored))
            moved = stored.only(*range(ChunkMetadata.TYPE, ChunkMetadata.STORED_BYTES + 1))
            # A reader starts at the first page, whatever kind it is.
            moved.put(ChunkMetadata.DATA_OFFSET, thrift.I64, start)
            chunks.append(thrift.Struct({Chunk.OFFSET: (thrift.I64, 0), Chunk.METADATA: (thrift.STRUCT, moved)}))
        small_group = group.only(RowGroup.BYTES, RowGroup.ROWS)
        small_group.put(RowGroup.CHUNKS, thrift.LIST, meta.structs(chunks))
        root = self._footer[File.SCHEMA][0].only(4, meta.Element.CHILDREN)
        root[meta.Element.CHILDREN] = 1
        hint = base64.b64encode(ipc.schema_message(Column("+s", children=[field])))
        pair = thrift.Struct({1: (thrift.BINARY, meta.ARROW_SCHEMA.encode()), 2: (thrift.BINARY, hint)})
        footer = self._footer.only(File.VERSION, File.CREATED_BY)
        footer.put(File.SCHEMA, thrift.LIST, meta.structs([root, *elements]))
        footer.put(File.ROWS, thrift.I64, group[RowGroup.ROWS])
        footer.put(File.ROW_GROUPS, thrift.LIST, meta.structs([small_group]))
        footer.put(File.PAIRS, thrift.LIST, meta.structs([pair]))
        return b"".join([*pieces, meta.footer_bytes(footer)])

    def _pages(self, chunk: thrift.Struct) -> bytes:
        start = chunk.get(ChunkMetadata.DICTIONARY_OFFSET) or chunk[ChunkMetadata.DATA_OFFSET]
        length = chunk[ChunkMetadata.STORED_BYTES]
        if min(start, length) < 0 or start + length > self._data_end:
            raise ValueError("a column lies outside the file")
        self._file.seek(start)
        pages = self._file.read(length)
        _check_pages(pages, chunk)
        return pages


def _check_pages(pages: bytes, chunk: thrift.Struct) -> None:
    """arro3 allocates whatever a page's header asks for, so a damaged one would end the run at its memory limit."""
    reader = thrift.Reader(pages)
    while reader.position < len(pages):
        header = reader.struct()
        size, stored = header[Page.PLAIN_BYTES], header[Page.STORED_BYTES]
        if Page.DICTIONARY_HEADER in header:
            count, most = header[Page.DICTIONARY_HEADER][1], 8 * size
        else:
            data_header = header.get(Page.DATA_HEADER) or header.get(Page.DATA_HEADER_2) or {1: 0}
            count, most = data_header[1], chunk[ChunkMetadata.VALUES]
        if not (stored >= 0 and 0 <= size <= chunk[ChunkMetadata.PLAIN_BYTES] and 0 <= count <= most):
            raise ValueError("a page is larger than its column")
        reader.position += stored


def _is_dictionary_coded(chunk: thrift.Struct) -> bool:
    """Whether all of a chunk's data seems to be indices. A writer stops using a dictionary that grows too large."""
    by_dictionary = meta.PLAIN_DICTIONARY, meta.RLE_DICTIONARY
    if counts := chunk.get(ChunkMetadata.PAGE_COUNTS):
        return all(count[1] == meta.DICTIONARY_PAGE or count[2] in by_dictionary for count in counts)
    return any(encoding in by_dictionary for encoding in chunk[ChunkMetadata.ENCODINGS])


def _as_pyarrow_reads(field: Column) -> Column:
    """Return the type to read a field as. Only strings keep their dictionaries."""
    if field.dictionary and field.dictionary.format in TEXT + BINARY:
        return replace(field, format="i", dictionary=_as_pyarrow_reads(field.dictionary))
    format = (field.dictionary or field).format
    children = [_as_pyarrow_reads(child) for child in field.children]
    return replace(field, format=_WITHOUT_VIEWS.get(format, format), children=children, dictionary=None)
