"""Extension types, time zones, ordered dictionaries and pandas dtypes keep their meaning."""

import datetime
import itertools
import operator
import uuid

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tenon

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
KEYS = pa.table({"k": [1, 2]})
LEVELS = ["low", "medium", "high"]
UUIDS = [uuid.UUID(int=value) for value in (0, 7, 0xAB << 64, 2**127, 2**128 - 1)]


def join_pairs(left, right, on, **options):
    result = tenon.join_indices(left, right, on, **options)
    return sorted(zip(*result.to_pydict().values(), strict=True))


def compute_pairs(left_values, right_values, symbol):
    pairs = itertools.product(enumerate(left_values), enumerate(right_values))
    return [(i, j) for (i, a), (j, b) in pairs if None not in (a, b) and OPERATORS[symbol](a, b)]


def assert_incompatible(left, right):
    """Columns `a` and `b` can be neither compared nor merged."""
    for on in ("a = b", "a <=> b", "b < a", "a = b OR a IS NULL"):
        with pytest.raises(tenon.Error, match=r"(?=.*left\.a \()(?=.*right\.b \()"):
            tenon.join(left, right, on)
    with pytest.raises(tenon.Error, match=r"`a`.*`b`.*no common type"):
        tenon.union(left, right)


def make_levels(name, values, categories=LEVELS, library="pandas"):
    if library == "polars":
        return pl.DataFrame({name: pl.Series(values, dtype=pl.Enum(categories))})
    frame = pd.DataFrame({name: pd.Categorical(values, categories, ordered=True)})
    return duckdb.from_df(frame) if library == "duckdb" else frame


def make_periods(name, frequency, start="2024-01-01"):
    return pd.DataFrame({name: pd.period_range(start, periods=3, freq=frequency)})


def make_extension(name, values, extension, metadata=""):
    keys = {"ARROW:extension:name": extension, "ARROW:extension:metadata": metadata}
    array = pa.array(values)
    return pa.table([array], pa.schema([pa.field(name, array.type, metadata=keys)]))


def make_timestamps(name, zone):
    return pa.table({name: pa.array([0, 5 * 3600], pa.timestamp("s", zone))})


@pytest.mark.parametrize("symbol", OPERATORS)
@pytest.mark.parametrize("library", ["pandas", "polars", "duckdb"])
def test_ordered_dictionaries_compare_by_rank(library, symbol):
    values = ["high", None, "low", "medium"] * 300
    ranks = [value and LEVELS.index(value) for value in values]
    left = make_levels("a", values, library=library)
    right = make_levels("b", ["medium", "high", None], library="polars")
    expected = compute_pairs(ranks, [1, 2, None], symbol)
    assert join_pairs(left, right, f"a {symbol} b") == expected
    assert join_pairs(left, right, f"a {symbol} b", strategy="nested_loop") == expected
    assert join_pairs(left, KEYS[:1], f"a {symbol} 'medium'") == compute_pairs(ranks, [1], symbol)


@pytest.mark.parametrize("libraries", [("pandas", "polars"), ("polars", "pandas")])
@pytest.mark.parametrize("first_categories", [LEVELS, LEVELS[:2]])
def test_union_and_full_join_keep_category_order_across_libraries(libraries, first_categories):
    first = make_levels("a", ["medium", None, "low"], first_categories, libraries[0])
    second = make_levels("a", ["high", "low", None], LEVELS, libraries[1])
    for merged, low_count in (
        (tenon.union(first, second), 2),
        (tenon.join(first, second, "a", "full"), 1),
    ):
        merged.validate(full=True)
        assert set(merged["a"].to_pylist()) == {*LEVELS, None}
        result = tenon.join(merged, KEYS[:1], "a < 'medium'")
        assert result["a"].to_pylist() == ["low"] * low_count


def test_different_categories_allow_only_equality():
    left = make_levels("a", LEVELS)
    for right in (make_levels("b", LEVELS, LEVELS[::-1]), pa.table({"b": LEVELS})):
        assert join_pairs(left, right, "a = b") == [(0, 0), (1, 1), (2, 2)]
        with pytest.raises(tenon.Error, match=r"left\.a .*right\.b .*same categories"):
            tenon.join(left, right, "a < b")
    with pytest.raises(tenon.Error, match="one of the column's categories"):
        tenon.join(left, KEYS, "a < 'absent'")


