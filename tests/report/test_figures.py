"""Tests the data, labels and selection of the figures."""

from itertools import product
from pathlib import Path

import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from tenon.report import page_figures
from tenon.report.figures import CHARTS
from tenon.report.style import BOTTLENECK_COLORS


def draw_figure(name, builds, width=6.6):
    (plot,) = CHARTS[name].find_plots(builds)
    plot.draw(figure := Figure(figsize=(width, 4)))
    return figure


def draw_chart(name, builds):
    return draw_figure(name, builds).axes[0]


def list_page_figures(load_builds):
    page_plots = page_figures.select_figures(load_builds, Path())
    plots = (figure.plot for figure in page_plots if figure.chart_name == "throughput-by-skew")
    return [(plot.settings["machine"], int(plot.settings["right_rows"])) for plot in plots]


def get_series(axes):
    return {bars.get_label(): bars.lines[0].get_xydata().tolist() for bars in axes.containers}


def get_texts(axes):
    return [text.get_text() for text in axes.texts]


def test_skew_charts_show_measured_values_in_order(load_builds):
    results = load_builds(
        {"skew": 2, "strategy": "broadcast", "seconds": 1, "peak_bytes": ""},
        {"skew": 10, "seconds": 2, "peak_bytes": 3000},
        {"skew": 2},
        {"skew": 10, "strategy": "broadcast", "status": "wrong"},
        {"skew": 10, "strategy": "nested_loop", "status": "skipped"},
        {"skew": 2, "system": "duckdb", "version": "9", "strategy": "", "peak_bytes": ""},
    )
    assert list(get_series(draw_chart("throughput-by-skew", results)).items()) == [
        ("radix", [[2, 8e6], [10, 2e6]]),
        ("broadcast", [[2, 4e6]]),
        ("duckdb", [[2, 8e6]]),
    ]
    assert get_series(draw_chart("memory-by-skew", results)) == {"radix": [[2, 1000], [10, 3000]]}


@pytest.mark.parametrize(
    ("name", "overrides", "expected"),
    [
        ("throughput-by-type", {"join_type": "left_anti"}, {"inner": 8e6, "left_anti": 4e6}),
        ("isa-gain", {"isa": "scalar"}, {"scalar": 1, "avx2": 2}),
        ("skew-remedies", {"skew_handling": "salt", "salt": 8}, {"salt 8": 4e6, "auto": 8e6}),
    ],
)
def test_bars_align_with_category_labels(load_builds, name, overrides, expected):
    axes = draw_chart(name, load_builds(overrides | {"seconds": 1}, {}))
    names = [label.get_text() for label in axes.get_xticklabels()]
    heights = [(names[round(bar.get_center()[0])], bar.get_height()) for bar in axes.patches]
    assert heights == list(expected.items())


def test_thread_scaling_is_relative_to_one_thread(load_builds):
    axes = draw_chart("thread-scaling", load_builds({}, {"threads": 1, "seconds": 0.75}))
    assert get_series(axes) == {"radix": [[1, 1], [2, 1.5]]}


def test_cache_marker_without_table_bytes_counts_keys_and_row_numbers(load_builds):
    axes = draw_chart("throughput-by-size", load_builds({}, {"right_rows": 1000}))
    assert [(text.get_text(), text.get_position()[0]) for text in axes.texts] == [("L2", 100_000)]


def test_phases_are_in_milliseconds(load_builds):
    axes = draw_chart("phases", load_builds({"probe_seconds": 0.25}))
    assert [bar.get_width() for bar in axes.patches] == [0, 0, 0, 0, 0, 250, 0]


def test_non_equi_workloads_share_a_figure_across_sizes(load_builds):
    results = load_builds(
        {},
        {"workload": "points", "strategy": "range", "seconds": 0.25},
        {"workload": "band", "strategy": "range", "right_rows": 1000},
        {"workload": "h2o_q3", "join_type": "left", "seconds": 2},
    )
    axes = draw_chart("ranges", results)
    assert get_series(axes) == {"range": [[500, 0], [250, 1]]}
    labels = [label.get_text().split(",")[0] for label in axes.get_yticklabels()]
    assert labels == ["band", "points"]
    assert get_series(draw_chart("h2o", results)) == {"radix": [[2000, 0]]}


