"""The broadcast route: one side is prepared in each Python worker, and the other probes it."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, StringType

import tenon
from tenon.spark._catalyst import LEFT, RIGHT, SIDE_NAMES, Sides
from tenon.spark._query import BATCH_ROWS, Query

_MAX_PROBE_BYTES = 16 << 20
_MAX_RESULT_ROWS = 1 << 20
_INDEX_CACHE_SIZE = 2

# By broadcast side: the join type without that side's unmatched rows, which need every batch.
_PROBE_JOIN_TYPES = (
    {"inner": "inner", "left": "inner", "right": "right", "full": "right"},
    {"inner": "inner", "left": "left", "right": "inner", "full": "left"}
    | {"semi": "semi", "anti": "anti"},
)


def fits_in_broadcast(frame: DataFrame, max_bytes: int) -> bool:
    """Runs a job, since Spark's estimate is the compressed file size, or missing."""
    string_columns = [
        f.name for f in frame.schema if isinstance(f.dataType, StringType | BinaryType)
    ]
    lengths = [sql.sum(sql.octet_length(name)) for name in string_columns]
    row_count, *string_bytes = frame.agg(sql.count("*"), *lengths).collect()[0]
    return bool(8 * row_count * len(frame.columns) + sum(filter(None, string_bytes)) <= max_bytes)


def needs_two_passes(query: Query, side: int) -> bool:
    """Whether broadcasting `side` scans the other side twice."""
    return query.how in _PROBE_JOIN_TYPES[side] and query.needs_global_match_state(side)


def join(query: Query, sides: Sides, side: int) -> DataFrame:
    """Collects `sides[side]` now. If `needs_two_passes`, the other side must be materialized."""
    spark, streamed = sides[side].sparkSession, sides[1 - side]
    table = query.rename_input(side, sides[side].toArrow()).combine_chunks()
    broadcast_join = _BroadcastJoin(query, side, spark.sparkContext.broadcast(table))
    passes = []
    if query.how in _PROBE_JOIN_TYPES[side]:
        passes.append(streamed.mapInArrow(broadcast_join.probe, query.spark_output))
    if query.needs_global_match_state(side):
        bitmaps = streamed.mapInArrow(broadcast_join.mark_matched, "matched binary")
        # Without this row, Spark would skip the final step for an empty input.
        bitmaps = bitmaps.union(spark.range(1, numPartitions=1).select(sql.lit(b"")))
        emit_rows = broadcast_join.emit_broadcast_rows
        passes.append(bitmaps.repartition(1).mapInArrow(emit_rows, query.spark_output))
    return passes[0] if len(passes) == 1 else passes[0].union(passes[1])


@dataclass(frozen=True)
class _BroadcastJoin:
    """The executors' functions. Each task unpickles a copy; copies compare equal by `identity`."""

    query: Query = field(compare=False)
    side: int = field(compare=False)
    table: Broadcast[pa.Table] = field(compare=False)
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    def probe(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        how = _PROBE_JOIN_TYPES[self.side][self.query.how]
        for prepared, probe_table in self._split_probe_input(batches, how):
            yield from self.query.split_result(prepared.join(probe_table))

    def mark_matched(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yields a bitmap of the broadcast rows that match a row of this partition."""
        matched = np.zeros(len(self.table.value), bool)
        how = "semi" if self.side == LEFT else "inner"
        for prepared, probe_table in self._split_probe_input(batches, how):
            matched[prepared.join_indices(probe_table).column(self.side).to_numpy()] = True
        yield pa.record_batch({"matched": [np.packbits(matched).tobytes()]})

    def emit_broadcast_rows(self, bitmaps: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yields the broadcast rows that no partition matched; for a semi join, the others."""
        table, how = self.table.value, self.query.how
        matched = np.zeros(len(table), bool)
        for batch in bitmaps:
            for bitmap in filter(None, batch.column(0).to_pylist()):
                bits = np.unpackbits(np.frombuffer(bitmap, np.uint8), count=len(table))
                matched |= bits.view(bool)
        rows = table.filter(matched if how == "semi" else ~matched)
        empty_table = pa.Table.from_batches([], self.query.inputs[1 - self.side])
        tables = (empty_table, rows) if self.side == RIGHT else (rows, empty_table)
        # Joining with an empty table gives the rows the result's schema.
        how = "anti" if how == "semi" else how
        result = tenon.join(*tables, self.query.on, how, select=self.query.select)
        yield from self.query.split_result(result)

    def _split_probe_input(
        self, batches: Iterable[pa.RecordBatch], how: str
    ) -> Iterator[tuple[tenon.Prepared, pa.Table]]:
        # One row can match the whole broadcast side, so no smaller limit can be met.
        max_rows = max(_MAX_RESULT_ROWS, len(self.table.value))
        for table in _coalesce_batches(batches):
            prepared = _prepare_cached(self, how)
            renamed = self.query.rename_input(1 - self.side, table)
            for probe_table in _split_by_result_size(prepared, renamed, max_rows):
                yield prepared, probe_table


@lru_cache(_INDEX_CACHE_SIZE)
def _prepare_cached(broadcast_join: _BroadcastJoin, how: str) -> tenon.Prepared:
    """Spark reuses its Python workers, so the cached index outlives the task."""
    query, side = broadcast_join.query, broadcast_join.side
    is_marking_pass = how == "semi" and side == LEFT  # which has no right columns to select
    return tenon.prepare(
        broadcast_join.table.value,
        query.on,
        how,
        select=None if is_marking_pass else query.select,
        build_side=SIDE_NAMES[side],
        probe_schema=query.inputs[1 - side],
    )


def _coalesce_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Coalesces batches into larger probes, since the session controls Spark's batch size."""
    pending, row_count, byte_count = [], 0, 0
    for batch in batches:
        pending.append(batch)
        row_count, byte_count = row_count + len(batch), byte_count + batch.get_total_buffer_size()
        if row_count >= BATCH_ROWS or byte_count >= _MAX_PROBE_BYTES:
            yield pa.Table.from_batches(pending)
            pending, row_count, byte_count = [], 0, 0
    if pending:
        yield pa.Table.from_batches(pending)


def _split_by_result_size(
    prepared: tenon.Prepared, table: pa.Table, max_rows: int
) -> Iterator[pa.Table]:
    """Yields slices of `table` that each have one row or at most `max_rows` result rows."""
    slice_count = min(len(table), -(-prepared.join_count(table) // max_rows))
    if slice_count <= 1:
        yield table
        return
    slice_rows = len(table) // slice_count
    for start in range(0, len(table), slice_rows):
        yield from _split_by_result_size(prepared, table.slice(start, slice_rows), max_rows)
