"""Plots one quantity against one swept column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from tenon.report import columns, style
from tenon.report.cases import Build, Case
from tenon.report.plot import (
    Plot,
    add_legend,
    get_error_bars,
    make_record,
    mark_caches,
    set_size_axis,
)
from tenon.report.roofline import find_cache_boundaries, get_cache_sizes
from tenon.report.statistics import Estimate
from tenon.report.sweeps import Series, Sweep, find_sweeps

# Beyond this ratio between values, a linear axis would flatten the smaller ones.
_LOG_SCALE_RATIO = 30
_ROW_NUMBER_BYTES = 4


class Quantity(NamedTuple):
    label: str
    measure: Callable[[Case, Series], Estimate | None]
    reference_y: float | None = None  # drawn as a horizontal line


def _estimate_speedup(baseline_x: str, case: Case, series: Series) -> Estimate | None:
    if (baseline := series.cases.get(baseline_x)) is None:
        return None
    if baseline is case:
        return Estimate(1, 1, 1)
    return case.compare_with(baseline).speedup


THROUGHPUT = Quantity("input rows per second", lambda case, _: case.throughput)
MEMORY = Quantity("peak bytes, output included", lambda case, _: case.get_metric("peak_bytes"))
TASK_SHARE = Quantity(
    "largest task's share of the work", lambda case, _: case.get_metric("largest_task_share")
)
THREAD_SPEEDUP = Quantity("speed-up over one thread", partial(_estimate_speedup, "1"))
ISA_SPEEDUP = Quantity("speed-up over scalar", partial(_estimate_speedup, "scalar"), reference_y=1)

_Trace = tuple[Series, dict[str, Estimate]]


@dataclass(frozen=True)
class SweepChart:
    """A line chart if `axis` is a numeric column, else a bar chart."""

    axis: str
    x_label: str
    quantity: Quantity = THROUGHPUT

    def __call__(self, build: Build) -> Iterator[Plot]:
        for sweep in find_sweeps(build.cases, self.axis):
            traces = [(series, self._get_estimates(series)) for series in sweep.series]
            traces = [(series, estimates) for series, estimates in traces if estimates]
            data = [
                make_record(series.cases[x_value], self.quantity.label, estimate)
                for series, estimates in traces
                for x_value, estimate in estimates.items()
            ]
            if traces:
                draw = partial(self._draw, build, sweep, traces)
                yield Plot({"machine": build.label, **sweep.settings}, draw, data, height=3.7)

    def _get_estimates(self, series: Series) -> dict[str, Estimate]:
        x_values = sorted(series.cases, key=style.get_x_order)
        measure = self.quantity.measure
        return {x: estimate for x in x_values if (estimate := measure(series.cases[x], series))}

    def _draw(self, build: Build, sweep: Sweep, traces: Sequence[_Trace], figure: Figure) -> None:
        axes = figure.add_subplot(xlabel=self.x_label)
        is_numeric = self.axis in columns.NUMERIC
        if is_numeric:
            _draw_lines(axes, traces)
        else:
            _draw_bars(axes, traces, sweep.x_values)
        if self.axis == "right_rows":
            set_size_axis(axes, [int(x_value) for x_value in sweep.x_values])
            _mark_caches(axes, build, sweep)
        if self.axis == "threads":
            _set_thread_axis(axes, [int(x_value) for x_value in sweep.x_values])
        if self.quantity.reference_y:
            axes.axhline(self.quantity.reference_y, color=style.MUTED, linewidth=0.8)
        values = [estimate.value for _, estimates in traces for estimate in estimates.values()]
        set_y_axis(axes, self.quantity.label, values, allow_log=is_numeric)
        add_legend(figure)


def set_y_axis(axes: Axes, label: str, values: Sequence[float], allow_log: bool = True) -> None:
    if allow_log and 0 < min(values) < max(values) / _LOG_SCALE_RATIO:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_minor_formatter(NullFormatter())
        label += " (log)"
    else:
        axes.set_ylim(0, axes.dataLim.y1 * 1.1 or 1)
    axes.set_ylabel(label)
    axes.yaxis.set_major_formatter(EngFormatter(sep="") if max(values) > 1000 else "{x:g}")


def _set_thread_axis(axes: Axes, thread_counts: Sequence[int]) -> None:
    limits = [1, thread_counts[-1]]
    axes.plot(limits, limits, ":", color=style.MUTED, label="linear")
    axes.set_xticks([count for count in thread_counts if count == 1 or count * 16 >= limits[1]])


def _mark_caches(axes: Axes, build: Build, sweep: Sweep) -> None:
    """Marks where one strategy's table exceeds each cache. Prefers the unpartitioned hash table."""
    for series in sorted(sweep.series, key=lambda series: series.name != "broadcast"):
        if any(case.get_metric("table_bytes") for case in series.cases.values()):
            mark_caches(axes, find_cache_boundaries(build, series.cases.values()))
            axes.plot([], [], ":", color=style.MUTED, label=f"{series.name}'s table")
            return
    # Without `table_bytes`, the keys and row numbers are a lower bound of the table's size.
    if key_bytes := {"32": 4, "64": 8}.get(sweep.settings.get("keys", "")[-2:]):
        row_bytes = key_bytes + _ROW_NUMBER_BYTES
        mark_caches(
            axes, ((name, size / row_bytes) for name, size in get_cache_sizes(build).items())
        )


def _draw_lines(axes: Axes, traces: Sequence[_Trace]) -> None:
    for series, estimates in traces:
        color, marker = style.get_style(series.name)
        axes.errorbar(
            [float(x_value) for x_value in estimates],
            [estimate.value for estimate in estimates.values()],
            yerr=get_error_bars(list(estimates.values())),
            label=series.label,
            color=color,
            marker=marker,
            markerfacecolor="white" if series.variant_index else color,
            linestyle=style.LINE_STYLES[series.variant_index % len(style.LINE_STYLES)],
            elinewidth=0.8,
            capsize=2,
        )


def _draw_bars(axes: Axes, traces: Sequence[_Trace], categories: Sequence[str]) -> None:
    width = 0.8 / max(len(traces), 2)
    for index, (series, estimates) in enumerate(traces):
        offset = (index - (len(traces) - 1) / 2) * width
        axes.bar(
            [categories.index(name) + offset for name in estimates],
            [estimate.value for estimate in estimates.values()],
            width,
            yerr=get_error_bars(list(estimates.values())),
            label=series.label,
            color=style.get_style(series.name).color,
            hatch=style.HATCHES[series.variant_index % len(style.HATCHES)],
            edgecolor="white",
            error_kw={"elinewidth": 0.8},
        )
    axes.set_xticks(range(len(categories)), categories)
