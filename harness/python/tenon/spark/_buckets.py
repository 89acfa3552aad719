"""The bucket route: Spark shuffles both sides by a hash of the keys, and each bucket is a join."""

from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

import tenon
from tenon.spark import _broadcast
from tenon.spark._catalyst import LEFT, RIGHT, Sides, materialize_rows
from tenon.spark._query import Query, get_positional_name

_SAMPLE_ROWS = 100_000
_MIN_HOT_ROWS = 100  # in the sample; a smaller count is noise or harmless
_MAX_HOT_KEYS = 100


def join(query: Query, sides: Sides, bucket_count: int, broadcast_bytes: int) -> DataFrame:
    """Samples both sides now. The sample affects only the load balance, never the result."""
    hashes = [build_key_hash(query, sides, side) for side in (LEFT, RIGHT)]
    hot_hashes = find_hot_keys(sides, hashes, bucket_count)
    hot_key_results = []
    split_sides = [
        s for s in (LEFT, RIGHT) if hot_hashes[s] and query.needs_global_match_state(1 - s)
    ]
    if split_sides:  # the hot rows and the remaining rows must come from one evaluation
        sides = materialize_rows(sides[LEFT]), materialize_rows(sides[RIGHT])
    for side in split_sides:
        other = 1 - side
        # Salting replicates the other side's rows, and no replica knows whether another matched.
        # Broadcasting those rows instead leaves the hot rows in their current partitions.
        is_hot = [
            sql.coalesce(key_hash.isin(hot_hashes[side]), sql.lit(False)) for key_hash in hashes
        ]
        rows = sides[LEFT].where(is_hot[LEFT]), sides[RIGHT].where(is_hot[RIGHT])
        if _broadcast.fits_in_broadcast(rows[other], broadcast_bytes):
            hot_key_results.append(_broadcast.join(query, rows, other))
            sides = sides[LEFT].where(~is_hot[LEFT]), sides[RIGHT].where(~is_hot[RIGHT])
        hot_hashes[side] = []
    left, right = (
        assign_buckets(
            sides[side], hashes[side], bucket_count, hot_hashes[side], hot_hashes[1 - side]
        ).groupBy("bucket")
        for side in (LEFT, RIGHT)
    )

    def join_bucket(left_rows: pa.Table, right_rows: pa.Table) -> pa.Table:
        tables = query.rename_input(LEFT, left_rows), query.rename_input(RIGHT, right_rows)
        result = tenon.join(*tables, query.on, query.how, select=query.select)
        return pa.Table.from_batches(query.split_result(result), query.output)

    joined = left.cogroup(right).applyInArrow(join_bucket, query.spark_output)
    return reduce(DataFrame.union, hot_key_results, joined)


def build_key_hash(query: Query, sides: Sides, side: int) -> Column:
    """Returns a hash that is equal for rows that can match, and null for an unmatchable key."""
    values, unmatchable = [], [sql.lit(False)]
    for key in query.keys:
        data_types = [sides[owner].schema[index].dataType for owner, index in key.columns]
        column = sql.col(get_positional_name(key.columns[side][1]))
        values.append(_cast_to_common_type(column, data_types))
        if not key.is_null_safe:
            unmatchable.append(column.isNull())
    return sql.when(~reduce(or_, unmatchable), sql.xxhash64(*values))


def _cast_to_common_type(column: Column, data_types: list[types.DataType]) -> Column:
    """Makes equal values identical. Collisions are harmless: the kernels compare the originals."""

    def has_type(type_class: type | tuple[type, ...]) -> bool:
        return any(isinstance(each, type_class) for each in data_types)

    if has_type((types.FloatType, types.DoubleType)):
        return column.cast("double") + 0.0  # -0.0 becomes 0.0, and Spark hashes all NaNs alike
    if data_types[LEFT] == data_types[RIGHT]:
        return column
    if has_type(types.DecimalType):
        scale = min(getattr(data_type, "scale", 0) for data_type in data_types)
        return column.try_cast(types.DecimalType(38, scale))
    for type_class, name in (
        (types.IntegralType, "bigint"),
        (types.TimestampType, "timestamp"),
        (types.TimestampNTZType, "timestamp_ntz"),
    ):
        if has_type(type_class):
            return column.cast(name)
    return column


def find_hot_keys(sides: Sides, hashes: list[Column], bucket_count: int) -> list[list[int]]:
    """Returns the hashes that exceed an average bucket, each under the side with more rows."""
    left, right = (_find_heavy_hitters(sides[s], hashes[s], bucket_count) for s in (LEFT, RIGHT))
    left_hashes = [key for key, row_count in left.items() if row_count >= right.get(key, 0)]
    return [left_hashes, [key for key in right if key not in left_hashes]]


def _find_heavy_hitters(frame: DataFrame, key_hash: Column, bucket_count: int) -> dict[int, float]:
    fraction = min(1.0, _SAMPLE_ROWS / max(frame.count(), 1))
    sample = frame.sample(fraction, seed=0).select(key_hash.alias("hash")).toArrow()
    counts = sample.drop_null().group_by("hash").aggregate([([], "count_all")])
    heaviest = counts.sort_by([("count_all", "descending")]).slice(0, _MAX_HOT_KEYS).to_pylist()
    min_count = max(_MIN_HOT_ROWS, len(sample) / bucket_count)
    return {k["hash"]: k["count_all"] / fraction for k in heaviest if k["count_all"] > min_count}


def assign_buckets(
    frame: DataFrame, key_hash: Column, bucket_count: int, salted: list[int], replicated: list[int]
) -> DataFrame:
    """Adds `bucket`. Null and `salted` keys go to any bucket, and `replicated` keys to all."""
    # Not random: a retried task must send each row to the same bucket.
    salt = sql.xxhash64(sql.spark_partition_id(), *frame.columns)
    salted_hash = sql.when(key_hash.isNull() | key_hash.isin(salted), salt).otherwise(key_hash)
    bucket = sql.pmod(salted_hash, sql.lit(bucket_count)).cast("int")
    if not replicated:
        return frame.withColumn("bucket", bucket)
    all_buckets = sql.sequence(sql.lit(0), sql.lit(bucket_count - 1))
    choices = sql.when(key_hash.isin(replicated), all_buckets).otherwise(sql.array(bucket))
    return frame.withColumn("choices", choices).select(
        *frame.columns, sql.explode("choices").alias("bucket")
    )
