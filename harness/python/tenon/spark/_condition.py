"""Translates the condition that Spark analyzed into one that the kernels evaluate identically.

Only the operations listed here reach the kernels. Spark computes any other as an additional input
column, which requires that it read one side only.
"""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from pyspark.sql import types

import tenon
from tenon._describe import ColumnId
from tenon.spark._catalyst import LEFT, SIDE_NAMES, Expression

_COMPARISONS = {
    "EqualTo": "{} = {}",
    "EqualNullSafe": "{} <=> {}",
    "LessThan": "{} < {}",
    "LessThanOrEqual": "{} <= {}",
    "GreaterThan": "{} > {}",
    "GreaterThanOrEqual": "{} >= {}",
}
_TEMPLATES = _COMPARISONS | {
    "And": "{} AND {}",
    "Or": "{} OR {}",
    "Not": "NOT {}",
    "IsNull": "{} IS NULL",
    "IsNotNull": "{} IS NOT NULL",
    "Cast": "{}",  # the kernels widen operands implicitly
    "UnaryMinus": "- {}",
    **dict.fromkeys(["Add", "DateAdd", "TimestampAddInterval"], "{} + {}"),
    **dict.fromkeys(["Subtract", "DateSub", "SubtractDates", "SubtractTimestamps"], "{} - {}"),
    **dict.fromkeys(["Multiply", "MultiplyDTInterval"], "{} * {}"),
}
_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
_UTC_NAMES = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}
_EPOCH = datetime(1970, 1, 1)
_TIMESTAMP_TYPES = (types.TimestampType, types.TimestampNTZType)
_REWRITE_ADVICE = "rearrange the comparison so that each operand reads one side only"


class ConditionTranslator:
    """Collects, by side, the expressions that Spark computes and the kernels' column names."""

    def __init__(self, column_names: list[list[str]], time_zone: str, is_ansi: bool) -> None:
        self.column_names = [
            [_make_unique_name(name, index) for index, name in enumerate(names)]
            for names in column_names
        ]
        self.computed: tuple[list[Expression], list[Expression]] = ([], [])
        self._time_zone = time_zone
        self._is_ansi = is_ansi

    def format_column(self, column: ColumnId) -> str:
        side, index = column
        return f"{SIDE_NAMES[side]}.`{self.column_names[side][index]}`"

    def translate(self, node: Expression, parent_side: int = LEFT) -> str:
        """A constant that has no literal syntax becomes a column of `parent_side`."""
        side = min(node.sides, default=parent_side)
        if node.class_name == "AttributeReference":
            return self.format_column(min(node.columns))
        if not node.columns:
            literal = _format_literal(node)
            return f"({literal})" if literal else self._add_column(node, side)
        if difference := self._find_difference(node):
            if len(node.sides) == 2:
                raise tenon.Error(
                    f"cannot evaluate {node.format_sql()} as Spark does: {difference}"
                )
            return self._add_column(node, side)
        operands = [self.translate(child, side) for child in node.children]
        sql = _TEMPLATES[node.class_name].format(*operands)
        return sql if node.class_name == "Cast" else f"({sql})"

    def _add_column(self, node: Expression, side: int) -> str:
        names = self.column_names[side]
        self.computed[side].append(node)
        names.append(_make_unique_name("computed", len(names)))
        return self.format_column((side, len(names) - 1))

    def _find_difference(self, node: Expression) -> str | None:
        """Returns why the kernels' value of `node` could differ from Spark's, and the remedy."""
        operand_types = [child.data_type for child in node.children]
        all_types = [node.data_type, *operand_types]
        if node.class_name not in _TEMPLATES or types.CalendarIntervalType() in all_types:
            return f"the kernels do not support this operation; {_REWRITE_ADVICE}"
        if node.class_name in _COMPARISONS:
            return _find_collation_difference(operand_types[0])
        if isinstance(node.data_type, types.BooleanType) and node.class_name != "Cast":
            return None
        if types.TimestampType() in all_types and self._time_zone not in _UTC_NAMES:
            return (
                f"it depends on the session's time zone, {self._time_zone}, but the kernels compute"
                f" in UTC; {_REWRITE_ADVICE}, or set spark.sql.session.timeZone to UTC"
            )
        if node.class_name == "Cast":
            return _find_cast_difference(operand_types[0], node.data_type)
        return self._find_arithmetic_difference(node)

    def _find_arithmetic_difference(self, node: Expression) -> str | None:
        if isinstance(node.data_type, types.DecimalType):
            if not _is_exact_decimal_operation(node):
                return (
                    "the exact result needs more than 38 digits, so Spark rounds or overflows;"
                    f" cast the columns to a smaller precision, or {_REWRITE_ADVICE}"
                )
        elif len(node.sides) == 1:
            # With two sides, the kernels raise an error in these cases.
            if isinstance(node.data_type, types.IntegralType) and not self._is_ansi:
                return "Spark wraps around on overflow"
            if node.class_name == "MultiplyDTInterval":
                return "Spark accepts a fractional factor"
        return None


