"""Streamed joins: their rows, their schema, and the producers and consumers on both ends."""

import gc
import itertools
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import tenon
from oracle import JOIN_TYPES, check_columns, compute_expected_rows, to_duckdb_condition
from random_tables import (
    make_table_with_ids,
    sample_edge_values,
    sample_integers,
    split_into_chunks,
)

RIGHT = pa.table({"k": [1, 2, 9], "v": [10, 20, 90]})
BATCH = pa.record_batch({"k": [1, 2, 3]})
NARROW_DICTIONARY = pa.dictionary(pa.int8(), pa.string())


def make_random_table(rng, row_count, key_limit, chunk_rows):
    """Every chunk has its own dictionaries. Those of `tag` end a slice, so it is optional."""
    chunks = []
    while not chunks or sum(map(len, chunks)) < row_count:
        count = min(int(rng.integers(2 * chunk_rows)), row_count - sum(map(len, chunks)))
        columns = {
            "k": sample_integers(rng, count, key_limit),
            "s": sample_edge_values(rng, pa.string(), count),
            "view": sample_edge_values(rng, pa.string_view(), count),
            "label": sample_edge_values(rng, pa.dictionary(pa.int32(), pa.string()), count),
            "tag": sample_edge_values(rng, NARROW_DICTIONARY, count),
        }
        chunks.append(pa.table(columns))
    return pa.concat_tables(chunks).add_column(0, "id", pa.array(np.arange(row_count)))


def check_stream(left, right, on, **options):
    expected = compute_expected_rows(left, right, to_duckdb_condition(on))
    for how, expected_pairs in expected.items():
        sides = [left] if how in ("left_semi", "left_anti") else [left, right]
        select = ["left.*", "right.*"][: len(sides)]
        reader = tenon.join_batches(left.to_reader(), right, on, how, select=select, **options)
        result = reader.read_all()
        check_columns(result, sides, expected_pairs)
        has_left_row = result.column(0).is_valid().to_numpy()
        assert has_left_row[: has_left_row.sum()].all(), "unmatched right rows come last"


@pytest.mark.parametrize(
    "on",
    [
        ["k"],
        ["label", "k"],
        "left.s <=> right.s AND left.k > 3 AND right.k < 90 AND left.k != right.k",
        "left.k BETWEEN right.k AND right.k + 2",
        "left.view = right.tag AND left.k < right.k",
        "left.k = right.k OR left.s = right.s",
        "left.k * right.k = 36",
        "left.k = right.k AND right.k < 0",
        None,
    ],
    ids=str,
)
def test_random_streams_match_duckdb(rng, on):
    right = make_random_table(rng, 200 if on else 20, 100, 80)
    check_stream(make_random_table(rng, 1500, 150, 100), right, on, threads=3)
    check_stream(make_random_table(rng, 60, 150, 2), right, on, threads=1, isa="scalar")


@pytest.mark.parametrize(("left_row_count", "right_row_count"), [(0, 50), (50, 0), (0, 0)])
def test_empty_sides(rng, left_row_count, right_row_count):
    left, right = (make_random_table(rng, n, 9, 20) for n in (left_row_count, right_row_count))
    check_stream(left, right, ["k"])


def test_large_batches_are_sliced(rng):
    left, right = (
        make_table_with_ids(k=sample_integers(rng, n, 400_000)) for n in (300_000, 200_000)
    )
    check_stream(split_into_chunks(rng, left), right, ["k"], threads=2)


def test_slice_that_multiplies_is_retried():
    left = make_table_with_ids(k=np.r_[np.arange(1, 70_001), np.zeros(1500, int)])
    right = make_table_with_ids(k=np.r_[np.zeros(1000, int), 5, -1])
    reader = tenon.join_batches(
        left, right, "k", "right", select=["left.id AS l", "right.id AS r"], threads=1
    )
    result = reader.read_all()
    pairs = result["l"].fill_null(-1).to_numpy() * 2000 + result["r"].to_numpy()
    products = np.add.outer(np.arange(70_000, 71_500) * 2000, np.arange(1000)).ravel()
    assert np.array_equal(np.sort(pairs), np.r_[-2000 + 1001, 4 * 2000 + 1000, products])


