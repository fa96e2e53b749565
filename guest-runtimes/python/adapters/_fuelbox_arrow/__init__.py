"""Parquet and Feather for pandas, with the results that pyarrow gives. `_fuelbox/compat/tables.py` installs them.

The arro3 wheels code and compress the data. The rest is here:

- `parquet` and `feather` take pandas' calls, and `parquet_reader` and `parquet_writer` handle one Parquet file.
- `frames`, `decode` and `encode` convert between pandas and Arrow's arrays, which `column` holds.
- `c_data` takes arrays from arro3, and `ipc` gives it arrays.
- `thrift` and `flatbuffers` read and write the two formats' metadata.
"""

# They are imported together, so that a saved session never mixes the modules of two releases.
from . import feather, parquet

__all__ = ["feather", "parquet"]
