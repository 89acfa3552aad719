#include "harness/bench/results/result_row.h"

#include "harness/bench/options/options.h"
#include "harness/bench/results/roofline_fields.h"

#include <cmath>
#include <sstream>

extern "C" const char tenon_result_schema[];

namespace {

std::string format_seconds(double seconds) {
    return format_string("{:.9f}", seconds);
}

std::string format_rounded(double number) {
    return format_string("{:.0f}", number);
}

void set_case_fields(CsvFields &row, const Case &config) {
    row.at("suite") = join_strings({config.suites.begin(), config.suites.end()}, " ");
    row.at("file_checksums") = join_strings(compute_file_checksums(config), " ");
    for (const Option &option : get_options())
        if (!option.column.empty() && option.applies_to(config))
            row.at(option.column) = option.codec.format(config);
    if (!config.plugin) return;
    row.at("system") = config.plugin->name;
    row.at("version") = config.plugin->version;
    for (const char *column : {"commit", "compiler", "compiler_flags"}) row.at(column).clear();
}

void set_dataset_fields(CsvFields &row, const Case &config, const DatasetStatistics &dataset) {
    if (config.reads_files()) { // otherwise these are generator options
        row.at("left_rows") = std::to_string(dataset.left_row_count);
        row.at("right_rows") = std::to_string(dataset.right_row_count);
        if (dataset.key_bits) row.at("keys") = format_string("int{}", dataset.key_bits);
    }
    if (dataset.expected_row_count)
        row.at("expected_rows") = std::to_string(*dataset.expected_row_count);
    if (!dataset.has_key_statistics) return;
    row.at("left_distinct_keys") = std::to_string(dataset.left_keys.distinct_keys);
    row.at("right_distinct_keys") = std::to_string(dataset.right_keys.distinct_keys);
    row.at("left_top_key_share") = format_string("{:.6g}", dataset.left_keys.top_key_share);
    row.at("right_top_key_share") = format_string("{:.6g}", dataset.right_keys.top_key_share);
}

// The fields that both Tenon's kernels and plugins have.
void set_timing_fields(CsvFields &row, const Measurement &measurement, double input_row_count) {
    const double seconds = measurement.get_median_seconds();
    Strings samples;
    for (const Sample &sample : measurement.samples)
        samples.push_back(format_seconds(sample.seconds));
    row.at("seconds") = format_seconds(seconds);
    row.at("samples") = join_strings(samples, " ");
    if (const tenon_estimate estimate = measurement.estimate_seconds();
        std::isfinite(estimate.upper)) {
        row.at("seconds_lower") = format_seconds(estimate.lower);
        row.at("seconds_upper") = format_seconds(estimate.upper);
    }
    row.at("cpu_seconds") = format_seconds(measurement.get_median(&Sample::cpu_seconds));
    row.at("warm_up_joins") = std::to_string(measurement.warm_up_seconds.size());
    row.at("input_rows_per_second") = format_rounded(input_row_count / seconds);
    row.at("output_rows_per_second") =
        format_rounded(double(measurement.samples.back().row_count) / seconds);
    row.at("page_faults") = format_rounded(measurement.get_median(&Sample::page_faults));
    const double peak_bytes = measurement.get_max_bytes(&tenon_report::peak_bytes);
    if (peak_bytes > 0 || !measurement.config.plugin)
        row.at("peak_bytes") = format_rounded(peak_bytes);
}

void set_condition_fields(CsvFields &row, const Conditions &conditions) {
    row.at("calibration_seconds") = format_seconds(conditions.calibration_seconds);
    row.at("clock_hertz") = format_rounded(conditions.clock_hertz);
    if (!conditions.load) return;
    row.at("background_load") = format_string("{:.2f}", conditions.load->background_load);
    row.at("steal_share") = format_string("{:.4f}", conditions.load->steal_share);
}

// The fields that only Tenon's kernels have.
void set_kernel_fields(CsvFields &row, const Measurement &measurement) {
    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
        const auto get_seconds = [=](const Sample &s) { return s.report.phase_seconds[phase]; };
        row.at(format_string("{}_seconds", tenon_name(TENON_NAMES_PHASE, phase))) =
            format_seconds(measurement.get_median(get_seconds));
    }
    const tenon_report &report = measurement.samples.back().report;
    row.at("chosen_strategy") = tenon_name(TENON_NAMES_STRATEGY, report.strategy);
    row.at("chosen_build_side") = tenon_name(TENON_NAMES_BUILD_SIDE, report.build_side);
    row.at("chosen_radix_bits") = std::to_string(report.radix_bits);
    row.at("chosen_radix_passes") = std::to_string(report.radix_passes);
    row.at("fast_paths") = report.fast_paths;
    row.at("largest_task_share") = format_string("{:.6g}", report.largest_task_share);
    row.at("hot_keys_found") = std::to_string(report.hot_keys);
    row.at("working_bytes") =
        format_rounded(measurement.get_max_bytes(&tenon_report::peak_working_bytes));
    row.at("output_bytes") = format_rounded(measurement.get_max_bytes(&tenon_report::output_bytes));
    row.at("allocator_bytes") =
        format_rounded(measurement.sort_values(&Sample::allocator_bytes).back());
}

} // namespace

Strings list_columns(const Strings &sections) {
    std::istringstream schema(tenon_result_schema);
    Strings columns;
    for (std::string line; std::getline(schema, line);) {
        const size_t space = line.find(' ');
        if (line.starts_with('#') || space == std::string::npos) continue;
        if (sections.empty() || std::ranges::contains(sections, line.substr(space + 1)))
            columns.push_back(line.substr(0, space));
    }
    return columns;
}

CsvFields make_result_row(const CsvFields &metadata, const Measurement &measurement) {
    CsvFields row = metadata;
    for (const std::string &column : list_columns()) row.try_emplace(column);
    set_case_fields(row, measurement.config);
    row.at("status") = get_status_name(measurement.status);
    row.at("reason") = measurement.reason;
    if (!measurement.dataset) return row;
    const DatasetStatistics &dataset = *measurement.dataset;
    set_dataset_fields(row, measurement.config, dataset);
    if (measurement.samples.empty()) return row;
    const auto &[left_count, right_count] = dataset.row_sample.row_counts;
    row.at("checked_rows") = dataset.expected_row_count
                                 ? "all"
                                 : format_string("{} left and {} right", left_count, right_count);
    row.at("result_rows") = std::to_string(measurement.samples.back().row_count);
    if (measurement.status != Status::ok) return row;
    set_timing_fields(row, measurement, dataset.count_input_rows());
    set_counter_fields(row, measurement);
    if (measurement.conditions) set_condition_fields(row, *measurement.conditions);
    set_roofline_fields(row, measurement);
    if (!measurement.config.plugin) set_kernel_fields(row, measurement);
    return row;
}
