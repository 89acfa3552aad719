"""Ranges, filters, logic and arithmetic, against DuckDB."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tenon
from oracle import EQUALITY, RANGE, check_join
from random_tables import (
    make_table_with_ids,
    sample_edge_values,
    sample_integers,
    split_into_chunks,
)

RANGES = {
    "band": "left.lo BETWEEN right.lo - 3 AND right.lo + 2",
    "band as a difference": "left.lo - right.lo < 3 AND right.lo <= left.lo",
    "left points": "left.lo >= right.lo AND left.lo < right.hi",
    "right points": "right.lo BETWEEN left.lo AND left.hi",
    "overlap": "left.lo < right.hi AND right.lo < left.hi",
    "containment": "left.lo <= right.lo AND left.hi >= right.hi",
    "with a residual": "left.lo > right.lo AND left.lo <= right.hi AND left.k != right.k",
    "with filters": "left.lo > right.lo AND left.lo <= right.hi AND left.k > 1 AND right.k < 4",
}


def make_intervals(rng, row_count, span):
    """Short intervals, some empty or reversed, and one that covers all the rest."""
    lo = pc.add(sample_integers(rng, row_count - 1, span), 1)
    hi = pc.add(lo, pc.subtract(sample_integers(rng, row_count - 1, 12), 2))
    lo, hi = pa.concat_arrays([lo, pa.array([0])]), pa.concat_arrays([hi, pa.array([2 * span])])
    return split_into_chunks(
        rng, make_table_with_ids(k=sample_integers(rng, row_count, 6), lo=lo, hi=hi)
    )


@pytest.mark.parametrize("key", ["", "left.k = right.k AND ", "left.k <=> right.k AND "])
@pytest.mark.parametrize("shape", RANGES)
def test_range_conditions_match_duckdb(rng, shape, key):
    left, right = make_intervals(rng, 700, 900), make_intervals(rng, 500, 900)
    pairs = check_join(left, right, key + RANGES[shape], RANGE + EQUALITY * bool(key))
    assert pairs or (key and "!=" in RANGES[shape])


@pytest.mark.parametrize("shape", ["left points", "overlap"])
def test_large_range_joins_match_duckdb(rng, shape):
    left, right = make_intervals(rng, 100_000, 300_000), make_intervals(rng, 20_000, 300_000)
    assert check_join(left, right, RANGES[shape], RANGE)


def make_string_converter(prefix, suffix=""):
    def convert(values):
        digits = pc.utf8_lpad(pa.array(values).cast(pa.string()), 7, "0")
        groups = pa.array(values // 30_000).cast(pa.string())
        return pc.binary_join_element_wise(prefix, groups, suffix, digits, "")

    return convert


def add_extremes(values):
    values = values.copy()
    values[:4] = [-(2**63), 2**63 - 1, 2**63 - 1, -(2**63)]
    return values


def convert_to_decimal128(values):
    numbers = pa.array(values - 9000).cast(pa.decimal128(19)).cast(pa.decimal128(7))
    return pc.multiply(numbers, Decimal(10**27 + 1))


# Order-preserving conversions of integers below 270,000, one for each kind of order code.
RANGE_VALUES = {
    "32-bit codes": lambda values: values.astype(np.int32),
    "64-bit codes": lambda values: values << 40,
    "clustered": lambda values: values + (values // 20_000 << 50),
    "full int64 range": add_extremes,
    "doubles of both signs": lambda values: (values - 9000) / 7,
    "wide decimals": convert_to_decimal128,
    "strings with one prefix": make_string_converter("a prefix that all share "),
    "strings that differ late": make_string_converter("", " and then much of the same "),
}


@pytest.mark.parametrize("values", RANGE_VALUES)
@pytest.mark.parametrize("key_count", [0, 2, 9000])
def test_order_codes_match_duckdb(rng, values, key_count):
    """Enough rows for several threads to index one group, and points beyond all intervals."""
    convert = RANGE_VALUES[values]
    lo = rng.integers(1000, 200_000, 40_000)
    hi = lo + rng.integers(0, 50_000 if key_count > 2 else 12, len(lo))
    hi[-3:] = 200_000
    t = rng.integers(0, 260_000, 3000)
    left = make_table_with_ids(k=sample_integers(rng, len(t), key_count + 1), t=convert(t))
    right = make_table_with_ids(
        k=sample_integers(rng, len(lo), key_count or 1), lo=convert(lo), hi=convert(hi)
    )
    on = "left.k = right.k AND " * bool(key_count) + "left.t > right.lo AND left.t <= right.hi"
    assert check_join(left, right, on)


@pytest.mark.parametrize("long_count", [7, 8, 9, 40])
@pytest.mark.parametrize("shape", ["left points", "containment"])
def test_skewed_interval_lengths_match_duckdb(rng, shape, long_count):
    def make_table(row_count, long_count):
        lo = rng.integers(0, 100_000, row_count)
        hi = lo + rng.integers(0, 10, row_count)
        hi[:long_count] += 100_000
        return make_table_with_ids(lo=lo, hi=hi)

    assert check_join(make_table(1000, long_count), make_table(50_000, long_count), RANGES[shape])


@pytest.mark.parametrize("span", [2**32 - 2, 2**32 - 1, 2**32, 2**64 - 2, 2**64 - 1])
@pytest.mark.parametrize("first", ["<", "<=", ">", ">="])
@pytest.mark.parametrize("second", ["", " AND left.y < right.y", " AND left.y > right.y"])
def test_code_width_boundaries_match_duckdb(rng, span, first, second):
    low = -(span + 1) // 2
    edges = [low, low + 1, 0, low + span - 1, low + span]
    probe_values = [*edges, max(low - 1, -(2**63)), min(low + span + 1, 2**63 - 1)]
    left = make_table_with_ids(x=rng.choice(probe_values, 60), y=rng.choice(probe_values, 60))
    right = make_table_with_ids(x=rng.choice(edges, 60), y=rng.choice(edges, 60))
    assert check_join(left, right, f"left.x {first} right.x{second}")


def test_inequality_count_avoids_nested_loop():
    row_count = 300_000
    table = pa.table({"x": np.arange(row_count)})
    assert "nested_loop" not in tenon.explain(table, table, "left.x < right.x").splitlines()[0]
    assert tenon.join_count(table, table, "left.x < right.x") == row_count * (row_count - 1) // 2


@pytest.mark.parametrize("span", [40, 20_000])
@pytest.mark.parametrize(
    "on",
    [
        "left.a = right.a OR right.b = left.b",
        "left.a + 1 = right.b OR (left.b = right.b AND left.a < right.a)",
        "left.rare <=> right.rare OR left.a = right.a",
        "(left.a = right.a OR left.b = right.b) AND NOT (left.a = right.b OR left.b = right.a)",
        "left.a = right.a OR left.b = 7 OR left.b - right.b = 19900",
    ],
)
def test_multi_tile_nested_loop_matches_duckdb(rng, on, span):
    """With the wide span, most rows have no match in a tile, and the prefilter rejects them."""

    def make_table(row_count):
        rare = pa.array(rng.integers(0, 10**6, row_count), mask=np.arange(row_count) % 601 == 5)
        a, b = (
            sample_integers(rng, row_count, span, pa.int32()),
            sample_integers(rng, row_count, span),
        )
        return make_table_with_ids(a=a, b=b, rare=rare)

    assert check_join(make_table(700), split_into_chunks(rng, make_table(1700)), on)


def make_mixed_table(rng, row_count):
    halves = pc.multiply(
        sample_integers(rng, row_count, 20).cast(pa.decimal128(19)), Decimal("0.5")
    )
    table = make_table_with_ids(
        a=sample_integers(rng, row_count, 8, pa.int32()),
        b=sample_integers(rng, row_count, 20),
        f=sample_edge_values(rng, pa.float64(), row_count),
        d=halves.cast(pa.decimal128(9, 1)),
        s=sample_edge_values(rng, pa.string(), row_count),
        flag=sample_edge_values(rng, pa.bool_(), row_count),
        day=sample_integers(rng, row_count, 9, pa.int32()).cast(pa.date32()),
        ts=pc.multiply(sample_integers(rng, row_count, 200), 3600 * 10**6).cast(pa.timestamp("us")),
    )
    return split_into_chunks(rng, table)


class RandomCondition:
    """Generates conditions in Spark SQL that `to_duckdb_condition` can translate for DuckDB."""

    def __init__(self, rng):
        self.rng = rng

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def pick_column(self, *names):
        return f"{self.pick('left', 'right')}.{self.pick(*names)}"

    def make_number(self, depth=2):
        if depth and self.rng.random() < 0.4:
            a, b = self.make_number(depth - 1), self.make_number(depth - 1)
            return self.pick("{}", "({})", "-({})").format(f"{a} {self.pick(*'+-*')} {b}")
        if self.rng.random() < 0.25:
            return self.pick("0", "3", "2.5", "1.5e0")
        return self.pick_column("a", "a", "b", "b", "d", "f")

    def make_string(self):
        return self.pick(self.pick_column("s"), self.pick_column("s"), "'a'", "'twelve bytes'")

    def make_timestamp(self):
        return self.pick(
            self.pick_column("day", "ts"),
            f"{self.pick_column('day')} + 2",
            f"{self.pick_column('ts')} - INTERVAL 90 MINUTES",
            "DATE '1970-01-04'",
            "TIMESTAMP '1970-01-03 12:00:00'",
        )

    def make_comparison(self):
        value = self.pick(*[self.make_number] * 2, self.make_string, self.make_timestamp)
        name = self.pick("a", "f", "s", "flag")
        return self.pick(
            *[f"{value()} {self.pick('=', '==', '!=', '<>', '<', '<=', '>', '>=')} {value()}"] * 5,
            f"{value()} {self.pick('BETWEEN', 'NOT BETWEEN')} {value()} AND {value()}",
            f"{value()} {self.pick('IS NULL', 'IS NOT NULL')}",
            f"left.{name} <=> right.{name}",
            self.pick(*[self.pick_column("flag")] * 2, "TRUE", "FALSE", "NULL"),
        )

    def make_predicate(self, depth):
        if not depth or self.rng.random() < 0.2:
            return self.make_comparison()
        form = self.pick("{} AND {}", "{} OR {}", "( {} OR {} )", "NOT ( {} AND {} )", "NOT {}")
        return form.format(self.make_predicate(depth - 1), self.make_predicate(depth - 1))


@pytest.mark.parametrize("seed", range(120))
def test_random_conditions_match_duckdb(rng, seed):
    start, strategies = [
        ("TRUE", []),
        ("left.a = right.a", EQUALITY),
        ("right.b + 1 = left.a * 2", EQUALITY),
        ("left.ts < right.ts", RANGE),
        ("left.s <=> right.s AND right.f <= left.d", EQUALITY + RANGE),
    ][seed % 5]
    on = f"{start} AND ( {RandomCondition(rng).make_predicate(seed % 4)} )"
    check_join(make_mixed_table(rng, 130), make_mixed_table(rng, 70), on, strategies)


def count_matches(condition, dtype=None, value=1):
    table = pa.table({"x": pa.array([value], dtype)})
    return tenon.join_count(table, pa.table({"y": pa.array([2], dtype)}), condition)


@pytest.mark.parametrize(("dtype", "bits"), [(pa.int8(), 8), (pa.int32(), 32), (pa.int64(), 64)])
@pytest.mark.parametrize(
    "condition",
    [
        "x + y > 0",
        "x * y > 0",
        "-x - y < 0",
        "x + x = y",
        "x + x > 0 AND x = y",
        "x + x = y OR x = y",
    ],
)
def test_overflow_is_an_error(dtype, bits, condition):
    with pytest.raises(tenon.Error, match="overflow"):
        count_matches(condition, dtype, 2 ** (bits - 1) - 1)


@pytest.mark.parametrize(
    ("condition", "row_count"),
    [("x + y > 0 OR y = 2", 1), ("x + y > 0 AND y = 3", 0), ("x + y > 0 AND x = y", 0)],
)
def test_irrelevant_overflow_is_not_an_error(condition, row_count):
    assert count_matches(condition, pa.int64(), 2**63 - 1) == row_count


def test_arithmetic_has_the_width_of_its_wider_operand():
    assert count_matches("x + 1 = 128", pa.int8(), 127) == 1


def test_negated_float32_stays_float32():
    assert count_matches("-x - y = -x", pa.float32(), 2.0**30) == 1


def test_error_names_the_extension_type_of_a_sum():
    left = pd.DataFrame({"a": pd.period_range("2024-01", periods=2, freq="M")})
    with pytest.raises(tenon.Error, match=r"a \+ 0 \(.*pandas\.period"):
        tenon.join(left, pa.table({"b": [1]}), "a + 0 = b")
