"""Keys of every type, against DuckDB."""

from decimal import Decimal

import numpy as np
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

DICTIONARY = pa.dictionary(pa.int8(), pa.string())
TYPES = [
    *map(pa.type_for_alias, ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]),
    *map(pa.type_for_alias, ["uint64", "float", "double", "bool", "date32", "date64"]),
    *map(pa.type_for_alias, ["string", "large_string", "string_view"]),
    *map(pa.type_for_alias, ["binary", "large_binary", "binary_view"]),
    *[pa.timestamp("s"), pa.timestamp("ns"), pa.timestamp("us", "Asia/Tokyo")],
    *[pa.decimal128(9, 2), pa.decimal128(38, 10)],
    *[DICTIONARY, pa.dictionary(pa.uint32(), pa.int64())],
]

# Two types, and the DuckDB type in which comparing them gives Spark's answer.
MIXED_TYPES = [
    (pa.int8(), pa.int64(), "BIGINT"),
    (pa.int32(), pa.uint32(), "BIGINT"),
    (pa.uint64(), pa.int64(), "HUGEINT"),
    (pa.int8(), pa.uint64(), "HUGEINT"),
    (pa.int32(), pa.float32(), "DOUBLE"),
    (pa.float64(), pa.int64(), "DOUBLE"),
    (pa.float32(), pa.float64(), "DOUBLE"),
    (pa.decimal128(9, 1), pa.float64(), "DOUBLE"),
    (pa.decimal128(9, 2), pa.int64(), "DECIMAL(38, 2)"),
    (pa.decimal128(9, 2), pa.decimal128(30, 10), "DECIMAL(38, 10)"),
    (pa.date32(), pa.date64(), "DATE"),
    (pa.date32(), pa.timestamp("us"), "TIMESTAMP"),
    (pa.timestamp("s"), pa.timestamp("ns"), "TIMESTAMP_NS"),
    (pa.timestamp("ms", "UTC"), pa.timestamp("us", "Asia/Tokyo"), "TIMESTAMPTZ"),
    (pa.string(), pa.string_view(), "VARCHAR"),
    (DICTIONARY, pa.large_string(), "VARCHAR"),
    (pa.binary_view(), pa.large_binary(), "BLOB"),
]
OPERATORS = {"=": EQUALITY, "<=>": EQUALITY, "<": RANGE, ">=": RANGE, "!=": []}


def make_tables(rng, left_type, right_type):
    return [
        split_into_chunks(rng, make_table_with_ids(k=sample_edge_values(rng, dtype, row_count)))
        for dtype, row_count in ((left_type, 90), (right_type, 70))
    ]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_same_type_keys_match_duckdb(rng, dtype):
    left, right = make_tables(rng, dtype, dtype)
    for operator in ("=", "<=>", "<"):
        assert check_join(left, right, f"left.k {operator} right.k", OPERATORS[operator])


@pytest.mark.parametrize(("left_type", "right_type", "common_type"), MIXED_TYPES, ids=str)
def test_mixed_type_keys_match_duckdb(rng, left_type, right_type, common_type):
    left, right = make_tables(rng, left_type, right_type)
    for operator in ("=", ">=", "!="):
        cast = f"lt.k::{common_type} {operator} rt.k::{common_type}"
        on = f"left.k {operator} right.k"
        assert check_join(left, right, on, OPERATORS[operator], duckdb_condition=cast)


@pytest.mark.parametrize("seed", range(12))
def test_composite_keys_match_duckdb(rng, seed):
    dtypes = {f"k{i}": TYPES[rng.integers(len(TYPES))] for i in range(2 + seed % 3)}
    source = pa.table({name: sample_edge_values(rng, dtype, 300) for name, dtype in dtypes.items()})
    left, right = (
        split_into_chunks(rng, make_table_with_ids(**dict(zip(dtypes, part.columns, strict=True))))
        for part in (source.slice(0, 200), source.slice(120))
    )
    on = " AND ".join(f"left.{name} {rng.choice(['=', '<=>'])} right.{name}" for name in dtypes)
    assert check_join(left, right, on, EQUALITY)


def test_per_chunk_dictionaries_match_duckdb(rng):
    left, right = (
        make_table_with_ids(
            k=pa.chunked_array([sample_edge_values(rng, DICTIONARY, 30) for _ in range(3)])
        )
        for _ in "lr"
    )
    assert check_join(left, right, ["k"], EQUALITY)


