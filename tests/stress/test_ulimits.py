"""Under `ulimit -v`, at every size, each command works or says that it is the cause."""

import json

import pytest
from machine import MB, printed, refused

PROGRAMS = {
    "trivial": "print('done')",
    "files": "open('f', 'wb').writelines([bytes(range(256)) * 4096] * 40); print('done')",
    "threads": """
import threading
go = threading.Event()
for _ in range(20): threading.Thread(target=go.wait).start()
go.set(); print('done')""",
}


def works(user, code, megabytes, *flags):
    done = user.run(code, *flags, **{"as": megabytes * MB})
    if done.returncode:
        refused(done, "ulimit -v")
    else:
        assert "done" in done.stdout
    return not done.returncode


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_a_run_works_or_names_the_cap(user, code):
    """Halving tries many caps near the edge, where the last and smallest allocations are the ones to fail."""
    low, high = 4096, 8192
    assert works(user, code, high) and not works(user, code, low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if works(user, code, middle) else (middle, high)


def test_a_cap_too_low_to_load_the_guest_is_named(user):
    assert not any(works(user, "pass", megabytes) for megabytes in range(100, 900, 50))


def test_a_session_keeps_exactly_the_turns_that_succeeded(user):
    printed(user.run("turns = 0", "--session", "a.fbs"))
    turn = "turns += 1; print('done')"
    succeeded = sum(works(user, turn, megabytes, "--session", "a.fbs") for megabytes in range(4400, 7400, 300))
    assert 0 < succeeded < 10
    assert printed(user.run("print(turns)", "--session", "a.fbs")) == f"{succeeded}\n"


def test_room_for_one_sandbox_is_enough_for_any_number_in_turn(user):
    requests = user.requests(["pass", "import random", "import numpy"] * 2)
    printed(user.fuelbox("batch", requests))
    outcomes = printed(user.fuelbox("batch", requests, "-j", 1, **{"as": 8000 * MB})).splitlines()
    assert [json.loads(line)["status"] for line in outcomes] == ["SUCCESS"] * 6


def test_a_batch_answers_the_lines_that_find_no_room(user):
    done = user.fuelbox("batch", user.requests(["import time; time.sleep(0.5)"] * 3), "-j", 3, **{"as": 8000 * MB})
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    errors = [answer["engine_error"] for answer in answers if answer.get("status") != "SUCCESS"]
    assert done.returncode == 125 and len(answers) == 3 and errors
    assert all(error["type"] == "HostFault" and "ulimit -v" in error["message"] for error in errors)


def test_a_low_default_for_open_files_does_not_reach_the_program(user):
    (user.folder / "f").touch()
    code = "print(len([open('/f') for _ in range(100)]))"
    assert printed(user.run(code, "--mount", "f::/f", nofile=(50, 1000))) == "100\n"
