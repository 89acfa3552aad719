"""Suites, --dry-run and --resume."""

import csv
import itertools
import re
import shlex
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

SWEEP = "--left-rows 2K --right-rows 500 --skew 0,1 --strategy radix,broadcast --repetitions 1"
LADDER = {"1K", "3K", "10K", "30K", "100K", "300K", "1M", "3M", "8M", "32M", "128M", "512M"}


def list_case_names(bench, arguments):
    bench.run(f"{arguments} --benchmark_list_tests")
    return bench.stdout.splitlines()


def test_full_suite_is_the_union_of_all_but_paper_on_the_size_ladder(bench):
    bench.run("--list")
    names = {line.split()[0] for line in bench.stdout.splitlines()}
    assert {"quick", "map", "skew", "scale", "tpch", "ranges", "h2o", "paper", "full"} <= names
    assert names == {
        path.stem for path in Path(__file__).parents[2].glob("harness/bench/*/*.suite")
    }
    parts = set()
    for name in names - {"full", "paper"}:
        parts.update(list_case_names(bench, f"--suite {name}"))
    assert sorted(list_case_names(bench, "--suite full")) == sorted(parts)
    parts -= set(list_case_names(bench, "--suite cliffs"))
    equi = " ".join(name for name in parts if "workload:equi" in name)
    assert set(re.findall(r"(?:left|right)_rows:(\w+)", equi)) <= LADDER


def test_large_row_count_is_a_step_of_the_size_ladder(bench):
    def list_right_rows(sizes):
        names = list_case_names(bench, f"--left-rows large --right-rows {sizes} --strategy radix")
        return re.findall(r"right_rows:(\w+)", " ".join(names))

    (large,) = list_right_rows("large")
    assert large in LADDER
    assert list_right_rows("3M..large") == list_right_rows(f"3M..{large}")


def test_quick_suite_has_one_thread_rows_and_only_small_nested_loops(bench):
    names = list_case_names(bench, "--suite quick")
    assert any("left_rows:32M" in name and "/threads:1/" in name for name in names)
    nested_loops = " ".join(name for name in names if "strategy:nested_loop" in name)
    assert set(re.findall(r"left_rows:(\w+)", nested_loops)) == {"10K", "100K"}


def test_cliffs_suite_passes_under_every_applicable_strategy(bench):
    rows = bench.run("--suite cliffs --left-rows 700 --right-rows 300 --repetitions 1")
    assert max(map(len, bench.stdout.splitlines())) <= 120
    assert "chunk_rows=1" in bench.stdout
    assert {(row["status"], row["result_rows"] == row["expected_rows"]) for row in rows} == {
        ("ok", True)
    }
    by_strategy = Counter(row["strategy"] for row in rows)
    assert by_strategy["auto"] == by_strategy["nested_loop"] > by_strategy["radix"] > 30
    assert by_strategy["range"] > 0


def test_defaults_apply_to_later_lines_unless_overridden(bench):
    lines = "--format-version 1\n--seed 2\n--defaults --skew 1 --seed 3\n--nulls 0\n--seed 4"
    bench.write_file("mine.suite", lines)
    rows = bench.run("--suite mine.suite --left-rows 1K --right-rows 10 --strategy radix")
    assert [(row["skew"], row["seed"]) for row in rows] == [("0", "2"), ("1", "3"), ("1", "4")]


def test_paper_suite_has_the_published_sizes(bench):
    assert {name.split("/skew")[0] for name in list_case_names(bench, "--suite paper")} == {
        "workload:equi/left_rows:268435456/right_rows:16777216/keys:dense64",
        "workload:equi/left_rows:128M/right_rows:128M/keys:dense32",
    }


def test_suite_file_accepts_byte_order_mark_and_crlf(bench):
    text = "\ufeff# Mine\r\n--format-version 1\r\n\r\n--right-rows 1K..10K # sizes\r\n"
    bench.write_file("mine.suite", text + '--right-rows "3K, 500"')
    rows = bench.run("--suite mine.suite --left-rows 1K --strategy radix")
    assert [row["right_rows"] for row in rows] == ["1000", "3000", "10000", "500"]
    assert {row["suite"] for row in rows} == {"mine"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--skew 1", "line 1: this release reads suites that start with --format-version 1"),
        ("--format-version 1\n\n--sekw 1", "line 3: unknown option '--sekw'"),
        ("--format-version 1\n--include nothing", "line 2: --include takes one of"),
        ("--format-version 1\n--right-rows 4K..5K", "size ladder"),
        ("--format-version 1", "has no cases"),
    ],
)
def test_invalid_suite_file_is_reported(bench, text, message):
    bench.write_file("mine.suite", text)
    bench.run("--suite mine.suite", status=2)
    assert message in bench.stderr


