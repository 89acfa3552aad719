"""Rewrites a join on other conditions into equi-joins, as an expert would by hand."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tenon.peers.query import Bins, Query, TermsBySide


def rewrite_query(query: Query, left: pa.Table, right: pa.Table) -> list[Query]:
    """Returns queries whose UNION ALL equals `query`, or [] if no rewrite applies."""
    if (pushed_down := _push_down_predicates(query)) or query.how != "inner":
        return pushed_down
    return _split_or(query, left, right) or _bin_intervals(query, left, right)


def _push_down_predicates(query: Query) -> list[Query]:
    """Turns a single-table term into a filter or, on a preserved side, into a key guard."""
    terms = query.get_terms()
    if not query.keys or query.get_join_terms():
        return []
    preserving_types = {"ll": ("left", "left_anti", "full"), "rr": ("right", "full")}
    filters: TermsBySide = [], []
    key_guards: TermsBySide = [], []
    for index, (side, join_types) in enumerate(preserving_types.items()):
        target = key_guards if query.how in join_types else filters
        target[index].extend(term for term in terms if term.sides == side)
    on = " AND ".join(str(term) for term in terms if term.sides == "lr")
    return [replace(query, on=on, filters=filters, key_guards=key_guards)]


def _split_or(query: Query, left: pa.Table, right: pa.Table) -> list[Query]:
    """OR expansion: one equi-join per equality, excluding the pairs of the earlier ones."""
    terms = query.get_join_terms("OR")
    # `<>` cannot exclude earlier pairs if a column has nulls.
    if len(terms) < 2 or any(
        term.operator != "=" or left[term.left].null_count or right[term.right].null_count
        for term in terms
    ):
        return []
    inequalities = [term._replace(operator="<>") for term in terms]
    return [
        replace(query, on=" AND ".join(map(str, [term, *inequalities[:index]])))
        for index, term in enumerate(terms)
    ]


def _bin_intervals(query: Query, left: pa.Table, right: pa.Table) -> list[Query]:
    """Uses the mean interval length as the bin width, so an interval spans about two bins."""
    lows = [term for term in query.get_join_terms() if term.operator in (">", ">=")]
    highs = [term for term in query.get_join_terms() if term.operator in ("<", "<=")]
    if len(lows) != 1 or len(highs) != 1 or lows[0].left != highs[0].left:
        return []
    point, low, high = lows[0].left, lows[0].right, highs[0].right
    if not all(map(pa.types.is_integer, (left[point].type, right[low].type, right[high].type))):
        return []
    width = round((pc.mean(right[high]).as_py() or 0) - (pc.mean(right[low]).as_py() or 0))
    return [replace(query, bins=Bins(point, low, high, max(1, width)))]
