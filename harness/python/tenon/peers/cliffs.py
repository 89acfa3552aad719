"""The cases of tenon-bench's `cliffs` suite, read from its file."""

from collections.abc import Iterator
from importlib.resources import files

from tenon import _datasets
from tenon.peers.cases import Case
from tenon.peers.workload import GENERATOR_OPTIONS, get_flag

_PARSERS = {column: option.parse for column, option in GENERATOR_OPTIONS.items()}
_COLUMNS = {get_flag(column): column for column in (*_PARSERS, "join_type", "output")}


def _read_cases() -> Iterator[Case]:
    source = bytearray(files("tenon.peers").joinpath("cliffs.suite").read_bytes())
    for name, tokens in _datasets.read_suite(source):
        pairs = zip(map(_COLUMNS.get, tokens[::2]), tokens[1::2], strict=True)
        yield from Case("cliffs", name).expand(
            {key: [*map(_PARSERS.get(key, str), text.split(","))] for key, text in pairs if key}
        )


CLIFF_CASES = tuple(_read_cases())
