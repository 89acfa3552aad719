"""A join whose left side and result are streams."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from tenon import _native
from tenon._batch_sources import export_source, get_source_names, project_source
from tenon._describe import Names
from tenon._logical_types import restore_pandas_dtypes
from tenon._projection import Step, find_used_columns, get_projectable_names, project_table
from tenon._tables import TableLike, import_table


def join_batches(
    left: TableLike | Iterable[TableLike],
    right: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    isa: str = "auto",
) -> pa.RecordBatchReader:
    """Join as `join` does, but read `left` only as the result is read.

    `right` is indexed now and held in memory. Its unmatched rows, if `how` keeps them, come last.

    Args:
        left: any table that `join` takes, a PyArrow `Dataset` or `Scanner`, or an iterable of
            tables or record batches that all have one schema.
        right, on, how, select, strategy, threads, isa: as in `join`.
    """
    if left is right and isinstance(left, pa.RecordBatchReader):
        raise _native.Error("`left` and `right` are the same reader, which can be read only once")
    # `right` is read first, since a DuckDB connection serves one stream at a time.
    left, right_table = _import_right_side(left, Step(right, on, how), select, threads)
    errors: list[BaseException] = []
    query = (on, how, select, strategy, "right", isa, None)
    join = _native.open_join_stream(export_source(left, errors), right_table, query, threads)
    batches = _ResultBatches(join, errors)
    return pa.RecordBatchReader.from_batches(batches.schema, batches)


def _import_right_side(
    left: Any, step: Step, select: Names, threads: int | None
) -> tuple[Any, _native._Capsule]:
    """Returns `left` and the imported right side, both without unused columns where possible."""
    left_names = get_source_names(left) if select is not None else []
    if not left_names:
        return left, import_table(step.table, "right", threads)
    right_names = get_projectable_names(step.table)
    imported = None
    if not right_names:
        imported = import_table(step.table, "right", threads)
        right_names = _native.get_column_names(imported)
    used = find_used_columns([left_names, right_names], [step], select)
    left_used, right_used = ({i for table, i in used if table == side} for side in range(2))
    if imported is None:
        projected = project_table(step.table, right_names, right_used)
        imported = import_table(projected, "right", threads)
    return project_source(left, left_names, left_used), imported


class _ResultBatches:
    """Iterates in Python, so that Ctrl-C and a producer's exception keep their types."""

    def __init__(self, join: _native._Capsule, errors: list[BaseException]) -> None:
        self._join = join
        self._errors = errors
        self._lock = threading.RLock()
        self._is_reading = False
        exporter = SimpleNamespace(__arrow_c_schema__=lambda: _native.get_join_schema(join))
        self.schema = restore_pandas_dtypes(pa.Table.from_batches([], pa.schema(exporter))).schema

    def __iter__(self) -> _ResultBatches:
        return self

    def __next__(self) -> pa.RecordBatch:
        with self._lock:
            if self._is_reading:
                raise _native.Error("`left` reads the result of its own join")
            self._is_reading = True
            try:
                return self._read_batch()
            finally:
                self._is_reading = False

    def _read_batch(self) -> pa.RecordBatch:
        """Repeats an error, since a reader that continued after one could miss rows."""
        if not self._errors:
            try:
                array = _native.read_join_batch(self._join)
                if array is not None:
                    capsules = self.schema.__arrow_c_schema__(), array
                    exporter = SimpleNamespace(__arrow_c_array__=lambda schema=None: capsules)
                    return pa.record_batch(exporter)
            except BaseException as error:
                self._errors.append(error)
        raise self._errors[0] if self._errors else StopIteration
