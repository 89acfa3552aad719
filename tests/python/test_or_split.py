"""Conditions with an OR, joined branch by branch, against DuckDB."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tenon
from oracle import (
    JOIN_TYPES,
    check_join,
    compute_expected_rows,
    pack_and_sort_rows,
    to_duckdb_condition,
)
from random_tables import make_table_with_ids, sample_integers, split_into_chunks

CONDITIONS = {
    "two keys": "left.a = right.a OR left.b = right.b",
    "the same key twice": "left.a = right.a OR right.a = left.a",
    "three keys of mixed kinds": "left.a = right.b OR left.s = right.s OR left.b <=> right.b",
    "negated": "NOT (left.a <> right.a AND NOT (left.b = right.b AND left.k < 2))",
    "NOT IN": "left.a = right.a OR left.a IS NULL OR right.a IS NULL",
    "under a key": "left.k = right.k AND (left.a = right.a OR left.s = right.s)",
    "under filters": "left.k > 0 AND (left.a = right.a OR left.b = right.b) AND right.k < 2",
    "under a residual": "(left.a = right.a OR left.b = right.b) AND left.k <> right.k",
    "a key or a range": "left.s = right.s OR left.a BETWEEN right.b AND right.b + 1",
    "a filter in each": "(left.a = right.a AND left.k = 0) OR (left.a = right.a AND right.k = 1)",
    "a branch that is never true": "(left.a = right.a AND right.k < 0) OR left.b = right.b",
    "constants": "1 = 2 OR left.a = right.a OR NULL",
    "two of them": "(left.a = right.a OR left.b = right.b) AND (left.k = right.k OR left.k = 0)",
}


def make_table(rng, row_count, span=300):
    digits = sample_integers(rng, row_count, span).cast("string")
    return make_table_with_ids(
        a=sample_integers(rng, row_count, span, pa.int32()),
        b=sample_integers(rng, row_count, span),
        k=sample_integers(rng, row_count, 3),
        s=pc.binary_join_element_wise("a long key ", digits, ""),
    )


@pytest.mark.parametrize("name", CONDITIONS)
def test_each_pair_is_emitted_once(rng, name):
    left, right, on = (
        split_into_chunks(rng, make_table(rng, 900)),
        make_table(rng, 400),
        CONDITIONS[name],
    )
    has_common_key = name in ("the same key twice", "a filter in each")
    assert ("equality keys" if has_common_key else "or_split") in tenon.explain(left, right, on)
    assert check_join(left, right, on, ["or_split"])


@pytest.mark.parametrize("build_side", ["left", "right"])
@pytest.mark.parametrize("name", CONDITIONS)
def test_prepared_join_supports_repeated_probes(rng, name, build_side):
    build, on = make_table(rng, 300), CONDITIONS[name]
    prepared = {how: tenon.prepare(build, on, how, build_side=build_side) for how in JOIN_TYPES}
    for probe in (make_table(rng, 200), make_table(rng, 0), make_table(rng, 700)):
        sides = (build, probe) if build_side == "left" else (probe, build)
        for how, expected in compute_expected_rows(*sides, to_duckdb_condition(on)).items():
            assert np.array_equal(
                pack_and_sort_rows(prepared[how].join_indices(probe).columns), expected
            )


def test_large_tables_avoid_nested_loop(rng):
    row_count = 1_000_000
    a = rng.permutation(row_count)
    table = pa.table({"a": a, "b": a // 2})
    on = "left.a = right.a OR left.b = right.b"
    pairs = tenon.join_indices(table, table, on, "full")
    assert len(pairs) == 2 * row_count
    assert np.array_equal(a[pairs["left"].to_numpy()] // 2, a[pairs["right"].to_numpy()] // 2)
    assert tenon.prepare(table, on).join_count(table) == 2 * row_count


def test_many_branches_match_duckdb(rng):
    left, right = make_table(rng, 300, 5000), make_table(rng, 200, 5000)
    on = " OR ".join(f"left.a + {i // 2} = right.b" for i in range(120))
    assert check_join(left, right, on)


@pytest.mark.parametrize("loose", ["left.k = 0 OR right.k > 0", "left.k < right.k OR left.k = 0"])
@pytest.mark.parametrize("preceding_count", [0, 1, 20])
def test_or_with_equalities_is_split(rng, loose, preceding_count):
    left, right = make_table(rng, 900), make_table(rng, 400)
    terms = [loose] * preceding_count + [CONDITIONS["two keys"], loose]
    on = " AND ".join(f"({term})" for term in terms)
    assert "branches: left.a = right.a; left.b = right.b" in tenon.explain(left, right, on)
    assert check_join(left, right, on)


def test_unindexable_branch_is_rejected(rng):
    table, on = make_table(rng, 20), "left.a = right.a OR left.b <> right.b"
    assert "strategy: nested_loop" in tenon.explain(table, table, on)
    with pytest.raises(tenon.Error, match="or_split needs an OR"):
        tenon.join(table, table, on, strategy="or_split")


def test_result_exceeding_memory_is_rejected():
    zeros = np.zeros(1_000_000, np.int64)
    table = pa.table({f"c{i}": zeros for i in range(200)})
    with pytest.raises(tenon.Error, match="holds for many pairs"):
        tenon.join(table, table, "left.c0 = right.c0 OR left.c1 = right.c1")


def test_unselective_branches_are_not_split(rng):
    left, right = make_table(rng, 900), make_table(rng, 400)
    on = " OR ".join(f"left.a + {i} < right.b" for i in range(20))
    assert "strategy: nested_loop" in tenon.explain(left, right, on)
    assert "strategy: or_split" in tenon.explain(left, right, on, "left_semi")
    assert check_join(left, right, on)
