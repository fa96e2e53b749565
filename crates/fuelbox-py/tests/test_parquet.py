"""Parquet and Feather in the guest, against pyarrow on the host. Frames cross as pickles, which keep every dtype."""

import datetime
import io
import pickle
import random
import uuid
from decimal import Decimal

import pytest

import fuelbox

pd = pytest.importorskip("pandas", "3")
pa = pytest.importorskip("pyarrow")
import numpy as np  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
TEXTS = ["", "a", "é", "数据", "x" * 40, "a\0b", "🙂", "line\nbreak", "NaN"]
ZONES = ["UTC", "Europe/Oslo", "America/St_Johns", "+05:30", "-03:00"]


@pytest.fixture(autouse=True)
def strings_that_the_guest_can_unpickle():
    with pd.option_context("mode.string_storage", "python"):
        yield


def in_guest(code, files=None, **values):
    """Run code with these variables, and return its `answer`."""
    program = (
        f"import io, pickle, pandas as pd\nglobals().update(pickle.loads(given))\n{code}\nanswer = pickle.dumps(answer)"
    )
    given = {"given": pickle.dumps(values)}
    outcome = fuelbox.run(program, globals=given, files=files or {}, result="answer", policy="agent", timeout_s=120)
    assert (outcome.status, outcome.stderr) == ("SUCCESS", ""), outcome.stderr[-600:] or outcome.error
    return pickle.loads(outcome.result)


def times(rng, count):
    unit = rng.choice(["s", "ms", "us", "ns"])
    return pd.Series(np.array([rng.randrange(-(10**9), 4 * 10**9) for _ in range(count)], f"M8[{unit}]"))


