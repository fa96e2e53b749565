"""Turns Arrow's arrays into pandas' and numpy's, by pyarrow's rules."""

import datetime
import json
import uuid
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .c_data import read_strings
from .column import BINARY, LISTS, NUMBERS, TEXT, TIME_UNITS, Column, decimal_parameters

EXTENSION_NAME, EXTENSION_METADATA = "ARROW:extension:name", "ARROW:extension:metadata"


def to_pandas(column: Column, rows: Any = None, *, stored_dtype: str = "", nullable: bool = False) -> Any:
    """Return an array for a DataFrame's column.

    `rows` is a mask of the rows to keep. `stored_dtype` is the dtype that pandas wrote it from, and `nullable` asks for
    pandas' nullable dtypes in any case.
    """
    format, extension = column.format, column.metadata.get(EXTENSION_NAME)
    if column.dictionary:
        return _select(_categorical(column), rows)
    if extension == "pandas.interval":
        bounds = (_select(to_pandas(_masked_by(child, column)), rows) for child in column.children)
        return pd.arrays.IntervalArray.from_arrays(*bounds, json.loads(column.metadata[EXTENSION_METADATA])["closed"])
    if format in TEXT:
        return to_strings(_select(_with_none(read_strings(column), column.valid, np.nan), rows), stored_dtype, nullable)
    values, valid = _select(_values(column), rows), _select(column.valid, rows)
    is_masked = stored_dtype.startswith(("Int", "UInt", "Float", "boolean")) or nullable
    if is_masked and values.dtype.kind in "biuf" and format != "e" and not extension:
        kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
        missing = np.zeros(len(values), bool) if valid is None else ~valid
        missing |= np.isnan(values) if values.dtype.kind == "f" else False
        return kinds.get(values.dtype.kind, pd.arrays.IntegerArray)(values, missing)
    if extension == "pandas.period":
        ordinals = values if valid is None else np.where(valid, values, pd.NaT._value)
        return pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(json.loads(column.metadata[EXTENSION_METADATA])["freq"]))
    values = _with_missing(values, valid)
    if format.startswith("ts") and format[4:]:
        return pd.array(values).tz_localize("UTC").tz_convert(format[4:])
    return values


def to_strings(objects: Any, stored_dtype: str, nullable: bool) -> Any:
    """Return pandas' array for these strings, among which NaN stands for a null."""
    if nullable or stored_dtype == "string":
        return pd.array(objects, pd.StringDtype())
    if not pd.options.future.infer_string:
        return _with_none(objects, pd.notna(objects))
    # The constructor would test the type of every item.
    return pd.arrays.StringArray._simple_new(objects, pd.StringDtype(na_value=np.nan))


def expand_strings(column: Column, rows: Any = None) -> Any:
    """Return the objects for `to_strings` from a dictionary of strings. Equal ones share one object."""
    assert column.dictionary
    return np.append(read_strings(column.dictionary), np.array([np.nan], object)).take(_select(_codes(column), rows))


def _select(values: Any, rows: Any) -> Any:
    return values if rows is None or values is None else values[rows]


def _masked_by(child: Column, parent: Column) -> Column:
    if parent.valid is not None:
        child.valid = parent.valid if child.valid is None else child.valid & parent.valid
    return child


def _codes(column: Column) -> Any:
    """Return the indices into a dictionary, with -1 for a null."""
    codes = column.values.astype(np.intp, copy=False)
    return codes if column.valid is None else np.where(column.valid, codes, np.intp(-1))


def _categorical(column: Column) -> Any:
    assert column.dictionary
    # A file has the dictionary's extension type on the column's field.
    entries = to_pandas(replace(column.dictionary, metadata=column.metadata))
    positions, categories = pd.factorize(pd.Index(entries, tupleize_cols=False))
    codes = np.append(positions, -1).take(_codes(column))
    return pd.Categorical.from_codes(codes, categories, column.ordered, validate=False)


