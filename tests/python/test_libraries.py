"""Interoperability with PyArrow, Polars, DuckDB and pandas."""

import datetime
import gc
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tenon

TABLE = pa.table(
    {
        "key": ["a", "a key too long for a view", "東京"],
        "count": [1, 2, 3],
        "share": [0.5, None, -1.0],
        "flag": [True, False, True],
        "day": [datetime.date(2025, 1, 31), None, datetime.date(1960, 2, 1)],
        "time": [datetime.datetime(2025, 1, 31, 12), None, None],
        "price": [Decimal("1.25"), Decimal("-3.00"), None],
        "blob": [b"\xff", b"", None],
        "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
    }
)
KEYS = pa.table({"key": ["a key too long for a view", "東京", "absent"]})
EXPECTED_RECORDS = TABLE.slice(1).to_pylist()
LIBRARIES = {
    "table": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "reader": lambda table: table.to_reader(max_chunksize=1),
    "struct array": lambda table: table.to_struct_array().combine_chunks(),
    "polars": pl.DataFrame,
    "lazy polars": lambda table: pl.DataFrame(table).lazy(),
    "duckdb": duckdb.from_arrow,
    "pandas": lambda table: table.to_pandas(),
}


def get_sorted_records(table):
    return sorted(pa.table(table).to_pylist(), key=lambda row: row["key"])


@pytest.mark.parametrize("right", LIBRARIES)
@pytest.mark.parametrize("left", LIBRARIES)
def test_any_two_libraries_join(left, right):
    assert (
        get_sorted_records(tenon.join(LIBRARIES[left](TABLE), LIBRARIES[right](KEYS), "key"))
        == EXPECTED_RECORDS
    )


@pytest.mark.parametrize("library", ["polars", "duckdb", "pandas"])
def test_result_round_trips(library):
    convert = LIBRARIES[library]
    assert (
        get_sorted_records(convert(tenon.join(convert(TABLE), convert(KEYS), "key")))
        == EXPECTED_RECORDS
    )


def test_stream_may_be_both_sides():
    reader = TABLE.to_reader()
    assert tenon.join_count(reader, reader, "key") == 3
    reader = TABLE.to_reader()
    assert len(tenon.union(reader, reader)) == 6


def test_two_relations_may_share_a_duckdb_connection():
    with duckdb.connect() as connection:
        left, right = connection.sql("FROM range(1500000)"), connection.sql("FROM range(1200000)")
        assert tenon.join_count(left, right, "range") == 1_200_000


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (pd.DataFrame({"k": [1, 2, 3]}).iloc[[2, 0, 1]], ["k"]),
        (pd.DataFrame({"v": [4, 5, 6]}).rename_axis("k"), ["k", "v"]),
        (pd.DataFrame({"k": [5, 1], "v": [4, 5]}).set_index("k", drop=False), ["k", "v"]),
    ],
    ids=["unnamed", "named", "also a column"],
)
def test_only_a_named_pandas_index_is_a_column(frame, columns):
    result = tenon.join(frame, pa.table({"k": [1]}), "k").to_pandas()
    assert list(result.columns) == columns
    assert list(result["k"]) == [1]


def test_stream_error_is_propagated():
    def generate_batches():
        yield from KEYS.to_batches()
        raise OSError("the disk is gone")

    with pytest.raises(tenon.Error, match="the disk is gone"):
        tenon.join(pa.RecordBatchReader.from_batches(KEYS.schema, generate_batches()), KEYS, "key")


def test_result_outlives_inputs_and_then_frees_them():
    gc.collect()
    before = pa.total_allocated_bytes()
    strings = [f"a text too long for a view {i}" for i in range(1000)]
    table = pa.table({"k": range(1000), "text": pa.array(strings, pa.string_view())})
    result = tenon.join(table, table.select(["k"]), "k")
    del table
    tenon.release_memory()
    assert sorted(result["text"].to_pylist()) == sorted(strings)
    del result
    assert pa.total_allocated_bytes() == before


WIDE = pa.table(
    {f"spare_{i}": [i] * 3 for i in range(20)}
    | {"Key": [1, 2, 3], "price": [4, 5, 6], 'a "b"': [7, 8, 9], "^c.*$": [0, 0, 1]}
)


@pytest.mark.parametrize("library", LIBRARIES)
def test_projection_pushdown_preserves_results(library):
    def make_wide_table():
        return LIBRARIES[library](WIDE)

    keys = pa.table({"key": [2]})
    result = tenon.join(
        make_wide_table(), keys, "left.KEY = right.key", select=["`Price` AS p", 'a "b"']
    )
    assert result.to_pylist() == [{"p": 5, 'a "b"': 8}]
    assert (
        tenon.join(keys, make_wide_table(), "key", select="right.*").column_names
        == WIDE.column_names
    )
    assert tenon.join_count(make_wide_table(), keys, "`^c.*$` = 0") == 2
    assert tenon.join_count(LIBRARIES[library](WIDE.select(range(20))), keys) == 3
    with pytest.raises(tenon.Error, match=r"nearest names are left\.price"):
        tenon.join_count(make_wide_table(), keys, "prise = right.key")


def test_unused_column_is_not_converted():
    frame = pd.DataFrame({"k": [1, 2], "things": [object(), object()]})
    assert tenon.join_count(frame, frame, "k") == 2
