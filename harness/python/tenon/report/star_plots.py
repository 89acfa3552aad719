"""Plots the speedup of pipelined over stepwise execution, one row per star workload."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import mode

from matplotlib.figure import Figure

from tenon.report import plot, style
from tenon.report.cases import Build, Case, find_varying_columns, group_by, make_key, omit
from tenon.report.comparison import CasePair
from tenon.report.formatting import TIMES, format_method, format_settings
from tenon.report.plot import Plot, make_record, wrap_label
from tenon.report.results import Settings

_Rows = Sequence[Sequence[CasePair]]


def pair_executions(cases: Iterable[Case]) -> list[CasePair]:
    """Returns each stepwise case as `old`, with the otherwise equal pipelined case as `new`."""
    groups = group_by(cases, lambda case: make_key(case.settings, "execution"))
    by_execution = ({c.method.get("execution"): c for c in group} for group in groups.values())
    return [
        CasePair(group["stepwise"], group["pipelined"])
        for group in by_execution
        if group.keys() >= {"stepwise", "pipelined"}
    ]


def find_plots(build: Build) -> Iterator[Plot]:
    pairs = pair_executions(build.cases)
    for members in group_by(pairs, lambda pair: make_key(pair.new.resources)).values():
        rows = list(group_by(members, lambda pair: make_key(pair.new.workload)).values())
        workloads = [row[0].new.workload for row in rows]
        varying = find_varying_columns(workloads)
        baseline = {name: mode(w[name] for w in workloads if name in w) for name in varying}
        settings = {"machine": build.label, **omit(workloads[0], *varying)}
        data = [make_record(case, "seconds", case.seconds) for pair in members for case in pair]
        yield Plot(settings, partial(_draw_rows, rows, baseline), data, 1.8 + 0.25 * len(rows))


def _format_label(workload: Settings, baseline: Settings) -> str:
    differences = {
        name: value for name, value in workload.items() if value != baseline.get(name, value)
    }
    return wrap_label(format_settings(differences)) or "baseline"


def _draw_rows(rows: _Rows, baseline: Settings, figure: Figure) -> None:
    axes = figure.add_subplot(xlabel="stepwise time as a multiple of pipelined time (log)")
    axes.axvline(1, color="black", linewidth=1)
    items = [(index, pair) for index, row in enumerate(rows) for pair in row]
    items.sort(key=lambda item: style.get_series_order(item[1].new.series_name))
    cases = [pair.new for _, pair in items]
    by_label = group_by(items, lambda item: _format_series(item[1].new, cases))
    for rank, (label, members) in enumerate(by_label.items()):
        color, marker = style.get_style(members[0][1].new.series_name)
        offset = plot.get_dodge_offset(rank, len(by_label))
        dots = [(y + offset, new.compare_with(old).speedup) for y, (old, new) in members]
        plot.draw_dots(axes, dots, fmt=marker, color=color, label=label)
    plot.set_dot_plot_axes(axes, [_format_label(r[0].new.workload, baseline) for r in rows], TIMES)
    if baseline:
        text = textwrap.fill(f"Baseline: {format_settings(baseline)}", 70)
        axes.set_title(text, loc="right", size="small", color=style.MUTED)
    plot.add_legend(figure)


def _format_series(case: Case, cases: Sequence[Case]) -> str:
    return format_method(case, [other for other in cases if other.series_name == case.series_name])