def _make_unique_name(name: str, index: int) -> str:
    """Keeps `name` recognizable, since the kernels' overflow errors quote the condition."""
    return re.sub(r"\W", "_", name) + f"#{index}"


def _find_collation_difference(data_type: types.DataType) -> str | None:
    collation = getattr(data_type, "collation", None)
    if collation in (None, "UTF8_BINARY"):
        return None
    return (
        f"the operands have the collation {collation}, but the kernels compare strings byte by"
        " byte; normalize the columns, for example with lower(), and collate them as UTF8_BINARY"
    )


def _find_cast_difference(source: types.DataType, target: types.DataType) -> str | None:
    if _is_implicit_in_kernels(source, target):
        return None
    return (
        f"the kernels do not convert {source.simpleString()} to {target.simpleString()};"
        f" cast the columns to one type first, or {_REWRITE_ADVICE}"
    )


def _is_implicit_in_kernels(source: types.DataType, target: types.DataType) -> bool:
    if isinstance(target, types.DoubleType):
        return isinstance(source, types.NumericType)
    if isinstance(target, _TIMESTAMP_TYPES):
        return isinstance(source, (types.DateType, *_TIMESTAMP_TYPES))
    if isinstance(target, types.DayTimeIntervalType):
        return isinstance(source, types.DayTimeIntervalType) and source.endField <= target.endField
    return _holds_digits(target, _get_digits(source))


def _get_digits(data_type: types.DataType) -> tuple[int, int] | None:
    """Returns the digit counts before and after the point, or None unless an exact number."""
    if isinstance(data_type, types.DecimalType):
        return data_type.precision - data_type.scale, data_type.scale
    digit_count = _INTEGER_DIGITS.get(data_type.simpleString())
    return (digit_count, 0) if digit_count else None


def _get_operand_digits(node: Expression) -> tuple[int, int] | None:
    """Looks through an integer's cast to a decimal, which gives a bigint one digit too many."""
    if node.class_name == "Cast" and isinstance(node.children[0].data_type, types.IntegralType):
        return _get_digits(node.children[0].data_type)
    return _get_digits(node.data_type)


def _is_exact_decimal_operation(node: Expression) -> bool:
    """Whether the type of `node` holds every result without rounding or overflow."""
    digits = filter(None, map(_get_operand_digits, node.children))
    integer_digits, scales = zip(*digits, strict=True)
    if node.class_name == "Multiply":
        return _holds_digits(node.data_type, (sum(integer_digits), sum(scales)))
    carry_digits = int(node.class_name != "UnaryMinus")
    return _holds_digits(node.data_type, (max(integer_digits) + carry_digits, max(scales)))


def _holds_digits(data_type: types.DataType, digits: tuple[int, int] | None) -> bool:
    capacity = _get_digits(data_type)
    if digits is None or capacity is None:
        return False
    return digits[0] <= capacity[0] and digits[1] <= capacity[1]


def _format_literal(node: Expression) -> str | None:
    """Returns Spark's value of a constant in the kernels' syntax, or None if it has no literal."""
    if isinstance(node.data_type, types.BinaryType):
        return None
    value = node.evaluate_constant()
    if value is None:  # a cast of 'today' is null until Spark's optimizer replaces it
        return "NULL" if node.class_name == "Literal" else None
    with suppress(OverflowError):  # a year outside 1 to 9999
        match node.data_type:
            case types.BooleanType() | types.IntegerType():
                return str(value)
            case types.LongType():
                return f"{value}L"
            case types.DoubleType() if math.isfinite(value):
                return f"{value!r}D"
            case types.DecimalType(scale=scale):
                return f"{Decimal(value):f}" + ("" if scale > 0 else ".")
            case types.StringType() if value.isprintable() and "\ufffd" not in value:
                return "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"
            case types.DateType():
                return f"DATE '{_EPOCH.date() + timedelta(days=value)}'"
            case types.TimestampType() | types.TimestampNTZType():
                return f"TIMESTAMP '{_EPOCH + timedelta(microseconds=value)}'"
            case types.DayTimeIntervalType():
                return f"INTERVAL {value} MICROSECONDS"
    return None
