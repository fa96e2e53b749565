"""The forms of the parts of pandas' objects: a column of any dtype, and an index."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .arrays import read_array, write_array
from .forms import TAG, Form, MalformedError, field, tagged
from .times import read_zone_name, zone_name

if TYPE_CHECKING:
    from .core import Decoder, Encoder

_FREQUENCY = r"-?[0-9]{0,4}[A-Za-z]{1,5}(-[0-9A-Za-z]{1,4}){0,3}"


def write_column(encoder: Encoder, values: Any) -> Form:
    """Return the form of the values of a Series, an Index or an extension array."""
    import numpy as np
    import pandas as pd

    dtype = values.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return write_array(encoder, values)
    array = getattr(values, "array", values)
    if isinstance(dtype, pd.CategoricalDtype):
        codes, categories = write_array(encoder, array.codes), write_index(encoder, dtype.categories)
        return {"type": "category", "codes": codes, "categories": categories, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"type": "datetimetz", "utc": write_array(encoder, array.tz_convert(None)), **_write_zone(dtype.tz)}
    if isinstance(dtype, pd.PeriodDtype):
        return {"type": "period", "ordinals": write_array(encoder, array.asi8), "freq": array.freqstr}
    if isinstance(dtype, pd.IntervalDtype):
        left, right = write_column(encoder, array.left), write_column(encoder, array.right)
        return {"type": "interval", "left": left, "right": right, "closed": array.closed}
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return {"type": "nullable", "values": write_array(encoder, filled), "nulls": _write_nulls(encoder, array)}
    if dtype.type is str:
        filled, kind = array.to_numpy(object, na_value=""), "string" if dtype.na_value is pd.NA else "str"
        return {"type": kind, "values": write_array(encoder, filled), "nulls": _write_nulls(encoder, array)}
    # The guest lacks the other Arrow dtypes and third-party dtypes, so pandas infers the nearest one that it has.
    objects = pd.Series(array.to_numpy(object, na_value=None), dtype=object)
    return write_column(encoder, objects.infer_objects())


def _write_nulls(encoder: Encoder, array: Any) -> Form | None:
    nulls = array.isna()
    return write_array(encoder, nulls) if nulls.any() else None


def _write_zone(zone: Any) -> Form:
    if name := zone_name(zone):
        return {"tz": name}
    offset = zone.utcoffset(None)
    return {"offset": int(offset.total_seconds()) if offset else 0}


def _flat(decoder: Decoder, form: Form, key: str, kinds: str) -> Any:
    """Read the array under `key`, which must have one dimension and one of these kinds of dtype."""
    array = read_array(decoder, field(form, key, dict))
    if array.ndim != 1 or array.dtype.kind not in kinds:
        raise MalformedError(f"`{key}` has the wrong shape or dtype")
    return array


def read_column(decoder: Decoder, form: Form) -> Any:
    """Read a column as a numpy array or as an extension array."""
    import pandas as pd

    if type(form) is dict and TAG in form:
        array = _flat(decoder, {"column": form}, "column", "biufcmMOS")
        return array.astype(object) if array.dtype.kind == "S" else array
    kind = field(form, "type", str)
    if kind == "category":
        categories = read_index(decoder, field(form, "categories", dict))
        ordered = field(form, "ordered", bool, default=False)
        return pd.Categorical.from_codes(_flat(decoder, form, "codes", "i"), categories, ordered)
    if kind == "datetimetz":
        from datetime import timedelta, timezone

        zone = read_zone_name(decoder, form) or timezone(timedelta(seconds=field(form, "offset", int)))
        return pd.array(_flat(decoder, form, "utc", "M")).tz_localize("UTC").tz_convert(zone)
    if kind == "period":
        dtype = pd.PeriodDtype(_read_frequency(form))
        return pd.arrays.PeriodArray(_flat(decoder, form, "ordinals", "i").astype("int64"), dtype=dtype)
    if kind == "interval":
        left, right = (read_column(decoder, field(form, side, dict)) for side in ("left", "right"))
        return pd.arrays.IntervalArray.from_arrays(left, right, field(form, "closed", str))
    if kind in ("nullable", "string", "str"):
        return _read_with_nulls(decoder, form, kind)
    raise MalformedError(f"there is no type of column {kind!r:.40}")


def _read_with_nulls(decoder: Decoder, form: Form, kind: str) -> Any:
    import numpy as np
    import pandas as pd

    values = _flat(decoder, form, "values", "biuf" if kind == "nullable" else "O")
    nulls = _flat(decoder, form, "nulls", "b") if form.get("nulls") else np.zeros(len(values), bool)
    if len(nulls) != len(values):
        raise MalformedError("`nulls` and `values` differ in length")
    if kind == "nullable":
        arrays = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
        return (arrays.get(values.dtype.kind) or pd.arrays.IntegerArray)(values, nulls)
    if not set(map(type, values)) <= {str}:
        raise MalformedError("`values` must be text")
    values[nulls] = np.nan
    # Before pandas 3, plain text is held in an object column.
    return values if kind == "str" and pd.__version__.startswith("2.") else pd.array(values, dtype=kind, copy=False)


def _read_frequency(form: Form) -> str:
    text: str = field(form, "freq", str)
    if not re.fullmatch(_FREQUENCY, text):
        raise MalformedError(f"{text!r:.40} is not a frequency")
    return text


def write_index(encoder: Encoder, index: Any, *, length_is_known: bool = False) -> Form:
    """Return the form of an index.

    A RangeIndex is written as a range only if it is empty, or if `length_is_known` says that other data has the same
    length. The reader refuses any other range, since a few bytes could describe a huge index.
    """
    import pandas as pd

    if isinstance(index, pd.MultiIndex):
        levels = [write_index(encoder, level) for level in index.levels]
        return tagged("index", levels=levels, codes=[write_array(encoder, codes) for codes in index.codes])
    name = encoder.encode(index.name)
    if isinstance(index, pd.RangeIndex) and (length_is_known or index.empty):
        return tagged("index", name=name, range=[index.start, index.stop, index.step])
    frequency = index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None
    return tagged("index", name=name, values=write_column(encoder, index), freq=frequency)


def read_index(decoder: Decoder, form: Form, length: int | None = None) -> Any:
    """Read an index. It must have this length, if one is given."""
    import pandas as pd

    name = decoder.decode(form.get("name"))
    if "levels" in form:
        levels = [read_index(decoder, level) for level in field(form, "levels", list)]
        codes = [_flat(decoder, {"codes": each}, "codes", "i") for each in field(form, "codes", list)]
        index = pd.MultiIndex(levels, codes, names=[level.name for level in levels], verify_integrity=True)
    elif "range" in form:
        index = pd.RangeIndex.from_range(range(*field(form, "range", list)), name=name)
        if length is None and not decoder.trusted:
            length = 0
    else:
        values = read_column(decoder, field(form, "values", dict))
        index = pd.Index(values, dtype=values.dtype, name=name, copy=False, tupleize_cols=False)
        if "freq" in form and isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
            # This version of pandas may not know the frequency by that name. It is then dropped, which changes no
            # value.
            with suppress(ValueError):
                index = type(index)(index, freq=_read_frequency(form))
    if length is not None and len(index) != length:
        raise MalformedError(f"an index has {len(index)} labels for {length} values")
    return index
