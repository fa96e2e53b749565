import pytest

import fuelbox


def test_pd_and_np_are_bound():
    code = "for _ in [0]: print('hi')\nresult = 0\nresultado = pd.Series(np.arange(n)).sum()"
    got = fuelbox.execute_in_sandbox(code, 60, custom_globals={"n": 4})
    logs, milliseconds = got.pop("logs"), got.pop("execution_time_ms")
    assert got == {"success": True, "result": 6, "error": None, "error_type": None, "output": "hi\n"}
    assert milliseconds > 0
    before, after, delta = (float(line.split()[2]) for line in logs[:3])
    assert before > 0 and after - before == pytest.approx(delta, abs=0.02)


def test_result_is_the_fallback():
    assert fuelbox.execute_in_sandbox("result = 1")["result"] == 1
    assert fuelbox.execute_in_sandbox("result = 1\nresultado = None")["result"] is None


@pytest.mark.parametrize(
    ("code", "keywords", "error_type"),
    [
        ("while True: pass", {"timeout_seconds": 0.2}, "TimeoutError"),
        ("x = bytearray(20 << 20)", {"memory_limit_mb": 10}, "MemoryLimitError"),
        ("x = bytearray(110 << 20)", {"memory_limit_mb": 0}, "MemoryLimitError"),
        ("x = bytearray(20 << 20)", {"memory_limit_mb": 0}, None),
        ("{}['key']", {}, "KeyError"),
        ("import os", {}, "PolicyViolation"),
        ("os.getcwd()", {"custom_globals": {"os": __import__("os")}}, "PolicyViolation"),
    ],
)
def test_error_types(code, keywords, error_type):
    got = fuelbox.execute_in_sandbox(code, **keywords)
    assert (got["error_type"], got["success"], got["error"] is None) == (error_type, not error_type, not error_type)


def test_monitoring_can_be_turned_off(host):
    host.run("fuelbox.execute_in_sandbox('1 / 0', enable_monitoring=False)\nfuelbox.execute_in_sandbox('1')")
    assert host.statuses() == ["SUCCESS"]


def test_execute_code_gives_text_for_a_model():
    assert fuelbox.execute_code("print(2 + 2)", timeout=9999) == "4\n"
    assert "no output" in fuelbox.execute_code("2 + 2")
    assert "larger timeout" in fuelbox.execute_code("while True: pass", timeout=0.2)
    text = fuelbox.execute_code("print('x' * 50_000)\n1 / 0")
    assert len(text) <= 10_000 and "STDERR:" in text and "ZeroDivisionError" in text


def test_the_tool_definition_fits_the_function():
    tool = fuelbox.execute_code_tool()
    arguments = dict(zip(tool["input_schema"]["properties"], ["print(1)", 5], strict=True))
    assert getattr(fuelbox, tool["name"])(**arguments) == "1\n"