def numbers(rng, count, dtype):
    if dtype == "bool":
        return pd.Series([rng.random() < 0.5 for _ in range(count)], dtype=bool)
    if dtype.startswith("float"):
        return pd.Series([rng.choice([rng.uniform(-99, 99), float("inf"), -0.0]) for _ in range(count)], dtype=dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return pd.Series([rng.choice([low, high, rng.randint(low, high), 7]) for _ in range(count)], dtype=dtype)


def categories(rng, count, values):
    values = rng.sample(values, len(values))
    return pd.Series(pd.Categorical(rng.choices(values[1:], k=count), values, ordered=rng.random() < 0.5))


def objects(make):
    return lambda rng, count: pd.Series([make(rng) for _ in range(count)], dtype=object)


def some(rng, make):
    return [rng.choice([None, make(), make()]) for _ in range(rng.randrange(4))]


DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint32", "uint64", "float32", "float64"]
COLUMNS = {
    "number": lambda rng, count: numbers(rng, count, rng.choice(DTYPES)),
    "nullable": lambda rng, count: pd.Series(pd.array(numbers(rng, count, rng.choice(DTYPES)).to_numpy())),
    "str": lambda rng, count: pd.Series(rng.choices(TEXTS, k=count), dtype=rng.choice(["str", "string", object])),
    "unique": lambda rng, count: pd.Series([f"é{rng.random()}" for _ in range(count)], dtype="str"),
    "time": times,
    "zoned": lambda rng, count: times(rng, count).dt.tz_localize("UTC").dt.tz_convert(rng.choice(ZONES)),
    "duration": lambda rng, count: times(rng, count) - np.datetime64(0, "s"),
    "period": lambda rng, count: times(rng, count).dt.to_period(rng.choice("MDY")),
    "interval": lambda rng, count: pd.Series(pd.arrays.IntervalArray.from_breaks(np.arange(count + 1.0), "left")),
    "category": lambda rng, count: categories(rng, count, TEXTS[:5]),
    "wide category": lambda rng, count: categories(rng, count, [f"k{number}" for number in range(300)]),
    "number category": lambda rng, count: categories(rng, count, [1, 5, 2**40]),
    "bytes": objects(lambda rng: rng.randbytes(rng.randrange(5))),
    "decimal": objects(lambda rng: Decimal(rng.randint(-(10**20), 10**20)).scaleb(-rng.randrange(6))),
    "date": objects(lambda rng: datetime.date.fromordinal(rng.randint(1, 3_000_000))),
    "clock": objects(lambda rng: datetime.time(rng.randrange(24), 5, 6, rng.randrange(10**6))),
    "datetime": objects(lambda rng: datetime.datetime(rng.randint(1, 9999), 2, 3, 4, 5, 6, 7)),
    "flag": objects(lambda rng: rng.random() < 0.5),
    "integer": objects(lambda rng: rng.randrange(10**12)),
    "nothing": objects(lambda rng: None),
    "list": objects(lambda rng: some(rng, lambda: rng.randrange(9))),
    "vector": objects(lambda rng: np.full(3, rng.random(), "float32")),
    "lists": objects(lambda rng: some(rng, lambda: some(rng, lambda: rng.choice(TEXTS)))),
    "record": objects(lambda rng: {"n": rng.choice([1, None]), "tags": some(rng, lambda: "t"), "in": {"x": 0.5}}),
    "records": objects(lambda rng: some(rng, lambda: {"day": datetime.date(2024, 1, 2), "price": Decimal("1.50")})),
}


def random_frame(rng):
    count = rng.choice([1, 2, 9, 70, 70, 300])
    frame = pd.DataFrame(index=range(count))
    for number, kind in enumerate(rng.sample(list(COLUMNS), rng.randint(1, 6))):
        column = COLUMNS[kind](rng, count)
        if rng.random() < 0.5:
            present = pd.Series([rng.random() < 0.7 for _ in range(count)])
            # pyarrow drops the categories of a column that has only nulls, and we keep them.
            present[0] |= "category" in kind
            column = column.where(present, None) if column.dtype == object else column.where(present)
        frame[f"{kind} {number}"] = column
    indexes = [
        pd.RangeIndex(count),
        pd.RangeIndex(5, 5 + 2 * count, 2, name="step"),
        pd.Index(rng.choices(range(2**40, 2**41), k=count)),
        pd.Index(COLUMNS["unique"](rng, count), name=frame.columns[0]),
        pd.Index(COLUMNS["zoned"](rng, count), name="at"),
        pd.MultiIndex.from_arrays([COLUMNS["category"](rng, count), range(count)], names=["kind", None]),
    ]
    frame.index = rng.choice(indexes)
    return frame


def plain(value):
    """A value with its nested arrays as lists, and with its types, so that equal means the same."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | list | tuple):
        return [getattr(value, "dtype", type(value)), *map(plain, value)]
    return repr(value)


def assert_same(got, wanted):
    pd.testing.assert_index_equal(got.columns, wanted.columns)
    pd.testing.assert_index_equal(got.index, wanted.index, exact=True)
    assert got.attrs == wanted.attrs
    for (label, own), (_, other) in zip(got.items(), wanted.items(), strict=True):
        if other.dtype == object:
            assert (own.dtype, list(map(plain, own))) == (other.dtype, list(map(plain, other))), label
        else:
            pd.testing.assert_series_equal(own, other, check_exact=True)


def written(frame, form, **options):
    file = io.BytesIO()
    getattr(frame, f"to_{form}")(file, **options)
    return file.getvalue()


def read(data, form, **options):
    return getattr(pd, f"read_{form}")(io.BytesIO(data), **options)


def random_options(rng, form):
    if form == "feather":
        return {"compression": rng.choice(["lz4", "zstd", "uncompressed"])}
    return {
        "compression": rng.choice(["snappy", "gzip", "brotli", "zstd", "lz4", None]),
        "row_group_size": rng.choice([None, 32]),
        "index": rng.choice([None, None, True, False]),
    }


@pytest.mark.parametrize("form", ["parquet", "feather"])
@pytest.mark.parametrize("seed", range(4))
def test_what_pyarrow_wrote_reads_as_it_does_there(form, seed):
    rng = random.Random(seed)
    jobs = []
    for frame in (random_frame(rng) for _ in range(40)):
        options = random_options(rng, form)
        if form == "parquet":
            options |= {"use_dictionary": rng.random() < 0.7, "data_page_version": rng.choice(["1.0", "2.0"])}
        else:
            options |= {"chunksize": rng.choice([None, 32])}
        chosen = rng.choice([None, rng.sample(list(frame.columns), rng.randint(1, frame.shape[1]))])
        backend = rng.choice([{}, {}, {"dtype_backend": "numpy_nullable"}])
        jobs.append((written(frame, form, **options), {"columns": chosen, **backend}))
    frames = in_guest(f"answer = [pd.read_{form}(io.BytesIO(data), **options) for data, options in jobs]", jobs=jobs)
    for got, (data, options) in zip(frames, jobs, strict=True):
        wanted = read(data, form, **options)
        # pyarrow returns Feather's columns in the file's order if their names happen to be sorted.
        assert_same(got, wanted[options["columns"]] if options["columns"] else wanted)


@pytest.mark.parametrize("form", ["parquet", "feather"])
@pytest.mark.parametrize("seed", range(4))
def test_what_the_guest_wrote_reads_as_if_pyarrow_had(form, seed):
    rng = random.Random(100 + seed)
    jobs = [(random_frame(rng), random_options(rng, form)) for _ in range(40)]
    code = f"""
answer = []
for frame, options in jobs:
    frame.to_{form}("file", **options)
    answer.append((open("file", "rb").read(), pd.read_{form}("file")))
"""
    for (data, read_there), (frame, options) in zip(in_guest(code, jobs=jobs), jobs, strict=True):
        wanted = read(written(frame, form, **options), form)
        assert_same(read(data, form), wanted)
        assert_same(read_there, wanted)


def labelled_frames():
    wide = pd.DataFrame([[1, 2.5]])
    noted = pd.DataFrame({"a": [1]})
    noted.attrs = {"unit": "kg"}
    return [
        *(wide, noted, pd.DataFrame(), pd.DataFrame({"a": [1], "s": ["x"]}).iloc[:0]),
        wide.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["x", None]), axis=1),
        wide.set_axis(pd.date_range("2024", periods=2, tz="Europe/Oslo", name="day"), axis=1),
        pd.DataFrame({"half": np.array([1.5, np.nan], "float16"), "id": [uuid.UUID(int=5), None]}),
        pd.DataFrame(np.arange(300).reshape(2, 150)).add_prefix("c"),
    ]


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_labels_attributes_and_empty_frames_survive(form):
    frames = labelled_frames()
    theirs = [written(frame, form) for frame in frames]
    code = f"""
answer = []
for frame, data in zip(frames, theirs):
    frame.to_{form}("file")
    answer.append((open("file", "rb").read(), pd.read_{form}(io.BytesIO(data))))
"""
    for (ours, got), data in zip(in_guest(code, frames=frames, theirs=theirs), theirs, strict=True):
        assert_same(got, read(data, form))
        assert_same(read(ours, form), read(data, form))


def test_types_that_only_other_writers_use_are_read():
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5)
    table = pa.table(
        {
            "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
            "large": pa.array([["a", None], []], pa.large_list(pa.large_string())),
            "view": pa.array(["more than twelve bytes", None], pa.string_view()),
            "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
            "code": pa.array([b"ab", None], pa.binary(2)),
            "wide": pa.array([Decimal("-1e50"), None], pa.decimal256(60, 2)),
            "day": pa.array([moment.date(), None], pa.date64()),
            "clock": pa.array([moment.time(), None], pa.time32("ms")),
            "when": pa.array([{"at": moment}, None], pa.struct([("at", pa.timestamp("us", "Europe/Oslo"))])),
            "spark": pa.array([moment, None], pa.timestamp("ns")),
        }
    )
    files = []
    for options in {}, {"store_schema": False}, {"use_deprecated_int96_timestamps": True, "store_schema": False}:
        pq.write_table(table.drop_columns("when") if len(options) == 2 else table, file := io.BytesIO(), **options)
        files.append((file.getvalue(), "parquet"))
    pa.feather.write_feather(table, file := io.BytesIO())
    files.append((file.getvalue(), "feather"))
    frames = in_guest("answer = [getattr(pd, f'read_{form}')(io.BytesIO(data)) for data, form in both]", both=files)
    for got, (data, form) in zip(frames, files, strict=True):
        assert_same(got, read(data, form))


def sales():
    counts, kinds = pd.array([1, None, 3, 4], "Int64"), pd.Categorical(["x", "y", None, "x"])
    return pd.DataFrame(
        {"year": [2023, 2024, 2024, 2025], "shop": ["a/b", "c d", "a/b", "é"], "n": counts, "kind": kinds}
    )


def test_filters_keep_the_rows_that_pyarrow_keeps():
    filters = [
        [("year", ">=", 2024), ("n", "!=", 3)],
        [[("shop", "==", "é")], [("n", "<", 2)]],
        [("kind", "not in", ["x"])],
        [("kind", "in", ["y"]), ("year", "=", 1999)],
    ]
    data = written(sales(), "parquet")
    code = "answer = [pd.read_parquet(io.BytesIO(data), columns=['n', 'shop'], filters=one) for one in filters]"
    for got, one in zip(in_guest(code, data=data, filters=filters), filters, strict=True):
        assert_same(got, read(data, "parquet", columns=["n", "shop"], filters=one))


def test_partitioned_folders_are_read_and_written(tmp_path):
    sales().to_parquet(tmp_path / "theirs", partition_cols=["year", "shop"])
    files = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in tmp_path.rglob("*.parquet")}
    code = """
import pathlib
frame.to_parquet("ours", partition_cols=["year", "shop"])
ours = {str(path): path.read_bytes() for path in pathlib.Path("ours").rglob("*.parquet")}
answer = pd.read_parquet("theirs"), pd.read_parquet("theirs", filters=[("year", "=", 2024)], columns=["n"]), ours
"""
    whole, filtered, ours = in_guest(code, {**files, "theirs/_SUCCESS": b""}, frame=sales())
    assert_same(whole, pd.read_parquet(tmp_path / "theirs"))
    assert_same(filtered, pd.read_parquet(tmp_path / "theirs", filters=[("year", "=", 2024)], columns=["n"]))
    for name, data in ours.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert_same(pd.read_parquet(tmp_path / "ours"), whole)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("pd.read_parquet('f', dtype_backend='pyarrow')", "NotImplementedError: the sandbox has no pyarrow"),
        ("pd.read_parquet('f', read_dictionary=['a'])", "NotImplementedError: read_parquet does not support `read_d"),
        ("pd.read_parquet('f', columns=['b'])", "ValueError: the file has no column 'b'; it has 'a'"),
        ("pd.read_parquet('absent')", "FileNotFoundError"),
        ("pd.read_feather('f')", "DamagedFileError: this is not a Feather file"),
        ("frame.to_parquet('f', coerce_timestamps='ms')", "NotImplementedError: to_parquet does not support `coerce"),
        ("frame.to_parquet('f', compression='lzo')", "ValueError: Unsupported compression"),
        ("frame.to_feather('f', version=1)", "NotImplementedError: to_feather does not support `version`"),
        (
            "frame.assign(a=[1, 'x']).to_parquet('f')",
            "TypeError: cannot write the column 'a': it has values of int and",
        ),
        ("frame.assign(a=[2**70, 1]).to_parquet('f')", "ValueError: cannot write the column 'a': it has an integer"),
    ],
)
def test_what_is_not_supported_raises_and_leaves_the_file(call, error):
    code = f"""
frame = pd.DataFrame({{"a": [1, 2]}})
frame.to_parquet("f")
try:
    {call}
except Exception as error:
    answer = f"{{type(error).__name__}}: {{error}}", pd.read_parquet("f").equals(frame)
"""
    said, is_intact = in_guest(code)
    assert said.startswith(error) and is_intact


@pytest.mark.parametrize("form", ["parquet", "feather"])
@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_file_gives_an_ordinary_exception(form, seed):
    rng = random.Random(seed)
    files = []
    for _ in range(30):
        data = written(random_frame(rng), form, **random_options(rng, form))
        files += [data[: rng.randrange(len(data))], data[rng.randrange(1, 99) :]]
        for _ in range(10):
            damaged, at = bytearray(data), rng.randrange(len(data) - 4)
            damaged[at : at + 4] = rng.choice([rng.randbytes(4), b"\xff\xff\xff\x7f", b"\xfe\xff\xff\x07", bytes(4)])
            files.append(bytes(damaged))
    code = f"""
answer = 0
for data in damaged:
    try:
        pd.read_{form}(io.BytesIO(data))
    except (OSError, NotImplementedError):
        answer += 1
"""
    assert in_guest(code, damaged=files) > len(files) // 4
