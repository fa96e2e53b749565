"""Replaces `ndarray.tofile` and `numpy.fromfile`. The originals duplicate a descriptor, which WASI cannot do."""

import os
from contextlib import nullcontext
from functools import wraps
from typing import Any

from ..hooks import after_import, force_setattr


def _opened(file: Any, mode: str) -> Any:
    return open(file, mode) if isinstance(file, str | bytes | os.PathLike) else nullcontext(file)


def _binary(file: Any) -> Any:
    """Return the binary stream under a file that was opened as text, which is what numpy uses."""
    file.flush()
    return getattr(file, "buffer", file)


@after_import("numpy")
def _patch(np: Any) -> None:
    @wraps(np.ndarray.tofile)
    def tofile(self: Any, /, file: Any, sep: str = "", format: str = "") -> None:
        if self.dtype.hasobject and not sep:
            raise OSError("cannot write object arrays to a file in binary mode")
        items = (format % (item,) if format else str(item) for item in self.flat)
        with _opened(file, "wb") as opened:
            _binary(opened).write(sep.join(items).encode() if sep else self.tobytes())

    @wraps(np.fromfile)
    def fromfile(file: Any, dtype: Any = float, count: int = -1, sep: str = "", offset: int = 0) -> Any:
        with _opened(file, "rb") as opened:
            stream, size = _binary(opened), np.dtype(dtype).itemsize
            if sep:
                return np.fromstring(stream.read(), dtype, sep=sep)[: count if count >= 0 else None]
            if offset:
                stream.seek(offset, os.SEEK_CUR)
            data = bytearray(stream.read(count * size if count >= 0 else -1))
            return np.frombuffer(data, dtype, len(data) // size)

    force_setattr(np.ndarray, "tofile", tofile)
    np.fromfile = fromfile
