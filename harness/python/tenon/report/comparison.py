"""Compares machines and versions on the cases that they share."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from tenon.report import columns, style
from tenon.report.cases import Build, Case, find_profile_conflicts, group_by, make_key
from tenon.report.formatting import format_speedup
from tenon.report.ranking import rank_cases
from tenon.report.roofline import compute_phase_differences
from tenon.report.statistics import MARGIN, RunPair, Verdict, compare_run_pairs, is_machine_busy

FASTEST = "fastest strategy"


class CasePair(NamedTuple):
    old: Case
    new: Case

    @property
    def speedup(self) -> float:
        return self.new.compute_speedup_over(self.old)


def compute_mean_speedup(pairs: Iterable[CasePair]) -> float:
    return geometric_mean(pair.speedup for pair in pairs)


class Comparison(NamedTuple):
    """One build against the baseline, at one thread or on all cores."""

    baseline: Build
    build: Build
    scope: str
    pairs: dict[str, list[CasePair]]  # by series name; FASTEST has each workload's best strategies

    @property
    def labels(self) -> tuple[str, str]:
        return self.baseline.label, self.build.label

    @property
    def series_pairs(self) -> dict[str, list[CasePair]]:
        return {name: pairs for name, pairs in self.pairs.items() if name != FASTEST}


def compute_phase_changes(comparison: Comparison) -> dict[str, dict[str, float]]:
    """Returns, by series and phase, the mean time added, as a share of the baseline's join."""
    changes = {}
    for name, pairs in comparison.series_pairs.items():
        differences = ((compute_phase_differences(new, old), old) for old, new in pairs)
        if timed := [(phases, old.seconds.value) for phases, old in differences if phases]:
            changes[name] = {
                phase: fmean(phases[phase] / seconds for phases, seconds in timed)
                for phase in columns.PHASE_NAMES
            }
    return changes


def compare_builds(builds: Sequence[Build]) -> Iterator[Comparison]:
    """Compares every build with the first, pairing cases by workload and series name."""
    scopes = {"at one thread": _select_single_threaded, "on all cores": _select_all_cores}
    for build in builds[1:]:
        for scope, select in scopes.items():
            if pairs := _match_workloads(select(builds[0]), select(build)):
                yield Comparison(builds[0], build, scope, pairs)


def _select_single_threaded(build: Build) -> list[Case]:
    return [case for case in build.cases if case.workload.get("threads") == "1"]


def _select_all_cores(build: Build) -> list[Case]:
    """Returns the cases with one thread per core or, under a CPU quota, the maximum measured."""
    max_thread_count = max([2, *(int(case.workload.get("threads", 0)) for case in build.cases)])
    core_count = min(max_thread_count, int(build.metadata.get("cores", max_thread_count)))
    return [case for case in build.cases if int(case.workload.get("threads", 0)) >= core_count]


def _cogroup(
    old: Sequence[Case], new: Sequence[Case], get_key: Callable[[Case], Hashable]
) -> list[tuple[list[Case], list[Case]]]:
    """Returns the old and the new cases of each key that occurs in both."""
    old_groups, new_groups = group_by(old, get_key), group_by(new, get_key)
    return [(old_groups[key], new_groups[key]) for key in old_groups if key in new_groups]


def _match_workloads(old: Sequence[Case], new: Sequence[Case]) -> dict[str, list[CasePair]]:
    fastest, pairs = [], []
    for sides in _cogroup(old, new, lambda case: make_key(case.workload, "threads")):
        before, after = map(rank_cases, sides)
        shared = [CasePair(a, b) for a in before for b in after if a.series_name == b.series_name]
        pairs += shared
        if tenon_pairs := [pair for pair in shared if pair.old.is_tenon]:
            fastest_new = rank_cases(pair.new for pair in tenon_pairs)[0]
            fastest.append(CasePair(tenon_pairs[0].old, fastest_new))
    pairs.sort(key=lambda pair: style.get_series_order(pair.old.series_name))
    by_series = group_by(pairs, lambda pair: pair.old.series_name)
    return {FASTEST: fastest} | by_series if fastest else by_series


