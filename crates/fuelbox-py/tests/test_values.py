import importlib.util
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

import fuelbox

PARIS = ZoneInfo("Europe/Paris")
VALUES = [
    *(None, True, -0.0, 1.0, 1e300, float("nan"), float("-inf"), 2**64 - 1, 2**64, -(2**63) - 1, 3**2000),
    *("", "é\0😀", "\ud800", b"", b"\xff" * 1000, complex(1, float("inf")), Decimal("1.10"), Decimal("NaN")),
    *((), (1, (2,)), {1}, frozenset({(1, 2)}), {1: 2, None: 3, (4,): 5}, {"$fuelbox": "bytes"}, {"\udc80": 1}),
    *(date(1, 1, 1), time(1, 2, 3, 4), timedelta(-1, 2, 3), datetime(2024, 2, 29, 12)),
    *(datetime(2024, 10, 27, 2, 30, fold=fold, tzinfo=PARIS) for fold in (0, 1)),
    *(datetime(2024, 1, 1, tzinfo=zone) for zone in (timezone.utc, timezone(timedelta(hours=-3.5)))),
    {"b": [0.5] * 20, "a": ["x"] * 20},
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: ascii(value)[:40])
def test_a_value_is_the_same_inside_and_after_coming_back(value):
    out = fuelbox.run("print(ascii(x))\nx", globals={"x": value})
    assert (out.stdout, ascii(out.result)) == (ascii(value) + "\n", ascii(value))


def test_anything_else_is_its_repr():
    out = fuelbox.run("[range(3), x]", globals={"x": slice(1)})
    assert [(type(each), each.type, each) for each in out.result] == [
        (fuelbox.Repr, "range", "range(0, 3)"),
        (fuelbox.Repr, "slice", "slice(None, 1, None)"),
    ]


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), lambda x: {0: x}, lambda x: {"k": x}])
def test_deep_nesting_is_cut_and_not_refused(wrap):
    value = 1j
    for _ in range(200):
        value = wrap(value)
    out = fuelbox.run("x", globals={"x": value})
    assert out.success and repr(out.result) == repr(value)


def test_a_huge_integer_does_not_spoil_the_repr():
    out = fuelbox.run("7 ** 20_000")
    assert out.result == 7**20_000 and "SUCCESS" in repr(out)


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ({"$fuelbox": "module", "name": "os"}, "the kinds are"),
        ({"$fuelbox": ["tuple"]}, "the kinds are"),
        ({"$fuelbox": "set", "items": [[]]}, "unhashable"),
        ({"$fuelbox": "int", "value": "9" * 5000}, "hex"),
        ({"$fuelbox": "bytes", "buffer": -1}, "no buffer"),
        ({"$fuelbox": "bytes", "buffer": 0}, "no buffer"),
        ({"$fuelbox": "bytes", "buffer": 9}, "malformed"),
        ({"$fuelbox": "datetime", "value": "2024-01-01", "tz": "../zone"}, "no time zone"),
        ({"$fuelbox": "datetime", "value": "2024-01-01", "tz": "localtime"}, "no time zone"),
        (
            {"$fuelbox": "set", "items": [{"$fuelbox": "int", "value": str(n * (2**61 - 1))} for n in range(200)]},
            "hash",
        ),
    ],
)
def test_a_malformed_result_loses_nothing_else(forge, form, reason):
    out = forge([{"$fuelbox": "bytes", "buffer": 0}, form, 1])
    assert (out.status, out.result[0], out.result[2]) == ("SUCCESS", b"data", 1)
    assert isinstance(out.result[1], fuelbox.Unreadable) and reason in out.result[1].reason
    assert out.to_dict()["result"][2] == 1


@pytest.mark.skipif(importlib.util.find_spec("pandas") is not None, reason="needs a host without pandas")
def test_without_pandas_a_frame_says_what_is_missing():
    frame, mean = fuelbox.run("import pandas as pd\ndf = pd.DataFrame({'a': [1, 2]})\ndf, df.a.mean()").result
    assert "needs pandas" in frame.reason and mean == 1.5
