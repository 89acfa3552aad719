"""Plots each strategy's time against its roofline, by size and by phase."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from tenon.report import columns, style
from tenon.report.cases import Build, Case
from tenon.report.formatting import format_column_name, format_count
from tenon.report.plot import Plot, Record, add_legend, get_error_bars, mark_caches, set_size_axis
from tenon.report.roofline import Bound, find_cache_boundaries, get_join_bound, get_phase_bounds
from tenon.report.sweeps import find_sweeps

_MIN_PHASE_SHARE = 0.03  # of the join's time; a phase that is shorter at every size is omitted
_MAX_LABELLED_SIZES = 6


def find_plots(build: Build) -> Iterator[Plot]:
    cases = [case for case in build.cases if get_join_bound(case).roofline_seconds]
    for sweep in find_sweeps(cases, "right_rows"):
        rows = [
            sorted(series.cases.values(), key=_get_size)
            for series in sweep.series
            if not series.variant_index
        ]
        if any(row[0].is_explicit_strategy for row in rows):
            rows = [row for row in rows if row[0].series_name != "auto"]  # it repeats one of them
        data = [record for row in rows for case in row for record in _make_records(case)]
        draw = partial(_draw_rooflines, build, list(map(int, sweep.x_values)), rows)
        yield Plot({"machine": build.label, **sweep.settings}, draw, data, 1 + 1.15 * len(rows))


def _get_size(case: Case) -> int:
    return int(case.workload["right_rows"])


def _make_records(case: Case) -> Iterator[Record]:
    for bound in (get_join_bound(case), *get_phase_bounds(case).values()):
        fields = bound._asdict()
        yield {**case.settings, "phase": fields.pop("name"), **fields}


def _draw_rooflines(
    build: Build, sizes: Sequence[int], rows: Sequence[Sequence[Case]], figure: Figure
) -> None:
    grid = figure.subplots(len(rows), 2, sharex="col", squeeze=False)
    for (curve_axes, phase_axes), cases in zip(grid, rows, strict=True):
        _draw_curves(curve_axes, cases)
        set_size_axis(curve_axes, sizes, _MAX_LABELLED_SIZES)
        mark_caches(curve_axes, find_cache_boundaries(build, cases))
        _draw_phase_grid(phase_axes, cases, sizes)
    for axes, title in zip(grid[0], ("ns per input row", "% of the limit"), strict=True):
        axes.set_title(title, loc="left", color=style.MUTED, pad=12)
    for axes in grid[-1]:
        axes.set_xlabel("right rows")
    legend_axes = grid[0][0]
    legend_axes.plot([], [], "-", color=style.MUTED, label="measured")
    legend_axes.plot([], [], "--", color=style.MUTED, label="roofline")
    for name, color in style.BOTTLENECK_COLORS.items():
        legend_axes.plot([], [], "s", color=color, label=format_column_name(name))
    add_legend(figure)


def _draw_curves(axes: Axes, cases: Sequence[Case]) -> None:
    color, marker = style.get_style(cases[0].series_name)
    sizes = list(map(_get_size, cases))
    factors = [1e9 / max(case.input_row_count, 1) for case in cases]
    times = [case.seconds.scale(factor) for case, factor in zip(cases, factors, strict=True)]
    measured = [time.value for time in times]
    bounds = [time * get_join_bound(case).share for case, time in zip(cases, measured, strict=True)]
    axes.errorbar(sizes, measured, get_error_bars(times), color=color, marker=marker, ms=3.5)
    axes.plot(sizes, bounds, "--", color=color, linewidth=1)
    axes.fill_between(sizes, bounds, measured, color=color, alpha=0.12, linewidth=0)
    axes.set_ylim(0, 1.15 * max(*measured, *bounds))
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.set_ylabel(cases[0].series_name, weight="bold")


def _draw_phase_grid(axes: Axes, cases: Sequence[Case], sizes: Sequence[int]) -> None:
    """Draws a cell for the join and for each phase at each size, coloured by its bottleneck."""
    bounds = [{"join": get_join_bound(case), **get_phase_bounds(case)} for case in cases]
    long_phases = {
        name
        for case_bounds in bounds
        for name, bound in case_bounds.items()
        if bound.seconds >= _MIN_PHASE_SHARE * case_bounds["join"].seconds
    }
    names = [name for name in ("join", *columns.PHASE_NAMES) if name in long_phases]
    for case, case_bounds in zip(cases, bounds, strict=True):
        for y, name in enumerate(names):
            if name in case_bounds:
                _draw_cell(axes, sizes.index(_get_size(case)), y, case_bounds[name])
    axes.set(xlim=(-0.5, len(sizes) - 0.5), ylim=(len(names) - 0.5, -0.5))
    step = -(-len(sizes) // _MAX_LABELLED_SIZES)
    axes.set_xticks(range(0, len(sizes), step), map(format_count, sizes[::step]))
    axes.set_yticks(range(len(names)), names, size="small")
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)


def _draw_cell(axes: Axes, x: int, y: int, bound: Bound) -> None:
    color = style.BOTTLENECK_COLORS.get(bound.bottleneck, "white")
    axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=color, edgecolor="white"))
    if bound.roofline_seconds:
        weight = "bold" if bound.name == "join" else None
        text = f"{100 * bound.share:.0f}"
        axes.text(x, y, text, ha="center", va="center_baseline", size="small", weight=weight)
