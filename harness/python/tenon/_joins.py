"""Joins and unions of two tables."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from tenon import _native
from tenon._describe import Names
from tenon._projection import Step, import_used_columns
from tenon._tables import TableLike, import_tables, to_pyarrow


def join(
    left: TableLike,
    right: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    build_side: str = "auto",
    isa: str = "auto",
    broadcast_bytes: int | None = None,
) -> pa.Table:
    """Join two tables as Spark does. The order of the rows is unspecified.

    Args:
        left, right: tables of PyArrow, Polars, DuckDB, pandas or any other Arrow producer.
        on: a column name, a list of names, or a condition such as
            "left.id = right.id AND ts >= start". With None, every pair of rows matches.
        how: inner, left, right, full, left_semi, left_anti, cross, or one of Spark's aliases.
        select: the result's columns, such as ["name", "left.*", "right.id AS dept_id"].
        strategy: auto, or a strategy to force; `Error` is raised if it does not apply.
        threads: by default, the number of CPUs available to the process.
        build_side: the side that is indexed: auto, left or right.
        isa: auto, or an instruction set such as scalar.
        broadcast_bytes: the largest table that threads share rather than partition.
    """
    query = (on, how, select, strategy, build_side, isa, broadcast_bytes)
    return to_pyarrow(_run_join(_native.TENON_RESULT_TABLE, left, right, query, threads))


def join_indices(
    left: TableLike,
    right: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    strategy: str = "auto",
    threads: int | None = None,
    build_side: str = "auto",
    isa: str = "auto",
    broadcast_bytes: int | None = None,
) -> pa.Table:
    """Return the row indices that `join` pairs, as columns `left` and `right`.

    An unmatched row is paired with null. Semi and anti joins return only `left`.
    """
    query = (on, how, None, strategy, build_side, isa, broadcast_bytes)
    return to_pyarrow(_run_join(_native.TENON_RESULT_INDICES, left, right, query, threads))


def join_count(
    left: TableLike,
    right: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    strategy: str = "auto",
    threads: int | None = None,
    build_side: str = "auto",
    isa: str = "auto",
    broadcast_bytes: int | None = None,
) -> int:
    """Return the row count of `join`, without materializing the rows."""
    query = (on, how, None, strategy, build_side, isa, broadcast_bytes)
    return int(_run_join(_native.TENON_RESULT_COUNT, left, right, query, threads))


def explain(
    left: TableLike,
    right: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    build_side: str = "auto",
    isa: str = "auto",
    broadcast_bytes: int | None = None,
) -> str:
    """Return the plan of `join` and its reasons. The inputs are read, but not joined."""
    query = (on, how, select, strategy, build_side, isa, broadcast_bytes)
    return str(_run_join(_native.TENON_RESULT_EXPLANATION, left, right, query, threads))


def _run_join(
    kind: int, left: TableLike, right: TableLike, query: _native._Query, threads: int | None
) -> Any:
    on, how, select = query[:3]
    has_columns = kind in (_native.TENON_RESULT_TABLE, _native.TENON_RESULT_EXPLANATION)
    if has_columns and select is None:
        tables = import_tables((left, right), ("left", "right"), threads)
    else:
        tables = import_used_columns(left, [Step(right, on, how)], select, threads)
    return _native.join(kind, tables[0], tables[1], query, threads)


def union(a: TableLike, b: TableLike, *, threads: int | None = None) -> pa.Table:
    """Concatenate `a` and `b`, matching columns by position and keeping duplicate rows."""
    return _run_union(_native.TENON_UNION_BY_POSITION, a, b, threads)


def union_by_name(
    a: TableLike, b: TableLike, allow_missing_columns: bool = False, *, threads: int | None = None
) -> pa.Table:
    """Like `union`, with columns matched by name. A missing column, if allowed, is null."""
    if allow_missing_columns:
        return _run_union(_native.TENON_UNION_BY_NAME_ALLOW_MISSING, a, b, threads)
    return _run_union(_native.TENON_UNION_BY_NAME, a, b, threads)


def _run_union(mode: int, a: TableLike, b: TableLike, threads: int | None) -> pa.Table:
    first, second = import_tables((a, b), ("a", "b"), threads)
    return to_pyarrow(_native.union(mode, first, second, threads))
