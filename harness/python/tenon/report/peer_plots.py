"""Plots other systems' time or memory as a multiple of Tenon's, one row per workload."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tenon.report import plot, style
from tenon.report.cases import Build, Case, group_by, make_key
from tenon.report.formatting import TIMES, format_ratio, format_workload_labels
from tenon.report.plot import Plot, make_record, wrap_label
from tenon.report.ranking import rank_by_workload
from tenon.report.statistics import Estimate


class PeerComparison(NamedTuple):
    tenon: Case  # `auto` if it was measured, else the fastest strategy
    peers: Sequence[Case]  # the other systems on the same workload, fastest first


def compare_peers(cases: Iterable[Case]) -> Iterator[PeerComparison]:
    for ranked_cases in rank_by_workload(cases):
        strategies = [case for case in ranked_cases if case.is_tenon]
        peers = [case for case in ranked_cases if not case.is_tenon]
        if strategies and peers:
            tenon = min(strategies, key=lambda case: case.series_name != "auto")
            yield PeerComparison(tenon, peers)


@dataclass(frozen=True)
class PeerChart:
    column: str
    label: str
    min_value: float = 1e-9  # values are clamped to this, to avoid dividing by 0

    def __call__(self, build: Build) -> Iterator[Plot]:
        measured = (c for c in build.cases if self.column == "seconds" or c.get_metric(self.column))
        groups = group_by(compare_peers(measured), lambda row: make_key(row.tenon.resources))
        for rows in groups.values():
            cases = (case for row in rows for case in (row.tenon, *row.peers))
            data = [make_record(case, self.column, self._get_estimate(case)) for case in cases]
            settings = {"machine": build.label, **rows[0].tenon.resources}
            yield Plot(settings, partial(self._draw, rows), data, height=2 + 0.3 * len(rows))

    def _get_estimate(self, case: Case) -> Estimate:
        estimate = case.get_metric(self.column) or case.seconds
        return Estimate(*(max(value, self.min_value) for value in estimate))

    def _draw(self, rows: Sequence[PeerComparison], figure: Figure) -> None:
        axes = figure.add_subplot(xlabel=f"{self.label} as a multiple of Tenon's")
        axes.axvline(1, color="black", linewidth=1)
        ratios = [
            (index, case, self._get_estimate(case).scale(1 / self._get_estimate(row.tenon).value))
            for index, row in enumerate(rows)
            for case in row.peers
        ]
        _draw_ratios(axes, ratios)
        plot.set_dot_plot_axes(axes, _format_labels([row.tenon for row in rows]), TIMES)
        by_row = group_by(ratios, lambda item: item[0]).values()
        min_ratios = [format_ratio(min(ratio.value for *_, ratio in row)) for row in by_row]
        right_axis = axes.secondary_yaxis("right", ylabel="the best of them")
        right_axis.set_ticks(range(len(rows)), min_ratios)
        plot.add_legend(figure)


def _draw_ratios(axes: Axes, ratios: Sequence[tuple[int, Case, Estimate]]) -> None:
    """Uses one style per system, with hollow markers for its non-default strategies."""
    systems = sorted({case.method["system"] for _, case, _ in ratios})
    for name, members in sorted(group_by(ratios, lambda item: item[1].series_name).items()):
        system = members[0][1].method["system"]
        color, marker = style.get_style(system)
        offset = plot.get_dodge_offset(systems.index(system), len(systems))
        dots = [(row_index + offset, ratio) for row_index, _, ratio in members]
        fill = color if name == system else "white"
        plot.draw_dots(axes, dots, fmt=marker, color=color, markerfacecolor=fill, label=name)


def _format_labels(cases: Sequence[Case]) -> list[str]:
    labels = format_workload_labels([case.workload for case in cases])
    return [
        wrap_label(label if case.series_name == "auto" else f"{label}, against {case.series_name}")
        for label, case in zip(labels, cases, strict=True)
    ]
