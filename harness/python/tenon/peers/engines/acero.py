"""Arrow Acero, whose only general join is a hash join."""

import operator
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from tenon._describe import Node, describe_query
from tenon.peers.engines.base import Engine, GraphJob, Job, JoinFunction, Setup, UnsupportedError
from tenon.peers.engines.sql import mirror_join_type
from tenon.peers.graph import Tables, Term, format_conjunction
from tenon.peers.join_tree import JoinTree, Scan
from tenon.peers.query import Comparison, Query

_GUARDED_SUFFIX = "_guarded"
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "AND": operator.and_,
    "OR": operator.or_,
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Acero(Engine):
    version = pa.__version__

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        if any(query.bins for query in job.queries):
            raise UnsupportedError("it cannot unnest the bins of an interval")
        if not all(query.keys for query in job.queries):
            raise UnsupportedError("it needs equal keys, and plain comparisons beside them")
        setups: list[Setup] = [{"build": side} for side in job.build_sides]
        is_small = job.left_rows + job.right_rows < 1_000_000
        setups += [setups[0] | {"use_threads": False}] * is_small
        return [setup | {"merge_chunks": True} for setup in setups if job.is_chunked] + setups

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        return [{"order": "planned"}, {"order": "planned", "use_threads": False}]

    def load_tables(self, tables: Tables) -> None:
        pa.set_cpu_count(self.job.thread_count)
        self._tables = {name: _cast_to_32_bit_offsets(table) for name, table in tables.items()}

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        run = partial(self._plan_tree(job.tree).to_table, self.setup.get("use_threads", True))
        return lambda: run().select(job.graph.output)

    def _plan_tree(self, tree: JoinTree) -> acero.Declaration:
        if isinstance(tree, Scan):
            return _make_source(self._tables[tree.alias], _translate_terms(tree.filters))
        sides = tree.left, tree.right
        return _make_join(
            list(map(self._plan_tree, sides)),
            tree.how,
            tree.build_side,
            list(map(list, zip(*tree.keys, strict=True))),
            [[name for name in side.columns if name in tree.columns] for side in sides],
            _translate_terms(tree.residual),
        )

    def load(self, left: pa.Table, right: pa.Table) -> None:
        self.load_tables({"l": left, "r": right})

    def prepare(self, query: Query) -> JoinFunction:
        tables = list(self._tables.values())
        if self.setup.get("merge_chunks"):
            return lambda: self._plan(query, [table.combine_chunks() for table in tables])()
        return self._plan(query, tables)

    def _plan(self, query: Query, tables: list[pa.Table]) -> JoinFunction:
        sources = list(map(_make_source, tables, map(_make_conjunction, query.filters)))
        keys = [[key.left for key in query.keys], [key.right for key in query.keys]]
        for side, terms in enumerate(query.key_guards):
            if terms:
                sources[side] = _add_guarded_key(sources[side], tables[side], keys[side][0], terms)
                keys[side][0] += _GUARDED_SUFFIX
        outputs = [list(query.left_output), list(query.right_output)]
        residual = _make_conjunction(query.residual)
        join = _make_join(sources, query.how, self.setup["build"], keys, outputs, residual)
        return lambda: join.to_table(self.setup.get("use_threads", True)).select(query.output)


def _make_join(
    sources: list[acero.Declaration],
    how: str,
    build_side: str,
    keys: list[list[str]],
    outputs: list[list[str]],
    residual: pc.Expression | None,
) -> acero.Declaration:
    """Each list has the left side, then the right. Acero's build side is its second input."""
    step = 1 if build_side == "right" else -1
    how = how if step == 1 else mirror_join_type(how)
    options = acero.HashJoinNodeOptions(
        f"{how} outer" if how in ("left", "right", "full") else how.replace("_", " "),
        *keys[::step],
        *outputs[::step],
        filter_expression=residual,
    )
    return acero.Declaration("hashjoin", options, sources[::step])


def _translate_terms(terms: Sequence[Term]) -> pc.Expression | None:
    """Supports comparisons, logic, and the literals of TPC-H: integers, strings and dates."""
    if not terms:
        return None
    text = format_conjunction([*terms, Term("TRUE")])  # a bare name would be parsed as a key
    names = list(dict.fromkeys(name for term in terms for name in term.columns))

    def translate_node(node: Node) -> pc.Expression:
        if node.operator == "literal":
            return pc.scalar(_parse_literal(text[node.source]))
        if node.operator == "column":
            expression = pc.field(names[node.column[1]])
        else:
            expression = _OPERATORS[node.operator](*map(translate_node, node.operands))
        return ~expression if node.is_negated else expression

    return translate_node(describe_query(names, [], text).nodes[-1].operands[0])


def _parse_literal(text: str) -> int | str | date:
    if "'" not in text:
        return int(text)
    value = text.split("'")[1]
    return date.fromisoformat(value) if text.startswith("DATE") else value


def _make_conjunction(terms: Sequence[Comparison]) -> pc.Expression | None:
    operands = (_OPERATORS[name](pc.field(left), pc.field(right)) for left, name, right in terms)
    return reduce(operator.and_, operands) if terms else None


def _make_source(table: pa.Table, condition: pc.Expression | None) -> acero.Declaration:
    source = acero.Declaration("table_source", acero.TableSourceNodeOptions(table))
    if condition is None:
        return source
    return acero.Declaration("filter", acero.FilterNodeOptions(condition), [source])


def _add_guarded_key(
    source: acero.Declaration, table: pa.Table, key: str, terms: Sequence[Comparison]
) -> acero.Declaration:
    """Adds a copy of the key that is null where a term fails."""
    guarded = pc.if_else(_make_conjunction(terms), pc.field(key), pa.scalar(None, table[key].type))
    columns = [*map(pc.field, table.column_names), guarded]
    options = acero.ProjectNodeOptions(columns, [*table.column_names, key + _GUARDED_SUFFIX])
    return acero.Declaration("project", options, [source])


def _cast_to_32_bit_offsets(table: pa.Table) -> pa.Table:
    """Strings with 64-bit offsets would make Acero use its older, slower join."""
    large_types = (pa.large_string(), pa.string_view())
    fields = (f.with_type(pa.string()) if f.type in large_types else f for f in table.schema)
    return table.cast(pa.schema(fields))
