"""Which columns a join or a union returns, and under which names."""

import numpy as np
import pyarrow as pa
import pytest

import tenon
from oracle import check_columns
from random_tables import make_table_with_ids, sample_null_mask

STAFF = pa.table({"name": ["a", "b"], "Dept": pa.array([1, 2], pa.int32()), "id": [10, 20]})
DEPARTMENTS = pa.table({"id": [7, 8], "dept": [2, 2**40], "floor no": [4, 5]})


def get_sorted_rows(table):
    return sorted(zip(*(column.to_pylist() for column in table.columns), strict=True), key=str)


@pytest.mark.parametrize(
    ("how", "keys"),
    [("inner", [2]), ("left", [1, 2]), ("right", [2, 2**40]), ("full", [1, 2, 2**40])],
)
def test_named_key_appears_once_and_first(how, keys):
    result = tenon.join(STAFF, DEPARTMENTS, "DEPT", how)
    assert [name.lower() for name in result.column_names] == [
        "dept", "name", "id", "id", "floor no",
    ]  # fmt: skip
    assert sorted(result.column(0).to_pylist()) == keys


def test_select_picks_qualifies_and_renames():
    select = ["right.id AS dept_id", "`floor no`", "left.*"]
    result = tenon.join(STAFF, DEPARTMENTS, "left.dept = right.dept", select=select)
    assert result.column_names == ["dept_id", "floor no", "name", "Dept", "id"]
    assert get_sorted_rows(result) == [(7, 4, "b", 2, 20)]


def test_one_selected_column_needs_no_list():
    assert tenon.join(STAFF, DEPARTMENTS, ("dept",), select="name").to_pydict() == {"name": ["b"]}


def test_key_name_needs_no_quotes():
    assert tenon.join_count(DEPARTMENTS, DEPARTMENTS, "floor no") == 2


def test_unsupported_column_can_be_omitted():
    left = STAFF.append_column("tags", pa.array([[1], [2]]))
    with pytest.raises(tenon.Error, match="tags"):
        tenon.join(left, DEPARTMENTS, "dept")
    assert get_sorted_rows(tenon.join(left, DEPARTMENTS, "dept", select=["name"])) == [("b",)]
    assert tenon.join_count(left, DEPARTMENTS, "dept") == 1


def test_unmatched_row_has_null_index():
    result = tenon.join_indices(STAFF, DEPARTMENTS, "dept", "full_outer")
    assert result.column_names == ["left", "right"]
    assert get_sorted_rows(result) == [(0, None), (1, 0), (None, 1)]


def test_union_widens_and_keeps_duplicates():
    first = pa.table({"a": pa.array([1, 1], pa.int8()), "b": ["x", "x"]})
    second = pa.table({"c": [0.5], "d": pa.array(["y"], pa.string_view())})
    assert tenon.union(first, second).to_pydict() == {"a": [1, 1, 0.5], "b": ["x", "x", "y"]}


def test_union_by_name_reorders_and_pads():
    first, second = pa.table({"a": [1], "b": [2]}), pa.table({"B": [3], "A": [4], "c": [5]})
    assert get_sorted_rows(tenon.union_by_name(first, second.select(["B", "A"]))) == [
        (1, 2),
        (4, 3),
    ]
    assert get_sorted_rows(tenon.union_by_name(first, second, allow_missing_columns=True)) == [
        (1, 2, None),
        (4, 3, 5),
    ]
    with pytest.raises(tenon.Error):
        tenon.union_by_name(first, second)


@pytest.mark.parametrize("order", ["runs", "shuffled"])
@pytest.mark.parametrize("max_length", [9, 50, 5000])
def test_payloads_of_any_length_are_gathered(rng, order, max_length):
    row_count = 40_000_000 // (max_length + 200)
    offsets = np.cumsum([0, *rng.integers(max_length + 1, size=row_count)], dtype=np.int32)
    valid = np.packbits(~sample_null_mask(rng, row_count))
    buffers = [*map(pa.py_buffer, (valid, offsets, rng.bytes(offsets[-1])))]
    strings = pa.Array.from_buffers(pa.binary(), row_count, buffers)
    fixed = pa.Array.from_buffers(
        pa.binary(200), row_count, [None, pa.py_buffer(rng.bytes(200 * row_count))]
    )
    source = make_table_with_ids(text=strings, large=strings.cast(pa.large_binary()), fixed=fixed)
    row_indices = np.flatnonzero(~sample_null_mask(rng, row_count))
    probe_table = pa.table({"id": row_indices if order == "runs" else rng.permutation(row_indices)})
    result = tenon.join(probe_table, source, "id", strategy="broadcast", build_side="right")
    check_columns(result, [source], row_indices + 1)


def test_thousands_of_columns_are_found_by_name():
    names = [f"Column {i}" for i in range(5000)]
    table = pa.table({name: [i] for i, name in enumerate(names)})
    reversed_names = [name.upper() for name in reversed(names)]
    result = tenon.join(table, pa.table({"k": [1]}), select=reversed_names)
    assert get_sorted_rows(result) == [tuple(reversed(range(5000)))]
    assert get_sorted_rows(tenon.union_by_name(table, result)) == 2 * [tuple(range(5000))]


@pytest.mark.parametrize(
    "first", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
)
@pytest.mark.parametrize("second", ["int16", "int32", "int64", "uint64", "float32", "float64"])
def test_union_keeps_the_extremes_of_integers(first, second):
    limits = np.iinfo(first)
    values = [limits.min, None, limits.max] * 30
    tables = pa.table({"x": pa.array(values, first)}), pa.table({"x": pa.array([3], second)})
    result = tenon.union(tables[0].slice(1), tables[1])["x"].to_pylist()
    convert = float if "float" in second else int
    assert result == [value and convert(value) for value in [*values[1:], 3]]


@pytest.mark.parametrize("sign", [1, -1])
def test_union_rescales_decimals_until_overflow(sign):
    def union(value):
        integer_table = pa.table({"x": pa.array([value, None], pa.decimal128(38, 0))})
        return tenon.union(integer_table, pa.table({"x": pa.array([1], pa.decimal128(5, 2))}))

    assert union(sign * (10**36 - 1))["x"].to_pylist() == [sign * (10**36 - 1), None, 1]
    with pytest.raises(tenon.Error, match="does not fit"):
        union(sign * 10**36)


def test_column_keeps_extension_type_and_metadata():
    ids = pa.array([bytes(16), b"0123456789abcdef"], pa.binary(16))
    field = pa.field("id", pa.uuid(), nullable=False, metadata={"unit": "none"})
    table = pa.table([ids.cast(pa.uuid())], pa.schema([field], metadata={"about": "the table"}))
    expected = pa.schema([field.with_nullable(True)])
    for result in (tenon.join(table, table, "id", "full"), tenon.union(table, table)):
        assert result.schema.equals(expected, check_metadata=True)
    assert tenon.union(table, pa.table({"id": ids})).schema.types == [pa.binary(16)]
