"""Loads a case's two tables from the generator, from CSV files or from Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import tenon
from tenon import _datasets
from tenon._describe import ColumnId, Names, describe_query
from tenon.peers.cases import Case
from tenon.peers.digest import Digest
from tenon.peers.query import LEFT_ROW, RIGHT_ROW, Query, rename_columns
from tenon.peers.workload import FILE_OPTIONS, Settings, encode_settings, get_flag


@dataclass(frozen=True)
class Inputs:
    left: pa.Table
    right: pa.Table
    query: Query
    expected: Digest | None  # from the oracle; None if it cannot compute it


class _Source(NamedTuple):
    left: pa.Table
    right: pa.Table
    condition: str
    omitted: range = range(0)  # the right key columns, which whole rows exclude
    expected: Digest | None = None


@dataclass(frozen=True)
class _Batch:
    capsules: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.capsules


def load_inputs(case: Case) -> Inputs:
    left, right, condition, omitted, expected = _read_source(case)
    how = case.join_type
    on = "" if how == "cross" else rename_columns(condition, left.schema.names, right.schema.names)
    selected = _resolve_selection(case, left.schema.names, right.schema.names, condition)
    left = left.rename_columns([f"l{index}" for index in range(left.num_columns)])
    right = right.rename_columns([f"r{index}" for index in range(right.num_columns)])
    names = left.schema.names, right.schema.names
    outputs = [names[0], [name for index, name in enumerate(names[1]) if index not in omitted]]
    if selected is not None:
        outputs = [[names[side][i] for owner, i in selected if owner == side] for side in (0, 1)]
        expected = None  # the oracle's digest covers every column
    if not case.whole_rows:
        outputs = [[LEFT_ROW], [RIGHT_ROW]]
    is_left_only = how in ("left_semi", "left_anti")
    query = Query(how, on, names, tuple(outputs[0]), () if is_left_only else tuple(outputs[1]))
    if not case.whole_rows:
        left = _add_row_numbers(left, query, LEFT_ROW)
        right = _add_row_numbers(right, query, RIGHT_ROW)
    if size := case.chunk_rows:
        left, right = (pa.Table.from_batches(t.to_batches(size), t.schema) for t in (left, right))
    return Inputs(left, right, query, expected)


def _resolve_selection(
    case: Case, left_names: list[str], right_names: list[str], condition: str
) -> list[ColumnId] | None:
    """Returns the input columns that --select names, or None without that option."""
    options = case.input_options
    if "select" not in options:
        return None
    on: Names = condition
    if "right_on" not in options and _is_key_list(left_names, right_names, options):
        on = _split_names(options["on"])  # so that a key's bare name is not ambiguous
    select = _split_names(options["select"])
    description = describe_query(left_names, right_names, on, case.join_type, select)
    return sorted({source for column in description.result_columns for source in column.sources})


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _add_row_numbers(table: pa.Table, query: Query, name: str) -> pa.Table:
    """Appends row numbers as column `name`, and drops the columns that `query` does not compare."""
    compared = [column for column in table.schema.names if column in query.compared_columns]
    row_numbers = pa.arange(0, table.num_rows).cast(pa.uint32())
    return table.append_column(name, row_numbers).select([*compared, name])


def _read_source(case: Case) -> _Source:
    options = case.input_options
    reader_options = {name: value for name, value in options.items() if name != "select"}
    arguments = encode_settings(reader_options), case.join_type, case.whole_rows
    if not case.from_files:
        return _import_dataset(_datasets.generate_dataset(*arguments))
    paths = options["left_file"], options["right_file"]
    parquet = [_is_parquet(Path(path)) for path in paths]
    if all(parquet):
        return _read_parquet(case)
    if any(parquet):
        other = paths[parquet.index(False)]
        raise ValueError(f"{other} is not a Parquet file; give two of those, or two CSV files")
    inputs = *paths, options["on"], options.get("right_on")
    return _import_dataset(_datasets.load_csv(inputs, *arguments))


def _import_dataset(dataset: "_datasets._Dataset") -> _Source:
    *capsules, condition, (start, count), digest = dataset
    left, right = (pa.Table.from_batches([pa.record_batch(_Batch(pair))]) for pair in capsules)
    return _Source(left, right, condition, range(start, start + count), digest and Digest(*digest))


def _is_parquet(path: Path) -> bool:
    if path.is_dir():
        return any(path.rglob("*.parquet"))
    if not path.is_file():  # the CSV reader reads a pipe, or reports the error
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _read_parquet(case: Case) -> _Source:
    options = case.input_options
    if flags := [get_flag(column) for column in FILE_OPTIONS if column in options]:
        raise ValueError(f"{flags[0]} describes CSV files, not Parquet")
    paths = options["left_file"], options["right_file"]
    left_names, right_names = (_read_parquet_names(path) for path in paths)
    condition = options["on"]
    if _is_key_list(left_names, right_names, options):
        condition = _format_equalities(condition, options.get("right_on") or condition)
    elif "right_on" in options:
        raise ValueError("--right-on requires column names in --on, not a condition")
    columns = _list_used_columns(case, left_names, right_names, condition)
    left, right = map(_read_parquet_table, paths, columns)
    # Validate now, so that an error names the original columns.
    join = tenon.join if case.whole_rows else tenon.join_indices
    join(left.slice(0, 0), right.slice(0, 0), condition)
    return _Source(left, right, condition)


def _list_used_columns(
    case: Case, left_names: list[str], right_names: list[str], condition: str
) -> list[list[str] | None]:
    """Returns the columns to read of each side, or None for all."""
    selected = _resolve_selection(case, left_names, right_names, condition)
    if case.whole_rows and selected is None:
        return [None, None]
    nodes = describe_query(left_names, right_names, condition).nodes
    used = {node.column for node in nodes if node.operator == "column"}.union(selected or ())
    return [
        [name for index, name in enumerate(names) if (side, index) in used] or names[:1]
        for side, names in enumerate((left_names, right_names))
    ]


def _is_key_list(left_names: list[str], right_names: list[str], options: Settings) -> bool:
    try:
        return describe_query(left_names, right_names, options["on"]).is_by_name
    except tenon.Error:  # a comma-separated list, or an invalid condition
        items = [item.strip().lower() for item in options["on"].split(",")]
        names = {name.lower() for name in left_names + right_names}
        return "right_on" in options or items[0] in names or items[-1] in names


def _read_parquet_names(path: str) -> list[str]:
    with _report_arrow_errors(path):
        schema = pq.ParquetDataset(path).schema if Path(path).is_dir() else pq.read_schema(path)
        return list(schema.names)


def _read_parquet_table(path: str, columns: list[str] | None) -> pa.Table:
    with _report_arrow_errors(path):
        source = pq.ParquetDataset(path) if Path(path).is_dir() else pq.ParquetFile(path)
        return source.read(columns).combine_chunks()


@contextmanager
def _report_arrow_errors(path: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise ValueError(f"{path}: {error}") from None


def _format_equalities(left: str, right: str) -> str:
    names = [_split_names(on.replace("`", "``")) for on in (left, right)]
    if len(names[0]) != len(names[1]):
        raise ValueError("--on and --right-on must name equally many columns")
    return " AND ".join(f"left.`{a}` = right.`{b}`" for a, b in zip(*names, strict=True))