def match_cases(old: Sequence[Case], new: Sequence[Case]) -> Iterator[CasePair]:
    """Pairs cases with equal settings. If no `isa` is shared, pairs each side's fastest."""
    for before, after in _cogroup(old, new, lambda case: make_key(case.settings, "isa", "version")):
        same_isa = _cogroup(before, after, lambda case: case.method.get("isa"))
        pairs = [CasePair(a, b) for left, right in same_isa for a in left for b in right]
        yield from pairs or [CasePair(rank_cases(before)[0], rank_cases(after)[0])]


def _compute_machine_speedup(pair: CasePair) -> float | None:
    """Returns the calibration workload's speedup while the two cases were measured."""
    old, new = (case.get_metric("calibration_seconds") for case in pair)
    return old.value / new.value if old and new and new.value else None


def _get_lost_share(case: Case) -> float:
    """Returns the share of the case's CPU time that other processes and the hypervisor took."""
    load, steal = (case.get_metric(name) for name in ("background_load", "steal_share"))
    core_count = float(case.runs[0].metadata.get("cores", 1))
    return (load.value / core_count if load else 0) + (steal.value if steal else 0)


def _make_run_pair(pair: CasePair) -> RunPair:
    old, new = (case.runs[0].metadata for case in pair)
    return RunPair(
        pair.new.samples,
        pair.old.samples,
        pair.new.series_name,
        make_key(pair.new.workload),
        is_same_machine=old["machine"] == new["machine"] and not find_profile_conflicts(old, new),
        calibration_speedup=_compute_machine_speedup(pair) or 0,
        lost_share=_get_lost_share(pair.new if pair.speedup < 1 else pair.old),
    )


def compare_runs(
    pairs: Sequence[CasePair], margin: float = MARGIN
) -> tuple[list[Verdict], dict[str, Verdict]]:
    """Returns the verdicts on the new cases, and on each of their series as a whole."""
    return compare_run_pairs(list(map(_make_run_pair, pairs)), margin)


def compare_run_means(pairs: Sequence[CasePair]) -> Verdict:
    """Returns the verdict on all the new cases together, whatever their series."""
    run_pairs = [_make_run_pair(pair)._replace(series=FASTEST) for pair in pairs]
    return compare_run_pairs(run_pairs, MARGIN)[1][FASTEST]


def describe_load(build: Build) -> str:
    """Says for how many cases the machine was busy; empty if for none."""
    core_count = float(build.metadata.get("cores", 1))
    rows = [row for row in build.rows if "background_load" in row.metrics]
    loads = [(row.metrics["background_load"], row.metrics.get("steal_share", 0)) for row in rows]
    busy_count = sum(is_machine_busy(*load, core_count) for load in loads)
    return f"was busy during {busy_count} of {len(rows)} cases" if busy_count else ""


def _describe_calibration(pairs: Sequence[CasePair]) -> Iterator[str]:
    if speedups := list(filter(None, map(_compute_machine_speedup, pairs))):
        speedup = geometric_mean(speedups)
        if max(speedup, 1 / speedup) > 1 + MARGIN:
            yield f"the fixed calibration workload was {format_speedup(speedup)}"


def describe_differences(old: Build, new: Build) -> str:
    """Lists what else may explain a change from `old` to `new`, as clauses of one sentence."""
    pairs = list(match_cases(old.cases, new.cases))
    names = [*find_profile_conflicts(old.metadata, new.metadata), *columns.BUILD]
    changes = [(name, old.metadata.get(name), new.metadata.get(name)) for name in names]
    changes += sorted(
        {("isa", a.method.get("isa"), b.method.get("isa")) for a, b in pairs}, key=str
    )
    clauses = [
        f"{name} changed from {before} to {after}"
        for name, before, after in changes
        if before and after and before != after
    ]
    clauses += _describe_calibration(pairs)
    for ordinal, build in (("first", old), ("second", new)):
        if load := describe_load(build):
            clauses.append(f"the {ordinal} run's machine {load}")
    return "; ".join(clauses)
