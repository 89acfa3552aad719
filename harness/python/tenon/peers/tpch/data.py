"""Generates and caches the TPC-H tables, and reads the columns that a graph needs."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tenon.peers.graph import Graph

_GENERATOR = "tpchgen-cli"
# Tenon has no LIKE, so every engine gets these boolean columns: (string column, pattern).
_LIKE_COLUMNS = {
    "p_is_brass": ("p_type", "%BRASS"),
    "p_is_green": ("p_name", "%green%"),
    "p_is_forest": ("p_name", "forest%"),
    "p_is_medium_polished": ("p_type", "MEDIUM POLISHED%"),
    "s_has_complaints": ("s_comment", "%Customer%Complaints%"),
}
_PREFIXES = {"partsupp": "ps", "minimum_costs": "min", "large_orders": "large", "shipments": "sh"}


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tenon", "tpch")


def generate_tables(scale_factor: float, cache_directory: Path) -> Path:
    """Returns the directory with the Parquet files of `scale_factor`, generating it if needed."""
    directory = cache_directory / f"sf{scale_factor:.15g}"
    if directory.is_dir():
        return directory
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not (program := shutil.which(_GENERATOR, path=search_path)):
        raise ModuleNotFoundError(f"{_GENERATOR} is not installed", name=_GENERATOR)
    cache_directory.mkdir(parents=True, exist_ok=True)
    # Renamed when complete, so that an interrupted run leaves no partial data set.
    with TemporaryDirectory(dir=cache_directory) as temporary:
        output = Path(temporary, "tables")
        command = [program, "parquet", f"--scale-factor={scale_factor}", f"--output-dir={output}"]
        process = subprocess.run([*command, "--quiet"], capture_output=True, text=True)
        if process.returncode:
            raise OSError(f"{_GENERATOR} failed: {process.stderr.strip()}")
        if not directory.is_dir():
            output.rename(directory)
    return directory


def load_tables(graph: Graph, directory: Path) -> dict[str, pa.Table]:
    """Returns each table of `graph` by its alias, in one chunk, with only the columns in use."""
    columns: dict[tuple[str, str], pa.ChunkedArray] = {}  # the aliases of a table share them
    tables = {}
    for alias, source, _ in graph.tables:
        names = graph.list_columns(alias)
        prefix = _PREFIXES.get(source, source[0])
        keys = [(source, prefix + name.removeprefix(alias)) for name in names]
        if missing := [key[1] for key in keys if key not in columns]:
            table = _read_source(directory, source, missing).combine_chunks()
            columns |= {(source, name): table[name] for name in missing}
        fields = (pa.field(n, columns[k].type, False) for n, k in zip(names, keys, strict=True))
        tables[alias] = pa.table([columns[key] for key in keys], pa.schema(fields))
    return tables


def _read_source(directory: Path, source: str, names: Sequence[str]) -> pa.Table:
    if source in _SUBQUERIES:
        return _SUBQUERIES[source](directory)
    stored = {_LIKE_COLUMNS[name][0] if name in _LIKE_COLUMNS else name for name in names}
    table = _read_columns(directory, source, *stored)
    for name in _LIKE_COLUMNS.keys() & names:
        column, pattern = _LIKE_COLUMNS[name]
        table = table.append_column(name, pc.match_like(table[column].cast(pa.string()), pattern))
    return table


def _read_columns(directory: Path, source: str, *names: str) -> pa.Table:
    path = directory / f"{source}.parquet"
    try:
        return pq.ParquetFile(path).read(names)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path}: {error}; delete its directory to generate it again") from None


def _aggregate(table: pa.Table, keys: list[str], function: str, names: list[str]) -> pa.Table:
    """Aggregates the last column. The rows are sorted by `keys`, so that they are reproducible."""
    groups = table.group_by(keys).aggregate([(table.column_names[-1], function)])
    return groups.sort_by([(key, "ascending") for key in keys]).rename_columns(names)


def _compute_minimum_costs(directory: Path) -> pa.Table:
    """Q2's subquery: each part's lowest supply cost in Europe."""
    regions = _read_columns(directory, "region", "r_regionkey", "r_name")
    keys = regions["r_regionkey"].filter(pc.equal(regions["r_name"].cast(pa.string()), "EUROPE"))
    for source, *names in (
        ("nation", "n_regionkey", "n_nationkey"),
        ("supplier", "s_nationkey", "s_suppkey"),
        ("partsupp", "ps_suppkey", "ps_partkey", "ps_supplycost"),
    ):
        table = _read_columns(directory, source, *names)
        table = table.filter(pc.is_in(table[names[0]], keys))
        keys = table[names[1]]
    return _aggregate(table, ["ps_partkey"], "min", ["min_partkey", "min_supplycost"])


def _compute_large_orders(directory: Path) -> pa.Table:
    """Q18's subquery: the orders of more than 300 units."""
    items = _read_columns(directory, "lineitem", "l_orderkey", "l_quantity")
    totals = _aggregate(items, ["l_orderkey"], "sum", ["large_orderkey", "quantity"])
    return totals.filter(pc.field("quantity") > Decimal(300))


def _compute_shipments(directory: Path) -> pa.Table:
    """Q20's subquery: half of what each supplier shipped of each part in 1994."""
    keys = ["l_partkey", "l_suppkey"]
    items = _read_columns(directory, "lineitem", "l_shipdate", *keys, "l_quantity")
    items = items.filter(pc.year(pc.field("l_shipdate")) == 1994)
    totals = _aggregate(items, keys, "sum", ["sh_partkey", "sh_suppkey", "quantity"])
    quantity_type = items["l_quantity"].type
    halves = pc.multiply(totals["quantity"].cast(quantity_type), Decimal("0.5"))
    return totals.append_column("sh_half_quantity", halves.cast(quantity_type))


_SUBQUERIES: dict[str, Callable[[Path], pa.Table]] = {
    "minimum_costs": _compute_minimum_costs,
    "large_orders": _compute_large_orders,
    "shipments": _compute_shipments,
}
