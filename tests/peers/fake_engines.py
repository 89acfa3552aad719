"""Fake engines, each with one fault."""

import os
import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

import tenon
from tenon.peers.engines.base import Engine, UnsupportedError
from tenon.peers.engines.tenon import Tenon
from tenon.peers.graph import make_join_many_arguments


def advance_clock(seconds):
    """Adds `seconds` to the worker's measurement without waiting. Tests pass far more than the
    join's timeout, so the order of the engines' times is the same under any load."""
    read_clock = time.perf_counter
    time.perf_counter = lambda: read_clock() + seconds


class WrongPairsEngine(Tenon):
    """Swaps the matches of two rows, which preserves the row count and the column sums."""

    def to_arrow(self, result):
        order = [1, 0, *range(2, result.num_rows)]
        return result.set_column(1, "right", result["right"].take(order))


class CrashingEngine(Tenon):
    def prepare(self, query):
        return lambda: os.kill(os.getpid(), signal.SIGSEGV)


class HangingEngine(Tenon):
    def prepare(self, query):
        return lambda: time.sleep(600)


class OutOfMemoryEngine(Tenon):
    def prepare(self, query):
        return lambda: (b"x" * 500_000_000, time.sleep(600))


class TunableEngine(Tenon):
    """Its setups are slow, fast and failing. Each join briefly allocates 50 MB."""

    @classmethod
    def setups(cls, job):
        return [{"delay": 1000}, {"delay": 0}, {"delay": -1}]

    def prepare(self, query):
        join = super().prepare(query)

        def call():
            if self.setup["delay"] < 0:
                raise ValueError("delay must not be negative")
            advance_clock(self.setup["delay"])
            return (join(), b"x" * 50_000_000)[0]

        return call


class SlowEngine(Tenon):
    def prepare(self, query):
        join = super().prepare(query)
        return lambda: (advance_clock(1000), join())[1]


class TeamSizeReporter(Tenon):
    """Reports, as its reason to skip, how many threads one large join started."""

    __init__ = Engine.__init__  # Tenon's would start the threads before they are counted

    def prepare(self, query):
        keys = pa.table({"k": range(300_000)})
        before = len(list(Path("/proc/self/task").iterdir()))
        tenon.join_count(keys, keys, "k", threads=self.job.thread_count)
        after = len(list(Path("/proc/self/task").iterdir()))
        raise UnsupportedError(f"the join started {after - before} threads")


class ThreadLimitedEngine(Tenon):
    """Requests more threads than the worker's OpenMP limit allows."""

    def __init__(self, job, setup):
        super().__init__(replace(job, thread_count=job.thread_count + 1), setup)


class TunableGraphEngine(Tenon):
    """Its setups are slow, failing and fast."""

    @classmethod
    def list_graph_setups(cls, job):
        return [{"delay": 1000}, {"delay": -1}, {"delay": 0}]

    def prepare_graph(self, job):
        join = partial(tenon.join_many, **make_join_many_arguments(job.graph, self._tables))
        if self.setup["delay"] < 0:
            return partial(self.fail, join)
        return lambda: (advance_clock(self.setup["delay"]), join())[1]

    def fail(self, join):
        raise ValueError("delay must not be negative")


class CrashingSetupGraphEngine(TunableGraphEngine):
    def fail(self, join):
        os.kill(os.getpid(), signal.SIGSEGV)


class WrongSetupGraphEngine(TunableGraphEngine):
    def fail(self, join):
        return join().slice(1)
