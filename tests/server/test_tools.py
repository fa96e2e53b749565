"""Tools that an HTTP client answers, and the routes for a session's files."""

import pytest
from harness import events, eventually, refusal, request, route

STREAM = {"Accept": "text/event-stream"}
WEATHER = {
    "name": "weather",
    "description": 'The weather in a """city""".',
    "input_schema": {
        "type": "object",
        "properties": {
            "days": {"type": "integer", "default": 1},
            "city": {"type": "string", "description": "Its name."},
            "from": {"type": "string"},
            "at": {"$ref": "#/$defs/Place"},
        },
        "required": ["city"],
        "$defs": {"Place": {"properties": {"xy": {"type": "array", "items": {"type": "number"}}}, "required": ["xy"]}},
    },
}


def stream(server, code, session=None, tools=(WEATHER,), **keys):
    return server.http.stream("POST", route(session), json=request(code, tools=list(tools), **keys), headers=STREAM)


def answer(server, call, **body):
    return server.http.post(f"/v1/calls/{call['id']}", json=body)


def converse(server, code, session=None, **keys):
    """Answers each call with its input, and returns the outcome."""
    with stream(server, code, session, result="_", **keys) as response:
        for name, data in events(response):
            if name == "call":
                assert answer(server, data, value=data["input"]).status_code == 204
        assert name == "outcome", data
        return data


def test_calls_overlap_and_may_be_answered_in_any_order(server):
    calls = "weather('Lyon', days=2), weather(city='Oslo')"
    with stream(server, f"import asyncio\nprint(await asyncio.gather({calls}, return_exceptions=True))") as response:
        received = events(response)
        (_, first), (_, second) = next(received), next(received)
        assert (first["name"], first["args"], first["kwargs"]) == ("weather", ["Lyon"], {"days": 2})
        assert first["input"] == {"city": "Lyon", "days": 2}
        for body in {}, {"value": 1, "error": "x"}, {"error": 5}:
            assert answer(server, second, **body).status_code == 400
        assert answer(server, second, error="no such city").status_code == 204
        assert answer(server, second, value=1).status_code == 404
        answer(server, first, value=None)
        *_, (_, outcome) = received
    assert outcome["stdout"] == "[None, HostError('no such city')]\n"
    assert outcome["calls"] == [{"name": "weather", "ok": True}, {"name": "weather", "ok": False}]


@pytest.mark.parametrize(
    "runtime, code",
    [
        ("python", "weather('Lyon')"),
        ("python", "await weather('Lyon', None)"),
        ("python", "import asyncio\nasyncio.run(weather(city='Lyon', at=None))"),
        ("javascript", "await weather({ city: 'Lyon', days: undefined })"),
        ("javascript", "await weather('Lyon')"),
    ],
)
def test_a_program_may_await_a_tool_or_not(server, runtime, code):
    assert converse(server, code, runtime=runtime)["result"] == {"city": "Lyon"}


def test_a_tool_gets_plain_json_and_has_a_signature(server):
    code = "import datetime\nhelp(weather)\nweather('Lyon', from_=datetime.date(2024, 2, 29), at={'xy': (1, 2.5)})"
    outcome = converse(server, code, server.session())
    assert outcome["result"] == {"city": "Lyon", "from": "2024-02-29", "at": {"xy": [1, 2.5]}}
    assert all(text in outcome["stdout"] for text in ("days: int = 1", 'a """city""".', "city: Its name."))


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "missing required argument 'city'"),
        ("5", "argument 'city' must be str, not int"),
        ("'a', city='b'", "multiple values for argument 'city'"),
        ("'a', dyas=2", "unexpected keyword argument 'dyas'; did you mean `days`?"),
        ("'a', 1, 'b', None, 5", "at most 4 positional arguments"),
        ("'a', at={}", "argument 'at' lacks the key \"xy\""),
        ("'a', at={'xy': [1, '2']}", "argument 'at[\"xy\"][1]' must be float, not str"),
    ],
)
def test_a_mistake_never_reaches_the_client(server, arguments, words):
    outcome = converse(server, f"weather({arguments})")
    assert (outcome["error"]["type"], outcome["calls"]) == ("TypeError", []) and words in outcome["error"]["message"]


def test_bad_tools_are_refused(server):
    def refused(*tools):
        return refusal(server.http.post(route(None), json=request("", tools=list(tools)), headers=STREAM))

    assert refusal(server.post("", tools=[WEATHER])) == (409, "Conflict", "tools")
    assert refused({"name": "get-weather"}) == refused(WEATHER, WEATHER) == (400, "InvalidRequest", "tools")
    assert refused({"name": "a", "input_schema": {"type": "string"}})[2] == "tools"
    assert refused({"name": "a", "parameters": {}})[2] == "tools[0].parameters"
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefghij"}} for n in range(9)}
    assert refused({"name": "a", "input_schema": {"$ref": "#/$defs/0", "$defs": levels}})[2] == "tools"


def test_a_program_that_waits_for_its_client_lets_others_run(serve):
    server = serve("--jobs", "1", "--tool-wait", "3")
    with stream(server, "weather('a')\nweather('b')", limits={"timeout_s": 2}) as response:
        received = events(response)
        answer(server, next(received)[1], value=server.run("1 + 1", result="_")["result"])
        (_, call), (_, outcome) = received
    assert outcome["status"] == "TIMEOUT" and outcome["calls"][1] == {
        "name": "weather",
        "ok": False,
        "unanswered": True,
    }
    assert answer(server, call, value=1).status_code == 404

    with stream(server, "weather('a')") as response:
        _, call = next(events(response))
    server.wait_for(running=0)
    eventually(lambda: answer(server, call, value=1).status_code == 404)
    with server.begin("import time; time.sleep(500)"), server.begin("1"):
        server.wait_for(running=1, queued=1)


def test_a_sessions_files(server):
    session = server.session(notebook=True, limits={"disk_mb": 1})
    files = f"/v1/sessions/{session}/files"
    content = b"[" * 200 + bytes(range(256))
    assert server.http.put(f"{files}/in/é 1.bin", content=content).status_code == 204
    assert (
        server.run("open('a.html', 'w').write('<script>')\nlen(open('in/é 1.bin', 'rb').read())", session)["stdout"]
        == "456\n"
    )
    assert server.http.get(files).json() == [{"path": "a.html", "bytes": 8}, {"path": "in/é 1.bin", "bytes": 456}]
    assert server.http.get(f"{files}/in%2F%C3%A9%201.bin").content == content
    page = server.http.get(f"{files}/a.html")
    assert (page.headers["content-type"], page.headers["content-disposition"]) == (
        "application/octet-stream",
        "attachment",
    )

    assert refusal(server.http.put(f"{files}/a.html", content=bytes(2 << 20)))[:2] == (409, "Conflict")
    assert refusal(server.http.put(f"{files}/in", content=b""))[:2] == (409, "Conflict")
    assert refusal(server.http.get(f"{files}/%2E%2E%2Ftmp%2Fx"))[:2] == (400, "InvalidRequest")
    assert server.http.get(f"{files}/a.html").content == b"<script>"
    assert [server.http.delete(f"{files}/a.html").status_code for _ in range(2)] == [204, 404]
    assert server.http.get(f"{files}/a.html").status_code == server.http.get("/v1/sessions/x/files").status_code == 404
