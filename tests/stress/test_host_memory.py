"""What a program can make the host allocate."""

import os

import pytest

SEND = "import _host\n_host.call(({kind}, {message}))"


def peak_mb(user, code, *flags):
    process = user.start("run", "--timeout", 100, "--no-record", *flags, "-c", code)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss / 1024


@pytest.mark.parametrize("item", ["b'[' * 100 + b'0' + b']' * 100", """b'{"":' * 100 + b'0' + b'}' * 100""", "b'0'"])
def test_a_result_is_kept_as_text(user, item):
    build = f"item = {item} + b','; items = b'[' + item * ((2 << 20) // len(item)) + b'0]'\n"
    assert peak_mb(user, build + SEND.format(kind=5, message="items")) - peak_mb(user, build) < 2 * 4


def test_a_call_to_a_function_that_is_not_granted_is_not_parsed(user):
    build = """call = b'{"name": "f", "kwargs": {}, "args": [' + b'0,' * (2 << 20) + b'0]}'\n"""
    assert peak_mb(user, build + SEND.format(kind=12, message="call")) - peak_mb(user, build) < 16


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("import os\nfor _ in range(1000): os.write(1, b'\\1' * 65535 + b'\\xff')", "--output"),
        ("f = open('a', 'wb', 0)\nfor _ in range(1000): f.write(b'x' * 65536)", "--disk"),
        ("open('a', 'wb').truncate(63 << 20)", "--disk"),
    ],
)
def test_writing_an_outcome_makes_no_copy_of_it(user, code, limit):
    assert peak_mb(user, code, "--json", limit, "64M") - peak_mb(user, "") < 1.5 * 64
