"""The `Case` type, which describes one join to measure, and the built-in cases."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from tenon.peers.graph import Graph
from tenon.peers.tpch.graphs import GRAPHS
from tenon.peers.workload import FILE_OPTIONS, Settings, resolve_workload

_M = 1_000_000
JOB_COLUMNS = ("join_type", "output", "threads")
_DEFAULT_PAYLOAD_BYTES = 8
_TPCH_GRAPHS = {f"tpch_{name}": graph for name, graph in GRAPHS.items()}


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    settings: Settings = field(default_factory=dict)  # those that differ from the default

    @property
    def from_files(self) -> bool:
        return "left_file" in self.settings

    @property
    def graph(self) -> Graph | None:
        return _TPCH_GRAPHS.get(self.settings.get("workload", ""))

    @property
    def join_type(self) -> str:
        is_left_join = self.settings.get("workload") == "h2o_q3"
        return str(self.settings.get("join_type", "left" if is_left_join else "inner"))

    @property
    def whole_rows(self) -> bool:
        default_output = "rows" if self.settings.keys() & {"payload", "select"} else "pairs"
        return self.settings.get("output", default_output) in ("rows", "csv")

    @property
    def times_csv_io(self) -> bool:
        """Whether the time includes reading the inputs and writing the result as CSV."""
        return self.settings.get("output") == "csv"

    @property
    def chunk_rows(self) -> int:
        return int(self.settings.get("chunk_rows", 0))

    @property
    def repeats_right_keys(self) -> bool:
        skew_columns = ("right_skew", "right_hot_share", "right_histogram")
        return self.settings.get("duplicates", 1) > 1 or any(map(self.settings.get, skew_columns))

    @property
    def thread_count(self) -> int:
        return int(self.settings["threads"])

    @property
    def input_options(self) -> Settings:
        """The options of the generator, or of the file reader."""
        ignored = JOB_COLUMNS if self.whole_rows else (*JOB_COLUMNS, "payload")
        options = {name: value for name, value in self.settings.items() if name not in ignored}
        return {"payload": _DEFAULT_PAYLOAD_BYTES} | options if self._has_payload else options

    @property
    def _has_payload(self) -> bool:
        is_h2o = self.settings.get("workload", "").startswith("h2o")
        return self.whole_rows and not self.from_files and not is_h2o

    def resolve_columns(self) -> Settings:
        """Returns the workload columns of the result. Raises ValueError if settings conflict."""
        job = {
            "join_type": self.join_type,
            "output": "csv" if self.times_csv_io else "rows" if self.whole_rows else "pairs",
            "memory": "warm",
            "threads": self.thread_count,
        }
        if self.graph:
            return {"workload": self.settings["workload"]} | job
        if self.from_files:
            defaults = {column: option.default for column, option in FILE_OPTIONS.items()}
            return defaults | self.input_options | job
        columns = resolve_workload(self.input_options)
        return columns | job | ({} if self._has_payload else {"payload": ""})

    def expand(self, value_lists: Settings) -> Iterator["Case"]:
        """Yields the Cartesian product of `value_lists`, naming each case by what varies."""
        for values in product(*value_lists.values()):
            chosen = dict(zip(value_lists, values, strict=True))
            varied = (f"{name}={chosen[name]}" for name in chosen if len(value_lists[name]) > 1)
            yield Case(self.group, " ".join([self.name, *varied]), self.settings | chosen)

    def scale(self, factor: float) -> "Case":
        if factor == 1:
            return self
        if self.graph:
            return replace(self, settings=self.settings | {"scale_factor": factor})
        columns = resolve_workload(self.input_options)
        sizes = {s: max(1, round(int(columns[s]) * factor)) for s in ("left_rows", "right_rows")}
        return replace(self, settings=self.settings | sizes)


def _make_case(group: str, name: str, left: int, right: int, **settings: Any) -> Case:
    return Case(group, name, {"left_rows": left, "right_rows": right, **settings})


CASES = (
    _make_case("keys", "tiny", 10_000, 1_000),
    _make_case("keys", "small", 32 * _M, 10_000),
    _make_case("keys", "medium", 32 * _M, _M),
    _make_case("keys", "large", 64 * _M, 16 * _M),
    _make_case("keys", "dense", 64 * _M, 16 * _M, keys="dense32"),
    _make_case("keys", "zipf_1", 32 * _M, 8 * _M, skew=1.0),
    _make_case("keys", "zipf_1.5", 32 * _M, 8 * _M, skew=1.5),
    _make_case("keys", "few_match", 32 * _M, 8 * _M, hit_rate=0.05),
    _make_case("keys", "duplicates", 8 * _M, 4 * _M, duplicates=8),
    _make_case("keys", "sorted", 32 * _M, 8 * _M, order="sorted"),
    _make_case("keys", "full", 32 * _M, 8 * _M, hit_rate=0.5, join_type="full"),
    _make_case("keys", "anti", 32 * _M, 8 * _M, hit_rate=0.5, join_type="left_anti"),
    _make_case("keys", "strings", 8 * _M, _M, keys="string"),
    _make_case("ranges", "points", 4 * _M, 100_000, workload="points"),
    _make_case("ranges", "sessions", 8 * _M, _M, workload="sessions"),
    _make_case("or", "or", 200_000, 10_000, workload="or"),
    *(
        Case("h2o", name, {"workload": name, "left_rows": 10 * _M, "output": "rows"})
        for name in (f"h2o_q{number}" for number in range(1, 6))
    ),
    Case("csv", "csv", {"workload": "h2o_q2", "left_rows": 10 * _M, "output": "csv"}),
    *(Case("tpch", name, {"workload": name, "output": "rows"}) for name in _TPCH_GRAPHS),
)
