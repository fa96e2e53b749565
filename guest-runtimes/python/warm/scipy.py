"""scipy and seaborn."""

import importlib

import numpy as np
from scipy import linalg

for name in (
    *("cluster.hierarchy", "cluster.vq", "constants", "fft", "fftpack", "integrate", "interpolate", "io", "ndimage"),
    *("optimize", "signal", "sparse.csgraph", "sparse.linalg", "spatial", "special", "stats"),
):
    importlib.import_module(f"scipy.{name}")

square = np.random.default_rng(0).random((200, 200))
linalg.solve(square, linalg.blas.dgemm(1, square, square))
importlib.import_module("seaborn")
