"""Tests the TPC-H join graphs in-process: their orders, their data and every engine's setups."""

import pkgutil
from functools import cache

import duckdb
import pytest

from tenon.peers.digest import compute_row_digest
from tenon.peers.engines import DEFAULT_ENGINES, ENGINES
from tenon.peers.engines.base import GraphJob, Job
from tenon.peers.graph import Graph, GraphTable, Term, format_conjunction
from tenon.peers.join_tree import Scan, plan_join_tree
from tenon.peers.loaded_join import LoadedGraph
from tenon.peers.tpch import data
from tenon.peers.tpch.graphs import GRAPHS

# These queries as TPC-H states them, without their outer aggregation. They read none of the
# precomputed columns and tables.
ORIGINAL_QUERIES = {
    "q2": """
        SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
        FROM part, supplier, partsupp, nation, region
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND p_size = 15
        AND p_type LIKE '%BRASS' AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
        AND r_name = 'EUROPE' AND ps_supplycost = (
            SELECT min(ps_supplycost) FROM partsupp, supplier, nation, region
            WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND s_nationkey = n_nationkey
            AND n_regionkey = r_regionkey AND r_name = 'EUROPE')""",
    "q16": """
        SELECT p_brand, p_type, p_size, ps_suppkey FROM partsupp, part
        WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#45'
        AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
        AND ps_suppkey NOT IN (
            SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')""",
    "q18": """
        SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, l_quantity
        FROM customer, orders, lineitem
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND o_orderkey IN (
            SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)""",
    "q20": """
        SELECT s_name, s_address FROM supplier, nation, partsupp
        WHERE s_suppkey = ps_suppkey AND s_nationkey = n_nationkey AND n_name = 'CANADA'
        AND ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
        AND ps_availqty > (
            SELECT 0.5 * sum(l_quantity) FROM lineitem
            WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND year(l_shipdate) = 1994)""",
}


@pytest.fixture(scope="module")
def load_graph(tpch_directory):
    @cache
    def load(name):
        tables = data.load_tables(GRAPHS[name], tpch_directory)
        return GraphJob(GRAPHS[name], plan_join_tree(GRAPHS[name], tables), 6), tables

    return load


def compute_digests(system, graph_job, tables):
    engine_class = pkgutil.resolve_name(ENGINES[system].class_path)
    setups = engine_class.list_graph_setups(graph_job)
    engine = engine_class(Job((), "auto", 2, 0, 0, graph_job=graph_job), setups[0])
    join = LoadedGraph(engine, graph_job, list(tables.values()))
    for engine.setup in setups:
        result = join.prepare_calls()[0]()
        yield join.compute_digest([join.to_arrow(result)])
        join.discard(result)


@pytest.mark.parametrize("name", GRAPHS)
def test_every_setup_of_every_engine_agrees(load_graph, name):
    digests = {s: set(compute_digests(s, *load_graph(name))) for s in DEFAULT_ENGINES}
    (expected,) = digests["duckdb"]
    assert expected.row_count > 0
    assert digests == {system: {expected} for system in DEFAULT_ENGINES}


@pytest.mark.parametrize("name", ORIGINAL_QUERIES)
def test_precomputed_inputs_match_original_query(load_graph, tpch_directory, name):
    database = duckdb.connect()
    for path in tpch_directory.iterdir():
        database.read_parquet(str(path)).create_view(path.stem)
    rows = database.sql(ORIGINAL_QUERIES[name]).to_arrow_table()
    expected = compute_row_digest(rows, rows.schema.types, rows.num_columns)
    assert next(compute_digests("tenon", *load_graph(name))) == expected


def test_default_order_is_from_clause_without_cross_joins():
    assert GRAPHS["q5"].default_order == ("c", "o", "l", "s", "n", "r")
    assert GRAPHS["q9"].default_order == ("p", "l", "s", "ps", "o", "n")


def test_sampled_orders_are_distinct_and_vary_first_table():
    orders = GRAPHS["q5"].sample_orders(6)
    assert orders[0] == GRAPHS["q5"].default_order
    assert len({order[0] for order in orders}) == 6
    assert len(set(GRAPHS["q3"].sample_orders(100))) == 4


@pytest.mark.parametrize("order", ["c l o", "c o", "c o o", "c o x"])
def test_invalid_order_is_rejected(order):
    with pytest.raises(ValueError, match="is not valid"):
        GRAPHS["q3"].list_steps(tuple(order.split()))


def test_left_filter_is_not_part_of_anti_join_condition():
    tables = GraphTable("a", "a"), GraphTable("b", "b", "left_anti"), GraphTable("c", "c")
    graph = Graph(tables, tuple(map(Term, ["a_x > 1", "a_k = b_k", "a_k = c_k"])), ("a_x",))
    conditions = [format_conjunction(step.terms) for step in graph.list_steps(("a", "b", "c"))]
    assert conditions == ["a_k = b_k", "a_x > 1 AND a_k = c_k"]


def list_scans(tree):
    return [tree] if isinstance(tree, Scan) else list_scans(tree.left) + list_scans(tree.right)


def test_planned_tree_probes_with_lineitem_and_pushes_down_disjunction(load_graph):
    assert list_scans(load_graph("q3")[0].tree)[0].alias == "l"
    filters = {scan.alias: scan.filters for scan in list_scans(load_graph("q7")[0].tree)}
    assert filters["n1"] == [Term("(n1_name = 'FRANCE') OR (n1_name = 'GERMANY')")]
