"""Arrow's arrays, held in numpy's."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

# A type is named by its format string in Arrow's C data interface.
NUMBERS = {
    **{"c": "int8", "s": "int16", "i": "int32", "l": "int64", "C": "uint8", "S": "uint16", "I": "uint32"},
    **{"L": "uint64", "e": "float16", "f": "float32", "g": "float64"},
}
TEXT, BINARY, LISTS = ("u", "U", "vu"), ("z", "Z", "vz"), ("+l", "+L", "+m")
TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}


@dataclass
class Column:
    """An array with its field. A schema is a list of empty ones, and a table is a struct."""

    format: str
    length: int = 0
    # Which items are not null, or None if all are.
    valid: Any = None
    # An item for each row, or the bytes of strings. With a dictionary, these are indices into it.
    values: Any = None
    # For strings and lists: where each item starts in `values` or in the child, and where the last one ends.
    offsets: Any = None
    children: list[Column] = field(default_factory=list)
    dictionary: Column | None = None
    ordered: bool = False
    name: str = ""
    nullable: bool = True
    metadata: dict[str, str] = field(default_factory=dict)


def item_dtype(format: str) -> Any:
    """Return the type of the items in `values`, if they have a fixed size."""
    if format in NUMBERS:
        return np.dtype(NUMBERS[format])
    if format in ("tdD", "tts", "ttm"):
        return np.dtype("int32")
    if format.startswith(("td", "tt", "ts", "tD")):
        return np.dtype("int64")
    if format.startswith("w:"):
        return np.dtype(f"V{int(format[2:])}")
    if format.startswith("d:"):
        return np.dtype(f"V{decimal_parameters(format)[2] // 8}")
    return None


def decimal_parameters(format: str) -> tuple[int, int, int]:
    """Return a decimal type's precision, scale and number of bits."""
    precision, scale, *bits = map(int, format[2:].split(","))
    return precision, scale, bits[0] if bits else 128


def with_offsets(format: str, lengths: list[int], **parts: Any) -> Column:
    """Return a column of strings or lists whose items have these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return Column(format, len(lengths), offsets=offsets, **parts)


def concatenate(parts: list[Column]) -> Column:
    """Join columns of one type. Their dictionaries are joined too, so the result's may repeat a value."""
    first = parts[0]
    if len(parts) == 1:
        return first
    joined = replace(first, length=sum(part.length for part in parts))
    if any(part.valid is not None for part in parts):
        masks = [np.ones(part.length, bool) if part.valid is None else part.valid for part in parts]
        joined.valid = np.concatenate(masks)
    joined.children = [concatenate(list(same)) for same in zip(*(part.children for part in parts), strict=True)]
    if first.offsets is not None:
        starts = _starts([part.children[0].length if part.children else len(part.values) for part in parts])
        pieces = [part.offsets[1:] + start for part, start in zip(parts, starts, strict=True)]
        joined.offsets = np.concatenate([first.offsets[:1], *pieces])
    if first.dictionary:
        dictionaries = [part.dictionary for part in parts if part.dictionary]
        starts = _starts([dictionary.length for dictionary in dictionaries])
        joined.dictionary = concatenate(dictionaries)
        joined.values = np.concatenate([p.values.astype(np.int32) + s for p, s in zip(parts, starts, strict=True)])
    elif first.values is not None:
        joined.values = np.concatenate([part.values for part in parts])
    return joined


def _starts(lengths: list[int]) -> list[int]:
    return [0, *np.cumsum(lengths[:-1]).tolist()]