def test_long_strings_shorten_the_batches():
    right = pa.table({"k": range(1000), "text": ["x" * 100_000] + [""] * 999})
    reader = tenon.join_batches(pa.table({"k": np.zeros(1_000_000, int)}), right, "k")
    assert reader.read_next_batch().nbytes < 8 << 20


def make_categories(first, count, arrow_type):
    """One row for each of `count` categories, in descending order."""
    dictionary = pa.array([f"c{first + i}" for i in range(count)])
    indices = pa.array(range(count - 1, -1, -1), arrow_type.index_type)
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=arrow_type.ordered)


@pytest.mark.parametrize("how", JOIN_TYPES)
@pytest.mark.parametrize("right_chunk_count", [1, 50])
@pytest.mark.parametrize("index_type", [pa.int8(), pa.int32()], ids=str)
@pytest.mark.parametrize("is_ordered", [False, True])
def test_schema_is_stable_under_changing_dictionaries(
    how, right_chunk_count, index_type, is_ordered
):
    arrow_type = pa.dictionary(index_type, pa.string(), is_ordered)
    left_column = pa.chunked_array([make_categories(60 * i, 100, arrow_type) for i in range(9)])
    right_column = pa.chunked_array(
        [make_categories(550 + 100 * i, 100, arrow_type) for i in range(right_chunk_count)]
    )
    left = pa.table({"k": left_column, "a": left_column})
    right = pa.table({"k": right_column, "b": right_column})
    result = tenon.join_batches(left, right, "k", how).read_all()
    result.validate(full=True)
    assert result.schema.field("a").type == arrow_type
    assert sort_rows(result) == sort_rows(tenon.join(left, right, "k", how))


def sort_rows(table):
    return sorted(zip(*(column.to_pylist() for column in table.columns), strict=True), key=str)


@pytest.mark.parametrize(
    ("left_type", "right_type"),
    [
        (pa.int8(), pa.int64()),
        (pa.int64(), pa.int8()),
        (pa.uint32(), pa.int32()),
        (pa.string_view(), pa.string()),
        (NARROW_DICTIONARY, pa.string_view()),
        (pa.large_string(), NARROW_DICTIONARY),
        (pa.dictionary(pa.int8(), pa.int32()), pa.int32()),
        (pa.timestamp("s"), pa.timestamp("ms")),
    ],
    ids=str,
)
def test_full_join_merges_keys_of_different_types(rng, left_type, right_type):
    left = pa.concat_tables(
        pa.table({"k": sample_edge_values(rng, left_type, 4)}) for _ in range(3)
    )
    right = pa.table({"k": sample_edge_values(rng, right_type, 12)})
    result = tenon.join_batches(left, right, "k", "full").read_all()
    result.validate(full=True)
    assert sort_rows(result) == sort_rows(tenon.join(left, right, "k", "full"))


def write_dataset(table, directory):
    for index in range(2):
        pq.write_table(table.slice(index * 3, 3), directory / f"{index}.parquet", row_group_size=2)
    return ds.dataset(directory)


PRODUCERS = {
    "table": lambda table, _: table,
    "batch": lambda table, _: table.to_batches()[0],
    "reader": lambda table, _: table.to_reader(1),
    "generator": lambda table, _: (batch for batch in table.to_batches(2)),
    "list_of_frames": lambda table, _: [batch.to_pandas() for batch in table.to_batches(2)],
    "pandas": lambda table, _: table.to_pandas(),
    "polars": lambda table, _: pl.from_arrow(table),
    "lazy_frame": lambda table, _: pl.from_arrow(table).lazy(),
    "duckdb": lambda table, _: duckdb.connect().from_arrow(table),
    "dataset": write_dataset,
    "scanner": lambda table, directory: write_dataset(table, directory).scanner(),
}
CONSUMERS = {
    "pyarrow": lambda reader: sum(reader.read_all()["v"].to_pylist()),
    "duckdb": lambda reader: duckdb.connect().from_arrow(reader).sum("v").fetchall()[0][0],
    "polars": lambda reader: pl.DataFrame(reader)["v"].sum(),
    "lazy_frame": lambda reader: (
        pl.scan_arrow_c_stream(reader).select(pl.sum("v")).collect(engine="streaming").item()
    ),
}


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize("producer", PRODUCERS)
def test_libraries_produce_and_consume(producer, consumer, tmp_path):
    table = pa.table({"unused": [[1]] * 6, "k": [1, 2, 3, 1, 2, 1]})
    left = PRODUCERS[producer](table, tmp_path)
    assert CONSUMERS[consumer](tenon.join_batches(left, RIGHT, "k", "right", select="v")) == 160


