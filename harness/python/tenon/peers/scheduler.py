"""Runs one case: tunes each engine, interleaves their rounds, and verifies their results."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median, multimode
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tenon import _datasets
from tenon.peers.cases import Case
from tenon.peers.csv_files import write_inputs
from tenon.peers.digest import Digest
from tenon.peers.engines import ENGINES
from tenon.peers.engines.base import GraphJob, Job
from tenon.peers.graph import Graph
from tenon.peers.inputs import Inputs, load_inputs
from tenon.peers.join_tree import plan_join_tree
from tenon.peers.rewrite import rewrite_query
from tenon.peers.tpch import data as tpch
from tenon.peers.worker_process import Search, Task, WorkerResult, create_memory_file, run_worker

REWRITTEN = "rewritten"  # the strategy name of a rewritten query
_DEFAULT_MEMORY_FRACTION = 0.9
_EARLY_STOP_RATIO = 1.5  # a trial stops if it is this much slower than the best configuration
_SKIP_RATIO = 2.5  # a peer this much slower than another peer runs only the first round
_GRAPH_SKIP_RATIO = 1.5


class RunOptions(NamedTuple):
    engines: Sequence[str]
    strategies: Sequence[str]  # of Tenon
    round_count: int
    tune: bool  # try every configuration, not only the first
    min_seconds: float
    max_seconds: float
    max_bytes: int | None
    order_count: int  # of the table orders of a graph to time Tenon with
    data_directory: Path  # caches the TPC-H tables


class Config(NamedTuple):
    setup_index: int = 0  # into Engine.setups()
    pooling: bool = True  # set the engine's `pooling_environment`


@dataclass
class EngineRun:
    """The measurements of one system with one strategy: a row of the result file."""

    system: str
    job: Job
    results: dict[Config, list[WorkerResult]] = field(default_factory=dict)
    best_config: Config = field(default_factory=Config)
    status: str = "ok"
    reason: str = ""
    result_rows: int | None = None

    @property
    def name(self) -> str:
        return self.system if self.job.strategy == "auto" else f"{self.system} {self.job.strategy}"

    @property
    def is_tenon(self) -> bool:
        return self.system.startswith("tenon")

    @property
    def all_results(self) -> list[WorkerResult]:
        return [result for results in self.results.values() for result in results]

    @property
    def best_results(self) -> list[WorkerResult]:
        return self.results[self.best_config]

    @property
    def samples(self) -> list[float]:
        return [seconds for result in self.best_results for seconds in result.samples]

    @property
    def seconds(self) -> float:
        return median(self.samples)

    @property
    def first_seconds(self) -> float:
        """The minimum over all configurations, since pooling slows the first call."""
        by_config = self.results.values()
        times = ([r.first_seconds for r in results if r.digest] for results in by_config)
        return min(map(median, filter(None, times)))

    @property
    def min_memory_result(self) -> WorkerResult | None:
        """Of any configuration, since the fastest may trade memory for speed. None for a JVM."""
        results = [r for r in self.all_results if r.digest and not ENGINES[self.system].uses_jvm]
        return min(results, key=lambda result: result.peak_bytes, default=None)

    @property
    def order_seconds(self) -> dict[str, float]:
        """Tenon's time for each table order of a graph, if several were timed."""
        result = self.best_results[0]
        times = result.setup_seconds.items() if self.is_tenon else ()
        return {result.setups[index]["order"]: seconds for index, seconds in times}

    @property
    def chosen_setup(self) -> str:
        setup = self.best_results[0].setups[self.best_config.setup_index]
        if ENGINES[self.system].pooling_environment:
            setup = setup | {"allocator": "pooling" if self.best_config.pooling else "default"}
        return " ".join(f"{name}={value}".lower() for name, value in setup.items())


class CaseResult(NamedTuple):
    case: Case
    runs: list[EngineRun]
    expected: Digest | None


