"""Preserves the logical types that Polars, DuckDB and pandas omit from their Arrow export."""

import json
import re
from collections.abc import Sequence
from datetime import date, datetime
from itertools import compress
from types import NoneType
from typing import Any

import pyarrow as pa

# Field metadata, which follows a column through `select` and unions; see kernels/arrow/logical.c.
_DTYPE_KEY = b"tenon:pandas_dtype"
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, TypeError)
_NULLABLE_DTYPE = re.compile(r"(U?Int|Float)\d+|boolean|string|.*\[pyarrow\]")
_MASKED_DTYPES = {
    **{f"int{bits}": f"Int{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"UInt{bits}" for bits in (8, 16, 32, 64)},
    "float": "Float32",
    "double": "Float64",
    "bool": "boolean",
    "string": "string",
    "large_string": "string",
}


def _replace_with_unsupported(table: pa.Table, index: int, description: str) -> pa.Table:
    """The kernels reject the new column, showing `description`, only if a query uses it."""
    metadata = {"ARROW:extension:name": description}
    field = pa.field(table.field(index).name, pa.struct([]), metadata=metadata)
    return table.set_column(index, field, pa.nulls(len(table), field.type))


def _classify_temporal_value(value: Any) -> str:
    name = "datetime" if isinstance(value, datetime) else type(value).__name__
    return name if getattr(value, "tzinfo", None) is None else f"zoned {name}"


def _reject_lossy_inference(table: pa.Table, index: int, objects: Sequence[Any]) -> pa.Table:
    """PyArrow coerces mixed temporal `objects` to one type, and drops the zone of a time."""
    column = table.column(index)
    if not pa.types.is_temporal(column.type) or pa.types.is_duration(column.type):
        return table
    if pa.types.is_date(column.type) and set(map(type, objects)) <= {date, NoneType}:
        return table  # the common case, without a Python call for each value
    classes = set(map(_classify_temporal_value, compress(objects, column.is_valid().to_pylist())))
    if len(classes) <= 1 and "zoned time" not in classes:
        return table
    return _replace_with_unsupported(table, index, f"object ({' and '.join(sorted(classes))})")


def _is_convertible(series: Any) -> bool:
    try:
        pa.array(series, from_pandas=True)
    except _CONVERSION_ERRORS:
        return False
    return True


def get_pandas_index_columns(frame: Any) -> list[Any]:
    """Returns the index levels that are data. An unnamed level only numbers the rows."""
    return [name for name in frame.index.names if name is not None and name not in frame.columns]


def convert_pandas_frame(frame: Any) -> pa.Table:
    if levels := get_pandas_index_columns(frame):
        frame = frame.reset_index(levels)
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False)
    except _CONVERSION_ERRORS:
        indices = [i for i in range(frame.shape[1]) if not _is_convertible(frame.iloc[:, i])]
        convertible = frame.copy(deep=False)
        for index in indices:
            convertible.isetitem(index, [None] * len(frame))
        table = pa.Table.from_pandas(convertible, preserve_index=False)
        for index in indices:
            description = f"pandas {frame.dtypes.iloc[index]} with no Arrow type"
            table = _replace_with_unsupported(table, index, description)
    for index, arrow_type in enumerate(table.schema.types):
        if pa.types.is_temporal(arrow_type) and (series := frame.iloc[:, index]).dtype == object:
            table = _reject_lossy_inference(table, index, series.to_numpy())
    return table


def convert_polars_frame(frame: Any) -> Any:
    """Converts Object columns by value, as for pandas; Polars exports their addresses."""
    indices = [index for index, dtype in enumerate(frame.dtypes) if dtype.is_object()]
    if not indices:
        return frame
    table = pa.table(frame)
    for index in indices:
        objects = frame.to_series(index).to_list()
        try:
            table = table.set_column(index, frame.columns[index], pa.array(objects))
        except _CONVERSION_ERRORS:
            table = _replace_with_unsupported(table, index, "Polars Object with no Arrow type")
        table = _reject_lossy_inference(table, index, objects)
    return table


def _parse_uuids(strings: pa.Array) -> pa.Array:
    """Parses canonical, 36-character UUIDs with one call for the whole array."""
    fixed = strings.cast(pa.large_string()).fill_null("0" * 32 + "-" * 4).cast(pa.binary(36))
    characters = fixed.buffers()[1].slice(36 * fixed.offset, 36 * len(fixed)).to_pybytes()
    values = pa.py_buffer(bytes.fromhex(characters.replace(b"-", b"").decode()))
    return pa.Array.from_buffers(pa.uuid(), len(fixed), [strings.is_valid().buffers()[1], values])


