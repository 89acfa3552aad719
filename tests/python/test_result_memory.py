"""What a result keeps alive, and the gather of a large result."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tenon

ROW_COUNT = 200_000


def make_table() -> pa.Table:
    """Allocates every column from PyArrow's pool, which counts its bytes."""
    keys = pc.add(pa.array(np.arange(ROW_COUNT)), 0)
    notes = pc.binary_join_element_wise("a string that is not inline ", keys.cast(pa.string()), "")
    return pa.table({"k": keys, "v": pc.negate(keys), "note": notes.cast(pa.string_view())})


def test_one_row_does_not_retain_its_input():
    baseline = pa.total_allocated_bytes()
    result = tenon.join(make_table(), pa.table({"k": [7]}), "k")
    assert pa.total_allocated_bytes() - baseline < 1000
    assert result.to_pylist() == [{"k": 7, "v": -7, "note": "a string that is not inline 7"}]


@pytest.mark.parametrize("select", [["v"], None])
def test_shared_column_retains_only_its_input_column(select):
    baseline = pa.total_allocated_bytes()
    column = tenon.join(make_table(), pa.table({"k": [-1]}), "k", "left_anti", select=select)["v"]
    assert pa.total_allocated_bytes() - baseline == pytest.approx(8 * ROW_COUNT, rel=0.01)
    assert np.array_equal(column.to_numpy(), -np.arange(ROW_COUNT))


def test_result_split_into_columns_keeps_its_schema():
    keys = np.arange(ROW_COUNT)
    ids = pa.array([bytes(16)] * ROW_COUNT, pa.uuid())
    grades = pa.DictionaryArray.from_arrays(keys % 2, ["b", "a"], ordered=True)
    left = pa.table({"k": keys, "id": ids, "grade": grades})
    left = left.cast(left.schema.set(0, left.field(0).with_metadata({"unit": "m"})))
    result = tenon.join(left, pa.table({"k": [0]}), "k", "left_anti")
    assert result.equals(left.slice(1), check_metadata=True)


@pytest.mark.parametrize("isa", ["auto", "scalar"])
@pytest.mark.parametrize("how", ["inner", "left"])
def test_streamed_gather_matches_take(how, isa):
    keys = np.random.default_rng(1).integers(0, 1000, 3_000_000, dtype=np.int32)
    codes = pa.DictionaryArray.from_arrays(keys % 5, list("abcde"))
    left = pa.table({"k": keys, "row": np.arange(len(keys)), "code": codes}).slice(3)
    right = pa.table({"k": np.arange(900, dtype=np.int32), "w": np.arange(900.0)})
    result = tenon.join(left, right, "k", how, isa=isa, threads=1)
    expected = left.filter(pc.less(left["k"], 900 if how == "inner" else 1000))
    weights = pc.if_else(pc.less(expected["k"], 900), expected["k"].cast(pa.float64()), None)
    assert result.equals(expected.append_column("w", weights))


@pytest.mark.parametrize("index", [-1, 2])
def test_streamed_gather_rejects_an_index_outside_the_dictionary(index):
    keys = np.arange(6_000_000, dtype=np.int32) % 10
    indices = keys % 2
    indices[5_000_001] = index
    codes = pa.DictionaryArray.from_arrays(indices, ["a", "b"], safe=False)
    right = pa.table({"k": np.arange(9, dtype=np.int32)})
    with pytest.raises(tenon.Error, match="outside its dictionary"):
        tenon.join(pa.table({"k": keys, "code": codes}), right, "k", threads=1)


def assert_matches_indices(left, right, on, how, **options):
    """Both tables have the column `row`, their row number, and `text`, the same as a string."""
    select = ["left.row AS l", "right.row AS r", "left.text AS lt", "right.text AS rt"]
    result = tenon.join(left, right, on, how, select=select, **options)
    expected = tenon.join_indices(left, right, on, how, **options).rename_columns(["l", "r"])
    order = [("l", "ascending"), ("r", "ascending")]
    assert result.select(["l", "r"]).sort_by(order).equals(expected.sort_by(order))
    for side in "lr":
        assert result[side + "t"].equals(result[side].cast(pa.string()))


def make_numbered_table(keys) -> pa.Table:
    rows = pa.array(np.arange(len(keys), dtype=np.uint32))
    return pa.table({"k": keys, "j": keys[::-1], "row": rows, "text": rows.cast(pa.string())})


@pytest.mark.parametrize("strategy", ["radix", "broadcast", "sort_merge", "direct", "or_split"])
def test_result_of_several_morsels_matches_its_indices(strategy):
    generator = np.random.default_rng(2)
    left = make_numbered_table(generator.integers(0, 3000, 150_000))
    right = make_numbered_table(generator.integers(500, 3500, 3000))
    on = "left.k = right.k" + " OR left.j = right.j" * (strategy == "or_split")
    assert_matches_indices(left, right, on, "full", strategy=strategy, threads=3)


def test_stored_and_pipelined_morsels_form_one_result():
    """The first half of the left keys ascend, and the rest are scattered over the right table."""
    keys = np.arange(1_300_000)
    scattered = np.random.default_rng(3).integers(0, len(keys) + 1000, 700_000)
    left = make_numbered_table(np.concatenate([keys[:700_000], scattered]))
    assert_matches_indices(left, make_numbered_table(keys), "k", "left", threads=2)
