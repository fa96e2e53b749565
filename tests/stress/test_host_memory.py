"""What a program can make the host allocate."""

import os

import pytest

SEND = "import _host\n_host.call(({kind}, {message}))"


def peak_mb(user, code):
    process = user.start("run", "--timeout", 100, "--no-record", "-c", code)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss / 1024


@pytest.mark.parametrize("item", ["b'[' * 100 + b'0' + b']' * 100", """b'{"":' * 100 + b'0' + b'}' * 100""", "b'0'"])
def test_a_value_takes_about_forty_times_its_size_at_most(user, item):
    build = f"item = {item} + b','; items = b'[' + item * ((2 << 20) // len(item)) + b'0]'\n"
    assert peak_mb(user, build + SEND.format(kind=5, message="items")) - peak_mb(user, build) < 2 * 48


def test_a_call_to_a_function_that_is_not_granted_is_not_parsed(user):
    build = """call = b'{"name": "f", "kwargs": {}, "args": [' + b'0,' * (2 << 20) + b'0]}'\n"""
    assert peak_mb(user, build + SEND.format(kind=12, message="call")) - peak_mb(user, build) < 16
