"""The roofline columns, on the fake machine profile."""

import pytest

SMALL = "--left-rows 8K --right-rows 2K --repetitions 1"
BOTTLENECKS = {"bandwidth", "random_access", "compute", "load_imbalance"}


def parse_phases(row, column):
    return {phase: float(value) for phase, value in (i.split("=") for i in row[column].split())}


@pytest.mark.parametrize(
    "arguments",
    [
        "--keys dense32,string,composite --output count,rows --type inner,full",
        "--workload points,or --output pairs,rows",
        "--type cross --output count",
    ],
)
def test_every_ok_row_has_a_roofline(bench, arguments):
    rows = [row for row in bench.run(f"{SMALL} {arguments}") if row["status"] == "ok"]
    assert rows
    for row in rows:
        bounds = parse_phases(row, "phase_roofline_seconds")
        assert float(row["roofline_seconds"]) == pytest.approx(sum(bounds.values()), abs=1e-8)
        longest = max(bounds, key=lambda phase: float(row[f"{phase}_seconds"]))
        assert row["bottleneck"] in BOTTLENECKS
        assert f"{longest}={row['bottleneck']}" in row["phase_bottlenecks"].split()
        assert 0 <= float(row["serial_share"]) <= 1
        assert int(row["table_bytes"]) > 0
        if row["join_type"] != "cross":
            assert float(row["roofline_seconds"]) > 0


def test_encoding_and_gather_report_their_traffic(bench):
    (row,) = bench.run(f"{SMALL} --keys string --output rows --payload 8 --strategy broadcast")
    row_count = int(row["left_rows"]) + int(row["right_rows"])
    assert parse_phases(row, "phase_random_accesses")["keys"] == row_count
    assert parse_phases(row, "phase_written_bytes")["gather"] >= 8 * int(row["result_rows"])


def run_plugin(bench, name, arguments):
    path = bench.get_plugin_path(name)
    common = "--left-rows 8K --right-rows 1 --repetitions 1 --strategy radix --output count"
    return bench.run(f"{common} {arguments} --plugin {path}")[-1]


def test_plugin_without_traffic_has_no_roofline(bench):
    row = run_plugin(bench, "example", "")
    assert (row["status"], row["roofline_seconds"], row["bottleneck"]) == ("ok", "", "")


def test_pure_copy_plugin_reports_equal_reads_and_writes(bench):
    row = run_plugin(bench, "pure_copy", "--type left --threads 3")
    expected = {"partition": 8 * int(row["left_rows"])}
    assert row["status"] == "ok"
    assert parse_phases(row, "phase_read_bytes") == expected
    assert parse_phases(row, "phase_written_bytes") == expected
    assert float(row["roofline_seconds"]) > 0


def test_pure_random_read_plugin_reads_each_row_once(bench):
    row = run_plugin(bench, "pure_random_read", "--hit-rate 0.5 --threads 3")
    assert row["status"] == "ok"
    assert parse_phases(row, "phase_random_accesses")["probe"] == int(row["left_rows"])
    assert parse_phases(row, "phase_working_set_bytes")["probe"] == int(row["left_rows"]) // 3 * 8


@pytest.mark.parametrize("name", ["pure_copy", "pure_random_read"])
def test_validation_plugin_declines_other_joins(bench, name):
    row = run_plugin(bench, name, "--type full")
    assert row["status"] == "skipped"
    assert f"{name} requires" in row["reason"]
