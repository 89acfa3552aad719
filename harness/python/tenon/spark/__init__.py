"""Joins of Spark DataFrames, with Tenon's kernels on the executors."""

from pyspark.sql import DataFrame

from tenon import ArgumentError, Error
from tenon._describe import Names
from tenon.spark import _broadcast, _buckets
from tenon.spark._catalyst import LEFT, RIGHT, SIDE_NAMES, Sides, estimate_bytes, materialize_rows
from tenon.spark._query import Query, plan_join

__all__ = ["join"]

_NO_KEYS_MESSAGE = (
    "buckets need an equality of a left and a right column that every match must satisfy"
)


def join(
    left: DataFrame,
    right: DataFrame,
    on: Names = None,
    how: str = "inner",
    *,
    select: Names = None,
    route: str = "auto",
    build_side: str = "auto",
    broadcast_bytes: int = 128 << 20,
    buckets: int | None = None,
) -> DataFrame:
    """Return the rows and columns of `left.join(right, on, how)`.

    The call itself runs the jobs that measure, sample, shuffle or collect a side. The join runs
    with the result's actions.

    Args:
        on, how, select: as in `tenon.join`. A condition is a string, not a Column.
        route: auto, broadcast or buckets.
        build_side: the side that may be broadcast: auto, left or right.
        broadcast_bytes: the largest side that is broadcast.
        buckets: by default, spark.sql.shuffle.partitions. Each must fit in a worker's memory.
    """
    _check_frame("left", left)
    _check_frame("right", right)
    _check_choice("route", route, ("auto", "broadcast", "buckets"))
    _check_choice("build_side", build_side, ("auto", *SIDE_NAMES))
    if buckets is None:
        buckets = int(str(left.sparkSession.conf.get("spark.sql.shuffle.partitions")))
    _check_count("buckets", buckets, 1)
    _check_count("broadcast_bytes", broadcast_bytes, 0)
    query, sides, projection = plan_join((left, right), on, how, select)

    for side in _rank_broadcast_sides(query, sides, route, build_side):
        if _broadcast.fits_in_broadcast(sides[side], broadcast_bytes):
            return _join_by_broadcast(query, sides, side).select(projection)
    if route != "broadcast" and query.keys:
        return _buckets.join(query, sides, buckets, broadcast_bytes).select(projection)
    too_large = f"no side to broadcast is within `broadcast_bytes`, {broadcast_bytes}"
    reasons = {
        "broadcast": too_large,
        "buckets": _NO_KEYS_MESSAGE,
        "auto": f"{too_large}, and {_NO_KEYS_MESSAGE}",
    }
    raise Error(reasons[route])


def _join_by_broadcast(query: Query, sides: Sides, side: int) -> DataFrame:
    if _broadcast.needs_two_passes(query, side):
        streamed = materialize_rows(sides[1 - side])
        sides = (sides[LEFT], streamed) if side == LEFT else (streamed, sides[RIGHT])
    return _broadcast.join(query, sides, side)


def _rank_broadcast_sides(query: Query, sides: Sides, route: str, build_side: str) -> list[int]:
    """Returns the sides that may be broadcast, cheapest first."""
    if route == "buckets":
        return []
    allowed = [side for side in (RIGHT, LEFT) if build_side in ("auto", SIDE_NAMES[side])]
    if route == "auto" and query.keys:  # buckets avoid the second pass
        allowed = [side for side in allowed if not query.needs_global_match_state(side)]
    return sorted(
        allowed,
        key=lambda side: (estimate_bytes(sides[side]), query.needs_global_match_state(side)),
    )


def _check_frame(parameter: str, frame: object) -> None:
    if not isinstance(frame, DataFrame):
        raise ArgumentError(f"`{parameter}` must be a Spark DataFrame, not {type(frame).__name__}")
    if "_jdf" not in vars(frame):
        raise Error(f"`{parameter}` is a Spark Connect DataFrame, which has no broadcast variables")
    if frame.isStreaming:
        raise Error(f"`{parameter}` is a stream; join its batches in foreachBatch")
    if not frame.columns:
        raise Error(f"`{parameter}` has no columns")


def _check_choice(parameter: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise Error(f"`{parameter}` is {value!r}, but must be one of: {', '.join(choices)}")


def _check_count(parameter: str, value: object, min_value: int) -> None:
    if not isinstance(value, int) or value < min_value:
        raise Error(f"`{parameter}` is {value!r}, but must be an integer of at least {min_value}")
