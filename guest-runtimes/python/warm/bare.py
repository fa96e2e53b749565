"""The smallest image: the runner, and the common standard modules, which cost a run nothing when preloaded."""

import importlib
import traceback

for name in (
    *("abc", "array", "bisect", "cmath", "collections", "contextlib", "copy", "enum", "functools", "heapq"),
    *("itertools", "json", "math", "numbers", "operator", "re", "string", "struct", "textwrap", "time", "traceback"),
    *("types", "typing", "unicodedata", "warnings", "weakref"),
):
    importlib.import_module(name)

# `typing.NamedTuple` imports this when a program, or the shell, first defines one.
importlib.import_module("annotationlib")

# Printing an error imports more modules, and a program that has used up its descriptors could not load them.
for source in "1 / 0", "pritn", "[].apend", "from math import sqr", "x = = 1", "fro x in y: pass":
    try:
        exec(source)
    except Exception as error:
        traceback.format_exception(error)
for name in "_colorize", "difflib", "tokenize":
    importlib.import_module(name)
