"""Ranks the strategies and systems that ran the same workload."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tenon.report.cases import Case, group_by, make_key
from tenon.report.statistics import Verdict


def rank_cases(cases: Iterable[Case]) -> list[Case]:
    """Returns one case per series, fastest first: the fastest with the fewest overrides."""
    representatives = (
        min(variants, key=lambda case: (case.override_count, case.seconds.value))
        for variants in group_by(cases, lambda case: case.series_name).values()
    )
    return sorted(representatives, key=lambda case: case.seconds.value)


def rank_by_workload(cases: Iterable[Case]) -> list[list[Case]]:
    return list(map(rank_cases, group_by(cases, lambda case: make_key(case.workload)).values()))


class StrategyRanking(NamedTuple):
    """Two or more explicit strategies on one workload, fastest first."""

    cases: Sequence[Case]

    @property
    def winner(self) -> Case:
        return self.cases[0]

    @property
    def verdict(self) -> Verdict:
        """The fastest strategy against the second fastest."""
        return self.cases[0].compare_with(self.cases[1])

    @property
    def margin(self) -> float:
        """The speedup of the fastest strategy over the second fastest."""
        return self.verdict.speedup.value


def _make_ranking(first: Case, second: Case, *others: Case) -> StrategyRanking:
    """In a close race, the paired rounds may order the first two differently than the medians."""
    is_ordered = first.compare_with(second).speedup.value >= 1
    return StrategyRanking([first, second, *others] if is_ordered else [second, first, *others])


def rank_strategies(cases: Iterable[Case]) -> list[StrategyRanking]:
    ranked_cases = rank_by_workload(case for case in cases if case.is_explicit_strategy)
    return [_make_ranking(*cases) for cases in ranked_cases if len(cases) > 1]
