"""The engine registry. To add an engine, subclass `Engine` here and add a line to ENGINES."""

from collections.abc import Mapping
from typing import NamedTuple


class EngineSpec(NamedTuple):
    class_path: str  # imported only by the worker process
    # Configures its allocator like Tenon's pool: use huge pages, and retain freed memory.
    pooling_environment: Mapping[str, str] = {}
    threads_variable: str = ""
    strategies: tuple[str, ...] = ("auto",)
    # A JVM starts slowly, so the engine is not a default one, and its memory is not measured.
    uses_jvm: bool = False


_JEMALLOC = "dirty_decay_ms:-1,muzzy_decay_ms:-1,oversize_threshold:0"
_MIMALLOC = {"MIMALLOC_PURGE_DELAY": "-1", "MIMALLOC_ALLOW_LARGE_OS_PAGES": "1"}
# Acero keeps parts of its hash tables in the C library's heap.
_GLIBC = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_POLARS = {"POLARS_THP": "1", "_RJEM_MALLOC_CONF": f"thp:always,{_JEMALLOC}"}
# Its jemalloc is built without huge pages.
_DUCKDB = {"DUCKDB_JE_MALLOC_CONF": _JEMALLOC, **_GLIBC}
_CLICKHOUSE = {"JE_MALLOC_CONF": f"thp:always,{_JEMALLOC}", **_GLIBC}
_SPARK_STRATEGIES = (
    *("broadcast", "shuffled_hash", "sort_merge", "nested_loop"),
    *("shuffled_hash_adaptive_skew", "sort_merge_adaptive_skew"),
)

ENGINES = {
    "tenon": EngineSpec(f"{__name__}.tenon:Tenon"),
    "duckdb": EngineSpec(f"{__name__}.duckdb:DuckDB", _DUCKDB),
    "polars": EngineSpec(f"{__name__}.polars:InMemory", _POLARS, "POLARS_MAX_THREADS"),
    "polars_streaming": EngineSpec(f"{__name__}.polars:Streaming", _POLARS, "POLARS_MAX_THREADS"),
    "acero": EngineSpec(f"{__name__}.acero:Acero", _MIMALLOC | _GLIBC),
    "datafusion": EngineSpec(
        f"{__name__}.datafusion:DataFusion", _MIMALLOC, "TOKIO_WORKER_THREADS"
    ),
    "clickhouse": EngineSpec(f"{__name__}.clickhouse:ClickHouse", _CLICKHOUSE),
    "spark": EngineSpec(f"{__name__}.spark:Spark", strategies=_SPARK_STRATEGIES, uses_jvm=True),
    "tenon_spark": EngineSpec(
        f"{__name__}.spark:TenonInSpark", strategies=("in_spark",), uses_jvm=True
    ),
}
DEFAULT_ENGINES = [name for name, spec in ENGINES.items() if not spec.uses_jvm]
