"""Writes the inputs and reads the result of a case that is timed from CSV file to CSV file."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv


class CsvFiles(NamedTuple):
    left: str
    right: str
    result: str


def write_inputs(directory: str, left: pa.Table, right: pa.Table) -> CsvFiles:
    """Writes without quotes, as db-benchmark does. Generated strings need none."""
    files = CsvFiles(*(str(Path(directory, f"{name}.csv")) for name in CsvFiles._fields))
    for table, path in ((left, files.left), (right, files.right)):
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    return files


def read_result(files: CsvFiles, types: dict[str, pa.DataType]) -> pa.Table:
    value_types = {name: getattr(types[name], "value_type", types[name]) for name in types}
    options = csv.ConvertOptions(column_types=value_types, strings_can_be_null=True)
    return csv.read_csv(files.result, convert_options=options)
