"""Filters that are evaluated directly on Arrow buffers, against DuckDB."""

import numpy as np
import pyarrow as pa
import pytest

import tenon
from oracle import compute_expected_rows, pack_and_sort_rows
from random_tables import make_table_with_ids, sample_edge_values

NUMBERS = ["1", "-128", "2147483648", "0.5", "0", "NULL"]
STRINGS = ["'a'", "''", "'twelve bytes'", "'in no row'"]
TYPES_AND_CONSTANTS = [
    *((pa.type_for_alias(name), NUMBERS) for name in ("i2", "i4", "u4", "i8", "f8")),
    (pa.bool_(), ["TRUE", "FALSE"]),
    (pa.string(), STRINGS),
    (pa.dictionary(pa.int8(), pa.string()), STRINGS),
    (pa.dictionary(pa.int32(), pa.large_string()), STRINGS),
]


def generate_conditions(constants):
    yield from ("x IS NULL", "x IS NOT NULL")
    for value in constants:
        yield from (f"x < {value}", f"{value} < x", f"x <> {value}", f"NOT (x <=> {value})")
        yield f"x = {value} OR x IS NULL OR x > {constants[0]}"
        yield f"(x >= {value}) = (id > 900)"


@pytest.mark.parametrize("with_nulls", [False, True])
@pytest.mark.parametrize(("dtype", "constants"), TYPES_AND_CONSTANTS, ids=str)
def test_constant_filters_match_duckdb(rng, dtype, constants, with_nulls):
    """Each chunk has a nonzero offset and its own dictionary."""
    chunks = [sample_edge_values(rng, dtype, row_count) for row_count in (1500, 1300)]
    chunks = [(chunk if with_nulls else chunk.drop_null()).slice(3) for chunk in chunks]
    left, right = make_table_with_ids(x=pa.chunked_array(chunks)), pa.table({"id": [0]})
    for condition in generate_conditions(constants):
        duckdb_condition = condition.replace("<=>", "IS NOT DISTINCT FROM").replace("id", "lt.id")
        actual = tenon.join_indices(left, right, condition.replace("id", "left.id"))
        expected = compute_expected_rows(left, right, duckdb_condition)["inner"]
        assert np.array_equal(pack_and_sort_rows(actual.columns), expected), condition
