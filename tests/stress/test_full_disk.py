"""Each place that Fuelbox writes to runs out of room: on a small tmpfs, and under `ulimit -f`."""

import json
import os

import pytest
from machine import MB, printed, refused

NOISE = "import os; noise = os.urandom(12 << 20)"


@pytest.fixture(params=["tmpfs", "ulimit"])
def cramped(request, user):
    """A folder, and a function that leaves so many bytes there and gives the ulimits and the cause to expect."""
    if request.param == "ulimit":
        (user.folder / "disk").mkdir()
        return user.folder / "disk", lambda room: ({"fsize": room} if room else {}, "File too large")
    disk = request.getfixturevalue("disk")(200)
    return disk.folder, lambda room: (disk.fill(room) if room else disk.free(), ({}, "No space left"))[1]


def test_an_install_names_the_cause_and_goes_on_once_there_is_room(user, cramped):
    folder, leave = cramped
    user.borrow_cache(folder, "bare.image")
    ulimits, cause = leave(MB)
    refused(user.run("import random", **ulimits), cause, str(folder), "ulimit -f" if ulimits else "Free about")
    assert not list(folder.glob("v1/*.part"))
    leave(None)
    assert printed(user.run("import random; print(4)")) == "4\n"


def test_a_save_fails_and_leaves_the_turn_before(user, disk):
    chats = disk(30)
    session = "--session", chats.folder / "a.fbs"
    printed(user.run("turn = 1", *session))
    chats.fill(leaving=MB)
    refused(user.run("turn = 2", *session), "cannot save", "No space left", "as it was")
    assert sorted(os.listdir(chats.folder)) == [".a.fbs.lock", "a.fbs", "ballast"]
    chats.free()
    assert printed(user.run("print(turn)", *session)) == "1\n"


def test_loading_a_session_names_the_cache_if_that_is_what_is_full(user, cramped):
    folder, leave = cramped
    user.borrow_cache(folder, ".image")
    printed(user.run(NOISE, "--session", "a.fbs"))
    ulimits, cause = leave(MB)
    refused(user.run("pass", "--session", "a.fbs", **ulimits), cause, f"the cache in {folder}")
    leave(None)
    assert printed(user.run("print(len(noise))", "--session", "a.fbs")) == f"{12 * MB}\n"


@pytest.mark.parametrize("loaded", [False, True])
def test_a_session_that_cannot_use_the_cache_stays_in_memory(user, disk, loaded):
    """A session that was loaded has a file there already, which cannot grow."""
    user.borrow_cache(disk(45).folder, ".image")
    if loaded:
        printed(user.run("pass", "--session", "a.fbs"))
    done = user.run(NOISE, "--session", "a.fbs")
    assert done.returncode == 0 and "keeping a session in memory" in done.stderr, done
    user.borrow_cache(user.folder / "roomy", ".image")
    assert printed(user.run("print(len(noise))", "--session", "a.fbs")) == f"{12 * MB}\n"


def test_an_image_on_a_full_tmpfs_can_still_be_read(user, disk):
    cache = disk(100)
    user.borrow_cache(cache.folder, "bare.image")
    printed(user.run("import random"))
    cache.fill()
    assert printed(user.run("import random; print(len(bytes(500_000)))")) == "500000\n"


def test_a_batch_stops_and_resumes_without_losing_an_outcome(user, cramped):
    folder, leave = cramped
    batch = "batch", user.requests(["print('x' * 10_000)"] * 100), "--output", folder / "out.jsonl", "--no-record"
    ulimits, cause = leave(MB // 2)
    refused(user.fuelbox(*batch, **ulimits), "cannot write the outcomes", cause)
    written = (folder / "out.jsonl").read_text().rpartition("\n")[0]
    leave(None)
    printed(user.fuelbox(*batch, "--resume"))
    whole = (folder / "out.jsonl").read_text()
    assert written and whole.startswith(written)
    assert [json.loads(line)["id"] for line in whole.splitlines()] == list(range(100))


def test_out_dir_keeps_the_old_file(user, cramped):
    folder, leave = cramped
    (folder / "report").write_text("old")
    ulimits, cause = leave(MB)
    refused(user.run("open('report', 'w').write('x' * (2 << 20))", "--out-dir", folder, **ulimits), "report", cause)
    leave(None)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"report": "old"}


def test_a_program_that_fills_a_mount_gets_an_error_of_its_own(user, cramped):
    folder, leave = cramped
    ulimits, cause = leave(MB)
    done = user.run("open('/m/f', 'w').write('x' * (2 << 20))", "--mount", f"{folder}::/m::rw", **ulimits)
    assert done.returncode == 1 and "OSError" in done.stderr and cause in done.stderr, done


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_that_cannot_be_written_is_an_error(user, flags):
    with open("/dev/full", "w") as full:
        refused(user.run("print(1)", *flags, stdout=full), "cannot write", "No space left")


def test_recording_warns_and_keeps_its_rows_while_programs_go_on(user, cramped):
    user.home, leave = cramped

    def batch(count, **ulimits):
        done = user.fuelbox("batch", user.requests(["pass"] * count, metadata={"padding": "x" * 2000}), **ulimits)
        outcomes = [json.loads(line) for line in printed(done).splitlines()]
        assert [outcome["status"] for outcome in outcomes] == ["SUCCESS"] * count
        return {outcome["execution_id"] for outcome in outcomes}, done.stderr

    before, _ = batch(5)
    _, said = batch(200, **leave(4096)[0])
    assert "rows are being lost" in said, said
    leave(None)
    after, said = batch(5)
    assert before | after <= user.recorded() and not said
