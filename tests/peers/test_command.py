"""Tests the `tenon-peers` command end to end."""

import csv
import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tenon.peers import options
from tenon.peers.engines import DEFAULT_ENGINES, ENGINES, EngineSpec
from tenon.peers.inputs import load_inputs
from tenon.peers.tpch import data
from tenon.peers.workload import GENERATOR_OPTIONS
from tenon.report import cli as report
from tenon.report.columns import WORKLOAD

BIN_DIR = Path(os.environ.get("TENON_BIN_DIR", Path(__file__).parents[2] / "build/bin")).resolve()
TINY = "--left-rows 1K --right-rows 100"


def get_statuses(rows):
    return {row["system"]: row["status"] for row in rows}


def parse_cases(arguments):
    return options.expand_cases(options.create_parser().parse_args(arguments.split()))


def test_default_engines_run_and_report_accepts_results(peers, tmp_path):
    rows = peers.run(f"--case tiny --engine {','.join(DEFAULT_ENGINES)}")
    assert len(rows) == 7
    assert {(row["status"], row["result_rows"]) for row in rows} == {("ok", "10000")}
    tenon_seconds, *peer_seconds = (float(row["seconds"]) for row in rows)
    line = next(line for line in peers.stdout.splitlines() if line.startswith("tiny"))
    ratio = float(re.search(r" ([\d.]+)x", line)[1])
    assert ratio == pytest.approx(min(peer_seconds) / tenon_seconds, 0.01, 0.01)
    assert report.main([str(peers.csv), "--figure", "peers", "--out", str(tmp_path)]) == 0


@pytest.mark.parametrize("workload", ["--skew 1.5 --payload 16", "--workload h2o_q3"])
def test_header_machine_and_workload_match_tenon_bench(peers, workload):
    arguments = f"{TINY} {workload} --strategy radix --threads 1"
    (row,) = peers.run(f"{arguments} --engine tenon")
    command = [BIN_DIR / "tenon-bench", "--csv", "bench.csv", *arguments.split()]
    subprocess.run(command, check=True, capture_output=True)
    (bench_row,) = csv.DictReader(Path("bench.csv").read_text().splitlines())
    assert list(row) == list(bench_row)
    shared = ("machine", "cores", "strategy", "expected_rows", *WORKLOAD)
    assert {name: row[name] for name in shared} == {name: bench_row[name] for name in shared}


def test_wrong_result_fails_the_run(peers):
    rows = peers.run(f"{TINY} --engine tenon,wrong_pairs", status=1)
    assert get_statuses(rows) == {"tenon": "ok", "wrong_pairs": "wrong"}
    assert (rows[1]["result_rows"], rows[1]["seconds"]) == ("1000", "")
    assert "but the expected result has 1000 rows" in peers.stdout


@pytest.mark.parametrize(
    ("engine", "limit", "reason"),
    [
        ("missing", "", "no_such_engine is not installed"),
        ("crashing", "", "crashed (Segmentation fault) while joining"),
        ("hanging", "--max-seconds 0.2", "took more than 0.2 s while joining"),
        ("out_of_memory", "--max-memory 400M", "took more than 0.4 GB of memory while joining"),
    ],
)
def test_failed_engine_is_skipped_with_reason(peers, engine, limit, reason):
    (row,) = peers.run(f"{TINY} --engine {engine} {limit}")
    assert (row["status"], row["reason"], row["seconds"]) == ("skipped", reason, "")
    assert reason in peers.stdout


def test_fastest_setup_is_chosen_and_memory_is_measured(peers):
    (row,) = peers.run("--left-rows 2M --right-rows 100 --engine tunable", run_options="--rounds 2")
    assert (row["status"], row["chosen_setup"]) == ("ok", "delay=0")
    assert len(row["samples"].split()) == 2
    assert int(row["peak_bytes"]) == int(row["working_bytes"]) + int(row["output_bytes"])
    assert 8e6 <= int(row["output_bytes"]) <= 16e6
    assert 48e6 < int(row["working_bytes"]) < 100e6


def test_slow_peer_runs_only_the_first_round(peers):
    rows = peers.run(f"{TINY} --engine tenon,slow,acero", run_options="--quick --rounds 3")
    assert [(row["status"], len(row["samples"].split())) for row in rows] == [
        ("ok", 3),
        ("ok", 1),
        ("ok", 3),
    ]


def test_existing_result_file_is_not_overwritten(peers):
    peers.csv.write_text("existing\n")
    peers.run("--case tiny", status=2)
    assert "already exists" in peers.stderr
    assert peers.csv.read_text() == "existing\n"


def test_csv_keys_are_typed_and_file_names_are_escaped(peers):
    Path("=a.csv").write_text("my id;x\n1;a\n2.0;b\n;c\n")
    Path("b.csv").write_text("id\n2\n2\n3\n")
    Path("duckdb.py").write_text("raise SystemExit")
    arguments = "--left =a.csv --right b.csv --on 'My ID' --right-on id --type left_outer"
    rows = peers.run(f"{arguments} --engine tenon,duckdb")
    columns = {(row["status"], row["left_file"], row["result_rows"]) for row in rows}
    assert columns == {("ok", "'=a.csv", "4")}


