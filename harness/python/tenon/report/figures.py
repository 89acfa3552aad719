"""The registry of charts. To add a chart, add an entry to CHARTS."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from tenon.report import (
    case_plots,
    hierarchy_plots,
    machine_plots,
    memory_plots,
    roofline_plots,
    star_plots,
    strategy_map,
    workload_plots,
)
from tenon.report.cases import Build, group_by, make_key
from tenon.report.peer_plots import PeerChart
from tenon.report.plot import Plot
from tenon.report.sweep_plots import ISA_SPEEDUP, MEMORY, TASK_SHARE, THREAD_SPEEDUP, SweepChart


class Chart(NamedTuple):
    title: str
    description: str  # shown above the figures
    find_build_plots: Callable[[Build], Iterable[Plot]] = lambda _: ()
    cliffs: bool = False  # plots the `cliffs` suite, which the other charts exclude
    find_comparison_plots: Callable[[Sequence[Build]], Iterable[Plot]] | None = None

    def find_plots(self, builds: Sequence[Build]) -> list[Plot]:
        """Groups all builds' plots by workload, in descending order of the number of machines."""
        if self.find_comparison_plots:
            return list(self.find_comparison_plots(builds))
        subsets = (build.cliffs if self.cliffs else build.without_cliffs for build in builds)
        groups = group_by(chain(*map(self.find_build_plots, subsets)), _get_workload_key)
        return list(chain(*sorted(groups.values(), key=_count_machines, reverse=True)))


def _count_machines(plots: Sequence[Plot]) -> int:
    return len({plot.settings["machine"] for plot in plots})


def _get_workload_key(plot: Plot) -> Hashable:
    """Treats all thread counts above 1 as equal, since machines differ in core count."""
    threads = plot.settings.get("threads")
    return make_key(plot.settings, "machine", "threads"), threads == "1"


_SKEW_LABEL = "Zipf exponent of the left keys (0 is uniform)"

