"""The output of `tenon-report --compare`: what changed between two runs."""

from collections import Counter
from collections.abc import Sequence

from tenon.report.cases import Build, make_key
from tenon.report.comparison import (
    CasePair,
    compare_runs,
    compute_mean_speedup,
    describe_differences,
    match_cases,
)
from tenon.report.formatting import format_measurement, format_speedup
from tenon.report.results import Measurement, Settings
from tenon.report.statistics import Verdict


def _find_lost_rows(old: Build, new: Build) -> list[Measurement]:
    """Returns the skipped rows of `new` whose case ran only in `old`."""

    def get_key(settings: Settings) -> frozenset[tuple[str, str]]:
        return make_key(settings, "isa", "version")

    old_keys, new_keys = ({get_key(case.settings) for case in build.cases} for build in (old, new))
    lost_keys = old_keys - new_keys
    skipped_rows = (row for row in new.rows if row.status == "skipped")
    return [row for row in skipped_rows if get_key({**row.workload, **row.method}) in lost_keys]


def _format_case(pair: CasePair, verdict: Verdict) -> str:
    times = " -> ".join(f"{case.seconds.value * 1e3:.4g} ms" for case in pair)
    return f"{verdict.description}: {format_measurement(pair.new.runs[0])}: {times}"


def _format_changes(pairs: Sequence[CasePair], tolerance: float) -> tuple[list[str], bool]:
    """Returns a line for each changed case and each series, and whether any is slower."""
    verdicts, series_verdicts = compare_runs(pairs, tolerance)
    ordered = sorted(zip(pairs, verdicts, strict=True), key=lambda item: item[1].speedup.value)
    lines = [_format_case(pair, verdict) for pair, verdict in ordered if verdict.is_different]
    for name, count in Counter(pair.new.series_name for pair in pairs).items():
        lines.append(
            f"{name}, {count} case{'s' * (count > 1)}: {series_verdicts[name].description}"
        )
    counts = Counter(verdict.outcome for verdict in verdicts)
    lines.append(
        f"Cases: {counts['slower']} slower, {counts['faster']} faster, "
        f"{counts['equivalent'] + counts['inconclusive']} within the noise"
    )
    return lines, any(item.outcome == "slower" for item in (*verdicts, *series_verdicts.values()))


def find_changes(old: Build, new: Build, tolerance: float) -> tuple[list[str], bool]:
    """Returns the lines to print, and whether `new` regressed."""
    pairs = list(match_cases(old.cases, new.cases))
    comparable = [pair for pair in pairs if pair.old.has_interval and pair.new.has_interval]
    lost_rows = _find_lost_rows(old, new)
    wrong_rows = [row for row in new.rows if row.status == "wrong"]
    lines = [f"wrong: {format_measurement(row)}: {row.reason}" for row in wrong_rows]
    lines += [f"no longer runs: {format_measurement(row)}: {row.reason}" for row in lost_rows]
    changes, is_slower = _format_changes(comparable, tolerance) if comparable else ([], False)
    lines += changes
    lines.append(
        f"{len(wrong_rows)} wrong, {len(lost_rows)} no longer run; "
        f"not compared: {len(pairs) - len(comparable)} with one repetition, "
        f"{len(old.cases) - len(pairs)} only in the old file, "
        f"{len(new.cases) - len(pairs)} only in the new"
    )
    if not comparable:
        return [*lines, "Nothing was compared: the files share no repeated case."], True
    mean = f"Geometric mean, as measured: {format_speedup(compute_mean_speedup(comparable))}"
    lines.append("; ".join(filter(None, (mean, describe_differences(old, new)))))
    return lines, bool(is_slower or wrong_rows or lost_rows)
