"""Plots the times of workloads that differ in size and join type, one row per workload."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from matplotlib.figure import Figure

from tenon.report import plot, style
from tenon.report.cases import Build, Case, group_by, make_key, omit
from tenon.report.formatting import format_settings, format_sizes, format_workload_labels
from tenon.report.plot import Plot, make_record, wrap_label
from tenon.report.ranking import rank_by_workload
from tenon.report.results import Settings
from tenon.report.statistics import Estimate

_DETAIL_COLUMNS = ("join_type", "output", "payload")
_LABEL_COLUMNS = ("workload", "left_rows", "right_rows", *_DETAIL_COLUMNS)
_Rows = Sequence[Sequence[Case]]


class _Metric(NamedTuple):
    name: str
    measure: Callable[[Case], Estimate]
    unit: str
    factor: float


_TOTAL_TIME = _Metric("seconds", attrgetter("seconds"), "milliseconds", 1e3)
_ROW_TIME = _Metric("seconds per row", attrgetter("seconds_per_row"), "nanoseconds per row", 1e9)


def find_range_plots(build: Build) -> Iterator[Plot]:
    return _find_plots(
        build, lambda name: name not in ("equi", "star") and not name.startswith("h2o")
    )


def find_h2o_plots(build: Build) -> Iterator[Plot]:
    return _find_plots(build, lambda name: name.startswith("h2o"))


def find_cliff_plots(build: Build) -> Iterator[Plot]:
    """Keeps the suite's order, in which related inputs are adjacent."""
    tenon_cases = [case for case in build.cases if case.is_tenon]
    if len(tenon_cases) < len(build.cases) and len({case.series_name for case in tenon_cases}) == 1:
        return  # results of tenon-peers, which the cliffs-peers chart shows
    for members in group_by(tenon_cases, lambda case: make_key(case.resources)).values():
        rows = rank_by_workload(members)
        labels = format_workload_labels([row[0].workload for row in rows])
        settings = {"machine": build.label, **members[0].resources}
        yield _make_plot(settings, rows, list(map(wrap_label, labels)), _ROW_TIME)


def _find_plots(build: Build, accepts_workload: Callable[[str], bool]) -> Iterator[Plot]:
    cases = (case for case in build.cases if accepts_workload(case.workload["workload"]))
    for members in group_by(cases, lambda case: make_key(case.workload, *_LABEL_COLUMNS)).values():
        rows = rank_by_workload(members)
        rows.sort(key=lambda row: (row[0].workload["workload"], row[0].input_row_count))
        settings = {"machine": build.label, **omit(members[0].workload, *_LABEL_COLUMNS)}
        labels = [_format_label(row[0].workload) for row in rows]
        yield _make_plot(settings, rows, labels, _TOTAL_TIME)


def _format_label(workload: Settings) -> str:
    details = {name: workload[name] for name in _DETAIL_COLUMNS if name in workload}
    return f"{workload['workload']}, {format_sizes(workload)}\n{format_settings(details)}"


def _make_plot(settings: Settings, rows: _Rows, labels: Sequence[str], metric: _Metric) -> Plot:
    data = [make_record(case, metric.name, metric.measure(case)) for row in rows for case in row]
    draw = partial(_draw_rows, rows, labels, metric)
    return Plot(settings, draw, data, height=1.4 + 0.3 * len(rows))


def _draw_rows(rows: _Rows, labels: Sequence[str], metric: _Metric, figure: Figure) -> None:
    axes = figure.add_subplot(xlabel=f"{metric.unit} (log)")
    indexed_cases = [(index, case) for index, row in enumerate(rows) for case in row]
    by_series = group_by(indexed_cases, lambda item: item[1].series_name)
    for rank, name in enumerate(sorted(by_series, key=style.get_series_order)):
        color, marker = style.get_style(name)
        offset = plot.get_dodge_offset(rank, len(by_series))
        dots = [(y + offset, metric.measure(c).scale(metric.factor)) for y, c in by_series[name]]
        plot.draw_dots(axes, dots, fmt=marker, color=color, label=name)
    plot.set_dot_plot_axes(axes, labels)
    plot.add_legend(figure)
