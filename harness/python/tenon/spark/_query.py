"""A join as the driver plans it and the executors receive it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import AtomicType, NullType, StructField, StructType, TimestampType

import tenon
from tenon._describe import ColumnId, Names, QueryDescription, ResultColumn, describe_query
from tenon.spark._catalyst import LEFT, RIGHT, AnalyzedJoin, Sides
from tenon.spark._condition import ConditionTranslator

BATCH_ROWS = 1 << 16

_JOIN_TYPE_ALIASES = {"cross": "inner", "outer": "full", "leftsemi": "semi", "leftanti": "anti"}
_NULL_EXTENDING_JOINS = (("right", "full"), ("left", "full"))  # by side


class Key(NamedTuple):
    """An equality of a left and a right column that every match must satisfy."""

    columns: list[ColumnId]  # by side
    is_null_safe: bool


@dataclass(frozen=True)
class Query:
    """Columns are sent under positional names, since Spark's Arrow functions need unique names."""

    on: str | None  # never a list of names, so every result column is a copy of one input column
    select: tuple[str, ...]
    how: str  # inner, left, right, full, semi or anti
    keys: list[Key]
    inputs: tuple[pa.Schema, pa.Schema]  # with the names that `on` and `select` use
    output: pa.Schema
    spark_output: StructType

    def needs_global_match_state(self, side: int) -> bool:
        """Whether a row of `side` is emitted based on its matches in the entire other side."""
        return self.how in (("left", "full", "semi", "anti"), ("right", "full"))[side]

    def rename_input(self, side: int, table: pa.Table) -> pa.Table:
        """Gives a table from Spark the schema in `inputs`, dropping any bucket column."""
        schema = self.inputs[side]
        return pa.Table.from_arrays(table.columns[: len(schema)], schema=schema)

    def split_result(self, result: pa.Table) -> list[pa.RecordBatch]:
        return list(pa.Table.from_arrays(result.columns, schema=self.output).to_batches(BATCH_ROWS))


class Plan(NamedTuple):
    query: Query
    sides: Sides  # with positional names, and the columns that Spark computes for the condition
    projection: list[Column]  # from `query.spark_output` to the result


def get_positional_name(index: int) -> str:
    return f"c{index}"


def rename_by_position(frame: DataFrame) -> DataFrame:
    return frame.toDF(*map(get_positional_name, range(len(frame.columns))))


def plan_join(frames: Sides, on: Names, how: str, select: Names = None) -> Plan:
    """Raises `tenon.Error` for a join that would fail or differ from Spark's. Runs no job."""
    try:
        return _build_plan(frames, on, how, select)
    except PySparkException as error:
        raise tenon.Error(f"Spark rejects the join: {error}") from error


def _build_plan(frames: Sides, on: Names, how: str, select: Names) -> Plan:
    conf = frames[LEFT].sparkSession.conf
    use_large_types = str(conf.get("spark.sql.execution.arrow.useLargeVarTypes")).lower() == "true"
    for frame in frames:
        _to_arrow_schema(frame.schema, frame.columns, use_large_types)  # rejects unsupported types
    description = describe_query(frames[LEFT].columns, frames[RIGHT].columns, on, how, select)
    named_keys = _find_keys(description) if description.is_by_name else []
    key_names = [frames[LEFT].columns[key.columns[LEFT][1]] for key in named_keys]
    how = how.lower().replace("_", "")
    how = _JOIN_TYPE_ALIASES.get(how, how.removesuffix("outer"))
    analyzed = AnalyzedJoin(frames, key_names or (sql.expr(str(on)) if on else None), how)
    result = description.result_columns
    if select is None:
        result = list(map(ResultColumn, analyzed.schema.names, analyzed.read_output_sources()))

    translator = ConditionTranslator(
        [frame.columns for frame in frames],
        str(conf.get("spark.sql.session.timeZone")),
        str(conf.get("spark.sql.ansi.enabled")).lower() == "true",
    )
    expression = analyzed.read_condition()
    condition = translator.translate(expression) if expression else None
    sides = [
        rename_by_position(analyzed.project_side(*each)) for each in enumerate(translator.computed)
    ]
    left, right = (
        _to_arrow_schema(frame.schema, names, use_large_types)
        for frame, names in zip(sides, translator.column_names, strict=True)
    )
    empty_tables = [pa.Table.from_batches([], left), pa.Table.from_batches([], right)]
    # Reports the kernels' type errors on the driver.
    tenon.join_count(empty_tables[LEFT], empty_tables[RIGHT], condition, how, threads=1)
    keys = _find_keys(describe_query(left.names, right.names, condition))

    sources = sorted({source for column in result for source in column.sources})
    output = _build_output_schema(frames, sources, how)
    arrow_output = _to_arrow_schema(output, output.names, use_large_types)
    selected = tuple(map(translator.format_column, sources))
    query = Query(condition, selected, how, keys, (left, right), arrow_output, output)
    projection = [_build_result_column(frames, column, sources) for column in result]
    return Plan(query, (sides[LEFT], sides[RIGHT]), projection)


def _find_keys(description: QueryDescription) -> list[Key]:
    return [
        Key(sorted(operand.column for operand in node.operands), node.operator == "<=>")
        for node in description.nodes
        if node.is_key
    ]


def _build_output_schema(frames: Sides, sources: list[ColumnId], how: str) -> StructType:
    schema = StructType()
    for position, (side, index) in enumerate(sources):
        field = frames[side].schema[index]
        nullable = field.nullable or how in _NULL_EXTENDING_JOINS[side]
        schema.add(get_positional_name(position), field.dataType, nullable)
    return schema


def _build_result_column(frames: Sides, column: ResultColumn, sources: list[ColumnId]) -> Column:
    values = [sql.col(get_positional_name(sources.index(source))) for source in column.sources]
    if len(values) == 2:
        return sql.coalesce(*values).alias(column.name)
    # The metadata holds the length of a CHAR(n), which later comparisons pad to.
    side, index = column.sources[0]
    return values[0].alias(column.name, metadata=frames[side].schema[index].metadata)


def _to_arrow_schema(schema: StructType, names: list[str], use_large_types: bool) -> pa.Schema:
    return pa.schema(
        pa.field(name, _to_arrow_type(field, use_large_types), field.nullable)
        for name, field in zip(names, schema, strict=True)
    )


def _to_arrow_type(field: StructField, use_large_types: bool) -> pa.DataType:
    if isinstance(field.dataType, TimestampType):
        return pa.timestamp("us", "UTC")  # whichever zone Spark labels the instants with
    if isinstance(field.dataType, AtomicType | NullType):
        with suppress(TypeError):
            return to_arrow_type(field.dataType, prefers_large_types=use_large_types)
    raise tenon.Error(
        f"`{field.name}` has the unsupported type {field.dataType.simpleString()}; drop it first"
    )
