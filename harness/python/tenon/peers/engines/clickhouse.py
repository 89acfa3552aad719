"""ClickHouse, embedded as chDB, on tables of its Memory engine."""

from typing import Any

import chdb
import pyarrow as pa

from tenon.peers.csv_files import CsvFiles
from tenon.peers.engines import sql
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup
from tenon.peers.graph import Tables
from tenon.peers.query import Query

_SETTINGS: dict[str, Any] = {
    # Blocks stay at max_block_size, which fits the cache, instead of merging to a million rows.
    "min_insert_block_size_rows": 0,
    "min_insert_block_size_bytes": 0,
    "max_bytes_ratio_before_external_join": 0,  # disables spilling
    "min_count_to_compile_expression": 0,
    "join_use_nulls": 1,
    "output_format_arrow_compression_method": "none",
    "format_csv_null_representation": "",
    "schema_inference_make_columns_nullable": "auto",
}
# The session setting behind each key of a setup, and its value if the setup omits that key.
_SETUP_SETTINGS: dict[str, tuple[str, Any]] = {
    "algorithm": ("join_algorithm", "direct,hash,inequality"),
    "layout": ("hash_join_layout", "auto"),
    "runtime_filters": ("enable_join_runtime_filters", True),
    "block": ("max_joined_block_size_rows", 65409),
}


class ClickHouse(Engine):
    version = chdb.engine_version

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        if job.files:
            return job.csv_setups
        whole_rows = job.queries[0].whole_rows
        default = {"result": "table" if whole_rows else "sum", "build": job.build_sides[0]}
        overrides: list[Setup] = [{}, *({"build": side} for side in job.build_sides[1:])]
        overrides += [{"result": "arrow"}] * whole_rows
        if job.is_hash_joinable:
            is_serial = min(job.left_rows, job.right_rows) < 100_000  # parallel_hash_join_threshold
            overrides += [{"layout": "parallel" if is_serial else "serial"}]
            overrides += [{"runtime_filters": False}]
            overrides += [{"layout": "serial", "runtime_filters": False, "block": 8192}]
        overrides += [{"algorithm": "full_sorting_merge"}] * job.has_sorted_keys
        return [default | override for override in overrides]

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        overrides: list[Setup] = [{}, {"layout": "serial"}, {"layout": "serial", "block": 8192}]
        overrides += [{"runtime_filters": False}, {"result": "table"}, {"order": "own"}]
        return [{"order": "planned", "result": "arrow"} | override for override in overrides]

    def __init__(self, job: Job, setup: Setup) -> None:
        super().__init__(job, setup)
        self._connection = chdb.connect(":memory:")  # type: ignore[no-untyped-call]
        threads = dict.fromkeys(("max_threads", "max_insert_threads"), job.thread_count)
        self._apply_settings(_SETTINGS | threads)

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        items = (f"{name} = {value!r}" for name, value in settings.items())
        self._connection.query(f"SET {', '.join(items)}")

    def _apply_setup(self, *, keeps_order: bool) -> None:
        settings = {name: self.setup.get(k, value) for k, (name, value) in _SETUP_SETTINGS.items()}
        settings["min_joined_block_size_rows"] = settings["max_joined_block_size_rows"]
        settings["query_plan_join_swap_table"] = "false" if keeps_order else "auto"
        settings["query_plan_optimize_join_order_limit"] = 0 if keeps_order else 10
        self._apply_settings(settings)

    def set_timeout(self, seconds: float | None) -> None:
        self._apply_settings({"max_execution_time": seconds or 0})

    def load(self, left: pa.Table, right: pa.Table) -> None:
        self.load_tables({"l": left, "r": right})

    def load_tables(self, tables: Tables) -> None:
        for name, table in tables.items():
            # A Nullable column is slower, even without nulls.
            fields = (f.with_nullable(table[f.name].null_count > 0) for f in table.schema)
            self._connection.register(name, pa.table(table.columns, pa.schema(fields)))
            self._create(name, f"SELECT * FROM Python({name})", is_view=self.job.is_chunked)

    def _create(self, name: str, select: str, *, is_view: bool) -> None:
        self._connection.query(f"DROP TABLE IF EXISTS {name}")
        target = f"VIEW {name}" if is_view else f"TABLE {name} ENGINE = Memory"
        self._connection.query(f"CREATE {target} AS {select}")

    def _format_select(self, query: Query, columns: str) -> str:
        left_first = self.setup.get("build") != "left"
        self._apply_setup(keeps_order="build" in self.setup)
        tables = sql.format_from_clause(query, left_first=left_first, divide="DIV")
        return f"SELECT {columns} {tables}"

    def prepare_files(self, query: Query, files: CsvFiles) -> JoinFunction:
        is_typed = self.setup["cells"] == "typed"
        self._apply_settings({"input_format_csv_use_best_effort_in_schema_inference": is_typed})
        for name, path in (("l", files.left), ("r", files.right)):
            self._create(name, f"SELECT * FROM file({path!r}, CSVWithNames)", is_view=True)
        select = self._format_select(query, ", ".join(query.output))
        statement = f"INSERT INTO FUNCTION file({files.result!r}, CSVWithNames) {select}"
        return lambda: self._connection.query(statement)

    def prepare(self, query: Query) -> JoinFunction:
        select = self._format_select(query, ", ".join(query.output))
        if self.setup["result"] != "sum":
            return self._prepare_stored(select, f"result_{self.job.queries.index(query)}")
        sums = self._format_select(query, ", ".join(f"sumOrNull({name})" for name in query.output))
        return lambda: sql.RowNumberSums(
            tuple(column[0].as_py() for column in self._fetch_table(sums).columns), select
        )

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        self._apply_setup(keeps_order=self.setup["order"] == "planned")
        return self._prepare_stored(sql.format_graph(job, self.setup["order"]), "result")

    def _prepare_stored(self, select: str, name: str) -> JoinFunction:
        if self.setup["result"] == "arrow":
            return lambda: self._fetch_table(select)
        self._create(name, f"{select} LIMIT 0", is_view=False)
        return lambda: (self._connection.query(f"INSERT INTO {name} {select}"), name)[1]

    def _fetch_table(self, select: str) -> pa.Table:
        return self._connection.query_arrow_reader(select).read_all()

    def to_arrow(self, result: Any) -> pa.Table:
        if isinstance(result, str):
            return self._fetch_table(f"SELECT * FROM {result}")
        if isinstance(result, sql.RowNumberSums):
            return result.verify(self._fetch_table(result.select))
        return result

    @property
    def stores_result(self) -> bool:
        return bool(self.setup["result"] != "sum")

    def discard(self, result: Any) -> None:
        if isinstance(result, str):
            self._connection.query(f"TRUNCATE TABLE {result}")
