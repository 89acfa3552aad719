"""Conditions that are searched through derived terms, against DuckDB."""

import numpy as np
import pyarrow as pa
import pytest

import tenon
from oracle import (
    EQUALITY,
    RANGE,
    check_join,
    compute_expected_rows,
    pack_and_sort_rows,
    to_duckdb_condition,
)
from random_tables import (
    make_table_with_ids,
    sample_edge_values,
    sample_integers,
    split_into_chunks,
)

NULLABLE_BOUNDS = [
    "left.a >= right.a AND (left.a < right.b OR right.b IS NULL)",
    "(left.a > right.a OR right.a IS NULL) AND (right.b IS NULL OR left.a <= right.b)",
    "(left.a <= right.b OR left.a IS NULL OR right.b IS NULL)"
    " AND (right.a < left.b OR left.b IS NULL OR right.a IS NULL)",
    "left.k = right.k AND (left.a >= right.a OR right.k = 0) AND (left.a < right.b OR left.k = 1)",
    "left.a BETWEEN right.a AND right.b OR right.b IS NULL",
    "left.a < right.a OR left.a = right.a OR left.b IS NULL",
]
TYPES = [pa.int32(), pa.int64(), pa.uint64(), pa.float64(), pa.string(), pa.decimal128(38, 2)]
DIFFERENCES = [
    "left.a - right.a BETWEEN -1 AND 1",
    "right.a - left.a > 1",
    "left.a + right.b <= 0 AND 2 > right.a - left.b",
    "left.a - right.a = 1",
    "left.b - (left.a - right.a) >= right.b",
    "left.a - right.a < 1 OR right.a IS NULL",
]


def make_edge_case_tables(rng, dtype):
    for row_count in (130, 70):
        columns = {name: sample_edge_values(rng, dtype, row_count) for name in "ab"}
        yield split_into_chunks(
            rng, make_table_with_ids(**columns, k=sample_integers(rng, row_count, 3))
        )


def make_integer_table(rng, row_count, value_count=40):
    return make_table_with_ids(
        **{name: sample_integers(rng, row_count, value_count) for name in "abc"}
    )


def check_prepared_join(left, right, on):
    for how, expected in compute_expected_rows(left, right, to_duckdb_condition(on)).items():
        for build_side, build, probe in (("left", left, right), ("right", right, left)):
            actual = tenon.prepare(build, on, how, build_side=build_side).join_indices(probe)
            assert np.array_equal(pack_and_sort_rows(actual.columns), expected), (how, build_side)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("on", NULLABLE_BOUNDS)
def test_nullable_bounds_match_duckdb(rng, on, dtype):
    left, right = make_edge_case_tables(rng, dtype)
    assert check_join(left, right, on, RANGE)
    check_prepared_join(left, right, on)


@pytest.mark.parametrize("dtype", [pa.float32(), pa.float64(), pa.decimal128(18, 3)], ids=str)
@pytest.mark.parametrize("on", DIFFERENCES)
def test_differences_of_extreme_values_match_duckdb(rng, on, dtype):
    left, right = make_edge_case_tables(rng, dtype)
    # DuckDB's decimals of 18 digits overflow instead of growing.
    cast = "::DECIMAL(30, 3)" if pa.types.is_decimal(dtype) else ""
    condition = to_duckdb_condition(on).replace(".a", f".a{cast}").replace(".b", f".b{cast}")
    strategies = [] if " = " in on and cast else RANGE
    assert check_join(left, right, on, strategies, duckdb_condition=condition)


@pytest.mark.parametrize("dtype", [pa.float32(), pa.float64()], ids=str)
@pytest.mark.parametrize("on", ["left.a - right.a <= right.b", "left.a - right.a = right.b"])
def test_rounding_at_the_bound_loses_no_pair(rng, on, dtype):
    a, b = (rng.integers(-30, 30, (2, 150)) / 10).astype(dtype.to_pandas_dtype())
    assert check_join(make_table_with_ids(a=a), make_table_with_ids(a=b, b=a - b), on, RANGE) >= 150


@pytest.mark.parametrize("seed", range(20))
def test_random_sums_match_duckdb(rng, seed):
    def make_table(row_count):
        dtypes = {"a": pa.int32(), "b": pa.int64(), "c": pa.decimal128(22, 2), "d": pa.float64()}
        return make_table_with_ids(
            **{name: sample_integers(rng, row_count, 9).cast(dtypes[name]) for name in dtypes}
        )

    def make_sum():
        names = list("abcd"[: 2 + seed % 3])
        operands = [f"{table}.{rng.choice(names)}" for table in rng.permutation(["left", "right"])]
        template = rng.choice(["{} - {}", "{} + {}", "-({} - {})", "({} - {}) * 3", "{} - 2 - {}"])
        return template.format(*operands)

    operands = rng.permutation([make_sum(), rng.choice([make_sum(), "3", "1.5", "left.b"])])
    on = f" {['<', '<=', '>', '>=', '='][seed % 5]} ".join(operands)
    check_join(make_table(90), make_table(60), on)


