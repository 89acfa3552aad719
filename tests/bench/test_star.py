"""The star workload and --execution."""

import pytest

STAR = "--workload star --left-rows 5K --right-rows 2K --repetitions 1"


def assert_all_correct(rows):
    assert {(r["status"], r["reason"], r["checked_rows"]) for r in rows} == {("ok", "", "all")}
    assert all(row["result_rows"] == row["expected_rows"] for row in rows)


def test_default_compares_strategies_and_executions_on_gathered_rows(bench):
    rows = bench.run(f"{STAR} --keys dense32")
    assert_all_correct(rows)
    methods = {(row["strategy"], row["execution"]) for row in rows}
    for strategy in ("radix", "broadcast", "sort_merge", "direct"):
        assert {(strategy, "pipelined"), (strategy, "stepwise")} <= methods
    columns = ("output", "payload", "dimensions", "dimension_sizes", "selectivity", "duplicates")
    assert [rows[0][name] for name in columns] == ["rows", "8", "4", "1000:100:10:1", "0.5", ""]
    assert all(float(row["probe_seconds"]) > 0 and row["phase_read_bytes"] for row in rows)


@pytest.mark.parametrize(
    "arguments",
    [
        "--type inner,left,left_semi,left_anti --output rows,count --selectivity 0.9:0.2:0.6",
        "--keys sparse64,string,composite,equal_pair --skew 0,1.2 --payload 24 --chunk-rows 700",
        "--dimensions 1,2,31 --dimension-sizes 1:5:1 --selectivity 0,0.95,1",
        "--dimension-sizes 1:0:1 --type inner,left",
    ],
)
def test_both_executions_agree_with_the_oracle(bench, arguments):
    rows = bench.run(f"{STAR} --strategy auto {arguments}")
    assert_all_correct(rows)
    assert [row["execution"] for row in rows] == ["pipelined", "stepwise"] * (len(rows) // 2)


def test_suite_passes_at_a_small_size(bench):
    assert_all_correct(bench.run("--suite star --left-rows 2K --right-rows 500 --repetitions 1"))


@pytest.mark.parametrize(("output", "reason"), [("rows", "checksum"), ("count", "instead of")])
def test_corrupt_result_is_wrong(bench, output, reason):
    arguments = f"{STAR} --strategy broadcast --execution stepwise --dimensions 1 --output {output}"
    (row,) = bench.run(arguments, status=1, program="testing/tenon-bench-faulty")
    assert row["status"] == "wrong"
    assert reason in row["reason"]


def test_stepwise_working_memory_includes_the_intermediate_results(bench):
    sizes = "--left-rows 100K --right-rows 1K --dimension-sizes 1 --selectivity 0.9 --payload 64"
    method = "--strategy auto --execution stepwise --repetitions 1"
    (row,) = bench.run(f"--workload star {sizes} {method}")
    assert int(row["working_bytes"]) > 70_000 * 4 * 64  # 0.9^3 of the rows, from four tables


@pytest.mark.parametrize("job", ["--output pairs", "--type full"])
def test_unsupported_job_is_skipped_with_a_reason(bench, job):
    rows = bench.run(f"{STAR} {job}")
    assert {(row["status"], job.split()[0] in row["reason"]) for row in rows} == {("skipped", True)}


def test_plugin_is_skipped_once(bench):
    rows = bench.run(f"{STAR} --strategy auto --plugin {bench.get_plugin_path('example')}")
    assert [(r["status"], r["execution"]) for r in rows if r["system"] != "tenon"] == [
        ("skipped", "")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dimensions 3", "requires --workload star"),
        ("--workload star --dimensions 32", "from 1 to 31"),
        ("--workload star --selectivity 1:2", "a number from 0 to 1, or one per dimension"),
        ("--workload star --nulls 0.1", "requires --workload equi"),
        ("--workload star --payload 0", "use --output count"),
    ],
)
def test_invalid_options_are_rejected(bench, arguments, message):
    assert bench.run(arguments, status=2) == []
    assert message in bench.stderr


def test_other_workloads_leave_the_star_columns_empty(bench):
    arguments = "--left-rows 1K --right-rows 1K --strategy radix --execution pipelined,stepwise"
    (row,) = bench.run(f"{arguments} --repetitions 1")
    assert row["execution"] == row["dimensions"] == row["selectivity"] == ""


def test_resume_adds_only_the_missing_execution(bench):
    arguments = f"{STAR} --strategy auto --selectivity 1:0.3"
    (first,) = bench.run(f"{arguments} --execution stepwise")
    kept, added = bench.run(f"{arguments} --resume")
    assert (kept, added["execution"]) == (first, "pipelined")


def test_dry_run_lists_both_executions(bench):
    assert bench.run(f"{STAR} --strategy auto --dry-run") == []
    assert "execution=stepwise" in bench.stdout
    assert "2 cases, 0 likely to be skipped" in bench.stdout
