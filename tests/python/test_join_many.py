"""`join_many` on random join graphs, against DuckDB and against the chain of `join` calls."""

import re
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tenon
from oracle import JOIN_TYPES, database
from random_tables import sample_edge_values, sample_integers, split_into_chunks

SQL_JOINS = dict(zip(JOIN_TYPES, ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"], strict=True))


def make_table(rng, number, row_count, key_count):
    """Every column name ends with the table's number. `s` is a string, `w` a sparse integer."""
    keys = [
        sample_integers(rng, row_count, key_count, rng.choice([pa.int32(), pa.int64()]))
        for _ in "ab"
    ]
    sparse = sample_integers(rng, row_count, key_count, pa.int64())
    strings = sample_integers(rng, row_count, key_count).cast(pa.string())
    columns = {
        "id": np.arange(row_count),
        "a": keys[0],
        "b": keys[1],
        "w": pa.compute.multiply(sparse, 1_000_000_007),
        "s": strings.dictionary_encode() if rng.random() < 0.5 else strings,
        "v": sample_integers(rng, row_count, 10),
    }
    table = pa.table({f"{name}{number}": values for name, values in columns.items()})
    return split_into_chunks(rng, table)


def sample_condition(rng, visible, number, needs_equality):
    def pick():
        return rng.choice(visible)

    equalities = [
        lambda: f"{rng.choice(['a', 'b'])}{pick()} = {rng.choice(['a', 'b'])}{number}",
        lambda: f"w{number} = w{pick()}",
        lambda: f"s{pick()} = s{number}",
    ]
    others = [
        *equalities,
        lambda: f"v{number} < {rng.integers(1, 10)}",
        lambda: f"v{pick()} BETWEEN 2 AND 7",
        lambda: f"v{pick()} IS NULL",
        lambda: f"v{pick()} + v{pick()} > v{number}",
        lambda: f"a{pick()} = b{pick()}",
        lambda: f"(a{pick()} = a{number} OR v{pick()} = v{number})",
        lambda: f"(v{(other := pick())} < 3 AND v{number} > 4 OR v{number} < 2 AND v{other} > 5)",
        lambda: f"NOT (v{pick()} > 7 OR v{number} = 1)",
    ]
    first = rng.choice(equalities if needs_equality or rng.random() < 0.8 else others)
    return " AND ".join([first(), *(rng.choice(others)() for _ in range(rng.integers(3)))])


def sample_chain(rng, row_counts, key_count, join_types):
    tables = [make_table(rng, number, count, key_count) for number, count in enumerate(row_counts)]
    visible, steps = [0], []
    for number, table in enumerate(tables[1:], 1):
        how = str(rng.choice(join_types))
        steps.append((table, sample_condition(rng, visible, number, max(row_counts) > 100), how))
        visible += [number] * (how not in ("left_semi", "left_anti"))
    return tables[0], steps, [f"id{number}" for number in visible]


def join_in_duckdb(left, steps, select):
    for number, table in enumerate([left, *(step[0] for step in steps)]):
        database.register("source", table)
        database.execute(f"CREATE OR REPLACE TABLE t{number} AS FROM source")
    joins = (f"{SQL_JOINS[how]} JOIN t{i} ON {on}" for i, (_, on, how) in enumerate(steps, 1))
    return pa.table(database.sql(f"SELECT {', '.join(select)} FROM t0 {' '.join(joins)}"))


def join_in_turn(left, steps, select=None):
    for table, on, how in steps[:-1]:
        left = tenon.join(left, table, on, how)
    return tenon.join(left, *steps[-1], select=select)


def assert_same_rows(actual, expected, context=""):
    actual.validate(full=True)
    assert actual.column_names == expected.column_names, context
    rows = [
        Counter(map(repr, zip(*(c.to_pylist() for c in t.columns), strict=True)))
        for t in (actual, expected)
    ]
    assert rows[0] == rows[1], context


def assert_same_ids(actual, expected, context):
    order = [(name, "ascending") for name in actual.column_names]
    assert actual.sort_by(order).equals(expected.cast(actual.schema).sort_by(order)), context


@pytest.mark.parametrize("seed", range(8))
def test_small_random_graphs_equal_duckdb_and_the_chain(seed):
    rng = np.random.default_rng(seed)
    row_count = 0
    for _ in range(25):
        row_counts = rng.choice(
            [0, 1, 8, 12, 20], size=rng.integers(3, 7), p=[0.04, 0.06, 0.3, 0.3, 0.3]
        )
        left, steps, ids = sample_chain(rng, row_counts, 5, ["inner"] * 4 + JOIN_TYPES)
        context = [step[1:] for step in steps]
        actual = tenon.join_many(left, steps, threads=3)
        assert_same_ids(actual.select(ids), join_in_duckdb(left, steps, ids), context)
        if len(actual) < 2000:
            assert_same_rows(actual, join_in_turn(left, steps), context)
        row_count += len(actual)
    assert row_count > 100


@pytest.mark.parametrize("seed", range(6))
def test_large_random_graphs_equal_duckdb(seed):
    rng = np.random.default_rng(seed)
    for strategy in ("auto", "auto", "radix"):
        row_counts = rng.permutation([150_000, 9_000, 4_000, 3_000])
        left, steps, ids = sample_chain(rng, row_counts, 6_000, ["inner"] * 6 + JOIN_TYPES)
        actual = tenon.join_many(left, steps, select=ids, threads=3, strategy=strategy)
        assert_same_ids(actual, join_in_duckdb(left, steps, ids), [step[1:] for step in steps])


@pytest.mark.parametrize("seed", range(4))
def test_joins_on_key_names_merge_their_keys_as_the_chain_does(seed):
    rng = np.random.default_rng(seed)
    payload_types = [
        pa.string_view(),
        pa.bool_(),
        pa.decimal128(9, 2),
        pa.dictionary(pa.int8(), pa.string()),
    ]
    for _ in range(20):
        left, *tables = (
            split_into_chunks(rng, pa.table({
                "k": sample_integers(rng, 10, 12, rng.choice([pa.int16(), pa.int64()])),
                f"p{number}": sample_edge_values(rng, arrow_type, 10),
            }))
            for number, arrow_type in enumerate(payload_types)
        )  # fmt: skip
        steps = [(table, "k", str(rng.choice(["full", *JOIN_TYPES]))) for table in tables]
        for select in (None, ["k AS key", "p0", "k"]):
            actual, expected = (
                tenon.join_many(left, steps, select=select),
                join_in_turn(left, steps, select),
            )
            assert_same_rows(actual, expected, [step[2] for step in steps])
            assert actual.schema[0].type == expected.schema[0].type


@pytest.fixture(scope="module")
def snowflake():
    """Sales reference stores and items, and stores reference regions. Item keys are sparse."""
    rng = np.random.default_rng(0)
    item_keys = rng.integers(2**60, size=5_000)
    sales = {"s_store": rng.integers(3_000, size=100_000), "s_item": rng.choice(item_keys, 100_000)}
    return {
        "sales": pa.table(sales),
        "stores": pa.table({"store": np.arange(3_000), "in_region": np.arange(3_000) % 20}),
        "regions": pa.table({"region": np.arange(20), "name": [f"r{i}" for i in range(20)]}),
        "items": pa.table({"item": item_keys, "price": np.arange(5_000) % 100}),
    }


def list_valid_orders(tables):
    edges = {("sales", "stores"): "s_store = store", ("stores", "regions"): "in_region = region",
             ("sales", "items"): "s_item = item"}  # fmt: skip
    filters = {"regions": ["name = 'r3'"], "items": ["price < 30"]}
    for first, *rest in permutations(tables):
        joined, steps, pending = {first}, [], filters.get(first, [])
        for name in rest:
            terms = [term for pair, term in edges.items() if set(pair) - joined == {name}]
            if not terms:
                break
            steps.append((tables[name], " AND ".join(terms + filters.get(name, []) + pending)))
            joined, pending = joined | {name}, []
        else:
            yield tables[first], steps


def test_every_listed_order_gets_filters_from_two_steps_away(snowflake):
    sales = snowflake["sales"].to_pandas()
    cheap_items = snowflake["items"].filter(pa.compute.field("price") < 30)["item"].to_numpy()
    expected_count = ((sales.s_store % 20 == 3) & sales.s_item.isin(cheap_items)).sum()
    orders = list(list_valid_orders(snowflake))
    assert len(orders) == 8
    for left, steps in orders:
        assert len(tenon.join_many(left, steps, select=["price"])) == expected_count
        plan = tenon.explain_many(left, steps)
        assert "bitmap on in_region, from region" in plan
        assert "bitmap on s_store, from store" in plan
        assert "Bloom filter on s_item, from item" in plan
        assert int(re.search(r"scan (\d+) rows", plan)[1]) < 1.1 * expected_count
        assert plan.count("pipelined") == 3


def test_selective_join_on_strings_runs_first():
    names = [f"name {i}" for i in range(1000)]
    facts = pa.table({"a": names * 10, "b": names * 10})
    steps = [(pa.table({"a": names}), "a"), (pa.table({"b": names[:10]}), "b")]
    assert re.findall(r"join with (\d+) rows", tenon.explain_many(facts, steps)) == ["10", "1000"]


def test_rows_that_multiply_pass_through_bounded_buffers():
    left, middle, right = (
        pa.table({name: np.arange(count)}) for name, count in zip("abc", (700, 300, 3), strict=True)
    )
    result = tenon.join_many(left, [(middle, None, "cross"), (right, "b - a <> c + 1000")])
    assert len(result) == 700 * 300 * 3
    assert pa.compute.sum(result["a"]).as_py() == 300 * 3 * sum(range(700))


def test_reordering_raises_no_overflow_that_the_chain_avoids():
    left = pa.table({"k": [1, 2], "x": [1, 2**63 - 1]})
    steps = [
        (pa.table({"s": ["1"], "j": [1.0]}), "k = j", "inner"),
        (pa.table({"m": [1]}), "k = m AND x + 1 > 0", "inner"),
    ]
    assert tenon.join_many(left, steps, select=["x"])["x"].to_pylist() == [1]
    with pytest.raises(tenon.Error, match=r"overflow in x \+ 1"):
        tenon.join_many(left, steps[::-1])


def test_unused_columns_of_other_libraries_are_not_converted():
    left = pd.DataFrame({"k": [1, 2], "unconvertible": [object(), object()]})
    middle = pl.LazyFrame({"k": [2, 3], "j": [5, 6], "nested": [[1], [2]]})
    steps = [(middle, "k"), (pa.table({"j": [5], "name": ["five"]}), "j", "left")]
    assert tenon.join_many(left, steps, select=["k", "name"]).to_pylist() == [
        {"k": 2, "name": "five"}
    ]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([], "`steps` has 0 items, but must have 1 to 31"),
        ([("T", "k")] * 32, "`steps` has 32 items"),
        ("T", "`steps` must be a list"),
        ([("T",)], r"`steps\[0\]` must be \(table, on, how\)"),
        ([("T", "k"), (3, "k")], r"`steps\[1\]\[0\]` must be a table"),
        ([("T", "k"), ("T", "missing")], "step 2: .*missing"),
        ([("T", "k"), ("T", "left.v = right.v")], "step 2: .*ambiguous"),
        ([("T", "k"), ("T", "k", "sideways")], "`how` is 'sideways'"),
        ([("T", "k"), ("T", "left.k = right.v AND right.k < 'x'")], "'x'"),
    ],
)
def test_invalid_steps_name_their_cause(steps, message):
    table = pa.table({"k": [1], "v": [2]})
    if isinstance(steps, list):
        steps = [tuple(table if item == "T" else item for item in step) for step in steps]
    with pytest.raises(tenon.Error, match=message):
        tenon.join_many(table, steps)
