"""Joins of generated tables and of CSV files."""

import pytest

ONCE = "--repetitions 1"
TYPES = "--type inner,left,right,full,left_semi,left_anti"
RANGES = "points,sessions,long_interval,band,overlap,inequality"


def get_strategies(rows, **settings):
    return {row["strategy"] for row in rows if settings.items() <= row.items()}


def assert_verified(rows):
    assert {(row["status"], row["result_rows"] == row["expected_rows"]) for row in rows} == {
        ("ok", True)
    }


def test_every_key_type_gives_the_same_result(bench):
    rows = bench.run(
        "--left-rows 3K --right-rows 1K --keys dense32,string,composite --hit-rate 0.5 --nulls 0.1"
        f" --duplicates 2 {TYPES} --output pairs,count,callback,rows --payload 16 {ONCE}"
    )
    assert_verified(rows)
    assert len({(row["join_type"], row["result_rows"]) for row in rows}) == 6
    assert {(r["output"], r["payload"]) for r in rows if r["payload"]} == {("rows", "16")}
    assert "range" not in get_strategies(rows)


def test_range_workloads_pass_under_every_applicable_strategy(bench):
    rows = bench.run(
        f"--workload {RANGES},or --left-rows 2K --right-rows 300 {TYPES} --output pairs,rows {ONCE}"
    )
    assert_verified(rows)
    assert get_strategies(rows, workload="points") == {"range", "nested_loop"}
    assert get_strategies(rows, workload="sessions") >= {"range", "radix"}
    assert get_strategies(rows, workload="or") == {"nested_loop", "or_split"}
    assert {row["skew"] + row["keys"] + row["left_distinct_keys"] for row in rows} == {""}


def test_h2o_suite_has_the_five_queries(bench):
    rows = bench.run(f"--suite h2o --left-rows 10K --strategy radix {ONCE}")
    assert_verified(rows)
    assert [(r["right_rows"], r["join_type"]) for r in rows] == [
        ("1", "inner"),
        ("10", "inner"),
        ("10", "left"),
        ("10", "inner"),
        ("10000", "inner"),
    ]


def test_corrupt_value_in_gathered_rows_is_detected(bench):
    wrong, correct = bench.run(
        "--left-rows 3K --right-rows 1K --output rows --strategy broadcast,radix",
        program="testing/tenon-bench-faulty",
        status=1,
    )
    assert (wrong["status"], correct["status"]) == ("wrong", "ok")
    assert "checksum" in wrong["reason"]


def join_files(bench, left, right, arguments, **settings):
    bench.write_file("a.csv", left)
    bench.write_file("b.csv", right)
    return bench.run(f"--left a.csv --right b.csv {arguments} {ONCE}", **settings)


def test_files_join_on_multiple_keys_and_gather_all_columns(bench):
    left = "Town,year,note\nOslo,2024,a\n Oslo ,2025.0,b\nNA,2024,\n,2024,d\n"
    right = "year;town;note\n2025;Oslo;x\n2024;NA;y\n2024;;z\n"
    rows = join_files(bench, left, right, "--on town,year --type full --output pairs,rows")
    assert_verified(rows)
    assert {row["result_rows"] for row in rows} == {"5"}


def compare_columns(bench, left, operator, right, options="", **settings):
    """Joins two columns, whose fields are separated by |."""
    files = (
        "\n".join([f"{name},n", *(f'"{field}",0' for field in fields.split("|"))])
        for name, fields in (("a", left), ("b", right))
    )
    arguments = f"--on 'a {operator} b' --strategy nested_loop {options}"
    return join_files(bench, *files, arguments, **settings)


LONG = "1234567890" * 3