@pytest.fixture
def parquet_files(peers):
    pq.write_table(pa.table({"id": [1, 2, 3], "x": pa.array([1, 2, None], pa.float32())}), "a.pq")
    pq.write_table(pa.table({"id": [2, 3, 4], "y": [b"\xff", None, b""]}), "b.pq")
    return "--left a.pq --right b.pq"


def test_whole_rows_of_parquet_files_agree(peers, parquet_files):
    rows = peers.run(f"{parquet_files} --on id --type full --output rows --engine tenon,polars")
    assert [(row["status"], row["result_rows"]) for row in rows] == [("ok", "4")] * 2


@pytest.mark.parametrize(
    ("engines", "expected_status"),
    [("tenon,wrong_pairs,acero", "ok"), ("tenon,wrong_pairs", "wrong")],
)
def test_majority_decides_without_oracle_result(peers, parquet_files, engines, expected_status):
    rows = peers.run(f"{parquet_files} --on id --engine {engines}", status=1)
    expected = dict.fromkeys(engines.split(","), expected_status) | {"wrong_pairs": "wrong"}
    assert get_statuses(rows) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--case huge", "'huge' is not one of keys,"),
        ("--left-rows 1.5", "'1.5' is not a whole number"),
        ("--hit-rate 2", "--hit-rate: '2' is not a number from 0 to 1"),
        ("--case tiny,points --skew 1", "--skew cannot be used with this --workload"),
        ("--workload star", "run it with tenon-bench"),
        ("--left a.pq", "need all of --left, --right and --on"),
        ("--left a.pq --right b.pq --on id --skew 1", "--skew is for generated tables"),
        ("--left a.pq --right b.pq --on di", "di"),
        ("--left a.pq --right b.pq --on id --no-header", "describes CSV files"),
        ("--left a.pq --right b.pq --on id --select z", "z"),
        ("--left a.pq --right b.pq --on id --select x --output pairs", "--select is for"),
        ("--select x", "need all of --left, --right and --on"),
        ("--case tpch --type left", "--type does not apply to the tpch cases"),
        ("--case tpch_q3 --skew 1", "--skew does not apply to the tpch cases"),
        ("--left no.csv --right b.pq --on id", "no.csv"),
    ],
)
@pytest.mark.usefixtures("parquet_files")
def test_invalid_arguments_report_error_and_create_no_file(peers, arguments, message):
    peers.run(arguments, status=2)
    assert message in peers.stderr
    assert not peers.csv.exists()


def test_options_select_scale_and_seed_cases():
    cases = parse_cases("--case=ranges,h2o_q5 --scale=0.01 --seed=7")
    columns = [case.resolve_columns() for case in cases]
    assert [(c["workload"], c["left_rows"], c["right_rows"], c["seed"]) for c in columns] == [
        ("points", 40_000, 1_000, 7),
        ("sessions", 80_000, 10_000, 7),
        ("h2o_q5", 100_000, 100_000, 7),
    ]


def test_cliff_cases_match_tenon_bench_and_are_not_default():
    command = [BIN_DIR / "tenon-bench", "--suite=cliffs", "--strategy=auto", "--threads=1"]
    listed = subprocess.check_output([*command, "--benchmark_list_tests"], text=True).splitlines()
    bench_cases = [dict(field.split(":") for field in name.split("/")) for name in listed]
    cases = parse_cases("--case=cliffs --threads=1")
    assert len(cases) == len(bench_cases) > 40
    peers_cases = [case.resolve_columns() for case in cases]
    for columns in bench_cases:
        strings = {name: text for name, text in columns.items() if text and name in peers_cases[0]}
        expected = {name: strings[name] for name in ("join_type", "output")}
        for name in strings.keys() & GENERATOR_OPTIONS.keys():
            expected[name] = GENERATOR_OPTIONS[name].parse(strings[name])
        assert any(expected.items() <= candidate.items() for candidate in peers_cases), strings
    assert "cliffs" not in {case.group for case in parse_cases("")}


@pytest.mark.parametrize("how", ["inner", "left"])
def test_csv_case_returns_expected_rows(peers, monkeypatch, how):
    monkeypatch.setenv("PATH", os.environ["TENON_BIN_DIR"], prepend=os.pathsep)
    engines = "tenon,duckdb,polars_streaming,clickhouse,acero"
    arguments = f"--case csv --scale 0.002 --type {how} --engine {engines}"
    rows = peers.run(arguments, run_options="--rounds 1" if how == "inner" else "--quick")
    assert [(row["output"], row["status"]) for row in rows] == [
        *[("csv", "ok")] * 4,
        ("csv", "skipped"),
    ]
    assert all(row["result_rows"] == row["expected_rows"] for row in rows[:4])


