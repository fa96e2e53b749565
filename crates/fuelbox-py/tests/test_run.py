import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import pytest

import fuelbox


def test_an_outcome_has_the_last_expression_and_all_that_the_program_left():
    out = fuelbox.run("print('hi')\nopen('a.bin', 'wb').write(b'\\xff')\nx + 1", globals={"x": 2}, id=7)
    assert (out.status, out.success, out.exit_code, out.error) == ("SUCCESS", True, 0, None)
    assert (out.stdout, out.result, out.files, out.id) == ("hi\n", 3, {"a.bin": b"\xff"}, 7)
    assert out.metrics.fuel > 0
    assert repr(out) == "Outcome(status='SUCCESS', stdout='hi\\n', result=3)"
    assert pickle.loads(pickle.dumps(out)).to_dict() == out.to_dict()


def test_every_key_of_the_json_is_an_attribute():
    out = fuelbox.run("bytes(90)", profile=True)
    keys = json.loads(json.dumps(out.to_dict()))
    assert keys["result"] == {"$fuelbox": "bytes", "base64": "A" * 120}
    assert [key for key in keys if not hasattr(out, key)] == []


def test_a_failure_is_an_outcome():
    out = fuelbox.run("x = 1\n1 / 0")
    assert (out.status, out.error.type, out.error.line) == (fuelbox.Status.FAILURE, "ZeroDivisionError", 2)


def test_a_shell_command():
    code = "cat - a > b; python -c 'print(double(21))'; echo $K $1"
    inputs = {"stdin": b"\xfe", "files": {"a": b"\xff"}, "env": {"K": "v"}, "args": ["x"]}
    out = fuelbox.run(code, runtime="shell", functions={"double": lambda n: 2 * n}, **inputs)
    assert (out.stdout, out.files, out.result) == ("42\nv x\n", {"b": b"\xfe\xff"}, None)


def test_inputs(tmp_path):
    (tmp_path / "c").write_bytes(b"\x00c")
    code = """
import os, sys, time
sys.stdout.buffer.write(sys.stdin.buffer.read())
seen = [sys.argv[1:], os.environ['K'], [open(name, 'rb').read() for name in 'abcd'], int(time.time())]
"""
    files = {"a": "é", "b": b"\xff", "c": tmp_path / "c", "d": {"base64": "ZA=="}}
    start = datetime(2001, 9, 9, 1, 46, 40, tzinfo=timezone.utc)
    out = fuelbox.run(code, stdin=b"\xfe", args=["x"], env={"K": "v"}, files=files, start_time=start, result="seen")
    assert out.result == [["x"], "v", ["é".encode(), b"\xff", b"\x00c", b"d"], 1_000_000_000]
    assert (out.stdout, out.stdout_bytes) == ("\ufffd", b"\xfe")


@pytest.mark.parametrize(
    ("code", "limit", "status"),
    [
        ("while True: pass", {"timeout_s": 0.2}, "TIMEOUT"),
        ("while True: pass", {"fuel": "50M"}, "CPU_LIMIT"),
        ("while True: pass", {"limits": {"fuel": 50_000_000}}, "CPU_LIMIT"),
        ("x = bytearray(20 << 20)", {"memory_mb": 10}, "MEMORY_LIMIT"),
        ("print('x' * 5000)", {"output_kb": 1}, "OUTPUT_LIMIT"),
        ("open('f', 'wb').write(bytes(2 << 20))", {"disk_mb": 1}, "DISK_LIMIT"),
        ("import os", {"policy": "analysis"}, "POLICY_VIOLATION"),
    ],
)
def test_limits(code, limit, status):
    assert fuelbox.run(code, **limit).status == status


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"timeout": 1}, "did you mean `timeout_s`"),
        ({"timeout_s": 1e6}, "timeout_s"),
        ({"timeout_s": float("nan")}, "`limits`"),
        ({"policy": "agnet"}, "agent"),
        ({"args": [1]}, "args"),
        ({"globals": {1: 2}}, "`globals` must be a dict"),
        ({"metadata": {"when": object()}}, "`metadata`: object is not JSON"),
        ({"mounts": "data::/data"}, "`mounts` must be a list"),
        ({"mounts": ["data:/data"]}, "double colons"),
        ({"functions": [len]}, "`functions` must map"),
        ({"on_stdout": "file"}, "must be callables"),
    ],
)
def test_a_bad_request_raises_and_names_the_cause(keywords, message):
    with pytest.raises(fuelbox.FuelboxError, match=message):
        fuelbox.run("1", **keywords)


