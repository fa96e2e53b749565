"""These tests run against the installed wheel: see scripts/test-python."""

import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import pytest

import fuelbox


class Host:
    """Runs scripts in a process of their own, with a metrics database of their own."""

    def __init__(self, folder):
        self.folder, self.database = folder, folder / "metrics.db"
        self.env = {**os.environ, "FUELBOX_DATABASE_URL": f"sqlite:{self.database}"}

    def run(self, source, *flags):
        script = self.folder / "host.py"
        script.write_text("import fuelbox\n" + textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, *flags, script], env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done

    def statuses(self):
        with closing(sqlite3.connect(self.database)) as database:
            return sorted(status for (status,) in database.execute("SELECT status FROM sandbox_metrics"))


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def forge():
    """Runs a program that sends this JSON as its result, with one buffer."""
    code = (
        "from _fuelbox import hostcall, protocol\n"
        "hostcall.send(protocol.ATTACH, b'data')\n"
        "hostcall.ask(protocol.RESULT, form)"
    )
    return lambda form: fuelbox.run(code, globals={"form": form}, result=None)
