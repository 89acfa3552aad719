"""A query's syntax tree and result columns, from the library's parser (`tenon_describe_query`)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tenon import _native

Names: TypeAlias = str | list[str] | tuple[str, ...] | None
ColumnId: TypeAlias = tuple[int, int]  # side (0 is left, 1 is right) and column index

# Indexed by `tenon_node_kind`.
_OPERATORS = ("column", "literal", "IS NULL", "+", "-", "*", "=", "<=>", "<", ">", "AND", "OR")
_OPERAND_COUNTS = {"column": 0, "literal": 0, "IS NULL": 1}
_NEGATED_OPERATORS = {"=": "<>", "<": ">=", ">": "<="}


class Node(NamedTuple):
    """A `tenon_condition_node`. A negated =, < or > has the operator <>, >= or <= instead."""

    operator: str
    is_negated: bool
    is_key: bool
    operands: list[Node]
    column: ColumnId  # if `operator` is "column"
    source: slice  # of the UTF-8 bytes of the condition


class ResultColumn(NamedTuple):
    name: str
    sources: list[ColumnId]  # two for the merged key of a full join


class QueryDescription(NamedTuple):
    nodes: list[Node]  # in postfix order, so the root is last
    is_by_name: bool
    result_columns: list[ResultColumn]


def describe_query(
    left_names: Sequence[str],
    right_names: Sequence[str],
    on: Names,
    how: str = "inner",
    select: Names = None,
    *,
    with_columns: bool = True,
) -> QueryDescription:
    """Raises `tenon.Error` for invalid syntax or an unresolved name. Types are not checked.

    `with_columns=False` leaves `result_columns` empty, which saves time on wide tables.
    """
    query = (on, how, select, "auto", "auto", "auto", None)
    raw_nodes, is_by_name, columns = _native.describe_query(
        [*left_names], [*right_names], query, with_columns
    )
    nodes: list[Node] = []
    for kind, is_negated, is_key, operand_indices, column, (offset, length) in raw_nodes:
        operator = _OPERATORS[kind]
        operands = [nodes[index] for index in operand_indices[: _OPERAND_COUNTS.get(operator, 2)]]
        complement = _NEGATED_OPERATORS.get(operator) if is_negated else None
        source = slice(offset, offset + length)
        flags = bool(is_negated and not complement), bool(is_key)
        nodes.append(Node(complement or operator, *flags, operands, column, source))
    result_columns = [
        ResultColumn(name, [(side, index) for side, index in enumerate(indices) if index >= 0])
        for name, indices in columns
    ]
    return QueryDescription(nodes, bool(is_by_name), result_columns)
