"""CSV dialects, encodings, non-data rows and type inference."""

import os

import pytest

B = "k,z\n1,p\n2,q\n"


def join_keys(tenon, left, right, options="--on 'left.k = right.k'"):
    a, b = ("k,n\n" + "".join(f"{field},0\n" for field in fields) for fields in (left, right))
    return tenon.join(a, b, f"{options} --select left.k,right.k").splitlines()[1:]


def test_fields_are_written_unchanged(tenon):
    fields = f'007,{"1234567890" * 3}12,1.50,NA,=1+1,-5, x ,"a,b","c""d","e\r\nf"'
    header = "k," + ",".join("abcdefghij")
    assert tenon.join(f'{header}\n"1",{fields}\n', B) == f"{header},z\n1,{fields},p\n"


def test_leading_zeros_are_significant(tenon):
    assert join_keys(tenon, ["007", "7"], ["7"]) == ["7,7"]


def test_numbers_match_by_value_and_keep_notation(tenon):
    assert join_keys(tenon, ["1", " 2 "], ["1.0", "2"]) == ["1,1.0", " 2 ,2"]
    assert tenon.join("k\n1.0\n", B, "--on k --how right") == "k,z\n1.0,p\n2,q\n"
    assert join_keys(tenon, ["1", "2"], ["1.0", "2"], "--on 'left.k = right.k' --as-text k") == [
        "2,2"
    ]


def test_long_identifiers_stay_exact(tenon):
    one, two = "9" * 31 + "1", "9" * 31 + "2"
    assert join_keys(tenon, [one, two], [two]) == [f"{two},{two}"]


def test_numbers_are_ordered_as_numbers(tenon):
    assert join_keys(tenon, ["9", "11"], ["10"], "--on 'left.k < right.k'") == ["9,10"]


def test_null_option_adds_null_marker(tenon):
    fields = ["", "NA", "\\N"]
    assert join_keys(tenon, fields, fields) == ["NA,NA", "\\N,\\N"]
    options = "--on 'left.k = right.k' --null '\\N' --how left"
    assert join_keys(tenon, fields, fields, options) == [",", "NA,NA", "\\N,"]


@pytest.mark.parametrize(
    ("field", "other", "option", "value"),
    [
        ("n/a", "9", "--null", "n/a"),
        ("10,5", "9", "--decimal-mark", "comma"),
        ("03/02/2024", "01/02/2024", "--date-order", "dmy"),
    ],
)
def test_ambiguous_ordering_reports_field_and_option(tenon, field, other, option, value):
    bound = "2024-02-02" if option == "--date-order" else "10"
    a, b, on = f"x;n\n{field};a\n{other};b\n", f"y,m\n{bound},c\n", "--on 'x < y'"
    message = tenon.join_expecting_error(a, b, on)
    assert all(part in message for part in ("a.csv", "line 2", '"x"', field, option)), message
    assert tenon.join(a, b, f"{on} {option} {value} --select n") == "n\nb\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffk,x\n1,a\n2,b\n",
        "k,x\r\n1,a\r\n2,b\r\n",
        "k;x\n1;a\n2;b\n",
        "k\tx\n1\ta\n2\tb\n",
        "k|x\n1|a\n2|b\n",
        "Monthly report\n\nk,x\n1,a\n2,b\n",
        "\n\nk,x\n1,a\n2,b\n",
        "k,x\n1,a\n\n,\n2,b\n\n",
        " k , x \n1,a\n2,b\n",
        '"k","x"\n"1","a"\n"2","b"\n',
        "k,x\n1,a\n2,b",
        "k,x,\n1,a,\n2,b,\n",
        'k;x;;\n1;a; ;\n"2";b\n',
    ],
)
def test_common_dialects_are_detected(tenon, text):
    assert tenon.join(text, B, "--on K --output-delimiter comma") == "k,x,z\n1,a,p\n2,b,q\n"


def test_short_row_is_padded(tenon):
    assert tenon.join("k,x,y\n1,a,b\n2,c\n", B) == "k,x,y,z\n1,a,b,p\n2,c,,q\n"


def test_unnamed_last_column_is_kept_if_nonempty(tenon):
    a = "k,x,,\n" + "3,c,,\n" * 500 + "1,a,late,\n"
    assert tenon.join(a, B) == "k,x,_c2,z\n1,a,late,p\n"
    assert "only if the header does" in tenon.join_expecting_error("k,x\n1,a,\n2,b,\n", B)


HEADER, ROWS = "k,x,n\n", "1,a,5\n2,b,7\n"


