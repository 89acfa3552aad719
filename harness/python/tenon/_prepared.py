"""One side of a join, indexed once and probed many times."""

from __future__ import annotations

import threading
from copy import copy
from typing import Any

import pyarrow as pa

from tenon import _native
from tenon._describe import Names
from tenon._tables import TableLike, import_table, make_exportable, to_pyarrow


class Prepared:
    """The result of `prepare`. Any number of threads may probe it concurrently.

    Each probe is a complete join: an outer join returns unmatched prepared rows every time.
    """

    def __init__(
        self, table: _native._Capsule, is_left: bool, query: _native._Query, threads: int | None
    ) -> None:
        self._table = table
        self._is_left = is_left
        self._query = query
        self._threads = threads
        self._index: _native._Capsule | None = None
        self._build_lock = threading.Lock()

    def join(self, table: TableLike) -> pa.Table:
        """As `tenon.join`, with `table` as the other side."""
        return to_pyarrow(self._probe(_native.TENON_RESULT_TABLE, table))

    def join_indices(self, table: TableLike) -> pa.Table:
        """As `tenon.join_indices`, with `table` as the other side."""
        return to_pyarrow(self._probe(_native.TENON_RESULT_INDICES, table))

    def join_count(self, table: TableLike) -> int:
        """As `tenon.join_count`, with `table` as the other side."""
        return int(self._probe(_native.TENON_RESULT_COUNT, table))

    def _probe(self, kind: int, table: TableLike) -> Any:
        index = self._index
        if index is None:
            table = materialized = pa.table(make_exportable(table, "table"))
            index = self._build_index(materialized.schema)
        imported = import_table(table, "table", self._threads)
        return _native.probe(kind, index, imported, self._threads)

    def _build_index(self, probe_schema: pa.Schema) -> _native._Capsule:
        with self._build_lock:
            if self._index is None:
                # The index keeps both tables alive, so pass one without rows.
                no_rows = pa.Table.from_batches([], probe_schema)
                empty_table = import_table(no_rows, "table", self._threads)
                sides = (self._table, empty_table) if self._is_left else (empty_table, self._table)
                self._index = _native.prepare(*sides, self._query, self._threads)
            return self._index


def prepare(
    table: TableLike,
    on: Names = None,
    how: str = "inner",
    *,
    build_side: str = "right",
    probe_schema: pa.Schema | None = None,
    select: Names = None,
    strategy: str = "auto",
    threads: int | None = None,
    isa: str = "auto",
) -> Prepared:
    """Index `table` as the `build_side` of many joins. The other arguments are those of `join`.

    The index depends on the other side's column types. It is built now if `probe_schema` gives
    them, and otherwise by the first probe.
    """
    if build_side not in ("left", "right"):
        raise _native.Error(f"`build_side` is {build_side!r}, but must be one of: left, right")
    query = (copy(on), how, copy(select), strategy, build_side, isa, None)
    prepared = Prepared(import_table(table, "table", threads), build_side == "left", query, threads)
    if probe_schema is not None:
        prepared._build_index(pa.schema(probe_schema))
    return prepared
