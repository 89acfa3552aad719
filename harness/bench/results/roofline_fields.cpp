#include "harness/bench/results/roofline_fields.h"

#include "harness/bench/roofline/roofline.h"
#include "harness/bench/support/strings.h"

namespace {

void append_phase_fields(std::map<std::string, std::string> &row, const PhaseRoofline &phase) {
    const auto append_item = [&](const char *column, const auto &value) {
        std::string &list = row.at(column);
        list += format_string("{}{}={}", list.empty() ? "" : " ",
                              tenon_name(TENON_NAMES_PHASE, phase.phase), value);
    };
    const tenon_traffic &traffic = phase.traffic;
    const auto counts = traffic.random_accesses | std::views::transform(&tenon_accesses::count);
    append_item("phase_roofline_seconds", format_string("{:.9f}", phase.seconds));
    append_item("phase_bottlenecks", phase.bottleneck);
    append_item("phase_read_bytes", traffic.read_bytes);
    append_item("phase_written_bytes", traffic.written_bytes);
    append_item("phase_random_accesses", std::ranges::fold_left(counts, uint64_t{}, std::plus()));
    append_item(
        "phase_working_set_bytes",
        std::ranges::max(traffic.random_accesses, {}, &tenon_accesses::count).working_set_bytes);
}

} // namespace

void set_roofline_fields(std::map<std::string, std::string> &row, const Measurement &measurement) {
    const size_t table_bytes = measurement.samples.back().report.table_bytes;
    if (table_bytes > 0 || !measurement.config.plugin)
        row.at("table_bytes") = std::to_string(table_bytes);
    if (!measurement.config.plugin)
        row.at("serial_share") = format_string(
            "{:.4f}",
            measurement.get_median([](const Sample &s) { return s.report.serial_share; }));
    const std::optional<Roofline> roofline = compute_roofline(measurement);
    if (!roofline) return;
    row.at("roofline_seconds") = format_string("{:.9f}", roofline->seconds);
    row.at("bottleneck") = roofline->bottleneck;
    for (const PhaseRoofline &phase : roofline->phases) append_phase_fields(row, phase);
}