CHARTS = {
    "strategy-map": Chart(
        "Strategy map",
        "The fastest named strategy, its ratio to the second fastest, and the ratio's 95% "
        "confidence interval. In a grey cell, the two are equivalent or the lead is inconclusive.",
        strategy_map.find_plots,
    ),
    "roofline": Chart(
        "Roofline",
        "Left: each strategy's time, and the least time in which this machine could do its memory "
        "traffic and random accesses. Dotted lines show where its table outgrows each cache. "
        "Right: the share of that limit that the join and each phase reach, and what bounds it.",
        roofline_plots.find_plots,
    ),
    "memory-hierarchy": Chart(
        "Memory hierarchy",
        "The measured limits from which the roofline is computed. Rates are totals over the "
        "threads, and whiskers span the minimum and the maximum. The axes are logarithmic.",
        hierarchy_plots.find_plots,
    ),
    "peers": Chart(
        "Other systems against Tenon",
        "Right of the line, Tenon is faster. It uses auto, unless the label says otherwise.",
        PeerChart("seconds", "time"),
    ),
    "peers-first-call": Chart(
        "Other systems against Tenon, first call",
        "The first join of a fresh process. Right of the line, Tenon is faster.",
        PeerChart("first_seconds", "time"),
    ),
    "peers-memory": Chart(
        "Other systems against Tenon, memory",
        "Peak memory without the inputs and the result. Right of the line, Tenon needs less.",
        PeerChart("working_bytes", "working memory", min_value=4096),
    ),
    "cliffs": Chart(
        "Inputs that hurt",
        "Time for each row that goes in or comes out. A mark far to the right of the rest is a "
        "cliff, unless its rows are wide. A strategy that was skipped is absent.",
        workload_plots.find_cliff_plots,
        cliffs=True,
    ),
    "cliffs-peers": Chart(
        "Inputs that hurt: other systems against Tenon",
        "Right of the line, Tenon is faster.",
        PeerChart("seconds", "time"),
        cliffs=True,
    ),
    "machines": Chart(
        "Machines and versions",
        "Each mark is one workload that both ran, each with its best instruction set. Right of "
        "the dashed line is faster than the baseline; a hollow mark is equivalent or inconclusive. "
        "Each row's furthest outlier is labelled.",
        find_comparison_plots=machine_plots.find_speedup_plots,
    ),
    "machines-by-size": Chart(
        "Machines and versions, by size",
        "Higher is better. The baseline's curves are dashed.",
        find_comparison_plots=machine_plots.find_size_plots,
    ),
    "machines-by-phase": Chart(
        "Machines and versions, by phase",
        "The phases that account for the difference, as means over the shared workloads. Left of "
        "the line, a phase takes less time than on the baseline.",
        find_comparison_plots=machine_plots.find_phase_plots,
    ),
    "throughput-by-size": Chart(
        "Throughput against size",
        "Higher is better. Dotted lines show where the table outgrows each cache; in results "
        "without table sizes, where the right side's keys and row numbers do.",
        SweepChart("right_rows", "right rows (log)"),
    ),
    "throughput-by-skew": Chart(
        "Throughput against skew",
        "Higher is better. Hot keys stay in cache, but can leave one thread with most of the work.",
        SweepChart("skew", _SKEW_LABEL),
    ),
    "throughput-by-right-skew": Chart(
        "Throughput against right skew",
        "Higher is better. Repeated right keys can also change the size of the result.",
        SweepChart("right_skew", "Zipf exponent of the right keys"),
    ),
    "throughput-by-hot-share": Chart(
        "Throughput against planted hot keys",
        "Higher is better.",
        SweepChart("hot_share", "share of the rows that hold a hot key"),
    ),
    "skew-remedies": Chart(
        "Skew handling",
        "No skew handling, salting by a given factor, and automatic splitting. Higher is better.",
        SweepChart("skew_handling", "skew handling"),
    ),
    "largest-task": Chart(
        "Largest task",
        "Lower is better: with a share of 0.25, no number of cores gains more than fourfold.",
        SweepChart("skew_handling", "skew handling", TASK_SHARE),
    ),
    "throughput-by-type": Chart(
        "Throughput by join type",
        "Higher is better. Each type returns a different number of rows.",
        SweepChart("join_type", "join type"),
    ),
    "throughput-by-keys": Chart(
        "Throughput by key type", "Higher is better.", SweepChart("keys", "keys")
    ),
    "throughput-by-payload": Chart(
        "Throughput against row width",
        "Higher is better. Every column of the result is gathered.",
        SweepChart("payload", "payload bytes on each side"),
    ),
    "ranges": Chart(
        "Joins on other conditions",
        "Further left is better. A strategy is absent where it does not apply or was skipped.",
        workload_plots.find_range_plots,
    ),
    "h2o": Chart(
        "The db-benchmark joins",
        "Further left is better.",
        workload_plots.find_h2o_plots,
    ),
    "star": Chart(
        "Star joins: pipelined against stepwise",
        "Right of the line, one pipelined pass is faster than one join for each dimension. "
        "Whiskers are 95% confidence intervals. Each row is labelled with its differences from "
        "the baseline.",
        star_plots.find_plots,
    ),
    "throughput-by-hit-rate": Chart(
        "Throughput against selectivity",
        "Higher is better.",
        SweepChart("hit_rate", "share of left rows with a match"),
    ),
    "thread-scaling": Chart(
        "Thread scaling",
        "Each strategy against itself at one thread.",
        SweepChart("threads", "threads", THREAD_SPEEDUP),
    ),
    "isa-gain": Chart(
        "Gain per instruction set",
        "Each strategy against its own scalar code.",
        SweepChart("isa", "instruction set", ISA_SPEEDUP),
    ),
    "radix-bits": Chart(
        "Radix tuning",
        "Fixed numbers of partition bits, and the kernel's own choice. Higher is better.",
        SweepChart("radix_bits", "radix bits"),
    ),
    "phases": Chart(
        "Time by phase",
        "Each phase's median. Medians need not add up to that of the whole join.",
        case_plots.find_phase_plots,
    ),
    "memory-throughput": Chart(
        "Memory against throughput",
        "Up and to the left is better. Memory is the peak in use, without the inputs.",
        case_plots.find_memory_plots,
    ),
    "time-by-memory": Chart(
        "Time against memory",
        "Each mark is one memory limit. Down and to the left is better. Under a lower limit, a "
        "join stores fewer rows at once and scans its inputs more often.",
        memory_plots.find_plots,
    ),
    "memory-by-skew": Chart(
        "Memory against skew",
        "Lower is better.",
        SweepChart("skew", _SKEW_LABEL, MEMORY),
    ),
}
