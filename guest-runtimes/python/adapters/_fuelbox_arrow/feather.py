"""`read_feather` and `to_feather`. Feather is Arrow's IPC file format."""

import io
import struct
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from arro3 import io as arro3
from arro3.core import Table as Arro3Table
from pandas.api.extensions import no_default
from pandas.io.common import get_handle

from . import c_data, frames, ipc
from .column import concatenate
from .errors import reading, refuse_options, wants_nullable
from .flatbuffers import Table

_VERSION_1_MAGIC = b"FEA1"
_CODECS = {None: "lz4", "lz4": "lz4", "zstd": "zstd", "uncompressed": None}
_CODEC_NUMBERS = {"lz4": 0, "zstd": 1}
# The most that LZ4 and Zstandard can shrink their input by.
_MAX_RATIOS = 256, 1 << 15


def read(
    path: Any,
    columns: Any = None,
    use_threads: bool = True,
    storage_options: object = None,
    dtype_backend: Any = no_default,
) -> Any:
    refuse_options("read_feather", storage_options=storage_options)
    nullable = wants_nullable(dtype_backend)
    with get_handle(path, "rb", is_text=False) as handles:
        data = handles.handle.read()
    if data.startswith(_VERSION_1_MAGIC):
        raise NotImplementedError("the sandbox reads only version 2 of Feather, and this file is of version 1")
    with reading("Feather"):
        footer = _footer(data)
        _check_lengths(data, footer)
        reader = c_data.guarded(arro3.read_ipc, data)
        table = c_data.read_field(reader.schema)
        schema = footer.table(ipc.FOOTER_SCHEMA)
        for field, ordered in zip(table.children, ipc.ordered_fields(schema) if schema else (), strict=True):
            field.ordered = ordered
    names = [field.name for field in table.children]
    if columns is not None and not isinstance(columns, str):
        columns = [names[column] if isinstance(column, int) else column for column in columns]
    chosen = frames.choose(names, columns)
    with reading("Feather"):
        batches = [
            (batch.num_rows, [c_data.read_array(batch.column(at), table.children[at]) for at in chosen])
            for batch in c_data.batches(reader)
        ]
        layout, arrays = frames.Layout(table.metadata), []
        for position, at in enumerate(chosen):
            column = concatenate([parts[position] for _, parts in batches] or [c_data.empty(table.children[at])])
            arrays.append((column.name, layout.array(column, None, False, nullable)))
        return layout.frame(arrays, sum(length for length, _ in batches))


def _footer(data: bytes) -> Table:
    end = len(data) - len(ipc.MAGIC) - 4
    if not (data.startswith(ipc.MAGIC) and data.endswith(ipc.MAGIC) and end > 0):
        raise ValueError("it does not start and end with ARROW1")
    start = end - struct.unpack_from("<I", data, end)[0]
    if start < 0:
        raise ValueError("its footer is longer than the file")
    return Table(data[start:end])


def _message(data: bytes, start: int, length: int) -> Table:
    return Table(data[start + (8 if data.startswith(ipc.CONTINUATION, start) else 4) : start + length])


def _check_lengths(data: bytes, footer: Table) -> None:
    """arro3 allocates whatever a length asks for, so a damaged one would end the run at its memory limit."""
    for start, metadata_length, body_length in footer.structs(ipc.DICTIONARIES, ipc.BLOCK) + footer.structs(
        ipc.BATCHES, ipc.BLOCK
    ):
        body = start + metadata_length
        if min(start, metadata_length, body_length) < 0 or body + body_length > len(data):
            raise ValueError("a batch lies outside the file")
        message = _message(data, start, metadata_length)
        batch = message.table(2)
        if batch and message.scalar(1, "B") == ipc.DICTIONARY_BATCH:
            batch = batch.table(1)
        if batch and (compression := batch.table(3)):
            ratio = _MAX_RATIOS[compression.scalar(0, "b")]
            for offset, length in batch.structs(2, "<qq"):
                if length and struct.unpack_from("<q", data, body + offset)[0] > ratio * min(length, body_length):
                    raise ValueError("a buffer is longer than its codec could make it")


def write(
    frame: Any,
    path: Any,
    storage_options: object = None,
    compression: str | None = None,
    version: int = 2,
    **options: object,
) -> None:
    refuse_options("to_feather", storage_options=storage_options, version=None if version == 2 else version, **options)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError("feather only support IO with DataFrames")
    if compression not in _CODECS:
        raise ValueError(f'compression="{compression}" not supported, must be one of lz4, zstd and uncompressed')
    name = _CODECS[compression]
    codec = ipc.Codec(_CODEC_NUMBERS[name], partial(_compress, name)) if name else None
    pieces = ipc.file(frames.to_table(frame, None), codec)
    with get_handle(path, "wb", is_text=False) as handles:
        for piece in pieces:
            handles.handle.write(piece)


def _compress(codec: str, data: memoryview) -> memoryview | None:
    """Return the bytes compressed, or None if that would make them longer.

    arro3 cannot write the file itself: on a 32-bit machine it gives each buffer a length of 4 bytes, where 8 belong.
    So it writes one of a single column, and the compressed bytes are taken from that.
    """
    written = io.BytesIO()
    arro3.write_ipc(Arro3Table({"bytes": np.frombuffer(data, np.uint8)}), written, compression=codec)
    file = written.getvalue()
    ((start, metadata_length, _),) = _footer(file).structs(ipc.BATCHES, ipc.BLOCK)
    batch = _message(file, start, metadata_length).table(2)
    assert batch
    offset, length = batch.structs(2, "<qq")[1]
    buffer = memoryview(file)[start + metadata_length + offset :][:length]
    return buffer[4:] if int.from_bytes(buffer[:4], "little") == len(data) else None