def test_logical_types_of_producers_are_kept():
    relation = duckdb.connect().sql(
        "SELECT 1 AS k, '00000000-0000-0000-0000-000000000007'::UUID AS u"
    )
    assert tenon.join_batches(relation, RIGHT, "k").read_all()["u"][0].as_py() == uuid.UUID(int=7)
    frames = [
        pd.DataFrame({"k": pd.array([1] * n, "Int64"), "c": pd.Categorical(map(str, range(n)))})
        for n in (2, 300)
    ]
    result = tenon.join_batches(frames, RIGHT, "k").read_pandas()
    assert (result["k"].dtype, len(result), result["c"].nunique()) == ("Int64", 302, 300)


@pytest.mark.parametrize("error_type", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("is_reader", [False, True])
def test_producer_exception_keeps_its_type_and_is_repeated(error_type, is_reader):
    def generate_batches():
        yield BATCH
        raise error_type("in the producer")

    left = generate_batches()
    left = pa.RecordBatchReader.from_batches(BATCH.schema, left) if is_reader else left
    reader = tenon.join_batches(left, RIGHT, "k", "full")
    for _ in range(2):
        with pytest.raises(error_type, match="in the producer"):
            reader.read_next_batch()


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ([BATCH, pa.record_batch({"k": ["1"]})], "column `k` is string"),
        ([BATCH, pa.record_batch({"j": [1]})], r"has the columns \['j'\]"),
        ([], "yields no table"),
        ([1], "not int"),
        ("left.parquet", "not str"),
    ],
)
def test_invalid_left_side_is_rejected(left, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.join_batches(left, RIGHT, "k").read_all()


def test_producer_that_reads_its_own_result_is_rejected():
    def generate_batches():
        yield BATCH
        yield reader.read_next_batch()

    reader = tenon.join_batches(generate_batches(), RIGHT, "k")
    with pytest.raises(tenon.Error, match="its own join"):
        reader.read_all()


def test_dropping_the_reader_closes_an_endless_producer():
    events = []

    def generate_batches():
        try:
            yield from itertools.repeat(pa.record_batch({"k": np.ones(10_000, int)}))
        finally:
            events.append("closed")

    reader = tenon.join_batches(generate_batches(), pa.table({"k": [1], "v": ["a" * 20]}), "k")
    gc.collect()
    batch = reader.read_next_batch()
    del reader
    assert events == ["closed"]
    assert batch.slice(0, 1).to_pylist() == [{"k": 1, "v": "a" * 20}]


def test_threads_share_one_reader():
    left = itertools.repeat(pa.record_batch({"k": np.ones(10_000, int)}), 100)
    reader = tenon.join_batches(left, RIGHT, "k")
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: sum(map(len, reader)), range(4))) == 1_000_000


def test_ctrl_c_stops_a_read_that_returns_no_row():
    table = pa.table({"k": np.arange(300_000)})
    reader = tenon.join_batches(table, table, "left.k * right.k = -1")
    previous_handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            reader.read_next_batch()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


@pytest.mark.parametrize(
    "query",
    [
        "duckdb.from_arrow(reader).limit(1).fetchall()",
        "polars.scan_arrow_c_stream(reader).head(1).collect()",
    ],
)
def test_process_exits_after_a_consumer_stops_early(query):
    script = f"""
import itertools, duckdb, polars, pyarrow as pa, tenon
batch = pa.record_batch({{"k": range(10_000)}})
reader = tenon.join_batches(itertools.repeat(batch), batch, "k")
assert len({query}) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
