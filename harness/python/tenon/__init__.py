"""Tenon: SIMD, multithreaded joins of Arrow tables, with Apache Spark's semantics."""

from tenon import _openmp  # noqa: F401 (must be first: it configures OpenMP)
from tenon._join_batches import join_batches
from tenon._join_many import explain_many, join_many
from tenon._joins import explain, join, join_count, join_indices, union, union_by_name
from tenon._native import ArgumentError, Error, __version__, release_memory
from tenon._prepared import Prepared, prepare

__all__ = [
    "ArgumentError",
    "Error",
    "Prepared",
    "__version__",
    "explain",
    "explain_many",
    "join",
    "join_batches",
    "join_count",
    "join_indices",
    "join_many",
    "prepare",
    "release_memory",
    "union",
    "union_by_name",
]
