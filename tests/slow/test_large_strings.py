"""Columns of more than 4 GiB of strings. Each test needs about 6 GiB of memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tenon

TOTAL_BYTES = 2**32 + 2**27


@pytest.fixture(autouse=True)
def _release_memory():
    yield
    tenon.release_memory()
    pa.default_memory_pool().release_unused()


def make_strings(count, length):
    return pa.array([f"{i:07}|" * (length // 8) for i in range(count)], pa.large_string())


def assert_strings_match_keys(result, values):
    slice_rows = 2**24 // len(values[0].as_py())
    for batch in result.to_batches():
        batch.validate()
        for first in range(0, len(batch), slice_rows):
            part = batch.slice(first, slice_rows)
            # A cast would copy, or overflow on, the bytes that precede the slice.
            actual = pa.concat_arrays([part["text"]]).cast(pa.large_string())
            assert actual.equals(values.take(part["k"]))


# Long strings exceed 4 GiB within one gather task, and short ones only in the whole result.
@pytest.mark.parametrize("length", [400, 200_000])
@pytest.mark.parametrize("layout", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_result_may_exceed_4_gib(layout, length):
    values = make_strings(101, length)
    left = pa.table({"k": np.arange(TOTAL_BYTES // length) * 37 % len(values)})
    right = pa.table({"k": np.arange(len(values)), "text": values.cast(layout)})
    result = tenon.join(left, right, "k")
    assert result["text"].type == layout
    assert pc.sum(result["k"]) == pc.sum(left["k"])
    assert len(result) == len(left)
    assert_strings_match_keys(result, values)


@pytest.mark.parametrize("on", ["k", "text"])
def test_input_may_exceed_4_gib(on):
    length = 4096
    row_count = TOTAL_BYTES // length
    characters = np.full((row_count, length), ord("x"), np.uint8)
    characters[:, :7] = ord("0") + np.arange(row_count)[:, None] // 10 ** np.arange(7) % 10
    offsets = np.arange(row_count + 1) * length
    values = pa.LargeStringArray.from_buffers(
        row_count, pa.py_buffer(offsets), pa.py_buffer(characters)
    )
    table = pa.table({"k": np.arange(row_count), "text": values})
    row_indices = np.arange(row_count - 1, 0, -997)
    result = tenon.join(table.take(row_indices).select([on]), table, on)
    assert sorted(result["k"].to_pylist()) == sorted(row_indices)
    assert_strings_match_keys(result, values)
