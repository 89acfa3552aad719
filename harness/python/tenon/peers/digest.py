"""A result's row count and order-independent checksum, as datasets/oracle/digest.h defines them."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tenon import _datasets

_NO_ROW = 2**32 - 1
# The types that datasets/oracle/fingerprint.c supports. Any other is cast to a string.
_HASHABLE_TYPE_TESTS = (
    *(pa.types.is_integer, pa.types.is_float64, pa.types.is_boolean, pa.types.is_decimal128),
    *(pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view),
    *(pa.types.is_date32, pa.types.is_timestamp, pa.types.is_time64),
)


class Digest(NamedTuple):
    row_count: int
    checksum: int

    def add(self, other: tuple[int, int]) -> "Digest":
        return Digest(self.row_count + other[0], (self.checksum + other[1]) % 2**32)

    def __str__(self) -> str:
        return f"{self.row_count} rows with checksum {self.checksum:08x}"


def compute_pair_digest(result: pa.Table) -> Digest:
    digest = Digest(0, 0)
    for batch in result.to_batches():
        if batch.num_rows:
            sides = [column.cast(pa.uint32()) for column in batch.columns]
            sides = [side.fill_null(_NO_ROW) if side.null_count else side for side in sides]
            addresses = [side.buffers()[1].address + 4 * side.offset for side in sides]
            left, right = (*addresses, 0)[:2]
            digest = digest.add(_datasets.digest_pairs(batch.num_rows, left, right))
    return digest


def compute_row_digest(
    result: pa.Table, types: list[pa.DataType], left_column_count: int
) -> Digest:
    """Casts the columns back to their input `types`, which an engine may have changed."""
    columns = [_cast_for_hashing(*pair) for pair in zip(result.columns, types, strict=True)]
    table = pa.Table.from_arrays(columns, result.schema.names)
    return Digest(*_datasets.digest_rows(table.__arrow_c_stream__(), left_column_count))


def _cast_for_hashing(column: pa.ChunkedArray, input_type: pa.DataType) -> pa.ChunkedArray:
    value_type = input_type.value_type if pa.types.is_dictionary(input_type) else input_type
    is_hashable = any(test(value_type) for test in _HASHABLE_TYPE_TESTS)
    if is_hashable and column.type == input_type:
        return column
    if "binary" in str(value_type):
        cast_options = pc.CastOptions(pa.large_string(), allow_invalid_utf8=True)
        return column.cast(pa.large_binary()).cast(options=cast_options)
    column = column.cast(value_type)
    return column if is_hashable else column.cast(pa.large_string())
