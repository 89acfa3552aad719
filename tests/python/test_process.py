"""Signals, threads, fork and memory. Each script runs in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tenon

PRELUDE = """
import os, signal, threading, time
import pyarrow as pa
import tenon

table = pa.table({"k": pa.arange(0, 1_000_000)})

def joins_correctly(threads=2):
    return tenon.join_count(table, table, "k", threads=threads) == len(table)

def interrupt_long_join(threads, on="left.k * right.k = -1", strategy="auto"):
    '''The timer's thread can only run if the join has released the GIL.'''
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        tenon.join_count(table, table, on, strategy=strategy, threads=threads)
    except KeyboardInterrupt:
        return joins_correctly(threads)
"""


def run_script(script):
    process = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
        env={**os.environ, "PYTHONPATH": str(Path(tenon.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=600,  # only to end a deadlock
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("threads", [1, 2])
def test_sigint_cancels_join(threads):
    run_script(f"assert interrupt_long_join({threads})")


def test_sigint_cancels_every_strategy():
    run_script("""
        on = "left.k * 0 = right.k * 0 AND left.k > right.k * 0 AND left.k * right.k = -1"
        for strategy in ["radix", "broadcast", "sort_merge", "nested_loop", "range", "direct"]:
            assert interrupt_long_join(2, on, strategy), strategy
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_join_survives_address_space_limit():
    run_script("""
        import resource

        assert joins_correctly()
        mapped = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 100 * 2**20, -1))
        assert joins_correctly(threads=500)  # their stacks do not fit
        for row_count in [30, 10_000]:
            try:
                tenon.join_indices(table, table.slice(0, row_count), None, threads=2)
            except tenon.Error as error:
                assert "memory" in str(error)
            else:
                raise AssertionError("the result cannot have fitted")
            assert joins_correctly()
    """)


def test_forked_child_joins_and_handles_sigint():
    run_script("""
        from concurrent.futures import ThreadPoolExecutor

        def child_succeeds():
            assert joins_correctly()
            if not (child := os.fork()):
                signal.alarm(300)
                os._exit(0 if joins_correctly() and interrupt_long_join(2) else 1)
            return os.waitpid(child, 0)[1] == 0 and joins_correctly()

        assert child_succeeds()
        assert ThreadPoolExecutor().submit(child_succeeds).result()
    """)


def test_concurrent_joins_are_correct():
    run_script("""
        from concurrent.futures import ThreadPoolExecutor

        def count_joined_rows(row_count):
            if row_count % 7 == 0:
                tenon.release_memory()
            return len(tenon.join(table.slice(0, 50_000), table.slice(0, row_count), "k",
                                  threads=1 + row_count % 3))

        sizes = list(range(0, 50_000, 499))
        assert list(ThreadPoolExecutor(8).map(count_joined_rows, sizes)) == sizes
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_release_memory_returns_the_pool():
    run_script("""
        def get_resident_bytes():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")

        result_bytes = tenon.join(table, table.slice(0, 10)).nbytes
        pooled = get_resident_bytes()
        tenon.release_memory()
        assert pooled - get_resident_bytes() > result_bytes / 4
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_linear_in_dictionary_key_count():
    run_script("""
        def get_peak_bytes():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

        column = pa.array(["x", "y"] * 50).dictionary_encode()
        wide = pa.table({f"c{i}": column for i in range(2000)})
        before = get_peak_bytes()
        assert tenon.join_count(wide, wide, wide.column_names, threads=1) == 5000
        assert get_peak_bytes() - before < 200e6
    """)
