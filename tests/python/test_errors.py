"""Each invalid argument raises tenon.Error, with a message that names its cause."""

import numpy as np
import pyarrow as pa
import pytest

import tenon

LEFT = pa.table({"id": [1], "code": ["7"]})
RIGHT = pa.table({"id": [1], "size": [7]})


@pytest.mark.parametrize(
    ("arguments", "expected_substrings"),
    [
        ({"on": []}, ["`on`", "empty"]),
        ({"on": "id\0x"}, ["NUL"]),
        ({"on": ""}, []),
        ({"on": "nope"}, ["nope"]),
        ({"on": ["id", "code"]}, ["code"]),
        ({"on": "id = 1"}, ["left.id", "right.id"]),
        ({"on": "code = size"}, ["code", "size"]),
        ({"on": "left.id = "}, []),
        ({"on": "left.id + right.id"}, []),
        ({"on": "left.id / 2 = size"}, ["/"]),
        ({"on": "abs(size) = left.id"}, ["abs"]),
        ({"on": "(" * 100_000 + "size = 1" + ")" * 100_000}, []),
        ({"on": "left.id < size", "strategy": "radix"}, ["radix"]),
        ({"strategy": "range"}, ["range"]),
        ({"how": "sideways"}, ["sideways", "left_anti"]),
        ({"strategy": "quick"}, ["quick", "sort_merge"]),
        ({"build_side": "top"}, ["top"]),
        ({"isa": "mmx"}, ["mmx", "scalar"]),
        ({"threads": 0}, ["`threads`"]),
        ({"threads": 10**30}, ["`threads`"]),
        ({"select": []}, ["`select`", "empty"]),
        ({"select": ["nope"]}, ["nope"]),
        ({"how": "semi", "select": ["size"]}, ["size"]),
        ({"left": pa.chunked_array([[1]])}, ["struct"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_invalid_value_reports_cause(arguments, expected_substrings):
    with pytest.raises(tenon.Error, match=r"\w") as raised:
        tenon.join(**{"left": LEFT, "right": RIGHT, "on": "id", **arguments})
    assert [
        substring for substring in expected_substrings if substring not in str(raised.value)
    ] == []
    assert tenon.join_count(LEFT, RIGHT, "id") == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("left", {"id": [1]}),
        ("right", "right.csv"),
        ("on", 1),
        ("on", ["id", b"id"]),
        ("how", None),
        ("select", {"id"}),
        ("threads", 1.5),
    ],
)
def test_wrong_type_reports_parameter(name, value):
    with pytest.raises(tenon.Error, match=f"`{name}` must be") as raised:
        tenon.join(**{"left": LEFT, "right": RIGHT, name: value})
    assert isinstance(raised.value, TypeError)


@pytest.mark.parametrize("join", [tenon.join, tenon.join_indices])
@pytest.mark.parametrize(("on", "cause"), [(None, "condition"), ("k", "4242")])
def test_result_exceeding_memory_is_rejected(join, on, cause):
    table = pa.table({"k": np.full(10**6, 4242)})
    with pytest.raises(tenon.Error) as raised:
        join(table, table, on)
    assert str(10**12) in str(raised.value).replace(",", "")
    assert cause in str(raised.value)
    assert tenon.join_count(table, table, on) == 10**12
