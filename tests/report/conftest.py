"""Fixtures that write synthetic result files."""

import csv

import pytest

from tenon.report.cases import group_into_builds
from tenon.report.results import load_results

DEFAULT_ROW = {
    "format_version": 1,
    "machine": "Test CPU",
    "system": "tenon",
    "version": "1",
    "l2_bytes": 1_200_000,
    "memory_bytes": "",
    "read_bandwidths": "",
    "access_latencies": "",
    "suite": "",
    "workload": "",
    "left_rows": 3_000_000,
    "right_rows": 1_000_000,
    "keys": "sparse64",
    "skew": 0,
    "dimensions": "",
    "selectivity": "",
    "seed": 42,
    "join_type": "inner",
    "output": "",
    "threads": 2,
    "strategy": "radix",
    "execution": "",
    "isa": "avx2",
    "skew_handling": "",
    "salt": "",
    "memory_limit": "",
    "status": "ok",
    "reason": "",
    "result_rows": "",
    "seconds": 0.5,
    "samples": "",
    "calibration_seconds": "",
    "background_load": "",
    "largest_task_share": "",
    "partition_seconds": "",
    "probe_seconds": "",
    "roofline_seconds": "",
    "bottleneck": "",
    "phase_roofline_seconds": "",
    "phase_bottlenecks": "",
    "phase_working_set_bytes": "",
    "table_bytes": "",
    "peak_bytes": 1000,
}


def _make_row(overrides):
    row = DEFAULT_ROW | overrides
    if spread := row.pop("spread", 0):
        row["samples"] = " ".join(str(row["seconds"] * (1 + k * spread)) for k in (-1, 0, 1))
    return row


@pytest.fixture
def write_results(tmp_path):
    """Writes a CSV with a row per dict of overrides. `spread` adds three samples."""

    def write(*rows, name="results.csv"):
        path = tmp_path / name
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, DEFAULT_ROW, lineterminator="\n")
            writer.writeheader()
            writer.writerows(map(_make_row, rows))
        return path

    return write


@pytest.fixture
def load_builds(write_results):
    """Writes such a file, with a default `spread` of 1%, and loads its builds."""
    return lambda *rows: group_into_builds(
        load_results(write_results(*({"spread": 0.01} | overrides for overrides in rows)))
    )


@pytest.fixture
def crossover_rows():
    """broadcast wins at 1K right rows, and radix at 1M, where broadcast's table exceeds L2."""

    def make_row(strategy, right_rows, phase, seconds, roofline_seconds, bottleneck):
        return {
            "strategy": strategy,
            "right_rows": right_rows,
            "seconds": seconds,
            "spread": 0.01,
            f"{phase}_seconds": seconds,
            "roofline_seconds": roofline_seconds,
            "bottleneck": bottleneck,
            "phase_roofline_seconds": f"{phase}={roofline_seconds}",
            "phase_bottlenecks": f"{phase}={bottleneck}",
            "phase_working_set_bytes": f"{phase}={24 * right_rows}",
            "table_bytes": 24 * right_rows,
        }

    return [
        make_row("broadcast", 1000, "probe", 0.25, 0.05, "compute"),
        make_row("radix", 1000, "partition", 0.5, 0.4, "bandwidth"),
        make_row("broadcast", 1_000_000, "probe", 1.5, 0.9, "random_access"),
        make_row("radix", 1_000_000, "partition", 0.5, 0.35, "bandwidth"),
    ]
