"""A result reflects one evaluation of each side, even if every evaluation has different rows."""

import uuid
from collections import Counter

import pyarrow as pa
import pytest

pytest.importorskip("pyspark")

from differential import BUCKETS, make_frame

import tenon.spark

HOT_KEY = 0


@pytest.fixture(autouse=True)
def assert_nothing_is_cached(spark):
    """Other test modules share the session, and may have cached their own data."""
    get_cached_rdds = spark.sparkContext._jsc.getPersistentRDDs
    cached_before = set(get_cached_rdds())
    yield
    assert set(get_cached_rdds()) <= cached_before


def make_unstable_frame(spark, row_count, make_key):
    """Each evaluation has a new `version`. Catalyst considers the plan deterministic."""

    def generate_rows(_batches):
        version = uuid.uuid4().int >> 66
        keys = [make_key(index, version) for index in range(row_count)]
        yield pa.record_batch({"k": keys, "id": range(row_count), "version": [version] * row_count})

    return spark.range(1, numPartitions=1).mapInArrow(
        generate_rows, "k long, id long, version long"
    )


def assert_single_evaluation(rows, row_count, matching_ids):
    assert sorted(row.id for row in rows if row.id is not None) == list(range(row_count))
    assert len({row.version for row in rows} - {None}) == 1
    assert {row.w for row in rows} - {None} == set(matching_ids)
    matched = {row.w for row in rows if row.id is not None}
    unmatched = Counter(row.w for row in rows if row.id is None)
    assert unmatched == Counter(set(matching_ids) - matched)


@pytest.mark.parametrize(
    ("how", "build_side"), [("full", "right"), ("right", "right"), ("left", "left")]
)
def test_broadcast_passes_read_the_same_rows(spark, how, build_side):
    unstable = make_unstable_frame(
        spark, 20, lambda index, version: 2 * index + (version >> index & 1)
    )
    stable = make_frame(spark, 40, "id k", "id w")
    sides = (stable, unstable) if build_side == "left" else (unstable, stable)
    joined = tenon.spark.join(*sides, "k", how, route="broadcast", build_side=build_side)
    assert_single_evaluation(joined.collect(), 20, range(40))


def test_hot_and_remaining_rows_come_from_one_evaluation(spark):
    unstable = make_unstable_frame(spark, 400, lambda index, _: HOT_KEY if index < 300 else index)
    stable = make_frame(spark, 5, "id * 110 k", "id w")
    rows = tenon.spark.join(unstable, stable, "k", "full", **BUCKETS).collect()
    assert_single_evaluation(rows, 400, range(5))


def test_hot_key_matches_come_from_one_evaluation(spark):
    unstable = make_unstable_frame(spark, 5, lambda index, _: index * 110)
    stable = make_frame(spark, 400, f"if(id < 300, {HOT_KEY}, id) k")
    rows = tenon.spark.join(unstable, stable, "k", "semi", **BUCKETS).collect()
    assert sorted(row.k for row in rows) == [HOT_KEY, 330]
    assert len({row.version for row in rows}) == 1
