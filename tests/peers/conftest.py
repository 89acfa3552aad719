"""A fixture that runs tenon-peers in-process, with the fake engines registered."""

import csv
import shlex

import pytest

from tenon.peers import cli
from tenon.peers.engines import ENGINES, EngineSpec
from tenon.peers.tpch.data import generate_tables


class PeersRunner:
    """Runs tenon-peers in a temporary directory."""

    def __init__(self, directory, capsys):
        self.csv = directory / "peers.csv"
        self._capsys = capsys

    def run(self, arguments, status=0, run_options="--quick"):
        argv = shlex.split(f"--csv {self.csv.name} --min-seconds 0 {run_options} {arguments}")
        try:
            actual_status = cli.main(argv)
        except SystemExit as exit:
            actual_status = exit.code
        self.stdout, self.stderr = self._capsys.readouterr()
        assert actual_status == status, self.stderr + self.stdout
        if not self.csv.exists():
            return []
        with self.csv.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def peers(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ENGINES, "missing", EngineSpec("no_such_engine:Engine"))
    for name in ("wrong_pairs", "crashing", "hanging", "out_of_memory", "tunable", "slow"):
        class_name = name.title().replace("_", "")
        monkeypatch.setitem(ENGINES, name, EngineSpec(f"fake_engines:{class_name}Engine"))
    return PeersRunner(tmp_path, capsys)


@pytest.fixture(scope="session")
def tpch_directory(tmp_path_factory):
    """The TPC-H tables at a scale factor at which every graph has a result."""
    return generate_tables(0.01, tmp_path_factory.mktemp("tpch"))
