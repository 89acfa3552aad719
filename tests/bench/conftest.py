"""The `bench` fixture, which runs tenon-bench and reads its result file."""

import csv
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN_DIR = Path(os.environ.get("TENON_BIN_DIR", ROOT / "build" / "bin")).resolve()


class Bench:
    """Runs tenon-bench in a temporary directory, with `self.csv` as its result file."""

    def __init__(self, directory):
        self.directory = directory
        self.csv = directory / "results.csv"

    def start(self, arguments, program="testing/tenon-bench-unprofiled", **environment):
        return subprocess.Popen(
            [BIN_DIR / program, "--csv", self.csv, *shlex.split(arguments)],
            cwd=self.directory,
            env={**os.environ, "OMP_WAIT_POLICY": "passive", **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, arguments, status=0, **settings):
        process = self.start(arguments, **settings)
        self.stdout, self.stderr = process.communicate()
        assert process.returncode == status, self.stderr
        return self.read_rows()

    def get_plugin_path(self, name):
        return shlex.quote(str(BIN_DIR / "testing" / f"{name}_plugin.so"))

    def write_file(self, name, contents, encoding="utf-8"):
        (self.directory / name).write_text(contents, encoding=encoding)

    def read_rows(self):
        if not self.csv.exists():
            return []
        with self.csv.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
