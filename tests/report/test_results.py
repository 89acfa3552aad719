"""Tests the loading of result files and their grouping into cases and builds."""

import pytest

from tenon.report.cases import group_into_cases
from tenon.report.results import ResultError, load_results

BOM = b"\xef\xbb\xbf"


def test_loader_reads_metrics_and_settings(write_results):
    ok, skipped = load_results(
        write_results(
            {"samples": "0.4 0.5 0.8"}, {"status": "skipped", "reason": "too slow", "seconds": ""}
        )
    )
    assert (ok.samples, ok.metrics) == ((0.4, 0.5, 0.8), {"peak_bytes": 1000})
    assert ok.workload["left_rows"] == "3000000"
    assert (skipped.status, skipped.reason) == ("skipped", "too slow")


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: BOM + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data + b",,,\n\n",
        lambda data: data.replace(b"3000000", b"3.00E+06").replace(b",0,", b",0.0,"),
        lambda data: data.replace(b",42,", b",42.0,").replace(b" ", "\xa0".encode()),
        lambda data: b"\n".join(b",".join(line.split(b",")[::-1]) for line in data.splitlines()),
        lambda data: data.replace(b",", b";").replace(b"0.5", b"0,5"),
        lambda data: data.replace(b",", b"\t").replace(b"3000000", b"3,000,000"),
        lambda data: data.replace(b"tenon", b"Tenon").replace(b"radix", b"RADIX"),
        lambda data: data.replace(b"salt,", b"").replace(b"avx2,,,", b"avx2,auto,"),
        lambda data: data.replace(b"peak_bytes", b"peak_bytes,notes").replace(b"00\n", b"00,hi\n"),
    ],
    ids=[
        *("windows", "empty rows", "spreadsheet numbers", "padding", "other column order"),
        *("decimal commas", "tabs and thousands", "capitals", "fewer columns", "more columns"),
    ],
)
def test_resaved_and_concatenated_files_load_unchanged(write_results, resave):
    path = write_results({})
    data, expected = path.read_bytes(), load_results(path)
    path.write_bytes(resave(data))
    assert load_results(path) == expected
    path.write_bytes(data + resave(data))
    assert load_results(path) == expected * 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seconds": "1,500"}, "seconds is '1,500', .* decimals or thousands"),
        ({"right_rows": "10.000"}, "right_rows is '10.000', .* decimals or thousands"),
        ({"seconds": 171789, "samples": "0.17 0.18"}, "seconds .* outside its samples"),
        ({"seconds": "nan"}, "seconds is 'nan'"),
        ({"seconds": "0.00"}, "seconds .* rounded"),
        ({"left_rows": ""}, "left_rows is ''"),
        ({"left_rows": "1.5"}, "left_rows .* an integer"),
        ({"phase_roofline_seconds": "probe=x"}, "probe in phase_roofline_seconds is 'x'"),
        ({"status": "fine"}, "status is 'fine'"),
        ({"format_version": 2}, "format_version is 2"),
    ],
)
def test_invalid_field_reports_line_and_column(write_results, overrides, message):
    with pytest.raises(ResultError, match=f"results.csv, line 3: {message}"):
        load_results(write_results({}, overrides))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: b"", "holds no results"),
        (lambda data: data.partition(b"\n")[2] + data, "line 1: expected a header"),
        (lambda data: data.replace(b"seconds", b"time"), "header lacks seconds"),
        (lambda data: data.replace(b"samples", b"seconds"), "header repeats seconds"),
        (lambda data: data[:-12], "line 2: the row has .* fields"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_corrupt_file_reports_the_cause(write_results, corrupt, message):
    path = write_results({})
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ResultError, match=message):
        load_results(path)


def test_unknown_setting_splits_cases_but_unknown_metric_does_not(write_results):
    path = write_results({}, {"seed": 7}, {"isa": "x"}, {"peak_bytes": 5})
    renamed = path.read_text().replace("seed", "width").replace("isa", "mode")
    path.write_text(renamed.replace("peak_bytes", "joules"))
    assert [len(case.runs) for case in group_into_cases(load_results(path))] == [2, 1, 1]


def test_unambiguous_integer_accepts_thousands_separator(write_results):
    (row,) = load_results(write_results({"left_rows": "32,768", "right_rows": "1.024"}))
    assert (row.workload["left_rows"], row.workload["right_rows"]) == ("32768", "1024")


def test_machines_with_one_label_are_split_by_profile(load_builds):
    small, large = load_builds(
        {"memory_bytes": 8_000_000_000},
        {"memory_bytes": 8_000_004_096},
        {"memory_bytes": 32_000_000_000, "l2_bytes": 512},
        {"memory_bytes": 32_000_000_000, "l2_bytes": "", "system": "duckdb"},
    )
    assert small.label == "Test CPU (l2_bytes 1200000, memory_bytes 8000000000)"
    assert [len(case.runs) for case in small.cases] == [2]
    assert [case.series_name for case in large.cases] == ["radix", "duckdb radix"]


def test_ambiguous_partial_profile_is_a_separate_machine(load_builds):
    builds = load_builds({}, {"l2_bytes": 512}, {"l2_bytes": ""})
    assert len({build.label for build in builds}) == len(builds) == 3