def test_worker_does_not_inherit_openmp_limits(peers, monkeypatch):
    for name, value in [("THREAD_LIMIT", "1"), ("MAX_ACTIVE_LEVELS", "0"), ("DYNAMIC", "true")]:
        monkeypatch.setenv(f"OMP_{name}", value)
    monkeypatch.setitem(ENGINES, "team", EngineSpec("fake_engines:TeamSizeReporter"))
    (row,) = peers.run(f"{TINY} --engine team --threads 3")
    assert row["reason"] == "the join started 2 threads"


def test_result_name_of_another_format_is_rejected(peers):
    peers.csv = peers.csv.with_name("out.csv.gz")
    assert peers.run(f"{TINY} --engine tenon", status=2) == []
    assert "out.csv.gz" in peers.stderr


def test_tenon_is_skipped_if_its_threads_are_not_granted(peers, monkeypatch):
    monkeypatch.setitem(ENGINES, "limited", EngineSpec("fake_engines:ThreadLimitedEngine"))
    (row,) = peers.run(f"{TINY} --engine limited --threads 1")
    assert (row["status"], row["reason"][:19]) == ("skipped", "only 1 of 2 threads")


def test_strategies_are_swept_on_selected_parquet_columns(peers):
    Path("left").mkdir()
    for part in range(2):
        pq.write_table(pa.table({"id": [1, 2], "tags": [[1], []]}), f"left/{part}.parquet")
    pq.write_table(pa.table({"id": [2, 3], "name": ["b", "c"]}), "b.pq")
    arguments = "--left left --right b.pq --on id --select id,name --strategy all --engine tenon"
    rows = {row["strategy"]: row for row in peers.run(arguments)}
    for strategy in ("auto", "radix", "broadcast", "sort_merge"):
        row = rows[strategy]
        assert (row["status"], row["result_rows"], row["select"]) == ("ok", "2", "id,name")
    assert rows["range"]["status"] == "skipped"
    assert re.search(r"^case +fastest +auto ", peers.stdout, re.MULTILINE)


@pytest.mark.parametrize("select", ["y", "x", "left.*,right.id"])
def test_engines_agree_on_selected_columns(peers, parquet_files, select):
    rows = peers.run(f"{parquet_files} --on id --select {select} --engine tenon,clickhouse")
    assert [(row["status"], row["result_rows"]) for row in rows] == [("ok", "2")] * 2


def test_select_applies_to_csv_files(peers):
    Path("a.csv").write_text("id,x,y\n1,2,3\n")
    Path("b.csv").write_text("z,id\n4,1\n")
    (case,) = parse_cases("--left a.csv --right b.csv --on id --select z,id,y")
    inputs = load_inputs(case)
    assert (inputs.query.output, inputs.expected) == (["l0", "l2", "r0"], None)


@pytest.fixture
def tpch_options(tpch_directory):
    return f"--scale 0.01 --data-directory {tpch_directory.parent}"


def test_graph_is_tuned_verified_and_reported(peers, tpch_options, tmp_path):
    arguments = f"--case tpch_q3 {tpch_options} --engine tenon,duckdb --orders 9"
    tenon_row, duckdb_row = peers.run(arguments, run_options="--rounds 2")
    for row in (tenon_row, duckdb_row):
        assert (row["status"], row["suite"], row["workload"]) == ("ok", "tpch", "tpch_q3")
        assert (row["left_rows"], row["right_rows"]) == ("60175", "16500")
        assert len(row["samples"].split()) == 2
    assert tenon_row["chosen_setup"] == "order=c,o,l"
    assert re.search(r"^tpch_q3 +[col,]{5} +[col,]{5} +4 .*x$", peers.stdout, re.MULTILINE)
    assert report.main([str(peers.csv), "--figure", "peers", "--out", str(tmp_path)]) == 0


@pytest.mark.parametrize(
    ("engine", "expected_status", "expected_setup"),
    [
        ("TunableGraphEngine", "ok", "delay=0"),
        ("CrashingSetupGraphEngine", "ok", "delay=0"),
        ("WrongSetupGraphEngine", "wrong", ""),
    ],
)
def test_graph_setups_are_searched(
    peers, tpch_options, monkeypatch, engine, expected_status, expected_setup
):
    monkeypatch.setitem(ENGINES, "fake", EngineSpec(f"fake_engines:{engine}"))
    arguments = f"--case tpch_q11 {tpch_options} --engine fake"
    (row,) = peers.run(arguments, int(expected_status == "wrong"), run_options="--rounds 1")
    assert (row["status"], row["chosen_setup"]) == (expected_status, expected_setup)


def test_graph_is_skipped_without_its_generator(peers, monkeypatch):
    monkeypatch.setattr(data, "_GENERATOR", "no-such-generator")
    (row,) = peers.run("--case tpch_q3 --data-directory cache --engine tenon")
    assert (row["status"], row["reason"]) == ("skipped", "no-such-generator is not installed")


def test_graphs_are_default_cases_unless_join_type_is_given():
    assert sum(bool(case.graph) for case in parse_cases("--seed 3")) == 12
    assert not any(case.graph for case in parse_cases("--type left"))
