"""Result verification, limits and the measured columns."""

import ctypes
import mmap
import os
import re
import signal
import statistics
from pathlib import Path

import pytest

SMALL = "--left-rows 3K --right-rows 1K"
FAULTY = "testing/tenon-bench-faulty"
STRATEGIES = {"radix", "broadcast", "sort_merge", "nested_loop"}


def test_every_strategy_type_and_output_passes_verification(bench):
    rows = bench.run(
        f"{SMALL} --hit-rate 0.5 --nulls 0.1 --duplicates 2 --skew 1 --repetitions 1"
        " --type inner,left,right,full,left_semi,left_anti --output pairs,count,callback"
    )
    assert len(rows) == len(STRATEGIES) * 6 * 3
    assert {row["strategy"] for row in rows} == STRATEGIES
    for row in rows:
        assert (row["status"], row["result_rows"]) == ("ok", row["expected_rows"])
        assert row["chosen_strategy"] == row["strategy"]


def test_derived_columns_match_the_samples(bench):
    rows = bench.run(f"{SMALL} --repetitions 5")
    for row in rows:
        samples = [float(sample) for sample in row["samples"].split()]
        assert len(samples) == 5
        assert float(row["seconds"]) == statistics.median(samples)
        assert float(row["seconds_lower"]) <= float(row["seconds"]) <= float(row["seconds_upper"])
        assert min(float(row[name]) for name in ("cpu_seconds", "calibration_seconds")) > 0
        assert 2 <= int(row["warm_up_joins"]) <= 10
        rate = float(row["input_rows_per_second"])
        assert rate == pytest.approx(4000 / float(row["seconds"]), rel=1e-3)
        assert 3000 * 8 <= int(row["output_bytes"]) <= int(row["peak_bytes"])
        assert int(row["peak_bytes"]) <= int(row["allocator_bytes"])
    fastest = min(rows, key=lambda row: float(row["seconds"]))
    assert re.search(rf"join_type=inner\n +{fastest['strategy']} ", bench.stdout, re.MULTILINE)


def test_columns_match_the_documentation(bench):
    [row] = bench.run(f"{SMALL} --strategy radix", program="tenon-bench")
    page = (Path(__file__).parents[2] / "docs" / "result-columns.md").read_text()
    first_column = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert set(row) == set(re.findall(r"`(\w+)`", first_column))


@pytest.mark.parametrize(
    ("output", "reason"),
    [("count", "3001 rows instead of 3000"), ("pairs", "checksum"), ("callback", "checksum")],
)
def test_wrong_result_is_marked_and_fails_the_run(bench, output, reason):
    arguments = f"{SMALL} --strategy broadcast,radix --output {output}"
    wrong, correct = bench.run(arguments, program=FAULTY, status=1)
    assert (wrong["strategy"], wrong["status"], wrong["seconds"]) == ("broadcast", "wrong", "")
    assert reason in wrong["reason"]
    assert correct["status"] == "ok"
    assert "1 ok, 0 skipped, 1 wrong" in bench.stdout


@pytest.mark.parametrize(("intact_count", "status"), [("6", "wrong"), ("7", "ok")])
def test_last_repetition_is_verified(bench, intact_count, status):
    [row] = bench.run(
        f"{SMALL} --strategy broadcast --repetitions 5 --time-budget 0",  # two warm-up joins
        program=FAULTY,
        status=int(status == "wrong"),
        TENON_TEST_FAULT_AFTER=intact_count,
    )
    assert row["status"] == status


def test_samples_of_a_workload_are_interleaved(bench):
    bench.run(
        f"{SMALL} --strategy radix,broadcast --repetitions 4",
        program=FAULTY,
        TENON_TEST_LOG_JOINS="1",
    )
    order = re.findall(r"^joined with (\w+)", bench.stderr, re.MULTILINE)[-8:]
    assert order == ["radix", "broadcast", "broadcast", "radix"] * 2


def test_exhausted_time_budget_leaves_three_rounds(bench):
    rows = bench.run(f"{SMALL} --time-budget 0")
    assert {(len(row["samples"].split()), row["warm_up_joins"]) for row in rows} == {(3, "2")}


def test_one_repetition_has_no_interval_and_no_winner(bench):
    rows = bench.run(f"{SMALL} --strategy radix,nested_loop --repetitions 1")
    assert {(row["seconds_lower"], row["seconds_upper"]) for row in rows} == {("", "")}
    assert len(re.findall(r"inconclusive: [\d.]+x \w+ \(one sample\)", bench.stdout)) == 2


def test_summary_lists_every_case_within_120_columns(bench):
    tuning = "--build-side left,right --skew-handling none,salt --radix-bits 2,3 --repetitions 2"
    rows = bench.run(f"{SMALL} {tuning} --plugin {bench.get_plugin_path('example')}")
    lines = bench.stdout.splitlines()
    assert max(map(len, lines)) <= 120
    assert sum(bool(re.search(r"x (faster|slower) \(", line)) for line in lines) == len(rows)


def test_default_strategies_omit_inapplicable_ones(bench):
    [row] = bench.run("--left-rows 30 --right-rows 20 --type cross")
    assert (row["strategy"], row["result_rows"]) == ("nested_loop", "600")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (f"{SMALL} --type cross --strategy radix", "radix"),
        ("--left-rows 2M --right-rows 2M --type cross", "4000000000000 rows needs"),
        ("--left-rows 2M --right-rows 2M --strategy nested_loop", "above --max-seconds 10"),
        ("--left-rows 2M --right-rows 2M --type cross --output callback --max-seconds 1", "above"),
    ],
)
def test_infeasible_case_is_skipped_with_a_reason(bench, arguments, reason):
    [row] = bench.run(arguments)
    assert (row["status"], row["seconds"]) == ("skipped", "")
    assert reason in row["reason"]


