// The result columns that come from performance counters and from the energy meter.
#include "harness/bench/results/result_row.h"

namespace {

void set_join_counts(CsvFields &row, const Measurement &measurement) {
    for (const PerfEvent &event : get_hardware_events()) {
        const auto has_count = [&](const Sample &sample) {
            return sample.event_counts.by_column.contains(event.column);
        };
        const auto get_count = [&](const Sample &sample) {
            return sample.event_counts.by_column.at(event.column);
        };
        if (std::ranges::all_of(measurement.samples, has_count))
            row.at(event.column) = format_string("{:.0f}", measurement.get_median(get_count));
    }
}

void set_phase_counts(CsvFields &row, const PhaseCounts &phase_counts) {
    std::map<std::string, Strings> items_by_column;
    for (const auto &[phase, counts] : phase_counts)
        for (const auto &[column, count] : counts.by_column)
            items_by_column[column].push_back(
                format_string("{}={:.0f}", tenon_name(TENON_NAMES_PHASE, phase), count));
    for (const auto &[column, items] : items_by_column) row.at(column) = join_strings(items, " ");
}

// The meter advances about once per millisecond, so the median of short joins would be 0.
void set_mean_energy(CsvFields &row, std::span<const Sample> samples) {
    double total_joules = 0;
    for (const Sample &sample : samples) {
        if (!sample.energy_joules) return;
        total_joules += *sample.energy_joules;
    }
    row.at("energy_joules") = format_string("{:.6f}", total_joules / double(samples.size()));
}

std::set<std::string> collect_failure_reasons(const Measurement &measurement) {
    std::set<std::string> reasons;
    for (const Sample &sample : measurement.samples) {
        reasons.insert_range(sample.event_counts.failure_reasons);
        if (!sample.energy_joules) reasons.insert(sample.energy_joules.error());
    }
    for (const EventCounts &counts : measurement.phase_counts | std::views::values)
        reasons.insert_range(counts.failure_reasons);
    return reasons;
}

} // namespace

void set_counter_fields(CsvFields &row, const Measurement &measurement) {
    set_join_counts(row, measurement);
    set_phase_counts(row, measurement.phase_counts);
    set_mean_energy(row, measurement.samples);
    row.at("counters_reason") =
        join_strings({std::from_range, collect_failure_reasons(measurement)}, "; ");
}
