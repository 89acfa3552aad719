"""`tenon-report --compare`: changes between two runs."""

import random

import pytest

from tenon.report.cli import main

STRATEGIES = ("radix", "broadcast", "sort_merge")


@pytest.fixture
def compare(write_results, capsys):
    """Returns the exit status and the output for two lists of rows."""

    def run(old_rows, new_rows):
        old = write_results(*({"spread": 0.01} | row for row in old_rows), name="old.csv")
        new = write_results(*({"spread": 0.01} | row for row in new_rows), name="new.csv")
        status = main(["--compare", str(old), str(new), "--fail-on-regression"])
        return status, capsys.readouterr().out

    return run


def simulate_run(generator, slow_strategy=None, machine_slowdown=1.0):
    """Each case has 3% of noise between runs, which its samples do not show."""
    return [
        {
            "strategy": strategy,
            "skew": skew,
            "calibration_seconds": 0.003 * machine_slowdown,
            "seconds": (1.15 if strategy == slow_strategy else 1)
            * machine_slowdown
            * generator.lognormvariate(0, 0.03),
        }
        for strategy in STRATEGIES
        for skew in range(6)
    ]


@pytest.mark.parametrize(
    ("overrides", "status", "message"),
    [
        ({"seconds": 1}, 3, "2.00x slower ("),
        ({"seconds": 1, "isa": "neon"}, 3, "isa changed from avx2 to neon"),
        ({"seconds": 0.25}, 0, "2.00x faster ("),
        ({"seconds": 0.6, "spread": 0.3}, 0, "1 within the noise"),
        ({"seconds": 0.52, "version": "2"}, 0, "slower; version changed from 1 to 2"),
        ({"status": "wrong"}, 3, "wrong: radix"),
        ({"skew": 1}, 3, "Nothing was compared"),
        ({"spread": 0}, 3, "1 with one repetition"),
        ({"background_load": 0.9}, 0, "the second run's machine was busy during 1 of 1 cases"),
    ],
)
def test_exit_status_and_output_report_the_change(compare, overrides, status, message):
    actual_status, output = compare([{}], [overrides])
    assert actual_status == status
    assert message in output


def test_regression_sets_exit_status_only_on_request(write_results):
    old = write_results({"spread": 0.01}, name="old.csv")
    new = write_results({"spread": 0.01, "seconds": 1})
    assert main(["--compare", str(old), str(new)]) == 0


def test_case_that_became_too_slow_to_run_is_a_regression(compare):
    skipped = {"skew": 1, "status": "skipped", "reason": "estimated at 20 s"}
    status, output = compare([{}, {"skew": 1}], [{}, skipped])
    assert status == 3
    assert output.startswith("no longer runs: radix")
    assert compare([{}, skipped], [{}, skipped])[0] == 0


def test_noise_and_drift_rarely_fail_but_a_slower_strategy_does(compare):
    generator = random.Random(1)
    false_alarm_count = detection_count = 0
    for _ in range(20):
        old, slowdown = simulate_run(generator), generator.uniform(0.8, 1.25)
        false_alarm_count += compare(old, simulate_run(generator, None, slowdown))[0] == 3
        detection_count += compare(old, simulate_run(generator, "radix"))[0] == 3
    assert false_alarm_count <= 1
    assert detection_count >= 18


def test_calibration_hides_no_difference_between_machines(compare):
    generator = random.Random(2)
    old, new = simulate_run(generator), simulate_run(generator, machine_slowdown=1.5)
    status, output = compare(old, new)
    assert status == 0
    assert "slower; the fixed calibration workload was 1.50\xd7 slower" in output
    for difference in ({"machine": "Other CPU"}, {"l2_bytes": 500_000}):
        status, output = compare(old, [row | difference for row in new])
        assert status == 3
        assert "18 slower" in output
