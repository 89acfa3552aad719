"""The option tables of datasets/workload_options.h and datasets/file_options.h."""

import os
from typing import Any, NamedTuple, TypeAlias

from tenon import _datasets

Settings: TypeAlias = dict[str, Any]  # by result column


class GeneratorOption(NamedTuple):
    table_index: int
    column: str
    help: str
    valid_values: str
    is_path: bool
    is_equi_only: bool

    def parse(self, text: str) -> str | float:
        if (value := _datasets.parse_option(self.table_index, os.fsencode(text))) is None:
            raise ValueError(f"{text!r} is not {self.valid_values}")
        return value


class FileOption(NamedTuple):
    metavar: str | None  # None for a flag
    help: str
    default: str
    choices: list[str]


GENERATOR_OPTIONS = {row[1]: GeneratorOption(*row) for row in _datasets.list_generator_options()}
FILE_OPTIONS = {row[0]: FileOption(*row[1:]) for row in _datasets.list_file_options() if row[0]}


def get_flag(column: str) -> str:
    """Returns the command-line option that sets a result column."""
    name = column.removesuffix("_file").removeprefix("join_").replace("null_text", "null")
    return "--" + name.replace("_", "-")


def encode_settings(settings: Settings) -> dict[str, bytes]:
    return {column: os.fsencode(str(value)) for column, value in settings.items()}


def resolve_workload(settings: Settings) -> Settings:
    """Returns the value of every option that applies. Raises ValueError if `settings` conflict."""
    values = _datasets.resolve_workload(encode_settings(settings))
    resolved = dict(zip(GENERATOR_OPTIONS, values, strict=True))
    if resolved["workload"] == "equi":
        return resolved
    return {name: resolved[name] for name in resolved if not GENERATOR_OPTIONS[name].is_equi_only}
