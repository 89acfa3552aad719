"""A temporary checkout in which a page's shell commands run unmodified."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from manual import BIN_DIR, ROOT
from pyarrow import csv, parquet

import tenon

_TESTS = Path(__file__).parent

# A stub of scripts/setup.sh, so that the real ./run installs and builds nothing.
_SETUP_STUB = """
root=$PWD build=$PWD/build venv=$PWD/build
log_message() { echo "$*" >&2; }
build_preset() { :; }
require_build_tools() { :; }
require_package() { :; }
"""


class Checkout:
    """Populates `directory` from files/, and then from files/PAGE/, which takes precedence."""

    def __init__(self, directory, page):
        self.directory = directory
        self._add_sources()
        self._add_programs()
        for source in (ROOT / "datasets/samples", _TESTS / "files", _TESTS / "files" / page):
            for path in filter(Path.is_file, source.glob("*")):
                shutil.copy(path, directory)
        self._add_derived_files()

    def run_shell(self, script, location):
        """Returns the standard output of `script`, and asserts that every command succeeds."""
        paths = {
            "PATH": self.directory / "build/bin",
            "PYTHONPATH": Path(tenon.__file__).parents[1],
        }
        environment = {name: f"{path}:{os.environ.get(name, '')}" for name, path in paths.items()}
        process = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=self.directory,
            env={**os.environ, **environment, "OMP_WAIT_POLICY": "passive"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, f"{location}\n{process.stderr[-2000:]}"
        return process.stdout

    def _add_sources(self):
        for name in ("datasets", "harness", "kernels", "run"):
            (self.directory / name).symlink_to(ROOT / name)
        (self.directory / "scripts").mkdir()
        (self.directory / "scripts/setup.sh").write_text(_SETUP_STUB)

    def _add_programs(self):
        programs = self.directory / "build/bin"
        programs.mkdir(parents=True)
        (programs / "tenon").symlink_to(BIN_DIR / "tenon")
        for name in ("tenon-bench", "tenon-peers", "tenon-report"):
            command = shlex.join([sys.executable, str(_TESTS / "scaled_down.py"), name])
            (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (programs / name).chmod(0o755)

    def _add_derived_files(self):
        """Creates the binary inputs, and a small substitute for the published results."""
        self.run_shell("gzip routes", "files/routes")
        for name in ("customers", "orders"):
            table = csv.read_csv(ROOT / f"datasets/samples/{name}.csv")
            parquet.write_table(table, self.directory / f"{name}.parquet")
        (self.directory / "results").mkdir()
        shutil.copy(_TESTS / "files/report/a.csv", self.directory / "results")
