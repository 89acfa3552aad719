"""Option parsing, case expansion and the Google Benchmark flags."""

import json

import pytest

SMALL = "--left-rows 2K --right-rows 500"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--strategy radix,hash", "--strategy: 'hash' is not one of auto, radix, broadcast"),
        ("--keys text", "--keys: 'text' is not one of dense32"),
        ("--left-rows 5G", "--left-rows: '5G' is not a whole number from 0 to 4294967294"),
        ("--left-rows 1.5", "--left-rows: '1.5'"),
        ("--left-rows -1", "--left-rows: '-1'"),
        ("--skew nan", "--skew: 'nan'"),
        ("--skew 1,,2", "--skew: ''"),
        ("--hit-rate 50", "--hit-rate: '50' is not a number from 0 to 1"),
        ("--payload 12", "--payload is 12; it must be a multiple of 8"),
        ("--workload band --skew 1", "--skew cannot be used with this --workload"),
        ("--threads 0", "--threads: '0'"),
        ("--repetitions 2,3", "--repetitions: '2,3'"),
        ("--skew", "--skew needs a value"),
        ("--skew --seed 1", "--skew needs a value"),
        ("--skew 1 --skew 2", "--skew is given twice"),
        ("--sekw 1", "unknown option '--sekw'"),
        ("--suite slow", "--suite: 'slow' is not one of"),
        ("--left a.csv --on id", "--left, --right and --on must be given together"),
        ("--left a.csv --right b.csv --on id --skew 1", "--skew configures the generator"),
        ("--left absent.csv --right absent.csv --on id", "absent.csv"),
        ("--benchmark_filter=nothing", "matches no case"),
        ("--benchmark_format=xml", "a value that Google Benchmark does not know"),
        ("--benchmark_out=a.csv --benchmark_out_format=csv", "use --csv"),
        ("--benchmark_out=./results.csv", "must name different files"),
        ("--benchmark_out=absent/a.json", "cannot write absent/a.json"),
    ],
)
def test_invalid_option_is_reported_and_creates_no_file(bench, arguments, message):
    bench.run(arguments, status=2)
    assert message in bench.stderr
    assert not bench.csv.exists()


def test_existing_result_file_is_not_overwritten(bench):
    bench.csv.write_text("user data\n")
    bench.run(SMALL, status=2)
    assert "already exists" in bench.stderr
    assert bench.csv.read_text() == "user data\n"


def test_lists_expand_to_their_product_without_duplicates(bench):
    rows = bench.run(
        "--left-rows 1.5K,1500,2k --right-rows=100 --type semi,leftSemi,outer --strategy radix"
    )
    assert [(row["left_rows"], row["join_type"]) for row in rows] == [
        ("1500", "left_semi"),
        ("1500", "full"),
        ("2000", "left_semi"),
        ("2000", "full"),
    ]


def test_radix_options_apply_only_to_radix(bench):
    rows = bench.run(f"{SMALL} --strategy radix,broadcast --radix-bits 2,3")
    assert sorted((r["strategy"], r["radix_bits"], r["chosen_radix_bits"]) for r in rows) == [
        ("broadcast", "auto", "0"),
        ("radix", "2", "2"),
        ("radix", "3", "3"),
    ]


def test_default_suite_is_quick(bench):
    bench.run("--benchmark_list_tests")
    for part in ("strategy:nested_loop", "join_type:left_anti", "join_type:cross", "/skew:1.5"):
        assert part in bench.stdout
    assert "strategy:auto" not in bench.stdout


@pytest.mark.parametrize(("value", "measured"), [("Y", 0), ("True", 0), ("OFF", 1), ("n", 1)])
def test_list_tests_flag_accepts_google_benchmark_booleans(bench, value, measured):
    rows = bench.run(f"{SMALL} --strategy radix --benchmark_list_tests={value}")
    assert (len(rows), "/strategy:radix/" in bench.stdout) == (measured, not measured)


