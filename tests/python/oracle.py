"""Checks joins against DuckDB."""

import itertools
import re

import duckdb
import numpy as np
import pyarrow as pa

import tenon

JOIN_TYPES = ["inner", "left", "right", "full", "left_semi", "left_anti"]
EQUALITY = ["radix", "broadcast", "sort_merge"]
RANGE = ["range"]
MAX_NESTED_LOOP_PAIRS = 10**7

# DuckDB finds the pairs once. Its outer and semi joins would be nested loops for most conditions.
SQL_BY_JOIN_TYPE = {
    "inner": "SELECT l, r FROM pairs",
    "left": "SELECT id, r FROM lt LEFT JOIN pairs ON id = l",
    "right": "SELECT l, id FROM pairs RIGHT JOIN rt ON id = r",
    "full": "SELECT lt.id, rt.id FROM lt LEFT JOIN pairs ON lt.id = l FULL JOIN rt ON rt.id = r",
    "left_semi": "SELECT id FROM lt SEMI JOIN pairs ON id = l",
    "left_anti": "SELECT id FROM lt ANTI JOIN pairs ON id = l",
}

database = duckdb.connect(config={"threads": 1})
database.execute("SET TimeZone = 'UTC'")


def to_duckdb_condition(on):
    if isinstance(on, list):
        on = " AND ".join(f"left.{name} = right.{name}" for name in on)
    on = re.sub(r"(\S+) <=> ([\w.]+)", r"(\1 IS NOT DISTINCT FROM \2)", on or "TRUE")
    return on.replace("left.", "lt.").replace("right.", "rt.")


def compute_expected_rows(left, right, condition):
    # Native tables: over Arrow scans, DuckDB pushes down filters that lose NaN keys.
    for name, table in (("lt", left), ("rt", right)):
        database.register("source", table)
        database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM source")
    database.execute(
        f"CREATE OR REPLACE TABLE pairs AS SELECT lt.id l, rt.id r FROM lt, rt WHERE {condition}"
    )
    return {
        how: pack_and_sort_rows(pa.table(database.sql(sql)).columns)
        for how, sql in SQL_BY_JOIN_TYPE.items()
    }


def pack_and_sort_rows(index_columns):
    """Packs each row into one integer, with 32 bits for each index plus 1 (0 for null)."""
    rows = 0
    for column in index_columns:
        rows = (rows << 32) + column.cast(pa.int64()).fill_null(-1).to_numpy() + 1
    return np.sort(rows)


def normalize_column(column):
    """Casts to a type that supports `take`, with floats as bits so that NaN equals NaN."""
    arrow_type = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    arrow_type = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(
        arrow_type, arrow_type
    )
    column = column.cast(arrow_type).combine_chunks()
    return column.view(f"int{arrow_type.bit_width}") if pa.types.is_floating(arrow_type) else column


def check_columns(result, sides, expected_pairs):
    """Asserts that `result` has each side's columns, with the values of the row given by `id`."""
    result.validate(full=True)
    assert result.column_names == [name for side in sides for name in side.column_names]
    columns, ids = iter(result.columns), []
    for side in sides:
        actual = list(itertools.islice(columns, side.num_columns))
        ids.append(actual[0])
        for name, column, source in zip(side.column_names, actual, side.columns, strict=True):
            assert normalize_column(column).equals(
                normalize_column(source).take(actual[0].combine_chunks())
            ), name
    assert np.array_equal(pack_and_sort_rows(ids), expected_pairs)


def check_join(left, right, on, strategies=(), *, duckdb_condition=None):
    """Tries every join type and build side under `strategies`, `auto` and `nested_loop`.

    Both tables start with `id`, their row indices. Returns the number of matching pairs.
    """
    expected = compute_expected_rows(left, right, duckdb_condition or to_duckdb_condition(on))
    is_small = len(left) * len(right) <= MAX_NESTED_LOOP_PAIRS
    strategies = ["auto", *strategies, *["nested_loop"] * is_small]
    for strategy, build_side in itertools.product(strategies, ["left", "right"]):
        for how, expected_pairs in expected.items():
            options = {"how": how, "strategy": strategy, "build_side": build_side, "threads": 3}
            context = f"{on} {options}"
            actual = pack_and_sort_rows(tenon.join_indices(left, right, on, **options).columns)
            assert np.array_equal(actual, expected_pairs), context
            assert tenon.join_count(left, right, on, isa="scalar", **options) == len(
                expected_pairs
            ), context
    for how, expected_pairs in expected.items():
        sides = [left] if how in ("left_semi", "left_anti") else [left, right]
        select = ["left.*", "right.*"][: len(sides)] if isinstance(on, list) else None
        check_columns(
            tenon.join(left, right, on, how, select=select, threads=3), sides, expected_pairs
        )
    return len(expected["inner"])