@pytest.mark.parametrize(
    ("text", "line", "kind"),
    [
        (f"{HEADER},,kg\n{ROWS}", 2, "units"),
        (f"{HEADER}Number,Name,Weight\n{ROWS}", 2, "second header"),
        (f"{HEADER}{ROWS}Total,,12\n", 4, "totals"),
        (f'{HEADER}{ROWS}\r\n,Grand total:,"$1,200"\r\n,,\r\n\r\n', 5, "totals"),
        (f"```csv\n{HEADER}{ROWS}```\n", 5, "code fence"),
        (f"{HEADER}1,a,5\n\ufeff{HEADER}2,b,7\n", 3, "header once more"),
    ],
)
def test_non_data_row_requires_option(tenon, text, line, kind):
    tenon.write(a=text, b=HEADER)
    for command in ("union a.csv b.csv", "join a.csv b.csv --on k"):
        message = tenon.run_expecting_error(command)
        assert all(part in message for part in (f"a.csv, line {line}:", kind, "--extra-rows"))
    assert tenon.run("union a.csv b.csv --extra-rows skip") == HEADER + ROWS
    assert tenon.run("union a.csv b.csv --extra-rows keep").count("\n") == 4


@pytest.mark.parametrize(
    "rows",
    [
        f"{ROWS}Total,France,1924\n",
        f"{ROWS}3,Total,9\n",
        "Total,,12\n",
        f"0,z,unknown\n{ROWS}",
        f"NA,z,NA\n{ROWS}",
        f"k,x,0\n{ROWS}",
    ],
)
def test_data_resembling_non_data_row_is_kept(tenon, rows):
    tenon.write(a=HEADER + rows, b=HEADER)
    assert tenon.run("union a.csv b.csv") == HEADER + rows


def test_quoted_keys_compare_unquoted(tenon):
    a, b = 'k,x\n"a""b","c,d"\n"e;f",g\n', 'k;z\n"a""b";"p;q"\n"e;f";r,s\n'
    assert tenon.join(a, b) == 'k,x,z\n"a""b","c,d",p;q\ne;f,g,"r,s"\n'
    assert tenon.join(a, b, """--on "left.k = 'a\\"b'" --how semi""") == 'k,x\n"a""b","c,d"\n'


def test_integers_compare_as_strings_with_strings(tenon):
    fields = ["0", "-12", "", "99999999999999999"]
    expected = ["0,0", "-12,-12", "99999999999999999,99999999999999999"]
    assert join_keys(tenon, fields, [*fields, "x"]) == expected
    assert join_keys(tenon, fields, fields, "--on 'left.k = right.k' --null 0") == expected[1:]


def test_column_count_limit_is_enforced(tenon):
    names = [f"c{i}" for i in range(99_999)]
    text = f"k,{','.join(names)}\n1{',x' * len(names)}\n"
    header, row = tenon.join(text, text).splitlines()
    assert header.split(",") == ["k", *names, *(f"{name}_right" for name in names)]
    assert row == "1" + ",x" * 2 * len(names)
    assert (
        "line 1: 100001 columns, but a file may have at most 100000"
        in tenon.join_expecting_error("one more," + text, B)
    )


def test_no_header_generates_names(tenon):
    assert tenon.join("a,1\n", "1,b\n", "--no-header --on 'left._c1 = right._c0'") == "a,1,1,b\n"


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_non_utf8_input_requires_encoding(tenon, encoding):
    a, b = "k,x\n1,café\n".encode(encoding), B.encode(encoding)
    assert "--encoding" in tenon.join_expecting_error(a, b)
    assert tenon.join(a, b, f"--on k --encoding {encoding}") == "k,x,z\n1,café,p\n"


@pytest.mark.parametrize(
    "field", [b"\xfc\xb8\xb8\xb8\xb8\xb8", b"\xf4\x90\x80\x80", b"\xed\xa0\x80"]
)
def test_invalid_utf8_is_rejected(tenon, field):
    a = "k,x\n1,\U0010ffff\n".encode()
    assert tenon.join(a, B) == "k,x,z\n1,\U0010ffff,p\n"
    assert f"line 3: the byte 0x{field[0]:X}" in tenon.join_expecting_error(a + b"2," + field, B)


@pytest.mark.parametrize("row", ['2,"open', '2,str"ay', "2,b,c"])
def test_malformed_row_reports_line(tenon, row):
    assert "a.csv, line 3" in tenon.join_expecting_error(f"k,x\n1,a\n{row}\n3,d\n4,e\n", B)


@pytest.mark.parametrize(
    "options", ["--on naem", "--on naem,k", "--on 'naem = z'", "--on k --select naem"]
)
def test_unknown_column_suggests_similar_names(tenon, options):
    message = tenon.join_expecting_error("k,name\n1,a\n", B, options)
    assert "naem" in message
    assert "name" in message.split("nearest")[1].replace("names", "")


def test_standard_input_and_pipes_are_read(tenon):
    reader, writer = os.pipe()
    os.write(writer, B.encode())
    os.close(writer)
    result = tenon.run(
        f"join - /dev/fd/{reader} --on k", input_text="k,x\n2,a\n", pass_fds=[reader]
    )
    os.close(reader)
    assert result == "k,x,z\n2,a,q\n"