def run_case(
    case: Case, options: RunOptions, on_progress: Callable[[EngineRun], None]
) -> CaseResult:
    """Calls `on_progress` after each round of each engine."""
    with ExitStack() as stack:
        table_count = len(case.graph.tables) if case.graph else 2
        paths = tuple(stack.enter_context(create_memory_file()) for _ in range(table_count))
        try:
            if case.graph:
                runs, expected = _prepare_graph(case, case.graph, options, paths), None
            else:
                csv_directory = stack.enter_context(TemporaryDirectory())
                runs, expected = _prepare_case(case, options, paths, csv_directory)
        except (MemoryError, ModuleNotFoundError) as error:
            job, reason = Job((), "auto", case.thread_count, 0, 0), str(error)
            runs = [EngineRun(e, job, status="skipped", reason=reason) for e in options.engines]
            return CaseResult(case, runs, None)
        pa.default_memory_pool().release_unused()
        scheduler = _Scheduler(options, paths)
        for round_index in range(options.round_count):
            # Reverse the order in odd rounds, so that drift in machine speed affects all equally.
            for run in runs[:: -1 if round_index % 2 else 1]:
                if run.status == "ok" and not (round_index and _is_dominated(run, runs)):
                    scheduler.run_round(run)
                    on_progress(run)
    _verify_results(runs, expected)
    return CaseResult(case, runs, expected)


def _is_dominated(run: EngineRun, runs: Sequence[EngineRun]) -> bool:
    """Returns whether `run` is a peer that is slower than another peer by the skip ratio."""
    peers = (other for other in runs if other.status == "ok" and not other.is_tenon)
    times = (peer.seconds for peer in peers if peer.job.strategy == run.job.strategy)
    ratio = _GRAPH_SKIP_RATIO if run.job.graph_job else _SKIP_RATIO
    return not run.is_tenon and min(run.samples) > ratio * min(times)


def _write_table(table: pa.Table, path: str) -> None:
    with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def _create_runs(system: str, job: Job, options: RunOptions) -> list[EngineRun]:
    strategies = options.strategies if system == "tenon" else ENGINES[system].strategies
    return [EngineRun(system, replace(job, strategy=strategy)) for strategy in strategies]


def _prepare_graph(
    case: Case, graph: Graph, options: RunOptions, table_paths: tuple[str, ...]
) -> list[EngineRun]:
    """The largest table counts as the left side, and all others as the right."""
    directory = tpch.generate_tables(case.settings.get("scale_factor", 1), options.data_directory)
    tables = tpch.load_tables(graph, directory)
    for table, path in zip(tables.values(), table_paths, strict=True):
        _write_table(table, path)
    *other_sizes, largest_size = sorted(table.num_rows for table in tables.values())
    graph_job = GraphJob(graph, plan_join_tree(graph, tables), options.order_count)
    job = Job((), "auto", case.thread_count, largest_size, sum(other_sizes), graph_job=graph_job)
    return [run for system in options.engines for run in _create_runs(system, job, options)]


def _prepare_case(
    case: Case, options: RunOptions, table_paths: tuple[str, ...], csv_directory: str
) -> tuple[list[EngineRun], Digest | None]:
    inputs = load_inputs(case)
    for table, path in zip((inputs.left, inputs.right), table_paths, strict=True):
        _write_table(pa.Table.from_batches([], table.schema) if case.times_csv_io else table, path)
    files = write_inputs(csv_directory, inputs.left, inputs.right) if case.times_csv_io else None
    sizes = inputs.left.num_rows, inputs.right.num_rows
    job = Job((inputs.query,), "auto", case.thread_count, *sizes, _has_sorted_keys(inputs), files)
    job = replace(job, is_chunked=case.chunk_rows > 0, has_duplicates=case.repeats_right_keys)
    rewritten = () if files else tuple(rewrite_query(inputs.query, inputs.left, inputs.right))
    runs = []
    for system in options.engines:
        runs += _create_runs(system, job, options)
        if rewritten and system != "tenon" and not ENGINES[system].uses_jvm:
            runs.append(EngineRun(system, replace(job, queries=rewritten, strategy=REWRITTEN)))
    return runs, inputs.expected


def _has_sorted_keys(inputs: Inputs) -> bool:
    return len(keys := inputs.query.keys) == 1 and all(
        pa.types.is_integer(column.type)
        and not column.null_count
        and pc.all(pc.less_equal(column[:-1], column[1:])).as_py()
        for column in (inputs.left[keys[0].left], inputs.right[keys[0].right])
    )


