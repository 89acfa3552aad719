"""The figure and the finding for the star workload."""

import pytest
from matplotlib.figure import Figure

from tenon.report.figures import CHARTS
from tenon.report.summary import summarize_build


def make_rows(pipelined_seconds, stepwise_seconds, **settings):
    star = {"workload": "star", "dimensions": 4, "selectivity": "0.5", "strategy": "auto"}
    return [
        star | settings | {"execution": "pipelined", "seconds": pipelined_seconds},
        star | settings | {"execution": "stepwise", "seconds": stepwise_seconds},
    ]


@pytest.fixture
def builds(load_builds):
    unpaired, _ = make_rows(1, 1, dimensions=2)
    return load_builds(
        *make_rows(1, 4),
        *make_rows(1, 4, dimensions=8),
        *make_rows(2, 1, selectivity="1:0.01"),
        unpaired,
    )


def test_figure_shows_speedups_and_labels_differences_from_the_baseline(builds):
    (plot,) = CHARTS["star"].find_plots(builds)
    plot.draw(figure := Figure())
    (axes,) = figure.axes
    assert axes.containers[0].lines[0].get_xdata() == pytest.approx([4, 4, 0.5])
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels == ["baseline", "8 dimensions", "selectivity 1:0.01"]
    assert axes.get_title("right") == "Baseline: 4 dimensions, selectivity 0.5"
    assert CHARTS["ranges"].find_plots(builds) == []


def test_finding_gives_the_mean_and_the_worst_case(builds):
    (item,) = (item for item in summarize_build(builds[0]) if item.topic == "Star joins")
    assert "is 2.00\N{MULTIPLICATION SIGN} faster than stepwise" in item.text
    assert "loses 1 of 3" in item.text
    assert "selectivity 1:0.01" in item.text
