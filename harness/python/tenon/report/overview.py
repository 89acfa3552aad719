"""Answers which strategy is fastest, by how much, why, and how far from the machine's limit."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from tenon.report.cases import Build, Case, group_by, make_key, omit
from tenon.report.formatting import (
    format_bottleneck,
    format_bytes,
    format_count,
    format_duration,
    format_list,
    format_outcome,
    format_ratio,
    format_verdict,
)
from tenon.report.ranking import StrategyRanking, rank_strategies
from tenon.report.results import Settings
from tenon.report.roofline import (
    Bound,
    compute_phase_differences,
    get_cache_sizes,
    get_join_bound,
    get_phase_bounds,
)

SizeSweep = Sequence[StrategyRanking]  # rankings that differ only in right_rows, ascending


class Overview(NamedTuple):
    """The representative size sweep of one join type in one build."""

    build: Build
    sweep: SizeSweep

    @property
    def settings(self) -> Settings:
        return omit(self.sweep[0].winner.workload, "right_rows")


def get_size(ranking: StrategyRanking) -> int:
    return int(ranking.winner.workload["right_rows"])


def find_overviews(build: Build) -> list[Overview]:
    """Returns one overview for each join type, the most representative first."""
    rankings = sorted(rank_strategies(build.without_cliffs.cases), key=get_size)
    groups = group_by(rankings, lambda ranking: make_key(ranking.winner.workload, "right_rows"))
    sweeps = sorted(groups.values(), key=_get_priority, reverse=True)
    by_join_type = group_by(sweeps, lambda sweep: sweep[0].winner.workload["join_type"])
    return [Overview(build, members[0]) for members in by_join_type.values()]


def _get_priority(sweep: SizeSweep) -> tuple[float, ...]:
    """Prefers many sizes, then an equi-join, many threads, uniform keys and large inputs."""
    largest = sweep[-1].winner
    workload = largest.workload
    thread_count, skew = (float(workload.get(name, 0)) for name in ("threads", "skew"))
    return len(sweep), workload["workload"] == "equi", thread_count, -skew, largest.input_row_count


def format_size_range(first_size: int, last_size: int) -> str:
    first, last = format_count(first_size), format_count(last_size)
    return f"at {first}" if first == last else f"from {first} to {last}"


def describe_winners(sweep: SizeSweep) -> str:
    parts = []
    for (name, outcome), members in groupby(sweep, _get_result):
        rankings = list(members)
        sizes = format_size_range(get_size(rankings[0]), get_size(rankings[-1]))
        if len(rankings) == 1:
            margin = _format_lead(rankings[0])
        else:
            ratios = sorted(ranking.margin for ranking in rankings)
            margin = f"{format_ratio(ratios[0])} to {format_ratio(ratios[-1])} faster than the next"
            margin += "" if outcome == "faster" else f" ({outcome})"
        parts.append(f"{name} leads {sizes} right rows, {margin}")
    return f"{'; '.join(parts)}."


def _get_result(ranking: StrategyRanking) -> tuple[str, str]:
    return ranking.winner.series_name, format_outcome(ranking.verdict)


def find_crossovers(sweep: SizeSweep) -> list[tuple[StrategyRanking, StrategyRanking]]:
    """Returns the consecutive significant rankings that have different winners."""
    decided = (ranking for ranking in sweep if ranking.verdict.is_different)
    return [(a, b) for a, b in pairwise(decided) if a.winner.series_name != b.winner.series_name]


def select_key_rankings(sweep: SizeSweep) -> list[StrategyRanking]:
    """Returns the largest margin of each of the last two winners, in order of size."""
    decided = [ranking for ranking in sweep if ranking.verdict.is_different] or sweep[-1:]
    runs = groupby(decided, lambda ranking: ranking.winner.series_name)
    return [max(members, key=lambda ranking: ranking.margin) for _, members in runs][-2:]


def answer_questions(overview: Overview) -> dict[str, list[str]]:
    """Returns the sentences that answer each of the four questions."""
    sweep = overview.sweep
    key_rankings = select_key_rankings(sweep)
    return {
        "Which strategy?": list(_describe_fastest_strategies(sweep)),
        "By how much?": list(map(_describe_margin, key_rankings)),
        "Why?": explain_winners(overview) or ["These results have no phase times."],
        "How far from the limit?": list(filter(None, map(_describe_limit, key_rankings)))
        or ["These results have no roofline. A new run of tenon-bench records it."],
    }


def _describe_fastest_strategies(sweep: SizeSweep) -> Iterator[str]:
    """Omits the sizes without a significant lead, unless no size has one."""
    decided = [ranking for ranking in sweep if ranking.verdict.is_different]
    for name, members in groupby(decided or sweep, lambda ranking: ranking.winner.series_name):
        rankings = list(members)
        sizes = format_size_range(get_size(rankings[0]), get_size(rankings[-1]))
        yield f"{name} {sizes} right rows{'' if decided else ', not significantly'}."


def _describe_margin(ranking: StrategyRanking) -> str:
    size = format_count(get_size(ranking))
    return f"At {size}, {ranking.winner.series_name} is {_format_lead(ranking)}."


def _format_lead(ranking: StrategyRanking) -> str:
    return f"{format_verdict(ranking.verdict)} than {ranking.cases[1].series_name}"


def _describe_limit(ranking: StrategyRanking) -> str:
    bound = get_join_bound(ranking.winner)
    if not bound.roofline_seconds:
        return ""
    return (
        f"At {format_count(get_size(ranking))}, {ranking.winner.series_name} reaches "
        f"{bound.share:.0%} of the limit: {format_duration(bound.seconds)} against "
        f"{format_duration(bound.roofline_seconds)}{format_bottleneck(bound.bottleneck)}."
    )


def explain_winners(overview: Overview) -> list[str]:
    """Explains each key ranking against the other one's winner, which shows why they swap."""
    rankings = select_key_rankings(overview.sweep)
    winner_names = {ranking.winner.series_name for ranking in rankings}
    sentences = []
    for ranking in rankings:
        loser = min(ranking.cases[1:], key=lambda case: case.series_name not in winner_names)
        if explanation := _explain_loss(overview.build, loser, ranking.winner):
            sentences.append(f"At {format_count(get_size(ranking))}, {explanation}.")
    return sentences


