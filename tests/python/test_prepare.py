"""Build once, probe many times."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import tenon
from oracle import JOIN_TYPES, compute_expected_rows, pack_and_sort_rows, to_duckdb_condition
from random_tables import (
    make_table_with_ids,
    sample_edge_values,
    sample_integers,
    split_into_chunks,
)

TABLE = pa.table({"k": [1, 2, 2]})


def make_random_table(rng, row_count, key_limit):
    return split_into_chunks(
        rng,
        make_table_with_ids(
            k=sample_integers(rng, row_count, key_limit),
            s=sample_edge_values(rng, pa.string(), row_count),
        ),
    )


@pytest.mark.parametrize("build_side", ["left", "right"])
@pytest.mark.parametrize(
    "on",
    [
        ["k"],
        ["s", "k"],
        "left.s <=> right.s AND left.k > 3 AND right.k < 90 AND left.k != right.k",
        "left.k BETWEEN right.k AND right.k + 2",
        "left.s = right.s AND left.k < right.k",
        "left.k = right.k OR left.s = right.s",
    ],
    ids=str,
)
def test_threads_probe_one_index(rng, on, build_side):
    build_table = make_random_table(rng, 300, 100)
    # Later probes hold keys beyond those of the first, and of the build side.
    probes = [
        make_random_table(rng, row_count, key_limit)
        for row_count, key_limit in ((9, 5), (0, 1), (2000, 400))
    ]
    order = 1 if build_side == "left" else -1
    expected_results = [
        compute_expected_rows(*[build_table, probe][::order], to_duckdb_condition(on))
        for probe in probes
    ]
    with ThreadPoolExecutor(4) as pool:
        for how in JOIN_TYPES:
            prepared = tenon.prepare(build_table, on, how, build_side=build_side, select="left.id")
            methods = prepared.join_indices, prepared.join_count, prepared.join
            results = zip(
                *[pool.map(method, probes) for method in methods], expected_results, strict=True
            )
            for indices, count, table, expected in results:
                assert np.array_equal(pack_and_sort_rows(indices.columns), expected[how]), how
                assert count == len(expected[how])
                assert np.array_equal(
                    pack_and_sort_rows(table.columns), pack_and_sort_rows([indices["left"]])
                )


def test_first_probe_may_be_a_stream():
    assert tenon.prepare(TABLE.to_reader(), "k").join_count(TABLE.to_reader()) == 5


def test_probe_schema_builds_index_eagerly():
    with pytest.raises(tenon.Error, match="radix"):
        tenon.prepare(TABLE, "k", strategy="radix", probe_schema=TABLE.schema)
    assert tenon.prepare(TABLE, "k", probe_schema=TABLE.schema).join_count(TABLE) == 5


@pytest.mark.parametrize("probe", [pa.table({"k": ["1"]}), pa.table({"other": [1]})])
def test_probe_with_different_schema_is_rejected(probe):
    prepared = tenon.prepare(TABLE, "k", probe_schema=TABLE.schema)
    with pytest.raises(tenon.Error):
        prepared.join(probe)
    assert prepared.join_count(TABLE) == 5


def test_automatic_build_side_is_rejected():
    with pytest.raises(tenon.Error, match="left, right"):
        tenon.prepare(TABLE, "k", build_side="auto")


CATEGORIES = [f"category {index * 7919 % 10007:05}" for index in range(10_000)]


def make_dictionary_table(indices, entries, ordered=False):
    indices = pa.array(indices, pa.int32())
    column = pa.DictionaryArray.from_arrays(indices, entries, ordered=ordered)
    return pa.table({"d": column, "k": indices})


def list_pairs(indices):
    return sorted(zip(*indices.to_pydict().values(), strict=True), key=str)


@pytest.mark.parametrize("on", ["d", ["k", "d"]], ids=str)
def test_probes_with_shared_copied_and_other_dictionaries(on):
    entries = pa.array([None, *CATEGORIES[:-2], CATEGORIES[0]])
    build_table = make_dictionary_table([*range(0, 10_000, 2)] * 2, entries)
    lookup = tenon.prepare(build_table, on, "left")
    for probe_entries in (entries, pa.array(entries.to_pylist()), entries[2:], entries):
        probe = make_dictionary_table([0, 1, 2, 4, None, len(probe_entries) - 1], probe_entries)
        strings = probe.set_column(0, "d", probe["d"].cast(pa.string()))
        expected = tenon.join_indices(strings, build_table, on, "left")
        assert list_pairs(lookup.join_indices(probe)) == list_pairs(expected)


@pytest.mark.parametrize("categories", [CATEGORIES, sorted(CATEGORIES)], ids=["custom", "sorted"])
def test_small_probes_are_checked_against_many_prepared_categories(categories):
    entries = pa.array(categories)
    lookup = tenon.prepare(make_dictionary_table(range(100), entries, True), "left.d > right.d")
    for probe_entries in (entries, pa.array(categories)):
        assert lookup.join_count(make_dictionary_table([3, None, 50], probe_entries, True)) == 53
    with pytest.raises(tenon.Error, match="cannot order"):
        lookup.join_count(make_dictionary_table([3, 50], pa.array(categories[::-1]), True))


def test_small_probe_validates_the_entries_that_it_uses():
    offsets = np.arange(10_001, dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"a" * 10_000)]
    probe = make_dictionary_table([5], pa.Array.from_buffers(pa.string(), 10_000, buffers))
    lookup = tenon.prepare(pa.table({"d": ["a"]}), "d")
    assert lookup.join_count(probe) == 1
    offsets[6] = 2**30
    with pytest.raises(tenon.Error, match="offsets"):
        lookup.join_count(probe)
