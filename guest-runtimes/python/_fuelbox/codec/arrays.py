"""The forms of numpy's arrays and scalars. Data is little-endian and in C order."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Any

from .forms import Form, MalformedError, field, tagged

if TYPE_CHECKING:
    from .core import Decoder, Encoder

# The dtypes that may be made from raw bytes. None of them holds a pointer.
_RAW = (
    r"bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)|[SU][1-9][0-9]{0,8}"
    r"|(datetime|timedelta)64(\[([1-9][0-9]{0,3})?([YMWDhm]|[munpfa]?s)\])?"
)
# The size of an array's data normally bounds its dimensions and item size. An empty array has no data, yet code that
# uses it may allocate memory in proportion to them, so they are bounded by this.
_MAX_EMPTY_BYTES = 1 << 20


def write_array(encoder: Encoder, value: Any) -> Form:
    import numpy as np

    array = np.asarray(value)
    dtype, shape = array.dtype, list(array.shape)
    if dtype.names:
        fields = encoder.encode({name: array[name] for name in dtype.names})
        return tagged("array", dtype="record", shape=shape, fields=fields)
    if dtype.kind not in "biufcmMSU" or not dtype.itemsize:
        return tagged("array", dtype="object", shape=shape, **_write_objects(encoder, array.ravel().tolist()))
    if dtype.char in "gG":
        # The layout of a long double differs between platforms, so it is sent as a double.
        dtype = np.dtype("float64" if dtype.kind == "f" else "complex128")
    flat = np.ascontiguousarray(array, dtype.newbyteorder("<")).reshape(-1)
    name = dtype.str[1:] if dtype.kind in "SU" else dtype.name
    return tagged("array", dtype=name, shape=shape, data=encoder.data(flat.view("uint8").data))


def _write_objects(encoder: Encoder, items: list[Any]) -> dict[str, Any]:
    if set(map(type, items)) == {str}:
        text = "\0".join(items)
        if text.count("\0") == len(items) - 1:
            return {"text": encoder.data(text.encode("utf-8", "surrogatepass"))}
    return {"items": encoder.items(items)}


def _write_masked(encoder: Encoder, value: Any) -> Form:
    import numpy as np

    return {**write_array(encoder, value.data), "mask": write_array(encoder, np.ma.getmaskarray(value))}


def _write_scalar(encoder: Encoder, value: Any) -> Any:
    kind = value.dtype.kind
    if kind in "mM":
        return {**write_array(encoder, value), "scalar": True}
    return encoder.encode(float(value) if kind == "f" else complex(value) if kind == "c" else value.item())


def read_array(decoder: Decoder, form: Form) -> Any:
    name, shape = field(form, "dtype", str), field(form, "shape", list)
    if len(shape) > 64 or not all(type(length) is int and length >= 0 for length in shape):
        raise MalformedError("`shape` must be a list of at most 64 lengths")
    if name == "record":
        array = _read_records(decoder, form, tuple(shape))
    else:
        array = _read_objects(decoder, form) if name == "object" else _read_raw(decoder, form, name)
    if array.size != prod(shape):
        raise MalformedError(f"its {array.size} elements do not make the shape {shape}")
    if not (array.size or decoder.trusted) and prod(filter(None, shape)) * array.itemsize > _MAX_EMPTY_BYTES:
        raise MalformedError("an empty array cannot have such large dimensions or items")
    return array.reshape(shape)


def _read_raw(decoder: Decoder, form: Form, name: str) -> Any:
    import numpy as np

    if not re.fullmatch(_RAW, name):
        raise MalformedError(f"{name!r:.40} is not a dtype such as int64, float64, bool, datetime64[ns] or U10")
    flat = np.frombuffer(decoder.data(field(form, "data", dict)), "<" + np.dtype(name).str[1:])
    if name == "bool":
        return flat.view("uint8") != 0
    if name[0] == "U" and flat.view("<u4").max(initial=0) > 0x10FFFF:
        raise MalformedError("its text has a character beyond Unicode")
    return flat


def _read_objects(decoder: Decoder, form: Form) -> Any:
    import numpy as np

    if "text" in form:
        items = decoder.data(field(form, "text", dict)).decode("utf-8", "surrogatepass").split("\0")
    else:
        items = decoder.items(field(form, "items", list))
    return np.fromiter(items, object, len(items))


def _read_records(decoder: Decoder, form: Form, shape: tuple[int, ...]) -> Any:
    import numpy as np

    fields = {name: read_array(decoder, each) for name, each in field(form, "fields", dict).items()}
    if not fields or any(array.shape[: len(shape)] != shape for array in fields.values()):
        raise MalformedError("`fields` must hold arrays of its shape")
    records = np.empty(shape, [(name, array.dtype, array.shape[len(shape) :]) for name, array in fields.items()])
    for name, array in fields.items():
        records[name] = array
    return records


def _read(decoder: Decoder, form: Form) -> Any:
    import numpy as np

    array = read_array(decoder, form)
    if "mask" in form:
        mask = read_array(decoder, form["mask"])
        if mask.shape != array.shape:
            raise MalformedError("`mask` must have its shape")
        return np.ma.MaskedArray(array, mask)
    return array[()] if form.get("scalar") else array


WRITERS: dict[str, tuple[Callable[[Encoder, Any], Any], int]] = {
    "numpy.ndarray": (write_array, 2),
    "numpy.MaskedArray": (_write_masked, 2),
    "numpy.generic": (_write_scalar, 0),
}
READERS: dict[str, Callable[[Decoder, Form], Any]] = {"array": _read}
