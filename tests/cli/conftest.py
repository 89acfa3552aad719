"""The `tenon` fixture, which runs the command-line tool."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("TENON_BIN_DIR", ROOT / "build" / "bin")).resolve() / "tenon"


class Tenon:
    """Runs the program in a temporary directory, without translating line endings."""

    def __init__(self, directory):
        self.directory = directory

    def write(self, **files):
        for name, text in files.items():
            (self.directory / f"{name}.csv").write_bytes(
                text.encode() if type(text) is str else text
            )

    def read(self, name):
        return (self.directory / name).read_bytes().decode()

    def list_files(self):
        return sorted(path.name for path in self.directory.iterdir())

    def is_sanitized(self):
        program = PROGRAM.read_bytes()
        return b"__asan_init" in program or b"__tsan_init" in program

    def start(self, arguments, **popen_options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [PROGRAM, *shlex.split(arguments)],
            cwd=self.directory,
            env={**os.environ, "OMP_WAIT_POLICY": "passive"},
            **{**pipes, **popen_options},
        )

    def run_to_exit(self, arguments, status, input_text="", **popen_options):
        process = self.start(arguments, **popen_options)
        stdout, stderr = process.communicate(input_text.encode(), timeout=600)
        assert process.returncode == status, stderr
        return (stdout or b"").decode(), stderr.decode()

    def run(self, arguments, **popen_options):
        stdout, stderr = self.run_to_exit(arguments, 0, **popen_options)
        assert stderr == ""
        return stdout

    def run_expecting_error(self, arguments, status=1, **popen_options):
        stdout, stderr = self.run_to_exit(arguments, status, **popen_options)
        assert stdout == ""
        return stderr

    def join(self, a, b, options="--on k"):
        self.write(a=a, b=b)
        return self.run(f"join a.csv b.csv --keep-order {options}")

    def join_expecting_error(self, a, b, options="--on k", status=1):
        self.write(a=a, b=b)
        return self.run_expecting_error(f"join a.csv b.csv {options}", status)


@pytest.fixture
def tenon(tmp_path):
    return Tenon(tmp_path)
