"""`tenon union`: column matching, header checks and row order."""

import pytest


def test_by_position_keeps_order_duplicates_and_fields(tenon):
    tenon.write(a="x,y\n007,1.50\n", b="p;q\n1;a,b\n007;1.50\n")
    assert tenon.run("union a.csv b.csv a.csv") == 'x,y\n007,1.50\n1,"a,b"\n007,1.50\n007,1.50\n'
    assert tenon.run("union a.csv a.csv --no-header") == "x,y\n007,1.50\n" * 2


@pytest.mark.parametrize("header", ["Y,x", "y,z"])
def test_reordered_name_is_rejected(tenon, header):
    tenon.write(a="x,y\n1,2\n", b=f"{header}\n3,4\n")
    assert "--by-name" in tenon.run_expecting_error("union a.csv b.csv")
    assert tenon.run("union a.csv b.csv --by-position") == "x,y\n1,2\n3,4\n"


def test_by_name_reorders_columns(tenon):
    tenon.write(a="x,y\n1,2\n", b=" Y ,x\n3,4\n")
    assert tenon.run("union a.csv b.csv --by-name") == "x,y\n1,2\n4,3\n"


def test_missing_columns_require_option(tenon):
    tenon.write(a="x,y\n1,2\n", b="z,x\n3,4\n", c="w,y,z\n5,6,7\n")
    assert "same number of columns" in tenon.run_expecting_error("union a.csv c.csv")
    for arguments in ("a.csv c.csv", "a.csv b.csv --by-name"):
        assert "--allow-missing-columns" in tenon.run_expecting_error(f"union {arguments}")
    result = tenon.run("union a.csv b.csv c.csv --by-name --allow-missing-columns")
    assert result == "x,y,z,w\n1,2,,\n4,,3,\n,6,7,5\n"


def test_empty_union_keeps_header(tenon):
    tenon.write(a="x,y\n")
    assert tenon.run("union a.csv a.csv") == "x,y\n"


def test_invalid_last_file_prints_nothing(tenon):
    tenon.write(a="x,y\n1,2\n", b="x,y\n1,2\n3,4\n5,6,7\n")
    assert "b.csv, line 4" in tenon.run_expecting_error("union a.csv b.csv")


def test_long_files_and_rows_keep_their_order(tenon):
    rows = [f"{i},{'x' * (600_000 if i % 30_000 == 0 else i % 70)}" for i in range(100_000)]
    tenon.write(a="\n".join(["x,y", *rows]))
    assert tenon.run("union a.csv a.csv --threads 3").splitlines() == ["x,y", *rows, *rows]


def test_no_row_is_lost_as_a_header_or_a_title(tenon):
    tenon.write(a="Ann,1\nBo,2\n", b="Cy,3\nDi,4\n")
    assert '"3" looks like data' in tenon.run_expecting_error("union a.csv b.csv")
    assert tenon.run("union a.csv b.csv --no-header") == "Ann,1\nBo,2\nCy,3\nDi,4\n"
    tenon.write(a="name,note\nAnn,\n", b="name,\nBo,\nCy,late\n")
    assert "b.csv: the rows above line 3 look like a title" in tenon.run_expecting_error(
        "union a.csv b.csv"
    )
    tenon.write(b="May,\nname,note\nBo,\n")
    assert tenon.run("union a.csv b.csv") == "name,note\nAnn,\nBo,\n"


def test_unnamed_index_column_gets_default_name(tenon):
    tenon.write(a=",x\n0,a\n1,b\n", b=",x\n0,c\n1,d\n")
    assert tenon.run("union a.csv b.csv") == "_c0,x\n0,a\n1,b\n0,c\n1,d\n"
