"""Tests every setup of every engine against the oracle's result, in-process."""

import pkgutil
from dataclasses import replace

import pyarrow as pa
import pytest

from tenon.peers import memory
from tenon.peers.cases import CASES, Case
from tenon.peers.engines import DEFAULT_ENGINES, ENGINES
from tenon.peers.engines.base import Job, UnsupportedError
from tenon.peers.inputs import load_inputs
from tenon.peers.loaded_join import LoadedJoin
from tenon.peers.query import Query, rename_columns
from tenon.peers.rewrite import rewrite_query

SMALL = {"left_rows": 300, "right_rows": 200}
TYPES = ("inner", "left", "right", "full", "left_semi", "left_anti", "cross")
SETTINGS = {
    **{how: {"join_type": how, "hit_rate": 0.5, "nulls": 0.1, "duplicates": 2} for how in TYPES},
    **{name: {"workload": name} for name in ("points", "sessions", "band", "overlap", "or")},
    **{case.name: case.settings | {"left_rows": 20_000} for case in CASES if case.group == "h2o"},
    "sorted": {"order": "sorted"},
    "composite": {"keys": "composite"},
    "string rows": {"keys": "string", "output": "rows", "join_type": "full", "hit_rate": 0.5},
    "equal pair": {"keys": "equal_pair"},
    "chunks": {"chunk_rows": 1, "output": "rows"},
    "few users": {"workload": "few_users"},
    **{name: {"workload": name, "join_type": "left"} for name in ("never", "never_left")},
    "empty": {"right_rows": 0, "hit_rate": 0, "join_type": "left"},
}
UNSUPPORTED_BY_ACERO = ("cross", "points", "band", "overlap", "or", "never")


def compute_digests(system, inputs, queries):
    engine_class = pkgutil.resolve_name(ENGINES[system].class_path)
    job = Job(tuple(queries), "auto", 2, inputs.left.num_rows, inputs.right.num_rows)
    job = replace(job, is_chunked=inputs.left[0].num_chunks > 1)
    for setup in engine_class.setups(job):
        engine = engine_class(job, setup)
        join = LoadedJoin(engine, inputs.left, inputs.right)
        results = [engine.prepare(query)() for query in queries]
        yield join.compute_digest(list(map(engine.to_arrow, results)))


@pytest.mark.parametrize("system", DEFAULT_ENGINES)
@pytest.mark.parametrize("name", SETTINGS)
def test_every_setup_returns_expected_result(name, system):
    inputs = load_inputs(Case("", name, SMALL | SETTINGS[name]))
    if system == "acero" and name in UNSUPPORTED_BY_ACERO:
        with pytest.raises(UnsupportedError, match="needs equal keys"):
            list(compute_digests(system, inputs, [inputs.query]))
    else:
        assert set(compute_digests(system, inputs, [inputs.query])) == {inputs.expected}


@pytest.mark.parametrize("system", ["duckdb", "polars", "polars_streaming", "datafusion"])
@pytest.mark.parametrize("workload", ["points", "long_interval", "sessions", "or"])
def test_rewritten_queries_return_expected_result(workload, system):
    rows = {"left_rows": 2000, "right_rows": 20_000 if workload == "sessions" else 5}
    inputs = load_inputs(Case("", "", {"workload": workload, **rows}))
    queries = rewrite_query(inputs.query, inputs.left, inputs.right)
    assert queries
    assert inputs.expected.row_count > 100
    assert set(compute_digests(system, inputs, queries)) == {inputs.expected}


@pytest.mark.parametrize("system", DEFAULT_ENGINES[1:])
@pytest.mark.parametrize("how", TYPES[:-1])
@pytest.mark.parametrize("between_tables", ["l2 = r2", "l2 = r2 AND l0 < r0"])
def test_predicate_pushdown_preserves_result(between_tables, how, system):
    inputs = load_inputs(Case("", "", SMALL | {"workload": "overlap", "join_type": how}))
    left, right = (
        table.append_column(
            f"{side}2", pa.array(row % 7 for row in range(table.num_rows))
        ).set_column(1, f"{side}1", table[0].take(list(range(table.num_rows))[::-1]))
        for side, table in (("l", inputs.left), ("r", inputs.right))
    )
    on = f"{between_tables} AND l0 < l1 AND r0 < r1"
    query = replace(inputs.query, on=on, column_names=(["l0", "l1", "l2"], ["r0", "r1", "r2"]))
    inputs = replace(inputs, left=left, right=right, query=query)
    queries = rewrite_query(query, left, right)
    assert len(queries) == 1
    if "polars" in system and how.startswith("left_") and "<" in between_tables:
        with pytest.raises(UnsupportedError, match="only equal keys"):
            list(compute_digests(system, inputs, queries))
    else:
        expected = set(compute_digests("tenon", inputs, [query]))
        assert set(compute_digests(system, inputs, queries)) == expected


def test_result_size_excludes_buffers_shared_with_inputs():
    inputs = pa.table({"a": pa.arange(0, 1000)})
    result = inputs.slice(10, 100).append_column("b", pa.arange(0, 100))
    assert memory.count_unshared_bytes([result, result], [inputs]) == 800


def test_prefaulting_does_not_raise_peak_rss(monkeypatch):
    memory.reset_memory_state(0)
    before = memory.read_peak_rss()
    memory.reset_memory_state(64 << 20)
    assert memory.read_peak_rss() < before + (16 << 20)
    monkeypatch.setattr(memory.Path, "write_text", lambda *_: None)
    memory.reset_memory_state(64 << 20)
    assert memory.read_peak_rss() > before + (48 << 20)


def test_or_expansion_skips_columns_with_nulls():
    left, right = pa.table({"l0": [None, 1], "l1": [1, 2]}), pa.table({"r0": [1], "r1": [1]})
    query = Query("inner", "l0 = r0 OR l1 = r1", (left.column_names, right.column_names), (), ())
    assert rewrite_query(query, left, right) == []


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("LEFT.ID = right.id", "l0 = r1"),
        ("`a ``b``` < 1e5 and date > DATE '2024-01-02'", "l1 < 1e5 and r0 > DATE '2024-01-02'"),
        ("l0 = 'l0' AND `end` IS NULL", "r2 = 'l0' AND r3 IS NULL"),
        ("(NOT date) OR NOT (l0)", "(NOT r0) OR NOT r2"),
    ],
)
def test_only_column_names_are_renamed(condition, expected):
    actual = rename_columns(condition, ["id", "a `b`"], ["date", "id", "l0", "end"])
    assert actual.split() == expected.split()
