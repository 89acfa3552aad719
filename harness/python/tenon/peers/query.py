"""The engine-independent description of a join.

Left columns are renamed to l0, l1, ... and right columns to r0, r1, ..., so that no engine has to
quote or qualify a name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tenon._describe import Node, describe_query

LEFT_ROW, RIGHT_ROW = "l_row", "r_row"

_MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class Comparison(NamedTuple):
    left: str
    operator: str
    right: str

    def __str__(self) -> str:
        return " ".join(self)

    @property
    def sides(self) -> str:
        """The tables of its two columns: `lr`, `ll` or `rr`."""
        return self.left[0] + self.right[0]


TermsBySide: TypeAlias = tuple[list[Comparison], list[Comparison]]


class Bins(NamedTuple):
    """A binned range join: the bin of `point` must equal one of the bins from `low` to `high`."""

    point: str
    low: str
    high: str
    width: int


@dataclass(frozen=True)
class Query:
    how: str
    on: str  # empty for a cross join
    column_names: tuple[Sequence[str], Sequence[str]]  # (l0, l1, ...) and (r0, r1, ...)
    left_output: tuple[str, ...]
    right_output: tuple[str, ...]
    bins: Bins | None = None
    # Single-table terms. A row that fails a filter is removed; one that fails a guard gets a null
    # first key, so that an outer or anti join still returns it.
    filters: TermsBySide = ([], [])
    key_guards: TermsBySide = ([], [])

    @property
    def output(self) -> list[str]:
        return [*self.left_output, *self.right_output]

    @property
    def whole_rows(self) -> bool:
        return self.left_output != (LEFT_ROW,)

    @cached_property
    def _nodes(self) -> list[Node]:
        return describe_query(*self.column_names, self.on).nodes if self.on else []

    @property
    def compared_columns(self) -> set[str]:
        return {_get_name(node) for node in self._nodes if node.operator == "column"}

    def get_terms(self, connective: str = "AND") -> list[Comparison]:
        """Splits `on` at `connective`. Returns [] if a term does not compare two columns."""
        terms = [_to_comparison(n) for root in self._nodes[-1:] for n in _split(root, connective)]
        return [] if None in terms else list(filter(None, terms))

    def get_join_terms(self, connective: str = "AND") -> list[Comparison]:
        """Like `get_terms`, but each term must compare a left column with a right one."""
        terms = self.get_terms(connective)
        return terms if all(term.sides == "lr" for term in terms) else []

    @cached_property
    def keys(self) -> list[Comparison]:
        return [term for term in self.get_terms() if (term.sides, term.operator) == ("lr", "=")]

    @cached_property
    def residual(self) -> list[Comparison]:
        return [term for term in self.get_terms() if term not in self.keys]

    @property
    def is_equi_join(self) -> bool:
        return bool(self.keys) and not self.residual


def _get_name(node: Node) -> str:
    side, index = node.column
    return f"{'lr'[side]}{index}"


def _split(node: Node, connective: str) -> list[Node]:
    if node.operator != connective or node.is_negated:
        return [node]
    return [term for operand in node.operands for term in _split(operand, connective)]


def _to_comparison(node: Node) -> Comparison | None:
    is_comparison = node.operator in _MIRRORED and not node.is_negated
    if not is_comparison or any(o.operator != "column" or o.is_negated for o in node.operands):
        return None
    first, second = map(_get_name, node.operands)
    if first[0] == "l":
        return Comparison(first, node.operator, second)
    return Comparison(second, _MIRRORED[node.operator], first)


def rename_columns(condition: str, left_names: Sequence[str], right_names: Sequence[str]) -> str:
    """Replaces each column reference in `condition` with l0, l1, ... or r0, r1, ..."""
    nodes = describe_query(left_names, right_names, condition).nodes
    columns = {node.source.start: node for node in nodes if node.operator == "column"}
    text = bytearray(condition.encode())
    for _, node in sorted(columns.items(), reverse=True):
        # The source includes enclosing parentheses and any NOT inside them, as in `(NOT a)`.
        inner = describe_query(left_names, right_names, f"{text[node.source].decode()} AND TRUE")
        template = " (NOT {}) " if inner.nodes[0].is_negated else " {} "
        text[node.source] = template.format(_get_name(node)).encode()
    return text.decode().strip()
