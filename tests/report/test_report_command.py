"""Tests the `tenon-report` command."""

import csv

from matplotlib.image import imread

from tenon.report.cli import main


def test_report_writes_page_and_figures_and_escapes_html(write_results, tmp_path):
    machine = {"machine": r"<b>$\nosuch$ & co", "peak_bytes": ""}
    path = write_results(machine, machine | {"join_type": 'a"<b>'})
    assert main([str(path), "--out", str(tmp_path / "out")]) == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == {
        "index.html",
        *(f"throughput-by-type-1.{extension}" for extension in ("svg", "png", "pdf")),
    }
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert page.count("<img") == 1
    assert r"&lt;b&gt;$\nosuch$ &amp; co" in page
    assert "<b>$" not in page
    assert 'a"<b>' not in page


def test_results_without_a_figure_are_still_listed(write_results, tmp_path, capsys):
    path = write_results(
        {"peak_bytes": ""}, {"strategy": "broadcast", "status": "wrong", "reason": "3 < 4 rows"}
    )
    assert main([str(path), "--out", str(tmp_path)]) == 0
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "No figures" in page
    assert "<td>radix, avx2<td>500.000<td>one repetition<td>8.00" in page
    assert "wrong: 3 &lt; 4 rows" in page
    assert "wrong results" in capsys.readouterr().err


def test_missing_input_reports_path_and_writes_nothing(tmp_path, capsys):
    assert main([str(tmp_path / "absent.csv"), "--out", str(tmp_path / "out")]) == 1
    assert "absent.csv: No such file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_unwritable_figure_reports_its_path(write_results, tmp_path, capsys):
    (tmp_path / "throughput-by-skew-1.png").mkdir()
    assert main([str(write_results({}, {"skew": 1})), "--out", str(tmp_path)]) == 1
    assert "throughput-by-skew-1.png" in capsys.readouterr().err


def test_single_figure_has_requested_width_fonts_and_data(write_results, tmp_path, capsys):
    sizes = (1000, 2_000_000)
    path = write_results(
        *({"machine": "=A1", "skew": z, "right_rows": n} for z in (0, 1) for n in sizes)
    )
    command = [str(path), "--figure", "throughput-by-skew", "--out", str(tmp_path)]
    assert main(command) == 1
    assert "right_rows: 2000000 | 1000" in capsys.readouterr().err
    assert main([*command, "--where", "right_rows=3M"]) == 1
    assert "no row has right_rows=3000000" in capsys.readouterr().err
    assert main([*command, "--where", "right_rows=2M", "--width", "3in"]) == 0
    assert imread(tmp_path / "throughput-by-skew.png").shape[1] == 600
    assert b"/FontFile2" in (tmp_path / "throughput-by-skew.pdf").read_bytes()
    rows = csv.DictReader((tmp_path / "throughput-by-skew.data.csv").read_text().splitlines())
    assert [(row["machine"], row["skew"], float(row["value"])) for row in rows] == [
        ("'=A1", "0", 1e7),
        ("'=A1", "1", 1e7),
    ]
