"""SIGKILL in the middle of a write. The CLI's own tests kill a batch, and the building of an image."""

import json
import os
import sqlite3
from contextlib import closing

from machine import MB, is_writing, kill_when, printed


def test_a_kill_during_a_save_leaves_the_last_turn_and_no_litter(user):
    chats = user.folder / "chats"
    chats.mkdir()
    session = "--session", chats / "a.fbs"
    printed(user.run("import os; turn = 1; noise = os.urandom(40 << 20)", *session))
    for written in 1, 10 * MB:
        saving = user.start("run", "--timeout", 100, *session, "-c", "turn = 2")
        kill_when(saving, lambda saving=saving, written=written: is_writing(saving, chats, written))
        assert sorted(os.listdir(chats)) == [".a.fbs.lock", "a.fbs"]
    assert printed(user.run("print(turn, len(noise))", *session)) == f"1 {40 * MB}\n"


def test_a_kill_during_an_install_costs_only_the_entry_under_way(user):
    user.borrow_cache(user.folder / "cache", "bare.image")
    entries = user.cache / "v1"
    for library in entries.glob("*.pack*"):
        library.unlink()
    installing = user.start("run", "-c", "pass")
    kill_when(installing, lambda: is_writing(installing, entries, MB))
    assert list(entries.glob("*.part")) and not list(entries.glob("*.pack"))

    again = user.run("import csv; print(csv.QUOTE_ALL)")
    assert printed(again) == "1\n" and "Compiling" not in again.stderr and "Downloading" not in again.stderr
    assert not list(entries.glob("*.part"))


def test_a_kill_during_an_export_leaves_the_old_one(user):
    exports = user.folder / "exports"
    exports.mkdir()
    (exports / "all.zip").write_text("old")
    exporting = user.start("setup", "--image", "bare", "--export", exports / "all.zip")
    kill_when(exporting, lambda: is_writing(exporting, exports, 1))
    assert {path.name: path.read_text() for path in exports.iterdir()} == {"all.zip": "old"}


def test_a_kill_during_recording_loses_no_row_that_was_stored(user):
    stored = {json.loads(printed(user.run("pass", "--json")))["execution_id"]}
    requests = user.requests(["pass"] * 50_000, metadata={"padding": "x" * 200})

    def is_in_a_transaction():
        with closing(sqlite3.connect(user.home / "metrics.db", timeout=0, isolation_level=None)) as database:
            try:
                seen = {id for (id,) in database.execute("SELECT execution_id FROM sandbox_metrics")}
                stored.update(seen)
                database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return len(stored) > before
        return False

    for _ in range(3):
        before = len(stored)
        kill_when(user.start("batch", requests), is_in_a_transaction)
        assert stored <= user.recorded()
        stored = user.recorded()
    assert json.loads(printed(user.run("pass", "--json")))["execution_id"] in user.recorded()
