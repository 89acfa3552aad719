"""Formats settings, counts and ratios for the figures, the page and the terminal."""

from collections.abc import Sequence

from tenon.report import columns
from tenon.report.cases import Case, find_varying_columns, omit
from tenon.report.results import Measurement, Settings
from tenon.report.statistics import MARGIN, Verdict

TIMES = "\N{MULTIPLICATION SIGN}"
EQUIVALENT = f"equivalent within {MARGIN:.0%}"

_TEMPLATES = {
    "left_rows": "{} left rows",
    "right_rows": "{} right rows",
    "join_type": "{} join",
    "workload": "{} workload",
    "keys": "{} keys",
    "payload": "{} bytes of payload",
    "duplicates": "{} right rows per key",
    "hot_keys": "{} hot keys",
    "order": "{}",
    "dimensions": "{} dimensions",
    "execution": "{}",
    "output": "{} output",
    "memory": "{} memory",
    "threads": "{} threads",
    "isa": "{}",
}
_FIXED_PHRASES = {
    ("threads", "1"): "1 thread",
    ("dimensions", "1"): "1 dimension",
    ("hot_keys", "1"): "1 hot key",
    ("skew_handling", "none"): "no skew handling",
}
_SIZE_COLUMNS = ("left_rows", "right_rows")
# Values that labels and captions omit.
_LABEL_DEFAULTS = {"keys": "sparse64", "skew": "0", "join_type": "inner", "output": "pairs"}
_CAPTION_DEFAULTS = columns.DEFAULTS | {"seed": "1", "memory": "warm"}


def format_count(value: float) -> str:
    """Formats 16000000 as 16M. Uses a suffix only if one decimal digit represents `value`."""
    for suffix, unit in (("G", 10**9), ("M", 10**6), ("K", 10**3)):
        if value >= unit and value % (unit // 10) == 0:
            return f"{value / unit:g}{suffix}"
    return f"{value:,.0f}"


def format_ratio(value: float) -> str:
    return f"{value:.{2 if value < 10 else 0}f}{TIMES}"


def format_speedup(speedup: float) -> str:
    direction = "faster" if speedup >= 1 else "slower"
    return f"{format_ratio(max(speedup, 1 / speedup))} {direction}"


def format_verdict(verdict: Verdict) -> str:
    """Moves the outcome into the parentheses, so that the text fits "A is ... than B"."""
    outcome, _, ratio = verdict.description.replace("x ", f"{TIMES} ").rpartition(": ")
    return f"{ratio.removesuffix(')')}, {outcome})" if outcome else ratio


def format_outcome(verdict: Verdict) -> str:
    return EQUIVALENT if verdict.outcome == "equivalent" else verdict.outcome


def format_interval(verdict: Verdict) -> str:
    _, low, high = verdict.speedup
    if low == high and verdict.outcome == "inconclusive":
        return "one sample"
    return " to ".join(format_ratio(bound).removesuffix(TIMES) for bound in (low, high))


def format_duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.9995 else (seconds * 1e3, "ms")
    return f"{value:.3g} {unit}"


def format_bytes(byte_count: float) -> str:
    power = min(max(int(byte_count).bit_length() - 1, 0) // 10, 4)
    return f"{byte_count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def format_bottleneck(bottleneck: str) -> str:
    """Returns a clause to append to a sentence; empty if `bottleneck` is."""
    return f", bound by {format_column_name(bottleneck)}" if bottleneck else ""


def format_list(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def format_setting(column: str, value: str) -> str:
    if (column, value) in _FIXED_PHRASES:
        return _FIXED_PHRASES[column, value]
    formatted = format_count(int(value)) if column in columns.INTEGERS else value
    if column in _TEMPLATES:
        return _TEMPLATES[column].format(formatted)
    return f"{format_column_name(column)} {formatted}"


def format_column_name(column: str) -> str:
    return column.replace("_", " ")


def format_settings(settings: Settings) -> str:
    items = (item for item in settings.items() if item not in _CAPTION_DEFAULTS.items())
    return ", ".join(format_setting(*item) for item in items)


def format_sizes(workload: Settings) -> str:
    return f" {TIMES} ".join(format_count(int(workload[side])) for side in _SIZE_COLUMNS)


def format_workload_labels(workloads: Sequence[Settings]) -> list[str]:
    """Returns a short label for each workload: its non-default settings and its sizes."""
    hidden = {*_SIZE_COLUMNS, *columns.RESOURCES} | ({"seed"} - {*find_varying_columns(workloads)})
    labels = []
    for workload in workloads:
        defaults = (name for name, value in workload.items() if _LABEL_DEFAULTS.get(name) == value)
        implied = ["output"] if workload.get("workload", "").startswith("tpch") else []
        shown = omit(workload, *hidden, *defaults, *implied)
        details = format_settings(shown).replace(" workload", "")
        labels.append(", ".join(filter(None, (details, format_sizes(workload)))))
    return labels


def format_method(case: Case, siblings: Sequence[Case], ignored: Sequence[str] = ()) -> str:
    """Returns the series name, non-default settings, and settings that vary among `siblings`."""
    differing = find_varying_columns([sibling.method for sibling in siblings])
    details = {
        column: value
        for column, value in omit(case.method, "system", "strategy", *ignored).items()
        if column in differing or column in columns.DEFAULTS
    }
    if "salt" in case.method and "salt" not in ignored:
        details = {**omit(details, "skew_handling"), "salt": case.method["salt"]}
    suffix = format_settings(details)
    return f"{case.series_name} ({suffix})" if suffix else case.series_name


def format_full_method(measurement: Measurement) -> str:
    case = Case([measurement])
    details = format_settings(omit(case.method, "system", "strategy"))
    return ", ".join(filter(None, (case.series_name, details)))


def format_measurement(measurement: Measurement) -> str:
    return f"{format_full_method(measurement)} ({format_settings(measurement.workload)})"
