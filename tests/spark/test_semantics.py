"""The kernels against Spark itself, on edge-case values: what docs/joins.md promises."""

from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations, combinations_with_replacement
from math import inf, nan

import pyarrow as pa
import pytest

import tenon

pytest.importorskip("pyspark")

from pyspark.errors import PySparkException
from pyspark.sql.pandas.types import from_arrow_schema

DAY = datetime(2024, 1, 1)
DURATIONS = [timedelta(days=n) for n in (0, 0.5, 1, -1, 7, -190_000)] + [timedelta(microseconds=1)]
TIMESTAMPS = [DAY + span for span in DURATIONS]


def make_decimals(precision, scale, text):
    return pa.array(map(Decimal, text.split()), pa.decimal128(precision, scale))


COLUMNS = {
    "i8": pa.array([0, 1, -1, 2, 11, -3, 50], pa.int8()),
    "i32": pa.array([0, 1, -1, 2, -3, 2**24, 2**24 + 1], pa.int32()),
    "i64": pa.array([0, 1, -1, 2, 2**24 + 1, 2**53, 2**53 + 1]),
    "f32": pa.array([0.0, -0.0, 1, 0.1, nan, inf, 2**24], pa.float32()),
    "f64": pa.array([0.0, -0.0, 1, 0.1, nan, -inf, 2.0**53]),
    "d9": make_decimals(9, 2, "0 1 -1 0.1 0.5 1.5 9999999.99"),
    "d38": make_decimals(38, 0, f"0 1 -1 2 {2**53 + 1} {2**63} {10**30}"),
    "b": pa.array([True, False] * 3 + [True]),
    "s": pa.array(["", "a", "A", "a ", "é", "\U0001f600", "\uffee"]),
    "odd": pa.array(["a'b", "ab", "\\%", "%", "\x1a", "Z", "a\\b"]),
    "bin": pa.array([b"", b"a", b"A", b"a\0", "é".encode(), b"\xff", b"\x7f"]),
    "day": pa.array([moment.date() for moment in TIMESTAMPS]),
    "ts": pa.array(TIMESTAMPS, pa.timestamp("us", "UTC")),
    "ntz": pa.array(TIMESTAMPS),
    "span": pa.array(DURATIONS),
}
NUMBERS = ["i8", "i32", "i64", "f32", "f64", "d9"]
TYPE_CATEGORIES = [
    NUMBERS,
    ["i64", "f64", "d38"],
    ["b"],
    ["s", "bin"],
    ["day", "ts", "ntz"],
    ["span"],
]
NUMBER_PAIRS = list(combinations_with_replacement(NUMBERS, 2))

EQUIVALENT_CONDITIONS = [
    *(
        f"l_{a} {operator} r_{b}"
        for category in TYPE_CATEGORIES
        for a, b in combinations_with_replacement(category, 2)
        for operator in ("=", "<", "<=>")
    ),
    *(f"l_{a} + r_{b} > l_{a}" for a, b in NUMBER_PAIRS),
    *(f"l_{a} - r_{b} = 0" for a, b in NUMBER_PAIRS),
    *(f"l_{a} * r_d9 > 1" for a in NUMBERS),
    *(f"l_odd = {text}" for text in (r"'a''b'", '"a\'b"', r"'a\'b'", r"'\%'", r"'\Z'", r"'a\\b'")),
    *(f"l_f32 + {one} = 16777216" for one in ("1", "1.0", "1e0", "1L", "1D")),
    *(f"l_i64 = 9007199254740992{end}" for end in ("", ".0", "e0")),
    *(f"l_{a} = '2024-01-01 12:00:00'" for a in ("day", "ts", "ntz")),
    *(f"l_{a} = '2024-01-01T13:00:00+01:00'" for a in ("day", "ts")),
    "l_day = DATE '2024-01-01 12:00:00'",
    "l_day + r_i8 > l_day",
    "l_day + INTERVAL 12 HOURS = r_ts",
    "l_day - r_day = INTERVAL 1 DAY",
    "l_ts - r_ntz <= INTERVAL '12 hours'",
    "l_ts + 2 * INTERVAL -6 HOURS = r_ts",
    "-l_span = r_span",
    "l_i32 = 1 --1\n",
    "NOT l_b = r_b",
    "l_i32 = r_i32 = l_b",
    "l_i32 < r_i32 IS NULL",
    "l_i32 NOT BETWEEN r_i8 AND NULL",
    "l_i64 BETWEEN r_i64 AND r_f64",
    "l_i32 <=> NULL",
    "L_I32 = `R_I32`",
]
REJECTED_BY_BOTH = [
    "l_b = 1",
    "l_day = r_i32",
    "l_day - r_day = 1",
    "l_ts + r_i32 > r_ts",
    "l_day = '2024-02-30'",
    "l_i8 * r_i8 > 0",
    "l_i32 * 1000 > 0",
    "l_i64 * r_i64 > 0",
    "l_d38 * 1000000000 > 0",
]
# The table of differences in docs/joins.md has a line for each.
REJECTED_BY_TENON = [
    "l_i32 % 2 = 0",
    "l_b IS TRUE",
    "l_i32 IS DISTINCT FROM r_i32",
    "l_i32 = 1S",
    "l_bin = X'61'",
    r"l_s = '\u00e9'",
    "l_odd = 'a' 'b'",
    "l_i32 = '1'",
    "l_day = '2024-01'",
    "l_ts = '2024-01-01 13:00:00 Europe/Paris'",
    "l_day + INTERVAL 1 MONTH > r_day",
    "l_ts + INTERVAL 1 DAY 12 HOURS > r_ts",
]
DIFFERING_CONDITIONS = [
    "l_d38 = r_d9",
    "l_ts = '2024-01-01 00:00:00.0000019'",
    "l_ntz = '2024-01-01 12:00:00+01:00'",
]


