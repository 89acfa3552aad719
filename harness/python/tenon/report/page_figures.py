"""Selects the page's figures and renders them in parallel."""

import gc
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tenon.report.cases import Build, group_by
from tenon.report.figures import CHARTS
from tenon.report.plot import Plot, save_for_page

_MAX_FIGURES_PER_BUILD = 4
_MAX_FIGURES_PER_CHART = 8  # but at least one for each build
_MAX_WORKERS = 8


class PageFigure(NamedTuple):
    chart_name: str
    plot: Plot
    path_stem: Path


def select_figures(builds: Sequence[Build], directory: Path) -> Iterator[PageFigure]:
    for name, chart in CHARTS.items():
        plots = chart.find_plots(builds)
        by_build = group_by(plots, lambda plot: plot.settings["machine"]).values()
        limit = min(max(_MAX_FIGURES_PER_CHART // (len(by_build) or 1), 1), _MAX_FIGURES_PER_BUILD)
        selected = {id(plot) for build_plots in by_build for plot in build_plots[:limit]}
        for number, plot in enumerate((plot for plot in plots if id(plot) in selected), start=1):
            yield PageFigure(name, plot, directory / f"{name}-{number}")


_worker_figures: list[PageFigure] = []


def save_figures(figures: Sequence[PageFigure]) -> None:
    """The workers are forked, since a plot cannot be pickled and matplotlib is slow to import."""
    worker_count = max(1, min(os.cpu_count() or 1, len(figures), _MAX_WORKERS))
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(worker_count, context, _initialize_worker, (figures,)) as pool:
        list(pool.map(_save_figure, range(len(figures))))


def _initialize_worker(figures: Sequence[PageFigure]) -> None:
    _worker_figures.extend(figures)
    gc.freeze()  # a full collection would write to inherited objects and trigger copy-on-write


def _save_figure(index: int) -> None:
    chart_name, plot, path_stem = _worker_figures[index]
    save_for_page(plot, CHARTS[chart_name].title, path_stem)
