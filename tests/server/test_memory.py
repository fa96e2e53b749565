"""The server's resident memory stays within its bound, whatever clients and programs do, and falls back."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import ENDLESS, events, eventually, refusal, request

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

BASE_MB = 640
FLOOD = "import os\nwhile True: os.write(1, b'\\1' * 65535 + b'\\xff')"
RECURSE = "import json\ntry: json.loads('[' * 1_000_000)\nexcept (RecursionError, ValueError): pass"


def memory_mb(server, key="RssAnon"):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split(f"{key}:")[1].split()[0]) / 1024


def test_output_is_reserved_and_a_large_answer_is_not_held_in_memory(serve):
    server = serve("--total-memory", "170M")
    before = memory_mb(server, "VmHWM")
    limits = {"memory_mb": 1, "disk_mb": 0, "output_kb": 8 << 10}
    outcome = server.run(FLOOD, limits=limits)
    assert (outcome["status"], len(outcome["stdout"]), outcome["stdout"][-2:]) == ("OUTPUT_LIMIT", 8 << 20, "\1\ufffd")
    streamed = server.http.post(
        "/v1/executions", json=request(FLOOD, limits=limits), headers={"Accept": "text/event-stream"}
    )
    assert dict(events(streamed))["outcome"]["stdout"] == outcome["stdout"]
    # Each answer has 60 MB.
    assert memory_mb(server, "VmHWM") - before < 80

    with server.begin(ENDLESS, limits=limits | {"output_kb": 100 << 10}):
        server.wait_for(running=1)
        assert server.status()["reserved_memory_mb"] == 161
    assert refusal(server.post("", limits=limits | {"output_kb": 110 << 10}))[::2] == (400, "limits.output_kb")


def test_queued_bodies_are_charged_what_they_take_and_their_memory_comes_back(serve):
    server = serve("--jobs", "1", "--total-memory", "256M")
    nested = json.loads('{"a":' * 50 + "0" + "}" * 50)
    with server.begin(ENDLESS):
        server.wait_for(running=1)
        with server.begin("", globals={"x": [nested] * 19_000}), server.begin("", globals={"x": [nested] * 19_000}):
            server.wait_for(running=1, queued=2)
            assert refusal(server.post("", globals={"x": [nested] * 19_000})) == (429, "Busy", None)
            assert memory_mb(server, "VmHWM") < BASE_MB
    eventually(lambda: memory_mb(server) < 60)


def test_sessions_do_not_keep_the_stacks_of_their_turns(serve):
    server = serve()
    for _ in range(8):
        assert server.run(RECURSE.replace("1_000_000", "20_000"), server.session())["success"]
    assert memory_mb(server) < 8 * 5 + 20


def test_programs_whose_stacks_would_pass_the_bound_are_cancelled_and_others_are_not(serve):
    server = serve("--jobs", "24", "--total-memory", "300M")
    limits = {"memory_mb": 10, "disk_mb": 0, "output_kb": 1, "timeout_s": 100}
    peak, done = [0.0], threading.Event()

    def sample():
        while not done.wait(0.005):
            peak[0] = max(peak[0], memory_mb(server))

    with ThreadPoolExecutor(24) as pool:
        pool.submit(sample)
        modest = pool.submit(server.run, "import time; time.sleep(4)", limits=limits)
        server.wait_for(running=1)
        greedy = [pool.submit(server.post, f"{RECURSE}\nimport time; time.sleep(4)", limits=limits) for _ in range(22)]
        errors = [each.result().json().get("error") for each in greedy]
        done.set()
    assert modest.result()["success"] and peak[0] < 1.25 * 300 + BASE_MB
    assert any(error and "the server ran short of memory" in error["message"] for error in errors)


def test_one_session_cannot_fill_the_queue(serve):
    server = serve("--jobs", "2", "--queue", "4")
    session = server.session()
    with server.begin(ENDLESS, session), server.begin("", session), server.begin("", session):
        server.wait_for(running=1, queued=2)
        assert refusal(server.post("", session)) == (429, "Busy", None)
        assert server.run("", server.session())["success"]
