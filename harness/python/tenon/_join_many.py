"""A chain of joins over several tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from tenon import _native
from tenon._describe import Names
from tenon._projection import Step, import_used_columns, name_parameters
from tenon._tables import TableLike, import_tables, to_pyarrow

Steps: TypeAlias = Sequence[tuple[TableLike, Names, str] | tuple[TableLike, Names]]


def join_many(
    left: TableLike,
    steps: Steps,
    *,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    isa: str = "auto",
) -> pa.Table:
    """Return the result of joining `left` with each table in turn, in one pipelined pass.

    Args:
        steps: a list of (table, on, how), where `how` may be omitted for an inner join. In each
            `on`, `left.` is everything joined so far and `right.` is that step's table. The joins
            may run in another order.
        select: the result's columns, as in a `join` of the last step.
        strategy, threads, isa: as in `join`; the strategy applies to every step.
    """
    kind = _native.TENON_RESULT_TABLE
    return to_pyarrow(_run_chain(kind, left, steps, select, (strategy, isa), threads))


def explain_many(
    left: TableLike,
    steps: Steps,
    *,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    isa: str = "auto",
) -> str:
    """Return the plan of `join_many`: its filters, its order and each step's strategy.

    The plan depends on the data, so this runs everything but the last pipeline.
    """
    kind = _native.TENON_RESULT_EXPLANATION
    return str(_run_chain(kind, left, steps, select, (strategy, isa), threads))


def _parse_steps(steps: Steps) -> list[Step]:
    if not isinstance(steps, list | tuple):
        raise _native.ArgumentError(f"`steps` must be a list, not {type(steps).__name__}")
    for index, step in enumerate(steps):
        if not isinstance(step, list | tuple) or len(step) not in (2, 3):
            raise _native.ArgumentError(f"`steps[{index}]` must be (table, on, how) or (table, on)")
    return [Step(*step) for step in steps]


def _run_chain(
    kind: int,
    left: TableLike,
    steps: Steps,
    select: Names,
    method: tuple[str, str],
    threads: int | None,
) -> Any:
    chain = _parse_steps(steps)
    if select is None:
        inputs = [left, *(step.table for step in chain)]
        tables = import_tables(inputs, name_parameters(len(chain)), threads)
    else:
        tables = import_used_columns(left, chain, select, threads)
    strategy, isa = method
    native_steps = tuple(
        (table, (step.on, step.how, select, strategy, "auto", isa, None))
        for table, step in zip(tables[1:], chain, strict=True)
    )
    return _native.join_many(kind, tables[0], native_steps, threads)
