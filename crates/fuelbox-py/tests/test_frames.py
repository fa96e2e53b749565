from datetime import date, timedelta, timezone
from decimal import Decimal

import pytest

import fuelbox

np = pytest.importorskip("numpy")
pd = pytest.importorskip("pandas")

HOURS = pd.date_range("2024-10-27", periods=3, freq="h")
COLUMNS = {
    **{name: np.array([0, 1, 100], name) for name in ("bool", "int8", "uint64", "float16", "float32", "complex128")},
    "int64": [-(2**63), 2**40, 2**63 - 1],
    "float64": [1.5, np.nan, np.inf],
    "text": ["a", "é😀", ""],
    "text with nulls": ["a", np.nan, "\0"],
    "object text": pd.Series(["a", "b", "c"], dtype=object),
    "objects": pd.Series([None, (1, 2), Decimal("1.5")], dtype=object),
    "lists": [[1], [2], [3]],
    "dates": [date(2024, 1, 1), None, date(1, 1, 1)],
    "timestamp objects": pd.Series(list(HOURS), dtype=object),
    **{name: pd.array([1, None, 0], name) for name in ("Int64", "UInt8", "Float32", "boolean")},
    "string": pd.array(["a", None, ""], "string"),
    "category": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "nanoseconds": pd.to_datetime(["2024-01-01 00:00:00.000000001", None, "2200-01-01 00:00:00.0"]),
    "seconds": HOURS.as_unit("s"),
    "zone": HOURS.tz_localize("UTC").tz_convert("Europe/Paris"),
    "utc": HOURS.tz_localize("UTC"),
    "offset": HOURS.tz_localize(timezone(timedelta(hours=5.5))),
    "timedelta": pd.to_timedelta([1, None, 3], "s"),
    "period": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
    "interval": pd.interval_range(0, 3, closed="left"),
}
INDEXES = {
    "range": pd.RangeIndex(10, 4, -2, name="n"),
    "text": pd.Index(["a", "b", "a"], name=("x", 1)),
    "tuples": pd.Index([(1, 2), (3, 4), (5, 6)], tupleize_cols=False),
    "hours": pd.date_range("2024-10-27", periods=3, freq="h", tz="Europe/Paris"),
    "months": pd.date_range("2024-01-01", periods=3, freq="MS"),
    "quarters": pd.period_range("2024Q1", periods=3, freq="Q"),
    "categories": pd.CategoricalIndex(["a", "b", "a"]),
    "multi": pd.MultiIndex.from_arrays([["a", "a", None], HOURS, pd.cut([1, 5, 9], 2)], names=["k", None, 3]),
}


def echo(value, code="x"):
    out = fuelbox.run(code, globals={"x": value}, timeout_s=60)
    assert (out.error, out.stderr) == (None, "")
    assert not isinstance(out.result, fuelbox.Unreadable), out.result
    return out.result


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2), slice(0)])
def test_a_column_comes_back_the_same(name, rows):
    frame = pd.DataFrame({name: COLUMNS[name]}).iloc[rows]
    pd.testing.assert_frame_equal(echo(frame), frame, check_exact=True, check_index_type=True)


def test_the_guest_sees_the_same_dtypes_and_nulls():
    frame = pd.DataFrame(COLUMNS)
    seen = echo(frame, "x.dtypes.astype(str).tolist(), x.isna().sum().tolist()")
    assert seen == (frame.dtypes.astype(str).tolist(), frame.isna().sum().tolist())


@pytest.mark.parametrize("name", INDEXES)
def test_an_index_comes_back_the_same(name):
    index = INDEXES[name]
    frame, series = pd.DataFrame(np.eye(3), index, index), pd.Series([1, 2, 3], index, name=("a", 1))
    pd.testing.assert_frame_equal(echo(frame), frame, check_index_type=True, check_column_type=True)
    pd.testing.assert_series_equal(echo(series), series, check_index_type=True)
    pd.testing.assert_index_equal(echo(index), index)


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame(index=range(3)), pd.DataFrame(columns=["a"])])
def test_empty_frames(frame):
    pd.testing.assert_frame_equal(echo(frame), frame)


def test_a_frame_can_be_changed_at_both_ends():
    frame = pd.DataFrame(np.zeros((50, 150)))
    back = echo(frame, "x.iloc[0, 0] = 1\nx['new'] = 2\nx[[0, 'new']]")
    back.iloc[1, 0] = 3
    assert (back.sum().tolist(), frame.sum().sum()) == ([4, 100], 0)


