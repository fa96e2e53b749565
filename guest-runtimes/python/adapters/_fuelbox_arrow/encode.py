"""Turns pandas' arrays into Arrow's, with the types that pyarrow infers."""

import datetime
import json
import uuid
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .column import NUMBERS, TIME_UNITS, Column, with_offsets
from .decode import EXTENSION_METADATA, EXTENSION_NAME

_NUMBER_FORMATS = {dtype: format for format, dtype in NUMBERS.items()}
_UNIT_LETTERS = {unit: letter for letter, unit in TIME_UNITS.items()}
_MASKED = pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray
_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1)


def from_pandas(array: Any) -> Column:
    """Convert the `array` of a Series or an Index. What cannot be converted gives a `TypeError` or a `ValueError`."""
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        column = _fixed(_NUMBER_FORMATS[array.codes.dtype.name], np.maximum(array.codes, 0), array.codes < 0)
        return replace(column, dictionary=from_pandas(dtype.categories.array), ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _fixed(f"ts{_UNIT_LETTERS[dtype.unit]}:{zone_name(dtype.tz)}", array.asi8, array.isna())
    if isinstance(dtype, pd.PeriodDtype):
        return _extension(_fixed("l", array.asi8, array.isna()), "pandas.period", freq=array.freqstr)
    if isinstance(dtype, pd.IntervalDtype):
        bounds = [replace(from_pandas(getattr(array, side).array), name=side) for side in ("left", "right")]
        column = Column("+s", len(array), ~array.isna(), children=bounds)
        return _extension(column, "pandas.interval", subtype=_arrow_name(dtype.subtype), closed=dtype.closed)
    if isinstance(dtype, pd.StringDtype):
        missing = array.isna()
        return replace(_bytes("u", [text.encode() for text in array.to_numpy(object, na_value="")]), valid=~missing)
    if isinstance(array, _MASKED):
        values = array.to_numpy(dtype.numpy_dtype, na_value=False if dtype.kind == "b" else 0)
        return replace(_from_numpy(values), valid=~array.isna())
    if isinstance(dtype, pd.SparseDtype):
        raise TypeError("sparse data is not supported")
    return _from_numpy(np.asarray(array))


def expanded(categorical: Any) -> Column:
    """Convert a categorical array as the values that it stands for."""
    present = categorical.codes >= 0
    return _spread(from_pandas(categorical.categories.array.take(categorical.codes[present])), present)


def zone_name(zone: datetime.tzinfo) -> str:
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name:
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None or offset.seconds % 60:
        raise ValueError(f"the time zone {zone!r} has no name; use zoneinfo")
    minutes = abs(offset) // datetime.timedelta(minutes=1)
    return f"{'-' if offset.days < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}" if offset else "UTC"


def _arrow_name(dtype: Any) -> str:
    """Return pyarrow's name for the type of an interval's bounds."""
    if not isinstance(dtype, np.dtype):
        raise TypeError(f"intervals of {dtype} are not supported")
    if dtype.kind in "mM":
        return f"{'timestamp' if dtype.kind == 'M' else 'duration'}[{np.datetime_data(dtype)[0]}]"
    return {"float64": "double", "float32": "float"}.get(dtype.name, dtype.name)


def _extension(column: Column, name: str, **parameters: str) -> Column:
    return replace(column, metadata={EXTENSION_NAME: name, EXTENSION_METADATA: json.dumps(parameters)})


def _fixed(format: str, values: Any, missing: Any = None) -> Column:
    return Column(format, len(values), ~missing if missing is not None and missing.any() else None, values)


def _bytes(format: str, items: list[bytes]) -> Column:
    return with_offsets(format, list(map(len, items)), values=np.frombuffer(b"".join(items), np.uint8))


def _from_numpy(values: Any) -> Column:
    dtype = values.dtype
    if dtype.kind in "OSU":
        return _from_objects(values.tolist())
    if dtype.kind == "b":
        return _fixed("b", values)
    if dtype.kind in "mM":
        unit = np.datetime_data(dtype)[0]
        if unit not in _UNIT_LETTERS:
            return _from_objects(values.tolist())
        format = f"ts{_UNIT_LETTERS[unit]}:" if dtype.kind == "M" else f"tD{_UNIT_LETTERS[unit]}"
        return _fixed(format, values.view("int64"), np.isnat(values))
    if dtype.name not in _NUMBER_FORMATS:
        raise TypeError(f"the type {dtype} is not supported")
    values = values.astype(dtype.name, copy=False)
    return _fixed(_NUMBER_FORMATS[dtype.name], values, np.isnan(values) if dtype.kind == "f" else None)


def _from_objects(items: list[Any]) -> Column:
    missing = pd.isna(np.fromiter(items, object, len(items)))
    present = [item for item, is_missing in zip(items, missing.tolist(), strict=True) if not is_missing]
    if not present:
        return Column("n", len(items))
    types = set(map(type, present))
    fitting = (convert for accepted, convert in _CONVERTERS if all(issubclass(own, accepted) for own in types))
    convert = next(fitting, None)
    if convert is None:
        names = " and ".join(sorted(own.__name__ for own in types))
        raise TypeError(f"it has values of {names}; give it one type, as with .astype(str)")
    if bool in types and not types <= {bool, np.bool_}:
        raise TypeError("it has both booleans and numbers; give it one type")
    column = convert(present)
    return _spread(column, ~missing) if missing.any() else column


def _spread(column: Column, rows: Any) -> Column:
    """Return a longer column, which has this one's items in `rows` and nulls elsewhere."""

    def spread(values: Any) -> Any:
        longer = np.zeros(len(rows), values.dtype)
        longer[rows] = values
        return longer

    longer = replace(column, length=len(rows), valid=rows if column.valid is None else spread(column.valid))
    if column.offsets is not None:
        longer.offsets = with_offsets(column.format, spread(np.diff(column.offsets)).tolist()).offsets
    elif column.values is not None:
        longer.values = spread(column.values)
    else:
        longer.children = [_spread(child, rows) for child in column.children]
    return longer


def _integers(items: list[Any]) -> Column:
    if all(isinstance(item, np.integer) for item in items) and (values := np.array(items)).dtype.kind != "f":
        return _from_numpy(values)
    numbers = list(map(int, items))
    if min(numbers) < -(2**63) or max(numbers) >= 2**63:
        raise ValueError("it has an integer of more than 64 bits; use .astype(str) or .astype(float)")
    return _fixed("l", np.array(numbers, "int64"))


def _floats(items: list[Any]) -> Column:
    if any(isinstance(item, int | np.integer) and abs(int(item)) > 2**53 for item in items):
        raise ValueError("it has floats, and an integer that a float cannot hold exactly")
    is_single = all(type(item) is np.float32 for item in items)
    return _from_numpy(np.array(items, "float32" if is_single else "float64"))


def _decimals(items: list[Any]) -> Column:
    if not all(Decimal(item).is_finite() for item in items):
        raise ValueError("it has an infinite decimal")
    parts = [Decimal(item).as_tuple() for item in items]
    scale = max(0, *(-int(part.exponent) for part in parts))
    precision = max(1, scale + max(0, *(len(part.digits) + int(part.exponent) for part in parts)))
    if precision > 76:
        raise ValueError(f"its decimals need {precision} digits, and the most is 76")
    size = 16 if precision <= 38 else 32
    numbers = (
        (-1) ** sign * int("".join(map(str, digits))) * 10 ** (int(exponent) + scale)
        for sign, digits, exponent in parts
    )
    data = b"".join(number.to_bytes(size, "little", signed=True) for number in numbers)
    return _fixed(f"d:{precision},{scale},{8 * size}", np.frombuffer(data, f"V{size}"))


def _datetimes(items: list[Any]) -> Column:
    zone = items[0].tzinfo
    if any((item.tzinfo is None) != (zone is None) for item in items):
        raise ValueError("it has times both with and without a time zone")
    if any(getattr(item, "nanosecond", 0) for item in items):
        return from_pandas(pd.to_datetime(items, utc=True).tz_convert(zone).array)
    epoch = _EPOCH.replace(tzinfo=zone and datetime.UTC)
    values = np.array([(item - epoch) // _MICROSECOND for item in items], "int64")
    return _fixed(f"tsu:{zone_name(zone) if zone else ''}", values)


def _dates(items: list[Any]) -> Column:
    if any(isinstance(item, datetime.datetime) for item in items):
        raise TypeError("it has both dates and datetimes; use pd.to_datetime")
    return _fixed("tdD", np.array([item.toordinal() - _EPOCH.toordinal() for item in items], "int32"))


def _times(items: list[Any]) -> Column:
    since_midnight = (datetime.datetime.combine(_EPOCH, item, None) - _EPOCH for item in items)
    return _fixed("ttu", np.array([time // _MICROSECOND for time in since_midnight], "int64"))


def _lists(items: list[Any]) -> Column:
    if any(isinstance(item, np.ndarray) and item.ndim != 1 for item in items):
        raise ValueError("it has an array of several dimensions; use .tolist()")
    if all(isinstance(item, np.ndarray) for item in items) and len({item.dtype for item in items}) == 1:
        child = _from_numpy(np.concatenate(items))
    else:
        child = _from_objects(list(chain.from_iterable(items)))
    return with_offsets("+l", list(map(len, items)), children=[replace(child, name="element")])


def _structs(items: list[Any]) -> Column:
    names = dict.fromkeys(chain.from_iterable(items))
    if not all(isinstance(name, str) for name in names):
        raise TypeError("it has a dict with a key that is not a string")
    children = [replace(_from_objects([item.get(name) for item in items]), name=name) for name in names]
    return Column("+s", len(items), children=children)


def _uuids(items: list[Any]) -> Column:
    column = _fixed("w:16", np.frombuffer(b"".join(item.bytes for item in items), "V16"))
    return replace(column, metadata={EXTENSION_NAME: "arrow.uuid", EXTENSION_METADATA: ""})


# The first of these that takes the types of all the items converts them.
_CONVERTERS: list[tuple[Any, Callable[[list[Any]], Column]]] = [
    (str, lambda items: _bytes("u", [item.encode() for item in items])),
    ((bytes, bytearray), lambda items: _bytes("z", items)),
    ((bool, np.bool_), lambda items: _fixed("b", np.array(items, bool))),
    ((np.datetime64, np.timedelta64), lambda items: _from_numpy(np.array(items))),
    ((int, np.integer), _integers),
    ((int, np.integer, float, np.floating), _floats),
    ((int, Decimal), _decimals),
    (datetime.datetime, _datetimes),
    (datetime.date, _dates),
    (datetime.time, _times),
    (datetime.timedelta, lambda items: _from_numpy(np.asarray(pd.to_timedelta(items)))),
    ((list, tuple, set, np.ndarray), _lists),
    (dict, _structs),
    (uuid.UUID, _uuids),
]
