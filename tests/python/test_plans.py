"""Inputs on which a wrong plan would take quadratic time, or scan a large table needlessly."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tenon
from oracle import EQUALITY, check_join
from random_tables import (
    make_table_with_ids,
    sample_edge_values,
    sample_integers,
    split_into_chunks,
)

STABBING = "t >= lo AND t < hi"  # the point t lies in the interval [lo, hi)


def get_plan(*arguments, **options):
    lines = tenon.explain(*arguments, **options).splitlines()
    return dict(line.split(": ", 1) for line in lines)


def make_intervals(rng, row_count, **columns):
    lo = rng.integers(0, 10**6, row_count)
    return make_table_with_ids(lo=lo, hi=lo + 100, **columns)


def test_probe_side_heavy_hitter_selects_range_join(rng):
    keys = np.arange(1_000_000)
    keys[rng.choice(len(keys), 50)] = 7
    right = make_intervals(rng, len(keys), k=keys)
    on = f"left.k = right.k AND {STABBING}"
    for left_keys, strategy in ((np.full(2_000_000, 7), "range"), (np.arange(2_000_000), "direct")):
        left = make_table_with_ids(k=left_keys, t=rng.integers(0, 10**6, len(left_keys)))
        assert get_plan(left, right, on)["strategy"].startswith(strategy)


@pytest.mark.parametrize("loose", ["x < z", "x >= y AND x <= z"])
@pytest.mark.parametrize("loose_first", [False, True])
def test_selective_inequalities_are_indexed(rng, loose, loose_first):
    left = make_table_with_ids(t=rng.integers(0, 10**6, 3000), x=rng.integers(100, 200, 3000))
    right = make_intervals(rng, 1000, y=rng.integers(0, 110, 1000), z=rng.integers(190, 300, 1000))
    on = f"{loose} AND {STABBING}" if loose_first else f"{STABBING} AND {loose}"
    assert get_plan(left, right, on)["residual"] == loose.replace(" AND", ";")
    assert check_join(left, right, on)


@pytest.mark.parametrize("key", ["k", "s"])
@pytest.mark.parametrize("false_filter", ["left.k < 0", "right.k < 0", "1 = 2"])
def test_false_filter_skips_the_join(rng, key, false_filter):
    def make_table(row_count):
        k = sample_integers(rng, row_count, 50)
        return make_table_with_ids(k=k, s=k.cast("string"))

    left, right = make_table(70_000), make_table(30)
    on = f"left.{key} = right.{key} AND {false_filter}"
    assert "no row that can match" in get_plan(left, right, on)["strategy"]
    assert check_join(left, right, on, EQUALITY) == 0


def test_build_side_is_smaller_after_filters(rng):
    def make_table(row_count):
        strings = [f"a key of some length {i}" for i in rng.integers(0, 500, row_count)]
        return make_table_with_ids(s=strings, x=sample_integers(rng, row_count, 100))

    left, right, on = make_table(20_000), make_table(2000), "left.s = right.s AND left.x = 0"
    assert get_plan(left, right, on)["build side"] == "left, because fewer of its rows can match"
    assert check_join(left, right, on, EQUALITY)


@pytest.mark.parametrize(
    ("left_keys", "build_side"), [(np.arange(500), "left"), (np.zeros(500, np.int64), "right")]
)
def test_semi_join_with_residual_builds_left_if_unique(left_keys, build_side):
    left = make_table_with_ids(k=left_keys, x=np.arange(500))
    right = make_table_with_ids(k=np.arange(20_000) % 1000, x=np.arange(20_000))
    on = "left.k = right.k AND left.x <> right.x"
    assert get_plan(left, right, on, "left_semi")["build side"].startswith(build_side)
    assert check_join(left, right, on, EQUALITY)


@pytest.mark.parametrize("row_count", [1, 32, 33, 513])
def test_partial_tile_matches_duckdb(rng, row_count):
    left, right = (
        make_table_with_ids(x=sample_integers(rng, 1200, 90)),
        make_table_with_ids(y=np.arange(row_count) % 90),
    )
    assert check_join(left, right, "x + y = 70 OR x * y < 20")


@pytest.mark.parametrize(("length", "build_side"), [(100, "left"), (10**6, "right")])
def test_interval_semi_join_builds_left_if_selective(rng, length, build_side):
    left = make_table_with_ids(t=rng.integers(0, 10**6, 100))
    lo = rng.integers(0, 10**6, 5000)
    right = make_table_with_ids(lo=lo, hi=lo + length)
    assert get_plan(left, right, STABBING, "left_semi")["build side"].startswith(build_side)
    assert check_join(left, right, STABBING)


def test_few_intervals_select_nested_loop(rng):
    left, right = make_table_with_ids(t=rng.integers(0, 10**6, 70_000)), make_intervals(rng, 5)
    assert get_plan(left, right, STABBING)["strategy"].startswith("nested_loop")
    assert check_join(left, right, STABBING)


@pytest.mark.parametrize("duplicate_count", [1, 100, 1000])
def test_sparse_duplicates_match_duckdb(rng, duplicate_count):
    duplicates = rng.integers(0, 3000, duplicate_count)
    keys = np.concatenate([np.arange(3000), duplicates, [5] * 2000]) * 2**20
    left = make_table_with_ids(k=rng.integers(0, 3300, 5000) * 2**20)
    assert check_join(left, make_table_with_ids(k=rng.permutation(keys)), ["k"], EQUALITY)


@pytest.mark.parametrize("encoded", [("left",), ("right",), ("left", "right")])
@pytest.mark.parametrize("dtype", [pa.int8(), pa.int64(), pa.string(), pa.null()])
def test_dictionaries_in_composite_key_match_duckdb(rng, encoded, dtype):
    def make_table(name, row_count):
        string_type = pa.dictionary(pa.int16(), pa.string()) if name in encoded else pa.string()
        c = pa.nulls(row_count) if dtype == pa.null() else sample_edge_values(rng, dtype, row_count)
        a, b = (sample_edge_values(rng, string_type, row_count) for _ in range(2))
        return split_into_chunks(rng, make_table_with_ids(a=a, b=b, c=c))

    left, right = make_table("left", 3000), make_table("right", 2000)
    on = "left.a = right.a AND left.b = right.b AND left.c <=> right.c"
    pairs = check_join(left, right, on, EQUALITY)
    assert pairs == tenon.prepare(right, on).join_count(left) > 0


@pytest.mark.parametrize("how", ["left_semi", "left_anti"])
@pytest.mark.parametrize("dtype", [pa.int32(), pa.int64()])
@pytest.mark.parametrize("late_key_count", [20, 20_000])
def test_semi_join_deduplicates_few_distinct_keys(rng, how, dtype, late_key_count):
    """The last rows add `late_key_count` keys, which may exceed the deduplication limit."""
    keys = np.concatenate([rng.integers(0, 300, 300_000), np.arange(late_key_count) + 400]) * 50_000
    nulls = rng.random(len(keys)) < 0.1
    probe_keys = rng.integers(0, 500, 5000) * 50_000
    left = pa.table({"k": pa.array(probe_keys).cast(dtype)})
    right = split_into_chunks(rng, pa.table({"k": pa.array(keys, mask=nulls).cast(dtype)}))
    expected = np.flatnonzero(np.isin(probe_keys, keys[~nulls]) == (how == "left_semi"))
    build_side = "right" if late_key_count == 20 else "left"
    assert get_plan(left, right, "k", how)["build side"].startswith(build_side)
    for actual in (
        tenon.join_indices(left, right, "k", how),
        tenon.prepare(right, "k", how).join_indices(left),
    ):
        assert np.array_equal(np.sort(actual["left"]), expected)


@pytest.mark.parametrize("late_key_count", [20, 20_000])
def test_duplicate_long_strings_match_exactly(rng, late_key_count):
    def make_table(keys):
        return pa.table({"k": pc.utf8_lpad(pa.array(keys).cast(pa.string()), 30, "x")})

    keys = np.concatenate([rng.integers(0, 300, 200_000), np.arange(late_key_count) + 400])
    probe_keys = np.arange(30_000)
    left, right = make_table(probe_keys), make_table(keys)
    pairs = tenon.join_indices(left, right, "k", build_side="right", threads=3)
    assert np.array_equal(np.sort(pairs["right"]), np.arange(len(keys)))
    assert np.array_equal(pairs["left"], keys[pairs["right"]])


def test_null_keys_do_not_count_as_duplicates(rng):
    nulls = rng.random(5000) < 0.9
    keys = pa.array(np.where(nulls, 0, np.arange(5000)), mask=nulls)
    left, right = make_table_with_ids(k=keys, t=np.arange(5000)), make_intervals(rng, 5000, k=keys)
    assert get_plan(left, right, f"left.k = right.k AND {STABBING}")["strategy"].startswith(
        "direct"
    )


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("build_side", ["left", "right"])
def test_prepared_join_searches_the_tightest_bound(build_side, dtype):
    """With the first bound, the join would test 10^11 pairs."""
    values = np.arange(500_000).astype(dtype)
    tables = [pa.table({"t": values}), pa.table({"lo": values, "hi": values + 2})]
    build, probe = tables if build_side == "left" else tables[::-1]
    on = "t > lo - 900000 AND t > lo - 800000 AND t > lo AND t < hi"
    start = time.process_time()
    assert tenon.prepare(build, on, build_side=build_side).join_count(probe) == len(values) - 1
    assert time.process_time() - start < 10
