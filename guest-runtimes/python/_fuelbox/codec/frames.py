"""The forms of pandas' tables and scalars."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .columns import read_column, read_index, write_column, write_index
from .forms import Form, MalformedError, field, tagged

if TYPE_CHECKING:
    from .core import Decoder, Encoder

# The most levels of JSON that a table puts around a value. The deepest are the categories of a level of its index.
_LEVELS = 12
# pandas warns about a frame with a hundred blocks, so a wide one is copied into few.
_MAX_BLOCKS = 50


def _write_frame(encoder: Encoder, frame: Any) -> Form:
    data = [write_column(encoder, column) for _, column in frame.items()]
    columns = write_index(encoder, frame.columns, length_is_known=True)
    return tagged(
        "dataframe", columns=columns, index=write_index(encoder, frame.index, length_is_known=bool(data)), data=data
    )


def _write_series(encoder: Encoder, series: Any) -> Form:
    index = write_index(encoder, series.index, length_is_known=True)
    return tagged("series", name=encoder.encode(series.name), index=index, values=write_column(encoder, series))


def _write_scalar(encoder: Encoder, value: Any) -> Form:
    import pandas as pd

    return tagged("pandas-scalar", text=str(value), values=write_column(encoder, pd.Series([value])))


def _series(values: Any) -> Any:
    import pandas as pd

    # Naming the dtype stops pandas from inferring another one for objects.
    return pd.Series(values, dtype=values.dtype, copy=False)


def _read_frame(decoder: Decoder, form: Form) -> Any:
    import pandas as pd

    data = [read_column(decoder, column) for column in field(form, "data", list)]
    if len(set(map(len, data))) > 1:
        raise MalformedError("its columns differ in length")
    index = read_index(decoder, field(form, "index", dict), len(data[0]) if data else None)
    columns = read_index(decoder, field(form, "columns", dict), len(data))
    if not data:
        return pd.DataFrame(index=index, columns=columns)
    frame = pd.DataFrame(dict(enumerate(map(_series, data))), copy=len(data) > _MAX_BLOCKS)
    frame.index, frame.columns = index, columns
    return frame


def _read_series(decoder: Decoder, form: Form) -> Any:
    series = _series(read_column(decoder, field(form, "values", dict)))
    series.index = read_index(decoder, field(form, "index", dict), len(series))
    series.name = decoder.decode(form.get("name"))
    return series


def _read_values(decoder: Decoder, form: Form) -> Any:
    return _series(read_column(decoder, field(form, "values", dict))).array


def _read_na(_: Decoder, form: Form) -> Any:
    import pandas as pd

    return pd.NaT if form.get("time") else pd.NA


WRITERS: dict[str, tuple[Callable[[Encoder, Any], Any], int]] = {
    "pandas.DataFrame": (_write_frame, _LEVELS),
    "pandas.Series": (_write_series, _LEVELS),
    "pandas.Index": (write_index, _LEVELS),
    "pandas.ExtensionArray": (lambda e, array: tagged("pandas-array", values=write_column(e, _series(array))), _LEVELS),
    "pandas.NAType": (lambda _, value: tagged("na"), 0),
    "pandas.NaTType": (lambda _, value: tagged("na", time=True), 0),
    **{f"pandas.{name}": (_write_scalar, 3) for name in ("Timestamp", "Timedelta", "Period", "Interval")},
}
READERS: dict[str, Callable[[Decoder, Form], Any]] = {
    "dataframe": _read_frame,
    "series": _read_series,
    "index": read_index,
    "pandas-array": _read_values,
    "pandas-scalar": lambda decoder, form: _read_values(decoder, form)[0],
    "na": _read_na,
}
