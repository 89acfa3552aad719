"""The joins of the TPC-H queries with three or more tables, with their validation parameters.

A graph's output is the columns that the query's aggregation or select list reads. A LIKE is a
boolean column and an aggregating subquery is a table; data.py computes both.
"""

from tenon.peers.graph import Graph, GraphTable, Term

_SOURCES = {
    "c": "customer",
    "l": "lineitem",
    "n": "nation",
    "o": "orders",
    "p": "part",
    "ps": "partsupp",
    "r": "region",
    "s": "supplier",
    "min": "minimum_costs",
    "large": "large_orders",
    "sh": "shipments",
}


def _make_graph(tables: str, terms: list[str], output: str) -> Graph:
    """`tables` lists aliases, each with an optional digit and `:semi` or `:anti`."""
    parsed = []
    for alias, _, how in (table.partition(":") for table in tables.split()):
        source = _SOURCES[alias.rstrip("123")]
        parsed.append(GraphTable(alias, source, f"left_{how}" if how else "inner"))
    return Graph(tuple(parsed), tuple(map(Term, terms)), tuple(output.split()))


GRAPHS = {
    "q2": _make_graph(
        "p s ps n r min",
        [
            *("p_partkey = ps_partkey", "s_suppkey = ps_suppkey", "p_size = 15", "p_is_brass"),
            *("s_nationkey = n_nationkey", "n_regionkey = r_regionkey", "r_name = 'EUROPE'"),
            *("p_partkey = min_partkey", "ps_supplycost = min_supplycost"),
        ],
        "s_acctbal s_name n_name p_partkey p_mfgr s_address s_phone s_comment",
    ),
    "q3": _make_graph(
        "c o l",
        [
            *("c_mktsegment = 'BUILDING'", "c_custkey = o_custkey", "l_orderkey = o_orderkey"),
            *("o_orderdate < DATE '1995-03-15'", "l_shipdate > DATE '1995-03-15'"),
        ],
        "l_orderkey l_extendedprice l_discount o_orderdate o_shippriority",
    ),
    "q5": _make_graph(
        "c o l s n r",
        [
            *("c_custkey = o_custkey", "l_orderkey = o_orderkey", "l_suppkey = s_suppkey"),
            *("c_nationkey = s_nationkey", "s_nationkey = n_nationkey"),
            *("n_regionkey = r_regionkey", "r_name = 'ASIA'"),
            *("o_orderdate >= DATE '1994-01-01'", "o_orderdate < DATE '1995-01-01'"),
        ],
        "n_name l_extendedprice l_discount",
    ),
    "q7": _make_graph(
        "s l o c n1 n2",
        [
            *("s_suppkey = l_suppkey", "o_orderkey = l_orderkey", "c_custkey = o_custkey"),
            *("s_nationkey = n1_nationkey", "c_nationkey = n2_nationkey"),
            "(n1_name = 'FRANCE' AND n2_name = 'GERMANY')"
            " OR (n1_name = 'GERMANY' AND n2_name = 'FRANCE')",
            *("l_shipdate >= DATE '1995-01-01'", "l_shipdate <= DATE '1996-12-31'"),
        ],
        "n1_name n2_name l_shipdate l_extendedprice l_discount",
    ),
    "q8": _make_graph(
        "p s l o c n1 n2 r",
        [
            *("p_partkey = l_partkey", "s_suppkey = l_suppkey", "l_orderkey = o_orderkey"),
            *("o_custkey = c_custkey", "c_nationkey = n1_nationkey", "n1_regionkey = r_regionkey"),
            *("r_name = 'AMERICA'", "s_nationkey = n2_nationkey"),
            *("o_orderdate >= DATE '1995-01-01'", "o_orderdate <= DATE '1996-12-31'"),
            "p_type = 'ECONOMY ANODIZED STEEL'",
        ],
        "o_orderdate l_extendedprice l_discount n2_name",
    ),
    "q9": _make_graph(
        "p s l ps o n",
        [
            *("s_suppkey = l_suppkey", "ps_suppkey = l_suppkey", "ps_partkey = l_partkey"),
            *("p_partkey = l_partkey", "o_orderkey = l_orderkey", "s_nationkey = n_nationkey"),
            "p_is_green",
        ],
        "n_name o_orderdate l_extendedprice l_discount ps_supplycost l_quantity",
    ),
    "q10": _make_graph(
        "c o l n",
        [
            *("c_custkey = o_custkey", "l_orderkey = o_orderkey"),
            *("o_orderdate >= DATE '1993-10-01'", "o_orderdate < DATE '1994-01-01'"),
            *("l_returnflag = 'R'", "c_nationkey = n_nationkey"),
        ],
        "c_custkey c_name l_extendedprice l_discount c_acctbal n_name c_address c_phone c_comment",
    ),
    "q11": _make_graph(
        "ps s n",
        ["ps_suppkey = s_suppkey", "s_nationkey = n_nationkey", "n_name = 'GERMANY'"],
        "ps_partkey ps_supplycost ps_availqty",
    ),
    "q16": _make_graph(
        "ps p s:anti",
        [
            *("p_partkey = ps_partkey", "p_brand <> 'Brand#45'", "NOT p_is_medium_polished"),
            " OR ".join(f"p_size = {size}" for size in (49, 14, 23, 45, 19, 3, 36, 9)),
            *("ps_suppkey = s_suppkey", "s_has_complaints"),
        ],
        "p_brand p_type p_size ps_suppkey",
    ),
    "q18": _make_graph(
        "c o l large:semi",
        ["o_orderkey = large_orderkey", "c_custkey = o_custkey", "o_orderkey = l_orderkey"],
        "c_name c_custkey o_orderkey o_orderdate o_totalprice l_quantity",
    ),
    # A chain cannot nest one semi join in another. The outer one is an inner join here, so a
    # supplier appears once for each of its parts.
    "q20": _make_graph(
        "s n ps p:semi sh",
        [
            *("s_suppkey = ps_suppkey", "ps_partkey = p_partkey", "p_is_forest"),
            *("sh_partkey = ps_partkey", "sh_suppkey = ps_suppkey"),
            *("ps_availqty > sh_half_quantity", "s_nationkey = n_nationkey", "n_name = 'CANADA'"),
        ],
        "s_name s_address",
    ),
    "q21": _make_graph(
        "s l1 o n l2:semi l3:anti",
        [
            *("s_suppkey = l1_suppkey", "o_orderkey = l1_orderkey", "o_orderstatus = 'F'"),
            "l1_receiptdate > l1_commitdate",
            *("l2_orderkey = l1_orderkey", "l2_suppkey <> l1_suppkey"),
            *("l3_orderkey = l1_orderkey", "l3_suppkey <> l1_suppkey"),
            "l3_receiptdate > l3_commitdate",
            *("s_nationkey = n_nationkey", "n_name = 'SAUDI ARABIA'"),
        ],
        "s_name",
    ),
}
