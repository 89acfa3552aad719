"""tenon.spark.join against Spark's own join."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest

import tenon

pytest.importorskip("pyspark")

from differential import BUCKETS, assert_like_spark, make_frame, override_settings
from pyspark.sql import functions as sql

import tenon.spark
from tenon.spark import _broadcast, _buckets, _query

JOIN_TYPES = ["inner", "left", "right", "full", "left_semi", "left_anti"]
RANGE_CONDITION = "left.v >= right.w AND left.v < right.w + 2"


@pytest.fixture(scope="module")
def left(spark):
    """Nulls, duplicates and unmatched keys, with the key not first."""
    key = "int(nullif(id % 9, 4)) k"
    return make_frame(spark, 30, "nullif(id, 7) v", key, "concat('é', id % 4) s", partitions=2)


@pytest.fixture(scope="module")
def right(spark):
    return make_frame(spark, 16, "nullif(id % 8 + 3, 5) k", "id * 3 + 4 w", "string(id) s")


@pytest.mark.parametrize(("side", "on"), [("right", "k"), ("left", RANGE_CONDITION)])
def test_broadcast_route_matches_spark(left, right, side, on):
    options = {"route": "broadcast", "build_side": side}
    assert_like_spark([(left, right, on, how, options) for how in JOIN_TYPES])


def test_bucket_route_matches_spark(left, right):
    assert_like_spark([(left, right, ["K"], how, BUCKETS) for how in JOIN_TYPES])


def test_conditions_match_spark(left, right):
    assert_like_spark(
        [
            (left, right, "right.k <=> left.k AND v < w", "full", {"broadcast_bytes": 0}),
            (left, right, RANGE_CONDITION, "FULL_OUTER", {}),
            (left, left, ["s", "k"], "semi", {}),
            (left, right, None, "cross", {}),
        ]
    )


def test_select_matches_spark(left, right):
    left = left.withColumn("s", sql.collate("s", "UTF8_LCASE"))
    select = {"select": ["w", "left.s AS text", "k"]}
    assert_like_spark(
        [
            (left, right, "k", "full", select | {"route": "broadcast", "build_side": "left"}),
            (left, right, "k", "right", select | BUCKETS),
        ]
    )


def test_hot_keys_match_spark(spark):
    """A hot key's replicated rows match in some buckets only, in all, or in none."""
    hot = make_frame(spark, 400, "if(id < 300, 1, nullif(id, 303)) k", "id v")
    few = make_frame(spark, 6, "if(id < 3, 1, id + 300) k", "id * 298 - 1 w")
    on = "left.k = right.k AND v > w"
    cases = [(hot, few, on, how, BUCKETS) for how in ("left", "full", "left_anti")]
    assert_like_spark([*cases, (few, hot, on, "left_semi", BUCKETS)])


def test_empty_sides_match_spark(left, right):
    assert_like_spark(
        [
            (left.limit(0), right, RANGE_CONDITION, "full", {"build_side": "right"}),
            (left, right.limit(0), "k", "left", {}),
            (left.limit(0), right, "k", "full", BUCKETS),
        ]
    )


def test_keys_of_different_types_hash_to_one_bucket(spark):
    floats = "array('NaN', '{}', '1.5', '7')[id % 4]"
    day = "date_add(DATE '2025-03-01', int(id))"
    left = make_frame(
        spark,
        12,
        "int(id) a",
        "cast(id AS decimal(9, 2)) b",
        f"float({floats.format('-0.0')}) c",
        f"{day} d",
    )
    right = make_frame(
        spark,
        9,
        "cast(id AS decimal(20, 0)) a",
        "cast(id AS decimal(30, 5)) b",
        f"double({floats.format('0.0')}) c",
        f"timestamp({day}) d",
    )
    assert_like_spark([(left, right, list("abcd"), "full", BUCKETS)])


def test_timestamps_follow_session_time_zone(spark):
    times = make_frame(
        spark,
        5,
        "timestamp_seconds(1741500000 + id * 3600) t",
        "timestamp_ntz '2025-03-09 02:30:00' n",
        "make_dt_interval(int(id)) i",
        "binary(string(id)) b",
        "NULL nothing",
    )
    with override_settings(spark, {"spark.sql.session.timeZone": "America/New_York"}):
        assert_like_spark(
            [
                (times, times, "left.t < right.t", "left", {}),
                (times, times, "left.t = right.n", "inner", BUCKETS),
            ]
        )
        with pytest.raises(tenon.Error, match="time zone, America/New_York"):
            tenon.spark.join(times, times, "left.t - right.t < INTERVAL 1 DAY")


