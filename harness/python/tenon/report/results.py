"""Reads result CSVs into measurements."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tenon.report import columns
from tenon.report.csv_reader import parse_number, parse_number_list, read_rows

FORMAT_VERSION = 1
_STATUSES = ("ok", "skipped", "wrong")
_MAX_ROUNDING_RATIO = 1.01  # by which a spreadsheet may round `seconds` beyond its samples

Settings = Mapping[str, str]


class ResultError(Exception):
    """A result file is invalid, or lacks the requested rows."""


@dataclass(frozen=True)
class Measurement:
    """One CSV row, without its empty fields. `samples` and `metrics` require status `ok`."""

    metadata: Settings
    workload: Settings
    method: Settings
    status: str
    reason: str = ""
    samples: tuple[float, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    details: Settings = field(default_factory=dict)  # the columns of `columns.DETAILS`

    @property
    def settings(self) -> Settings:
        return {**self.metadata, **self.workload, **self.method}


def load_results(path: Path) -> list[Measurement]:
    """Reads one result file, or the concatenation of several."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            measurements = list(read_rows(file.readlines(), columns.REQUIRED, _parse_measurement))
    except UnicodeDecodeError:
        raise ResultError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except ValueError as error:
        raise ResultError(f"{path}, {error}") from None
    except OSError as error:
        raise ResultError(f"{path}: {error.strerror}") from None
    if not measurements:
        raise ResultError(f"{path}: holds no results under a header with format_version")
    return measurements


def normalize_setting(column: str, text: str) -> str:
    """Returns the canonical form of a value, so that equal settings compare equal as strings."""
    text = text or columns.DEFAULTS.get(column, "")
    if column in columns.NUMERIC and (text or column in columns.REQUIRED):
        value = parse_number(column, text, as_integer=column in columns.INTEGERS)
        return f"{value:.15g}"
    if column == "machine" and not text:
        raise ValueError("machine is empty")
    if column in columns.CASE_INSENSITIVE:
        return text.lower()
    # Strips ".0" textually, since a float cannot represent every 64-bit seed.
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text) if column != "version" else text


def _parse_measurement(row: Settings) -> Measurement:
    if parse_number("format_version", row["format_version"]) != FORMAT_VERSION:
        raise ValueError(f"format_version is {row['format_version']}; expected {FORMAT_VERSION}")
    status = row["status"].lower()
    if status not in _STATUSES:
        raise ValueError(f"status is {row['status']!r}; expected one of {', '.join(_STATUSES)}")
    metadata, workload, method = (
        {name: value for name in names if (value := normalize_setting(name, row.get(name, "")))}
        for names in columns.split_sections(tuple(row))
    )
    if method["skew_handling"] != "salt":
        method.pop("salt", None)
    if method["system"] != "tenon" and "version" in metadata:
        method["version"] = metadata["version"]  # a `Build` is identified only by Tenon's version
    for name in columns.NUMBER_LISTS:
        parse_number_list(name, row.get(name, ""))  # reports an invalid item with its line number
    if status != "ok":
        return Measurement(metadata, workload, method, status, row.get("reason", ""))
    metrics = {name: parse_number(name, row[name]) for name in columns.METRICS if row.get(name)}
    details = {name: row[name] for name in columns.DETAILS if row.get(name)}
    return Measurement(
        metadata, workload, method, status, "", _parse_samples(row), metrics, details
    )


def _parse_samples(row: Settings) -> tuple[float, ...]:
    seconds = parse_number("seconds", row["seconds"])
    samples = tuple(parse_number("samples", text) for text in row.get("samples", "").split())
    samples = samples or (seconds,)
    if min(seconds, *samples) == 0:
        raise ValueError("seconds or samples contains 0; expected times > 0; was it rounded?")
    if not min(samples) / _MAX_ROUNDING_RATIO <= seconds <= max(samples) * _MAX_ROUNDING_RATIO:
        raise ValueError(f"seconds is {row['seconds']!r}, outside its samples; was it rounded?")
    return samples
