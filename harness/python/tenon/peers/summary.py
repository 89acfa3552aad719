"""Formats the final table, which compares Tenon with the fastest other engine in each case."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from tenon.peers.cases import Case
from tenon.peers.scheduler import REWRITTEN, CaseResult, EngineRun
from tenon.report.cases import group_by

_HEADINGS = (
    *("case", "fastest engine", "its ms", "Tenon ms", "ratio", "as written", "first call"),
    *("Tenon MiB", "min peer MiB"),
)
_LEGEND = """\
ratio: the fastest engine's time over Tenon's; below 1, Tenon is slower.
as written: the same, without the queries that were rewritten by hand.
first call: the same, in a fresh process. MiB: working memory, without the result."""


class _Row(NamedTuple):
    case: Case
    tenon: EngineRun
    peers: list[EngineRun]  # those with status ok

    def compute_ratios(self) -> list[float | None]:
        if self.tenon.status != "ok":
            return [None] * 3
        as_written = [peer for peer in self.peers if peer.job.strategy != REWRITTEN]
        return [
            min((peer.seconds / self.tenon.seconds for peer in self.peers), default=None),
            min((peer.seconds / self.tenon.seconds for peer in as_written), default=None),
            min((p.first_seconds / self.tenon.first_seconds for p in self.peers), default=None),
        ]

    def format_cells(self) -> list[str]:
        fastest = min(self.peers, key=lambda peer: peer.seconds, default=None)
        is_ok = self.tenon.status == "ok"
        return [
            self.case.name,
            *((fastest.name, format_milliseconds(fastest.seconds)) if fastest else ("none", "-")),
            format_milliseconds(self.tenon.seconds) if is_ok else self.tenon.status,
            *map(_format_ratio, self.compute_ratios()),
            _format_min_memory([self.tenon] if is_ok else []),
            _format_min_memory(self.peers),
        ]


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:#.3g}"


def _format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.{2 if ratio >= 0.1 else 3}f}x"


def _format_min_memory(runs: Sequence[EngineRun]) -> str:
    sizes = [result.working_bytes for run in runs if (result := run.min_memory_result)]
    return f"{min(sizes) / 2**20:.0f}" if sizes else "-"


def _format_means(name: str, rows: Sequence[_Row]) -> list[str]:
    """Omits the mean of a column with a missing ratio, which could hide a slowdown."""
    columns = zip(*(row.compute_ratios() for row in rows), strict=True)
    means = (None if None in column else geometric_mean(column) for column in columns)
    return [name, "geometric mean", "", "", *map(_format_ratio, means), "", ""]


def _format_table(rows: Sequence[_Row]) -> Iterator[str]:
    table = [list(_HEADINGS)]
    for name, members in group_by(rows, lambda row: row.case.group).items():
        table += [row.format_cells() for row in members]
        if len(members) > 1:
            table.append(_format_means(f"[{name or 'all'}]", members))
    return _align_columns(table, text_column_count=2)


def _align_columns(table: Sequence[Sequence[str]], text_column_count: int) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    alignments = "<" * text_column_count + ">" * len(widths)
    template = "  ".join(f"{{:{a}{width}}}" for a, width in zip(alignments, widths, strict=False))
    return (template.format(*cells).rstrip() for cells in table)


def _format_orders(rows: Sequence[_Row]) -> str:
    """Compares the table orders of each graph. Returns "" unless several were timed."""
    table = [["case", "best order", "worst order", "orders", "best ms", "worst ms", "worst / best"]]
    for case, run, _ in rows:
        if run.status == "ok" and (times := run.order_seconds):
            orders = sorted(times, key=times.__getitem__)
            best, worst = times[orders[0]], times[orders[-1]]
            name = case.name + run.name.removeprefix(run.system)
            cells = *map(format_milliseconds, (best, worst)), _format_ratio(worst / best)
            table.append([name, orders[0], orders[-1], str(len(orders)), *cells])
    return "\n".join(["Tenon's table orders", *_align_columns(table, 3)]) if table[1:] else ""


def _format_strategies(rows: Sequence[_Row]) -> str:
    """Compares the strategies of each case. Returns "" unless several were requested."""
    strategies = list(dict.fromkeys(row.tenon.job.strategy for row in rows))
    if len(strategies) < 2:
        return ""
    table = [["case", "fastest", *strategies]]
    for name, members in group_by(rows, lambda row: row.case.name).items():
        times = {r.job.strategy: r.seconds for _, r, _ in members if r.status == "ok"}
        cells = (format_milliseconds(times[s]) if s in times else "-" for s in strategies)
        table.append([name, min(times, key=times.__getitem__, default="none"), *cells])
    return "\n".join(["Tenon's strategies, in ms", *_align_columns(table, 2)])


def format_summary(results: Sequence[CaseResult]) -> str:
    rows = []
    failed_cases: dict[str, list[str]] = {}  # by message
    for case, runs, _ in results:
        peers = [run for run in runs if not run.is_tenon and run.status == "ok"]
        rows += [_Row(case, run, peers) for run in runs if run.is_tenon]
        for run in (run for run in runs if run.status != "ok"):
            failed_cases.setdefault(f"{run.status}: {run.name}: {run.reason}", []).append(case.name)
    tables = [
        "\n".join([f"Tenon's {strategy}", *_format_table(members)])
        for strategy, members in group_by(rows, lambda row: row.tenon.job.strategy).items()
    ]
    comparisons = [_format_strategies(rows), _format_orders(rows)]
    if comparisons[0] and not any(row.peers for row in rows):
        tables = []  # they would have no ratios
    notes = [f"{message} ({', '.join(names)})" for message, names in failed_cases.items()]
    sections = [*tables, _LEGEND if tables else "", *comparisons, "\n".join(notes)]
    return "\n\n".join(filter(None, sections))
