// The table at the end of a run: for each workload, every method with its time and its verdict.
#include "harness/bench/options/names.h"
#include "harness/bench/results/terminal.h"
#include "harness/bench/roofline/roofline.h"

#include <cmath>
#include <print>
#include <ranges>

namespace {

using Ranking = std::vector<const Measurement *>;

constexpr size_t line_width = 120, max_name_width = 24;

// Prints `words` with spaces between them, and breaks lines only between words.
void print_wrapped(FILE *stream, const Strings &words, const std::string &indent = "") {
    std::string line;
    for (const std::string &word : words) {
        if (!line.empty() && indent.size() + line.size() + 1 + word.size() > line_width)
            std::println(stream, "{}{}", indent, std::exchange(line, ""));
        line += (line.empty() ? "" : " ") + word;
    }
    std::println(stream, "{}{}", indent, line);
}

// Returns each group's measurements, the fastest first and those without a time last.
std::vector<Ranking> rank_measurements(std::span<const Measurement> measurements) {
    const auto is_same_job = [](const Measurement &a, const Measurement &b) {
        return make_case_key(a.config, Category::job) == make_case_key(b.config, Category::job);
    };
    std::vector<Ranking> rankings;
    for (const auto group : measurements | std::views::chunk_by(is_same_job)) {
        Ranking &ranking = rankings.emplace_back();
        for (const Measurement &measurement : group) ranking.push_back(&measurement);
        std::ranges::stable_sort(ranking, {}, [](const Measurement *measurement) {
            return measurement->status == Status::ok ? measurement->estimate_seconds().value
                                                     : INFINITY;
        });
    }
    return rankings;
}

// The fastest case is compared with the second, and every other case with the fastest.
std::string format_verdict(const Measurement &measurement, const Ranking &ranking) {
    const Measurement *reference = ranking[&measurement == ranking[0] && ranking.size() > 1];
    if (reference == &measurement || reference->status != Status::ok) return "";
    const std::vector<double> own = measurement.list_seconds(), other = reference->list_seconds();
    return tenon_compare_rounds({own.data(), own.size()}, {other.data(), other.size()}).description;
}

std::string format_roofline(const Measurement &measurement) {
    const std::optional<Roofline> roofline = compute_roofline(measurement);
    if (!roofline) return "";
    return format_string("{:3.0f}% {}", 100 * roofline->seconds / measurement.get_median_seconds(),
                         roofline->bottleneck);
}

std::string format_figures(const Measurement &measurement, const Ranking &ranking) {
    if (measurement.status != Status::ok)
        return get_status_name(measurement.status) + (": " + measurement.reason);
    const auto [seconds, lower, upper] = measurement.estimate_seconds();
    const double spread = std::max(upper - seconds, seconds - lower) / seconds;
    const double peak_bytes = measurement.get_max_bytes(&tenon_report::peak_bytes);
    return format_string("{:>8} {:>6} {:>7}  {:<19} {}", format_duration(seconds),
                         std::isfinite(spread) ? format_string("{:.0f}%", std::ceil(100 * spread))
                                               : "",
                         peak_bytes > 0 ? format_bytes(peak_bytes) : "",
                         format_roofline(measurement), format_verdict(measurement, ranking));
}

void print_case(FILE *stream, const Strings &method, const std::string &figures, size_t width) {
    std::string name = join_strings(method, " ");
    if (name.size() > width) {
        print_wrapped(stream, method, "  ");
        name.clear();
    }
    std::string line = format_string("  {:{}} {}", name, width, figures);
    if (line.size() > line_width) line.replace(line_width - 3, std::string::npos, "...");
    std::println(stream, "{}", line.erase(line.find_last_not_of(' ') + 1));
}

void print_busy_warning(FILE *stream, std::span<const Measurement> measurements) {
    const unsigned core_count = Topology::get_host().count_objects(HWLOC_OBJ_CORE);
    size_t busy_count = 0;
    Load max{};
    for (const Measurement &measurement : measurements) {
        if (measurement.status != Status::ok || !measurement.conditions) continue;
        const Load load = measurement.conditions->load.value_or({});
        busy_count += tenon_is_machine_busy(load.background_load, load.steal_share, core_count);
        max = {std::max(max.background_load, load.background_load),
               std::max(max.steal_share, load.steal_share)};
    }
    if (busy_count == 0) return;
    std::println(stream,
                 "The machine was busy during {} of the cases: other processes used up to {:.1f} "
                 "CPUs, and steal time reached {:.0f}%.",
                 busy_count, max.background_load, 100 * max.steal_share);
}

} // namespace

void print_summary(FILE *stream, std::span<const Measurement> measurements) {
    std::vector<Case> cases;
    std::map<Status, size_t> status_counts;
    for (const Measurement &measurement : measurements) {
        cases.push_back(measurement.config);
        status_counts[measurement.status]++;
    }
    const OptionList methods = find_varying_options(cases, Category::method, Category::method);
    const OptionList workloads = find_varying_options(cases, Category::files, Category::job);
    size_t width = std::string_view("strategy").size();
    for (const Case &config : cases)
        if (const size_t size = join_strings(list_method_settings(config, methods), " ").size();
            size <= max_name_width)
            width = std::max(width, size);

    std::println(stream, "\n  {:{}} {:>8} {:>6} {:>7}  {:<19} {}", "strategy", width, "time",
                 "spread", "memory", "roofline, bound by", "verdict (95% interval of the ratio)");
    for (const Ranking &ranking : rank_measurements(measurements)) {
        print_wrapped(stream, list_workload_settings(ranking.front()->config, workloads));
        for (const Measurement *measurement : ranking)
            print_case(stream, list_method_settings(measurement->config, methods),
                       format_figures(*measurement, ranking), width);
    }
    std::println(stream, "\nspread: half of the time's 95% interval. roofline: the least time for "
                         "this memory traffic, as a share of the time.\nverdict: a workload's "
                         "first strategy against its second, and the others against the first.");
    print_busy_warning(stream, measurements);
    std::println(stream, "{} ok, {} skipped, {} wrong", status_counts[Status::ok],
                 status_counts[Status::skipped], status_counts[Status::wrong]);
}
