"""Typed access to harness/common/statistics.c, which tenon-bench uses too."""

import math
from array import array
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from tenon import _statistics

MARGIN = _statistics.get_margin()


class Estimate(NamedTuple):
    """A value and the bounds of its confidence interval; with one sample, both are the value."""

    value: float
    low: float
    high: float

    def scale(self, factor: float) -> "Estimate":
        return Estimate(*(value * factor for value in self))


class Verdict(NamedTuple):
    speedup: Estimate
    outcome: str  # faster, slower, equivalent or inconclusive
    description: str  # such as "2.05x faster (1.98 to 2.11)"

    @property
    def is_different(self) -> bool:
        return self.outcome in ("faster", "slower")


class RunPair(NamedTuple):
    """One case in two runs; see tenon_run_pair."""

    candidate: Sequence[float]
    reference: Sequence[float]
    series: str
    workload: Hashable
    is_same_machine: bool
    calibration_speedup: float
    lost_share: float


def _pack(samples: Iterable[float]) -> bytes:
    return array("d", samples).tobytes()


def _make_estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, low, high) if math.isfinite(high) else Estimate(value, value, value)


def _make_verdict(speedup: tuple[float, float, float], outcome: str, description: str) -> Verdict:
    return Verdict(_make_estimate(*speedup), outcome, description)


def estimate_median(samples: Iterable[float]) -> Estimate:
    return _make_estimate(*_statistics.estimate_median(_pack(samples)))


def compare_rounds(candidate: Iterable[float], reference: Iterable[float]) -> Verdict:
    return _make_verdict(*_statistics.compare_rounds(_pack(candidate), _pack(reference)))


def is_machine_busy(background_load: float, steal_share: float, core_count: float) -> bool:
    return _statistics.is_machine_busy(background_load, steal_share, core_count)


def compare_run_pairs(
    pairs: Sequence[RunPair], margin: float
) -> tuple[list[Verdict], dict[str, Verdict]]:
    """Returns the verdicts of the pairs, and those of their series."""
    names = list(dict.fromkeys(pair.series for pair in pairs))
    workloads = {pair.workload: index for index, pair in enumerate(pairs)}
    packed = [
        (
            _pack(pair.candidate),
            _pack(pair.reference),
            names.index(pair.series),
            workloads[pair.workload],
            pair.is_same_machine,
            pair.calibration_speedup,
            pair.lost_share,
        )
        for pair in pairs
    ]
    verdicts = [_make_verdict(*verdict) for verdict in _statistics.compare_runs(packed, margin)]
    return verdicts[: len(pairs)], dict(zip(names, verdicts[len(pairs) :], strict=True))