def test_a_frame_made_in_the_guest():
    code = """
import pandas as pd
df = pd.DataFrame({"k": ["a", "b", "a", None], "cents": [2**31, 1, 2**31, 5]})
df, df.groupby("k").cents.agg(["sum", "size"])
"""
    frame, totals = echo(None, code)
    assert frame.k.isna().tolist() == [False, False, False, True]
    expected = pd.DataFrame({"sum": [2**32, 1], "size": [2, 1]}, pd.Index(["a", "b"], name="k"))
    pd.testing.assert_frame_equal(totals, expected)


def test_a_frame_through_a_host_function():
    frame = pd.DataFrame(COLUMNS)
    out = fuelbox.run(
        "import pandas\nsame(load())", functions={"load": lambda: frame, "same": lambda x: x}, timeout_s=60
    )
    pd.testing.assert_frame_equal(out.result, frame)


@pytest.mark.parametrize(
    "value",
    [
        *(pd.NA, pd.NaT, pd.Timestamp("2024-01-01 00:00:00.000000001", tz="Asia/Tokyo"), pd.Timedelta(1)),
        *(pd.Period("2024-01"), pd.Interval(0, 1), np.datetime64("2024-01-01"), np.timedelta64(3, "h")),
        pd.array([1, None]),
        np.arange(24, dtype="int16").reshape(2, 3, 4).T,
        np.array(5.5),
        np.empty((0, 3)),
        np.array(["a", "bcd"]),
        np.array([b"a", b"bcd"]),
        np.array([{"a": 1}, None]),
        np.array([(1, [2, 3])], [("a", "int8"), ("b", "float32", 2)]),
        np.ma.array([1, 2], mask=[True, False]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scalars_and_arrays(value):
    back = echo(value)
    assert (type(back), repr(back)) == (type(value), repr(value))


def test_other_layouts_keep_their_numbers():
    assert [each.tolist() for each in echo([np.array([1, 2], ">i4"), np.array([0.5], np.longdouble)])] == [
        [1, 2],
        [0.5],
    ]
    assert echo(pd.Series(pd.arrays.SparseArray([0, 1]))).tolist() == [0, 1]


def test_arrow_columns_become_their_nearest_kin():
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"n": [1, None], "b": [True, None], "s": ["a", None], "t": [HOURS[0], None]})
    back = echo(frame.copy().convert_dtypes(dtype_backend="pyarrow"))
    pd.testing.assert_frame_equal(back, frame.convert_dtypes())


def array(dtype, shape, base64=""):
    return {"$fuelbox": "array", "dtype": dtype, "shape": shape, "data": {"$fuelbox": "bytes", "base64": base64}}


ONE, HUGE = array("int8", [1], "AQ=="), {"$fuelbox": "index", "range": [0, 10**12, 1]}
NONE, SINGLE = ({"$fuelbox": "index", "range": [0, length, 1]} for length in (0, 1))


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        (array("O", [1], "AQEBAQEBAQE="), "not a dtype"),
        (array("i4,O", [1], "AQEBAQEBAQEBAQEB"), "not a dtype"),
        (array("object", [1], "AQEBAQEBAQE="), "`items` must be"),
        (array("datetime64[0s]", [1], "AQEBAQEBAQE="), "not a dtype"),
        (array("U1", [1], "/////w=="), "beyond Unicode"),
        (array("int8", [10**12], "AQ=="), "do not make the shape"),
        (array("int8", [10**12, 0]), "empty array"),
        (array("S999999999", [0]), "empty array"),
        (array("int8", [-1], "AQ=="), "`shape`"),
        (HUGE, "labels for 0 values"),
        ({"$fuelbox": "series", "index": HUGE, "values": ONE}, "labels for 1 values"),
        ({"$fuelbox": "dataframe", "index": HUGE, "columns": NONE, "data": []}, "labels for 0 values"),
        ({"$fuelbox": "dataframe", "index": SINGLE, "columns": HUGE, "data": [ONE]}, "labels for 1 values"),
        ({"$fuelbox": "index", "levels": [HUGE], "codes": [ONE]}, "labels for 0 values"),
        ({"$fuelbox": "index", "levels": [NONE], "codes": [ONE]}, "code max"),
        ({"$fuelbox": "index", "values": {"type": "category", "codes": ONE, "categories": NONE}}, "codes need"),
        ({"$fuelbox": "index", "values": {"type": "datetimetz", "tz": "dateutil/zone", "utc": ONE}}, "no time zone"),
    ],
)
def test_a_guest_cannot_ask_for_pointers_memory_or_files(forge, form, reason):
    bad, rest = forge([form, 1]).result
    assert reason in bad.reason and rest == 1
