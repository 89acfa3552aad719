"""Plots each machine or version against the first: speedups, size curves and phases."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from tenon.report import columns, style
from tenon.report.cases import Build, find_varying_columns, group_by, make_key, omit
from tenon.report.comparison import (
    FASTEST,
    CasePair,
    Comparison,
    compare_builds,
    compare_runs,
    compute_mean_speedup,
    compute_phase_changes,
)
from tenon.report.formatting import TIMES, format_ratio, format_workload_labels
from tenon.report.plot import (
    Plot,
    Record,
    add_legend,
    get_dodge_offset,
    get_error_bars,
    set_size_axis,
)
from tenon.report.sweep_plots import set_y_axis

_OUTLIER_RATIO = 1.25  # between a workload's speedup and the median of its strategy


def _make_record(name: str, pair: CasePair) -> Record:
    return {
        **pair.new.workload,
        "system": pair.new.method["system"],
        "strategy": name,
        "baseline_seconds": pair.old.seconds.value,
        "seconds": pair.new.seconds.value,
        "speedup": pair.speedup,
    }


def _format_label(comparison: Comparison) -> str:
    return f"{comparison.build.label} against {comparison.baseline.label}, {comparison.scope}"


def find_speedup_plots(builds: Sequence[Build]) -> Iterator[Plot]:
    for comparison in compare_builds(builds):
        data = [
            _make_record(name, pair) for name, pairs in comparison.pairs.items() for pair in pairs
        ]
        draw, height = partial(_draw_speedups, comparison), 1 + 0.55 * len(comparison.pairs)
        yield Plot({"machine": _format_label(comparison)}, draw, data, height, comparison.labels)


def _draw_speedups(comparison: Comparison, figure: Figure) -> None:
    axes = figure.add_subplot(xscale="log", xlabel="speed-up (log); bar: geometric mean")
    labels = []
    for y, (name, pairs) in enumerate(comparison.pairs.items()):
        color, marker = (style.MUTED, "o") if name == FASTEST else style.get_style(name)
        verdicts, _ = compare_runs(pairs)
        for index, (pair, verdict) in enumerate(zip(pairs, verdicts, strict=True)):
            fill = color if verdict.is_different else "none"
            offset = get_dodge_offset(index, len(pairs))
            axes.plot(pair.speedup, y + offset, marker, color=color, mfc=fill, alpha=0.6, ms=4)
        axes.vlines(compute_mean_speedup(pairs), y - 0.28, y + 0.28, color="black", zorder=3)
        labels.append(f"{name}\n{format_ratio(compute_mean_speedup(pairs))}, n = {len(pairs)}")
    axes.axvline(1, color=style.MUTED, linewidth=0.8, linestyle="--")
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0.65), max(high, 1.55))
    for y, pairs in enumerate(comparison.pairs.values()):
        _label_outlier(axes, pairs, y)
    tick_multiples = (1, 1.5, 2, 3, 5, 7) if high / low < 20 else (1, 3)
    axes.xaxis.set_major_locator(LogLocator(subs=tick_multiples))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}" + TIMES)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.7)


def _label_outlier(axes: Axes, pairs: Sequence[CasePair], y: int) -> None:
    """Names the workload whose speedup is furthest from the median, if beyond _OUTLIER_RATIO."""
    center = median(pair.speedup for pair in pairs)
    distances = [abs(math.log(pair.speedup / center)) for pair in pairs]
    index = distances.index(max(distances))
    if len(pairs) < 3 or distances[index] < math.log(_OUTLIER_RATIO):
        return
    workloads = [pair.new.workload for pair in pairs]
    shown = {"left_rows", "right_rows", *find_varying_columns(workloads)}
    (label,) = format_workload_labels([omit(workloads[index], *workloads[index].keys() - shown)])
    x = pairs[index].speedup
    axes.annotate(
        label,
        (x, y + get_dodge_offset(index, len(pairs))),
        (x, y - 0.4),
        ha="right" if x**2 > math.prod(axes.get_xlim()) else "left",
        size="x-small",
        arrowprops={"arrowstyle": "-", "linewidth": 0.5, "color": style.MUTED},
    ).set_in_layout(False)


def find_size_plots(builds: Sequence[Build]) -> Iterator[Plot]:
    """Overlays the two builds' curves of the longest size sweep that they share."""
    for comparison in compare_builds(builds):
        pairs = [pair for pairs in comparison.series_pairs.values() for pair in pairs]
        sweeps = group_by(pairs, lambda pair: make_key(pair.new.workload, "right_rows"))
        sweep = max(sweeps.values(), key=lambda members: len(set(map(_get_size, members))))
        if len(set(map(_get_size, sweep))) > 1:
            shared = omit(sweep[0].new.workload, "right_rows", "threads")
            settings = {"machine": _format_label(comparison), **shared}
            data = [_make_record(pair.new.series_name, pair) for pair in sweep]
            yield Plot(settings, partial(_draw_sizes, sweep), data, 3.7, comparison.labels)


def _get_size(pair: CasePair) -> int:
    return int(pair.new.workload["right_rows"])


def _draw_sizes(sweep: Sequence[CasePair], figure: Figure) -> None:
    axes = figure.add_subplot(xlabel="right rows (log)")
    for name, members in group_by(sweep, lambda pair: pair.new.series_name).items():
        color, marker = style.get_style(name)
        pairs = sorted(members, key=_get_size)
        for side, line_style, fill, label in ((0, "--", "white", ""), (1, "-", color, name)):
            estimates = [pair[side].throughput for pair in pairs]
            axes.errorbar(
                list(map(_get_size, pairs)), [estimate.value for estimate in estimates],
                get_error_bars(estimates), color=color, marker=marker, mfc=fill,
                linestyle=line_style, label=label, elinewidth=0.8,
            )  # fmt: skip
    axes.plot([], [], "o--", color=style.MUTED, mfc="white", label="baseline")
    set_size_axis(axes, sorted(set(map(_get_size, sweep))))
    throughputs = [case.throughput.value for pair in sweep for case in pair]
    set_y_axis(axes, "input rows per second", throughputs)
    add_legend(figure)


def find_phase_plots(builds: Sequence[Build]) -> Iterator[Plot]:
    for comparison in compare_builds(builds):
        if changes := compute_phase_changes(comparison):
            data: list[Record] = [
                {"strategy": name, "phase": phase, "change": change}
                for name, phases in changes.items()
                for phase, change in phases.items()
            ]
            draw, height = partial(_draw_phase_changes, changes), 1.4 + 0.4 * len(changes)
            yield Plot(
                {"machine": _format_label(comparison)}, draw, data, height, comparison.labels
            )


def _draw_phase_changes(changes: dict[str, dict[str, float]], figure: Figure) -> None:
    """Stacks the phases that became slower to the right of 0, and the others to the left."""
    axes = figure.add_subplot(xlabel="time added or saved, as a share of the baseline's join")
    axes.use_sticky_edges = False
    for y, phases in enumerate(changes.values()):
        ends = {True: 0.0, False: 0.0}
        for phase, color in zip(columns.PHASE_NAMES, style.PHASE_COLORS, strict=True):
            change = phases[phase]
            axes.barh(y, change, 0.6, ends[change > 0], color=color, label=phase)
            ends[change > 0] += change
    axes.axvline(0, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:+.3g}%" if share else "0")
    axes.set_yticks(range(len(changes)), changes)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    axes.grid(visible=True, axis="x")
    add_legend(figure)
