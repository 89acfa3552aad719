"""Tags the page's elements for the filters of page.js."""

import json
from collections.abc import Iterable, Mapping
from html import escape

from tenon.report import style
from tenon.report.cases import Case


def get_filter_name(method: Mapping[str, str | float]) -> str:
    """Returns the value that the strategy filter matches: Tenon's strategy, or another system."""
    system = method.get("system", "tenon")
    return str(method.get("strategy", "") if system == "tenon" else system)


def render_tags(
    machines: Iterable[str] = (), join_types: Iterable[str] = (), strategies: Iterable[str] = ()
) -> str:
    """Returns data attributes. A filter does not apply to an element without its attribute."""
    tags = {"machine": machines, "join-type": join_types, "strategy": strategies}
    value_lists = {name: sorted(set(filter(None, values))) for name, values in tags.items()}
    return "".join(
        f' data-{name}="{escape(json.dumps(values))}"'
        for name, values in value_lists.items()
        if values
    )


def render_case_tags(cases: Iterable[Case], machines: Iterable[str] = ()) -> str:
    cases = list(cases)
    join_types = (case.workload["join_type"] for case in cases)
    return render_tags(machines, join_types, (get_filter_name(case.method) for case in cases))


def render_series_name(name: str) -> str:
    return f'<i class="swatch" style="background:{style.get_style(name).color}"></i>{escape(name)}'
