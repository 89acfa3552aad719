"""Renders the self-contained HTML page. All strings from a result file are escaped."""

import base64
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from matplotlib.ticker import EngFormatter

from tenon.report import columns, comparison_summary, style, summary
from tenon.report.cases import Build, Case, group_by, make_key
from tenon.report.figures import CHARTS
from tenon.report.formatting import (
    format_bytes,
    format_column_name,
    format_full_method,
    format_settings,
)
from tenon.report.markup import get_filter_name, render_case_tags, render_tags
from tenon.report.page_figures import PageFigure
from tenon.report.page_overview import render_overviews
from tenon.report.results import Measurement
from tenon.report.roofline import get_join_bound

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tenon join benchmark</title>"""
_LIMITS = "<p>These are in-memory joins: network and spill are not measured.</p>"
_FOOTER = """<footer>A point is a median wall time, and its whisker the 95% confidence interval of
that median. A ratio between strategies comes from their paired rounds. Skipped and wrong results
are never drawn. Each section has the longest sweeps;
<code>tenon-report --figure NAME --where COLUMN=VALUE</code> draws any other.</footer>"""
_NO_FIGURES = "<p>No figures: they need one workload at two or more sizes, skews or types.</p>"
_MAX_VISIBLE_FIGURES = 4  # per chart; the rest are collapsed
_NO_MATCH = '<p id="no-match" class="warning" hidden>No measurement matches these filters.</p>'
_TABLE_COLUMNS = (
    *("method", "milliseconds", "interval", "million input rows/s", "peak MB"),
    *("share of limit", "bottleneck"),
)


def render_page(builds: Sequence[Build], figures: Sequence[PageFigure]) -> str:
    """Embeds the SVG files of `figures`, which must already be saved."""
    sections = _render_sections(builds, figures)
    links = "".join(f'<a href="#{name}">{title}</a>' for name, title, _ in sections)
    return "\n".join(
        [
            f"{_HEAD}\n<style>\n{_read_resource('page.css')}</style>",
            "<header><div><h1>Tenon: which join strategy is fastest?</h1>",
            f"{_render_filters(builds)}</div></header><main>",
            f'<div id="summary">{_render_summary(builds)}</div><nav>{links}</nav>',
            *(
                f'<section id="{name}" data-group><h2>{title}</h2>{content}</section>'
                for name, title, content in sections
            ),
            f"{_FOOTER}</main><script>\n{_read_resource('page.js')}</script></html>\n",
        ]
    )


def _read_resource(name: str) -> str:
    return files("tenon.report").joinpath(name).read_text(encoding="utf-8")


def _render_sections(
    builds: Sequence[Build], figures: Sequence[PageFigure]
) -> list[tuple[str, str, str]]:
    """Returns each section's id, title and content."""
    visible_count = min(len(builds) + len(builds) % 2, _MAX_VISIBLE_FIGURES)
    findings = _render_findings(builds) + ("" if figures else _NO_FIGURES)
    sections = [("findings", "Findings", findings)]
    for name, members in group_by(figures, lambda figure: figure.chart_name).items():
        sections.append((name, CHARTS[name].title, _render_figures(name, members, visible_count)))
    tables = "".join(map(_render_measurements, builds))
    sections.append(("profile", "Machine profile", _render_profiles(builds)))
    return [*sections, ("measurements", "Every measurement", tables)]


def _render_filters(builds: Sequence[Build]) -> str:
    rows = [row for build in builds for row in build.rows]
    choices = {
        "machine": [build.label for build in builds],
        "join-type": sorted({row.workload["join_type"] for row in rows}, key=style.get_x_order),
        "strategy": sorted(
            {get_filter_name(row.method) for row in rows}, key=style.get_series_order
        ),
    }
    selects = (
        f'<label>{name.replace("-", " ")}<select name="{name}"><option value="">all'
        + "".join(f'<option value="{escape(value)}">{escape(value)}' for value in values)
        + "</select></label>"
        for name, values in choices.items()
    )
    return f'<form id="filters" autocomplete="off">{"".join(selects)}</form>'


def _render_summary(builds: Sequence[Build]) -> str:
    parts = [_NO_MATCH]
    if count := len({id(row) for build in builds for row in build.rows if row.status == "wrong"}):
        parts.append(f'<p class="wrong">Wrong results: {count}. They are listed, not drawn.</p>')
    parts.append(render_overviews(builds[0]))
    for build in builds[1:]:
        text = comparison_summary.describe_comparison(builds[0], build)
        tags = render_tags([builds[0].label, build.label])
        parts += [f'<p class="comparison"{tags}>{escape(text)}</p>', render_overviews(build)]
    return "\n".join(parts)


