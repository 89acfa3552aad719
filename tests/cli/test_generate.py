"""`tenon generate`."""

import csv
from collections import Counter

import pytest

GENERATE = "generate --out a/b/"


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def test_skewed_keys_refer_to_the_right_side(tenon):
    tenon.run(f"{GENERATE} --left-rows 50K --right-rows 1.5K --skew 1.2")
    left, right = (read_rows(tenon.directory / "a/b" / name) for name in ("left.csv", "right.csv"))
    keys = Counter(row[0] for row in left)
    assert (len(left), len(right)) == (50_000, 1_500)
    assert set(keys) <= {row[0] for row in right}
    assert max(keys.values()) / 50_000 == pytest.approx(0.226, abs=0.01)


@pytest.mark.parametrize(
    ("options", "inner_count", "left_count"),
    [
        ("--keys string", 2000, 2000),
        ("--keys composite --duplicates 2", 4000, 4000),
        # Hits and nulls are drawn at random: 90 is four standard deviations.
        ("--keys dense32 --hit-rate 0.5", pytest.approx(1000, abs=90), 2000),
        ("--nulls 0.5 --payload 0", pytest.approx(1000, abs=90), 2000),
    ],
)
def test_files_join_on_printed_condition(tenon, options, inner_count, left_count):
    on = tenon.run(f"{GENERATE} --left-rows 2K --right-rows 100 {options}").split("'")[1]
    join = f"join a/b/left.csv a/b/right.csv --on '{on}' --count"
    assert int(tenon.run(join)) == inner_count
    assert int(tenon.run(f"{join} --how left")) == left_count


def test_dictionary_and_float_values_are_formatted(tenon):
    tenon.run(f"{GENERATE} --workload h2o_q2 --left-rows 5K")
    for row in read_rows(tenon.directory / "a/b/left.csv"):
        assert row[3:6] == [f"id{number}" for number in row[:3]]
        assert round(float(row[6]), 6) == float(row[6])


def test_files_need_overwrite_and_depend_on_seed(tenon):
    left, size_options = tenon.directory / "a/b/left.csv", "--left-rows 40K --right-rows 10"
    tenon.run(f"{GENERATE} {size_options}")
    first = left.read_bytes()
    assert "--overwrite" in tenon.run_expecting_error(f"{GENERATE} {size_options} --seed 2")
    assert left.read_bytes() == first
    tenon.run(f"{GENERATE} {size_options} --seed 2 --overwrite")
    assert left.read_bytes() != first
    tenon.run(f"{GENERATE} {size_options} --overwrite")
    assert left.read_bytes() == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--left-rows -5", "whole number"),
        ("--left-rows 1.2345K", "whole number"),
        ("--skew 1,2", "is not a number"),
        ("--hit-rate 2", "from 0 to 1"),
        ("--keys wide", "sparse64"),
        ("--sekw 1", "unknown option --sekw"),
        ("--seed", "--seed needs a value"),
        ("extra.csv", "takes no file"),
    ],
)
def test_invalid_option_is_reported_and_writes_nothing(tenon, options, message):
    assert message in tenon.run_expecting_error(f"{GENERATE} {options}", status=2)
    assert not tenon.list_files()


def test_star_has_one_file_per_table(tenon):
    options = "--workload star --left-rows 2K --right-rows 300 --dimensions 2 --dimension-sizes 2:1"
    tenon.run(f"{GENERATE} {options}")
    fact, *dimensions = (
        read_rows(tenon.directory / f"a/b/{name}.csv")
        for name in ("fact", "dimension1", "dimension2")
    )
    assert [len(fact), *map(len, dimensions)] == [2000, 200, 100]
    for index, dimension in enumerate(dimensions):
        assert {row[index] for row in fact} <= {row[0] for row in dimension}
