import asyncio
import datetime
import subprocess
import sys
from pathlib import Path

import pytest

import fuelbox

CODE = """
calls = [ask("loading")]
def echo(*args, **kwargs):
    calls.append(ask(len(calls)))
    return args, kwargs, calls
def spin():
    print("spinning")
    while True: pass
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugin.toml").write_text('name = "echo"\nentry = "main.py"\nfunctions = ["ask"]')
    (tmp_path / "main.py").write_text(CODE)
    return tmp_path


def load(folder, **keywords):
    return fuelbox.Plugin(folder, functions={"ask": repr}, timeout_s=60, **keywords)


def test_values_and_host_functions_reach_a_plugin(folder):
    day = datetime.date(2024, 2, 29)
    with load(folder) as plugin:
        for outcome in (
            plugin.call("echo", b"x", function=day),
            asyncio.run(plugin.call_async("echo", b"x", function=day)),
        ):
            assert outcome.result == ((b"x",), {"function": day}, ["'loading'", "1"])
        assert (plugin.name, outcome.id, outcome.policy) == ("echo", "echo.echo", "plugin")
    with pytest.raises(fuelbox.InvalidPluginError, match="closed"):
        plugin.call("echo")


def test_state_is_kept_on_request_but_not_that_of_a_stopped_call(folder):
    plugin, heard = load(folder, keep_state=True), []
    plugin.call("echo")
    assert plugin.call_with("spin", fuel="10M", on_stdout=heard.append).status == "CPU_LIMIT"
    assert (plugin.call("echo").result[2], "".join(heard)) == (["'loading'", "1", "2"], "spinning\n")


def test_what_it_asks_for_must_be_granted(folder):
    with pytest.raises(fuelbox.InvalidPluginError, match="host function `ask`"):
        fuelbox.Plugin(folder)


def test_javascript_runs_with_values():
    assert fuelbox.run("[...items].map((n) => n * 2)", runtime="javascript", globals={"items": {1, 2}}).result == [2, 4]


def test_the_example_host():
    host = Path(__file__).parents[3] / "examples/plugin_host.py"
    assert subprocess.check_output([sys.executable, host], text=True).splitlines() == [
        "hello-world 3",
        "stats was passed over: CPU_LIMIT",
        "supercalifragilisticexpialidocious None",
        "hello-world-2 3",
    ]


def test_a_function_cannot_call_the_kept_plugin_that_waits_for_it(tmp_path, caplog):
    (tmp_path / "plugin.toml").write_text('entry = "main.py"\nfunctions = ["again"]')
    (tmp_path / "main.py").write_text("def outer(): return again()\ndef inner(): return 1")
    functions = {"again": lambda: plugin.call("inner").result}
    plugin = fuelbox.Plugin(tmp_path, functions=functions, timeout_s=60)
    assert plugin.call("outer").result == 1
    plugin = fuelbox.Plugin(tmp_path, keep_state=True, functions=functions, timeout_s=60)
    assert plugin.call("outer").error.type == "HostError" and "waits for it" in caplog.text
