"""Loads a job's tables into an engine, and converts and digests the engine's results."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

from tenon.peers import csv_files, digest
from tenon.peers.dictionary_codes import Dictionaries, decode_columns, encode_columns
from tenon.peers.digest import Digest
from tenon.peers.engines.base import Engine, GraphJob, JoinFunction


class LoadedJoin:
    """A join of two tables.

    If the job joins CSV files, the tables are empty and supply only the column types.
    """

    def __init__(self, engine: Engine, left: pa.Table, right: pa.Table) -> None:
        self._engine, self._query, self._files = engine, engine.job.queries[0], engine.job.files
        self._types = {field.name: field.type for table in (left, right) for field in table.schema}
        self._dictionaries: Dictionaries = {}
        if self._files:
            self.discard(None)  # the result file of an earlier worker
        else:
            if not engine.reads_dictionaries:
                left, right, self._dictionaries = encode_columns(left, right, self._query)
            engine.load(left, right)
        self.inputs = [left, right]

    def prepare_calls(self) -> list[JoinFunction]:
        if self._files:
            return [self._engine.prepare_files(self._query, self._files)]
        return [self._engine.prepare(query) for query in self._engine.job.queries]

    def discard(self, result: Any) -> None:
        if self._files:
            Path(self._files.result).unlink(missing_ok=True)
        else:
            self._engine.discard(result)

    def to_arrow(self, result: Any) -> pa.Table:
        if self._files:
            return csv_files.read_result(self._files, self._types)
        return self._engine.to_arrow(result)

    def compute_digest(self, results: list[pa.Table]) -> Digest:
        return reduce(Digest.add, map(self._compute_table_digest, results))

    def _compute_table_digest(self, result: pa.Table) -> Digest:
        if not self._query.whole_rows:
            return digest.compute_pair_digest(result)
        return digest.compute_row_digest(
            decode_columns(result, self._dictionaries),
            [self._types[name] for name in self._query.output],
            len(self._query.left_output),
        )


class LoadedGraph:
    """A join graph, with the methods of `LoadedJoin`. `tables` are in the graph's order."""

    def __init__(self, engine: Engine, job: GraphJob, tables: Sequence[pa.Table]) -> None:
        self.engine, self._job, self.inputs = engine, job, list(tables)
        self.discard, self.to_arrow = engine.discard, engine.to_arrow
        types = {field.name: field.type for table in tables for field in table.schema}
        self._output_types = [types[name] for name in job.graph.output]
        engine.load_tables(dict(zip(job.graph.tables_by_alias, tables, strict=True)))

    def prepare_calls(self) -> list[JoinFunction]:
        return [self.engine.prepare_graph(self._job)]

    def compute_digest(self, results: list[pa.Table]) -> Digest:
        (result,) = results
        return digest.compute_row_digest(result, self._output_types, result.num_columns)