@pytest.mark.parametrize(
    ("left_count", "right_count"), [(0, 0), (0, 9), (9, 0), (1, 1), (1, 5000), (4097, 1025)]
)
def test_small_tables_match_duckdb(rng, left_count, right_count):
    left, right = (
        make_table_with_ids(
            k=sample_integers(rng, size, right_count // 2),
            text=sample_edge_values(rng, pa.string(), size),
        )
        for size in (left_count, right_count)
    )
    check_join(left, right, ["k"], EQUALITY)
    check_join(left, right, ["text", "k"], EQUALITY)
    check_join(left, right, "left.k BETWEEN right.k AND right.k + 1", RANGE)
    check_join(left.slice(0, 50), right.slice(0, 50), None)


@pytest.mark.parametrize("key", ["k", "text"])
def test_large_tables_match_duckdb(rng, key):
    def make_table(row_count):
        keys = pc.multiply(sample_integers(rng, row_count, 100_000), 0x1234567891)
        return split_into_chunks(rng, make_table_with_ids(k=keys, text=keys.cast(pa.string())))

    assert check_join(make_table(200_000), make_table(70_000), [key], EQUALITY)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (pa.array([2**62], pa.timestamp("s")), pa.array([0], pa.timestamp("ns"))),
        (pa.array([Decimal(10**38 - 1)]), pa.array([Decimal("0." + "9" * 37)])),
    ],
    ids=["timestamps", "decimals"],
)
def test_values_beyond_common_type_compare_exactly(left, right):
    left, right = pa.table({"k": left}), pa.table({"k": right})
    counts = [tenon.join_count(left, right, f"left.k {operator} right.k") for operator in "<=>"]
    assert counts == [0, 0, 1]


@pytest.mark.parametrize("max_length", [7, 27, 70])
def test_strings_differing_in_one_byte_do_not_match(rng, max_length):
    strings = [
        b"\0" * position + byte + b"\0" * (length - position - 1)
        for length in range(max_length + 1)
        for position in range(length)
        for byte in (b"\1", b"\xff")
    ] + [b"\0" * length for length in range(max_length + 1)]
    left, right = (
        make_table_with_ids(k=pa.array(strings).take(indices), n=indices % 2)
        for indices in (np.arange(len(strings)), rng.integers(len(strings), size=len(strings)))
    )
    assert check_join(left, right, ["k"]) == len(right)
    assert check_join(left, right, ["k", "n"]) == len(right)


def test_concurrent_interning_assigns_one_id_per_key():
    keys = pa.table({"k": pa.array(np.arange(400_000) % 5000 + 10**12).cast(pa.string())})
    assert tenon.join_count(keys, keys, "k", threads=8) == 5000 * 80**2


@pytest.mark.parametrize("prefix", ["", "a longer key "])
@pytest.mark.parametrize("index", ["int8", "uint16", "int32", "int64"])
def test_small_dictionaries_match_duckdb(rng, prefix, index):
    def make_chunk(row_count):
        entries = pa.array([None, *(f"{prefix}{n}" for n in rng.integers(150, size=99))])
        return pa.DictionaryArray.from_arrays(
            sample_integers(rng, row_count, 100).cast(index), entries
        )

    def make_table(*sizes):
        first, *others = map(make_chunk, sizes)
        keys = pa.chunked_array([first.slice(0, 77), first.slice(77), *others])
        return make_table_with_ids(k=keys, n=sample_integers(rng, len(keys), 9))

    left, right = make_table(700, 1, 333), make_table(200, 130)
    assert check_join(left, right, ["k"], EQUALITY)
    assert check_join(left, right, "left.k = right.k AND left.n > 2 AND right.n < 7")
    assert check_join(left, right.set_column(1, "k", right["k"].cast(pa.string())), ["k"])


def test_invalid_dictionary_index_fails_unless_null():
    def make_table(mask):
        indices = pa.array(np.array([0, 0, 9]), mask=np.array(mask))
        return pa.table({"k": pa.DictionaryArray.from_arrays(indices, ["a"], safe=False)})

    right = pa.table({"k": ["a"]})
    assert tenon.join_count(make_table([False, False, True]), right, "k") == 2
    with pytest.raises(tenon.Error, match="outside its dictionary"):
        tenon.join_count(make_table([False, True, False]), right, "k")
