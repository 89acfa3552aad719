"""The result schema of docs/result-columns.md: sections, types and default values."""

from functools import cache
from importlib.resources import files

_SCHEMA = files("tenon.report").joinpath("result_columns.txt").read_text(encoding="utf-8")
_SECTIONS = dict(line.split() for line in _SCHEMA.splitlines() if line and line[0] != "#")


def _list_columns(*sections: str) -> tuple[str, ...]:
    return tuple(name for section in sections for name in _SECTIONS if _SECTIONS[name] == section)


HEADER = tuple(_SECTIONS)
PLACEMENT = _list_columns("placement")
BUILD = _list_columns("code", "placement")
# Distinguishes machines with the same label. Measured speeds vary too much between runs for that.
PROFILE = _list_columns("profile")
METADATA = _list_columns("machine", "profile", "speed", "code", "placement", "time", "suite")
WORKLOAD = _list_columns("workload")
METHOD = _list_columns("system", "tuning")
_OUTPUTS = _list_columns("outcome")

CACHES = {"L1": "l1_bytes", "L2": "l2_bytes", "L3": "l3_bytes"}
BYTE_SIZES = (*CACHES.values(), "memory_bytes")
RESOURCES = ("memory", "threads")
PHASE_NAMES = ("plan", "keys", "partition", "build", "sort", "probe", "gather")
PHASES = tuple(f"{phase}_seconds" for phase in PHASE_NAMES)
LEVEL_LISTS = (
    *("read_bandwidths", "write_bandwidths", "copy_bandwidths"),
    *("random_access_rates", "access_latencies"),
)
NUMBER_LISTS = (*LEVEL_LISTS, "phase_roofline_seconds", "phase_working_set_bytes")
METRICS = (
    *(*PHASES, "first_seconds", "result_rows"),
    *("peak_bytes", "working_bytes", "table_bytes", "largest_task_share", "serial_share"),
    *("cpu_seconds", "roofline_seconds"),
    *("calibration_seconds", "background_load", "steal_share", "clock_hertz"),
)
DETAILS = ("bottleneck", "counters_reason", *(name for name in HEADER if name.startswith("phase_")))
REQUIRED = (
    *("format_version", "machine", "strategy", "join_type", "left_rows", "right_rows"),
    *("status", "seconds"),
)
INTEGERS = (
    *("left_rows", "right_rows", "threads", "hot_keys", "payload", "chunk_rows", "salt"),
    *("dimensions", "memory_limit", "cores", *BYTE_SIZES),
)
FLOATS = (
    *("skew", "right_skew", "hot_share", "right_hot_share", "duplicates", "hit_rate", "nulls"),
    *("memory_bytes_per_second", "random_accesses_per_second"),
)
NUMERIC = INTEGERS + FLOATS
CASE_INSENSITIVE = (
    *("system", "strategy", "workload", "keys", "join_type", "output", "memory", "order"),
    *("isa", "skew_handling", "execution"),
)

# The value of an empty or absent column, so that files with different columns share cases.
DEFAULTS = {
    "system": "tenon",
    "decimal_mark": "auto",
    "date_order": "auto",
    "workload": "equi",
    "right_skew": "0",
    "hot_overlap": "independent",
    "hot_keys": "0",
    "hot_share": "0",
    "right_hot_share": "0",
    "hot_rows": "anywhere",
    "chunk_rows": "0",
    "duplicates": "1",
    "references": "random",
    "hit_rate": "1",
    "nulls": "0",
    "order": "shuffled",
    "build_side": "auto",
    "radix_bits": "auto",
    "radix_passes": "auto",
    "broadcast_bytes": "auto",
    "memory_limit": "0",
    "skew_handling": "auto",
}


@cache
def split_sections(header: tuple[str, ...]) -> tuple[list[str], list[str], list[str]]:
    """Returns the metadata, workload and method columns.

    An unknown column belongs to the section of the preceding known column, so that rows that differ
    in a setting of a later release are not merged into one case.
    """
    metadata, workload, method, current = map(list, (METADATA, WORKLOAD, METHOD, _OUTPUTS))
    sections = metadata, workload, method, current
    section_by_column = {name: section for section in sections for name in section}
    # In the file, these are adjacent to another section than their own.
    section_by_column |= {"format_version": metadata, "system": metadata}
    section_by_column |= dict.fromkeys(PLACEMENT, method)
    for name in filter(None, header):
        if name in section_by_column:
            current = section_by_column[name]
        else:
            current.append(name)
    return metadata, workload, method
