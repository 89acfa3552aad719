"""Plots and describes the time of a join against its memory, under falling memory limits."""

from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from tenon.report import style
from tenon.report.cases import Build, Case
from tenon.report.formatting import format_verdict
from tenon.report.plot import Plot, add_legend, get_error_bars, make_record
from tenon.report.sweep_plots import set_y_axis
from tenon.report.sweeps import Series, Sweep, find_sweeps

_NO_LIMIT = "0"
_format_bytes = EngFormatter("B", places=0)


def _get_peak_bytes(case: Case) -> float:
    return estimate.value if (estimate := case.get_metric("peak_bytes")) else 0


def _list_cases(series: Series) -> list[Case]:
    """Returns the cases with a recorded peak, by ascending limit, and last the one without."""
    limits = sorted(series.cases, key=lambda limit: (limit == _NO_LIMIT, int(limit)))
    return [series.cases[limit] for limit in limits if _get_peak_bytes(series.cases[limit])]


def find_limit_sweeps(build: Build) -> Iterator[Sweep]:
    for sweep in find_sweeps(build.cases, "memory_limit"):
        if series := [series for series in sweep.series if len(_list_cases(series)) > 1]:
            yield Sweep(sweep.settings, series)


def find_plots(build: Build) -> Iterator[Plot]:
    for sweep in find_limit_sweeps(build):
        data = [
            make_record(case, quantity, estimate)
            for series in sweep.series
            for case in _list_cases(series)
            for quantity in ("seconds", "peak_bytes")
            if (estimate := case.seconds if quantity == "seconds" else case.get_metric(quantity))
        ]
        yield Plot({"machine": build.label, **sweep.settings}, partial(_draw, sweep), data, 3.7)


def _draw(sweep: Sweep, figure: Figure) -> None:
    axes = figure.add_subplot(xlabel="peak memory, output included (log)", xscale="log")
    all_times = []
    for series in sweep.series:
        color, marker = style.get_style(series.name)
        cases = _list_cases(series)
        peaks, times = list(map(_get_peak_bytes, cases)), [case.seconds for case in cases]
        values = [time.value for time in times]
        axes.errorbar(
            peaks, values, get_error_bars(times), label=series.label, color=color, marker=marker,
            linestyle=style.LINE_STYLES[series.variant_index % len(style.LINE_STYLES)],
            elinewidth=0.8, capsize=2,
        )  # fmt: skip
        if cases[-1].method["memory_limit"] == _NO_LIMIT:
            axes.plot(
                peaks[-1], values[-1], "o", markersize=13, markerfacecolor="none",
                color=style.MUTED, label="no limit",
            )  # fmt: skip
        all_times += values
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else range(1, 10)))
    axes.xaxis.set_major_formatter(_format_bytes)
    axes.xaxis.set_minor_formatter(NullFormatter())
    set_y_axis(axes, "seconds", all_times)
    add_legend(figure)


def describe_series(series: Series) -> str:
    """Compares the lowest limit, and the lowest that at most doubles the time, with the highest."""
    *limited, baseline = _list_cases(series)
    cheap = next((case for case in limited if baseline.compute_speedup_over(case) <= 2), limited[0])
    changes = [
        f"in {_format_bytes(_get_peak_bytes(case))} it is "
        f"{format_verdict(case.compare_with(baseline))}"
        for case in ([cheap] if cheap is limited[0] else [cheap, limited[0]])
    ]
    peak = _format_bytes(_get_peak_bytes(baseline))
    is_limited = baseline.method["memory_limit"] != _NO_LIMIT
    condition = "under the highest limit" if is_limited else "without a limit"
    return f"{series.label} takes {peak} {condition}; {', and '.join(changes)}."
