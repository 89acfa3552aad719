"""Intervals and verdicts within one run."""

import math
import random
from pathlib import Path

import pytest

from tenon.report.cases import group_into_builds
from tenon.report.ranking import rank_strategies
from tenon.report.results import load_results
from tenon.report.statistics import compare_rounds, estimate_median


@pytest.mark.parametrize(("count", "ranks"), [(1, (1, 1)), (8, (1, 8)), (9, (2, 8)), (20, (6, 15))])
def test_median_interval_uses_sign_test_ranks(count, ranks):
    assert estimate_median(range(count, 0, -1)) == ((count + 1) / 2, *ranks)


@pytest.mark.parametrize(("logarithms", "t"), [((-1, 1), 12.706), ((-1, 0, 1), 4.303 / 3**0.5)])
def test_interval_of_few_samples_uses_student_quantiles(logarithms, t):
    estimate = estimate_median(math.exp(value / 100) for value in logarithms)
    assert 100 * math.log(estimate.high) == pytest.approx(t, rel=1e-3)


@pytest.mark.parametrize("round_count", [3, 5, 8, 30])
def test_intervals_cover_the_true_ratio(round_count):
    generator = random.Random(round_count)
    miss_count = 0
    for _ in range(400):
        drift = [generator.lognormvariate(0, 0.3) for _ in range(round_count)]
        fast, slow = ([k * d * generator.lognormvariate(0, 0.05) for d in drift] for k in (1, 2))
        speedup = compare_rounds(fast, slow).speedup
        miss_count += not speedup.low <= 2 <= speedup.high
    assert 8 <= miss_count <= 36  # 20 are expected


@pytest.mark.parametrize(
    ("candidate", "outcome", "description"),
    [
        ([5.1, 5, 4.9, 5, 30], "faster", "1.99x faster (1.91 to 2.06)"),
        ([20, 20, 20, 20, 20], "slower", "2.00x slower (2.00 to 2.00)"),
        ([10.1] * 5, "equivalent", "equivalent within 5%: 1.01x slower (1.01 to 1.01)"),
        ([7, 12, 8, 11, 9], "inconclusive", "inconclusive: 1.08x faster ("),
        ([5], "inconclusive", "inconclusive: 2.00x faster (one sample)"),
    ],
)
def test_verdict_shows_its_ratio(candidate, outcome, description):
    verdict = compare_rounds(candidate, [10] * 5)
    assert verdict.outcome == outcome
    assert verdict.description.startswith(description)


def test_pairing_cancels_a_slow_period():
    reference = [30, 25, 10, 11, 10]
    assert compare_rounds([time / 1.1 for time in reference], reference).outcome == "faster"


def test_released_five_sample_rows_decide_every_large_ratio():
    path = Path(__file__).parents[2] / "results" / "epyc-zen5-2-cores.csv"
    (build,) = group_into_builds(load_results(path))
    rankings = rank_strategies(case for case in build.cases if len(case.samples) == 5)
    assert {ranking.verdict.outcome for ranking in rankings if ranking.margin > 1.3} == {"faster"}
