"""Gives pandas Parquet and Feather without pyarrow.

The code is in `adapters/_fuelbox_arrow`. It is imported only when a file needs it, since it may have to be fetched.
"""

import sys
from functools import wraps
from importlib import import_module
from typing import Any

from ..hooks import after_import


@after_import("pandas.io.parquet")
def _add_parquet(module: Any) -> None:
    def get_engine(engine: str) -> Any:
        # A program that names an engine wants the file read or written, and the result is pyarrow's.
        if engine not in ("auto", "pyarrow", "fastparquet"):
            raise ValueError("engine must be one of 'pyarrow', 'fastparquet'")
        return import_module("_fuelbox_arrow").parquet

    module.get_engine = get_engine


@after_import("pandas.io.feather_format")
def _add_feather(module: Any) -> None:
    @wraps(module.read_feather)
    def read_feather(*args: Any, **kwargs: Any) -> Any:
        return import_module("_fuelbox_arrow").feather.read(*args, **kwargs)

    @wraps(module.to_feather)
    def to_feather(*args: Any, **kwargs: Any) -> None:
        import_module("_fuelbox_arrow").feather.write(*args, **kwargs)

    module.read_feather, module.to_feather = read_feather, to_feather


@after_import("pytz")
def _introduce_pytz(pytz: Any) -> None:
    """pandas looks for pytz once, as it is imported, and would otherwise take its zones for dateutil's."""
    for name in "pandas._libs.tslibs.timezones", "pandas.io._util":
        if name in sys.modules:
            vars(sys.modules[name])["pytz"] = pytz
