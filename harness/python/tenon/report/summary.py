"""Generates the sentences of the page's summary section."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from tenon.report import memory_plots, style
from tenon.report.cases import Build, Case, group_by, omit
from tenon.report.comparison import CasePair, compute_mean_speedup, describe_load
from tenon.report.formatting import (
    EQUIVALENT,
    format_count,
    format_list,
    format_measurement,
    format_setting,
    format_settings,
    format_speedup,
    format_verdict,
    format_workload_labels,
)
from tenon.report.overview import (
    describe_bottlenecks,
    describe_winners,
    explain_winners,
    find_crossovers,
    find_overviews,
    get_size,
)
from tenon.report.peer_plots import compare_peers
from tenon.report.ranking import rank_by_workload, rank_strategies
from tenon.report.roofline import get_join_bound
from tenon.report.star_plots import pair_executions
from tenon.report.strategy_map import find_grids, get_grid_axes
from tenon.report.sweeps import find_sweeps


class SummaryItem(NamedTuple):
    topic: str
    text: str
    scope: str = ""  # the workloads to which `text` applies
    cases: Sequence[Case] = ()  # for the filters; if empty, `text` applies to the whole build


def summarize_build(build: Build) -> list[SummaryItem]:
    regular = build.without_cliffs
    return [
        *_summarize_load(build),
        *_summarize_wins(regular),
        *_summarize_crossovers(regular),
        *_summarize_roofline(regular),
        *_summarize_sweep(regular, "skew", "Skew"),
        *_summarize_salting(regular),
        *_summarize_sweep(regular, "threads", "Threads"),
        *_summarize_sweep(regular, "isa", "Instruction set"),
        *_summarize_memory_limits(regular),
        *_summarize_star_joins(regular),
        *_summarize_peers(regular),
        *_compare_with_explicit_strategies(regular),
        *_summarize_cliffs(build.cliffs),
        *_summarize_peers(build.cliffs, "Others on cliffs"),
    ]


def _summarize_load(build: Build) -> Iterator[SummaryItem]:
    if load := describe_load(build):
        yield SummaryItem("Busy machine", f"The machine {load}, which distorts times.")


def _format_change(old: Case, new: Case) -> str:
    return format_verdict(new.compare_with(old))


def _format_mean(pairs: Sequence[CasePair]) -> str:
    return format_speedup(compute_mean_speedup(pairs))


def _summarize_wins(build: Build) -> Iterator[SummaryItem]:
    if rankings := rank_strategies(build.cases):
        wins = Counter(item.winner.series_name for item in rankings if item.verdict.is_different)
        outcomes = Counter(ranking.verdict.outcome for ranking in rankings)
        parts = [f"{name} wins {count}" for name, count in wins.most_common()]
        for outcome, text in (("equivalent", EQUIVALENT), ("inconclusive", "inconclusive")):
            if count := outcomes[outcome]:
                parts.append(f"{count} {'is' if count == 1 else 'are'} {text}")
        total = f"{len(rankings)} workload{'s' * (len(rankings) > 1)}"
        yield SummaryItem("Overall", f"Of {total}, {format_list(parts)}.")


def _summarize_crossovers(build: Build) -> Iterator[SummaryItem]:
    grid = next((grid for grid in find_grids(build) if len(get_grid_axes(grid)[0]) > 1), {})
    sizes, skews = get_grid_axes(grid)
    for skew in sorted({*skews[:1], *skews[-1:]}):
        sweep = [grid[size, skew] for size in sizes if (size, skew) in grid]
        if len(sweep) > 1:
            text = describe_winners(sweep)
            if crossovers := [
                f"between {format_count(get_size(below))} and {format_count(get_size(above))}"
                for below, above in find_crossovers(sweep)
            ]:
                text += f" The fastest strategy changes {format_list(crossovers)}."
            scope = format_settings(omit(sweep[0].winner.workload, "right_rows"))
            cases = [case for ranking in sweep for case in ranking.cases]
            yield SummaryItem(f"At skew {skew:g}" if skew else "Uniform keys", text, scope, cases)


def _summarize_roofline(build: Build) -> Iterator[SummaryItem]:
    for overview in find_overviews(build)[:1]:
        scope = format_settings(overview.settings)
        cases = [case for ranking in overview.sweep for case in ranking.cases]
        if sentences := explain_winners(overview):
            topic = "Why it changes" if find_crossovers(overview.sweep) else "Why it leads"
            yield SummaryItem(topic, " ".join(sentences), scope, cases)
        bounded = (case for case in cases if get_join_bound(case).roofline_seconds)
        for name, members in group_by(bounded, lambda case: case.series_name).items():
            yield SummaryItem(f"Limit of {name}", describe_bottlenecks(members), scope, members)


def _summarize_sweep(build: Build, axis: str, topic: str) -> Iterator[SummaryItem]:
    for sweep in find_sweeps(build.cases, axis)[:1]:
        first, last = sweep.x_values[0], sweep.x_values[-1]
        changes = [
            f"{series.label} is {_format_change(series.cases[first], series.cases[last])}"
            for series in sweep.series
            if first in series.cases and last in series.cases and not series.variant_index
        ]
        if changes:
            span = f"From {format_setting(axis, first)} to {format_setting(axis, last)}"
            scope = format_settings(sweep.settings)
            yield SummaryItem(topic, f"{span}, {format_list(changes)}.", scope, sweep.cases)


def _summarize_salting(build: Build) -> Iterator[SummaryItem]:
    """Uses, for each strategy, the most imbalanced workload measured with skew_handling=none."""
    sweeps = find_sweeps(build.cases, "skew_handling")
    candidates = (series for sweep in sweeps for series in sweep.series if "none" in series.cases)
    for series, *_ in group_by(candidates, lambda series: series.name).values():
        baseline = series.cases["none"]
        names = sorted(series.cases.keys() - {"none"}, key=style.get_x_order)
        speeds = [f"{name} is {_format_change(baseline, series.cases[name])}" for name in names]
        text = f"Against {series.label} with no skew handling, {format_list(speeds)}."
        if all(case.largest_task_share for case in series.cases.values()):
            shares = [f"{series.cases[name].largest_task_share:.1%} with {name}" for name in names]
            text += f" The largest task goes from {baseline.largest_task_share:.1%} of the work to "
            text += f"{format_list(shares)}."
        yield SummaryItem("Salting", text, format_settings(baseline.workload), [baseline])


def _summarize_memory_limits(build: Build) -> Iterator[SummaryItem]:
    if sweep := next(memory_plots.find_limit_sweeps(build), None):
        text = " ".join(map(memory_plots.describe_series, sweep.series))
        yield SummaryItem("Memory limit", text, format_settings(sweep.settings), sweep.cases)


def _summarize_star_joins(build: Build) -> Iterator[SummaryItem]:
    """Uses only `auto` if it was measured, so that each workload counts once."""
    all_pairs = pair_executions(build.cases)
    if pairs := [pair for pair in all_pairs if pair.new.series_name == "auto"] or all_pairs:
        outcomes = Counter(new.compare_with(old).outcome for old, new in pairs)
        worst = min(pairs, key=lambda pair: pair.speedup)
        (worst_label,) = format_workload_labels([worst.new.workload])
        names = format_list(list(dict.fromkeys(pair.new.series_name for pair in pairs)))
        yield SummaryItem(
            "Star joins",
            f"Pipelined execution is {_format_mean(pairs)} than stepwise execution. It wins "
            f"{outcomes['faster']} and loses {outcomes['slower']} of {len(pairs)} comparisons. "
            f"At worst it is {_format_change(worst.old, worst.new)}, on {worst_label}.",
            f"Geometric mean, with {names}",
            [pair.new for pair in pairs],
        )


def _summarize_cliffs(build: Build) -> Iterator[SummaryItem]:
    if cases := [case for case in build.cases if case.series_name == "auto"]:
        nanoseconds = [case.seconds_per_row.value * 1e9 for case in cases]
        worst = cases[nanoseconds.index(max(nanoseconds))]
        (worst_label,) = format_workload_labels([worst.workload])
        yield SummaryItem(
            "Cliffs",
            f"auto takes a median of {median(nanoseconds):.1f} ns for each row in or out. "
            f"At worst it takes {max(nanoseconds):.1f} ns, on {worst_label}.",
            f"Inputs that have made other joins slow: {len(cases)}",
        )


def _summarize_peers(build: Build, topic: str = "Other systems") -> Iterator[SummaryItem]:
    if pairs := [CasePair(peers[0], tenon) for tenon, peers in compare_peers(build.cases)]:
        worst = min(pairs, key=lambda pair: pair.speedup)
        yield SummaryItem(
            topic,
            f"Tenon is {_format_mean(pairs)} than the fastest other system. At worst it is "
            f"{format_speedup(worst.speedup)} than {format_measurement(worst.old.runs[0])}.",
            f"Geometric mean, with the fastest picked for each workload; workloads: {len(pairs)}",
        )


def _compare_with_explicit_strategies(build: Build) -> Iterator[SummaryItem]:
    """Compares `auto`, each peer and each plugin with the fastest explicit strategy."""
    pairs: dict[str, list[CasePair]] = {}
    for ranked_cases in rank_by_workload(build.cases):
        if best := next((case for case in ranked_cases if case.is_explicit_strategy), None):
            for case in (case for case in ranked_cases if not case.is_explicit_strategy):
                pairs.setdefault(case.series_name, []).append(CasePair(best, case))
    for name, shared in pairs.items():
        win_count = sum(new.compare_with(old).outcome == "faster" for old, new in shared)
        yield SummaryItem(
            name,
            f"{name} is {_format_mean(shared)} than Tenon's fastest named strategy, "
            f"and beats it on {win_count} of {len(shared)} workloads.",
            "Geometric mean; the named strategy is picked for each workload, with hindsight",
            [pair.new for pair in shared],
        )