@dataclass(frozen=True)
class _Scheduler:
    options: RunOptions
    table_paths: tuple[str, ...]

    def run_round(self, run: EngineRun) -> None:
        """In round 1, measures every configuration of the engine and keeps the fastest."""
        should_tune = self.options.tune and not run.results
        if run.job.graph_job and not run.results:
            result = self._search_setups(run)
        else:
            result = self._measure(run, run.best_config, self.options.max_seconds)
        if should_tune and result.setups and not run.is_tenon:
            for setup_index in range(1, 0 if result.setup_seconds else len(result.setups)):
                self._try_config(run, Config(setup_index))
            if ENGINES[run.system].pooling_environment and not run.best_results[0].timed_out:
                self._try_config(run, run.best_config._replace(pooling=False))
        if error := run.best_results[-1].error:
            run.status, run.reason = "skipped", error

    def _search_setups(self, run: EngineRun) -> WorkerResult:
        """Tries a graph's setups in one worker, since loading takes longer than joining.

        If that worker fails, `run_round` tries each setup in a worker of its own.
        """
        search: Search = "fastest" if self.options.tune else "none"
        if run.is_tenon:
            search = "all" if self.options.order_count > 1 else "none"
        result = self._measure(run, Config(), self.options.max_seconds, search=search)
        run.best_config = Config(result.setup_index)
        if search == "fastest" and result.stage == "searching":  # a setup crashed or timed out
            run.results.clear()
            return self._measure(run, Config(), self.options.max_seconds)
        return result

    def _try_config(self, run: EngineRun, config: Config) -> None:
        best, timeout, early_stop_seconds = run.best_results[0], self.options.max_seconds, math.inf
        if not best.error:
            timeout = min(timeout, 3 * max(best.first_seconds, *best.samples) + 1)
            early_stop_seconds = _EARLY_STOP_RATIO * run.seconds
        trial = self._measure(run, config, timeout, early_stop_seconds)
        if not trial.error and (best.error or median(trial.samples) < run.seconds):
            run.best_config = config

    def _measure(
        self,
        run: EngineRun,
        config: Config,
        timeout: float,
        early_stop_seconds: float = math.inf,
        search: Search = "none",
    ) -> WorkerResult:
        spec = ENGINES[run.system]
        environment = dict(spec.pooling_environment if config.pooling else {})
        if spec.threads_variable:
            environment[spec.threads_variable] = str(run.job.thread_count)
        default_max_bytes = int(_DEFAULT_MEMORY_FRACTION * _datasets.get_available_memory())
        task = Task(
            spec.class_path,
            run.job,
            config.setup_index,
            self.table_paths,
            _datasets.list_allowed_cpus()[: run.job.thread_count],
            self.options.min_seconds,
            timeout,
            max_untimed_seconds=60 + 5 * self.options.max_seconds,
            max_bytes=self.options.max_bytes or default_max_bytes,
            early_stop_seconds=early_stop_seconds,
            search=search,
        )
        result = run_worker(task, environment)
        if result.setup_seconds:
            config = config._replace(setup_index=result.setup_index)
        run.results.setdefault(config, []).append(result)
        return result


def _verify_results(runs: Sequence[EngineRun], oracle_digest: Digest | None) -> None:
    """Marks a run as wrong if any of its configurations gave a wrong result."""
    votes = {(run.system, r.digest) for run in runs for r in run.all_results if r.digest}
    modes = multimode(digest for _, digest in votes)
    expected = oracle_digest or (modes[0] if len(modes) == 1 else None)
    source = "the expected result has" if oracle_digest else "most systems have"
    reference = f"{source} {expected}" if expected else "the systems are evenly divided"
    for run in runs:
        for result in run.all_results:
            if result.is_wrong:
                run.status, run.reason = "wrong", result.error
            elif result.digest and result.digest != expected:
                run.status, run.reason = "wrong", f"it has {result.digest}, but {reference}"
                run.result_rows = result.digest.row_count
        if run.status == "ok" and expected:
            run.result_rows = expected.row_count
