"""Writes results as CSV, with the same columns as tenon-bench."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from tenon import _datasets
from tenon.peers.scheduler import CaseResult, EngineRun
from tenon.peers.workload import Settings
from tenon.report.columns import HEADER
from tenon.report.csv_reader import escape_formula
from tenon.report.results import FORMAT_VERSION


@contextmanager
def create_result_file(path: Path, label: str | None) -> Iterator[Callable[[CaseResult], None]]:
    """Yields a function that appends a case. Never overwrites `path`, and deletes it if empty."""
    _datasets.check_output_path(bytes(path))
    metadata = _datasets.describe_machine() | ({"machine": label} if label else {})
    metadata |= {"format_version": FORMAT_VERSION, "pin": "none", "numa": "local"}
    metadata["started_at"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    try:
        file = path.open("x", encoding="utf-8", errors="replace", newline="")
    except FileExistsError:
        raise ValueError(f"{path} already exists; give --csv a new name") from None
    writer = csv.DictWriter(file, HEADER, lineterminator="\n")

    def append_result(result: CaseResult) -> None:
        if file.tell() == 0:
            writer.writeheader()
        for run in result.runs:
            row = metadata | _make_row(result, run)
            writer.writerow({name: _format_field(value) for name, value in row.items()})
        file.flush()

    with file:
        try:
            yield append_result
        finally:
            if file.tell() == 0:
                path.unlink()


def _format_field(value: str | float) -> str | float:
    return f"{value:.15g}" if isinstance(value, float) else escape_formula(value)


def _make_row(result: CaseResult, run: EngineRun) -> Settings:
    row: Settings = {"left_rows": run.job.left_rows, "right_rows": run.job.right_rows}
    row |= result.case.resolve_columns() | {
        "suite": result.case.group,
        "system": run.system,
        "version": next((worker_result.version for worker_result in run.all_results), ""),
        "commit": _datasets.COMMIT if run.is_tenon else "",
        "strategy": run.job.strategy,
        "status": run.status,
        "reason": run.reason,
        "expected_rows": result.expected.row_count if result.expected else "",
        "checked_rows": "all" if result.expected and run.status != "skipped" else "",
        "result_rows": "" if run.result_rows is None else run.result_rows,
    }
    if run.status != "ok":
        return row
    row |= {
        "seconds": f"{run.seconds:.9f}",
        "samples": " ".join(f"{seconds:.9f}" for seconds in run.samples),
        "first_seconds": f"{run.first_seconds:.9f}",
        "input_rows_per_second": round((run.job.left_rows + run.job.right_rows) / run.seconds),
        "output_rows_per_second": round((run.result_rows or 0) / run.seconds),
        "chosen_setup": run.chosen_setup,
    }
    if memory := run.min_memory_result:
        row |= {
            "peak_bytes": memory.peak_bytes,
            "working_bytes": memory.working_bytes,
            "output_bytes": memory.output_bytes,
            "page_faults": round(median(n for r in run.best_results for n in r.page_faults)),
        }
    return row
