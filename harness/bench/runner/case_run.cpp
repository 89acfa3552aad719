#include "harness/bench/runner/case_run.h"

#include "harness/bench/runner/estimate.h"
#include "harness/bench/support/strings.h"

namespace {

// Runs the case's join in verification mode, with another kind of output.
Sample run_with_output(Case config, Output output, const JoinInputs &inputs) {
    config.output = output;
    return make_implementation(config)->run_join(inputs, RunMode::verification);
}

void check_time_limit(const Case &config, double seconds) {
    if (seconds <= config.max_seconds) return;
    throw JoinFailure(TENON_ERROR_CANCELLED,
                      format_string("estimated at {}, above --max-seconds {}",
                                    format_duration(seconds), format_exact(config.max_seconds)));
}

// Throws JoinFailure if the join would exceed --max-seconds or the available memory.
void check_limits(const Case &config, const JoinInputs &inputs, std::optional<uint64_t> row_count) {
    if (!row_count) {
        check_time_limit(config, estimate_seconds(config, inputs, 0));
        row_count = run_with_output(config, Output::count, inputs).row_count;
    }
    // The estimate comes first, because it also detects an inapplicable strategy.
    const double seconds = estimate_seconds(config, inputs, *row_count);
    check_available_memory(estimate_result_bytes(config, double(*row_count)),
                           format_string("the result of {} rows", *row_count));
    check_time_limit(config, seconds);
}

// Returns a warning if jemalloc's peak contradicts the kernel's. It may exceed the kernel's by the
// pooled blocks and by size-class rounding.
std::string check_memory_accounting(const Sample &sample) {
    constexpr size_t tolerance_bytes = size_t{64} << 20;
    const size_t reported = sample.report.peak_bytes, measured = sample.allocator_bytes;
    if (reported <= measured && measured <= 2 * reported + tolerance_bytes) return "";
    return format_string("the kernel reports a peak of {} bytes, but jemalloc counted {}", reported,
                         measured);
}

} // namespace

double CaseRun::start_implementation(Dataset &dataset) {
    const Case &config = measurement_.config;
    implementation_ = make_implementation(config);
    const Sample sample = run_verified_join(dataset, RunMode::verification);
    if (is_ok() && !config.plugin) measurement_.reason = check_memory_accounting(sample);
    return sample.seconds;
}

void CaseRun::run_warm_up(Dataset &dataset) {
    const Case &config = measurement_.config;
    if (measurement_.warm_up_seconds.empty()) {
        const JoinInputs inputs = dataset.get_inputs(config);
        const DatasetStatistics &statistics =
            measurement_.dataset.emplace(dataset.get_statistics(config));
        check_limits(config, inputs, statistics.expected_row_count);
        // A count returns no rows, so the row sample is verified in a streamed run of the join.
        if (inputs.row_sample && config.output == Output::count)
            verify_sample(run_with_output(config, Output::callback, inputs), dataset);
        if (!is_ok()) return;
    }
    measurement_.warm_up_seconds.push_back(implementation_
                                               ? run_verified_join(dataset, RunMode::timing).seconds
                                               : start_implementation(dataset));
}

void CaseRun::run_sample(Dataset &dataset) {
    if (!implementation_) start_implementation(dataset);
    if (!is_ok()) return;
    const Sample sample = run_verified_join(dataset, RunMode::timing);
    if (is_ok()) measurement_.samples.push_back(sample);
}

void CaseRun::run_profile(Dataset &dataset) {
    const std::vector<Sample> &samples = measurement_.samples;
    if (measurement_.config.plugin || samples.empty() ||
        samples.back().event_counts.by_column.empty())
        return;
    if (!implementation_) start_implementation(dataset);
    if (is_ok())
        measurement_.phase_counts = run_verified_join(dataset, RunMode::profiling).phase_counts;
}

Sample CaseRun::run_verified_join(Dataset &dataset, RunMode mode) {
    const Sample sample = implementation_->run_join(dataset.get_inputs(measurement_.config), mode);
    verify_sample(sample, dataset);
    return sample;
}

void CaseRun::verify_sample(const Sample &sample, Dataset &dataset) {
    const std::optional<std::string> mismatch = dataset.find_mismatch(measurement_.config, sample);
    if (!mismatch) return;
    measurement_.status = Status::wrong;
    measurement_.reason = *mismatch;
    measurement_.samples = {sample};
}

void CaseRun::mark_skipped(const JoinFailure &failure) {
    measurement_.status = Status::skipped;
    measurement_.reason = failure.what();
    measurement_.samples.clear();
    is_reported_ = should_report(measurement_.config, failure);
}
