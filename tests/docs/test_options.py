"""The manual and each program's --help name the same options."""

import re
import subprocess
from functools import cache

import manual
import pytest
from manual import BIN_DIR

from tenon.peers import options as peers
from tenon.report import cli as report

# The page of each program, followed by the pages that describe its other options.
PAGES = {
    "tenon": ("cli", "workloads"),
    "tenon-bench": ("benchmarking", "workloads"),
    "tenon-peers": ("peers", "workloads", "csv"),
    "tenon-report": ("report",),
}
SUITE_FILE_OPTIONS = {"--format-version", "--defaults", "--include"}
EXTERNAL_COMMAND = re.compile(r"`(clang\+\+|cmake|ctest|cpack|pip|iconv|git) [^`]*`")


def find_options(text):
    """Returns the long options in `text`, except --help, --version and --benchmark_*."""
    return set(
        re.findall(r"(?<![\w-])--[a-z][\w-]*", re.sub(r"--benchmark_|--help|--version", "", text))
    )


@cache
def get_help_options(program):
    if module := {"tenon-peers": peers, "tenon-report": report}.get(program):
        return find_options(module.create_parser().format_help())
    commands = [[], ["join"], ["union"], ["generate"]] if program == "tenon" else [[]]
    texts = (
        subprocess.check_output([BIN_DIR / program, *command, "--help"]) for command in commands
    )
    return find_options(b"".join(texts).decode())


@pytest.mark.parametrize("program", PAGES)
def test_every_option_is_in_the_manual(program):
    text = "".join(manual.read_page(f"docs/{page}.md") for page in PAGES[program])
    assert get_help_options(program) - find_options(text) == set()


@pytest.mark.parametrize("program", PAGES)
def test_program_accepts_the_options_in_its_tables(program):
    text = manual.read_prose(f"docs/{PAGES[program][0]}.md")
    first_column = re.findall(r"^\|(.*?)\|", text, re.MULTILINE)
    assert find_options(" ".join(first_column)) - get_help_options(program) == set()


@pytest.mark.parametrize("page", manual.PAGES)
def test_every_option_in_the_manual_exists(page):
    known = SUITE_FILE_OPTIONS.union(*map(get_help_options, PAGES))
    assert find_options(EXTERNAL_COMMAND.sub("", manual.read_prose(page))) - known == set()