def test_strategy_map_shows_verdicts_without_auto_or_overrides(load_builds):
    corner = {"right_rows": 10, "skew": 1}
    results = load_builds(
        {},
        {"strategy": "direct", "seconds": 0.25},
        {"strategy": "auto", "seconds": 0.1},
        {"skew_handling": "none", "seconds": 0.1},
        corner,
        corner | {"strategy": "direct", "seconds": 0.505},
    )
    assert get_texts(draw_chart("strategy-map", results)) == [
        *("direct", "2.00\xd7", "2.00 to 2.00"),
        *("radix", "\u22481.01\xd7", "1.01 to 1.01"),
    ]


def test_narrow_strategy_map_names_each_winner_within_its_cell(load_builds):
    cells = [{"right_rows": 10**power, "skew": skew} for power in range(8) for skew in (0, 1)]
    winners = (cell | {"strategy": "sort_merge", "seconds": 0.25, "spread": 0} for cell in cells)
    axes = draw_figure("strategy-map", load_builds(*cells, *winners), width=3.3).axes[0]
    assert get_texts(axes)[::2] == ["sort_merge"] * len(cells)
    assert all(text.endswith("?") for text in get_texts(axes)[1::2])
    assert axes.texts[0].get_window_extent().width < axes.patches[0].get_window_extent().width


def test_cache_marker_interpolates_table_bytes(load_builds, crossover_rows):
    (marker,) = draw_chart("throughput-by-size", load_builds(*crossover_rows)).texts
    assert (marker.get_text(), marker.get_position()[0]) == ("L2", pytest.approx(50_000))


def test_speedup_error_bar_uses_paired_rounds(load_builds):
    builds = load_builds({"spread": 0.3}, {"threads": 1, "seconds": 1, "spread": 0.3})
    (plot,) = CHARTS["thread-scaling"].find_plots(builds)
    assert (plot.data[1]["low"], plot.data[1]["high"]) == pytest.approx((2, 2))


def test_roofline_shows_share_and_bottleneck_by_phase(load_builds, crossover_rows):
    _, radix, _, broadcast = draw_figure("roofline", load_builds(*crossover_rows)).axes
    assert [label.get_text() for label in radix.get_yticklabels()] == ["join", "partition"]
    assert get_texts(broadcast) == ["20", "20", "60", "60"]
    assert [cell.get_facecolor() for cell in broadcast.patches[::2]] == [
        to_rgba(BOTTLENECK_COLORS[name]) for name in ("compute", "random_access")
    ]


@pytest.mark.parametrize("name", ["roofline", "memory-hierarchy"])
def test_results_without_the_columns_have_no_such_figure(load_builds, name):
    assert CHARTS[name].find_plots(load_builds({}, {"right_rows": 1000})) == []


def test_memory_hierarchy_has_a_curve_for_each_thread_count(load_builds):
    profile = {
        "read_bandwidths": "L1@1=9e9/8e9/1e10 memory@1=2e9/1e9/3e9 memory@2=4e9/4e9/4e9",
        "access_latencies": "L1@1=1e-9/1e-9/1e-9",
    }
    bandwidth, latency = draw_figure("memory-hierarchy", load_builds(profile)).axes
    curves = [bars.lines[0].get_xydata().tolist() for bars in bandwidth.containers]
    assert curves == [[[0, 9], [1, 2]], [[1, 4]]]
    assert latency.containers[0].lines[0].get_ydata() == pytest.approx([1])


def test_machine_figures_overlay_curves_and_label_the_outlier(load_builds):
    rows = [{"right_rows": size, "probe_seconds": 0.5} for size in (10, 100, 1000)]
    slow_row = rows[2] | {"seconds": 2, "probe_seconds": 2}
    builds = load_builds(*rows, *(row | {"machine": "B"} for row in (*rows[:2], slow_row)))
    assert get_texts(draw_chart("machines", builds)) == ["3M \xd7 1K"] * 2
    baseline, other = (bars.lines[0] for bars in draw_chart("machines-by-size", builds).containers)
    assert (baseline.get_ydata() / other.get_ydata()).tolist() == [1, 1, 4]
    bars = draw_chart("machines-by-phase", builds).patches
    assert [bar.get_width() for bar in bars] == [0, 0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    "other", [{"machine": "B"}, {"version": "2"}, {"threads": 1}, {"keys": "dense32"}]
)
def test_different_workloads_get_separate_figures(load_builds, other):
    find_plots = CHARTS["throughput-by-skew"].find_plots
    assert find_plots(load_builds({}, {"skew": 1} | other)) == []
    assert len(find_plots(load_builds({}, {"skew": 1}, other, {"skew": 1} | other))) == 2