def test_underestimated_join_times_out(bench):
    # The estimate sees only the first rows, whose keys are unique.
    keys = [*range(1, 70_000), *[0] * 400_000]
    bench.write_file("a.csv", "k,x\n" + "".join(f"{key},1\n" for key in keys))
    files = "--left a.csv --right a.csv --on 'left.k = right.k AND left.x * right.x = 0'"
    arguments = f"{files} --strategy radix --threads 1 --max-seconds 0.25"
    [row] = bench.run(arguments, program=FAULTY, TENON_TEST_FAKE_CLOCK="1")
    assert row["status"] == "skipped"
    assert row["reason"] == "stopped after 1.5 s, above --max-seconds 0.25"


@pytest.fixture
def _no_huge_pages():
    """Whether a fault gets a huge page depends on other processes' use of memory."""
    prctl, set_thp_disable = ctypes.CDLL(None).prctl, 41
    assert prctl(set_thp_disable, 1, 0, 0, 0) == 0  # child processes inherit it
    yield
    prctl(set_thp_disable, 0, 0, 0, 0)


@pytest.mark.usefixtures("_no_huge_pages")
def test_only_cold_memory_takes_page_faults(bench):
    warm, cold = bench.run(
        "--left-rows 1M --right-rows 1K --strategy broadcast --threads 1 --memory warm,cold"
    )
    result_page_count = 1_000_000 * 8 // mmap.PAGESIZE
    assert 10 * int(warm["page_faults"]) < result_page_count <= int(cold["page_faults"])


def test_empty_inputs_are_joined(bench):
    rows = bench.run("--left-rows 0,5 --right-rows 0,7 --hit-rate 0 --type full --repetitions 1")
    assert len(rows) == 4 * len(STRATEGIES) + 3  # direct also runs if there are no keys
    for row in rows:
        assert int(row["result_rows"]) == int(row["left_rows"]) + int(row["right_rows"])


def test_file_inputs_are_joined_and_described(bench):
    bench.write_file("a,b.csv", "id,name\n1,x\n2,y\n2,z\n,w\n")
    bench.write_file("c.csv", "id\n2\n2\n3\n")
    rows = bench.run("--left a,b.csv --right c.csv --on id --type inner,full --machine =1+1")
    assert {(r["join_type"], r["result_rows"]) for r in rows} == {("inner", "4"), ("full", "7")}
    expected = {"left_file": "a,b.csv", "left_rows": "4", "keys": "int32", "skew": ""}
    assert expected.items() <= rows[0].items()
    assert rows[0]["machine"] == "'=1+1"


def test_interrupted_run_keeps_finished_rows(bench):
    seeds = ",".join(map(str, range(500)))
    with bench.start(f"--left-rows 500K --right-rows 1K --strategy radix --seed {seeds}") as run:
        assert "left]" in run.stderr.readline()
        run.send_signal(signal.SIGTERM)
    rows = bench.read_rows()
    assert 1 <= len(rows) < 500
    assert all(row["page_faults"].isdigit() for row in rows)


@pytest.mark.parametrize(
    "environment",
    [{"OMP_THREAD_LIMIT": "1"}, {"OMP_MAX_ACTIVE_LEVELS": "0"}, {"OMP_STACKSIZE": "1000000G"}],
)
def test_case_is_skipped_if_its_threads_are_not_granted(bench, environment):
    rows = bench.run(
        f"{SMALL} --strategy radix --threads auto,2", program="tenon-bench", **environment
    )
    assert [(row["threads"], row["status"]) for row in rows] == [("1", "ok"), ("2", "skipped")]
    assert "only 1 of 2 threads" in rows[1]["reason"]
    assert rows[0]["compute_scaling"] == "1.00"


@pytest.mark.parametrize("binding", ["false", "true"])
def test_machine_description_follows_the_affinity_mask(bench, binding):
    cpus = os.sched_getaffinity(0)
    for mask in (cpus, {max(cpus)}):
        os.sched_setaffinity(0, mask)
        try:
            [row] = bench.run(f"{SMALL} --strategy radix", OMP_PROC_BIND=binding)
        finally:
            os.sched_setaffinity(0, cpus)
        core_count = int(row["cores"])
        size = "1 core" if core_count == 1 else f"{core_count} cores"
        if len(mask) > core_count:
            size += f", {len(mask)} threads"
        # On Arm, the name of the core replaces the part numbers in `cpu`.
        model = ".+" if row["architecture"] == "aarch64" else re.escape(row["cpu"])
        assert re.fullmatch(rf"{model} \(([^,]+, )?{size}\)", row["machine"])
        assert int(row["threads"]) <= core_count <= len(mask)
        bench.csv.unlink()


def test_dynamic_adjustment_does_not_shrink_the_team(bench):
    thread_count = os.cpu_count() + 1
    (row,) = bench.run(f"{SMALL} --strategy radix --threads {thread_count}", OMP_DYNAMIC="true")
    assert row["status"] == "ok"


def test_memory_limit_is_a_list_option(bench):
    rows = bench.run(
        "--left-rows 400K --right-rows 300K --output count --strategy auto --threads 1"
        " --memory-limit none,3M,20K"
    )
    assert [row["memory_limit"] for row in rows] == ["0", "3000000", "20000"]
    assert [row["status"] for row in rows] == ["ok", "ok", "skipped"]
    assert int(rows[1]["peak_bytes"]) <= 3_000_000 < int(rows[0]["peak_bytes"])
    assert "low_memory" in rows[1]["fast_paths"]
    assert "memory limit" in rows[2]["reason"]
