"""The engine-independent description of a join of several tables.

Every column's name starts with its table's alias and an underscore, as in TPC-H, so that no engine
has to qualify a name.
"""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

Order: TypeAlias = tuple[str, ...]  # of aliases
Tables: TypeAlias = Mapping[str, pa.Table]  # by alias

_STRING_LITERAL = re.compile(r"'[^']*'")
_COLUMN = re.compile(r"\b[a-z][a-z0-9]*_[a-z_]+\b")
_EQUALITY = re.compile(rf"({_COLUMN.pattern}) = ({_COLUMN.pattern})")


def get_alias(column: str) -> str:
    return column.partition("_")[0]


class Term(NamedTuple):
    """A conjunct, in the syntax that Tenon and SQL share."""

    text: str

    def __str__(self) -> str:
        return f"({self.text})" if " OR " in self.text else self.text

    @property
    def columns(self) -> list[str]:
        return _COLUMN.findall(_STRING_LITERAL.sub("", self.text))

    @property
    def aliases(self) -> set[str]:
        return set(map(get_alias, self.columns))

    @property
    def is_key(self) -> bool:
        return bool(_EQUALITY.fullmatch(self.text)) and len(self.aliases) == 2


def format_conjunction(terms: Sequence[Term]) -> str:
    return " AND ".join(map(str, terms))


class GraphTable(NamedTuple):
    alias: str
    source: str  # the stored table, which several aliases may share
    how: str = "inner"  # or left_semi or left_anti, whose condition is every term that names it


class Step(NamedTuple):
    """One join of a chain, with the terms that it is the first to be able to evaluate."""

    table: GraphTable
    terms: list[Term]


@dataclass(frozen=True)
class Graph:
    tables: tuple[GraphTable, ...]  # in the order of the query's FROM clause
    terms: tuple[Term, ...]
    output: tuple[str, ...]

    @cached_property
    def tables_by_alias(self) -> dict[str, GraphTable]:
        return {table.alias: table for table in self.tables}

    def list_columns(self, alias: str) -> list[str]:
        """Returns the columns of one table that the terms or the output refer to."""
        names = [*(name for term in self.terms for name in term.columns), *self.output]
        return [name for name in dict.fromkeys(names) if get_alias(name) == alias]

    def list_filters(self, alias: str) -> list[Term]:
        return [term for term in self.terms if term.aliases == {alias}]

    def _can_follow(self, prefix: Order, table: GraphTable) -> bool:
        if table.alias in prefix:
            return False
        if not prefix:
            return table.how == "inner"
        joined = {alias for alias in prefix if self.tables_by_alias[alias].how == "inner"}
        terms = [term for term in self.terms if table.alias in term.aliases]
        ready = [term for term in terms if term.aliases <= {*joined, table.alias}]
        return any(term.is_key for term in ready) and (table.how == "inner" or ready == terms)

    def generate_orders(self, prefix: Order = ()) -> Iterator[Order]:
        """Yields every valid order: one in which each table has an equality with an earlier one.

        A semi or anti join also follows every table in its condition. The first order is the one
        closest to that of `tables`.
        """
        if len(prefix) == len(self.tables):
            yield prefix
        for table in self.tables:
            if self._can_follow(prefix, table):
                yield from self.generate_orders((*prefix, table.alias))

    @cached_property
    def default_order(self) -> Order:
        return next(self.generate_orders())

    def sample_orders(self, count: int) -> list[Order]:
        """Returns up to `count` valid orders: the default, then others with varied first tables."""
        others = list(self.generate_orders())[1:]
        random.Random(0).shuffle(others)
        ranks = {self.default_order[0]: 1}
        ranked = []
        for order in others:
            ranks[order[0]] = ranks.get(order[0], 0) + 1
            ranked.append((ranks[order[0]], order))
        ranked.sort(key=lambda pair: pair[0])
        return [self.default_order, *(order for _, order in ranked)][:count]

    def list_steps(self, order: Order) -> list[Step]:
        """Returns a step for each table of `order` but the first."""
        if len(order) != len(self.tables) or not all(
            alias in self.tables_by_alias
            and self._can_follow(order[:index], self.tables_by_alias[alias])
            for index, alias in enumerate(order)
        ):
            raise ValueError(f"order {', '.join(order)} is not valid for this graph")
        pending, steps = list(self.terms), []
        for index, alias in enumerate(order[1:], 2):
            table = self.tables_by_alias[alias]
            terms = [term for term in pending if term.aliases <= set(order[:index])]
            if table.how == "left_anti":  # it would keep the rows that fail a left-side filter
                terms = [term for term in terms if alias in term.aliases]
            pending = [term for term in pending if term not in terms]
            steps.append(Step(table, terms))
        if pending:
            raise ValueError(f"order {', '.join(order)} has no step that can evaluate {pending[0]}")
        return steps


def make_join_many_arguments(
    graph: Graph, tables: Tables, order: Order | None = None
) -> dict[str, Any]:
    """Returns the keyword arguments of `tenon.join_many`. `order` defaults to the graph's."""
    order = order or graph.default_order
    steps = [
        (tables[table.alias], format_conjunction(terms), table.how)
        for table, terms in graph.list_steps(order)
    ]
    return {"left": tables[order[0]], "steps": steps, "select": list(graph.output)}
