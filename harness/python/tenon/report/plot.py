"""The `Plot` type, axis helpers shared by all charts, and figure export."""

import csv
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from tenon.report import style
from tenon.report.cases import Case
from tenon.report.csv_reader import escape_formula
from tenon.report.formatting import format_count, format_settings
from tenon.report.results import Settings
from tenon.report.statistics import Estimate

Record = Mapping[str, str | float]

_PAGE_WIDTH_INCHES = 6.6


@dataclass(frozen=True)
class Plot:
    settings: Settings  # equal for all data points
    draw: Callable[[Figure], None]
    data: Sequence[Record]
    height: float = 4.0  # inches, on the page
    compared_labels: Sequence[str] = ()  # of the builds, if the plot compares several

    @property
    def caption(self) -> str:
        shared = {name: value for name, value in self.settings.items() if name != "machine"}
        return ": ".join(filter(None, (self.settings["machine"], format_settings(shared))))


def make_record(case: Case, quantity: str, estimate: Estimate) -> Record:
    return {**case.settings, "quantity": quantity, **estimate._asdict()}


def get_error_bars(estimates: Sequence[Estimate]) -> list[tuple[float, ...]]:
    """Returns the distances to the lower and to the upper bounds, as matplotlib's `yerr`."""
    return list(zip(*((value - low, high - value) for value, low, high in estimates), strict=True))


def wrap_label(label: str) -> str:
    """Wraps a y-axis label to at most two lines."""
    return textwrap.fill(label, 56, max_lines=2)


def add_legend(figure: Figure) -> None:
    """Adds a legend of the distinct labels below the axes, in as many columns as fit."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    line_length = figure.get_figwidth() * 72 / (0.53 * rcParams["font.size"])
    ncols = max(1, int(line_length) // (max(map(len, entries), default=0) + 8))
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=ncols, handlelength=2.6
    )


def set_size_axis(axes: Axes, sizes: Sequence[int], max_tick_count: int = 9) -> None:
    axes.set_xscale("log" if sizes[0] else "symlog")
    ticks = sizes[:: -(-len(sizes) // max_tick_count)]
    axes.set_xticks(ticks, map(format_count, ticks))
    axes.xaxis.set_minor_locator(NullLocator())


def mark_caches(axes: Axes, boundaries: Iterable[tuple[str, float]]) -> None:
    """Draws a labelled vertical line for each (cache name, x) within the x limits."""
    low, high = axes.get_xlim()
    transform = axes.get_xaxis_transform()
    for name, x in boundaries:
        if low < x < high:
            axes.axvline(x, color=style.MUTED, linewidth=0.7, linestyle=(0, (1, 2)))
            axes.text(
                x, 1.01, name, transform=transform, ha="center", color=style.MUTED, size="small"
            )


def get_dodge_offset(index: int, count: int) -> float:
    """Returns the y offset of marker `index` of the `count` in a row, to avoid overlaps."""
    return 0.5 * ((index + 0.5) / count - 0.5)


def draw_dots(axes: Axes, dots: Sequence[tuple[float, Estimate]], **options: Any) -> None:
    """Draws one series of a dot plot from its (y, x) pairs."""
    y_values, estimates = zip(*dots, strict=True)
    x_values = [estimate.value for estimate in estimates]
    axes.errorbar(x_values, y_values, xerr=get_error_bars(estimates), elinewidth=0.8, **options)


def set_dot_plot_axes(axes: Axes, row_labels: Sequence[str], unit: str = "") -> None:
    """Labels the rows and sets a log x axis. Reads the x limits, so call it after drawing."""
    axes.set_yticks(range(len(row_labels)), row_labels, size="small")
    axes.set_ylim(len(row_labels) - 0.5, -0.5)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:g}" + unit)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(visible=True, axis="x")


def save_for_page(plot: Plot, title: str, path_stem: Path) -> None:
    """Saves `plot` with its title and caption, so that the file is self-explanatory."""
    caption = textwrap.wrap(plot.caption, 112)
    heading_height = 0.36 + 0.14 * len(caption)
    height = plot.height + heading_height
    with style.use_theme(9):
        figure = Figure(figsize=(_PAGE_WIDTH_INCHES, height))
        figure.set_layout_engine("constrained", rect=(0, 0, 1, plot.height / height))
        plot.draw(figure)
        figure.text(0.01, 1 - 0.05 / height, title, va="top", size=11, weight="bold")
        top = 1 - 0.28 / height
        figure.text(0.01, top, "\n".join(caption), va="top", size=7.5, color=style.MUTED)
        _save_all_formats(figure, path_stem)


def save_for_paper(plot: Plot, width: float, path_stem: Path) -> None:
    """Saves `plot` untitled and exactly `width` inches wide, and its data as a CSV file."""
    # Publishers require TrueType fonts. Embedding them is slow, so `save_for_page` does not.
    with style.use_theme(9 if width > 5 else 6.5), rc_context({"pdf.fonttype": 42}):
        height = plot.height * (width / _PAGE_WIDTH_INCHES) ** 0.6
        figure = Figure(figsize=(width, height), layout="constrained")
        plot.draw(figure)
        _save_all_formats(figure, path_stem)
    rows = [{"machine": plot.settings["machine"], **row} for row in plot.data]
    header = list(dict.fromkeys(name for row in rows for name in row))
    with Path(f"{path_stem}.data.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(escape_formula, header))
        writer.writerows([escape_formula(row.get(name, "")) for name in header] for row in rows)


def _save_all_formats(figure: Figure, path_stem: Path) -> None:
    for extension in ("svg", "png", "pdf"):
        figure.savefig(f"{path_stem}.{extension}")
        figure.set_layout_engine(None)  # reuse the first layout for the other formats