def test_a_policy_file_mounts_and_packages(tmp_path):
    for folder in "data", "out", "site":
        (tmp_path / folder).mkdir()
    (tmp_path / "mine.toml").write_text('extends = "default"\n[limits]\nmemory_mb = 33\n')
    (tmp_path / "data/in.txt").write_text("in")
    (tmp_path / "site/shout.py").write_text("def it(text): return text.upper()")
    out = fuelbox.run(
        "import shout\nopen('/out/o', 'w').write(shout.it(open('/data/in.txt').read()))\nopen('/data/new', 'w')",
        policy=tmp_path / "mine.toml",
        mounts=[f"{tmp_path / 'data'}::/data", fuelbox.Mount(tmp_path / "out", "/out", writable=True)],
        packages=[tmp_path / "site"],
    )
    assert (out.policy, out.limits["memory_mb"], out.error.line) == ("mine", 33, 3)
    assert (tmp_path / "out/o").read_text() == "IN"


def test_requirements_are_installed_for_a_run_a_session_and_a_plugin(tmp_path):
    code = "import humanize\nhumanize.intword(2_500_000)"
    assert fuelbox.run(code).error.type == "ModuleNotFoundError"
    assert fuelbox.run(code, requirements=["humanize"]).result == "2.5 million"
    with fuelbox.Session(requirements=["humanize"]) as session:
        assert session.run(code).result == "2.5 million"
    (tmp_path / "plugin.toml").write_text('entry = "main.py"')
    (tmp_path / "main.py").write_text("from humanize import intword\ndef say(number): return intword(number)")
    with fuelbox.Plugin(tmp_path, requirements=["humanize"]) as plugin:
        assert plugin.call("say", 2_500_000).result == "2.5 million"
    with pytest.raises(fuelbox.FuelboxError, match="must be a list"):
        fuelbox.run(code, requirements="faker")


def test_output_reaches_callbacks_on_the_callers_thread_while_the_program_runs():
    heard, errors, printed = [], [], threading.Event()

    def on_stdout(text):
        heard.append((text, threading.current_thread()))
        printed.set()

    code = "import os\nos.write(1, b'a\\xc3')\nos.write(2, b'!')\nassert wait()\nos.write(1, b'\\xa9\\xc3')"
    wait = {"wait": lambda: printed.wait(30)}
    out = fuelbox.run(code, on_stdout=on_stdout, on_stderr=errors.append, functions=wait, timeout_s=60)
    assert out.success
    assert ("".join(text for text, _ in heard), errors) == ("aé\ufffd", ["!"])
    assert {thread for _, thread in heard} == {threading.current_thread()}


def test_an_exception_in_a_callback_stops_the_program():
    with fuelbox.Session(timeout_s=600) as session:
        with pytest.raises(ZeroDivisionError):
            session.run("x = 1\nprint(x)\nwhile True: pass", on_stdout=lambda _: 1 / 0)
        assert session.run("x").error.type == "NameError"


def test_threads_run_side_by_side(tmp_path):
    # Each waits for the other's file, so neither can hold the GIL.
    code = "import os, time\nopen(f'/m/{me}', 'w').close()\nwhile not os.path.exists(f'/m/{1 - me}'): time.sleep(0.01)"

    def meet(me):
        return fuelbox.run(code, globals={"me": me}, mounts=[f"{tmp_path}::/m::rw"], timeout_s=60).status

    with ThreadPoolExecutor() as pool:
        other = pool.submit(meet, 1)
        assert (meet(0), other.result()) == ("SUCCESS", "SUCCESS")


def test_run_many_keeps_the_order_and_lets_a_request_override_the_keywords():
    requests = [{"code": "double(n)", "globals": {"n": n}} for n in range(30)]
    requests += ["'text'", {"code": "1", "limits": {"memory_mb": 7}, "policy": "agent"}]
    outcomes = fuelbox.run_many(iter(requests), jobs=3, memory_mb=20, functions={"double": lambda n: 2 * n})
    assert [out.result for out in outcomes] == [*range(0, 60, 2), "text", 1]
    assert [(out.limits["memory_mb"], out.policy) for out in outcomes[-2:]] == [(20, "default"), (7, "agent")]
    assert fuelbox.run_many([]) == []