def test_options_override_the_suite(bench):
    rows = bench.run(f"--suite quick {SMALL} --strategy broadcast --repetitions 1")
    assert {(r["suite"], r["left_rows"], r["strategy"]) for r in rows} == {
        ("quick", "2000", "broadcast")
    }


def test_google_benchmark_json_has_repetitions_aggregates_and_cpu_time(bench):
    rows = bench.run(
        f"{SMALL} '--benchmark_filter=strategy:(radix|broadcast)' --benchmark_repetitions=3"
        " --benchmark_out=samples.json --benchmark_min_warmup_time=0.01 --machine lab"
    )
    document = json.loads((bench.directory / "samples.json").read_text())
    assert document["context"]["host_name"] == "lab"
    assert document["context"]["executable"] == "tenon-bench"
    assert len(rows) == 2
    for row in rows:
        name = f"left_rows:2K/right_rows:500/strategy:{row['strategy']}"
        runs = [run for run in document["benchmarks"] if run["name"] == name]
        assert [(run["repetition_index"], run["repetitions"]) for run in runs] == [
            (0, 3),
            (1, 3),
            (2, 3),
        ]
        times = [run["real_time"] / 1e3 for run in runs]
        assert [float(s) for s in row["samples"].split()] == pytest.approx(times, abs=1e-9)
        [median] = [run for run in document["benchmarks"] if run["name"] == f"{name}_median"]
        assert median["real_time"] / 1e3 == pytest.approx(float(row["seconds"]), abs=1e-9)
        assert median["cpu_time"] / 1e3 == pytest.approx(float(row["cpu_seconds"]), abs=1e-9)


def test_version_is_printed_without_a_run(bench):
    assert bench.run("--version") == []
    assert bench.stdout.startswith("tenon-bench 0.")


def test_skew_handling_applies_only_to_partitioned_strategies(bench):
    rows = bench.run(f"{SMALL} --strategy radix,broadcast --skew-handling none,salt --salt 2,4")
    assert sorted((r["strategy"], r["skew_handling"], r["salt"]) for r in rows) == [
        ("broadcast", "auto", ""),
        ("radix", "none", ""),
        ("radix", "salt", "2"),
        ("radix", "salt", "4"),
    ]


@pytest.mark.parametrize("strategy", ["direct", "auto"])
def test_skew_handling_applies_to_partitioned_direct_join(bench, strategy):
    hot = "--left-rows 200K --right-rows 100K --keys dense32 --hot-keys 1 --hot-share 0.5"
    rows = bench.run(f"{hot} --strategy {strategy} --broadcast-bytes 1 --skew-handling none,salt")
    assert [(r["skew_handling"], r["hot_keys_found"]) for r in rows] == [
        ("none", "0"),
        ("salt", "1"),
    ]


def test_hot_keys_and_histogram_set_the_top_key_share(bench):
    bench.write_file("counts.csv", "key,count\na,6\nb,4\n")
    for options in ("--hot-keys 1 --hot-share 0.6", "--left-histogram counts.csv"):
        (row,) = bench.run(f"{SMALL} --strategy radix {options}")
        assert float(row["left_top_key_share"]) == pytest.approx(0.6, abs=0.05)
        bench.csv.unlink()


def test_headerless_files_use_null_and_right_on_options(bench):
    bench.write_file("a.csv", "1,x\nNA,y\n2,z\n")
    bench.write_file("b.csv", "p,2\nq,NA\nr,2\n")
    arguments = "--left a.csv --right b.csv --no-header --on _c0 --right-on _c1 --null NA"
    for _ in range(2):
        (row,) = bench.run(f"{arguments} --strategy radix --resume")
        assert (row["left_rows"], row["result_rows"]) == ("3", "2")


@pytest.mark.parametrize("name", ["out.csv.gz", "out.parquet", "out.xlsx"])
def test_result_name_of_another_format_is_rejected(bench, name):
    bench.csv = bench.directory / name
    bench.run("--left-rows 1K --right-rows 10", status=2)
    assert name in bench.stderr
    assert not bench.csv.exists()
