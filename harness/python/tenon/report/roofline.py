"""Reads a case's time, bound and bottleneck, by phase, and locates its table in the caches."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tenon.report import columns
from tenon.report.cases import Build, Case
from tenon.report.csv_reader import parse_list, parse_number_list


class Bound(NamedTuple):
    """A join or a phase. `roofline_seconds` is 0 and `bottleneck` empty if not recorded."""

    name: str
    seconds: float
    roofline_seconds: float
    bottleneck: str
    working_set_bytes: float = 0

    @property
    def share(self) -> float:
        """The share of the machine's limit that was reached."""
        return self.roofline_seconds / self.seconds


def _get_value(case: Case, column: str) -> float:
    return estimate.value if (estimate := case.get_metric(column)) else 0


def _get_phase_value(case: Case, column: str, phase: str) -> float:
    lists = (parse_number_list(column, run.details.get(column, "")) for run in case.runs)
    return median([items[phase][0] for items in lists if phase in items] or [0])


def _get_detail(case: Case, column: str) -> str:
    return next((run.details[column] for run in case.runs if column in run.details), "")


def get_join_bound(case: Case) -> Bound:
    roofline_seconds = _get_value(case, "roofline_seconds")
    return Bound("join", case.seconds.value, roofline_seconds, _get_detail(case, "bottleneck"))


def get_phase_bounds(case: Case) -> dict[str, Bound]:
    """Returns the phases that ran, in execution order."""
    bottlenecks = parse_list(_get_detail(case, "phase_bottlenecks"))
    return {
        phase: Bound(
            phase,
            seconds,
            _get_phase_value(case, "phase_roofline_seconds", phase),
            bottlenecks.get(phase, ""),
            _get_phase_value(case, "phase_working_set_bytes", phase),
        )
        for phase, column in zip(columns.PHASE_NAMES, columns.PHASES, strict=True)
        if (seconds := _get_value(case, column))
    }


def find_longest_phase(case: Case) -> Bound | None:
    return max(get_phase_bounds(case).values(), key=lambda phase: phase.seconds, default=None)


def compute_phase_differences(case: Case, reference: Case) -> dict[str, float]:
    """Returns the seconds that each phase takes beyond `reference`'s; empty if one has none."""
    differences = {
        phase: _get_value(case, column) - _get_value(reference, column)
        for phase, column in zip(columns.PHASE_NAMES, columns.PHASES, strict=True)
    }
    has_phases = all(any(map(side.get_metric, columns.PHASES)) for side in (case, reference))
    return differences if has_phases else {}


def get_cache_sizes(build: Build) -> dict[str, int]:
    sizes = {name: int(build.metadata.get(column, 0)) for name, column in columns.CACHES.items()}
    return {name: size for name, size in sizes.items() if size}


def find_cache_boundaries(build: Build, cases: Iterable[Case]) -> Iterator[tuple[str, float]]:
    """Yields each cache with the right_rows at which `table_bytes` first exceeds its size."""
    points = [(int(case.workload["right_rows"]), _get_value(case, "table_bytes")) for case in cases]
    segments = list(pairwise(sorted(filter(all, points))))
    for name, cache_bytes in get_cache_sizes(build).items():
        for (low_rows, low_bytes), (high_rows, high_bytes) in segments:
            if low_bytes <= cache_bytes < high_bytes:
                fraction = math.log(cache_bytes / low_bytes, high_bytes / low_bytes)
                yield name, low_rows * (high_rows / low_rows) ** fraction
                break
