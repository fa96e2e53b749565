"""numpy, with the buffer that OpenBLAS takes at the first matrix product."""

import importlib

import numpy as np

for name in "char", "fft", "lib.recfunctions", "ma", "polynomial", "rec", "strings", "testing", "typing":
    importlib.import_module(f"numpy.{name}")

square = np.random.default_rng(0).random((200, 200))
repr(np.linalg.inv(square @ square))
repr((np.unique(np.arange(3)), np.median(square), np.percentile(square, 5)))
