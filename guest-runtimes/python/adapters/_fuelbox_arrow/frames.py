"""Converts between a DataFrame and a table, whose metadata keeps the index, the labels and the dtypes.

pandas' developer guide describes that metadata, under "Storing pandas DataFrame objects in Apache Parquet format".
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pandas as pd

from . import decode, encode
from .column import BINARY, NUMBERS, TEXT, Column, decimal_parameters

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")
# pandas warns of a DataFrame that has more blocks than this.
_MAX_BLOCKS = 100
# How the metadata names each type that has no parameters, by the start of its format.
_TYPE_NAMES = {"b": "bool", "n": "empty", "td": "date", "tt": "time", "d:": "decimal"}


def to_table(frame: Any, index: bool | None, keeps_dictionary: Callable[[Column], bool] = bool) -> Column:
    """Return a DataFrame as a table.

    `index` says whether the index is stored. By default a range is kept in the metadata, and any other as columns.
    A categorical column is stored as its values unless `keeps_dictionary` accepts it.
    """
    if not frame.columns.is_unique:
        raise ValueError(f"Duplicate column names found: {list(frame.columns)}")
    labels = [_label_text(label) for label in frame.columns]
    stored = [(label, str(label), series.array) for label, (_, series) in zip(labels, frame.items(), strict=True)]
    index_columns: list[Any] = []
    for number in range(0 if index is False else frame.index.nlevels):
        level = frame.index.get_level_values(number)
        label = _label_text(level.name)
        if index is None and isinstance(level, pd.RangeIndex):
            bounds = {"start": level.start, "stop": level.stop, "step": level.step}
            index_columns.append({"kind": "range", "name": label, **bounds})
            continue
        taken = {name for _, name, _ in stored}
        candidates = [label, *(f"__index_level_{n}__" for n in range(number, number + len(taken) + 1))]
        index_columns.append(next(name for name in candidates if name is not None and name not in taken))
        stored.append((label, index_columns[-1], level.array))

    columns = [_encode(name, array) for _, name, array in stored]
    label_levels = [] if index is False else getattr(frame.columns, "levels", [frame.columns])
    metadata = {
        "index_columns": index_columns,
        "column_indexes": [_describe_labels(level) for level in label_levels],
        "columns": [_describe(label, array, column) for (label, _, array), column in zip(stored, columns, strict=True)],
        "attributes": frame.attrs,
        "creator": {"library": "fuelbox"},
        "pandas_version": pd.__version__,
    }
    for at, (column, (_, name, array)) in enumerate(zip(columns, stored, strict=True)):
        if column.dictionary and not keeps_dictionary(column):
            columns[at] = replace(encode.expanded(array), name=name)
    return Column("+s", len(frame), children=columns, metadata={"pandas": json.dumps(metadata)})


def _encode(name: str, array: Any) -> Column:
    try:
        return replace(encode.from_pandas(array), name=name)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"cannot write the column {name!r}: {error}") from None


def _label_text(label: Any) -> str | None:
    if isinstance(label, tuple):
        return str(tuple(map(_label_text, label)))
    return None if label is None else label.decode() if isinstance(label, bytes) else str(label)


def _type_name(column: Column) -> str:
    format = column.format
    if column.dictionary:
        return "categorical"
    if format == "+l":
        return f"list[{_type_name(column.children[0])}]"
    if format.startswith("ts"):
        return "datetimetz" if format[4:] else "datetime"
    if format in TEXT + BINARY:
        return "unicode" if format in TEXT else "bytes"
    return "object" if column.metadata else NUMBERS.get(format) or _TYPE_NAMES.get(format[:2], "object")


def _describe(label: str | None, array: Any, column: Column) -> dict[str, Any]:
    dtype = str(array.dtype)
    details: dict[str, Any] | None = None
    if column.dictionary:
        dtype = array.codes.dtype.name
        details = {"num_categories": column.dictionary.length, "ordered": column.ordered}
    elif isinstance(array.dtype, pd.DatetimeTZDtype):
        dtype, details = f"datetime64[{array.unit}]", {"timezone": column.format[4:]}
    elif column.format.startswith("d:"):
        details = dict(zip(("precision", "scale"), decimal_parameters(column.format), strict=False))
    described = {"pandas_type": _type_name(column), "numpy_type": dtype, "metadata": details}
    return {"name": label, "field_name": column.name, **described}


def _describe_labels(level: Any) -> dict[str, Any]:
    kind, dtype, details = level.inferred_type, str(level.dtype), None
    if "mixed" in kind:
        message = "The DataFrame has column names of mixed type. They will be converted to strings"
        warnings.warn(f"{message} and not roundtrip correctly.", UserWarning, stacklevel=2)
    if isinstance(level.dtype, pd.CategoricalDtype):
        return _describe_labels(level.astype(level.categories.dtype))
    if isinstance(level.dtype, pd.DatetimeTZDtype):
        kind, dtype, details = "datetimetz", f"datetime64[{level.unit}]", {"timezone": encode.zone_name(level.tz)}
    elif kind == "string":
        kind, details = "unicode", {"encoding": "UTF-8"}
    elif level.dtype.kind in "biuf":
        kind = level.dtype.name.lower()
    name = _label_text(level.name)
    return {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": details}


class Layout:
    """What a table's metadata says of the DataFrame that it was written from. It may say nothing."""

    def __init__(self, table_metadata: dict[str, str]) -> None:
        metadata = json.loads(table_metadata.get("pandas", "{}"))
        self._columns = {own.get("field_name", own["name"]): own for own in metadata.get("columns", ())}
        self._index = metadata.get("index_columns", [])
        self._labels = metadata.get("column_indexes", [])
        self._attributes = json.loads(table_metadata.get("PANDAS_ATTRS", "null")) or metadata.get("attributes", {})

    @property
    def index_names(self) -> list[str]:
        """The names of the stored columns that hold the index."""
        return [name for name in self._index if isinstance(name, str)]

    def array(self, column: Column, rows: Any, is_expanded: bool, nullable: bool) -> Any:
        """Return pandas' array for a column. If `is_expanded`, its dictionary is only how its strings were stored."""
        described = self._columns.get(column.name, {})
        dtype = str(described.get("numpy_type"))
        if is_expanded:
            return decode.to_strings(decode.expand_strings(column, rows), dtype, nullable)
        zone = (described.get("metadata") or {}).get("timezone")
        if zone and column.format.startswith("ts"):
            column = replace(column, format=column.format[:4] + zone)
        return decode.to_pandas(column, rows, stored_dtype=dtype, nullable=nullable)

    def frame(self, arrays: Sequence[tuple[str, Any]], length: int) -> Any:
        """Return the DataFrame for these arrays, each of which comes with its stored name."""
        index = self._read_index(dict(arrays), length)
        arrays = [(name, array) for name, array in arrays if name not in self.index_names]
        # A Series keeps an array of objects as it is, where a DataFrame would infer another type.
        series = {at: pd.Series(array, dtype=array.dtype, copy=False) for at, (_, array) in enumerate(arrays)}
        frame = pd.DataFrame(series, pd.RangeIndex(length), copy=len(series) > _MAX_BLOCKS)
        frame.index, frame.columns = index, self._read_labels([name for name, _ in arrays])
        frame.attrs = self._attributes
        return frame

    def _read_index(self, arrays: dict[str, Any], length: int) -> Any:
        levels = []
        for level in self._index:
            if isinstance(level, dict):
                numbers = pd.RangeIndex(level["start"], level["stop"], level["step"], name=level["name"])
                levels += [numbers] if len(numbers) == length else []
            elif level in arrays:
                name = self._columns.get(level, {}).get("name", level)
                levels.append(pd.Index(arrays[level], name=None if _UNNAMED_LEVEL.fullmatch(str(name)) else name))
        return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0] if levels else pd.RangeIndex(length)

    def _read_labels(self, names: list[str]) -> Any:
        labels = [self._columns.get(name, {}).get("name", name) for name in names]
        if len(self._labels) > 1:
            tuples = [ast.literal_eval(label) for label in labels]
            levels = ([label[at] for label in tuples] for at in range(len(self._labels)))
            return pd.MultiIndex.from_arrays(list(map(_read_level, levels, self._labels, strict=True)))
        return _read_level(labels, self._labels[0]) if self._labels else pd.Index(labels)


def _read_level(texts: list[str], described: dict[str, Any]) -> Any:
    """Return one level of the columns' labels, in the type that they had."""
    kind, dtype = described["pandas_type"], described["numpy_type"]
    level = pd.Index(texts, name=described["name"])
    if kind == "datetimetz":
        return pd.to_datetime(level, utc=True).tz_convert(described["metadata"]["timezone"]).as_unit(dtype[11:-1])
    converters = {"bytes": str.encode, "decimal": Decimal, "bool": "True".__eq__, "boolean": "True".__eq__}
    if kind in converters:
        return level.map(converters[kind])
    return level if dtype == "object" or kind == "categorical" or dtype.startswith("interval") else level.astype(dtype)


def choose(names: Sequence[str], wanted: Collection[Any] | None) -> list[int]:
    """Return the positions of the wanted columns, in the order that they are wanted."""
    if wanted is None:
        return list(range(len(names)))
    if isinstance(wanted, str):
        raise TypeError("`columns` must be a list of names")
    positions = {name: position for position, name in enumerate(names)}
    for name in wanted:
        if name not in positions:
            raise ValueError(f"the file has no column {name!r}; it has {', '.join(map(repr, names))}")
    return [positions[name] for name in wanted]
