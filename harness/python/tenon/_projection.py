"""Projection pushdown: drops unused columns before a library computes or converts them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from tenon import _native
from tenon._describe import ColumnId, Names, describe_query
from tenon._logical_types import get_pandas_index_columns
from tenon._tables import import_table, import_tables, is_instance

# Importing up to this many columns of Arrow data is no slower than projecting them.
_MAX_UNPROJECTED_COLUMNS = 16


class Step(NamedTuple):
    """One join of a chain. `on` and `how` are as in `join`."""

    table: Any
    on: Names
    how: str = "inner"


def import_used_columns(
    left: Any, steps: Sequence[Step], select: Names, threads: int | None
) -> list[_native._Capsule]:
    """Like `import_tables`, but may omit the columns that no `on` and no `select` refers to."""
    tables = [left, *(step.table for step in steps)]
    parameters = name_parameters(len(steps))
    names = {id(table): get_projectable_names(table) for table in tables}
    if not any(names.values()):
        return import_tables(tables, parameters, threads)
    # A stream's names are known only once it is imported.
    imported = {}
    for table, parameter in zip(tables, parameters, strict=True):
        if not names[id(table)] and id(table) not in imported:
            imported[id(table)] = import_table(table, parameter, threads)
            names[id(table)] = _native.get_column_names(imported[id(table)])
    used = find_used_columns([names[id(table)] for table in tables], steps, select)
    for table, parameter in zip(tables, parameters, strict=True):
        if id(table) not in imported:
            indices = {index for owner, index in used if tables[owner] is table}
            projected = project_table(table, names[id(table)], indices)
            imported[id(table)] = import_table(projected, parameter, threads)
    return [imported[id(table)] for table in tables]


def name_parameters(step_count: int) -> list[str]:
    """Returns what error messages call the left table and each step's table."""
    if step_count == 1:
        return ["left", "right"]
    return ["left", *(f"steps[{index}][0]" for index in range(step_count))]


def find_used_columns(
    names: list[list[str]], steps: Sequence[Step], select: Names
) -> set[ColumnId]:
    """Returns (table, column) indices: all of them for an invalid query, which the join reports."""
    # For each column of a side, its name and the input columns behind it.
    inputs = [
        [(name, {(table, i)}) for i, name in enumerate(each)] for table, each in enumerate(names)
    ]
    left = inputs[0]
    used: set[ColumnId] = set()
    for number, (_, on, how) in enumerate(steps, 1):
        sides, is_last = (left, inputs[number]), number == len(steps)
        try:
            description = describe_query(
                [name for name, _ in left],
                names[number],
                on,
                how,
                select if is_last else None,
                with_columns=select is not None or not is_last,
            )
        except (_native.Error, UnicodeError):
            return {(table, i) for table, each in enumerate(names) for i in range(len(each))}
        for node in description.nodes:
            if node.operator == "column":
                used |= sides[node.column[0]][node.column[1]][1]
        left = [
            (name, {origin for side, index in sources for origin in sides[side][index][1]})
            for name, sources in description.result_columns
        ]
    return used.union(*(origins for _, origins in left))


def get_projectable_names(table: Any) -> list[str]:
    """Returns no names if projecting `table` is impossible or would not save time."""
    if isinstance(table, pa.Table):
        return table.schema.names if table.num_columns > _MAX_UNPROJECTED_COLUMNS else []
    if is_instance(table, "polars", "DataFrame"):
        return table.columns if table.width > _MAX_UNPROJECTED_COLUMNS else []
    if is_instance(table, "polars", "LazyFrame"):
        return list(table.collect_schema())
    if is_instance(table, "pandas", "DataFrame"):
        return list(map(str, [*table.columns, *get_pandas_index_columns(table)]))
    if is_instance(table, "duckdb", "DuckDBPyRelation"):
        names: list[str] = table.columns
        return names if len({name.lower() for name in names}) == len(names) else []
    return []


def project_table(table: Any, names: list[str], used: set[int]) -> Any:
    indices = sorted(used) or [0]  # a table without columns may lose its row count
    if len(indices) == len(names):
        return table
    if isinstance(table, pa.Table):
        return table.select(indices)
    if is_instance(table, "pandas", "DataFrame"):  # the index levels are always kept
        return table.iloc[:, [index for index in indices if index < table.shape[1]]]
    if is_instance(table, "duckdb", "DuckDBPyRelation"):
        return table.project(", ".join('"' + names[i].replace('"', '""') + '"' for i in indices))
    return table.select(sys.modules["polars"].nth(indices))
