"""Measures memory at the process level, and so identically for all engines."""

import ctypes
import gc
import mmap
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa


def reset_memory_state(warm_bytes: int) -> None:
    """Releases pooled memory, prefaults `warm_bytes` of free pages, and resets the peak RSS."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    _prefault_pages(warm_bytes // mmap.PAGESIZE)
    Path("/proc/self/clear_refs").write_text("5")


def _prefault_pages(page_count: int) -> None:
    """A virtual machine may return free pages to its host, which makes their next page fault much
    slower. The time of a first call would then depend on which engine ran before."""
    if page_count > 0:
        with mmap.mmap(-1, page_count * mmap.PAGESIZE, mmap.MAP_PRIVATE) as block:
            with suppress(OSError):  # a kernel without huge pages
                block.madvise(mmap.MADV_HUGEPAGE)
            block[:: mmap.PAGESIZE] = bytes(page_count)


def read_status_bytes(process: int | str, field: str) -> int:
    """Returns a size from /proc/`process`/status, or 0 if the process has exited."""
    with suppress(OSError):
        status = Path(f"/proc/{process}/status").read_text()
        if match := re.search(rf"^{field}:\s*(\d+)", status, re.MULTILINE):
            return int(match[1]) * 1024
    return 0


def read_peak_rss() -> int:
    return read_status_bytes("self", "VmHWM")


def count_unshared_bytes(results: list[pa.Table], inputs: list[pa.Table]) -> int:
    """Returns the size of the buffers of `results` that do not overlap those of `inputs`."""
    return _count_covered_bytes(results + inputs) - _count_covered_bytes(inputs)


def _count_covered_bytes(tables: Iterable[pa.Table]) -> int:
    chunks = (chunk for table in tables for column in table.columns for chunk in column.chunks)
    buffers = (buffer for chunk in chunks for buffer in chunk.buffers() if buffer is not None)
    total = max_end = 0
    for start, end in sorted((buffer.address, buffer.address + buffer.size) for buffer in buffers):
        total += max(0, end - max(start, max_end))
        max_end = max(max_end, end)
    return total
