"""Formats a query as SQL over tables `l` and `r`, and a graph over its aliases."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tenon.peers.engines.base import GraphJob, WrongResultError
from tenon.peers.graph import Graph, Term, format_conjunction
from tenon.peers.join_tree import JoinTree, Scan
from tenon.peers.query import Comparison, Query

# Who orders the joins of a graph: `plan_join_tree`, or the engine's optimizer.
ORDERS = ("planned", "own")
_MIRRORED = {"left": "right", "right": "left", "left_semi": "right_semi", "left_anti": "right_anti"}


class RowNumberSums(NamedTuple):
    """The sums of the row numbers of a result that was not stored, and the query to list it."""

    values: tuple[int | None, ...]
    select: str

    def verify(self, pairs: pa.Table) -> pa.Table:
        """Returns `pairs`, the result of `select`, if it has these sums."""
        if self.values != tuple(pc.sum(column).as_py() for column in pairs.columns):
            raise WrongResultError("its sums are not those of its row numbers")
        return pairs


def mirror_join_type(how: str) -> str:
    """Returns the equivalent join type for swapped inputs."""
    return _MIRRORED.get(how, how)


def _format_table(table: str, terms: Sequence[Comparison]) -> str:
    where = " AND ".join(map(str, terms))
    return f"(SELECT * FROM {table} WHERE {where}) AS {table}" if terms else table


def _format_key(key: str, terms: Sequence[Comparison]) -> str:
    return f"CASE WHEN {' AND '.join(map(str, terms))} THEN {key} END" if terms else key


def format_from_clause(query: Query, *, left_first: bool, divide: str) -> str:
    """`divide` is the dialect's operator for integer division."""
    on = query.on.replace("<=>", " IS NOT DISTINCT FROM ")
    left, right = map(_format_table, "lr", query.filters)
    if any(query.key_guards):
        key = query.keys[0]
        guarded = " = ".join(map(_format_key, (key.left, key.right), query.key_guards))
        on = " AND ".join([guarded, *(str(term) for term in query.get_terms() if term != key)])
    if query.bins:
        point, low, high, width = query.bins
        point, low, high = (f"{name} {divide} {width}" for name in (point, low, high))
        right = f"(SELECT *, unnest(range({low}, {high} + 1)) AS bin FROM r) AS binned"
        on = f"{point} = bin AND {on}"
    first, second = (left, right) if left_first else (right, left)
    how = (query.how if left_first else mirror_join_type(query.how)).replace("_", " ").upper()
    return f"FROM {first} {how} JOIN {second}" + (f" ON {on}" if on else "")


def format_graph(
    job: GraphJob, order: str, *, builds_first: bool = False, mirrors_semi_joins: bool = True
) -> str:
    """`builds_first`: the engine's build side is a join's first input. `mirrors_semi_joins`: its
    dialect has RIGHT SEMI and RIGHT ANTI."""
    if order == "own":
        return _format_query(job.graph)
    return _format_tree(job.tree, builds_first, mirrors_semi_joins)


def _format_query(graph: Graph) -> str:
    """Formats the graph as TPC-H writes it: a list of tables, and EXISTS subqueries."""
    inner_aliases = [table.alias for table in graph.tables if table.how == "inner"]
    conditions = [str(term) for term in graph.terms if term.aliases <= set(inner_aliases)]
    for alias, _, how in graph.tables:
        if how != "inner":
            where = format_conjunction([term for term in graph.terms if alias in term.aliases])
            negation = "NOT " if how == "left_anti" else ""
            conditions.append(f"{negation}EXISTS (SELECT 1 FROM {alias} WHERE {where})")
    columns, tables = ", ".join(graph.output), ", ".join(inner_aliases)
    return f"SELECT {columns} FROM {tables} WHERE {' AND '.join(conditions)}"


def _format_tree(tree: JoinTree, builds_first: bool, mirrors_semi_joins: bool) -> str:
    select = f"SELECT {', '.join(tree.columns)} FROM"
    if isinstance(tree, Scan):
        where = f" WHERE {format_conjunction(tree.filters)}" if tree.filters else ""
        return f"{select} {tree.alias}{where}"
    sides = [
        _format_tree(side, builds_first, mirrors_semi_joins) for side in (tree.left, tree.right)
    ]
    how = tree.how
    if builds_first == (tree.build_side == "right") and (how == "inner" or mirrors_semi_joins):
        sides, how = sides[::-1], mirror_join_type(how)
    on = format_conjunction([*(Term(" = ".join(key)) for key in tree.keys), *tree.residual])
    how = how.replace("_", " ").upper()
    return f"{select} ({sides[0]}) AS x {how} JOIN ({sides[1]}) AS y ON {on}"
