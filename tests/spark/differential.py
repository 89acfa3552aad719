"""Compares tenon.spark.join with Spark's own join."""

from collections import Counter
from contextlib import contextmanager
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

import tenon.spark
from tenon.spark import _query

BUCKETS = {"route": "buckets", "buckets": 4}


def make_frame(spark, rows, *columns, partitions=1):
    return spark.range(rows, numPartitions=partitions).selectExpr(*columns)


@contextmanager
def override_settings(spark, settings):
    previous = {name: spark.conf.get(name) for name in settings}
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, value in previous.items():
            spark.conf.set(name, value)


def describe_columns(frame):
    return [(field.name, field.dataType, field.nullable) for field in frame.schema]


def assert_like_spark(cases):
    """Each case is (left, right, on, how, options). One action runs them all."""
    parts = []
    for case_index, (left, right, on, how, options) in enumerate(cases):
        actual = tenon.spark.join(left, right, on, how, **options)
        condition = sql.expr(on) if isinstance(on, str) and " " in on else on
        expected = left.alias("left").join(right.alias("right"), condition, how)
        expected = expected.selectExpr(*options.get("select", "*"))
        assert describe_columns(actual) == describe_columns(expected), (on, how)
        for is_tenon, result in ((True, actual), (False, expected)):
            labelled = str(is_tenon), str(case_index), "string(struct(*))"
            parts.append(_query.rename_by_position(result).selectExpr(*labelled))
    rows = reduce(DataFrame.union, parts).collect()
    assert rows
    for case_index, case in enumerate(cases):
        actual, expected = (
            Counter(r[2] for r in rows if r[:2] == (o, case_index)) for o in (True, False)
        )
        assert actual == expected, case[2:]