@pytest.mark.parametrize(
    ("left", "operator", "right", "options", "match_count"),
    [
        ("007|7", "=", "7", "", 1),
        ("1| 2 |1.50", "=", "1.0|2|1.5|15e-1", "--decimal-mark point", 4),
        ("007|1.0", "=", "1|7", "", 1),
        (f"{LONG}1", "=", f"{LONG}2|{LONG}1", "", 1),
        (f"{LONG * 2}1", "=", f"{LONG * 2}2|{LONG * 2}1.0", "", 1),
        ("NA|", "=", "NA||7", "", 1),
        ("NA|1.0", "=", "NA|1", "--null NA", 1),
        ("1.10|x", "=", "1.1|1.10", "--as-text a", 1),
        ("TRUE", "=", "true|false", "", 1),
        ("9|-20", "<", "10|-3", "", 3),
        ("1e300|1e-300", "<", "5", "", 1),
        ("9,5", "<", "10,25", "--decimal-mark comma", 1),
        ("01234", "<", "90210|00501", "", 1),
        ("apple", "<", "pear|aardvark", "", 1),
        ("9:30|1:00 PM", "<", "10:00", "", 1),
        ("2024-01-02", "=", "2024/1/2 00:00|2024-01-02T00:00:00.000000001", "", 1),
        ("2024-01-02T01:00+01:00", "=", "2024-01-02 00:00:00Z", "", 1),
        ("01/02/2024|13/02/2024", ">", "2024-01-31", "", 2),
        ("01/02/2024", ">", "2024-01-31", "--date-order mdy", 0),
        ("1", "+ 1 =", "2.0", "", 1),
    ],
)
def test_fields_compare_by_inferred_type(bench, left, operator, right, options, match_count):
    [row] = compare_columns(bench, left, operator, right, options)
    assert int(row["result_rows"]) == match_count


@pytest.mark.parametrize(
    ("left", "operator", "right", "field", "hint"),
    [
        ("9|NA", "<", "10", "NA", "--null"),
        ("1.0|NA", "=", "1", "NA", "--null"),
        ("1.1|1.10", "=", "1.1", "1.10", "--as-text"),
        ("9|007", "<", "10", "007", "--as-text"),
        ("9|9,5", "<", "10", "9,5", "--decimal-mark"),
        ("9|1,000", "=", "1000", "1,000", "--decimal-mark"),
        ("9|1.000", "=", "1000", "1.000", "--decimal-mark"),
        ("|$9", "<", "$10", "$9", "--as-text"),
        ("|3 May 2024", "<", "1 June 2024", "3 May 2024", "2024-05-31"),
        ("|01/02/2024", "<", "2024-01-31", "01/02/2024", "--date-order"),
        ("2024-02-01|2024-02-30", "<", "2024-03-01", "2024-02-30", "--null"),
        ("|2024-01-01 09:00", "<", "2024-01-01 09:00Z", "2024-01-01 09:00", "zone"),
    ],
)
def test_ambiguous_field_is_reported_with_a_hint(bench, left, operator, right, field, hint):
    compare_columns(bench, left, operator, right, status=2)
    assert f'a.csv, line 3, column "a": "{field}"' in bench.stderr
    assert hint in bench.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--on id --as-text di", 'neither file has a column "di"'),
        ("--on id,x --right-on id", "equally many columns"),
        ("--on 'x < y' --right-on id", "not a condition"),
        ("--on 'x < nothing'", "nothing"),
        ("--on 'id < 3'", "left.id"),
    ],
)
def test_invalid_column_option_is_reported(bench, arguments, message):
    join_files(bench, "id,x\n1,2\n", "id,y\n1,3\n", arguments, status=2)
    assert message in bench.stderr


def test_non_utf8_file_requires_the_encoding_option(bench):
    for name in ("a.csv", "b.csv"):
        bench.write_file(name, "n,café\n1,€\n2,é\n", encoding="cp1252")
    arguments = f"--left a.csv --right b.csv --on café --strategy radix {ONCE}"
    bench.run(arguments, status=2)
    assert "a.csv, line 1" in bench.stderr
    assert "--encoding" in bench.stderr
    (row,) = bench.run(f"{arguments} --encoding windows-1252")
    assert (row["result_rows"], row["encoding"]) == ("2", "windows-1252")