def _render_findings(builds: Sequence[Build]) -> str:
    parts = [_LIMITS]
    for build in builds[1:]:
        items = comparison_summary.summarize_phases(builds[0], build)
        parts.append(_render_items(items, [builds[0].label, build.label], ""))
    for build in builds:
        heading = f"<h3>{escape(build.label)}</h3>" * (len(builds) > 1)
        parts.append(_render_items(summary.summarize_build(build), [build.label], heading))
    return "\n".join(parts)


def _render_items(items: Sequence[summary.SummaryItem], labels: Sequence[str], heading: str) -> str:
    entries = "".join(
        f"<div{render_case_tags(cases, labels)}><dt>{escape(topic)}"
        f"<dd>{escape(text)}<small>{escape(scope)}</small></div>"
        for topic, text, scope, cases in items
    )
    return f"<div data-group>{heading}<dl>{entries}</dl></div>" if entries else ""


def _render_image(figure: PageFigure) -> str:
    plot = figure.plot
    description = f"{CHARTS[figure.chart_name].title}. {plot.caption}"
    tags = render_tags(
        plot.compared_labels or [plot.settings["machine"]],
        (str(record.get("join_type", "")) for record in plot.data),
        map(get_filter_name, plot.data),
    )
    svg = base64.b64encode(figure.path_stem.with_suffix(".svg").read_bytes()).decode()
    return f'<img alt="{escape(description)}"{tags} src="data:image/svg+xml;base64,{svg}">'


def _render_figures(name: str, figures: Sequence[PageFigure], visible_count: int) -> str:
    images = list(map(_render_image, figures))
    visible, collapsed = images[:visible_count], images[visible_count:]
    text = f'<p>{CHARTS[name].description}</p><div class="figures">{"".join(visible)}</div>'
    if collapsed:
        text += '<details class="more" data-group><summary>More figures</summary>'
        text += f'<div class="figures">{"".join(collapsed)}</div></details>'
    return text


def _render_profiles(builds: Sequence[Build]) -> str:
    names = dict.fromkeys(name for build in builds for name in build.metadata)
    rows = (
        f"<tr><th>{escape(format_column_name(name))}"
        + "".join(
            f"<td{render_tags([build.label])}>{escape(_format_metadata(build, name))}"
            for build in builds
        )
        for name in names
        if name not in ("suite", *columns.LEVEL_LISTS)
    )
    return f'<div class="table"><table>{"".join(rows)}</table></div>'


def _format_metadata(build: Build, column: str) -> str:
    value = build.metadata.get(column, "")
    if value and column in columns.BYTE_SIZES:
        return format_bytes(int(value))
    return EngFormatter("", 1)(float(value)) if value and column in columns.FLOATS else value


def _render_measurements(build: Build) -> str:
    parts = [
        f"<details data-group{render_tags([build.label])}>",
        f"<summary>{escape(build.label)}: {len(build.rows)} rows</summary>",
        f'<div class="table"><table class="numbers"><tr><th>{"<th>".join(_TABLE_COLUMNS)}',
    ]
    for rows in group_by(build.rows, lambda row: make_key(row.workload)).values():
        workload = rows[0].workload
        parts.append(f"<tbody data-group{render_tags(join_types=[workload['join_type']])}>")
        parts.append(f'<tr><th colspan="{len(_TABLE_COLUMNS)}">{escape(format_settings(workload))}')
        parts += [
            f"<tr{render_tags(strategies=[get_filter_name(row.method)])}>"
            f"<td>{escape(format_full_method(row))}{_render_cells(row)}"
            for row in rows
        ]
    return "\n".join([*parts, "</table></div></details>"])


def _render_cells(row: Measurement) -> str:
    if row.status != "ok":
        span = len(_TABLE_COLUMNS) - 1
        return f'<td colspan="{span}" class="{row.status}">{row.status}: {escape(row.reason)}'
    case = Case([row])
    value, low, high = (f"{seconds * 1e3:,.3f}" for seconds in case.seconds)
    interval = f"{low} to {high}" if case.has_interval else "one repetition"
    peak = f"{estimate.value / 1e6:,.2f}" if (estimate := case.get_metric("peak_bytes")) else ""
    bound = get_join_bound(case)
    share = f"{bound.share:.0%}" if bound.roofline_seconds else ""
    cells = (value, interval, f"{case.throughput.value / 1e6:,.2f}", peak, share, bound.bottleneck)
    return "".join(f"<td>{escape(cell)}" for cell in cells)
