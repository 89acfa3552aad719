"""tenon.spark.join follows Spark's coercions, rounding and session settings."""

import pytest

pytest.importorskip("pyspark")

from differential import BUCKETS, assert_like_spark, make_frame, override_settings
from pyspark.sql import functions as sql

import tenon.spark
from tenon.spark import _query

# Each column has three values.
COLUMNS = {
    "i8": "array(1Y, 100Y, -56Y)",
    "i32": "array(1, 16777217, NULL)",
    "i64": "array(1L, 2L, 9223372036854775807L)",
    "price": "cast(array(0.5, 1, 9999999999999999.99) AS array<decimal(18, 2)>)",
    "f32": "array(1F, 16777216F, 0.1F)",
    "f64": "array(0.1D, double('NaN'), 1D)",
    "d9": "cast(array(0.1, 1, 0.5) AS array<decimal(9, 2)>)",
    "d38": "cast(array(0, 1, 2) AS array<decimal(38, 0)>)",
    "fine": "cast(array(1e-18BD, 1, 0) AS array<decimal(38, 18)>)",
    "s": r"array('1', '01', '100')",
    "quoted": r"array('a\'b', 'a\\%', 'a\n')",
    "day": "array(DATE '2025-03-08', DATE '2025-03-09', DATE '2025-03-10')",
    "ts": "transform(array(0, 19, 42), h -> timestamp_seconds(1741392000 + (h + 5) * 3600))",
    "ntz": "transform(array('08 00', '08 12', '09 00'), s -> to_timestamp_ntz('2025-03-' || s))",
    "span": "array(INTERVAL 2 HOURS, INTERVAL 3 HOURS, INTERVAL 24 HOURS)",
}
CONDITIONS_BY_SETTINGS = {
    "default": (
        {},
        [
            "l_d38 = r_d9",
            "l_fine + 1 = r_fine",
            "l_d9 * r_d9 = 0.01",
            "l_price * r_i64 = 1",
            "l_d9 * r_i8 = r_f64",
            "l_s = r_i32",
            "l_f64 = 'NaN'",
            "l_ntz = '2025-03-08 12:00:00+01:00'",
            "l_ts = '2025-03-08 05:00:00.0000009'",
            "l_ts = TIMESTAMP '2025-03-08 05:00:00.0000009'",
            "l_ts - r_day BETWEEN -r_span AND INTERVAL 5 HOURS",
            "l_span * 1.5 = r_span",
            "l_day + r_i8 = DATE '2025-03-09'",
            r"l_quoted = 'a\'b' OR r_quoted = 'a\%' OR r_quoted = 'a\n'",
        ],
    ),
    "not_ansi": (
        {"spark.sql.ansi.enabled": "false"},
        [
            "l_i32 = r_f32",
            "l_i8 + l_i8 = r_i8",
            "l_i8 = '1.5'",
            "l_f32 + r_i32 = l_f32",
            "l_day < 'today' AND l_id = r_id",
        ],
    ),
    "new_york": (
        {"spark.sql.session.timeZone": "America/New_York"},
        [
            "l_ts = r_day",
            "l_ts = r_ntz",
            "l_ntz = r_day",
            "l_ts = '2025-03-08 00:00:00'",
            "l_ts + INTERVAL 2 DAYS > r_ts + INTERVAL 5 HOURS AND l_ts < r_ts",
            "l_ntz = TIMESTAMP '2025-03-08 17:00:00Z'",
        ],
    ),
}


@pytest.fixture(scope="module")
def frames(spark):
    """Local relations, which Spark projects without a job."""
    rows = spark.sql("VALUES 0, 1, 2 AS t(id)")
    return tuple(
        rows.selectExpr(f"id {side}_id", *(f"{v}[id] {side}_{name}" for name, v in COLUMNS.items()))
        for side in "lr"
    )


def find_pairs_with_kernels(frames, condition):
    """Runs the translated condition on the driver, which is much faster than a route."""
    query, sides, _ = _query.plan_join(frames, condition, "inner", ["l_id", "r_id"])
    tables = [query.rename_input(side, frame.toArrow()) for side, frame in enumerate(sides)]
    pairs = tenon.join(*tables, query.on, select=query.select)
    return set(zip(*pairs.to_pydict().values(), strict=True))


@pytest.mark.parametrize("name", CONDITIONS_BY_SETTINGS)
def test_conditions_match_the_same_pairs(spark, frames, name):
    settings, conditions = CONDITIONS_BY_SETTINGS[name]
    with override_settings(spark, settings):
        rows = frames[0].crossJoin(frames[1]).selectExpr("l_id", "r_id", *conditions).collect()
        for index, condition in enumerate(conditions):
            expected = {row[:2] for row in rows if row[2 + index]}
            assert 0 < len(expected) < len(rows), condition
            assert find_pairs_with_kernels(frames, condition) == expected, condition


def test_equivalent_arithmetic_adds_no_column(frames):
    condition = "l_i32 BETWEEN r_i8 - 5 AND r_f64 * 2 AND l_ts < r_day + INTERVAL 1 HOUR"
    sides = _query.plan_join(frames, condition, "inner").sides
    assert [len(side.columns) for side in sides] == [len(frame.columns) for frame in frames]


def test_named_keys_keep_the_value_of_their_side(spark):
    """The keys are equal as doubles, but differ as values."""
    left = make_frame(spark, 2, "double(9007199254740992 + id * 8) a", "double('-0.0') b")
    right = make_frame(spark, 2, "9007199254740993 + id * 4 a", "0D b")
    on = ["a", "b"]
    assert_like_spark(
        [
            (left, right, on, "right", {"route": "broadcast", "build_side": "right"}),
            (left, right, on, "full", {"route": "broadcast", "build_side": "left"}),
            (right, left, on, "full", {"route": "broadcast", "select": ["b", "a AS key"]}),
        ]
    )


def test_coerced_keys_hash_to_the_same_bucket(spark):
    left = make_frame(spark, 6, "concat('0', id) a", "cast(id - 0.25 AS decimal(9, 2)) b")
    right = make_frame(spark, 6, "int(id + 1) a", "cast(id + 1 AS decimal(38, 0)) b")
    assert_like_spark([(left, right, ["a", "b"], "full", BUCKETS)])


def test_char_columns_are_padded(spark):
    spark.sql("CREATE TABLE codes (a CHAR(3), b CHAR(5)) USING parquet")
    spark.sql("INSERT INTO codes VALUES ('x', 'x')")
    codes = spark.table("codes")
    on = "left.a = right.b AND left.b = 'x'"
    joined = tenon.spark.join(codes, codes, on, select=["left.a", "right.b"])
    assert joined.where(sql.expr("a = b")).collect() == [("x  ", "x    ")]


def test_collated_comparison_must_read_one_side(frames):
    left, right = (
        frame.withColumn(name, sql.collate(name, "UTF8_LCASE"))
        for frame, name in zip(frames, ("l_quoted", "r_quoted"), strict=True)
    )
    condition = r"l_quoted = 'A\'B' AND l_id = r_id"
    assert find_pairs_with_kernels((left, right), condition) == {(0, 0)}
    with pytest.raises(tenon.Error, match="collation UTF8_LCASE"):
        tenon.spark.join(left, right, "l_quoted = r_quoted")


def test_names_follow_the_case_sensitivity_setting(spark, frames):
    with (
        override_settings(spark, {"spark.sql.caseSensitive": "true"}),
        pytest.raises(tenon.Error, match="L_ID"),
    ):
        tenon.spark.join(*frames, "L_ID = r_id")
