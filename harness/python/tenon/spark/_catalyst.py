"""Access to Spark's analyzed plans and RDDs. This is the only module that calls into the JVM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType, _parse_datatype_json_string

from tenon._describe import ColumnId

LEFT, RIGHT = 0, 1
SIDE_NAMES = ("left", "right")

Sides = tuple[DataFrame, DataFrame]


@dataclass(frozen=True)
class Expression:
    """A Catalyst expression, including the casts and the padding that the analyzer inserted."""

    class_name: str
    data_type: DataType
    children: list[Expression]
    columns: frozenset[ColumnId]
    java_object: Any

    @property
    def sides(self) -> set[int]:
        return {side for side, _ in self.columns}

    def evaluate_constant(self) -> Any:
        """Returns Catalyst's internal value: microseconds for a timestamp, days for a date."""
        value = self.java_object.eval(None)
        return value if isinstance(value, int | float | bytes | None) else str(value)

    def format_sql(self) -> str:
        return str(self.java_object.sql())


class AnalyzedJoin:
    """The plan of `left.join(right, on, how)`. Runs no job."""

    def __init__(self, sides: Sides, on: list[str] | Column | None, how: str) -> None:
        self._session = sides[LEFT].sparkSession
        self._jvm: Any = self._session._jvm
        joined = sides[LEFT].alias("left").join(sides[RIGHT].alias("right"), on, how)
        self.schema = joined.schema
        self._root = self._join = joined._jdf.queryExecution().analyzed()
        while self._join.nodeName() != "Join":
            self._join = self._join.child()
        # Not the caller's plans: the analyzer renumbers the attributes of a self-join.
        self._inputs = _to_list(self._join.children())
        self._column_ids = {
            attribute.exprId().id(): (side, index)
            for side, plan in enumerate(self._inputs)
            for index, attribute in enumerate(_to_list(plan.output()))
        }

    def read_condition(self) -> Expression | None:
        condition = self._join.condition()
        return self._read_expression(condition.get(), {}) if condition.isDefined() else None

    def read_output_sources(self) -> list[list[ColumnId]]:
        """Returns the input column of each result column: two for a full join's merged key."""
        outputs = self._root.output() if self._root is self._join else self._root.projectList()
        return [sorted(self._read_expression(each, {}).columns) for each in _to_list(outputs)]

    def project_side(self, side: int, expressions: list[Expression]) -> DataFrame:
        """Returns the columns of `side`, followed by one for each of `expressions`."""
        classic, plan = self._jvm.org.apache.spark.sql.classic, self._inputs[side]
        frame = DataFrame(classic.Dataset.ofRows(self._session._jsparkSession, plan), self._session)
        columns = [Column(classic.ExpressionUtils.column(e.java_object)) for e in expressions]
        return frame.select("*", *columns)

    def _read_expression(self, node: Any, definitions: dict[int, Expression]) -> Expression:
        """Expands syntactic sugar. BETWEEN is a `With`, whose `definitions` are inlined."""
        class_name = node.nodeName()
        if class_name in ("Between", "DatetimeSub", "UnaryPositive"):
            return self._read_expression(node.replacement(), definitions)
        if class_name == "CommonExpressionRef":
            return definitions[node.id().id()]
        if class_name == "With":
            for each in _to_list(node.defs()):
                definitions[each.id().id()] = self._read_expression(each.child(), definitions)
            return self._read_expression(node.child(), definitions)
        children = [self._read_expression(each, definitions) for each in _to_list(node.children())]
        columns = frozenset(column for child in children for column in child.columns)
        if class_name == "AttributeReference":
            columns = frozenset([self._column_ids[node.exprId().id()]])
        if children:
            inlined = self._jvm.PythonUtils.toSeq([child.java_object for child in children])
            node = node.withNewChildren(inlined)
        data_type = _parse_datatype_json_string(node.dataType().json())
        return Expression(class_name, data_type, children, columns, node)


def _to_list(sequence: Any) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())]


def estimate_bytes(frame: DataFrame) -> int:
    return int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))


def materialize_rows(frame: DataFrame) -> DataFrame:
    """Returns a DataFrame whose scans all read the shuffle files of one evaluation of `frame`.

    Catalyst's `deterministic` flag is no substitute: it is true for LIMIT, dropDuplicates and
    mutable sources. Unlike a cache or a local checkpoint, shuffle files use no storage memory and
    need no `unpersist`, which nothing could call for a lazy result.
    """
    shuffled = frame.repartition(sql.spark_partition_id())._jdf
    session = frame.sparkSession
    rows = shuffled.queryExecution().toRdd()
    scan = session._jsparkSession.internalCreateDataFrame(rows, shuffled.schema(), False)
    return DataFrame(scan, session)
