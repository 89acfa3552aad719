"""The --plugin option."""

SMALL = "--left-rows 2K --right-rows 2K --strategy radix --repetitions 1"


def run_plugin(bench, name, arguments, status=0):
    rows = bench.run(f"{SMALL} {arguments} --plugin {bench.get_plugin_path(name)}", status=status)
    return [row for row in rows if row["system"] != "tenon"]


def test_example_plugin_passes_verification_once_per_job(bench):
    rows = run_plugin(
        bench,
        "example",
        "--keys dense32,sparse64 --nulls 0.1 --duplicates 3 --output pairs,count"
        " --memory warm,cold --radix-bits 2,3",
    )
    assert [(r["strategy"], r["status"], r["isa"]) for r in rows] == [("chained", "ok", "")] * 8
    assert all(int(row["peak_bytes"]) > 0 and not row["probe_seconds"] for row in rows)


def test_unsupported_job_is_skipped_with_the_plugin_message(bench):
    (row,) = run_plugin(bench, "example", "--type full")
    assert row["status"] == "skipped"
    assert "only stores or counts inner joins" in row["reason"]


def test_plugin_is_skipped_for_string_keys(bench):
    (row,) = run_plugin(bench, "example", "--keys string")
    assert row["status"] == "skipped"
    assert "integer keys" in row["reason"]


def test_plugin_result_is_verified(bench):
    arguments = "--references even --order sorted,shuffled --output callback"
    rows = run_plugin(bench, "faulty", arguments, status=1)
    assert [(row["status"], row["pin"]) for row in rows] == [("ok", "none"), ("wrong", "none")]
    assert "checksum" in rows[1]["reason"]


def test_invalid_plugin_is_reported(bench):
    example = bench.get_plugin_path("example")
    for paths, message in [("absent.so", "absent.so"), (f"{example},{example}", "already taken")]:
        bench.run(f"{SMALL} --plugin {paths}", status=2)
        assert message in bench.stderr
