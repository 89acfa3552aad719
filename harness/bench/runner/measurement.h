// The result of running a case, and statistics over its samples.
#pragma once

#include "harness/bench/machine/conditions.h"
#include "harness/bench/machine/phase_counters.h"
#include "harness/bench/options/case.h"
#include "harness/bench/runner/key_reuse.h"
#include "harness/common/statistics.h"

#include <algorithm>
#include <expected>
#include <functional>
#include <optional>
#include <ranges>

// The measurements and the result digest of one join.
struct Sample {
    double seconds = 0, cpu_seconds = 0;
    long page_faults = 0;
    uint64_t row_count = 0;
    std::optional<uint32_t> checksum;          // absent if the join only counted its rows
    tenon_sample_digest sampled_rows_digest{}; // its `sample` is null if the rows were not read
    size_t allocator_bytes = 0;
    tenon_report report{};
    bool has_uniform_accesses = false; // see tenon_plugin_result
    EventCounts event_counts;
    PhaseCounts phase_counts;                         // only with RunMode::profiling
    std::expected<double, std::string> energy_joules; // or why it is unavailable
};

// What is known about a case's dataset once it is loaded.
struct DatasetStatistics {
    uint64_t left_row_count, right_row_count;
    unsigned key_bits; // 0 unless the key is one integer
    bool has_key_statistics;
    tenon_key_statistics left_keys, right_keys;
    std::optional<uint64_t> expected_row_count;
    tenon_row_sample row_sample; // the rows that are verified if expected_row_count is absent
    DatasetLocality locality;

    double count_input_rows() const { return double(left_row_count + right_row_count); }
};

enum class Status { ok, skipped, wrong };

inline const char *get_status_name(Status status) {
    return status == Status::ok ? "ok" : status == Status::skipped ? "skipped" : "wrong";
}

// One row of the result file. The statistics require at least one sample.
struct Measurement {
    Case config;
    Status status = Status::ok;
    std::string reason{};
    std::optional<DatasetStatistics> dataset{};
    std::vector<Sample> samples{}; // if the status is `wrong`, only the wrong one
    std::vector<double> warm_up_seconds{};
    std::optional<Conditions> conditions{};
    PhaseCounts phase_counts{}; // of one untimed join

    std::vector<double> list_values(auto projection) const {
        return {std::from_range, samples | std::views::transform(projection)};
    }

    std::vector<double> list_seconds() const { return list_values(&Sample::seconds); }

    tenon_estimate estimate_seconds() const {
        const std::vector<double> seconds = list_seconds();
        return tenon_estimate_median({seconds.data(), seconds.size()});
    }

    std::vector<double> sort_values(auto projection) const {
        std::vector<double> values = list_values(projection);
        std::ranges::sort(values);
        return values;
    }

    double get_median(auto projection) const {
        const std::vector<double> values = sort_values(projection);
        return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
    }

    double get_median_seconds() const { return get_median(&Sample::seconds); }

    double get_max_bytes(size_t tenon_report::*member) const {
        return sort_values([=](const Sample &sample) { return sample.report.*member; }).back();
    }
};