def test_run_many_names_a_bad_request():
    requests = ["1", {"cod": "2"}, {"code": 3}, {"code": "4", "policy": "none"}, "5"]
    with pytest.raises(fuelbox.InvalidRequestError, match=r"request 1: .*`code`"):
        fuelbox.run_many(requests)
    first, *errors, last = fuelbox.run_many(requests, return_exceptions=True)
    assert (first.result, last.result) == (1, 5)
    assert [str(error)[:10] for error in errors] == ["request 1:", "request 2:", "request 3:"]


def test_a_notebook_gets_plots_and_text_as_text():
    code = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nprint('<script>')\nraise ValueError('<img src=x>')"
    out = fuelbox.run(code, timeout_s=60)
    page = out._repr_html_()
    assert "&lt;script&gt;" in page and "ValueError: &lt;img src=x&gt;" in page
    assert "<script" not in page and page.count("<img") == 1 and "base64,iVBOR" in page
    assert out.displays[0]._repr_png_().startswith(b"\x89PNG")
    assert "&lt;b&gt;" in fuelbox.run("'<b>'")._repr_html_()
    assert "CpuLimitError" in fuelbox.run("while True: pass", fuel="10M")._repr_html_()


def test_the_command_is_installed():
    command = [Path(sys.executable).with_name("fuelbox"), "run", "-c", "print(input()); exit(3)"]
    done = subprocess.run(command, input="hi", capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("hi\n", 3)


def test_the_package_is_typed_and_the_docs_show_the_example():
    assert Path(fuelbox.__file__).with_name("py.typed").exists()
    root = Path(__file__).parents[3]
    example = (root / "examples/three_turns.py").read_text().split("\n\n", 1)[1]
    assert example in (root / "docs/python-package.md").read_text()


def test_a_policy_and_a_package_are_read_once_and_can_be_pickled(tmp_path):
    (tmp_path / "tools").mkdir()
    module = tmp_path / "tools" / "answer.py"
    module.write_text("value = 1")
    package = fuelbox.Package(tmp_path / "tools")
    policy = fuelbox.Policy.from_toml("runtimes = ['python']\nlimits.memory_mb = 50", name="mine")
    module.write_text("value = 2")

    outcome = fuelbox.run("import answer; answer.value", packages=[package], policy=policy)
    assert (outcome.result, outcome.policy, outcome.limits["memory_mb"]) == (1, "mine", 50)
    assert (policy.name, policy.limits["memory_mb"], fuelbox.Policy("agent").max_limits["timeout_s"]) == (
        "mine",
        50,
        120,
    )
    with pytest.raises(fuelbox.InvalidRequestError, match="does not allow the runtime `javascript`"):
        fuelbox.run("1", runtime="javascript", policy=policy)
    with pytest.raises(fuelbox.InvalidPolicyError, match="did you mean `limits`"):
        fuelbox.Policy.from_toml("limit.memory_mb = 5")

    package, policy = pickle.loads(pickle.dumps((package, policy)))
    outcome = fuelbox.run("import answer; answer.value", packages=[package], policy=policy)
    assert (outcome.result, outcome.policy) == (2, "mine")


def test_an_outcome_gives_the_json_of_the_command_and_is_read_back_from_it():
    code = "import sys; sys.stdout.buffer.write(b'a\\xff'); print('é', file=sys.stderr); open('f', 'w').write('x'); [1]"
    out = fuelbox.run(code, seed=1, start_time="2030-01-01T00:00:00Z")
    flags = "--json", "--result", "_", "--seed", "1", "--start-time", "2030-01-01T00:00:00Z"
    command = [sys.executable, "-m", "fuelbox", "run", *flags, "-c", code]
    printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout.decode()
    # A pickle from the first release holds these two arguments.
    read_back = fuelbox.Outcome(printed, [])
    assert list(read_back.to_dict().items()) == list(json.loads(printed).items())
    varying = {"execution_id": None, "metrics": None}
    assert list((out.to_dict() | varying).items()) == list((json.loads(printed) | varying).items())
    assert (read_back.stdout_bytes, read_back.files, read_back.result) == (b"a\xff", {"f": b"x"}, [1])
