"""Inputs that would give a wrong result if they were read without an error."""

import pytest

OTHER = "k,z\n1,p\n2,q\n"


def make_csv(*keys):
    return "k,n\n" + "".join(f"{key},0\n" for key in keys)


@pytest.mark.parametrize(
    ("first", "second", "third"),
    [
        ("1.1", "1.10", "2"),
        ("12E3", "12000", "2"),
        ("1e3", "1E3", "2"),
        ("1", "1.0", "2"),
        ("+49", "49", "2"),
        ("0", "-0", "2"),
        (".5", "0.5", "2"),
        ("5.", "5", "2"),
        ("1.1", "1.10", "007"),
        ("1.1", "1.10", "9" * 40),
        ("0.1", "0.10000000000000001", "1e300"),
    ],
)
def test_two_notations_of_a_number_require_an_option(tenon, first, second, third):
    text = make_csv(first, third, second)
    message = tenon.join_expecting_error(text, text)
    assert f'a.csv, line 4, column "k": "{second}" and "{first}" on line 2' in message
    assert "--as-text" in message
    assert "--decimal-mark point" in message
    assert tenon.join(text, text, "--on k --count --as-text k") == "3\n"
    assert tenon.join(text, text, "--on k --count --decimal-mark point") == "5\n"


@pytest.mark.parametrize("operator", ["=", "<=>", "!=", "= right.k OR left.n >"])
def test_collision_is_found_inside_a_condition(tenon, operator):
    right = make_csv("1.1", *range(2, 10_000), "1.10")
    message = tenon.join_expecting_error(
        make_csv("1.1"), right, f"--on 'left.k {operator} right.k'"
    )
    assert 'b.csv, line 10001, column "k": "1.10" and "1.1" on line 2' in message


@pytest.mark.parametrize(
    ("left", "right", "condition", "expected_count"),
    [
        (["1.10", "1.10", "2.25"], ["1.1"], "left.k = right.k", 2),
        (["1.5", "1.5", "2.50", "1e3", ""], ["1000", "1.50"], "left.k = right.k", 3),
        (["1.1", "1.10"], ["2"], "left.k < right.k", 2),
        (["1.1", "1.10"], ["2"], "left.k = 1.1", 2),
        (["2024-01-02", "2024/1/2"], ["2024-01-02"], "left.k = right.k", 2),
        (["9:30", "09:30:00"], ["9:30"], "left.k = right.k", 2),
        (["true", "TRUE"], ["True"], "left.k = right.k", 2),
    ],
)
def test_unambiguous_notations_compare_by_value(tenon, left, right, condition, expected_count):
    count = tenon.join(make_csv(*left), make_csv(*right), f"--on '{condition}' --count")
    assert int(count) == expected_count


@pytest.mark.parametrize(
    "command", ["join {} b.csv --on k", "join b.csv {} --on k --count", "union {} a.csv"]
)
@pytest.mark.parametrize(
    "text",
    ["k,x,y\n1,a,5\n2,b", 'k,x,y\r\n\r\n2,"b"', "k,x,y,\n1,a,5,\n2,b", 'k,x,y\n1,a,5\n2,b,"c'],
)
def test_truncated_last_row_is_rejected(tenon, command, text):
    tenon.write(a=text, b=OTHER)
    for path, name in (("a.csv", "a.csv"), ("-", "standard input")):
        message = tenon.run_expecting_error(command.format(path), input_text=text)
        assert f"{name}, line 3" in message
        assert "truncated" in message


def test_truncation_is_found_in_a_later_chunk(tenon):
    text = "k,x,y\n" + f"1,{'a' * 1000},5\n" * 5000 + "2,b"
    assert "line 5002: the file seems truncated" in tenon.join_expecting_error(text, OTHER)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_truncation_inside_a_character_is_rejected(tenon, encoding):
    text = "k,x\n1,€".encode(encoding)[:-1]
    option = "" if encoding == "utf-8" else f"--encoding {encoding}"
    assert "truncated" in tenon.join_expecting_error(text, OTHER, f"--on k {option}")


def test_short_last_row_is_padded_if_other_rows_are_short(tenon):
    assert tenon.join("k,x,y\n1,a\n2,b", OTHER) == "k,x,y,z\n1,a,,p\n2,b,,q\n"
