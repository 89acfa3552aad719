"""Every fenced code block of the manual runs and prints the documented output.

A page's examples run in order in one directory. Their input files are in files/.
"""

import ctypes
import re
import shlex
from pathlib import Path

import manual
import pyarrow as pa
import pytest
from checkout import Checkout
from manual import BIN_DIR, ROOT
from pyarrow import csv

# Commands that build, install or test Tenon, with the script and function that test each.
TESTED_ELSEWHERE = {
    r"cmake (-B|--build|--preset)": ("scripts/setup.sh", "build_preset"),
    r"ctest ": ("scripts/setup.sh", "test_preset"),
    r"\./run test|\.ci/run": (".ci/run", "stage_tests"),
    r"cmake --install": ("tests/packages/run", "check_install"),
    r"find_package|target_link_libraries": ("tests/packages/run", "verify_cmake_package"),
    r"export PKG_CONFIG|cc .*pkg-config": ("tests/packages/run", "verify_pkg_config"),
    r"(include\()?FetchContent": ("tests/packages/run", "check_fetch_content"),
    r"cpack .*DEB|sudo apt install \./": ("tests/packages/run", "check_deb"),
    r"cpack .*TGZ|tar xf tenon|tenon-\*/bin": ("tests/packages/run", "check_archive"),
    r"pip install .*git\+": ("tests/packages/run", "check_git_url"),
    r"pip (install|wheel) ": ("tests/packages/run", "check_wheel"),
}
# Any other line must start with one of these commands, so that no example modifies the system.
ALLOWED_COMMANDS = re.compile(
    r"(\./run|tenon|tenon-bench|tenon-peers|tenon-report|cc|cp|cat|zcat)( |$)"
)


def run_commands(example, checkout):
    lines = filter(None, example.code.replace("\\\n", "").splitlines())
    commands = [line for line in lines if not re.match("|".join(["#", *TESTED_ELSEWHERE]), line)]
    for command in commands:
        assert ALLOWED_COMMANDS.match(command), f"{example.location}: no test runs {command!r}"
    stdout = checkout.run_shell("\n".join(commands), example.location)
    assert example.expected_output in (None, stdout), example.location


def run_suite(example, checkout):
    (checkout.directory / "example.suite").write_text(example.code)
    checkout.run_shell("tenon-bench --suite example.suite", example.location)


def run_c(example, checkout):
    """A program's expected output is the documented one, or the comments on its printf lines."""
    (checkout.directory / "example.c").write_text(example.code)
    library_directory = shlex.quote(str(BIN_DIR.parent / "kernels"))
    compiler = "cc -std=c17 -Wall -Wextra -Werror -I kernels/include example.c"
    compiler += f" -L{library_directory} -Wl,-rpath,{library_directory} -ltenon"
    if "int main(" in example.code:
        comments = re.findall(r"\bprintf\(.*/\* (.*) \*/$", example.code, re.MULTILINE)
        expected = example.expected_output or "".join(f"{comment}\n" for comment in comments)
        assert checkout.run_shell(f"{compiler} && ./a.out", example.location) == expected, (
            example.location
        )
        return
    name = re.search(r"^\w[\w *]*?(\w+)\(", example.code, re.MULTILINE)[1]
    assert name in C_CALLERS, f"{example.location}: no test calls {name}"
    checkout.run_shell(f"{compiler} -shared -fPIC -o {name}.so", example.location)
    C_CALLERS[name](ctypes.CDLL(str(checkout.directory / f"{name}.so")))


def call_join_customer_names(library):
    orders, customers, out = streams = [(ctypes.c_void_p * 5)() for _ in range(3)]
    for stream, name in ((orders, "orders.csv"), (customers, "customers.csv")):
        csv.read_csv(name).to_reader()._export_to_c(ctypes.addressof(stream))
    context = ctypes.c_void_p()
    assert library.tenon_context_create(None, ctypes.byref(context)) == 0
    assert library.join_customer_names(context, *streams) == 0
    library.tenon_context_destroy(context)
    table = pa.RecordBatchReader._import_from_c(ctypes.addressof(out)).read_all()
    assert table.sort_by("order_id").to_pydict() == {
        "order_id": [101, 102, 103, 104, 105],
        "customer": ["Acorn Bakery", "Blue Kite Toys", "Acorn Bakery", "Copper Pot Cafe", None],
    }


C_CALLERS = {"join_customer_names": call_join_customer_names}


def is_diagram(example):
    return "\N{RIGHTWARDS ARROW}" in example.code


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.parse_examples(page)])
def test_examples_print_the_documented_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checkout, namespace = Checkout(tmp_path, Path(page).stem), {}
    for example in manual.parse_examples(page):
        if example.needs_spark or is_diagram(example):  # tests/spark/test_docs.py runs the former
            continue
        if example.language == "python":
            manual.run_python(example, namespace)
        elif example.language == "c":
            run_c(example, checkout)
        elif re.search("^--format-version", example.code, re.MULTILINE):
            run_suite(example, checkout)
        else:
            run_commands(example, checkout)


@pytest.mark.parametrize("page", manual.PAGES)
def test_parser_finds_every_fenced_block(page):
    block_count = sum(
        1 + (example.expected_output is not None) for example in manual.parse_examples(page)
    )
    assert len(re.findall("```|~~~", manual.read_page(page))) == 2 * block_count


@pytest.mark.parametrize(("script", "function"), TESTED_ELSEWHERE.values())
def test_function_that_covers_a_command_exists(script, function):
    assert f"\n{function}() " in (ROOT / script).read_text()
