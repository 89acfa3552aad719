"""Seeded tables whose columns sample the edge-case values of each Arrow type."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
import pyarrow as pa

NAN, INFINITY = float("nan"), float("inf")
STRINGS = [
    *["", " ", "a", "A", "a ", "ab", "7", "007", "Zürich", "東京", "a\0", "a\0b"],
    *["eight by", "eight byt", "twelve bytes", "thirteen byte"],
    *["a long prefix that is shared " * 3 + end for end in ("", "1", "2")],
]


def get_edge_values(arrow_type):
    if pa.types.is_dictionary(arrow_type):
        return get_edge_values(arrow_type.value_type)
    if pa.types.is_boolean(arrow_type):
        return [False, True]
    if pa.types.is_integer(arrow_type):
        limits = np.iinfo(arrow_type.to_pandas_dtype())
        edges = [sign * 2**bits + step for bits in (0, 7, 8, 15, 16, 31, 32, 53, 63, 64)
                 for sign in (1, -1) for step in (-1, 0, 1)]  # fmt: skip
        return [value for value in edges if limits.min <= value <= limits.max]
    if pa.types.is_floating(arrow_type):
        return [NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1.0, -1.0, 0.1, 1.5, 2.0**31, 2.0**53]
    if pa.types.is_decimal(arrow_type):
        largest = Decimal((0, (9,) * arrow_type.precision, -arrow_type.scale))
        smallest = Decimal((0, (1,), -arrow_type.scale))
        return [
            largest,
            largest.copy_negate(),
            smallest,
            -smallest,
            *map(Decimal, (0, 1, -1, 2, 127)),
        ]
    if pa.types.is_date(arrow_type):
        return [
            day * (1 if arrow_type == pa.date32() else 86_400_000) for day in (-1, 0, 1, 2, 20_000)
        ]
    if pa.types.is_timestamp(arrow_type):
        second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[arrow_type.unit]
        return [days * 86_400 * second + offset for days in (-1, 0, 1, 20_000)
                for offset in (-1, 0, 1, second)]  # fmt: skip
    if arrow_type in (pa.string(), pa.large_string(), pa.string_view()):
        return STRINGS
    return [string.encode() for string in STRINGS] + [b"\xff", b"\x80a"]


def sample_null_mask(rng, row_count, probability=0.1):
    return rng.random(row_count) < probability


def sample_edge_values(rng, arrow_type, row_count):
    """Dictionaries are shuffled, so that no two assign the same indices."""
    values = get_edge_values(arrow_type)
    values = [values[i] for i in rng.permutation(len(values))]
    indices = pa.array(
        rng.integers(len(values), size=row_count), mask=sample_null_mask(rng, row_count)
    )
    if pa.types.is_dictionary(arrow_type):
        dictionary = pa.array(values, arrow_type.value_type)
        return pa.DictionaryArray.from_arrays(indices.cast(arrow_type.index_type), dictionary)
    return pa.array([None if i is None else values[i] for i in indices.to_pylist()], arrow_type)


def sample_integers(rng, row_count, below, arrow_type=None):
    return pa.array(
        rng.integers(max(below, 1), size=row_count),
        arrow_type,
        mask=sample_null_mask(rng, row_count),
    )


def make_table_with_ids(**columns):
    """A table whose first column, `id`, is the row index."""
    row_count = len(next(iter(columns.values())))
    return pa.table({"id": np.arange(row_count), **columns})


def split_into_chunks(rng, table):
    """Returns the rows in up to six chunks, which may be empty or have nonzero offsets."""
    boundaries = [0, *sorted(rng.integers(len(table) + 1, size=rng.integers(6))), len(table)]
    batches = table.combine_chunks().to_batches()
    chunks = [
        batch.slice(start, stop - start)
        for batch in batches
        for start, stop in pairwise(boundaries)
    ]
    return pa.Table.from_batches(chunks, table.schema)
