"""Parses the command line and expands it into cases."""

import argparse
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tenon import _datasets
from tenon.peers.cases import CASES, JOB_COLUMNS, Case
from tenon.peers.cliffs import CLIFF_CASES
from tenon.peers.engines import ENGINES
from tenon.peers.tpch.data import get_cache_directory
from tenon.peers.workload import FILE_OPTIONS, GENERATOR_OPTIONS, Settings, get_flag

_JOIN_TYPES = ", ".join(_datasets.list_names()["join_type"])
_NAMED_CASES = (*CASES, *CLIFF_CASES)
_INPUT_COLUMNS = ("left_file", "right_file", "on")
_FILE_COLUMNS = (*_INPUT_COLUMNS, "right_on", "select", *FILE_OPTIONS)
_STRATEGIES = _datasets.list_names()["strategy"]


def _parse_count(text: str, maximum: float = math.inf) -> float:
    if (count := _datasets.parse_count(os.fsencode(text))) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, such as 500 or 1.5M")
    return _check_positive(text, count, maximum)


def _parse_float(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) < math.inf:
            return number
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def _parse_positive(text: str, maximum: float = math.inf) -> float:
    return _check_positive(text, _parse_float(text), maximum)


def _check_positive(text: str, number: float, maximum: float) -> float:
    if 0 < number <= maximum:
        return number
    limit = f" and at most {maximum:.0f}" if maximum < math.inf else ""
    raise argparse.ArgumentTypeError(f"{text!r} must be above 0{limit}")


def _parse_choice(names: Sequence[str], text: str) -> str:
    if text.lower() in names:
        return text.lower()
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(names)}")


def _parse_join_type(alias: str) -> str:
    try:
        return _datasets.normalize_join_type(alias)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{alias!r} is not one of {_JOIN_TYPES}") from None


def _make_list_type(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def parse_list(text: str) -> list[Any]:
        try:
            return list(dict.fromkeys(parse(item.strip()) for item in text.split(",")))
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_list


def _get_selectors(case: Case) -> list[str]:
    """Returns the values of --case that select `case`. Its variants share one name."""
    return [case.group, case.name.split()[0]]


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tenon-peers",
        description="Measure Tenon and other engines side by side. Lists are separated by commas.",
        allow_abbrev=False,
    )

    def add_names(column: str, names: Sequence[str], prefix: str = "") -> None:
        parse = _make_list_type(partial(_parse_choice, names))
        parser.add_argument(get_flag(column), type=parse, help=prefix + ", ".join(names))

    add = parser.add_argument
    add("--csv", type=Path, help="write the results to this new file")
    add("--machine", help="the machine's label in that file")
    groups, names = zip(*map(_get_selectors, _NAMED_CASES), strict=True)
    prefix = "groups and cases (default: all but cliffs): "
    add_names("case", list(dict.fromkeys(groups + names)), prefix)
    add_names("engine", list(ENGINES), "by default, all but Spark: ")
    add_names("strategy", [*_STRATEGIES, "all"], "Tenon's (default: auto): ")
    add("--type", dest="join_type", type=_make_list_type(_parse_join_type), help=_JOIN_TYPES)
    add_names("output", ("pairs", "rows", "csv"))
    parse_threads = _make_list_type(partial(_parse_count, maximum=1024))
    add("--threads", type=parse_threads, help="default: one for each core")

    add = parser.add_argument_group("repetitions and limits").add_argument
    add("--rounds", type=_parse_count, help="runs of each engine (default: 3; tpch: 1)")
    add("--quick", action="store_true", help="one round, and only each engine's first setup")
    add("--min-seconds", type=_parse_float, help="of joins per round (default: 1; tpch: 0.2)")
    parse_timeout = partial(_parse_positive, maximum=1e6)
    add("--max-seconds", type=parse_timeout, default=20, help="of one join (default: 20)")
    add("--max-memory", type=_parse_count, help="bytes per engine (default: 90%% of available)")

    add = parser.add_argument_group(
        "generated tables", "As in tenon-bench. They describe a case, or change those of --case."
    ).add_argument
    text = "multiply the rows of every case; TPC-H's scale factor"
    add("--scale", type=_parse_positive, default=1, help=text)
    for column, option in GENERATOR_OPTIONS.items():
        parse, metavar = (str, "CSV") if option.is_path else (_make_list_type(option.parse), "LIST")
        text = f"{option.help}: {option.valid_values}"
        add(get_flag(column), type=parse, metavar=metavar, help=text)

    add = parser.add_argument_group("TPC-H join graphs").add_argument
    text = "time Tenon with up to this many valid table orders (default: 1)"
    add("--orders", type=_parse_count, default=1, metavar="COUNT", help=text)
    text = "where the generated tables are cached (default: ~/.cache/tenon/tpch)"
    add("--data-directory", type=Path, default=get_cache_directory(), metavar="PATH", help=text)

    add = parser.add_argument_group("your own files", "As in tenon-bench, or Parquet.").add_argument
    for column in (*_INPUT_COLUMNS, "right_on"):
        add(get_flag(column), dest=column)
    add(
        "--select",
        metavar="LIST",
        help="the result's columns, such as name,right.id (default: all)",
    )
    for column, (value_name, text, _, choices) in FILE_OPTIONS.items():
        kwargs: Settings = {"metavar": value_name, "choices": choices or None}
        if not value_name:
            kwargs = {"action": "store_const", "const": "yes"}
        add(get_flag(column), dest=column, help=text, **kwargs)
    return parser


