"""Tests the sentences of the summary section."""

from tenon.report.comparison_summary import describe_comparison, summarize_phases
from tenon.report.overview import answer_questions, find_overviews
from tenon.report.summary import summarize_build


def get_texts(items):
    return {item.topic: item.text.replace("\xd7", "x") for item in items}


def test_summary_reports_crossover_and_skew_slowdown(load_builds):
    (build,) = load_builds(
        {"right_rows": 1000},
        {"right_rows": 1000, "strategy": "broadcast", "seconds": 0.25},
        {},
        {"strategy": "broadcast", "seconds": 1.5},
        {"skew": 2, "seconds": 1},
    )
    items = get_texts(summarize_build(build))
    assert items["Uniform keys"] == (
        "broadcast leads at 1K right rows, 2.00x faster (2.00 to 2.00) than radix; "
        "radix leads at 1M right rows, 3.00x faster (3.00 to 3.00) than broadcast. "
        "The fastest strategy changes between 1K and 1M."
    )
    assert items["Skew"] == "From skew 0 to skew 2, radix is 2.00x slower (2.00 to 2.00)."


def test_single_repetition_is_inconclusive_and_shows_its_ratio(load_builds):
    (build,) = load_builds({"spread": 0}, {"strategy": "broadcast", "seconds": 2, "spread": 0})
    assert get_texts(summarize_build(build)) == {"Overall": "Of 1 workload, 1 is inconclusive."}
    answers = answer_questions(*find_overviews(build))
    assert answers["Which strategy?"] == ["radix at 1M right rows, not significantly."]
    assert answers["By how much?"] == [
        "At 1M, radix is 4.00\xd7 faster (one sample, inconclusive) than broadcast."
    ]
    assert "no roofline" in answers["How far from the limit?"][0]


def test_equivalent_strategies_state_the_margin(load_builds):
    (build,) = load_builds({}, {"strategy": "broadcast", "seconds": 0.505})
    assert get_texts(summarize_build(build))["Overall"].endswith("1 is equivalent within 5%.")


def test_overview_explains_the_crossover(load_builds, crossover_rows):
    (build,) = load_builds(*crossover_rows)
    answers = answer_questions(*find_overviews(build))
    assert answers["Why?"] == [
        "At 1K, radix spends 500 ms more than broadcast in the partition phase, "
        "bound by bandwidth.",
        "At 1M, broadcast spends 1.5 s more than radix in the probe phase, "
        "bound by random access; its working set is 22.89 MiB, beyond L2.",
    ]
    assert answers["How far from the limit?"][1] == (
        "At 1M, radix reaches 70% of the limit: 500 ms against 350 ms, bound by bandwidth."
    )
    assert get_texts(summarize_build(build))["Limit of radix"] == (
        "radix is bound by bandwidth from 1K to 1M right rows (70% to 80% of the limit)."
    )


def test_comparison_says_whether_the_mean_ratio_is_significant(load_builds):
    rows = [{"right_rows": size} for size in range(1, 9)]
    slower, unchanged = ({"machine": "B", "seconds": seconds} for seconds in (1, 0.5))
    for overrides, expected in ((slower, True), (unchanged, False)):
        text = describe_comparison(*load_builds(*rows, *(row | overrides for row in rows)))
        assert ("(significant, over 8 workloads)" in text) == expected


def test_comparison_gives_measured_ratio_and_differences_in_one_sentence(load_builds):
    old = {"calibration_seconds": 1, "probe_seconds": 0.25, "background_load": 0}
    new = {"version": "2", "seconds": 1, "probe_seconds": 0.75}
    builds = load_builds(old, new | {"calibration_seconds": 2, "background_load": 1})
    (item,) = summarize_phases(*builds)
    for text in (describe_comparison(*builds), item.text):
        assert "is 2.00\xd7 slower" in text
        assert "; version changed from 1 to 2;" in text
        assert "was busy" in text
        assert ". " not in text
    assert "probe +100%" in item.text
    assert "Busy machine" in get_texts(summarize_build(builds[1]))


def test_salting_summary_reports_speedup_and_task_share(load_builds):
    (build,) = load_builds(
        {"skew_handling": "none", "seconds": 1, "largest_task_share": 0.6},
        {"skew_handling": "salt", "salt": 4, "largest_task_share": 0.15},
    )
    assert get_texts(summarize_build(build))["Salting"] == (
        "Against radix with no skew handling, salt 4 is 2.00x faster (2.00 to 2.00). "
        "The largest task goes from 60.0% of the work to 15.0% with salt 4."
    )


def test_summary_reports_faster_external_system(load_builds):
    (build,) = load_builds({}, {"system": "mine", "strategy": "mine", "seconds": 0.25})
    assert get_texts(summarize_build(build))["mine"].startswith("mine is 2.00x faster than Tenon's")


def test_machines_are_compared_by_workload_with_fastest_isa(load_builds):
    new = {"machine": "New", "isa": "neon", "threads": 8}
    results = load_builds(
        *({}, {"skew": 1}, {"threads": 1}, {"isa": "scalar", "seconds": 5}),
        new | {"seconds": 0.25},
        new | {"seconds": 0.0625, "skew": 1},
        new | {"seconds": 0.01, "skew": 2},
        new | {"seconds": 0.01, "threads": 4},
        new | {"seconds": 1, "threads": 1},
    )
    text = describe_comparison(*results)
    assert "on New is 2.00\xd7 slower at one thread" in text
    assert "4.00\xd7 faster on all cores" in text


def test_cliffs_report_worst_input_and_are_excluded_from_means(load_builds):
    cliff = {"suite": "cliffs", "strategy": "auto"}
    worst = cliff | {"keys": "low64", "seconds": 4}
    (build,) = load_builds(
        cliff, cliff | {"skew": 1}, worst, worst | {"system": "duckdb", "seconds": 2}
    )
    items = get_texts(summarize_build(build))
    assert list(items) == ["Cliffs", "Others on cliffs"]
    assert items["Cliffs"] == (
        "auto takes a median of 125.0 ns for each row in or out. At worst it takes 1000.0 ns, on "
        "low64 keys, 3M x 1M."
    )
    assert items["Others on cliffs"].startswith("Tenon is 2.00x slower")


def test_memory_limit_finding_names_a_cheap_limit_and_the_lowest(load_builds):
    (build,) = load_builds(
        {"seconds": 1, "peak_bytes": 300e6},
        {"memory_limit": 64_000_000, "seconds": 1.5, "peak_bytes": 60e6},
        {"memory_limit": 8_000_000, "seconds": 5, "peak_bytes": 7e6},
    )
    text = get_texts(summarize_build(build))["Memory limit"]
    assert text.startswith("radix takes 300 MB without a limit; in 60 MB it is 1.50")
    assert ", and in 7 MB it is 5.00" in text
