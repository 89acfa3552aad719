"""Imports and exports tables through the Arrow PyCapsule interface."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from tenon import _native
from tenon._logical_types import (
    convert_duckdb_relation,
    convert_pandas_frame,
    convert_polars_frame,
    restore_pandas_dtypes,
    tag_pandas_dtypes,
)

# PyArrow exports one chunk in about the time that it copies this many rows.
_MIN_ROWS_PER_CHUNK = 512
_MAX_UNCOMBINED_CHUNKS = 16


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class ArrowBatch(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class LazyFrame(Protocol):
    def collect(self) -> ArrowStream: ...


TableLike: TypeAlias = ArrowStream | ArrowBatch | LazyFrame


def is_instance(value: object, module: str, name: str) -> bool:
    """Avoids importing `module`: if it is not loaded, no value has its types."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def make_exportable(table: Any, parameter: str) -> Any:
    """Returns `table` as an object that implements the Arrow PyCapsule interface."""
    if is_instance(table, "pandas", "DataFrame"):
        return convert_pandas_frame(table)
    if is_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if is_instance(table, "polars", "DataFrame"):
        return convert_polars_frame(table)
    if is_instance(table, "duckdb", "DuckDBPyRelation"):
        return convert_duckdb_relation(table)
    if hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__"):
        return table
    raise _native.ArgumentError(
        f"`{parameter}` must be a table with the Arrow PyCapsule interface, such as one of PyArrow,"
        f" Polars, DuckDB or pandas, not {type(table).__name__}"
    )


def _can_combine_chunks(column: pa.ChunkedArray) -> bool:
    """False where PyArrow would unify dictionaries once per chunk, or ignore their order."""
    arrow_type = column.type
    if not isinstance(arrow_type, pa.DictionaryType):
        return not (arrow_type.num_fields or isinstance(arrow_type, pa.BaseExtensionType))
    if arrow_type.ordered or pa.types.is_floating(arrow_type.value_type):  # it merges -0.0 with 0.0
        return False
    first, last = column.chunk(0), column.chunk(column.num_chunks - 1)
    return bool(first.dictionary.equals(last.dictionary))


def _combine_small_chunks(table: pa.Table) -> pa.Table:
    row_count = table.num_rows
    if row_count <= _MAX_UNCOMBINED_CHUNKS or not table.num_columns:
        return table
    # The export splits every column at each chunk boundary of any column.
    max_chunk_count = max(_MAX_UNCOMBINED_CHUNKS, row_count // _MIN_ROWS_PER_CHUNK)
    columns = table.columns
    fragmented = {i: c for i, c in enumerate(columns) if c.num_chunks > max_chunk_count}
    if not fragmented or not all(map(_can_combine_chunks, fragmented.values())):
        return table
    try:
        combined = table.select(list(fragmented)).combine_chunks()
        for index, column in zip(fragmented, combined.columns, strict=True):
            columns[index] = column
        return pa.Table.from_arrays(columns, schema=table.schema)
    except pa.ArrowException:  # the library reports the error if the query uses the column
        return table


def import_table(table: TableLike, parameter: str, threads: int | None) -> _native._Capsule:
    is_pyarrow = type(table) is pa.Table
    source = _combine_small_chunks(table) if is_pyarrow else make_exportable(table, parameter)
    source = tag_pandas_dtypes(source)
    if hasattr(source, "__arrow_c_stream__"):
        return _native.import_table(source.__arrow_c_stream__(), threads)
    return _native.import_table(source.__arrow_c_array__(), threads)


def import_tables(
    tables: Sequence[TableLike], parameters: Sequence[str], threads: int | None
) -> list[_native._Capsule]:
    """Loads the tables sequentially, since a DuckDB connection serves one stream at a time.

    A table that is listed twice is read once, since a stream may be single-pass.
    """
    imported = {}
    for table, parameter in zip(tables, parameters, strict=True):
        if id(table) not in imported:
            imported[id(table)] = import_table(table, parameter, threads)
    return [imported[id(table)] for table in tables]


def _make_exporter(stream: object) -> Any:
    return SimpleNamespace(__arrow_c_stream__=lambda requested_schema=None: stream)


def to_pyarrow(result: object) -> pa.Table:
    """`result` is a stream, or a list: a stream with only the schema, then one for each column."""
    stream, *column_streams = result if isinstance(result, list) else [result]
    table = pa.RecordBatchReader.from_stream(_make_exporter(stream)).read_all()
    if column_streams:
        columns = [pa.chunked_array(_make_exporter(column)) for column in column_streams]
        table = pa.Table.from_arrays(columns, schema=table.schema)
    return restore_pandas_dtypes(table)
