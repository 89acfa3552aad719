"""Opens the page in headless Chromium, offline, and operates its filters."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tenon.report import page, page_figures

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

MARKUP_LABEL = '</script><img src=x onerror="alert(1)"> & "B"'
CHROMIUM_OPTIONS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1366,768", "--dump-dom"),
    *("--disable-background-networking", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
BROWSER_TOOLBAR_HEIGHT = 100


def get_page_states(builds, directory, selections):
    """Returns what page_driver.js sees after each selection of filter values."""
    figures = list(page_figures.select_figures(builds, directory))
    for figure in figures:  # drawing takes seconds, and test_figures.py covers it
        figure.path_stem.with_suffix(".svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    driver = Path(__file__).with_name("page_driver.js").read_text(encoding="utf-8")
    argument = json.dumps(selections).replace("<", "\\u003c")
    script = f"<script>{driver}\nrecordStates({argument});</script>"
    path = directory / "index.html"
    path.write_text(page.render_page(builds, figures) + script, encoding="utf-8")
    command = ["chromium", *CHROMIUM_OPTIONS, f"--user-data-dir={directory}/profile", path.as_uri()]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    return json.loads(html.unescape(re.search(r'data-states="([^"]*)"', result.stdout)[1]))


def test_summary_fits_the_viewport_and_filters_apply_everywhere(
    load_builds, crossover_rows, tmp_path
):
    slow_names = ("sort_merge", "direct", "auto")
    rows = crossover_rows + [
        row | {"strategy": name, "seconds": 9} for row in crossover_rows[::2] for name in slow_names
    ]
    builds = load_builds(
        *rows,
        *(row | {"join_type": "left_anti"} for row in crossover_rows[:2]),
        *(row | {"machine": MARKUP_LABEL} for row in crossover_rows),
    )
    selections = [
        {},
        {"machine": MARKUP_LABEL},
        {"join-type": "left_anti"},
        {"strategy": "direct"},
        {"machine": MARKUP_LABEL, "strategy": "direct"},
        {},
    ]
    initial, machine, join_type, strategy, empty, reset = get_page_states(
        builds, tmp_path, selections
    )

    assert initial["summaryBottom"] <= 768 - BROWSER_TOOLBAR_HEIGHT
    assert not initial["overflowsHorizontally"]
    assert initial["externalResources"] == []
    for answer in ("radix at 1M", "3.00\xd7 faster", "bound by random access", "70% of the limit"):
        assert answer in initial["overviews"][0]
    assert (len(initial["overviews"]), len(initial["methods"])) == (2, 16)

    (overview,) = machine["overviews"]
    assert overview.startswith(MARKUP_LABEL)
    assert len(machine["methods"]) == 4
    assert machine["figures"]
    assert all(MARKUP_LABEL in description for description in machine["figures"])

    (overview,) = join_type["overviews"]
    assert "left_anti join" in overview
    assert len(join_type["methods"]) == 2
    assert "Roofline" in initial["links"]
    assert "Roofline" not in join_type["links"]

    assert strategy["methods"] == ["direct, avx2"] * 2
    assert strategy["summaryStrategies"] == ["direct"]

    assert (empty["methods"], empty["showsNoMatch"]) == ([], True)
    assert not initial["showsNoMatch"]
    assert reset == initial