def test_dry_run_lists_cases_and_writes_nothing(bench):
    bench.run("--left-rows 1K,4G --right-rows 1K --strategy radix --max-seconds 0.2 --dry-run")
    assert "2 cases, 1 likely to be skipped" in bench.stdout
    assert re.search(r"skip +left-rows=4G", bench.stdout)
    assert not bench.csv.exists()


def test_dry_run_skips_direct_for_sparse_keys(bench):
    bench.run("--left-rows 9K --right-rows 3K --keys dense32,sparse32 --strategy direct --dry-run")
    assert "2 cases, 1 likely to be skipped" in bench.stdout
    assert re.search(r"skip +keys=sparse32", bench.stdout)


@pytest.mark.parametrize(("lines", "extra_bytes"), [(0, 0), (0, 30), (1, 0), (3, 90), (5, 0)])
def test_resume_completes_a_truncated_file(bench, lines, extra_bytes):
    arguments = f"{SWEEP} --machine '=a, b' --resume"
    original_rows = bench.run(arguments)
    original = bench.csv.read_bytes()
    kept = b"".join(original.splitlines(keepends=True)[:lines])
    bench.csv.write_bytes(original[: len(kept) + extra_bytes])
    rows = bench.run(arguments)
    assert bench.csv.read_bytes().startswith(kept)
    assert sorted((r["skew"], r["strategy"], r["status"]) for r in rows) == sorted(
        (r["skew"], r["strategy"], "ok") for r in original_rows
    )


def test_repeatedly_killed_run_measures_each_case_once(bench):
    seeds = [str(seed) for seed in range(60)]
    sweep = f"--left-rows 50K --right-rows 1K --strategy radix,broadcast --seed {','.join(seeds)}"
    kept = b""
    # Before the file exists, before its first row, and then between and within cases.
    for finished_cases, delay in [(0, 0), (0, 0.05), (1, 0), (3, 0.001), (10, 0.003)]:
        with bench.start(f"{sweep} --resume") as run:
            # A run may end sooner, if the previous one completed every case before its kill.
            list(itertools.islice((line for line in run.stderr if "left]" in line), finished_cases))
            time.sleep(delay)
            run.kill()
        written = bench.csv.read_bytes() if bench.csv.exists() else b""
        assert written.startswith(kept)
        kept = written[: written.rfind(b"\n") + 1]
    assert 14 < kept.count(b"\n") <= 121
    rows = bench.run(f"{sweep} --resume")
    assert bench.csv.read_bytes().startswith(kept)
    assert sorted((row["seed"], row["strategy"], row["status"]) for row in rows) == sorted(
        (seed, strategy, "ok") for seed in seeds for strategy in ("radix", "broadcast")
    )


def test_resume_does_not_modify_the_file_of_another_run(bench):
    bench.run(SWEEP)
    truncated = bench.csv.read_bytes()[:-9]
    for contents, arguments, message in [
        (truncated, "--seed 2", "is not a case of this run"),
        (truncated, "--machine other", "but this run's is 'other'"),
        (b"user data", "", "its header is not"),
    ]:
        bench.csv.write_bytes(contents)
        bench.run(f"{SWEEP} {arguments} --resume", status=2)
        assert message in bench.stderr
        assert bench.csv.read_bytes() == contents


@pytest.mark.parametrize(
    "column", ["commit", "compiler", "compiler_flags", "cores", "l2_bytes", "memory_bytes"]
)
def test_resume_rejects_another_build_or_machine(bench, column):
    rows = bench.run(SWEEP)
    with bench.csv.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerow(rows[0] | {column: "12345"})
    contents = bench.csv.read_bytes()
    bench.run(f"{SWEEP} --resume", status=2)
    assert f"its {column} is '12345'" in bench.stderr
    assert bench.csv.read_bytes() == contents


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.csv", "--left a.csv --right b.csv --on key"),
        ("b.csv", "--left a.csv --right b.csv --on key"),
        ("a.csv", "--left-histogram a.csv --left-rows 1K --right-rows 10"),
        ("plugin.so", "--plugin plugin.so --left-rows 1K --right-rows 10"),
    ],
)
def test_resume_rejects_a_changed_input_file(bench, name, arguments):
    for table in ("a.csv", "b.csv"):
        bench.write_file(table, "key,count\n1,5\n2,3")
    shutil.copy(*shlex.split(bench.get_plugin_path("example")), bench.directory / "plugin.so")
    arguments += " --strategy radix --repetitions 1 --resume"
    rows = bench.run(arguments)
    path = bench.directory / name
    original = path.read_bytes()
    path.write_bytes(original[:-1] + b"4")
    assert bench.run(arguments, status=2) == rows
    assert f"{name} has changed" in bench.stderr
    path.write_bytes(original)
    assert bench.run(arguments) == rows
