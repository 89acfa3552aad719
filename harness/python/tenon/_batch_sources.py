"""Opens the left side of `join_batches` as an Arrow stream, without reading it to its end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from tenon import _native
from tenon._logical_types import convert_duckdb_table, tag_pandas_dtypes
from tenon._projection import get_projectable_names, project_table
from tenon._tables import is_instance, make_exportable

# PyArrow's defaults keep up to 64 batches in flight.
_SCANNER_OPTIONS = {"batch_readahead": 4, "fragment_readahead": 1}


def get_source_names(left: Any) -> list[str]:
    """Returns no column names if they are known only once `left` is read."""
    if is_instance(left, "pyarrow.dataset", "Scanner"):
        return list(left.projected_schema.names)
    if _is_dataset(left) or isinstance(left, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return list(left.schema.names)
    if is_instance(left, "polars", "DataFrame"):
        return list(left.columns)
    return get_projectable_names(left)


def project_source(left: Any, names: list[str], used: set[int]) -> Any:
    """Drops the columns that are not in `used`, if `left` then does not read or convert them."""
    if _is_dataset(left) and len(set(names)) == len(names):
        return left.scanner(columns=[names[i] for i in sorted(used) or [0]], **_SCANNER_OPTIONS)
    return project_table(left, names, used) if get_projectable_names(left) else left


def export_source(left: Any, errors: list[BaseException]) -> object:
    """Returns a stream's capsule. Arrow passes on only an error's text, so `errors` receives it."""
    if _is_dataset(left):
        left = left.scanner(**_SCANNER_OPTIONS)
    if is_instance(left, "pyarrow.dataset", "Scanner"):
        left = left.to_reader()
    if isinstance(left, pa.RecordBatchReader):
        schema, batches = left.schema, iter(left)
    elif is_instance(left, "polars", "LazyFrame"):
        schema = _convert_table(left.clear().collect()).schema
        batches = _split_tables(left.collect_batches(lazy=True))
    elif is_instance(left, "duckdb", "DuckDBPyRelation"):
        schema, batches = _read_duckdb_relation(left)
    elif _is_iterable_of_tables(left):
        schema, batches = _read_iterable(iter(left))
    else:
        table = make_exportable(left, "left")
        if not hasattr(table, "__arrow_c_stream__"):
            table = pa.table(table)
        return tag_pandas_dtypes(table).__arrow_c_stream__()
    reader = pa.RecordBatchReader.from_batches(schema, _check_batches(schema, batches, errors))
    return tag_pandas_dtypes(reader).__arrow_c_stream__()


def _is_dataset(value: object) -> bool:
    return is_instance(value, "pyarrow.dataset", "Dataset")


def _is_iterable_of_tables(value: object) -> bool:
    if hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__"):
        return False
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _convert_table(table: Any) -> pa.Table:
    if isinstance(table, pa.RecordBatch):  # pa.table() would import pandas, which is slow
        return pa.Table.from_batches([table])
    return table if isinstance(table, pa.Table) else pa.table(make_exportable(table, "left[i]"))


def _split_tables(tables: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    for table in tables:
        if isinstance(table, pa.RecordBatch):
            yield table
        else:
            yield from _convert_table(table).to_batches()


def _read_duckdb_relation(relation: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    type_ids = [column_type.id for column_type in relation.types]
    reader = pa.RecordBatchReader.from_stream(relation)
    schema = convert_duckdb_table(pa.Table.from_batches([], reader.schema), type_ids).schema
    tables = (convert_duckdb_table(pa.Table.from_batches([batch]), type_ids) for batch in reader)
    return schema, _split_tables(tables)


def _read_iterable(tables: Iterator[Any]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    pending = [next(tables, None)]
    if pending[0] is None:
        raise _native.Error("`left` yields no table, so it has no schema; pass a RecordBatchReader")
    is_pandas = is_instance(pending[0], "pandas", "DataFrame")
    pending[0] = _convert_table(pending[0])
    schema = pending[0].schema
    if is_pandas:  # which sizes the indices of each frame's categoricals by their count
        schema = pa.schema(map(_widen_dictionary_indices, schema), schema.metadata)

    def generate_tables() -> Iterator[Any]:
        yield pending.pop()  # so that the first table is not kept to the end
        yield from tables

    return schema, _split_tables(generate_tables())


def _widen_dictionary_indices(field: pa.Field) -> pa.Field:
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def _get_logical_type(arrow_type: pa.DataType) -> tuple[pa.DataType, bool]:
    """Returns the value type without its layout, and whether the categories are ordered."""
    if pa.types.is_dictionary(arrow_type):
        return _get_logical_type(arrow_type.value_type)[0], arrow_type.ordered
    if arrow_type in (pa.large_string(), pa.string_view()):
        return pa.string(), False
    if arrow_type in (pa.large_binary(), pa.binary_view()):
        return pa.binary(), False
    return arrow_type, False


def _cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.names != schema.names:
        raise _native.Error(
            f"a batch of `left` has the columns {batch.schema.names}; expected {schema.names}"
        )
    columns = []
    for column, field in zip(batch.columns, schema, strict=True):
        message = (
            f"column `{field.name}` is {column.type} in a batch of `left`; expected {field.type}"
        )
        is_compatible = _get_logical_type(column.type) == _get_logical_type(field.type)
        if not (is_compatible or pa.types.is_null(column.type)):
            raise _native.Error(message)
        try:
            columns.append(column.cast(field.type))
        except pa.ArrowException as error:
            raise _native.Error(f"{message}: {error}") from None
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _check_batches(
    schema: pa.Schema, batches: Iterator[pa.RecordBatch], errors: list[BaseException]
) -> Iterator[pa.RecordBatch]:
    """The C stream interface would reinterpret the buffers of a batch with another schema."""
    try:
        for batch in batches:
            yield batch if batch.schema.equals(schema) else _cast_batch(batch, schema)
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
        raise
