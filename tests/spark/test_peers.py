"""The Spark engines of tenon-peers. They join the session that the other tests use."""

import pytest

from tenon.peers import worker
from tenon.peers.cases import Case
from tenon.peers.engines import ENGINES
from tenon.peers.engines.base import Job, UnsupportedError
from tenon.peers.engines.spark import Spark, TenonInSpark
from tenon.peers.inputs import load_inputs


@pytest.fixture(autouse=True)
def restored_settings(spark):
    names = ("shuffle.partitions", "adaptive.skewJoin.enabled", "broadcastTimeout")
    before = {name: spark.conf.get(f"spark.sql.{name}") for name in names}
    yield
    for name, value in before.items():
        spark.conf.set(f"spark.sql.{name}", value)


def is_right(kind, strategy, workload):
    inputs = load_inputs(Case("", "", {"workload": workload, "left_rows": 300, "right_rows": 20}))
    engine = kind(Job((inputs.query,), strategy, 2, 300, 20), {})
    loaded = worker.LoadedJoin(engine, inputs.left, inputs.right)
    tables = [loaded.to_arrow(call()) for call in loaded.prepare_calls()]
    return loaded.compute_digest(tables) == inputs.expected


@pytest.mark.parametrize("strategy", ENGINES["spark"].strategies)
def test_each_strategy_runs_as_asked(spark, strategy):
    assert is_right(Spark, strategy, "points" if strategy == "nested_loop" else "equi")
    skew_handling = spark.conf.get("spark.sql.adaptive.skewJoin.enabled")
    assert skew_handling == str("skew" in strategy).lower()


def test_a_hint_that_spark_ignores_is_noticed():
    with pytest.raises(UnsupportedError, match="BroadcastNestedLoopJoin in place of SortMergeJoin"):
        is_right(Spark, "sort_merge", "points")


def test_tenon_in_spark():
    assert is_right(TenonInSpark, "in_spark", "points")
