"""The `tenon-peers` command."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

import tenon
from tenon.peers import options
from tenon.peers.cases import Case
from tenon.peers.engines import DEFAULT_ENGINES
from tenon.peers.result_file import create_result_file
from tenon.peers.scheduler import CaseResult, EngineRun, RunOptions, run_case
from tenon.peers.summary import format_milliseconds, format_summary

_EXIT_WRONG_RESULT, _EXIT_USAGE, _EXIT_INTERRUPTED = 1, 2, 130


def _print_progress(case: Case, run: EngineRun) -> None:
    message = f"skipped: {run.reason}"
    if run.status == "ok":
        median, first = map(format_milliseconds, (run.seconds, run.first_seconds))
        message = f"{median:>7} ms, first {first:>7} ms  {run.chosen_setup}"
    print(f"{case.name}: {run.name:<27} {message}".rstrip(), file=sys.stderr)


def _make_run_options(arguments: argparse.Namespace, case: Case) -> RunOptions:
    """A graph has lower defaults, since its joins are short and loading its tables is not."""
    round_count, min_seconds = (1, 0.2) if case.graph else (3, 1)
    return RunOptions(
        engines=arguments.engine or DEFAULT_ENGINES,
        strategies=options.list_strategies(arguments),
        round_count=arguments.rounds or (1 if arguments.quick else round_count),
        tune=not arguments.quick,
        min_seconds=min_seconds if arguments.min_seconds is None else arguments.min_seconds,
        max_seconds=arguments.max_seconds,
        max_bytes=arguments.max_memory,
        order_count=arguments.orders,
        data_directory=arguments.data_directory,
    )


def _run_cases(arguments: argparse.Namespace) -> Iterator[CaseResult]:
    cases = options.expand_cases(arguments)
    output = arguments.csv and create_result_file(arguments.csv, arguments.machine)
    with output or nullcontext() as append_result:
        for case in cases:
            run_options = _make_run_options(arguments, case)
            result = run_case(case, run_options, partial(_print_progress, case))
            if append_result:
                append_result(result)
            yield result


def main(argv: Sequence[str] | None = None) -> int:
    arguments = options.create_parser().parse_args(argv)
    results: list[CaseResult] = []
    status = 0
    try:
        results.extend(_run_cases(arguments))
    except (ValueError, OSError, tenon.Error) as error:
        print(f"tenon-peers: {error}", file=sys.stderr)
        status = _EXIT_USAGE
    except KeyboardInterrupt:
        status = _EXIT_INTERRUPTED
    if summary := format_summary(results):
        print(summary)
    has_wrong_result = any(run.status == "wrong" for result in results for run in result.runs)
    return _EXIT_WRONG_RESULT if has_wrong_result else status
