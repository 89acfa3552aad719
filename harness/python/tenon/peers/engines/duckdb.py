"""DuckDB, on its own in-memory tables."""

from typing import Any

import duckdb
import pyarrow as pa

from tenon.peers.csv_files import CsvFiles
from tenon.peers.engines import sql
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup
from tenon.peers.graph import Tables
from tenon.peers.query import Query

# An empty temp_directory disables spilling.
_SETTINGS: dict[str, Any] = {"temp_directory": "", "autoinstall_known_extensions": False}


class DuckDB(Engine):
    version = duckdb.__version__

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        if job.files:
            return job.csv_setups
        query = job.queries[0]
        sinks = ["arrow", "table"] if query.whole_rows else ["sum"]
        setups: list[Setup] = [{"result": sink} for sink in sinks]
        if len(job.build_sides) > 1 and query.right_output:
            setups += [setups[0] | {"build": side} for side in job.build_sides]
        return setups

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        orders = sql.ORDERS[::-1]
        return [{"order": order, "result": sink} for sink in ("arrow", "table") for order in orders]

    def __init__(self, job: Job, setup: Setup) -> None:
        super().__init__(job, setup)
        self._database = duckdb.connect(config={"threads": job.thread_count, **_SETTINGS})
        self._database.execute("SET enable_progress_bar = false")

    def load(self, left: pa.Table, right: pa.Table) -> None:
        self.load_tables({"l": left, "r": right})

    def load_tables(self, tables: Tables) -> None:
        for name, table in tables.items():
            rows = self._database.from_arrow(table)
            (rows.create_view if self.job.is_chunked else rows.create)(name)
        # Set after loading, or sorted inputs would lose their order.
        self._database.execute("SET preserve_insertion_order = false")
        if "build" in self.setup:
            self._database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")

    def _format_from_clause(self, query: Query) -> str:
        left_first = self.setup.get("build") != "left"
        return _rename_joins(sql.format_from_clause(query, left_first=left_first, divide="//"))

    def prepare_files(self, query: Query, files: CsvFiles) -> JoinFunction:
        self._database.execute("SET preserve_insertion_order = false")
        for name, path in (("l", files.left), ("r", files.right)):
            rows = self._database.read_csv(path, all_varchar=self.setup["cells"] == "text")
            rows.create_view(name)
        select = f"SELECT {', '.join(query.output)} {self._format_from_clause(query)}"
        return lambda: self._database.sql(select).write_csv(files.result)

    def prepare(self, query: Query) -> JoinFunction:
        execute, tables = self._database.execute, self._format_from_clause(query)
        select = f"SELECT {', '.join(query.output)} {tables}"
        name = f"result_{self.job.queries.index(query)}"
        if self.setup["result"] != "sum":
            return self._prepare_stored(select, name)
        sums = ", ".join(f"sum({column})" for column in query.output)
        execute(f"PREPARE {name} AS SELECT {sums} {tables}")
        return lambda: sql.RowNumberSums(execute(f"EXECUTE {name}").fetchall()[0], select)

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        select = sql.format_graph(job, self.setup["order"], mirrors_semi_joins=False)
        disabled = "" if self.setup["order"] == "own" else "join_order"
        self._database.execute(f"SET disabled_optimizers = '{disabled}'")
        return self._prepare_stored(_rename_joins(select), "result")

    def _prepare_stored(self, select: str, name: str) -> JoinFunction:
        if self.setup["result"] == "arrow":
            return lambda: self._database.sql(select).to_arrow_table()
        return lambda: self._database.execute(f"CREATE TABLE {name} AS {select}") and name

    def to_arrow(self, result: Any) -> pa.Table:
        if isinstance(result, str):
            return self._database.table(result).to_arrow_table()
        if isinstance(result, sql.RowNumberSums):
            return result.verify(self._database.sql(result.select).to_arrow_table())
        return result

    @property
    def stores_result(self) -> bool:
        return bool(self.setup["result"] != "sum")

    def discard(self, result: Any) -> None:
        if isinstance(result, str):
            self._database.execute(f"DROP TABLE {result}")


def _rename_joins(text: str) -> str:
    return text.replace(" LEFT SEMI JOIN ", " SEMI JOIN ").replace(
        " LEFT ANTI JOIN ", " ANTI JOIN "
    )