def _has_negative_decimal(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_decimal(column.type):
        return False
    import pyarrow.compute as pc  # slow to import, and rarely needed

    return bool(pc.any(pc.less(pc.sign(column), 0)).as_py())


def convert_duckdb_relation(relation: Any) -> Any:
    """Corrects DuckDB's export of the types that Arrow would misrepresent.

    ENUM is exported as unordered, UUID as a string, BIT as its internal bytes, TIMETZ without its
    offset, and UHUGEINT as signed.
    """
    type_ids = [column_type.id for column_type in relation.types]
    if not {"enum", "uuid", "bit", "time with time zone", "uhugeint"}.intersection(type_ids):
        return relation
    return convert_duckdb_table(pa.table(relation), type_ids)


def convert_duckdb_table(table: pa.Table, type_ids: Sequence[str]) -> pa.Table:
    """Corrects rows that were exported from a relation with these DuckDB types."""
    for index, type_id in enumerate(type_ids):
        field, column = table.field(index), table.column(index)
        if type_id == "enum":
            ordered = pa.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            chunks = [
                pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary, ordered=True)
                for chunk in column.chunks
            ]
            table = table.set_column(index, field.name, pa.chunked_array(chunks, ordered))
        elif type_id == "uuid" and field.type != pa.uuid():
            chunks = [_parse_uuids(chunk) for chunk in column.chunks if len(chunk)]
            table = table.set_column(index, field.name, pa.chunked_array(chunks, pa.uuid()))
        elif type_id == "bit":
            table = _replace_with_unsupported(table, index, "BIT (cast it to VARCHAR)")
        elif type_id == "time with time zone" and pa.types.is_time(field.type):
            table = _replace_with_unsupported(table, index, "TIMETZ (cast it to TIME or VARCHAR)")
        elif type_id == "uhugeint" and _has_negative_decimal(column):
            table = _replace_with_unsupported(table, index, "128-bit UHUGEINT (cast it to VARCHAR)")
    return table


def _tag_field(field: pa.Field, dtype: str) -> pa.Field:
    is_integer_object = dtype == "object" and pa.types.is_integer(field.type)
    if not (is_integer_object or _NULLABLE_DTYPE.fullmatch(dtype)):
        return field
    return field.with_metadata({**(field.metadata or {}), _DTYPE_KEY: dtype})


def tag_pandas_dtypes(source: Any) -> Any:
    """Copies nullable dtypes from the schema's pandas metadata to the fields' metadata."""
    if not isinstance(source, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return source
    metadata = source.schema.pandas_metadata
    if not metadata:
        return source
    dtypes = {
        column.get("field_name"): str(column.get("numpy_type"))
        for column in metadata.get("columns", [])
    }
    schema = pa.schema(_tag_field(field, dtypes.get(field.name, "")) for field in source.schema)
    if schema.equals(source.schema.remove_metadata(), check_metadata=True):
        return source
    if isinstance(source, pa.RecordBatchReader):
        batches = (pa.RecordBatch.from_arrays(batch.columns, schema=schema) for batch in source)
        return pa.RecordBatchReader.from_batches(schema, batches)
    return type(source).from_arrays(source.columns, schema=schema)


def _choose_dtype(input_dtype: bytes, arrow_type: pa.DataType) -> str | None:
    """Returns the dtype in the family of `input_dtype` for a possibly widened column."""
    dtype = _MASKED_DTYPES.get(str(arrow_type))
    if input_dtype.endswith(b"[pyarrow]") and (dtype or pa.types.is_temporal(arrow_type)):
        return f"{arrow_type}[pyarrow]"
    return dtype


def _is_corrupted_by_to_pandas(columns: list[pa.ChunkedArray]) -> bool:
    """Whether columns of one name and different types would be rounded or turned into strings."""
    is_string = {_MASKED_DTYPES.get(str(column.type)) == "string" for column in columns}
    return len(is_string) > 1 or any(pa.types.is_integer(c.type) and c.null_count for c in columns)


def _describe_column(result: pa.Table, name: str, input_dtype: bytes) -> dict[str, Any] | None:
    """PyArrow applies a dtype by name, so it must hold every column that has this name."""
    columns = [result.column(index) for index in result.schema.get_all_field_indices(name)]
    arrow_types = [column.type for column in columns]
    if all(map(pa.types.is_signed_integer, arrow_types)):
        arrow_types = [max(arrow_types, key=lambda arrow_type: arrow_type.bit_width)]
    dtype = _choose_dtype(input_dtype, arrow_types[0])
    if len(set(arrow_types)) > 1:
        # The Arrow result is correct, so only to_pandas() must fail. It quotes an unknown dtype.
        error = f"ambiguous: the columns named `{name}` differ in type; rename one with `select`"
        dtype = error if _is_corrupted_by_to_pandas(columns) else None
    if dtype is None:
        return None
    return {"name": name, "field_name": name, "pandas_type": "object", "numpy_type": dtype}


def restore_pandas_dtypes(result: pa.Table) -> pa.Table:
    """Moves the tags of `tag_pandas_dtypes` to the schema metadata that `to_pandas()` reads."""
    schema = result.schema
    fields, columns = list(schema), []
    for index, field in enumerate(fields):
        metadata = field.metadata
        if metadata and _DTYPE_KEY in metadata:
            columns.append(_describe_column(result, field.name, metadata.pop(_DTYPE_KEY)))
            fields[index] = field.with_metadata(metadata) if metadata else field.remove_metadata()
    if not columns:
        return result
    pandas_metadata = {
        "index_columns": [],
        "column_indexes": [],
        "columns": [{**column, "metadata": None} for column in columns if column],
    }
    schema = pa.schema(fields, {"pandas": json.dumps(pandas_metadata)})
    return pa.Table.from_arrays(result.columns, schema=schema)
