"""The syntax tree and the result columns that `tenon_describe_query` reports."""

import pytest

import tenon
from tenon._describe import describe_query

LEFT, RIGHT = ["k", "größe", "a b"], ["v", "K"]


def test_condition_has_operators_keys_and_source_ranges():
    on = "NOT größe < v AND right.k <=> left.k AND (`a b` = v OR v IS NOT NULL)"
    nodes = describe_query(LEFT, RIGHT, on).nodes
    operators = [node.operator for node in nodes if node.operands]
    assert operators == [">=", "<=>", "AND", "=", "IS NULL", "OR", "AND"]
    assert [node.operator for node in nodes if node.is_negated] == ["IS NULL"]
    [key] = (node for node in nodes if node.is_key)
    assert [operand.column for operand in key.operands] == [(1, 1), (0, 0)]
    sources = [on.encode()[node.source].decode() for node in nodes if not node.operands]
    assert sources == ["größe", "v", "right.k", "left.k", "`a b`", "v", "v"]


@pytest.mark.parametrize(
    ("how", "key_sources"), [("left", [(0, 0)]), ("right", [(1, 1)]), ("full", [(0, 0), (1, 1)])]
)
def test_key_source_depends_on_join_type(how, key_sources):
    description = describe_query(LEFT, RIGHT, "k", how, ["k", "v AS w"])
    assert description.is_by_name
    assert description.result_columns == [("k", key_sources), ("w", [(1, 0)])]


def test_empty_query_has_no_nodes_or_columns():
    assert describe_query([], [], None) == ([], False, [])


def test_unknown_name_is_an_error():
    with pytest.raises(tenon.Error, match="neither table has a column `x`"):
        describe_query(LEFT, RIGHT, "x = v")
