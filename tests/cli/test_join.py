"""`tenon join`: join types, result columns, row order and memory use."""

import csv
import io
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

A = "x,k,y\na,2,b\nc,1,d\ne,,f\n"
B = "k,z\n3,p\n1,q\n1,r\n"


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("inner", "k,x,y,z\n1,c,d,q\n1,c,d,r\n"),
        ("cross", "k,x,y,z\n1,c,d,q\n1,c,d,r\n"),
        ("left_outer", "k,x,y,z\n2,a,b,\n1,c,d,q\n1,c,d,r\n,e,f,\n"),
        ("right", "k,x,y,z\n1,c,d,q\n1,c,d,r\n3,,,p\n"),
        ("full", "k,x,y,z\n2,a,b,\n1,c,d,q\n1,c,d,r\n,e,f,\n3,,,p\n"),
        ("semi", "k,x,y\n1,c,d\n"),
        ("anti", "k,x,y\n2,a,b\n,e,f\n"),
    ],
)
def test_join_type_gives_expected_rows(tenon, how, expected):
    assert tenon.join(A, B, f"--on k --how {how}") == expected
    header, *rows = expected.splitlines()
    first, *others = tenon.run(f"join a.csv b.csv --on k --how {how}").splitlines()
    assert (first, sorted(others)) == (header, sorted(rows))
    assert tenon.run(f"join a.csv b.csv --on k --how {how} --count") == f"{len(rows)}\n"


def test_commas_in_a_condition_do_not_separate_key_names(tenon):
    left, right = 'k,x\n1,",,"\n2,b\n', "k,z\n1,p\n2,q\n"
    on = "--on \"left.k = right.k AND x = ',,' -- a comment,k\""
    assert tenon.join(left, right, on) == 'k,x,k_right,z\n1,",,",1,p\n'


def test_missing_condition_requires_cross(tenon):
    assert "--how cross" in tenon.join_expecting_error(A, B, "", status=2)
    assert "empty name" in tenon.join_expecting_error(A, B, "--on ''", status=2)
    assert tenon.join("a\n1\n2\n", "b\n3\n4\n", "--how cross") == "a,b\n1,3\n1,4\n2,3\n2,4\n"


def test_key_list_accepts_backquoted_names(tenon):
    a, b = 'v,"a,b",c=d\n1,2,3\n4,2,5\n', 'c=d,"a,b",w\n3,2,6\n'
    assert tenon.join(a, b, "--on '`a,b`, `c=d`'") == '"a,b",c=d,v,w\n2,3,1,6\n'
    assert tenon.join(a, b, "--on '`c=d`' --select 'left.`a,b`,w'") == '"a,b",w\n2,6\n'


def test_duplicate_right_name_gets_suffix(tenon):
    a, b = "k,v,v_right\n1,a,b\n", "K,v\n1,c\n"
    expected = "k,v,v_right,K_right,v_right2\n1,a,b,1,c\n"
    assert tenon.join(a, b, "--on 'left.k = right.k'") == expected
    assert tenon.join(a, b, "--on \"left.k = right.k AND left.v = 'a'\"") == expected
    assert tenon.join(a, b, "--on k --select right.v,left.v") == "v_right,v\nc,a\n"


def test_select_orders_and_renames_columns(tenon):
    expected = "last,k,x,k,y\nq,1,c,1,d\nr,1,c,1,d\n"
    assert tenon.join(A, B, "--on k --select 'z AS last, k, left.*'") == expected
    assert tenon.join(A, B, "--on k --how right --select left.k,k") == "k,k\n1,1\n1,1\n,3\n"
    assert "left_semi join has only" in tenon.join_expecting_error(
        A, B, "--on k --how semi --select z"
    )


def test_single_empty_field_is_quoted(tenon):
    assert tenon.join(A, B, "--on k --how left --select z") == 'z\n""\nq\nr\n""\n'


@pytest.mark.parametrize("order", ["", "--keep-order"])
def test_empty_result_keeps_header(tenon, order):
    for left in ("k,x\n", "k,x\n9,a\n"):
        tenon.write(a=left, b=B)
        assert tenon.run(f"join a.csv b.csv --on k {order}") == "k,x,z\n"


def test_explain_shows_types_and_plan_and_writes_no_file(tenon):
    plan = tenon.join(A, B, "--on 'left.k = right.k AND y < z' --strategy radix --explain -o a.csv")
    assert "left.k is compared as integer\n" in plan
    assert "right.z is compared as text\n" in plan
    assert "strategy: radix" in plan
    assert tenon.read("a.csv") == A


def test_inapplicable_strategy_reports_reason(tenon):
    assert "range needs an inequality" in tenon.join_expecting_error(
        A, B, "--on k --strategy range"
    )


def format_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("strategy", ["auto", "radix", "sort_merge"])
def test_parallel_join_of_multiple_chunks_is_correct(tenon, strategy):
    rng = random.Random(1)
    fields = ["", "plain", " a,b ", "c;d", 'say "so"', "two\nlines", "é" * 200]
    a = [(rng.choice(fields), rng.randrange(5000), i) for i in range(70_000)]
    b = [(rng.randrange(1000, 6000), rng.choice(fields)) for _ in range(5000)]
    matches_by_key = defaultdict(list)
    for k, z in b:
        matches_by_key[k].append(z)
    keys = {k for _, k, _ in a}
    rows = [(k, x, y, z) for x, k, y in a for z in matches_by_key.get(k, [""])]
    expected = format_csv(["kxyz", *rows, *((k, "", "", z) for k, z in b if k not in keys)])

    options = f"--on k --how full --threads 3 --strategy {strategy}"
    ordered = tenon.join(format_csv(["xky", *a]), format_csv(["kz", *b], ";"), options)
    assert ordered.split("\n") == expected.split("\n")
    unordered = tenon.run(f"join a.csv b.csv {options}")
    assert sorted(csv.reader(io.StringIO(unordered))) == sorted(csv.reader(io.StringIO(expected)))


def test_order_is_kept_across_slices(tenon):
    hot, cold = range(1200), range(1200, 9000)
    a = "k,x\n" + "".join(f"0,{i}\n" for i in hot) + "".join(f"{i},{i}\n" for i in cold)
    b = "k,z\n-1,first\n8999,last\n" + "".join(f"0,{i}\n" for i in hot)
    rows = [f"0,{x},{z}" for x in hot for z in hot] + [f"{i},{i}," for i in cold[:-1]]
    expected = ["k,x,z", *rows, "8999,8999,last", "-1,,first"]
    assert tenon.join(a, b, "--on k --how full").splitlines() == expected


@pytest.mark.parametrize("order", ["", "--keep-order"])
def test_memory_is_bounded_by_input_size(tenon, order):
    tenon.write(a="k\n" + "12345\n" * 100_000)
    with tenon.start(f"join a.csv a.csv --on k --threads 2 {order}") as process:
        for _ in range(300):  # of the result's 60,000 MB
            assert len(process.stdout.read(1_000_000)) == 1_000_000
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 150_000


def test_help_lists_every_strategy(tenon):
    message = tenon.run_expecting_error("join a.csv b.csv --on k --strategy none", 2)
    names = message.split("it takes ")[1].splitlines()[0].split(", ")
    assert len(names) > 6
    assert set(names) <= set(tenon.run("join --help").replace(",", " ").split())
