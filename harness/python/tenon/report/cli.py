"""The `tenon-report` command."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tenon.report import columns, page, page_figures, plot, regression, results
from tenon.report.cases import Build, find_varying_columns, group_into_builds
from tenon.report.figures import CHARTS
from tenon.report.results import Measurement, ResultError

_EXIT_REGRESSION = 3
_UNITS_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72}
_SUFFIX_EXPONENTS = {"K": "e3", "M": "e6", "G": "e9"}

_Filters = Sequence[tuple[str, str]]


def write_report(builds: Sequence[Build], directory: Path) -> Path:
    """Writes every figure and index.html, and returns the page's path."""
    directory.mkdir(parents=True, exist_ok=True)
    figures = list(page_figures.select_figures(builds, directory))
    page_figures.save_figures(figures)
    index = directory / "index.html"
    index.write_text(page.render_page(builds, figures), encoding="utf-8")
    return index


def write_figure(builds: Sequence[Build], name: str, width: float, directory: Path) -> None:
    plots = CHARTS[name].find_plots(builds)
    if not plots:
        raise ResultError(f"the selected rows hold no data for {name}")
    if len(plots) > 1:
        settings = [candidate.settings for candidate in plots]
        choices = ""
        for column in find_varying_columns(settings):
            values = dict.fromkeys(shared.get(column, "") for shared in settings)
            choices += f"\n  {column}: {' | '.join(values)}"
        raise ResultError(f"{len(plots)} figures fit {name}; choose with --where:{choices}")
    directory.mkdir(parents=True, exist_ok=True)
    plot.save_for_paper(plots[0], width, directory / name)
    print(f"{directory / name}.pdf, .svg, .png and .data.csv: {plots[0].caption}")


def _load_filtered(paths: Sequence[Path], filters: _Filters) -> list[Measurement]:
    # A repeated path would duplicate its samples and shrink every confidence interval.
    unique_paths = {path.resolve(): path for path in paths}.values()
    rows = [row for path in unique_paths for row in results.load_results(path)]
    for column in dict(filters):
        accepted = [value for name, value in filters if name == column]
        available = dict.fromkeys(row.settings[column] for row in rows if column in row.settings)
        rows = [row for row in rows if row.settings.get(column, "") in accepted]
        if not rows:
            hint = f"it is {' | '.join(available)}" if available else "no row has that setting"
            raise ResultError(f"no row has {column}={' or '.join(accepted)}; {hint}")
    return rows


def _load_single_build(path: Path, filters: _Filters) -> Build:
    builds = group_into_builds(_load_filtered([path], filters))
    if len(builds) > 1:
        labels = " | ".join(build.label for build in builds)
        raise ResultError(f"{path} holds several machines or builds ({labels}); use --where")
    return builds[0]


def _run_comparison(arguments: argparse.Namespace) -> int:
    old, new = (_load_single_build(path, arguments.where) for path in arguments.compare)
    lines, has_regression = regression.find_changes(old, new, arguments.tolerance)
    print("\n".join(lines))
    return _EXIT_REGRESSION if has_regression and arguments.fail_on_regression else 0


def _run_report(arguments: argparse.Namespace) -> int:
    rows = _load_filtered(arguments.files, arguments.where)
    builds = group_into_builds(rows)
    if arguments.figure:
        write_figure(builds, arguments.figure, arguments.width or 3.3, arguments.out)
    else:
        print(f"Report: {write_report(builds, arguments.out)}")
    if count := sum(row.status == "wrong" for row in rows):
        print(f"tenon-report: wrong results, left out of the figures: {count}", file=sys.stderr)
    return 0


def _parse_filter(text: str) -> tuple[str, str]:
    column, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=VALUE")
    if column in columns.INTEGERS and (exponent := _SUFFIX_EXPONENTS.get(value[-1:].upper())):
        value = value[:-1] + exponent
    try:
        return column, results.normalize_setting(column, value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parse_inches(text: str) -> float:
    match = re.fullmatch(r"(\d*\.?\d+) *(in|cm|mm|pt)", text)
    if not match or not 2 <= (inches := float(match[1]) / _UNITS_PER_INCH[match[2]]) <= 20:
        raise argparse.ArgumentTypeError(f"{text!r} is not 2 to 20 inches, as 3.3in or 84mm")
    return inches


def _parse_percentage(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+%", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage, such as 5%")
    return float(text[:-1]) / 100


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tenon-report", description="Draw the results of tenon-bench, or compare two runs."
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="CSV", help="results; the first is the baseline")
    add("--out", type=Path, default="report", metavar="DIRECTORY", help="default: report")
    add(
        "--where",
        type=_parse_filter,
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="use only these rows; repeat it for more columns, or more values of one",
    )
    add = parser.add_argument_group("one figure for a paper").add_argument
    add("--figure", choices=CHARTS, metavar="NAME", help=", ".join(CHARTS))
    add("--width", type=_parse_inches, help="in in, cm, mm or pt (default: 3.3in)")
    add = parser.add_argument_group("what changed between two runs").add_argument
    add("--compare", nargs=2, type=Path, metavar=("OLD", "NEW"), help="print the changes")
    add("--tolerance", type=_parse_percentage, default="5%", help="minimum change (default: 5%%)")
    add(
        "--fail-on-regression",
        action="store_true",
        help=f"exit with {_EXIT_REGRESSION} if a case is slower, wrong or lost, or none is shared",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = create_parser()
    arguments = parser.parse_intermixed_args(argv)
    if bool(arguments.files) == bool(arguments.compare) or (arguments.compare and arguments.figure):
        parser.error("give either result files to draw, or --compare OLD NEW")
    if arguments.width and not arguments.figure:
        parser.error("--width needs --figure")
    if arguments.fail_on_regression and not arguments.compare:
        parser.error("--fail-on-regression needs --compare")
    try:
        return _run_comparison(arguments) if arguments.compare else _run_report(arguments)
    except (ResultError, OSError) as error:
        print(f"tenon-report: {error}", file=sys.stderr)
        return 1