def test_sorted_categories_compare_with_plain_values():
    left = make_levels("a", [-1, 2, 300], [-1, 2, 300])
    assert join_pairs(left, KEYS, "a > k") == [(1, 0), (2, 0), (2, 1)]
    with pytest.raises(tenon.Error, match="cannot order"):
        tenon.join(make_levels("a", [1, 2], [2, 1]), KEYS, "a > k")


@pytest.mark.parametrize("is_categorical", [False, True])
def test_periods_require_one_frequency(is_categorical):
    left = make_periods("a", "Q-DEC")
    left = left.astype("category") if is_categorical else left
    right = make_periods("b", "Q-DEC", "2024-07-01")
    assert join_pairs(left, right, "a >= b") == [(2, 0)]
    assert join_pairs(left, right, "a + 1 = b") == [(1, 0), (2, 1)]
    assert join_pairs(left, right, "b - a = 4") == [(0, 2)]
    assert list(tenon.union(left, right).to_pandas()["a"]) == [*left["a"], *right["b"]]
    assert_incompatible(left, make_periods("b", "Q-MAR"))
    assert_incompatible(left, pa.table({"b": [216]}))
    for on in ("a + 1 = b", "a - b = 0", "a * 2 = 432", "a = 216"):
        with pytest.raises(tenon.Error, match=r"pandas\.period"):
            tenon.join(left, make_periods("b", "Q-MAR"), on)


def test_period_multiples_have_no_arithmetic():
    with pytest.raises(tenon.Error, match="no such arithmetic"):
        tenon.join(make_periods("a", "2M"), make_periods("b", "2M"), "a + 1 = b")


@pytest.mark.parametrize("symbol", OPERATORS)
@pytest.mark.parametrize("encoding", ["uuid", "lower", "upper", "dictionary", "bytes"])
def test_uuid_compares_with_its_encodings(encoding, symbol):
    strings = [*map(str, UUIDS), None]
    arrays = {
        "uuid": pa.array([*UUIDS, None]),
        "lower": pa.array(strings),
        "upper": pa.array([*(value.hex.upper() for value in UUIDS), None], pa.string_view()),
        "dictionary": pa.array(strings).dictionary_encode(),
        "bytes": pa.array([*(value.bytes for value in UUIDS), None]),
    }
    left, right = pa.table({"a": arrays["uuid"]}), pa.table({"b": arrays[encoding]})
    expected = compute_pairs(UUIDS, UUIDS, symbol)
    for build_side in ("left", "right"):
        assert join_pairs(left, right, f"a {symbol} b", build_side=build_side) == expected
    on = f"a {symbol} '{UUIDS[2]}'"
    assert join_pairs(left, KEYS[:1], on) == compute_pairs(UUIDS, UUIDS[2:3], symbol)


def test_uuid_rejects_other_strings():
    left = pa.table({"a": UUIDS})
    with pytest.raises(tenon.Error, match="`b` is compared with a UUID"):
        tenon.join(left, pa.table({"b": ["sixteen letters."]}), "a = b")
    with pytest.raises(tenon.Error, match="32 hexadecimal digits"):
        tenon.join(left, KEYS, "a = '7'")
    with pytest.raises(tenon.Error, match="no common type"):
        tenon.join(left, pa.table({"a": [str(UUIDS[0])]}), "a", "full")


def test_polars_objects_are_converted_by_value():
    def make_frame():
        values = [uuid.UUID(int=1), uuid.UUID(int=2)]
        return pl.DataFrame({"k": [1, 2], "token": pl.Series(values, dtype=pl.Object)})

    result = tenon.join(make_frame(), make_frame().lazy(), "token", select="token")
    assert sorted(result["token"].to_pylist()) == make_frame()["token"].to_list()


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"k": [1], "v": pl.Series([object()], dtype=pl.Object)}),
        duckdb.sql("SELECT 1 k, '12:00:00+01'::TIMETZ v"),
        duckdb.sql(f"SELECT 1 k, '{2**128 - 1}'::UHUGEINT v"),
        duckdb.sql("SELECT 1 k, '101'::BIT v"),
        pd.DataFrame({"k": [1], "v": pd.Series([pd.Period("2024-01")], dtype=object)}),
    ],
    ids=["Object", "TIMETZ", "UHUGEINT", "BIT", "Period"],
)
def test_lossy_export_is_rejected_only_when_used(table):
    assert len(tenon.join(KEYS, table, "k", "left_semi")) == 1
    for on in ("k", "left.v = right.v"):
        with pytest.raises(tenon.Error, match=r"\bv\b.*(Object|TIMETZ|UHUGEINT|BIT|pandas object)"):
            tenon.join(table, table, on)


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    "values",
    [
        [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 5)],
        [datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)],
        [None, datetime.time(1, tzinfo=datetime.UTC)],
    ],
)
def test_lossy_temporal_object_column_is_rejected(library, values):
    if library == "pandas":
        frame = pd.DataFrame({"v": pd.Series(values, dtype=object)})
    else:
        frame = pl.DataFrame({"v": pl.Series(values, dtype=pl.Object)})
    with pytest.raises(tenon.Error, match=r"\bv\b.*object \(.*time"):
        tenon.join_count(frame, frame, "v")


