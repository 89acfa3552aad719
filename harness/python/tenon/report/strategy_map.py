"""Plots the fastest strategy for each combination of right_rows and skew."""

from collections.abc import Iterator, Mapping
from functools import partial

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tenon.report import style
from tenon.report.cases import Build, group_by, make_key, omit
from tenon.report.formatting import EQUIVALENT, format_count, format_interval, format_ratio
from tenon.report.plot import Plot, add_legend, make_record
from tenon.report.ranking import StrategyRanking, rank_strategies

_AXIS_COLUMNS = ("right_rows", "skew")
_CHARACTER_WIDTH = 0.6  # in font sizes
_AXIS_WIDTH_INCHES = 0.5
_MIN_CELL_POINTS = 40  # a narrower cell has no space for an interval
# The fill, the ratio's template and the legend label of a cell without a significant lead.
_UNDECIDED_STYLES = {
    "equivalent": ("#dfe3e8", "\N{ALMOST EQUAL TO}{}", f"\N{ALMOST EQUAL TO} {EQUIVALENT}"),
    "inconclusive": ("#f5f6f8", "{}?", "? inconclusive"),
}
Grid = Mapping[tuple[int, float], StrategyRanking]


def find_grids(build: Build) -> list[Grid]:
    """Groups rankings that differ only in right_rows and skew into grids, largest first."""
    rankings = rank_strategies(case for case in build.cases if "skew" in case.workload)
    groups = group_by(rankings, lambda ranking: make_key(ranking.cases[0].workload, *_AXIS_COLUMNS))
    grids = [{_get_cell(ranking): ranking for ranking in members} for members in groups.values()]
    return sorted(grids, key=len, reverse=True)


def _get_cell(ranking: StrategyRanking) -> tuple[int, float]:
    workload = ranking.cases[0].workload
    return int(workload["right_rows"]), float(workload["skew"])


def get_grid_axes(grid: Grid) -> tuple[list[int], list[float]]:
    return sorted({size for size, _ in grid}), sorted({skew for _, skew in grid})


def find_plots(build: Build) -> Iterator[Plot]:
    for grid in find_grids(build):
        sizes, skews = get_grid_axes(grid)
        if len(sizes) > 1 and len(skews) > 1:
            cases = [case for ranking in grid.values() for case in ranking.cases]
            settings = {"machine": build.label, **omit(cases[0].workload, *_AXIS_COLUMNS)}
            data = [make_record(case, "seconds", case.seconds) for case in cases]
            yield Plot(settings, partial(_draw_map, grid), data, height=1.1 + 0.58 * len(skews))


def _draw_map(grid: Grid, figure: Figure) -> None:
    sizes, skews = get_grid_axes(grid)
    ticks = [list(map(format_count, sizes)), [f"{skew:g}" for skew in skews]]
    labels = ["right rows", "left skew (Zipf)"]
    width_points = 72 * (figure.get_figwidth() - _AXIS_WIDTH_INCHES)
    is_narrow = width_points / len(sizes) < _MIN_CELL_POINTS
    # A narrow map has its shorter axis horizontal, so that the names remain legible.
    x, y = (1, 0) if is_narrow and len(skews) < len(sizes) else (0, 1)
    axes = figure.add_subplot(xlabel=labels[x], ylabel=labels[y])
    for (size, skew), ranking in grid.items():
        cell = sizes.index(size), skews.index(skew)
        cell_points = width_points / len(ticks[x])
        _draw_cell(axes, cell[x], cell[y], ranking, cell_points, show_interval=not is_narrow)
    winners = {item.winner.series_name for item in grid.values() if item.verdict.is_different}
    for name in sorted(winners, key=style.get_series_order):
        axes.plot([], [], "s", color=style.get_style(name).color, alpha=0.6, label=name)
    for outcome, (fill, _, label) in _UNDECIDED_STYLES.items():
        if any(ranking.verdict.outcome == outcome for ranking in grid.values()):
            axes.plot([], [], "s", color=fill, markeredgecolor="#c5ccd6", label=label)
    axes.set(xlim=(-0.5, len(ticks[x]) - 0.5), ylim=(-0.5, len(ticks[y]) - 0.5))
    axes.set_xticks(range(len(ticks[x])), ticks[x])
    axes.set_yticks(range(len(ticks[y])), ticks[y])
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    add_legend(figure)


def _draw_cell(
    axes: Axes, x: int, y: int, ranking: StrategyRanking, cell_points: float, *, show_interval: bool
) -> None:
    name, verdict = ranking.winner.series_name, ranking.verdict
    opacity = min(0.25 + 0.35 * (ranking.margin - 1), 0.65)
    fill, ratio = to_rgba(style.get_style(name).color, opacity), format_ratio(ranking.margin)
    if verdict.outcome in _UNDECIDED_STYLES:
        color, template, _ = _UNDECIDED_STYLES[verdict.outcome]
        fill, ratio = to_rgba(color), template.format(ratio)
    axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white", lw=1))
    lines = [(name, 0.85, "normal"), (ratio, 1, "bold" if verdict.is_different else "normal")]
    if show_interval:
        lines.append((format_interval(verdict), 0.7, "normal"))
    for index, (text, scale, weight) in enumerate(lines):
        size = min(
            scale * rcParams["font.size"], cell_points / (_CHARACTER_WIDTH * (len(text) + 1))
        )
        offset = 0.8 * (0.5 - (index + 0.5) / len(lines))
        axes.text(x, y + offset, text, ha="center", va="center", size=size, weight=weight)
