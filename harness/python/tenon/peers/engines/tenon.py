"""Tenon, through its public Python functions or its program, and with no tuning."""

import shutil
import subprocess
from functools import partial
from typing import Any

import pyarrow as pa

import tenon
from tenon import _datasets
from tenon.peers.csv_files import CsvFiles
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup, UnsupportedError
from tenon.peers.graph import Tables, make_join_many_arguments
from tenon.peers.query import LEFT_ROW, RIGHT_ROW, Query


class Tenon(Engine):
    version = tenon.__version__
    reads_dictionaries = True

    def __init__(self, job: Job, setup: Setup) -> None:
        super().__init__(job, setup)
        if (granted_count := _datasets.count_granted_threads(job.thread_count)) < job.thread_count:
            raise UnsupportedError(
                f"only {granted_count} of {job.thread_count} threads were granted; "
                "lower --threads, or raise ulimit -u and -v"
            )

    def load(self, left: pa.Table, right: pa.Table) -> None:
        # Drop the row numbers, which Tenon generates, unless no other column is left.
        self._left, self._right = [
            table.select([n for n in table.schema.names if n not in (LEFT_ROW, RIGHT_ROW)] or [0])
            for table in (left, right)
        ]

    def prepare(self, query: Query) -> JoinFunction:
        join = partial(tenon.join, select=query.output) if query.whole_rows else tenon.join_indices
        options: dict[str, Any] = {"strategy": self.job.strategy, "threads": self.job.thread_count}
        return partial(join, self._left, self._right, query.on or None, query.how, **options)

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        """Only the first counts against the other engines."""
        return [{"order": ",".join(order)} for order in job.graph.sample_orders(job.order_count)]

    def load_tables(self, tables: Tables) -> None:
        self._tables = tables

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        order = tuple(self.setup["order"].split(","))
        arguments = make_join_many_arguments(job.graph, self._tables, order)
        options: dict[str, Any] = {"strategy": self.job.strategy, "threads": self.job.thread_count}
        return partial(tenon.join_many, **arguments, **options)

    def prepare_files(self, query: Query, files: CsvFiles) -> JoinFunction:
        if not (program := shutil.which("tenon")):
            raise UnsupportedError("the `tenon` program is not on the PATH")
        command = [program, "join", files.left, files.right, "-o", files.result]
        command += ["--how", query.how, "--select", ",".join(query.output)]
        command += ["--strategy", self.job.strategy, "--threads", str(self.job.thread_count)]
        return partial(subprocess.run, command + ["--on", query.on] * bool(query.on), check=True)