def test_duckdb_uuid_compares_by_value():
    left = duckdb.sql(f"FROM (VALUES (NULL), ('{UUIDS[2]}'::UUID), ('{UUIDS[4]}')) t(a)")
    for value in (str(UUIDS[2]).upper(), UUIDS[2].bytes, UUIDS[2]):
        assert join_pairs(left, pa.table({"b": [value]}), "a = b") == [(1, 0)]
    assert join_pairs(left, KEYS[:1], f"a = '{str(UUIDS[4]).upper()}'") == [(2, 0)]
    assert join_pairs(left, KEYS[:1], "a IS NULL") == [(0, 0)]


@pytest.mark.parametrize("right_values", [[1.5, 2], ["a", "b"]])
def test_to_pandas_rejects_duplicate_name_that_would_corrupt_values(right_values):
    left = pd.DataFrame({"k": [1, 2], "v": pd.array([2**53 + 1, None], "Int64")})
    result = tenon.join(left, pd.DataFrame({"k": [1, 2], "v": right_values}), "k")
    assert result.column(1).drop_null().to_pylist() == [2**53 + 1]
    with pytest.raises(TypeError, match=r"`v`.*rename one with `select`"):
        result.to_pandas()


def test_bool8_is_a_boolean():
    left = pa.table({"a": pa.array([0, 1, 2, -1, None], pa.int8()).cast(pa.bool8())})
    booleans = pa.table({"b": [False, True]})
    assert tenon.join_count(left, left, "a") == 10
    assert tenon.join_count(left, KEYS[:1], "left.a") == 3
    assert join_pairs(left, booleans, "a = b") == [(0, 0), (1, 1), (2, 1), (3, 1)]
    expected = [False, True, True, True, None, False, True]
    assert tenon.union(left, booleans)["a"].to_pylist() == expected
    assert tenon.union(left, left)["a"].type == pa.bool8()
    assert_incompatible(left, pa.table({"b": pa.array([1], pa.int8())}))


def test_json_is_a_string():
    left, right = pa.table({"a": pa.array(["{}"], pa.json_())}), pa.table({"b": ["{}"]})
    assert tenon.join_count(left, right, "a = b") == 1
    assert tenon.union(left, right)["a"].type == pa.string()


def test_unknown_extension_equals_only_itself():
    left, right = (make_extension(name, [1, 2], "example.length", "m") for name in "ab")
    assert join_pairs(left, right, "a = b AND a IS NOT NULL") == [(0, 0), (1, 1)]
    assert tenon.union(left, right).field(0).metadata == left.field(0).metadata
    for on in ("a < b", "a + 1 = b", "a = 1"):
        with pytest.raises(tenon.Error, match=r"example\.length m"):
            tenon.join(left, right, on)
    assert_incompatible(left, make_extension("b", [1, 2], "example.length", "ft"))
    assert_incompatible(left, make_extension("b", [1, 2], "example.mass", "m"))
    assert_incompatible(left, pa.table({"b": [1, 2]}))