def test_temporal_differences_use_range_join(rng):
    def make_table(row_count, unit):
        timestamps = rng.integers(0, 10**4, row_count) * {"s": 1, "ms": 1001}[unit]
        day = sample_integers(rng, row_count, 30, pa.int32()).cast(pa.date32())
        return make_table_with_ids(ts=pa.array(timestamps, pa.timestamp(unit)), day=day)

    left, right = make_table(130, "s"), make_table(70, "ms")
    on = "left.ts - right.ts BETWEEN INTERVAL 1 MINUTES AND INTERVAL 5 MINUTES"
    assert "residual" not in tenon.explain(left, right, on)
    assert check_join(left, right, on, RANGE)
    on = "left.day - right.day < INTERVAL 3 DAYS"
    assert check_join(left, right, on, RANGE, duckdb_condition="lt.day - rt.day < 3")


@pytest.mark.parametrize("dtype", [pa.int8(), pa.int32(), pa.int64(), pa.decimal128(38)], ids=str)
def test_rearranged_sums_do_not_overflow(dtype):
    limit = 10**38 - 1 if pa.types.is_decimal(dtype) else 2 ** (dtype.bit_width - 1) - 1
    for sign in (1, -1):
        table = pa.table({"a": pa.array([sign * (limit - i) for i in (0, 1, 9)], dtype)})
        for bound, expected in ((5, 5), (limit, 9)):
            on = f"left.a - right.a BETWEEN -{bound} AND {bound}"
            assert tenon.join_count(table, table, on, strategy="range") == expected


def test_overflow_within_the_bounds_is_an_error():
    table = pa.table({"a": [2**63 - 1, -5]})
    with pytest.raises(tenon.Error, match=r"overflow in left\.a - right\.a"):
        tenon.join_count(table, table, "left.a - right.a > 0", strategy="range")


@pytest.mark.parametrize(
    "on",
    [
        "left.a - right.a = 0",
        "3 = right.a + left.a",
        "left.a >= right.a AND right.a >= left.a",
        "left.a = right.a OR (right.a IS NULL AND left.a IS NULL)",
        "(left.a = right.a AND left.b <> right.b) OR (left.c <> right.c AND right.a = left.a)",
    ],
)
def test_derived_equalities_are_join_keys(rng, on):
    left, right = make_integer_table(rng, 200), make_integer_table(rng, 130)
    assert check_join(left, right, on, EQUALITY)
    check_prepared_join(left, right, on)


@pytest.mark.parametrize(
    "on",
    [
        " AND ".join(
            f"(left.{name} = right.{name} OR left.{name} IS NULL OR right.{name} IS NULL)"
            for name in "abc"
        ),
        "left.a = right.a OR (left.b > 9 AND (left.b = right.b OR left.c = right.c))",
        "(left.a = right.a OR left.b = right.b) AND (left.c = right.c OR left.a - right.b = 1)",
        "(left.a <= right.a AND left.a >= right.a) OR (left.a <= right.a AND left.b = right.b)",
    ],
)
def test_nested_disjunctions_match_duckdb(rng, on):
    left, right = make_integer_table(rng, 700, 100), make_integer_table(rng, 400, 100)
    assert check_join(left, right, on, ["or_split"])
    check_prepared_join(left, right, on)


@pytest.mark.parametrize("relations", ["< <", "<= >", "> >="])
def test_dominance_joins_match_duckdb(rng, relations):
    a = rng.integers(0, 1000, 700)
    table = make_table_with_ids(a=a, b=rng.integers(0, 300, len(a)) - a)
    on = "left.a {} right.a AND left.b {} right.b".format(*relations.split())
    assert check_join(table, table, on, RANGE)
    assert check_join(table, table, f"{on} AND left.id * right.id < 9000", RANGE)


@pytest.mark.parametrize(
    "on",
    [
        "left.a > right.a OR (left.a = right.a AND left.b >= right.b)",
        "(left.a = right.a AND left.b < right.b) OR left.a - right.a < 3 OR right.c IS NULL",
        "left.a < right.a - 2 OR right.a + 1 > left.a OR 2 - left.a + right.a = 4",
    ],
)
def test_bound_implied_by_every_branch_matches_duckdb(rng, on):
    left, right = make_integer_table(rng, 200), make_integer_table(rng, 130)
    assert check_join(left, right, on, RANGE)
    check_prepared_join(left, right, on)


def test_overflow_in_implied_bound_is_not_an_error():
    left, right = pa.table({"a": [0]}), pa.table({"b": [2**63 - 1]})
    assert tenon.join_count(left, right, "a < b + 5 OR a < b", strategy="range") == 1


@pytest.mark.parametrize("symbol", ["=", "<>", "<=>"])
@pytest.mark.parametrize("literal", ["TRUE", "FALSE", "NULL"])
@pytest.mark.parametrize("prefix", ["", "NOT "])
def test_predicate_compared_with_literal_matches_duckdb(rng, prefix, symbol, literal):
    on = f"{prefix}((left.a < right.a OR left.b = right.b) {symbol} {literal})"
    condition = to_duckdb_condition(on.replace("<=>", "IS NOT DISTINCT FROM"))
    left, right = make_integer_table(rng, 60), make_integer_table(rng, 50)
    check_join(left, right, on, duckdb_condition=condition)