def _explain_loss(build: Build, loser: Case, winner: Case) -> str:
    differences = compute_phase_differences(loser, winner)
    name = max(differences, key=differences.__getitem__, default="")
    if not name or differences[name] <= 0:
        return ""
    phase = get_phase_bounds(loser)[name]
    return (
        f"{loser.series_name} spends {format_duration(differences[name])} more than "
        f"{winner.series_name} in the {name} phase{format_bottleneck(phase.bottleneck)}"
        f"{_describe_working_set(build, phase)}"
    )


def _describe_working_set(build: Build, phase: Bound) -> str:
    working_set_bytes = phase.working_set_bytes
    exceeded = [name for name, size in get_cache_sizes(build).items() if working_set_bytes > size]
    if not exceeded or phase.bottleneck == "bandwidth":
        return ""
    return f"; its working set is {format_bytes(working_set_bytes)}, beyond {exceeded[-1]}"


def describe_bottlenecks(cases: Sequence[Case]) -> str:
    """Describes one strategy's cases, which are in ascending order of right_rows."""
    parts = []
    for bottleneck, members in groupby(cases, lambda case: get_join_bound(case).bottleneck):
        run = list(members)
        sizes = format_size_range(*(int(run[i].workload["right_rows"]) for i in (0, -1)))
        shares = sorted(get_join_bound(case).share for case in run)
        share_range = " to ".join(dict.fromkeys(f"{shares[i]:.0%}" for i in (0, -1)))
        resource = bottleneck.replace("_", " ") or "an unknown resource"
        parts.append(f"by {resource} {sizes} right rows ({share_range} of the limit)")
    return f"{cases[0].series_name} is bound {format_list(parts)}."