def test_null_and_hot_keys_are_salted(spark, right):
    skewed = make_frame(
        spark, 900, "CASE id % 3 WHEN 0 THEN NULL WHEN 1 THEN 3 ELSE 1000 + id END k", "id"
    )
    query, sides, _ = _query.plan_join((skewed, right), "k", "left")
    hashes = [_buckets.build_key_hash(query, sides, side) for side in (0, 1)]
    hot, right_hot_keys = _buckets.find_hot_keys(sides, hashes, 4)
    assert (len(hot), right_hot_keys) == (1, [])
    rows = _buckets.assign_buckets(sides[0], hashes[0], 4, hot, right_hot_keys).collect()
    for key in (None, 3):
        sizes = Counter(row.bucket for row in rows if row.c0 == key)
        assert len(sizes) == 4
        assert max(sizes.values()) < 110


def test_executors_are_separate_processes(spark):
    def report_executor_pid(_batches):
        worker = Path("/proc/self/stat").read_text().split()
        daemon = Path(f"/proc/{worker[3]}/stat").read_text().split()
        yield pa.record_batch({"jvm": [int(daemon[3])]})

    rows = spark.range(8, numPartitions=8).mapInArrow(report_executor_pid, "jvm long").collect()
    executors = {row.jvm for row in rows}
    assert len(executors) == 2
    assert not executors & {os.getpid(), spark._jvm.ProcessHandle.current().pid()}


def test_tasks_share_a_workers_index(left, right):
    query = _query.plan_join((left, right), "k", "inner").query
    table = SimpleNamespace(value=query.inputs[1].empty_table())
    shared, another = (_broadcast._BroadcastJoin(query, 1, table) for _ in range(2))
    index = _broadcast._prepare_cached(shared, "inner")
    assert _broadcast._prepare_cached(pickle.loads(pickle.dumps(shared)), "inner") is index
    assert _broadcast._prepare_cached(another, "inner") is not index


def test_large_result_splits_probe_table():
    probes = pa.table({"k": [1] * 50 + [2] * 50})
    prepared = tenon.prepare(pa.table({"k": [1] * 10}), "k")
    slices = list(_broadcast._split_by_result_size(prepared, probes, 40))
    assert pa.concat_tables(slices) == probes
    assert max(map(prepared.join_count, slices)) <= 40


@pytest.mark.parametrize(
    ("column", "on", "options", "message"),
    [
        ("v", "absent", {}, "absent"),
        ("v", "left.k = = right.k", {}, "="),
        ("v", "left.k = DATE '2025-01-01'", {}, "Spark rejects the join.*DATATYPE_MISMATCH"),
        ("v", "k", {"how": "sideways"}, "sideways"),
        ("v", "k", {"route": "air"}, "must be one of"),
        ("v", "k", {"buckets": 0}, "at least 1"),
        ("v", "v < w", {"route": "buckets"}, "need an equality"),
        ("v", "left.k = right.k OR v = w", {"route": "buckets"}, "need an equality"),
        ("v", "NOT left.k = right.k", {"route": "buckets"}, "need an equality"),
        ("v", "left.k + 1 = right.k", {"route": "buckets"}, "need an equality"),
        ("array(v) nested", "k", {}, "nested"),
        ("cast(v AS decimal(30, 20)) v", "v + w > 0", {}, "more than 38 digits.*cast the columns"),
        ("cast(v AS decimal(9, 2)) v", f"v + w < {10**37}", {}, "do not convert decimal"),
    ],
)
def test_rejected_join_runs_no_job(spark, left, right, column, on, options, message):
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    before = set(jobs())
    with pytest.raises(tenon.Error, match=message):
        tenon.spark.join(left.selectExpr("k", column), right, on, **options)
    assert set(jobs()) <= before


def test_join_without_applicable_route_is_rejected(left, right):
    with pytest.raises(tenon.Error, match="`broadcast_bytes`, 10, and buckets need an equality"):
        tenon.spark.join(left, right, RANGE_CONDITION, broadcast_bytes=10)


def test_importing_tenon_does_not_import_pyspark():
    script = "import sys, tenon; assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(tenon.__file__).parents[1])
