"""The counter columns, with a software event in place of each hardware event."""

import pytest

CASE = "--left-rows 100K --right-rows 10K --strategy radix --repetitions 2"


def run_case(bench, pmu, arguments=""):
    (row,) = bench.run(
        f"{CASE} {arguments}", program="testing/tenon-bench-faulty", TENON_TEST_PMU=pmu
    )
    if "perf_event_" in row["counters_reason"]:
        pytest.skip(row["counters_reason"])
    return row


@pytest.mark.parametrize("output", ["pairs", "callback", "rows"])
def test_each_phase_is_counted_in_an_untimed_join(bench, output):
    row = run_case(bench, "software", f"--output {output}")
    assert (row["status"], len(row["samples"].split())) == ("ok", 2)
    assert int(row["cycles"]) > 0
    for column in ("phase_cycles", "phase_instructions", "phase_l1d_misses"):
        counts = dict(item.split("=") for item in row[column].split())
        assert int(counts["build"]) > 0
        assert int(counts["probe"]) > 0
        assert "sort" not in counts


def test_missing_counters_have_a_reason(bench):
    row = run_case(bench, "none")
    assert row["cycles"] == row["phase_cycles"] == ""
    assert "the system exposes no PMU" in row["counters_reason"]
    assert bool(row["energy_joules"]) != ("powercap" in row["counters_reason"])
