"""Groups measurements into builds and cases."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import median
from typing import TypeVar

from tenon.report import columns
from tenon.report.results import Measurement, Settings
from tenon.report.statistics import Estimate, Verdict, compare_rounds, estimate_median

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)
_CLIFFS_SUITE = "cliffs"
_MEMORY_TOLERANCE = 0.02  # the memory that Linux reports varies slightly between boots


def group_by(items: Iterable[_Item], get_key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return groups


def omit(settings: Settings, *names: str) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def make_key(settings: Settings, *ignored: str) -> frozenset[tuple[str, str]]:
    """Returns a hashable grouping key of all settings except the `ignored` columns."""
    return frozenset(omit(settings, *ignored).items())


def find_varying_columns(all_settings: Sequence[Settings]) -> list[str]:
    names = dict.fromkeys(name for settings in all_settings for name in settings)
    return [name for name in names if len({settings.get(name) for settings in all_settings}) > 1]


@dataclass(frozen=True)
class Case:
    """The `ok` measurements of one method on one workload in one build."""

    runs: Sequence[Measurement]

    @property
    def workload(self) -> Settings:
        return self.runs[0].workload

    @property
    def method(self) -> Settings:
        return self.runs[0].method

    @cached_property
    def settings(self) -> Settings:
        return {**self.workload, **self.method}

    @property
    def resources(self) -> Settings:
        return {name: self.workload[name] for name in columns.RESOURCES if name in self.workload}

    @property
    def is_tenon(self) -> bool:
        return self.method["system"] == "tenon"

    @property
    def is_explicit_strategy(self) -> bool:
        return self.is_tenon and self.series_name != "auto"

    @property
    def series_name(self) -> str:
        """The name in legends and rankings: Tenon's strategy, or the other system's name."""
        system, strategy = self.method["system"], self.method.get("strategy", "")
        if self.is_tenon:
            return strategy or system
        return system if strategy in ("", "auto", system) else f"{system} {strategy}"

    @property
    def override_count(self) -> int:
        """The number of method settings that differ from their default."""
        defaults = columns.DEFAULTS
        return sum(value != defaults.get(name, value) for name, value in self.method.items())

    @property
    def input_row_count(self) -> int:
        return int(self.workload["left_rows"]) + int(self.workload["right_rows"])

    @property
    def has_interval(self) -> bool:
        return len(self.samples) > 1

    @cached_property
    def samples(self) -> list[float]:
        return [time for run in self.runs for time in run.samples]

    @cached_property
    def seconds(self) -> Estimate:
        return estimate_median(self.samples)

    @property
    def throughput(self) -> Estimate:
        value, low, high = (self.input_row_count / seconds for seconds in self.seconds)
        return Estimate(value, high, low)

    @property
    def seconds_per_row(self) -> Estimate:
        """The divisor is the input rows plus, unless `output` is count, the result rows."""
        result_rows = self.workload.get("output") != "count" and self.get_metric("result_rows")
        row_count = max(1, self.input_row_count + (result_rows.value if result_rows else 0))
        return Estimate(*(seconds / row_count for seconds in self.seconds))

    def get_metric(self, column: str) -> Estimate | None:
        values = [run.metrics[column] for run in self.runs if column in run.metrics]
        return Estimate(median(values), min(values), max(values)) if values else None

    @property
    def largest_task_share(self) -> float:
        """0 if the column is empty."""
        return estimate.value if (estimate := self.get_metric("largest_task_share")) else 0

    def compute_speedup_over(self, other: "Case") -> float:
        return other.seconds.value / self.seconds.value

    def compare_with(self, other: "Case") -> Verdict:
        """Pairs the rounds of each run that measured both; without one, pairs all in order."""
        other_runs = {run.metadata.get("started_at"): run for run in other.runs}
        rounds = [
            times
            for run in self.runs
            if (other_run := other_runs.get(run.metadata.get("started_at")))
            for times in zip(run.samples, other_run.samples, strict=False)
        ]
        own_times, other_times = (
            zip(*rounds, strict=True) if rounds else (self.samples, other.samples)
        )
        return compare_rounds(own_times, other_times)


def group_into_cases(rows: Iterable[Measurement]) -> list[Case]:
    ok_rows = (row for row in rows if row.status == "ok")
    groups = group_by(ok_rows, lambda row: (make_key(row.workload), make_key(row.method)))
    return [Case(runs) for runs in groups.values()]


@dataclass(frozen=True)
class Build:
    """One build of Tenon on one machine, with the other systems measured on that machine."""

    label: str
    metadata: Settings
    rows: Sequence[Measurement]

    @cached_property
    def cases(self) -> list[Case]:
        return group_into_cases(self.rows)

    @cached_property
    def cliffs(self) -> "Build":
        return replace(self, rows=[row for row in self.rows if _CLIFFS_SUITE in _get_suites(row)])

    @cached_property
    def without_cliffs(self) -> "Build":
        """Excludes the adversarial inputs of the `cliffs` suite, which would bias the means."""
        return replace(self, rows=[row for row in self.rows if _get_suites(row) != [_CLIFFS_SUITE]])


def _get_suites(row: Measurement) -> list[str]:
    return row.metadata.get("suite", "").split()


def find_profile_conflicts(a: Settings, b: Settings) -> list[str]:
    """Returns the profile columns that both `a` and `b` record, with different values."""

    def is_equal(name: str) -> bool:
        if name == "memory_bytes":
            return math.isclose(float(a[name]), float(b[name]), rel_tol=_MEMORY_TOLERANCE)
        return a[name] == b[name]

    return [name for name in columns.PROFILE if name in a and name in b and not is_equal(name)]


def _group_by_machine(rows: Sequence[Measurement]) -> list[list[Measurement]]:
    """Merges a partial profile into a more complete one if it is compatible with exactly one."""

    def get_profile(row: Measurement) -> tuple[tuple[str, str], ...]:
        names = ("machine", *columns.PROFILE)
        return tuple((name, row.metadata[name]) for name in names if name in row.metadata)

    machines: list[Settings] = []
    machine_indices = {}
    for profile in sorted(dict.fromkeys(map(get_profile, rows)), key=len, reverse=True):
        metadata = dict(profile)
        matches = [
            index
            for index, other in enumerate(machines)
            if other["machine"] == metadata["machine"]
            and not find_profile_conflicts(metadata, other)
        ]
        if len(matches) != 1:
            matches = [len(machines)]
            machines.append(metadata)
        machine_indices[profile] = matches[0]
    return list(group_by(rows, lambda row: machine_indices[get_profile(row)]).values())


def group_into_builds(rows: Sequence[Measurement]) -> list[Build]:
    groups: list[list[Measurement]] = []
    for machine_rows in _group_by_machine(rows):
        tenon_rows = (row for row in machine_rows if row.method["system"] == "tenon")
        peer_rows = [row for row in machine_rows if row.method["system"] != "tenon"]
        builds = group_by(tenon_rows, lambda row: tuple(map(row.metadata.get, columns.BUILD)))
        groups += [build + _filter_by_placement(peer_rows, build[0]) for build in builds.values()]
        attached_ids = {id(row) for members in groups for row in members}
        unattached_rows = (row for row in peer_rows if id(row) not in attached_ids)
        groups += group_by(unattached_rows, _get_placement).values()
    all_metadata = [members[0].metadata for members in groups]
    labels = [_format_label(metadata, all_metadata) for metadata in all_metadata]
    return list(map(Build, labels, all_metadata, groups))


def _get_placement(row: Measurement) -> tuple[str | None, ...]:
    return tuple(map(row.metadata.get, columns.PLACEMENT))


def _filter_by_placement(rows: Sequence[Measurement], reference: Measurement) -> list[Measurement]:
    """Returns the rows whose `pin` and `numa` are empty or equal to those of `reference`."""
    accepted = set(product(*((None, value) for value in _get_placement(reference))))
    return [row for row in rows if _get_placement(row) in accepted]


def _format_label(metadata: Settings, all_metadata: Sequence[Settings]) -> str:
    same_label = [other for other in all_metadata if other["machine"] == metadata["machine"]]
    differing = {name for name in find_varying_columns(same_label) if name in columns.BUILD}
    differing.update(*(find_profile_conflicts(metadata, other) for other in same_label))
    prefixed = columns.PLACEMENT + columns.PROFILE
    details = [
        f"{name} {metadata[name]}" if name in prefixed else metadata[name]
        for name in columns.PROFILE + columns.BUILD
        if name in differing and name in metadata
    ]
    return f"{metadata['machine']} ({', '.join(details)})" if details else metadata["machine"]
