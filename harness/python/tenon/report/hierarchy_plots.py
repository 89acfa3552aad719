"""Plots the machine profile: bandwidth, random access rate and latency at each memory level."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from tenon.report import columns, style
from tenon.report.cases import Build, group_by
from tenon.report.csv_reader import parse_number_list
from tenon.report.formatting import format_setting
from tenon.report.plot import Plot, Record, add_legend, get_error_bars
from tenon.report.statistics import Estimate


class _Curve(NamedTuple):
    panel: str
    factor: float
    color: str
    label: str = ""


class _Point(NamedTuple):
    column: str
    level: str
    threads: str
    spread: Estimate  # the median, minimum and maximum


_BANDWIDTH_PANEL = "bandwidth, GB/s"
_CURVES = {
    "read_bandwidths": _Curve(_BANDWIDTH_PANEL, 1e-9, "#332288", "read"),
    "write_bandwidths": _Curve(_BANDWIDTH_PANEL, 1e-9, "#CC6677", "write"),
    "copy_bandwidths": _Curve(_BANDWIDTH_PANEL, 1e-9, "#44AA99", "copy"),
    "random_access_rates": _Curve("random accesses per ns", 1e-9, "#27313f"),
    "access_latencies": _Curve("latency, ns", 1e9, "#27313f"),
}
_LEVELS = (*columns.CACHES, "memory")


def find_plots(build: Build) -> Iterator[Plot]:
    if points := list(_read_points(build)):
        data: list[Record] = [
            {"quantity": column, "level": level, "threads": threads, **spread._asdict()}
            for column, level, threads, spread in points
        ]
        yield Plot({"machine": build.label}, partial(_draw_hierarchy, points), data, height=3.2)


def _read_points(build: Build) -> Iterator[_Point]:
    for column in _CURVES:
        text = next((row.metadata[column] for row in build.rows if column in row.metadata), "")
        for key, values in parse_number_list(column, text).items():
            level, _, threads = key.partition("@")
            if level in _LEVELS and threads.isdecimal() and all(values):
                yield _Point(column, level, threads, Estimate(values[0], min(values), max(values)))


def _draw_hierarchy(points: Sequence[_Point], figure: Figure) -> None:
    levels = [level for level in _LEVELS if any(point.level == level for point in points)]
    panels = group_by(points, lambda point: _CURVES[point.column].panel)
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, members) in zip(grid, panels.items(), strict=True):
        for curve_points in group_by(members, lambda point: (point.column, point.threads)).values():
            _draw_curve(axes, curve_points, levels)
        axes.set(yscale="log", xlim=(-0.4, len(levels) - 0.6))
        axes.set_title(title, loc="left", color=style.MUTED, size="small")
        axes.set_xticks(range(len(levels)), levels, size="small")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    for column in dict.fromkeys(point.column for point in points):
        grid[0].plot([], [], "s", color=_CURVES[column].color, label=_CURVES[column].label)
    for threads in dict.fromkeys(point.threads for point in points):
        label = format_setting("threads", threads)
        grid[0].plot([], [], color=style.MUTED, linestyle=_get_line_style(threads), label=label)
    add_legend(figure)


def _get_line_style(threads: str) -> str:
    return "--" if threads == "1" else "-"


def _draw_curve(axes: Axes, points: Sequence[_Point], levels: Sequence[str]) -> None:
    curve, threads = _CURVES[points[0].column], points[0].threads
    spreads = [point.spread.scale(curve.factor) for point in points]
    axes.errorbar(
        [levels.index(point.level) for point in points],
        [spread.value for spread in spreads],
        get_error_bars(spreads),
        color=curve.color,
        linestyle=_get_line_style(threads),
        linewidth=1.1,
        marker="o",
        markersize=3.5,
        markerfacecolor="white" if threads == "1" else curve.color,
    )
