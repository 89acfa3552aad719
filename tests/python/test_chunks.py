"""For any chunking of the input, a result has the correct values and a proportionate size."""

import numpy as np
import pyarrow as pa
import pytest

import tenon
from tenon._tables import _combine_small_chunks

ROW_COUNT = 24_000
ACCESS_PATTERNS = {
    "few": lambda rng: rng.choice(ROW_COUNT, 20, replace=False),
    "in order": lambda rng: np.flatnonzero(rng.random(ROW_COUNT) < 0.7),
    "all": lambda rng: np.arange(ROW_COUNT),
    "shuffled": lambda rng: rng.permutation(ROW_COUNT),
    "some missing": lambda rng: rng.permutation(2 * ROW_COUNT)[:ROW_COUNT],
    "repeated": lambda rng: rng.integers(ROW_COUNT, size=17 * ROW_COUNT),
}


def make_strings(rng, count):
    numbers = rng.integers(ROW_COUNT, size=count)
    return [None if n % 9 == 0 else f"{n}{'.' * (n % 30)}" for n in numbers]


def gather_column(column, keys):
    """Joins `keys` with `column`, validates the result, and returns the gathered column."""
    table = pa.table({"id": np.arange(ROW_COUNT), "x": column})
    reader = table.to_reader()  # whose chunks are not combined
    result = tenon.join(pa.table({"id": keys}), reader, "id", "left", strategy="broadcast")
    result.validate(full=True)
    values = [*column.to_pylist(), *[None] * ROW_COUNT]
    sample = result.slice(0, ROW_COUNT)
    assert len(result) == len(keys)
    assert sample["x"].to_pylist() == [values[row] for row in sample["id"].to_pylist()]
    return result["x"]


@pytest.mark.parametrize("access_pattern", ACCESS_PATTERNS)
@pytest.mark.parametrize(
    ("chunk_rows", "arrow_type"),
    [
        (100, pa.dictionary(pa.int8(), pa.string())),
        (4000, pa.dictionary(pa.int16(), pa.large_string())),
        (4000, pa.dictionary(pa.int32(), pa.string())),
        (4000, pa.dictionary(pa.uint64(), pa.string_view())),
    ],
    ids=str,
)
def test_differing_dictionaries_are_unified(rng, access_pattern, chunk_rows, arrow_type):
    encoded = (
        pa.array(make_strings(rng, chunk_rows)).dictionary_encode()
        for _ in range(ROW_COUNT // chunk_rows)
    )
    column = pa.chunked_array(
        pa.DictionaryArray.from_arrays(
            chunk.indices.cast(arrow_type.index_type), chunk.dictionary.cast(arrow_type.value_type)
        )
        for chunk in encoded
    )
    result = gather_column(column, ACCESS_PATTERNS[access_pattern](rng))
    entries = result.chunk(0).dictionary.to_pylist()
    assert len(set(entries)) == len(entries)
    if access_pattern == "few":
        assert len(entries) <= 20
    indices = result.chunk(0).indices  # some consumers dereference those of null rows too
    assert max(
        pa.Array.from_buffers(
            indices.type, len(indices), [None, indices.buffers()[1]], offset=indices.offset
        ).to_pylist()
    ) < len(entries)


def test_copies_of_one_dictionary_keep_its_order(rng):
    entries = [f"entry {i}" for i in rng.permutation(5000)]
    column = pa.chunked_array(
        pa.DictionaryArray.from_arrays(rng.integers(5000, size=4000), entries, ordered=True)
        for _ in range(6)
    )
    result = gather_column(column, ACCESS_PATTERNS["few"](rng))
    assert result.type.ordered
    assert result.chunk(0).dictionary.to_pylist() == entries


@pytest.mark.parametrize("access_pattern", ["few", "in order", "shuffled", "some missing"])
@pytest.mark.parametrize("chunk_rows", [4, 40])
@pytest.mark.parametrize("is_combined", [False, True])
def test_string_view_buffer_count_is_bounded(rng, access_pattern, chunk_rows, is_combined):
    column = pa.chunked_array(
        pa.array(make_strings(rng, chunk_rows), pa.string_view())
        for _ in range(ROW_COUNT // chunk_rows)
    )
    result = gather_column(
        column.combine_chunks() if is_combined else column, ACCESS_PATTERNS[access_pattern](rng)
    )
    assert all(len(chunk.buffers()) <= 10 + len(chunk) // 4 for chunk in result.chunks)


def test_single_row_chunks_are_joined(rng):
    table = pa.table({"id": np.arange(500), "x": make_strings(rng, 500)})
    chunked = pa.Table.from_batches(table.to_batches(1))
    assert tenon.join(chunked, table.select(["id"]), "id").sort_by("id") == table
    assert tenon.union(chunked, table) == pa.concat_tables([table, table])


@pytest.mark.parametrize("how", ["inner", "full", "left_semi"])
@pytest.mark.parametrize("strategy", ["radix", "sort_merge"])
@pytest.mark.parametrize("swapped", [False, True])
def test_rows_stay_paired_when_a_side_is_sorted(rng, how, strategy, swapped):
    """One row has more matches than a chunk has rows, and some rows have none."""
    keys = rng.permutation(300_000)
    probe_keys = np.append(rng.integers(330_000, size=200_000), np.full(70_000, 5))
    wide = pa.table({"k": keys * 977, "wide": np.arange(len(keys)), "more": keys, "negated": -keys})
    tables = [wide, pa.table({"k": probe_keys * 977, "narrow": np.arange(len(probe_keys))})]
    left, right = tables[::-1] if swapped else tables
    result = tenon.join(left, right, "k", how, strategy=strategy)
    expected = left.join(
        right, "k", join_type={"full": "full outer"}.get(how, how.replace("_", " "))
    )
    order = [(name, "ascending") for name in ("wide", "narrow") if name in result.column_names]
    assert result.sort_by(order) == expected.sort_by(order)


def test_small_chunks_are_combined_in_any_column():
    values = pa.array(range(1000))
    fragmented = pa.chunked_array([values[first : first + 2] for first in range(0, 1000, 2)])
    table = pa.table({"k": values, "v": fragmented}, metadata={"name": "value"})
    combined = _combine_small_chunks(table)
    assert combined.equals(table, check_metadata=True)
    assert combined["v"].num_chunks == 1
    assert combined["k"].chunk(0).buffers()[1].address == values.buffers()[1].address
