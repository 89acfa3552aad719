"""Plots phase times, and peak memory against throughput, with one panel per workload."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from tenon.report import columns, style
from tenon.report.cases import Build, Case, group_by, make_key, omit
from tenon.report.formatting import format_method, format_setting
from tenon.report.plot import Plot, Record, add_legend, draw_dots, get_error_bars, make_record
from tenon.report.ranking import rank_by_workload
from tenon.report.sweep_plots import set_y_axis

_Panels = Sequence[Sequence[Case]]


def _find_plots(
    metric_columns: Sequence[str], draw: Callable[[_Panels, Figure], None], build: Build
) -> Iterator[Plot]:
    """Plots workloads that differ only in right_rows, at its minimum, median and maximum."""
    cases = [case for case in build.cases if any(map(case.get_metric, metric_columns))]
    sweeps = [
        rank_by_workload(sorted(members, key=lambda case: case.input_row_count))
        for members in group_by(cases, lambda case: make_key(case.workload, "right_rows")).values()
    ]
    sweeps.sort(key=lambda sweep: (len(sweep), sweep[-1][0].input_row_count), reverse=True)
    for sweep in sweeps:
        indices = sorted({0, len(sweep) // 2, len(sweep) - 1})
        panels = [sweep[index] for index in indices]
        for panel in panels:
            panel.sort(key=lambda case: style.get_series_order(case.series_name))
        settings = {"machine": build.label, **omit(panels[0][0].workload, "right_rows")}
        cases = [case for panel in panels for case in panel]
        data = [record for case in cases for record in _make_records(case, metric_columns)]
        yield Plot(settings, partial(draw, panels), data, height=3.7)


def _make_records(case: Case, metric_columns: Sequence[str]) -> Iterator[Record]:
    yield make_record(case, "seconds", case.seconds)
    for column in metric_columns:
        if estimate := case.get_metric(column):
            yield make_record(case, column, estimate)


def _format_title(panel: Sequence[Case]) -> str:
    return format_setting("right_rows", panel[0].workload["right_rows"])


def _draw_phases(panels: _Panels, figure: Figure) -> None:
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, panel in zip(grid, panels, strict=True):
        _stack_phases(axes, panel)
        axes.set_title(_format_title(panel), loc="left", color=style.MUTED)
        axes.set_yticks(range(len(panel)), [format_method(case, [case]) for case in panel])
        axes.invert_yaxis()
        axes.grid(visible=False, axis="y")
        axes.grid(visible=True, axis="x")
    grid[-1].set(xlabel="milliseconds", xlim=(0, None))
    add_legend(figure)


def _stack_phases(axes: Axes, panel: Sequence[Case]) -> None:
    rows, ends = range(len(panel)), [0.0] * len(panel)
    for phase, color in zip(columns.PHASES, style.PHASE_COLORS, strict=True):
        estimates = (case.get_metric(phase) for case in panel)
        durations = [estimate.value * 1e3 if estimate else 0 for estimate in estimates]
        axes.barh(rows, durations, 0.7, ends, color=color, label=phase.removesuffix("_seconds"))
        ends = [end + duration for end, duration in zip(ends, durations, strict=True)]
    totals = [(row, case.seconds.scale(1e3)) for row, case in enumerate(panel)]
    draw_dots(axes, totals, fmt="k|", label="whole join")
    axes.use_sticky_edges = False


def _draw_memory(panels: _Panels, figure: Figure) -> None:
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, panel in zip(grid, panels, strict=True):
        for case in panel:
            if peak := case.get_metric("peak_bytes"):
                color, marker = style.get_style(case.series_name)
                label = format_method(case, [case])
                axes.errorbar(
                    peak.value, case.throughput.value, get_error_bars([case.throughput]),
                    fmt=marker, color=color, label=label, elinewidth=0.8, capsize=2,
                )  # fmt: skip
        axes.set_title(_format_title(panel), color=style.MUTED)
        axes.set_xlim(0, axes.dataLim.x1 * 1.15 or 1)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        grid[0].update_datalim(axes.dataLim.get_points(), updatex=False)
    grid[len(grid) // 2].set_xlabel("peak bytes, output included")
    throughputs = [case.throughput.value for panel in panels for case in panel]
    set_y_axis(grid[0], "input rows per second", throughputs)
    add_legend(figure)


find_phase_plots = partial(_find_plots, columns.PHASES, _draw_phases)
find_memory_plots = partial(_find_plots, ["peak_bytes"], _draw_memory)
