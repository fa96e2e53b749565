"""The larger modules of the standard library."""

import importlib

for name in (
    *("argparse", "asyncio", "base64", "calendar", "concurrent.futures.thread", "csv", "dataclasses", "datetime"),
    *("decimal", "difflib", "doctest", "fractions", "glob", "gzip", "hashlib", "hmac", "inspect", "logging"),
    *("multiprocessing", "pathlib", "pickle", "pprint", "queue", "random", "secrets", "shutil", "signal", "sqlite3"),
    *("statistics", "tempfile", "threading", "timeit", "unittest", "unittest.mock", "urllib.parse", "uuid"),
    *(
        "zipfile",
        "zoneinfo",
        "_strptime",
        "multiprocessing.pool",
        "multiprocessing.queues",
        "multiprocessing.synchronize",
    ),
    *("concurrent.futures.process", "urllib.request", "encodings.utf_8_sig", "encodings.latin_1", "encodings.ascii"),
):
    importlib.import_module(name)
