"""The errors of reading and writing."""

import struct
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pandas.api.extensions import no_default

# arro3 may quote whole values of the metadata.
_MAX_CAUSE = 200


class DamagedFileError(OSError, ValueError):
    """pyarrow raises one or the other of these for a damaged file, so a program may catch either."""


@contextmanager
def reading(format_name: str) -> Iterator[None]:
    """Raise whatever goes wrong in parsing a file as a `DamagedFileError`."""
    malformed = ValueError, LookupError, TypeError, ArithmeticError, AttributeError, RuntimeError, struct.error
    try:
        yield
    except DamagedFileError, NotImplementedError:
        raise
    except BaseException as error:
        # arro3 raises plain exceptions, and reports a panic with one that `except Exception` would not catch.
        if not (isinstance(error, malformed) or type(error) is Exception or type(error).__name__ == "PanicException"):
            raise
        cause = textwrap.shorten(str(error), _MAX_CAUSE)
        raise DamagedFileError(f"this is not a {format_name} file, or it is damaged: {cause}") from None


def refuse_options(function: str, **options: object) -> None:
    """Raise an error if any of these options is set."""
    for name, value in options.items():
        if value is not None:
            raise NotImplementedError(f"{function} does not support `{name}` in the sandbox, which has no pyarrow")


def wants_nullable(dtype_backend: Any) -> bool:
    if dtype_backend == "pyarrow":
        raise NotImplementedError("the sandbox has no pyarrow; use dtype_backend='numpy_nullable', or leave it out")
    if dtype_backend is not no_default and dtype_backend != "numpy_nullable":
        raise ValueError(f"dtype_backend {dtype_backend} is invalid, only 'numpy_nullable' and 'pyarrow' are allowed.")
    return dtype_backend is not no_default
