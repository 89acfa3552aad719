"""Polars, with its in-memory engine and with its streaming one."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import polars as pl
import pyarrow as pa

from tenon.peers.csv_files import CsvFiles
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup, UnsupportedError
from tenon.peers.graph import Tables, Term
from tenon.peers.join_tree import Join, JoinTree, Scan
from tenon.peers.query import Comparison, Query


class InMemory(Engine):
    version = pl.__version__
    engine: ClassVar[Literal["in-memory", "streaming"]] = "in-memory"

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        """Polars has merge joins for keys that it knows to be sorted."""
        if job.files:
            return job.csv_setups
        if job.is_chunked:
            return [{"rechunk": True}, {}]
        return [{}, {"sorted": True}] if job.has_sorted_keys else [{}]

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        """With `own`, its optimizer may reorder the planned tree."""
        return [{"order": "own"}, {"order": "planned"}]

    def load_tables(self, tables: Tables) -> None:
        self._frames = {name: pl.DataFrame(table) for name, table in tables.items()}

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        flags = pl.QueryOptFlags(join_order=self.setup["order"] == "own")
        return partial(self._plan_tree(job.tree).collect, engine=self.engine, optimizations=flags)

    def _plan_tree(self, tree: JoinTree) -> pl.LazyFrame:
        if isinstance(tree, Scan):
            return _filter_rows(self._frames[tree.alias].lazy(), tree.filters).select(tree.columns)
        left, right = map(self._plan_tree, (tree.left, tree.right))
        build = f"force_{tree.build_side}" if self.setup.get("build") == "planned" else "auto"
        return _join_frames(left, right, tree, build).select(tree.columns)

    def load(self, left: pa.Table, right: pa.Table) -> None:
        self._left, self._right = (
            pl.DataFrame(pl.from_arrow(table, rechunk=not self.job.is_chunked))
            for table in (left, right)
        )
        if self.setup.get("sorted"):
            key = self.job.queries[0].keys[0]
            self._left = self._left.with_columns(pl.col(key.left).set_sorted())
            self._right = self._right.with_columns(pl.col(key.right).set_sorted())

    def prepare(self, query: Query) -> JoinFunction:
        if self.setup.get("rechunk"):
            return lambda: self._plan(query, self._left.rechunk(), self._right.rechunk())()
        return self._plan(query, self._left, self._right)

    def _plan(self, query: Query, left: pl.DataFrame, right: pl.DataFrame) -> JoinFunction:
        joined = self._join(query, left.lazy(), right.lazy())
        return partial(joined.select(query.output).collect, engine=self.engine)

    def prepare_files(self, query: Query, files: CsvFiles) -> JoinFunction:
        typed = self.setup["cells"] == "typed"
        left, right = (pl.scan_csv(path, infer_schema=typed) for path in (files.left, files.right))
        joined = self._join(query, left, right).select(query.output)
        return partial(joined.sink_csv, files.result, maintain_order=False, engine=self.engine)

    def _join(self, query: Query, left: pl.LazyFrame, right: pl.LazyFrame) -> pl.LazyFrame:
        how: Any = query.how.removeprefix("left_")
        left, right = (
            frame.filter(pl.sql_expr(str(term)) for term in terms) if terms else frame
            for frame, terms in zip((left, right), query.filters, strict=True)
        )
        if how == "cross":
            return left.join(right, how=how)
        if not (query.is_equi_join or (query.keys and how == "inner") or query.bins):
            if how in ("semi", "anti"):
                raise UnsupportedError("its semi and anti joins take only equal keys")
            on = " AND ".join(map(str, [query.on, *query.key_guards[0], *query.key_guards[1]]))
            return left.join_where(right, pl.sql_expr(on), how=how)
        keys = [(key.left, key.right) for key in query.keys]
        if any(query.key_guards):
            left = left.with_columns(l_key=_guard_key(keys[0][0], query.key_guards[0]))
            right = right.with_columns(r_key=_guard_key(keys[0][1], query.key_guards[1]))
            keys[0] = "l_key", "r_key"
        if bins := query.bins:
            point, low, high = (pl.col(name).cast(pl.Int64) // bins.width for name in bins[:3])
            left = left.with_columns(l_bin=point)
            right = right.with_columns(r_bin=pl.int_ranges(low, high + 1)).explode("r_bin")
            keys.append(("l_bin", "r_bin"))
        left_on, right_on = zip(*keys, strict=True)
        build: Any = f"force_{self.setup['build']}" if "build" in self.setup else "auto"
        joined = left.join(
            right, how=how, left_on=left_on, right_on=right_on, coalesce=False, build_side=build
        )
        residual = [pl.sql_expr(str(term)) for term in query.residual]
        return joined.filter(residual) if residual else joined

    def to_arrow(self, result: pl.DataFrame) -> pa.Table:
        return pa.table(result)


class Streaming(InMemory):
    engine = "streaming"

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        """Unless the build side is forced, the streaming engine samples both sides."""
        forced: list[Setup] = [{"build": side} for side in job.build_sides if job.is_hash_joinable]
        if job.files and forced:
            return [forced[0] | setup for setup in job.csv_setups]
        if job.is_chunked:
            forced += [setup | {"rechunk": True} for setup in forced]
        return [*forced, *super().setups(job)]

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        return [*super().list_graph_setups(job), {"order": "planned", "build": "planned"}]


def _filter_rows(frame: pl.LazyFrame, terms: Sequence[Term]) -> pl.LazyFrame:
    return frame.filter(pl.sql_expr(term.text) for term in terms) if terms else frame


def _join_frames(left: pl.LazyFrame, right: pl.LazyFrame, join: Join, build: Any) -> pl.LazyFrame:
    left_on, right_on = zip(*join.keys, strict=True)
    options: dict[str, Any] = {"left_on": left_on, "right_on": right_on, "build_side": build}
    how: Any = join.how.removeprefix("left_")
    if how == "inner":
        return _filter_rows(left.join(right, coalesce=False, **options), join.residual)
    if not join.residual:
        return left.join(right, how=how, **options)
    # Its semi and anti joins take only equal keys, so an inner join finds the rows with a match.
    left = left.with_row_index("row").cache()
    matches = _filter_rows(left.join(right, coalesce=False, **options), join.residual)
    return left.join(matches.select("row"), "row", how)


def _guard_key(key: str, terms: Sequence[Comparison]) -> pl.Expr:
    predicates = [pl.sql_expr(str(term)) for term in terms]
    return pl.when(*predicates).then(pl.col(key)) if terms else pl.col(key)