def list_strategies(arguments: argparse.Namespace) -> list[str]:
    names = arguments.strategy or ["auto"]
    return list(_STRATEGIES) if "all" in names else names


def expand_cases(arguments: argparse.Namespace) -> list[Case]:
    """Validates every case before any runs. Raises ValueError if one is invalid."""
    values = {
        column: value if isinstance(value, list) else [value]
        for column in (*_FILE_COLUMNS, *GENERATOR_OPTIONS, *JOB_COLUMNS)
        if (value := getattr(arguments, column)) is not None
    }
    core_count = int(_datasets.describe_machine()["cores"])
    values.setdefault("threads", [min(core_count, _datasets.get_default_thread_count())])
    base_cases = _select_base_cases(arguments, values)
    cases = [case.scale(arguments.scale) for base in base_cases for case in base.expand(values)]
    for case in cases:
        case.resolve_columns()
    return cases


def _select_base_cases(arguments: argparse.Namespace, values: Settings) -> Sequence[Case]:
    flags = [get_flag(column) for column in GENERATOR_OPTIONS if column in values]
    if any(column in values for column in _FILE_COLUMNS):
        if not all(column in values for column in _INPUT_COLUMNS):
            raise ValueError("your own files need all of --left, --right and --on")
        flags += ["--case"] * bool(arguments.case) + ["--scale"] * (arguments.scale != 1)
        flags += ["--output csv"] * ("csv" in values.get("output", ()))
        if flags:
            raise ValueError(f"{flags[0]} is for generated tables and conflicts with --left")
        if "select" in values and "pairs" in values.get("output", ()):
            raise ValueError("--select is for --output rows, not pairs")
        return [Case("", "files")]
    flags = [flag for flag in flags if flag != "--seed"]
    job_flags = [get_flag(column) for column in ("join_type", "output") if column in values]
    if arguments.case:
        cases = [case for case in _NAMED_CASES if set(_get_selectors(case)) & set(arguments.case)]
        if (flags or job_flags) and any(case.graph for case in cases):
            raise ValueError(f"{(flags + job_flags)[0]} does not apply to the tpch cases")
        return cases
    if flags:
        return [Case("", "custom")]
    return [case for case in CASES if not (job_flags and case.graph)]
