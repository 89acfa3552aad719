"""Runs a worker process, and converts its reply, crash or timeout into a `WorkerResult`."""

import math
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

from tenon.peers.digest import Digest
from tenon.peers.engines.base import Job, Setup
from tenon.peers.memory import read_status_bytes

_POLL_INTERVAL_SECONDS = 0.1

# For a graph, whose setups share the loaded tables: `fastest` tries them all and measures the
# fastest; `all` times them all, but measures that of `Task.setup_index`.
Search: TypeAlias = Literal["none", "fastest", "all"]


@dataclass(frozen=True)
class Task:
    class_path: str
    job: Job
    setup_index: int  # into Engine.setups()
    table_paths: tuple[str, ...]  # files in Arrow's stream format
    cpus: list[int]
    min_seconds: float  # of repeated joins
    max_seconds: float  # of one join
    max_untimed_seconds: float  # of loading, and of checking
    max_bytes: int
    early_stop_seconds: float = math.inf  # stop repeating if every join takes longer
    search: Search = "none"
    result_path: str = ""


@dataclass
class WorkerResult:
    stage: str = "starting"
    version: str = ""
    setups: list[Setup] = field(default_factory=list)
    setup_index: int = 0  # of `samples`
    setup_seconds: dict[int, float] = field(default_factory=dict)  # from `Task.search`
    error: str = ""
    is_wrong: bool = False
    timed_out: bool = False
    first_seconds: float = 0
    samples: list[float] = field(default_factory=list)
    page_faults: list[int] = field(default_factory=list)
    peak_bytes: int = 0
    output_bytes: int = 0
    digest: Digest | None = None

    @property
    def working_bytes(self) -> int:
        return max(0, self.peak_bytes - self.output_bytes)


@contextmanager
def create_memory_file() -> Iterator[str]:
    """Yields the path of a memfd that workers can open. Closes it on leaving the context."""
    descriptor = os.memfd_create("tenon-peers")
    try:
        yield f"/proc/{os.getpid()}/fd/{descriptor}"
    finally:
        os.close(descriptor)


def run_worker(task: Task, environment: Mapping[str, str]) -> WorkerResult:
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",  # or NumPy, which PyArrow imports, starts threads that spin
        # Inherited OpenMP limits would give Tenon fewer threads than the other engines.
        "OMP_DYNAMIC": "false",
        "OMP_MAX_ACTIVE_LEVELS": "1",
        "OMP_THREAD_LIMIT": str(task.job.thread_count),
        **environment,
    }
    with (
        create_memory_file() as request,
        create_memory_file() as reply,
        create_memory_file() as log,
    ):
        Path(request).write_bytes(pickle.dumps(replace(task, result_path=reply)))
        with Path(request).open("rb") as stdin, Path(log).open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "tenon.peers.worker"],
                stdin=stdin,
                stdout=output,
                stderr=output,
                env=environment,
                cwd="/",  # `-m` would import a duckdb.py from the current directory
            )
        try:
            kill_reason = _wait_for_exit(process, task)
        finally:
            process.kill()
            process.wait()
        try:
            result: WorkerResult = pickle.loads(Path(reply).read_bytes())
        except (EOFError, pickle.UnpicklingError):
            result = WorkerResult()
        if result.stage != "done":
            last_log_line = Path(log).read_text(errors="replace").strip().splitlines()[-1:]
            result.timed_out = process.returncode == -signal.SIGALRM
            cause = kill_reason or _describe_exit(process.returncode, task, result.stage)
            result.error = ": ".join([f"{cause} while {result.stage}", *last_log_line])
    result.error = " ".join(result.error.split())[:300]
    return result


def _wait_for_exit(process: subprocess.Popen[bytes], task: Task) -> str:
    """Returns "" when the worker exits, or the reason to kill it if it exceeds a limit."""
    # The worker's SIGALRM timer expires first, unless the engine has disabled it.
    timeout = 3 * (task.max_untimed_seconds + task.max_seconds) + task.min_seconds
    deadline = time.monotonic() + timeout
    while process.poll() is None:
        if read_status_bytes(process.pid, "VmRSS") > task.max_bytes:
            return f"took more than {task.max_bytes / 1e9:.3g} GB of memory"
        if time.monotonic() > deadline:
            return "hung"
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_INTERVAL_SECONDS)
    return ""


def _describe_exit(status: int, task: Task, stage: str) -> str:
    if status == -signal.SIGALRM:
        limit = task.max_seconds if stage in ("joining", "searching") else task.max_untimed_seconds
        return f"took more than {limit:.3g} s"
    if status == -signal.SIGKILL:
        return "was killed, probably for lack of memory,"
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"exited with status {status}"
