"""Colours, markers and sort orders shared by all figures."""

import re
import zlib
from contextlib import AbstractContextManager
from typing import NamedTuple

import matplotlib


class SeriesStyle(NamedTuple):
    color: str
    marker: str


# Okabe and Ito's palette, then Paul Tol's muted one: both are colour-blind safe.
_SERIES_STYLES = {
    "radix": SeriesStyle("#0072B2", "o"),
    "broadcast": SeriesStyle("#E69F00", "s"),
    "sort_merge": SeriesStyle("#009E73", "^"),
    "nested_loop": SeriesStyle("#CC79A7", "D"),
    "direct": SeriesStyle("#D55E00", "v"),
    "range": SeriesStyle("#56B4E9", "p"),
    "or_split": SeriesStyle("#AA4499", "d"),
    "auto": SeriesStyle("#000000", "*"),
    "acero": SeriesStyle("#999933", "P"),
    "clickhouse": SeriesStyle("#117733", "8"),
    "datafusion": SeriesStyle("#882255", "X"),
    "duckdb": SeriesStyle("#332288", "h"),
    "polars": SeriesStyle("#44AA99", "<"),
    "polars_streaming": SeriesStyle("#CC6677", ">"),
}
_FALLBACK_COLORS = ("#332288", "#882255", "#999933", "#661100", "#AA4499", "#777777")
_FALLBACK_MARKERS = "PX<>hd"

# These distinguish the variants of one strategy, such as its instruction sets.
LINE_STYLES = ("-", "--", ":", "-.")
HATCHES = ("", "////", "....", "xxxx")
MUTED = "#5b6470"
# Greys and browns, so that no phase is mistaken for a strategy.
PHASE_COLORS = ("#d9dde3", "#8c8577", "#27313f", "#6d7f99", "#a9b8cc", "#c9b99b", "#5a4a32")
# Paul Tol's light palette, which is a background for black text.
BOTTLENECK_COLORS = {
    "bandwidth": "#99DDFF",
    "random_access": "#FFAABB",
    "compute": "#EEDD88",
    "load_imbalance": "#44BB99",
}

_JOIN_TYPES = ("inner", "left", "right", "full", "left_semi", "left_anti", "cross")
_CATEGORY_ORDER = (*_JOIN_TYPES, "scalar", "none")


def get_style(series_name: str) -> SeriesStyle:
    """Derives the style of an unknown series from a hash of its name, so that it is stable."""
    if series_name in _SERIES_STYLES:
        return _SERIES_STYLES[series_name]
    marker, color = divmod(zlib.crc32(series_name.encode()), len(_FALLBACK_COLORS))
    return SeriesStyle(_FALLBACK_COLORS[color], _FALLBACK_MARKERS[marker % len(_FALLBACK_MARKERS)])


def get_series_order(series_name: str) -> tuple[int, str]:
    return [*_SERIES_STYLES, series_name].index(series_name), series_name


def get_x_order(x_value: str) -> tuple[int, str, float]:
    """Orders known categories first, then other values by numeric suffix, then `auto`."""
    if x_value in _CATEGORY_ORDER:
        return 0, "", _CATEGORY_ORDER.index(x_value)
    if match := re.fullmatch(r"(\D*)(\d+(?:\.\d+)?(?:e-\d+)?)", x_value):
        return 1, match[1], float(match[2])
    return (2 if x_value == "auto" else 1), x_value, 0


def use_theme(font_size: float) -> AbstractContextManager[None]:
    return matplotlib.rc_context(
        {
            "axes.axisbelow": True,
            "axes.edgecolor": "#9aa1ab",
            "axes.grid": True,
            "axes.grid.axis": "y",
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "font.size": font_size,
            "grid.color": "#e8eaed",
            "legend.columnspacing": 1.2,
            "legend.frameon": False,
            "lines.markersize": font_size * 0.6,
            "savefig.dpi": 200,
            "text.parse_math": False,  # a $ in a machine label must not start mathtext
        }
    )
