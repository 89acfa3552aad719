"""Renders the first screen: four answers, and each strategy's time and roofline by size."""

from collections.abc import Sequence
from html import escape
from itertools import chain

from tenon.report import style
from tenon.report.cases import Build, Case, group_by, make_key
from tenon.report.comparison import describe_load
from tenon.report.formatting import (
    format_column_name,
    format_count,
    format_duration,
    format_interval,
    format_outcome,
    format_ratio,
    format_settings,
)
from tenon.report.markup import get_filter_name, render_series_name, render_tags
from tenon.report.overview import (
    Overview,
    answer_questions,
    find_crossovers,
    find_overviews,
    get_size,
    select_key_rankings,
)
from tenon.report.ranking import StrategyRanking, rank_cases
from tenon.report.roofline import find_longest_phase, get_join_bound

_MAX_SIZE_COLUMNS = 7
_RATIO_NOTE = (
    "Times are medians. A ratio compares paired rounds, so it can differ from the quotient of two "
    "medians; its 95% interval follows it."
)
_ROOFLINE_NOTE = (
    " The limit, or roofline, is the least time in which this machine could do a strategy's own "
    "memory traffic and random accesses. Each bar shows the share reached. The words name the "
    "longest phase and its bottleneck, where compute is the time that this limit does not explain: "
    "instructions, branch misses and exposed cache-miss latency."
)


def render_overviews(build: Build) -> str:
    """All but the first overview appear only when the filter selects their join type."""
    return "".join(
        f'<article class="overview"{render_tags([build.label], [overview.settings["join_type"]])}'
        f"{' data-on-request hidden' if index else ''}>{_render_overview(overview)}</article>"
        for index, overview in enumerate(find_overviews(build))
    )


def _render_overview(overview: Overview) -> str:
    build = overview.build
    scope = format_settings(overview.settings)
    heading = f"<h2>{escape(build.label)} <small>{escape(scope)}</small></h2>"
    if load := describe_load(build):
        heading += f'<p class="warning">The machine {escape(load)}, which distorts times.</p>'
    answers = "".join(
        f"<div><h3>{question}</h3>{''.join(f'<p>{escape(text)}</p>' for text in sentences)}</div>"
        for question, sentences in answer_questions(overview).items()
    )
    has_roofline = any(get_join_bound(item.winner).roofline_seconds for item in overview.sweep)
    note = f"<small>{_RATIO_NOTE}{_ROOFLINE_NOTE if has_roofline else ''}</small>"
    return f'{heading}<div class="answers">{answers}</div>{_render_matrix(overview)}{note}'


def _select_columns(sweep: Sequence[StrategyRanking]) -> list[StrategyRanking]:
    """Returns the extreme sizes, those that the answers name, and those around a crossover.

    Any remaining column goes to the size that is furthest from the selected ones.
    """
    required = [sweep[0], sweep[-1], *select_key_rankings(sweep), *chain(*find_crossovers(sweep))]
    indices = list(dict.fromkeys(map(sweep.index, required)))[:_MAX_SIZE_COLUMNS]
    while len(indices) < min(len(sweep), _MAX_SIZE_COLUMNS):
        distances = [min(abs(index - other) for other in indices) for index in range(len(sweep))]
        indices.append(distances.index(max(distances)))
    return [sweep[index] for index in sorted(indices)]


def _render_matrix(overview: Overview) -> str:
    rankings = _select_columns(overview.sweep)
    by_workload = group_by(overview.build.cases, lambda case: make_key(case.workload))
    columns = [
        {case.series_name: case for case in rank_cases(by_workload[make_key(item.winner.workload)])}
        for item in rankings
    ]
    series = {name: case for column in columns for name, case in column.items()}
    rows = [
        "<tr><th>right rows" + "".join(f"<th>{format_count(get_size(item))}" for item in rankings),
        '<tr class="verdicts"><th>fastest' + "".join(map(_render_verdict, rankings)),
    ]
    for name in sorted(series, key=style.get_series_order):
        tags = render_tags(strategies=[get_filter_name(series[name].method)])
        cells = (
            _render_case(column[name], ranking) if name in column else "<td><small>not run</small>"
            for column, ranking in zip(columns, rankings, strict=True)
        )
        rows.append(f"<tr{tags}><th>{render_series_name(name)}{''.join(cells)}")
    return f'<div class="matrix"><table>{"".join(rows)}</table></div>'


def _render_verdict(ranking: StrategyRanking) -> str:
    verdict = ranking.verdict
    winner, second = (case.series_name for case in ranking.cases[:2])
    outcome = "" if verdict.is_different else f"<small>{format_outcome(verdict)}</small>"
    return (
        f"<td><b>{render_series_name(winner)} {format_ratio(ranking.margin)}</b>"
        f"<small>{format_interval(verdict)} vs {escape(second)}</small>{outcome}"
    )


def _render_case(case: Case, ranking: StrategyRanking) -> str:
    bound, phase = get_join_bound(case), find_longest_phase(case)
    is_winner = ranking.verdict.is_different and case.series_name == ranking.winner.series_name
    cell = (
        f'<td class="{"winner" if is_winner else ""}"><span>{format_duration(bound.seconds)}</span>'
    )
    if not bound.roofline_seconds:
        return cell + (f"<small>longest phase: {phase.name}</small>" if phase else "")
    color = style.BOTTLENECK_COLORS.get(bound.bottleneck, "#d9dde3")
    resource = escape(format_column_name(bound.bottleneck))
    return (
        f"{cell}<em>{phase.name if phase else ''}</em>"
        f'<small class="share" style="--share:{bound.share:.0%};--color:{color}">'
        f"<b>{bound.share:.0%}</b> of limit; {resource}</small>"
    )
