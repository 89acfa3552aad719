"""Generates the sentences that compare two builds. Each ends with what differs between them."""

from collections.abc import Mapping, Sequence

from tenon.report.cases import Build
from tenon.report.comparison import (
    FASTEST,
    CasePair,
    compare_builds,
    compare_run_means,
    compare_runs,
    compute_mean_speedup,
    compute_phase_changes,
    describe_differences,
)
from tenon.report.formatting import format_list, format_outcome, format_speedup
from tenon.report.statistics import Verdict
from tenon.report.summary import SummaryItem

_MAX_NAMED_PHASES = 2
_MIN_PHASE_CHANGE = 0.01


def _finish_sentence(text: str, baseline: Build, build: Build) -> str:
    return "; ".join(filter(None, (text, describe_differences(baseline, build)))) + "."


def describe_comparison(baseline: Build, build: Build) -> str:
    """Gives the measured ratios. `compare_runs`, which calibrates, gives only the outcomes."""
    parts = [
        f"{format_speedup(compute_mean_speedup(pairs))} {comparison.scope} "
        f"({_describe_significance(pairs)})"
        for comparison in compare_builds([baseline, build])
        if (pairs := comparison.pairs.get(FASTEST))
    ]
    if not parts:
        return (
            f"No workload of Tenon's ran on both {baseline.label} and {build.label}, "
            "at one thread or on all cores."
        )
    text = (
        f"Against {baseline.label}, the fastest strategy on {build.label} is {format_list(parts)}"
    )
    return _finish_sentence(text, baseline, build)


def _describe_significance(pairs: Sequence[CasePair]) -> str:
    verdict = compare_run_means(pairs)
    outcome = "significant" if verdict.is_different else format_outcome(verdict)
    return f"{outcome}, over {len(pairs)} workload{'s' * (len(pairs) > 1)}"


def summarize_phases(baseline: Build, build: Build) -> list[SummaryItem]:
    """Gives each strategy's ratio, and the phases that account for it."""
    items = []
    for comparison in compare_builds([baseline, build]):
        series_pairs, changes = comparison.series_pairs, compute_phase_changes(comparison)
        all_pairs = [pair for pairs in series_pairs.values() for pair in pairs]
        _, verdicts = compare_runs(all_pairs)
        parts = [
            _describe_series(pairs, verdicts[name], changes.get(name, {}))
            for name, pairs in series_pairs.items()
        ]
        text = f"On {build.label} against {baseline.label}, {format_list(parts)}"
        text = _finish_sentence(text, baseline, build)
        scope = "Geometric means. A phase's change is a share of the baseline's whole join."
        items.append(
            SummaryItem(comparison.scope.capitalize(), text, scope, [new for _, new in all_pairs])
        )
    return items


def _describe_series(
    pairs: Sequence[CasePair], verdict: Verdict, changes: Mapping[str, float]
) -> str:
    largest = sorted(changes, key=lambda phase: -abs(changes[phase]))[:_MAX_NAMED_PHASES]
    notes = [] if verdict.is_different else [format_outcome(verdict)]
    notes += [
        f"{phase} {changes[phase]:+.0%}"
        for phase in largest
        if abs(changes[phase]) >= _MIN_PHASE_CHANGE
    ]
    text = f"{pairs[0].new.series_name} is {format_speedup(compute_mean_speedup(pairs))}"
    return f"{text} ({', '.join(notes)})" if notes else text