def make_table(prefix):
    """Seven values of each type, and a null."""
    columns = {name: pa.concat_arrays([v, pa.nulls(1, v.type)]) for name, v in COLUMNS.items()}
    return pa.table({f"{prefix}_{name}": v for name, v in {"id": range(8), **columns}.items()})


LEFT, RIGHT = make_table("l"), make_table("r")


def to_spark(spark, table):
    return spark.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


@pytest.fixture(scope="module")
def find_spark_pairs(spark):
    """Finds the pairs that satisfy each condition. The table is too small to need a job."""
    pairs = to_spark(spark, tenon.join(LEFT, RIGHT))

    def find_pairs(*conditions):
        rows = pairs.selectExpr("l_id", "r_id", *conditions).collect()
        return [{row[:2] for row in rows if row[2 + i]} for i in range(len(conditions))]

    return find_pairs


def find_tenon_pairs(condition):
    pairs = tenon.join_indices(LEFT, RIGHT, condition)
    return set(zip(*pairs.to_pydict().values(), strict=True))


def test_conditions_match_the_same_pairs(find_spark_pairs):
    expected = zip(EQUIVALENT_CONDITIONS, find_spark_pairs(*EQUIVALENT_CONDITIONS), strict=True)
    assert [
        condition for condition, pairs in expected if find_tenon_pairs(condition) != pairs
    ] == []


@pytest.mark.parametrize("condition", REJECTED_BY_BOTH)
def test_invalid_condition_is_rejected_by_both(find_spark_pairs, condition):
    with pytest.raises(PySparkException):
        find_spark_pairs(condition)
    with pytest.raises(tenon.Error):
        find_tenon_pairs(condition)


def test_documented_differences_hold(find_spark_pairs):
    assert all(find_spark_pairs(*REJECTED_BY_TENON))
    for condition in REJECTED_BY_TENON:
        with pytest.raises(tenon.Error):
            find_tenon_pairs(condition)
    for condition, pairs in zip(
        DIFFERING_CONDITIONS, find_spark_pairs(*DIFFERING_CONDITIONS), strict=True
    ):
        assert find_tenon_pairs(condition) < pairs, condition


def test_union_widens_types_as_spark_does(spark):
    frame = to_spark(spark, LEFT)
    for a, b in (pair for category in TYPE_CATEGORIES for pair in combinations(category, 2)):
        actual = tenon.union(LEFT.select([f"l_{a}"]), LEFT.select([f"l_{b}"]))
        expected = frame.select(f"l_{a}").union(frame.select(f"l_{b}"))
        assert from_arrow_schema(actual.schema, prefer_timestamp_ntz=True) == expected.schema


@pytest.mark.parametrize("how", ["cross", "left_outer", "rightouter", "OUTER", "semi", "anti"])
def test_joins_on_names_have_the_same_columns(spark, how):
    left = pa.table({"v": [1, 2, 3], "k": pa.array([1, 2, None], pa.int32()), "s": list("abc")})
    right = pa.table({"S": ["a", "x"], "w": [5, 6], "K": [1.0, 7.0]})
    actual = tenon.join(left, right, ["s", "k"], how)
    expected = to_spark(spark, left).join(to_spark(spark, right), ["s", "k"], how)
    assert from_arrow_schema(actual.schema) == expected.schema
    assert Counter(zip(*actual.to_pydict().values(), strict=True)) == Counter(expected.collect())