def _with_missing(values: Any, valid: Any) -> Any:
    """Put numpy's kind of missing value where an item is null, in another type if it has none."""
    if valid is None or valid.all():
        return values
    kind = values.dtype.kind
    values = values.astype("float64" if kind in "iu" else object if kind == "b" else values.dtype)
    values[~valid] = None if kind in "bO" else "NaT" if kind in "mM" else np.nan
    return values


def _with_none(objects: Any, valid: Any, missing: object = None) -> Any:
    if valid is not None:
        objects[~valid] = missing
    return objects


def _objects(items: Any, length: int) -> Any:
    return np.fromiter(items, object, length)


def _values(column: Column) -> Any:
    """Return a numpy array with an item for each row. Those of nulls may be anything."""
    format, length = column.format, column.length
    if column.dictionary:
        entries = _numpy(column.dictionary)
        return entries.take(np.maximum(_codes(column), 0)) if len(entries) else np.full(length, None)
    if format in NUMBERS or format == "b":
        return column.values
    if format.startswith(("ts", "tD")):
        return column.values.view(f"{'M' if format[1] == 's' else 'm'}8[{TIME_UNITS[format[2]]}]")
    if format == "n":
        return np.full(length, None)
    if format in TEXT:
        return read_strings(column)
    if format in BINARY:
        data = column.values.tobytes()
        return _objects((data[start:end] for start, end in pairwise(column.offsets.tolist())), length)
    if format in LISTS or format.startswith("+w:"):
        return _lists(column)
    if format == "+s":
        names = [child.name for child in column.children]
        items = zip(*map(_scalars, column.children), strict=True) if names else [()] * length
        return _objects((dict(zip(names, item, strict=True)) for item in items), length)
    # What is left has a fixed size, and must not be converted where it is null.
    objects = np.full(length, None)
    present = slice(None) if column.valid is None else column.valid
    converted = _fixed_size_objects(column, column.values[present])
    objects[present] = _objects(converted, len(converted))
    return objects


def _fixed_size_objects(column: Column, values: Any) -> list[Any]:
    format = column.format
    if format.startswith("td"):
        dates = (values if format == "tdD" else values // 86_400_000).astype("M8[D]").tolist()
        if int in set(map(type, dates)):
            raise ValueError(f"column {column.name!r} has a date outside the years 1 to 9999")
        return list(dates)
    if format.startswith("tt"):
        times = values.astype(f"m8[{TIME_UNITS[format[2]]}]")
        if (times != times.astype("m8[us]")).any():
            raise NotImplementedError(f"column {column.name!r} has nanoseconds, which a datetime.time cannot hold")
        return [(datetime.datetime.min + time).time() for time in times.astype("m8[us]").tolist()]
    if format.startswith("d:"):
        exponent = -decimal_parameters(format)[1]
        return [Decimal(f"{int.from_bytes(item, 'little', signed=True)}E{exponent}") for item in values.tolist()]
    is_uuid = column.metadata.get(EXTENSION_NAME) == "arrow.uuid"
    return [uuid.UUID(bytes=item) if is_uuid else item for item in values.tolist()]


def _numpy(column: Column) -> Any:
    return _with_missing(_values(column), column.valid)


def _lists(column: Column) -> Any:
    (child,) = column.children
    if column.format.startswith("+w:"):
        offsets = [row * int(column.format[3:]) for row in range(column.length + 1)]
    else:
        offsets = column.offsets.tolist()
    items = list(zip(*map(_scalars, child.children), strict=True)) if column.format == "+m" else _numpy(child)
    return _objects((items[start:end] for start, end in pairwise(offsets)), column.length)


def _scalars(column: Column) -> list[Any]:
    """Return the Python objects that stand for a column's items in a struct or a map."""
    items = _numpy(column).tolist()
    if column.format.startswith("ts") and column.format[4:] and column.format[2] != "n":
        name = column.format[4:]
        zone = pd.DatetimeTZDtype(tz=name).tz if name[0] in "+-" else ZoneInfo(name)
        items = [item and item.replace(tzinfo=datetime.UTC).astimezone(zone) for item in items]
    if column.valid is not None:
        items = [item if is_valid else None for item, is_valid in zip(items, column.valid.tolist(), strict=True)]
    return list(items)
