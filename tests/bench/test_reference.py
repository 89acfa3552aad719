"""Verification of a user's join condition against the reference evaluator."""

import random
import re
import shlex

import pytest

ALL_TYPES = "--type inner,left,right,full,left_semi,left_anti"
ALL_OUTPUTS = "--output pairs,count,callback,rows"
FAULTY = {"program": "testing/tenon-bench-faulty", "status": 1}
BAND = "a >= b AND a < b + 2"
SAMPLED_ROW_COUNT = 5000  # more pairs than the reference evaluates in full
COLUMN_VALUES = {
    "i": ["0", "1", "-2", "3", "7"],
    "big": ["9007199254740993", "-5", "1"],
    "dec": ["0.1", "1.25", "-2.5", "3", "1234567890123456789012.5"],
    "real": ["1e300", "1e-300", "0.1", "-2.5", "3"],
    "text": ["a", "ab", "it's", "é", "x\\y"],
    "flag": ["true", "false"],
    "day": ["2025-03-01", "2025-03-02", "2025-03-08", "1969-12-31"],
    "ts": ["2025-03-01 00:00", "2025-03-01 12:00:00.5", "2025-03-01 12:05:00.5"],
    "zoned": ["2025-03-01 11:00Z", "2025-03-01 12:00:00.000000001+01:00"],
    "clock": ["9:30", "9:35", "23:00"],
    "Größe `x`": ["1", "2"],
}


def run_join(bench, condition, arguments, **settings):
    files = f"--left a.csv --right b.csv --on {shlex.quote(condition)}"
    return bench.run(f"{files} {arguments} --repetitions 1", **settings)


def write_keys(bench, row_count):
    generator = random.Random(1)
    for name in "ab":
        keys = (generator.randrange(3 * row_count) for _ in range(row_count))
        values = [f"{key},x" if key % 50 else "," for key in keys]
        bench.write_file(f"{name}.csv", "\n".join([f"{name},{name}_note", *values, ""]))


@pytest.mark.parametrize(
    "condition",
    [
        "left.i + 2 * -right.i - 1 >= -(left.i - 3L) -- a comment\n OR left.i == +right.i",
        "NOT left.i < right.i AND !(left.i != 3) OR left.i <=> right.i AND NOT left.i <> NULL",
        "left.i NOT BETWEEN right.i - 1 AND right.i + 1 AND left.big > right.big",
        "left.i < right.i IS NULL OR left.i = right.i = left.flag AND right.big IS NOT NULL",
        "left.dec * 1.5 + .25 < right.dec - right.i OR left.dec = right.i",
        "left.real * right.real >= left.dec * 1e0 OR left.real + 2D = right.dec",
        "left.real * 1e400 - right.real * 1e400 > 1e400",
        r"left.text < right.text AND left.text <> 'it''s' OR right.text = 'x\\y'",
        "left.flag > right.flag OR left.flag <=> TRUE AND (right.flag OR FALSE)",
        "left.day + 7 = right.day OR left.day - right.i > DATE '2025-03-01'",
        "left.day + 1 = '2025-03-02 12:00' AND right.day + INTERVAL 1 HOUR > '2025-03-01 00:30'",
        "left.ts BETWEEN right.ts - INTERVAL '5' MINUTES AND right.ts + INTERVAL '-1 second'",
        "left.ts - right.day > 2 * INTERVAL 6 HOURS OR left.ts < TIMESTAMP '2025-03-01T12:00:00.6'",
        "left.zoned >= right.zoned AND right.zoned > '2025-03-01 12:30:00+01:30'",
        "left.clock + INTERVAL 5 MINUTES = right.clock",
        "LEFT.`grÖße ``X``` < Right.`Größe ``x```",
    ],
)
def test_reference_agrees_with_kernels(bench, condition):
    generator = random.Random(1)
    for name in "ab":
        rows = [
            [generator.choice([*values, ""]) for values in COLUMN_VALUES.values()]
            for _ in range(60)
        ]
        lines = (",".join(row) + "\n" for row in [COLUMN_VALUES, *rows])
        bench.write_file(f"{name}.csv", "".join(lines))
    rows = run_join(bench, condition, "--strategy auto --type inner,full --output pairs,rows")
    assert {(row["status"], row["checked_rows"]) for row in rows} == {("ok", "all")}
    assert 0 < int(rows[0]["expected_rows"]) < 60 * 60


def test_correct_results_pass_the_sampled_check(bench):
    write_keys(bench, SAMPLED_ROW_COUNT)
    rows = run_join(bench, BAND, f"--strategy range {ALL_TYPES} {ALL_OUTPUTS}")
    assert [(row["status"], row["expected_rows"]) for row in rows] == [("ok", "")] * 24
    assert all(re.fullmatch(r"\d{4} left and \d{4} right", row["checked_rows"]) for row in rows)


@pytest.mark.parametrize("row_count", [100, SAMPLED_ROW_COUNT])
@pytest.mark.parametrize("substitute", ["a = b", "a >= b AND a < b + 3"], ids=["missing", "extra"])
def test_fault_of_the_only_strategy_is_detected(bench, row_count, substitute):
    write_keys(bench, row_count)
    arguments = f"--strategy auto {ALL_TYPES} {ALL_OUTPUTS}"
    rows = run_join(bench, BAND, arguments, TENON_TEST_CONDITION=substitute, **FAULTY)
    assert [row["status"] for row in rows] == ["wrong"] * 24
    assert {"reference" in row["reason"] for row in rows} == {row_count == SAMPLED_ROW_COUNT}


def test_count_must_equal_the_size_of_the_checked_result(bench):
    write_keys(bench, SAMPLED_ROW_COUNT)
    condition = "a = b AND a + b > 0"
    (row,) = run_join(bench, condition, "--strategy broadcast --output count", **FAULTY)
    assert f"rows instead of {int(row['result_rows']) - 1}" in row["reason"]