def test_variants_of_a_strategy_are_separate_series(load_builds):
    rows = ({"skew": skew, "isa": isa} for skew in (0, 1) for isa in ("avx2", "scalar"))
    axes = draw_chart("throughput-by-skew", load_builds(*rows))
    assert list(get_series(axes)) == ["radix (avx2)", "radix (scalar)"]


def test_sweep_omits_variants_with_fewer_points(load_builds):
    scalar = ({"skew": skew, "isa": "scalar"} for skew in (0, 1))
    results = load_builds(*scalar, *({"skew": skew} for skew in (0, 1, 2)))
    assert list(get_series(draw_chart("throughput-by-skew", results))) == ["radix"]


def test_page_groups_shared_workloads_and_includes_every_machine(load_builds):
    sweeps = [("A", 9000), ("A", 10), ("A", 20), ("B", 10), ("B", 20), ("C", 5)]
    results = load_builds(
        *({"machine": m, "right_rows": n, "skew": z} for m, n in sweeps for z in (0, 1))
    )
    assert list_page_figures(results) == [("A", 20), ("B", 20), ("A", 10), ("B", 10), ("C", 5)]


@pytest.mark.parametrize(("machine_count", "figure_count"), [(1, 4), (2, 8), (4, 8), (10, 10)])
def test_more_machines_get_fewer_figures_each(load_builds, machine_count, figure_count):
    sweeps = product(range(machine_count), range(1, 7), (0, 1))
    rows = ({"machine": m, "right_rows": n, "skew": z} for m, n, z in sweeps)
    shown = list_page_figures(load_builds(*rows))
    assert (len(shown), len(dict(shown))) == (figure_count, machine_count)


def test_cliff_cases_appear_only_in_cliff_charts(load_builds):
    cliff = {"suite": "cliffs", "strategy": "auto", "result_rows": 1_000_000}
    counted = cliff | {"join_type": "left", "output": "count"}
    results = load_builds(
        cliff | {"keys": "low64"},
        counted,
        counted | {"strategy": "radix"},
        counted | {"system": "duckdb", "seconds": 2},
        cliff | {"workload": "never", "seconds": 1},
    )
    selected = page_figures.select_figures(results, Path())
    assert [figure.chart_name for figure in selected] == ["cliffs", "cliffs-peers"]
    axes = draw_chart("cliffs", results)
    assert [x for x, _ in get_series(axes)["auto"]] == pytest.approx([100, 125, 200])
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "low64 keys, 3M \xd7 1M",
        "left join, count output, 3M \xd7 1M",
        "never, 3M \xd7 1M",
    ]
    assert get_series(draw_chart("cliffs-peers", results)) == {"duckdb": [[4, 0]]}
    assert CHARTS["cliffs"].find_plots(load_builds(cliff, cliff | {"system": "duckdb"})) == []


def test_peers_are_drawn_as_multiples_of_auto(load_builds):
    results = load_builds(
        {"seconds": 0.1},
        {"strategy": "auto"},
        {"system": "duckdb", "strategy": "auto", "seconds": 2},
        {"system": "duckdb", "strategy": "rewritten", "seconds": 0.25},
    )
    series = get_series(draw_chart("peers", results))
    assert series == {"duckdb": [[4, 0]], "duckdb rewritten": [[0.5, 0]]}


def test_short_log_axis_labels_have_no_exponents(load_builds):
    points = {"workload": "points"}
    results = load_builds(points | {"seconds": 0.15}, points | {"strategy": "range"})
    axes = draw_chart("ranges", results)
    labels = {label.get_text() for label in axes.get_xticklabels(which="both")}
    assert {"200", "500"} <= labels
    assert not any("$" in label for label in labels)


def test_time_by_memory_orders_the_limits_and_ends_without_one(load_builds):
    results = load_builds(
        {"seconds": 1, "peak_bytes": 900},
        {"memory_limit": 100, "seconds": 4, "peak_bytes": 90},
        {"memory_limit": 500, "seconds": 2, "peak_bytes": 400},
        {"memory_limit": 10, "status": "skipped"},
    )
    series = get_series(draw_chart("time-by-memory", results))
    assert series == {"radix": [[90, 4], [400, 2], [900, 1]]}
