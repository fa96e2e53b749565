"""Sessions over HTTP."""

from concurrent.futures import ThreadPoolExecutor

from harness import ENDLESS, eventually, refusal


def test_state_lasts_survives_a_limit_and_forks(server):
    session = server.session()
    server.run("x = 1", session)
    assert server.run("x = 2\nwhile True: pass", session, limits={"fuel": "20M"})["status"] == "CPU_LIMIT"
    branch = server.http.post(f"/v1/sessions/{session}/fork").json()["id"]
    server.run("x += 10", branch)
    assert [server.run("x", each, result="_")["result"] for each in (session, branch)] == [1, 11]
    assert server.http.delete(f"/v1/sessions/{session}").status_code == 204
    assert refusal(server.post("x", session)) == (404, "NotFound", None)
    assert server.run("x", branch, result="_")["result"] == 11


def test_settings_apply_to_every_turn(server):
    outcome = server.run("", server.session(policy="analysis", limits={"memory_mb": 33}, preload=["numpy"]))
    assert (outcome["policy"], outcome["limits"]["memory_mb"], outcome["image"]) == ("analysis", 33, "numpy")
    assert refusal(server.http.post("/v1/sessions", json={"code": ""})) == (400, "InvalidRequest", "code")
    assert refusal(server.http.post("/v1/sessions", json={"limits": {"timeout_s": 601}}))[2] == "limits.timeout_s"


def test_a_valid_turn_that_is_at_odds_with_its_session_is_a_conflict(server):
    session = server.session(policy="agent")
    server.run("", session, files={"file": "", "folder/file": ""})
    for keys, field in [
        ({"files": {"file/below": ""}}, "files"),
        ({"files": {"folder": ""}}, "files"),
        ({"files": {"more": "x" * 9000}, "limits": {"disk_mb": 0.005}}, "files"),
        ({"start_time": "2020-01-01T00:00:00Z"}, "start_time"),
        ({"limits": {"timeout_s": 121}}, "limits.timeout_s"),
    ]:
        assert refusal(server.post("", session, **keys)) == (409, "Conflict", field)


def test_an_id_is_random_and_is_not_in_the_history(server):
    first, second = server.session(), server.http.post("/v1/sessions").json()["id"]
    assert len(bytes.fromhex(first)) == 16
    assert (int(first, 16) ^ int(second, 16)).bit_count() > 30
    record = server.http.get(f"/v1/executions/{server.run('', first)['execution_id']}")
    assert first not in record.text
    assert server.post("", record.json()["session_id"]).status_code == 404


def test_concurrent_turns_take_turns(server):
    session = server.session()
    server.run("import time\nn = 0", session)
    code = "seen = n\ntime.sleep(0.01)\nn = seen + 1"
    with ThreadPoolExecutor(8) as threads:
        counts = threads.map(lambda _: server.run(code, session, result="n")["result"], range(16))
    assert sorted(counts) == list(range(1, 17))


def test_waiting_turns_leave_the_other_threads_free_and_deleting_cancels_them(server):
    session = server.session()
    with server.begin(ENDLESS, session) as running, server.begin(ENDLESS, session):
        server.wait_for(running=1, queued=1)
        assert server.run("print(1)")["stdout"] == "1\n"
        server.http.delete(f"/v1/sessions/{session}")
        server.wait_for(running=0)
        assert b'"CANCELLED"' in running.recv(65536)


def test_the_count_is_capped(serve):
    server = serve("--max-sessions", "2")
    first, _ = server.session(), server.session()
    assert refusal(server.http.post("/v1/sessions")) == (429, "Busy", None)
    assert server.http.post(f"/v1/sessions/{first}/fork").status_code == 429
    server.http.delete(f"/v1/sessions/{first}")
    assert server.http.post("/v1/sessions").status_code == 201


def test_an_idle_session_expires_but_not_during_a_turn(serve):
    server = serve("--session-idle", "2")
    idle, busy = server.session(), server.session()
    with server.begin(ENDLESS, busy):
        eventually(lambda: server.status()["sessions"] == 1)
        assert server.post("", idle).status_code == 404
    assert server.run("", busy)["success"]
    eventually(lambda: server.status()["sessions"] == 0)
    assert server.status()["reserved_memory_mb"] == 0
