"""DataFusion, on in-memory tables with one partition for each thread."""

import datafusion
import pyarrow as pa

from tenon.peers.engines import sql
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup
from tenon.peers.graph import Tables
from tenon.peers.query import Query


class DataFusion(Engine):
    version = datafusion.__version__

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        default = {"build": job.build_sides[0], "hash_table": "shared", "batch": 65536}
        if not job.is_hash_joinable:
            return [{"build": job.build_sides[0], "batch": 8192}]
        overrides: list[Setup] = [{}, {"hash_table": "partitioned"}, {"batch": 8192}]
        overrides += [{"build": side} for side in job.build_sides[1:]]
        return [default | override for override in overrides]

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        default = {"order": "planned", "hash_table": "shared", "batch": 65536}
        overrides: list[Setup] = [{}, {"hash_table": "partitioned"}, {"batch": 8192}]
        return [default | override for override in (*overrides, {"order": "own"})]

    def load(self, left: pa.Table, right: pa.Table) -> None:
        self.load_tables({"l": left, "r": right})

    def load_tables(self, tables: Tables) -> None:
        thread_count = self.job.thread_count
        self._partitions = {}
        for name, table in tables.items():
            # Copied, since DataFusion counts the whole underlying buffer as the memory of a slice.
            batches = [
                pa.concat_batches([batch]) for batch in table.to_batches(self.setup["batch"])
            ]
            batches = batches or [pa.RecordBatch.from_pylist([], table.schema)]
            partitions = [batches[first::thread_count] for first in range(thread_count)]
            self._partitions[name] = list(filter(None, partitions))

    def _prepare_select(self, select: str) -> JoinFunction:
        shared_threshold = 0 if self.setup.get("hash_table") == "partitioned" else 2**62
        settings = {
            "execution.target_partitions": self.job.thread_count,
            "execution.batch_size": self.setup["batch"],
            "optimizer.join_reordering": self.setup.get("order") == "own",
            "optimizer.hash_join_single_partition_threshold": shared_threshold,
            "optimizer.hash_join_single_partition_threshold_rows": shared_threshold,
        }
        config = {f"datafusion.{name}": str(value).lower() for name, value in settings.items()}
        session = datafusion.SessionContext(datafusion.SessionConfig(config))
        for name, partitions in self._partitions.items():
            session.register_record_batches(name, partitions)
        frame = session.sql(select)
        schema = frame.schema()
        return lambda: (frame.collect(), schema)

    def prepare(self, query: Query) -> JoinFunction:
        """DataFusion's build side is its first input."""
        tables = sql.format_from_clause(query, left_first=self.setup["build"] == "left", divide="/")
        return self._prepare_select(f"SELECT {', '.join(query.output)} {tables}")

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        return self._prepare_select(sql.format_graph(job, self.setup["order"], builds_first=True))

    def to_arrow(self, result: tuple[list[pa.RecordBatch], pa.Schema]) -> pa.Table:
        batches, schema = result
        return pa.Table.from_batches(batches) if batches else schema.empty_table()
