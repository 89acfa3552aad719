"""Plans a bushy join tree for a graph, for engines that have no optimizer or do worse with it.

The planner is not timed, and knows each filter's exact selectivity.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

import tenon
from tenon.peers.graph import Graph, Tables, Term, format_conjunction, get_alias

_BUILD_COST = 4  # of inserting a row into a hash table, relative to probing with one
_OUTPUT_COST = 2  # of storing a row of a join's result


class Scan(NamedTuple):
    alias: str
    filters: list[Term]
    columns: list[str]  # those that later joins or the output need


class Join(NamedTuple):
    left: "JoinTree"
    right: "JoinTree"  # a Scan, unless `how` is inner
    how: str
    build_side: str  # always `right` in an inner join
    keys: list[tuple[str, str]]  # left and right columns
    residual: list[Term]
    columns: list[str]


JoinTree: TypeAlias = Scan | Join
_Aliases: TypeAlias = frozenset[str]


class _Plan(NamedTuple):
    cost: float
    row_count: float
    tree: JoinTree


def plan_join_tree(graph: Graph, tables: Tables) -> JoinTree:
    """Returns the cheapest tree without cross joins, by dynamic programming over table subsets."""
    classes = _find_equivalence_classes(graph)
    implied = [each for term in graph.terms for each in _derive_filters(term)]
    implied += [
        Term(" = ".join(pair)) for each in classes for pair in combinations(sorted(each), 2)
    ]
    planner = _Planner(replace(graph, terms=(*graph.terms, *implied)), tables, classes)
    plans = {frozenset([alias]): planner.plan_scan(alias) for alias in tables}
    for size in range(2, len(tables) + 1):
        for aliases in map(frozenset, combinations(tables, size)):
            candidates = (
                planner.plan_join(left, aliases - left, plans)
                for left in plans
                if left < aliases and aliases - left in plans
            )
            if best := min(filter(None, candidates), key=lambda plan: plan.cost, default=None):
                plans[aliases] = best
    return _prune_columns(plans[frozenset(tables)].tree, graph.output)


def _find_equivalence_classes(graph: Graph) -> list[frozenset[str]]:
    """Returns the sets of columns that the keys of the inner joins make equal."""
    classes: list[frozenset[str]] = []
    for term in graph.terms:
        if term.is_key and all(graph.tables_by_alias[a].how == "inner" for a in term.aliases):
            merged = frozenset(term.columns).union(*(c for c in classes if c & {*term.columns}))
            classes = [*(each for each in classes if not each & merged), merged]
    return classes


def _derive_filters(term: Term) -> Iterator[Term]:
    """Yields the single-table filters that an OR of ANDs over several tables implies."""
    branches = [text.strip("()").split(" AND ") for text in term.text.split(" OR ")]
    for alias in sorted(term.aliases) if len(branches) > 1 and len(term.aliases) > 1 else ():
        own = [[text for text in branch if Term(text).aliases == {alias}] for branch in branches]
        if all(own):
            yield Term(" OR ".join(f"({' AND '.join(texts)})" for texts in own))


@dataclass
class _Planner:
    graph: Graph
    tables: Tables
    classes: list[frozenset[str]]

    def __post_init__(self) -> None:
        names = {name for term in self.graph.terms if term.is_key for name in term.columns}
        self._distinct_counts: dict[str, int] = {
            name: _estimate_distinct_count(self.tables[get_alias(name)][name]) for name in names
        }

    def plan_scan(self, alias: str) -> _Plan:
        table, filters = self.tables[alias], self.graph.list_filters(alias)
        condition = format_conjunction([*filters, Term("1 = 1")])
        row_count = tenon.join_count(table, pa.table({"one": [1]}), condition)
        return _Plan(0, row_count, Scan(alias, filters, table.column_names))

    def plan_join(
        self, left: _Aliases, right: _Aliases, plans: dict[_Aliases, _Plan]
    ) -> _Plan | None:
        """Returns None if no equality connects the sides, or if a semi or anti join cannot run."""
        terms = [t for t in self.graph.terms if t.aliases & left and t.aliases & right]
        ready = [term for term in terms if term.aliases <= left | right]
        keys = self._list_keys(ready, left)
        how = self._get_join_type(right)
        if not keys or self._get_join_type(left) != "inner":
            return None
        if how != "inner" and any(t.aliases & right and t.aliases - left - right for t in terms):
            return None
        left_plan, right_plan = plans[left], plans[right]
        sizes = left_plan.row_count, right_plan.row_count
        row_count = math.prod(sizes) * self._estimate_selectivity(keys)
        build_side = "right" if how == "inner" or sizes[1] <= sizes[0] else "left"
        if how != "inner":
            row_count = min(row_count, sizes[0]) if how == "left_semi" else sizes[0]
        probe_rows, build_rows = sizes if build_side == "right" else sizes[::-1]
        cost = probe_rows + _BUILD_COST * build_rows + _OUTPUT_COST * row_count
        residual = [term for term in ready if not term.is_key]
        columns = left_plan.tree.columns + right_plan.tree.columns
        tree = Join(left_plan.tree, right_plan.tree, how, build_side, keys, residual, columns)
        return _Plan(left_plan.cost + right_plan.cost + cost, row_count, tree)

    def _get_join_type(self, aliases: _Aliases) -> str:
        return self.graph.tables_by_alias[min(aliases)].how if len(aliases) == 1 else "inner"

    def _estimate_selectivity(self, keys: list[tuple[str, str]]) -> float:
        """A composite key has at most as many values as the smaller of its tables has rows."""
        domains: dict[tuple[str, ...], list[int]] = {}
        for key in keys:
            distinct_count = max(self._distinct_counts[name] for name in key)
            domains.setdefault(tuple(map(get_alias, key)), []).append(distinct_count)
        selectivity = 1.0
        for aliases, counts in domains.items():
            limit = min(self.tables[alias].num_rows for alias in aliases)
            selectivity /= max(1, *counts, min(math.prod(counts), limit))
        return selectivity

    def _list_keys(self, terms: list[Term], left: _Aliases) -> list[tuple[str, str]]:
        """Returns one key for each equivalence class. Within a side, its columns are equal."""
        keys: dict[frozenset[str], tuple[str, str]] = {}
        for first, second in (term.columns for term in terms if term.is_key):
            columns = frozenset((first, second))
            members = next((each for each in self.classes if columns <= each), columns)
            keys.setdefault(
                members, (first, second) if get_alias(first) in left else (second, first)
            )
        return list(keys.values())


def _estimate_distinct_count(column: pa.ChunkedArray) -> int:
    """Returns an upper bound that is exact for a sorted column, and for dense integers."""
    run_count: int = 1 + pc.sum(pc.not_equal(column[1:], column[:-1]), min_count=0).as_py()
    if not len(column) or not pa.types.is_integer(column.type):
        return run_count
    bounds = pc.min_max(column).as_py()
    return min(run_count, int(bounds["max"] - bounds["min"]) + 1)


def _prune_columns(tree: JoinTree, needed: Sequence[str]) -> JoinTree:
    """Returns `tree` with only the `needed` columns, in their order, and likewise its subtrees."""
    columns = [name for name in dict.fromkeys(needed) if name in tree.columns]
    if isinstance(tree, Scan):
        return tree._replace(columns=columns)
    compared = chain(*tree.keys, *(term.columns for term in tree.residual))
    needed = [*columns, *compared]
    left, right = (_prune_columns(side, needed) for side in (tree.left, tree.right))
    return tree._replace(left=left, right=right, columns=columns)
