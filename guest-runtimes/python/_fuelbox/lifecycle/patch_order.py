"""The order in which import hooks apply to a library that has more than one."""

from ..compat import (
    cjk_fonts,
    event_loop,
    fast_decimal,
    mapped_files,
    maxsize,
    pictures,
    plots,
    posix_functions,
    shims,
    tables,
    timers,
    unavailable,
)
from ..compat.int64 import libraries as int64_libraries
from ..compat.int64 import random as int64_random
from ..compat.int64 import results as int64_results
from ..compat.int64 import types as int64_types
from ..compat.multiprocessing import pipes, processes, shared
from ..libc import errors, locales, time_zone
from . import randomness, stale_state

# Every module that uses `hooks.after_import`; booting fails if one is missing. The hooks of one module apply in the
# order of its source. The comments name the libraries that several modules patch.
PATCH_ORDER = (
    errors,
    locales,
    time_zone,  # time
    unavailable,  # os
    posix_functions,  # os
    mapped_files,
    event_loop,
    fast_decimal,
    stale_state,
    int64_libraries,  # numpy
    int64_results,  # numpy, where it wraps the `bincount` of `int64_libraries`
    int64_random,  # random, numpy.random
    int64_types,
    pictures,
    plots,
    cjk_fonts,
    tables,
    randomness,  # random, numpy.random, joblib._multiprocessing_helpers
    maxsize,
    pipes,
    processes,  # multiprocessing.context, joblib._multiprocessing_helpers
    shared,  # multiprocessing.context
    timers,  # os, time
    shims,
)
