"""usage: run_module.py SUITE MODULE REPORT. Runs one module of CPython's tests, natively or in a sandbox.

It adds a line of JSON to the file REPORT as each test starts and as it ends, so that a crash loses nothing. It leaves
out the tests that REPORT already has.
"""

import importlib
import json
import os
import sys
import unittest

suite_folder, module_name, report_path = sys.argv[1:]
sys.path.insert(0, suite_folder)
support = importlib.import_module("test.support")
# The tests that a plain WASI build would skip are run, unless they need a process or a socket.
support.is_wasi = False
support.use_resources = []
support.verbose = 0
importlib.import_module("test.support.threading_helper").can_start_thread = True
# asyncio needs no sockets here.
support.has_socket_support |= module_name == "test_contextlib_async"

# Some modules cannot be imported without names that Python 3.11 had. The tests that use those fail natively too.
REMOVED = {
    "test_configparser": ["configparser.LegacyInterpolation"],
    "test_pathlib": ["pathlib._posix_flavour", "pathlib._windows_flavour"],
    "test_typing": ["typing.no_type_check_decorator"],
}
for owner, _, name in (each.partition(".") for each in REMOVED.get(module_name, ())):
    setattr(importlib.import_module(owner), name, object)
if module_name == "test_typing":
    # It asks for a copy of `typing` without its C module, which is no longer optional.
    importlib.import_module("test.support.import_helper").import_fresh_module = lambda name, **_: __import__(name)
sys.modules["_compression"] = importlib.import_module("compression._common._streams")
importlib.import_module("builtins").__annotations__ = {}

with open(report_path) as earlier:
    done = {json.loads(line)[0] for line in earlier}
report = os.open(report_path, os.O_WRONLY | os.O_APPEND)


def note(test, outcome, detail=""):
    os.write(report, json.dumps([test.id(), outcome, detail[-1500:]]).encode() + b"\n")


class Result(unittest.TestResult):
    def startTest(self, test):
        note(test, "stopped")
        self.failures, self.errors, self.skipped = [], [], []

    def stopTest(self, test):
        if problems := self.failures + self.errors:
            note(test, "failed", problems[0][1])
        elif skipped := [reason for case, reason in self.skipped if case is test]:
            note(test, "skipped", skipped[0])
        else:
            note(test, "passed")


def cases(suite):
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


tests = unittest.defaultTestLoader.loadTestsFromName(f"test.{module_name}")
unittest.TestSuite(test for test in cases(tests) if test.id() not in done).run(Result())
os._exit(0)
