"""The engine behind `read_parquet` and `to_parquet`: their options, filters, and folders of files."""

import io
import operator
import os
import re
import uuid
from collections.abc import Iterator
from functools import reduce
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
from pandas.api.extensions import no_default
from pandas.io.common import get_handle

from . import frames, parquet_writer
from .errors import reading, refuse_options, wants_nullable
from .parquet_reader import Reader

# arro3's name for each codec, and the level that it has by default if it has levels.
_CODECS = {
    **{"none": ("uncompressed", None), "snappy": ("snappy", None), "lz4": ("lz4_raw", None)},
    **{"gzip": ("gzip", 6), "brotli": ("brotli", 8), "zstd": ("zstd", 1)},
}
_COMPARISONS = {
    **{"=": operator.eq, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
# How a folder's name says that a partition's value is null.
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

type Filters = list[list[tuple[str, str, Any]]]


def read(
    path: Any,
    columns: Any = None,
    filters: Any = None,
    dtype_backend: Any = no_default,
    use_threads: bool = True,
    memory_map: bool = False,
    **options: object,
) -> Any:
    """`use_threads` and `memory_map` would change only the speed."""
    refuse_options("read_parquet", **options)
    nullable = wants_nullable(dtype_backend)
    # One list of conditions stands for a list of alternatives that has only it.
    filters = [filters] if filters and isinstance(filters[0][0], str) else filters
    if isinstance(path, list):
        return _join([_read_file(one, {}, columns, filters, nullable) for one in path])
    if not (isinstance(path, str | os.PathLike) and os.path.isdir(path)):
        return _read_file(path, {}, columns, filters, nullable)
    files = dict(_files_in(os.fspath(path), {}))
    if not files:
        raise FileNotFoundError(f"the folder {os.fspath(path)!r} has no Parquet files")
    keys = pd.DataFrame(list(files.values()), dtype=object)
    partitions = {name: _partition_values(texts) for name, texts in keys.items()}
    return _join(
        [
            _read_file(
                file, {name: values[at : at + 1] for name, values in partitions.items()}, columns, filters, nullable
            )
            for at, file in enumerate(files)
        ]
    )


def _files_in(folder: str, keys: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each data file below a folder, with the `name=value` pairs of the folders on its path."""
    for entry in sorted(name for name in os.listdir(folder) if not name.startswith((".", "_"))):
        path = os.path.join(folder, entry)
        name, is_pair, value = entry.partition("=")
        if os.path.isdir(path):
            yield from _files_in(path, {**keys, unquote(name): unquote(value)} if is_pair else keys)
        else:
            yield path, keys


def _partition_values(texts: Any) -> Any:
    """Return a partition's value for each file, as categories in the order that they appear."""
    codes, categories = pd.factorize(texts.where(texts != _NULL_PARTITION))
    is_integer = all(re.fullmatch(r"-?\d+", text) and abs(int(text)) < 2**31 for text in categories)
    if is_integer and len(set(map(int, categories))) == len(categories):
        return pd.Categorical.from_codes(codes, categories.astype("int32"))
    return pd.Categorical.from_codes(codes, categories.astype(str))


def _read_file(path: Any, partition: dict[str, Any], columns: Any, filters: Filters | None, nullable: bool) -> Any:
    """`partition` has the columns whose one value comes from the file's folders."""
    with get_handle(path, "rb", is_text=False) as handles:
        file = handles.handle if handles.handle.seekable() else io.BytesIO(handles.handle.read())
        with reading("Parquet"):
            reader = Reader(file)
            layout = frames.Layout(reader.metadata)
        stored = [field.name for field in reader.fields]
        names = [*stored, *(name for name in partition if name not in stored)]

        def array(position: int, rows: Any, nullable: bool) -> Any:
            if position >= len(stored):
                return partition[names[position]].repeat(reader.length if rows is None else int(rows.sum()))
            with reading("Parquet"):
                column, is_expanded = reader.column(position)
                return layout.array(column, rows, is_expanded, nullable)

        rows = None
        if filters:
            tested = list(dict.fromkeys(name for conditions in filters for name, _, _ in conditions))
            positions = frames.choose(names, tested)
            rows = _matches({name: array(at, None, True) for name, at in zip(tested, positions, strict=True)}, filters)
        chosen = frames.choose(names, columns)
        chosen += [at for at, name in enumerate(stored) if name in layout.index_names and at not in chosen]
        arrays = [(names[at], array(at, rows, nullable)) for at in chosen]
    with reading("Parquet"):
        return layout.frame(arrays, reader.length if rows is None else int(rows.sum()))


def _matches(arrays: dict[str, Any], filters: Filters) -> Any:
    """Return a mask of the rows that meet all the conditions of any alternative."""

    def test(name: str, symbol: str, value: Any) -> Any:
        series = pd.Series(arrays[name], dtype=arrays[name].dtype)
        if symbol in ("in", "not in"):
            return series.isin(value).to_numpy(bool) != (symbol == "not in")
        if symbol not in _COMPARISONS:
            raise ValueError(f'"{(name, symbol, value)}" is not a valid operator in predicates.')
        # A null meets no comparison.
        matches = series.notna().to_numpy(copy=True)
        present = series[matches]
        if isinstance(present.dtype, pd.CategoricalDtype):
            present = present.astype(present.cat.categories.dtype)
        if pd.api.types.is_numeric_dtype(present) and isinstance(value, str):
            raise TypeError(f"cannot compare the numbers in {name!r} with the string {value!r}")
        matches[matches.copy()] = _COMPARISONS[symbol](present, value).to_numpy(bool)
        return matches

    return reduce(operator.or_, (reduce(operator.and_, (test(*one) for one in conditions)) for conditions in filters))


def _join(parts: list[Any]) -> Any:
    """Join the frames of several files. A categorical column keeps the categories of them all."""
    for label, dtype in parts[0].dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and all(part.dtypes.get(label) == "category" for part in parts):
            first, *others = (part[label].cat.categories for part in parts)
            categories = first.append(others).unique()
            for part in parts:
                part[label] = part[label].cat.set_categories(categories)
    return pd.concat(parts, ignore_index=len(parts) > 1 and isinstance(parts[0].index, pd.RangeIndex))


def write(
    frame: Any,
    path: Any,
    compression: str | None = "snappy",
    index: bool | None = None,
    partition_cols: list[str] | None = None,
    compression_level: int | None = None,
    row_group_size: int | None = None,
    use_dictionary: bool = True,
    **options: object,
) -> None:
    refuse_options("to_parquet", use_dictionary=None if isinstance(use_dictionary, bool) else use_dictionary, **options)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError("to_parquet only supports IO with DataFrames")
    if row_group_size is not None and row_group_size < 1:
        raise ValueError("row_group_size must be at least 1")
    settings = {
        "compression": _codec(compression, compression_level),
        "max_row_group_size": row_group_size,
        "dictionary_enabled": use_dictionary,
    }
    if not partition_cols:
        _write_file(frame, path, index, settings)
        return
    if set(frame.columns) <= set(partition_cols):
        raise ValueError("No data left to save outside partition columns")
    for values, part in frame.groupby(partition_cols, dropna=False, observed=True):
        pairs = (
            f"{quote(name, '')}={_partition_text(value)}" for name, value in zip(partition_cols, values, strict=True)
        )
        folder = os.path.join(os.fspath(path), *pairs)
        os.makedirs(folder, exist_ok=True)
        if index is None and isinstance(frame.index, pd.RangeIndex):
            part = part.reset_index(drop=True)
        file = os.path.join(folder, f"{uuid.uuid4().hex}-0.parquet")
        _write_file(part.drop(columns=partition_cols), file, index, settings)


def _partition_text(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
    return _NULL_PARTITION if pd.isna(value) else quote(text, "")


def _codec(compression: str | None, level: int | None) -> str:
    if str(compression).lower() not in _CODECS:
        raise ValueError(f"Unsupported compression: {compression}; use one of {', '.join(_CODECS)}")
    name, default_level = _CODECS[str(compression).lower()]
    if default_level is None and level is not None:
        raise ValueError(f"the codec {compression} does not support a compression level")
    return name if default_level is None else f"{name}({default_level if level is None else level})"


def _write_file(frame: Any, path: Any, index: bool | None, settings: dict[str, Any]) -> None:
    table = frames.to_table(frame, index, parquet_writer.keeps_dictionary)
    # The file is opened last, so that an error does not destroy one that was there.
    written = parquet_writer.to_bytes(table, **settings)
    with get_handle(path, "wb", is_text=False) as handles:
        handles.handle.write(written)
