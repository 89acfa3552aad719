"""Runs a slow program on a scaled-down input: `scaled_down.py PROGRAM ARGUMENT...`.

The program first validates the unmodified arguments. It then runs their first case on small tables,
with few repetitions.
"""

import os
import re
import subprocess
import sys

from manual import BIN_DIR

# The same program with a fixed machine profile, whose measurement takes seconds in every run.
_BENCH = BIN_DIR / "testing" / "tenon-bench-unprofiled"
_SIZES = {"--left-rows": "2K", "--right-rows": "1K"}


def _override_options(arguments, options):
    kept, arguments = [], iter(arguments)
    for argument in arguments:
        if argument in options:
            next(arguments)
        elif argument.partition("=")[0] not in options:
            kept.append(argument)
    return [*kept, *(argument for option in options.items() for argument in option)]


def _list_bench_cases(arguments):
    command = [_BENCH, *arguments, "--benchmark_list_tests"]
    return subprocess.check_output(command, text=True).splitlines()


def run_bench(arguments):
    if "--list" in arguments:
        os.execv(_BENCH, [_BENCH, *arguments])
    _list_bench_cases(arguments)
    sizes = {} if "--left" in arguments else _SIZES
    arguments = _override_options(arguments, sizes | {"--repetitions": "2"})
    if "--dry-run" in arguments:  # which is slower than a small run
        arguments.remove("--dry-run")
    first_case = re.sub(r"[^\w:/]", ".", _list_bench_cases(arguments)[0])
    os.execv(_BENCH, [_BENCH, *arguments, f"--benchmark_filter=^{first_case}$"])


def run_peers(arguments):
    """Runs one engine for one round, because each engine starts a process in each round."""
    from tenon.peers import cli, options

    case, *_ = options.expand_cases(options.create_parser().parse_args(arguments))
    options.expand_cases = lambda _: [case if case.from_files else case.scale(1e-3)]
    overrides = {"--engine": "tenon", "--strategy": "auto", "--rounds": "1", "--min-seconds": "0"}
    return cli.main(_override_options(arguments, overrides))


def run_report(arguments):
    """Draws only one type of figure, unless --figure selects one."""
    from tenon.report import cli, figures

    if "--figure" not in arguments:
        for name in figures.CHARTS.keys() - {"throughput-by-type"}:
            del figures.CHARTS[name]
    return cli.main(arguments)


if __name__ == "__main__":
    programs = {"tenon-bench": run_bench, "tenon-peers": run_peers, "tenon-report": run_report}
    sys.exit(programs[sys.argv[1]](sys.argv[2:]))
