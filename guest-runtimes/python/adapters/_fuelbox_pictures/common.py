"""What the three codecs share."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from PIL import Image


@cache
def library(name: str) -> Any:
    """Import an extension module of imagecodecs. The host compiles each only when it is first imported."""
    with warnings.catch_warnings():
        # Cython notes that `type` has grown since the version of CPython that the wheel is for.
        warnings.filterwarnings("ignore", ".*size changed", RuntimeWarning)
        return importlib.import_module(f"imagecodecs._{name}")


@contextmanager
def as_os_error(message: str) -> Iterator[None]:
    """Raise the libraries' errors as `OSError`, which is what Pillow raises for a damaged file."""
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        raise OSError(f"{message}: {error}") from None


def packed_rows(core: Any, rawmode: str, pixel_bits: int) -> Any:
    """Return the pixels of Pillow's core image in a raw mode, as an array of bytes with one row for each."""
    width, height = core.size
    rows = np.empty((height, (width * pixel_bits + 7) // 8), np.uint8)
    flat, filled, is_done = rows.reshape(-1).data, 0, 0
    encoder = Image._getencoder(core.mode, "raw", rawmode)
    encoder.setimage(core, (0, 0, width, height))
    while not is_done:
        length, is_done, piece = encoder.encode(max(1 << 20, rows.shape[1]))
        flat[filled : filled + length] = piece
        filled += length
    return rows


def as_bytes(pixels: Any) -> Any:
    """Return a flat view of an array's bytes."""
    return np.ascontiguousarray(pixels).reshape(-1).view(np.uint8).data