@pytest.mark.parametrize("zone", ["America/New_York", "-05:00", "+00:30", "Etc/GMT+10"])
def test_non_utc_timestamp_rejects_naive_operands(zone):
    zoned, naive = make_timestamps("a", zone), make_timestamps("b", None)
    assert_incompatible(zoned, naive)
    assert_incompatible(zoned, pa.table({"b": [datetime.date(1970, 1, 1)]}))
    for on in ("a + INTERVAL 1 HOUR > b", "a - b < INTERVAL 1 DAY", "a > '1970-01-01'"):
        with pytest.raises(tenon.Error, match=r"time zone|UTC offset"):
            tenon.join(zoned, naive, on)
    on = "a = TIMESTAMP '1969-12-31 23:00:00-05:00' + INTERVAL 1 HOUR"
    assert join_pairs(zoned, KEYS[:1], on) == [(1, 0)]
    assert tenon.join_count(zoned, make_timestamps("b", "Asia/Tokyo"), "a = b") == 2


@pytest.mark.parametrize("zone", ["UTC", "utc", "Etc/UTC", "+00:00", "GMT", "Etc/GMT-0"])
def test_utc_timestamp_accepts_naive_operands(zone):
    assert tenon.join_count(make_timestamps("a", zone), make_timestamps("b", None), "a = b") == 2


def test_timestamp_literal_is_exact_to_the_nanosecond():
    table = pa.table({"a": pa.array([0, 1], pa.timestamp("us"))})
    assert join_pairs(table, KEYS[:1], "a >= '1970-01-01 00:00:00.000000001'") == [(1, 0)]
    with pytest.raises(tenon.Error, match="is not a date or a timestamp"):
        tenon.join(table, KEYS, "a >= '1970-01-01 00:00:00.0000000001'")


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("Int64", 2**53 + 1),
        ("UInt64", 2**64 - 1),
        ("Float32", 0.5),
        ("boolean", True),
        ("string", "x"),
        ("int64[pyarrow]", 2**53 + 1),
    ],
)
def test_nullable_pandas_dtype_round_trips(dtype, value):
    frame = pd.DataFrame({"k": [1], "v": pd.array([value], dtype=dtype)})
    reader = pa.Table.from_pandas(frame).to_reader()
    results = [
        tenon.join(KEYS, frame, "k", "left"),
        tenon.join(KEYS, reader, "k", "full", select=["v AS renamed"]),
        tenon.join(KEYS, tenon.join(KEYS, frame, "k"), "k", "left"),
        tenon.prepare(frame, "k", "left").join(KEYS),
        tenon.prepare(KEYS, "k", "right").join(frame),
        tenon.union_by_name(KEYS, frame, allow_missing_columns=True),
    ]
    for result in results:
        column = result.to_pandas().iloc[:, -1]
        assert column.dtype == dtype
        assert list(column.dropna()) == [value]


def test_nullable_pandas_dtype_survives_widening_and_duplicate_names():
    wide = pd.DataFrame({"k": pd.array([2**53 + 1, None], dtype="Int64")})
    narrow = pd.DataFrame({"k": pd.array([1], dtype="Int32")})
    for other in (narrow, KEYS[:1]):
        for result in (tenon.union(other, wide), tenon.join(other, wide, "k", "full")):
            assert sorted(result.to_pandas()["k"].dropna()) == [1, 2**53 + 1]
        frame = tenon.join(other, wide, "left.k = right.k", "full").to_pandas()
        assert list(frame.iloc[:, 1].dropna()) == [2**53 + 1]


def test_prepared_join_checks_each_probe_table():
    by_rank = tenon.prepare(make_levels("b", ["medium"]), "a >= b")
    assert by_rank.join_count(make_levels("a", LEVELS)) == 2
    with pytest.raises(tenon.Error, match="same categories"):
        by_rank.join(make_levels("a", LEVELS, LEVELS[::-1]))
    with pytest.raises(tenon.Error, match="from its build side"):
        tenon.prepare(KEYS, "a >= 'medium'").join(make_levels("a", LEVELS))

    by_period = tenon.prepare(make_periods("a", "Q-DEC"), "a")
    assert by_period.join_count(make_periods("a", "Q-DEC")) == 3
    with pytest.raises(tenon.Error, match=r"Q-MAR.*Q-DEC"):
        by_period.join(make_periods("a", "Q-MAR"))

    by_time = tenon.prepare(make_timestamps("a", None), "a")
    assert by_time.join_count(make_timestamps("a", "UTC")) == 2
    with pytest.raises(tenon.Error, match="only one has a time zone"):
        by_time.join(make_timestamps("a", "Asia/Tokyo"))

    by_uuid = tenon.prepare(pa.table({"a": UUIDS}), "a")
    assert by_uuid.join_count(pa.table({"a": [str(UUIDS[1]), None]})) == 1
