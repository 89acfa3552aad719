"""The worker process: loads one engine, times its join, measures memory and digests the result.

Reads a pickled `Task` from standard input, and writes the `WorkerResult` after each stage.
"""

import gc
import math
import os
import pickle
import pkgutil
import resource
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

from tenon.peers import memory
from tenon.peers.engines.base import Engine, JoinFunction, Setup, UnsupportedError, WrongResultError
from tenon.peers.loaded_join import LoadedGraph, LoadedJoin
from tenon.peers.worker_process import Task, WorkerResult

_MAX_REPETITIONS = 100
_EARLY_STOP_SAMPLES = 2
# For each later pass of a search: a setup is left out if it is this much slower than the fastest.
_SEARCH_RATIOS = (2, 1.3)
_SEARCH_TIMEOUT_RATIO = 3  # to the time of the first setup
_ORDER_PASSES = 7


def _measure(task: Task, result: WorkerResult, publish_stage: Callable[[str], None]) -> None:
    engine_class: type[Engine] = pkgutil.resolve_name(task.class_path)
    result.version = engine_class.version
    graph_job = task.job.graph_job
    result.setups = (
        engine_class.list_graph_setups(graph_job) if graph_job else engine_class.setups(task.job)
    )
    result.setup_index = task.setup_index
    publish_stage("loading")
    engine = engine_class(task.job, result.setups[task.setup_index])
    tables = list(map(_read_table, task.table_paths))
    join = LoadedGraph(engine, graph_job, tables) if graph_job else LoadedJoin(engine, *tables)
    del tables
    calls = join.prepare_calls()
    publish_stage("joining")

    gc.disable()
    memory.reset_memory_state(_estimate_join_bytes(task))
    baseline_bytes = memory.read_peak_rss()
    result.first_seconds, outputs = _time_calls(calls, task.max_seconds)
    result.peak_bytes = max(0, memory.read_peak_rss() - baseline_bytes)
    if task.job.files:  # the engine may have run a program
        child_peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        result.peak_bytes = max(result.peak_bytes, child_peak_bytes)
    if task.search != "none" and isinstance(join, LoadedGraph):
        publish_stage("searching")
        _discard_outputs(join, outputs)
        result.setup_seconds = _time_setups(join, result.setups, task)
        if task.search == "fastest":
            result.setup_index = min(result.setup_seconds, key=result.setup_seconds.__getitem__)
        engine.setup = result.setups[result.setup_index]
        calls = join.prepare_calls()
        publish_stage("joining")
    while _needs_more_samples(result.samples, task):
        _discard_outputs(join, outputs)
        faults_before = _count_page_faults()
        seconds, outputs = _time_calls(calls, task.max_seconds)
        result.page_faults.append(_count_page_faults() - faults_before)
        result.samples.append(seconds)

    signal.setitimer(signal.ITIMER_REAL, task.max_untimed_seconds)
    publish_stage("checking")
    tables = list(map(join.to_arrow, outputs))
    if not task.job.files and engine.stores_result:
        result.output_bytes = memory.count_unshared_bytes(tables, join.inputs)
    result.digest = join.compute_digest(tables)


def _discard_outputs(join: LoadedJoin | LoadedGraph, outputs: list[Any]) -> None:
    while outputs:
        join.discard(outputs.pop())


def _time_setups(join: LoadedGraph, setups: list[Setup], task: Task) -> dict[int, float]:
    """Returns each setup's time, from interleaved passes. Raises if their results differ."""
    samples: dict[int, list[float]] = {}
    digests = set()
    is_tuning = task.search == "fastest"

    def time_setup(index: int) -> None:
        join.engine.setup = setups[index]
        seconds, outputs = _time_calls(join.prepare_calls(), task.max_seconds)
        if index not in samples:
            digests.add(join.compute_digest(list(map(join.to_arrow, outputs))))
        samples.setdefault(index, []).append(seconds)
        _discard_outputs(join, outputs)

    time_setup(0)
    join.engine.set_timeout(_SEARCH_TIMEOUT_RATIO * samples[0][0] + 0.1 if is_tuning else None)
    for index in range(1, len(setups)):
        with suppress(Exception) if is_tuning else nullcontext():  # a setup may be unsupported
            time_setup(index)
    join.engine.set_timeout(None)
    if len(digests) > 1:
        raise WrongResultError(f"its setups disagree: {', '.join(sorted(map(str, digests)))}")
    for ratio in _SEARCH_RATIOS if is_tuning else [math.inf] * (_ORDER_PASSES - 1):
        limit = ratio * min(map(min, samples.values()))
        for index in [index for index, times in samples.items() if min(times) <= limit]:
            time_setup(index)
    return {index: (min if is_tuning else median)(times) for index, times in samples.items()}


def _estimate_join_bytes(task: Task) -> int:
    """Returns twice the input size, but at most half of the memory left under the limit."""
    paths = (task.job.files.left, task.job.files.right) if task.job.files else task.table_paths
    headroom = task.max_bytes - memory.read_status_bytes("self", "VmRSS")
    return min(2 * sum(Path(path).stat().st_size for path in paths), headroom // 2)


def _needs_more_samples(samples: list[float], task: Task) -> bool:
    is_too_slow = len(samples) >= _EARLY_STOP_SAMPLES and min(samples) > task.early_stop_seconds
    is_complete = sum(samples) >= task.min_seconds or len(samples) >= _MAX_REPETITIONS
    return not samples or not (is_complete or is_too_slow)


def _read_table(path: str) -> pa.Table:
    """Copies instead of using mmap, so that every page is resident before the first join."""
    return pa.ipc.open_stream(pa.OSFile(path)).read_all()


def _time_calls(calls: Sequence[JoinFunction], max_seconds: float) -> tuple[float, list[Any]]:
    signal.setitimer(signal.ITIMER_REAL, max_seconds)  # SIGALRM kills even in native code
    start = time.perf_counter()
    results = [call() for call in calls]
    return time.perf_counter() - start, results


def _count_page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def main() -> None:
    task: Task = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, task.max_untimed_seconds)
    os.sched_setaffinity(0, task.cpus)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    result = WorkerResult()

    def publish_stage(stage: str) -> None:
        result.stage = stage
        Path(task.result_path).write_bytes(pickle.dumps(result))

    try:
        _measure(task, result, publish_stage)
    except ModuleNotFoundError as error:
        result.error = f"{error.name} is not installed"
    except UnsupportedError as error:
        result.error = str(error)
    except WrongResultError as error:
        result.error, result.is_wrong = str(error), True
    except Exception as error:
        result.error = f"{type(error).__name__} while {result.stage}: {error}"
    publish_stage("done")
    os._exit(0)  # an engine may be slow to shut down, or hang


if __name__ == "__main__":
    main()
