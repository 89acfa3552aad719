"""Spark's own strategies, and Tenon's kernels inside Spark, on cached inputs in local mode."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import expr

import tenon
from tenon import _datasets
from tenon.peers.engines.base import Engine, JoinFunction, UnsupportedError
from tenon.peers.query import Query
from tenon.spark import join as tenon_join

_ADAPTIVE_SKEW = "_adaptive_skew"
# Each strategy's join hint, and its physical operator in the plan.
_STRATEGIES = {
    "broadcast": ("broadcast", "BroadcastHashJoin"),
    "shuffled_hash": ("shuffle_hash", "ShuffledHashJoin"),
    "sort_merge": ("merge", "SortMergeJoin"),
    "nested_loop": ("broadcast", "BroadcastNestedLoopJoin"),
}
_TASKS_PER_THREAD = 4


def _make_checkpoint_call(join: Callable[[], DataFrame], query: Query) -> JoinFunction:
    """Each call creates a new plan, or Spark would reuse earlier shuffles and broadcasts."""

    def run() -> tuple[DataFrame, DataFrame]:
        joined = join().select(*query.output)
        return joined, joined.localCheckpoint()

    return run


class _SparkEngine(Engine):
    """The result is stored in the executors, where `localCheckpoint` leaves it."""

    def load(self, left: pa.Table, right: pa.Table) -> None:
        os.environ["PYSPARK_PYTHON"] = sys.executable
        settings: dict[str, Any] = {
            "spark.master": f"local[{self.job.thread_count}]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": f"{_datasets.get_available_memory() // 2**21}m",
            "spark.driver.maxResultSize": 0,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.sql.shuffle.partitions": _TASKS_PER_THREAD * self.job.thread_count,
            "spark.sql.adaptive.skewJoin.enabled": self.job.strategy.endswith(_ADAPTIVE_SKEW),
            "spark.sql.broadcastTimeout": -1,
        }
        session = SparkSession.Builder().config(map=settings).getOrCreate()
        self._left, self._right = (self._cache(session, table) for table in (left, right))

    def _cache(self, session: SparkSession, table: pa.Table) -> DataFrame:
        """Spark has no unsigned integers."""
        schema = [f.with_type(pa.int32()) if f.type == pa.uint32() else f for f in table.schema]
        with TemporaryDirectory() as directory:
            pq.write_table(table.cast(pa.schema(schema)), Path(directory, "rows.parquet"))
            frame = session.read.parquet(directory).repartition(self.job.thread_count).cache()
            frame.count()
        return frame

    def to_arrow(self, result: Any) -> pa.Table:
        return result[1].toArrow()


class Spark(_SparkEngine):
    version = pyspark.__version__

    def prepare(self, query: Query) -> JoinFunction:
        hint, self._operator = _STRATEGIES[self.job.strategy.removesuffix(_ADAPTIVE_SKEW)]
        left, right = self._left, self._right
        if self.job.build_sides[0] == "right":
            right = right.hint(hint)
        else:
            left = left.hint(hint)

        def join() -> DataFrame:
            return left.join(right, expr(query.on) if query.on else None, query.how)

        self._check_plan(join())
        return _make_checkpoint_call(join, query)

    def to_arrow(self, result: Any) -> pa.Table:
        self._check_plan(result[0])
        return super().to_arrow(result)

    def _check_plan(self, joined: DataFrame) -> None:
        """Spark ignores a hint that it cannot follow, and may change its plan as it runs."""
        with redirect_stdout(io.StringIO()) as text:
            joined.explain()
        plan = text.getvalue()
        occurrences = [(plan.find(name), name) for _, name in _STRATEGIES.values() if name in plan]
        _, operator = min(occurrences, default=(0, "another operator"))  # the final plan is first
        if operator != self._operator:
            raise UnsupportedError(f"it runs {operator} in place of {self._operator}")


class TenonInSpark(_SparkEngine):
    version = tenon.__version__

    def prepare(self, query: Query) -> JoinFunction:
        arguments = self._left, self._right, query.on or None, query.how
        return _make_checkpoint_call(lambda: tenon_join(*arguments, select=query.output), query)
