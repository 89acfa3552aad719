"""Finds parameter sweeps: sets of cases that differ in one column, and so share a figure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tenon.report import columns, style
from tenon.report.cases import Case, group_by, make_key, omit
from tenon.report.formatting import format_method
from tenon.report.results import Settings


class Series(NamedTuple):
    """One method's cases, by x-axis value."""

    label: str
    name: str
    variant_index: int  # among the series with this `name`
    cases: Mapping[str, Case]


class Sweep(NamedTuple):
    settings: Settings
    series: Sequence[Series]

    @property
    def x_values(self) -> list[str]:
        values = {x_value for series in self.series for x_value in series.cases}
        return sorted(values, key=style.get_x_order)

    @property
    def cases(self) -> list[Case]:
        return [case for series in self.series for case in series.cases.values()]


def find_sweeps(cases: Iterable[Case], axis: str) -> list[Sweep]:
    """Returns the sweeps in which a method has at least two x values, longest first."""
    on_axis = (case for case in cases if axis in case.settings)
    sweeps = [
        Sweep(omit(members[0].workload, axis), series)
        for members in group_by(on_axis, lambda case: make_key(case.workload, axis)).values()
        if (series := list(_group_into_series(members, axis)))
    ]
    if axis == "skew_handling":  # it has the largest effect under the highest load imbalance
        return sorted(sweeps, key=_get_imbalance, reverse=True)
    return sorted(sweeps, key=_get_extent, reverse=True)


def _get_imbalance(sweep: Sweep) -> tuple[float, float]:
    max_task_share = max(case.largest_task_share for case in sweep.cases)
    return max_task_share, float(sweep.settings.get("skew", 0))


def _get_extent(sweep: Sweep) -> tuple[int, int]:
    return len(sweep.x_values), max(case.input_row_count for case in sweep.cases)


def _get_x_value(case: Case, axis: str) -> str:
    if axis == "skew_handling" and "salt" in case.method:
        return f"salt {case.method['salt']}"
    return case.settings[axis]


def _group_into_series(cases: Sequence[Case], axis: str) -> Iterator[Series]:
    ignored = (axis, "salt") if axis == "skew_handling" else (axis,)
    methods = list(group_by(cases, lambda case: make_key(case.method, *ignored)).values())
    if all(len(method) == 1 for method in methods):
        return
    methods.sort(key=lambda method: (method[0].override_count, -len(method)))
    variants_by_name = group_by(methods, lambda method: method[0].series_name)
    for name in sorted(variants_by_name, key=style.get_series_order):
        variants = [method for method in variants_by_name[name] if len(method) > 1]
        if axis not in columns.METHOD:
            # Keep single points only if no variant is swept. A variant with fewer points than the
            # first belongs to another suite's sweep.
            variants = variants or variants_by_name[name]
            variants = [method for method in variants if len(method) >= len(variants[0])]
        for index, method in enumerate(variants):
            label = format_method(method[0], [other[0] for other in variants], ignored)
            yield Series(label, name, index, {_get_x_value(case, axis): case for case in method})
