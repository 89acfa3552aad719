#include "harness/bench/runner/estimate.h"

namespace {

constexpr uint64_t initial_prefix_rows = 1024;
constexpr double min_converged_seconds = 0.04; // a time this long suffices if estimates converge
constexpr double min_reliable_seconds = 0.5;   // a time this long always suffices

bool has_converged(std::span<const double> estimates) {
    return estimates.size() >= 3 &&
           std::ranges::max(estimates.last(3)) <= 1.5 * std::ranges::min(estimates.last(3));
}

// Counts the matches in prefixes of doubling length, and extrapolates the time. Fixed costs and
// machine load inflate the estimate from a short prefix, so an estimate that would skip the case
// needs more evidence than one that lets it run.
double estimate_matching_seconds(Case config, const JoinInputs &inputs) {
    config.output = Output::count;
    // A prefix of dense keys is not dense. The time of `radix` is an upper bound.
    if (tenon_get_strategy_traits(config.strategy).requires_dense_keys)
        config.strategy = TENON_STRATEGY_RADIX;
    const auto implementation = make_implementation(config);
    std::vector<double> estimates;
    for (uint64_t row_count = initial_prefix_rows;; row_count *= 2) {
        const JoinInputs prefix = take_prefix(inputs, row_count);
        const double seconds = run_best_of_two(*implementation, prefix).seconds;
        if (row_count >= std::max(inputs.left.rows, inputs.right.rows)) return seconds;
        estimates.push_back(seconds * estimate_work(config, inputs) /
                            estimate_work(config, prefix));
        if (estimates.back() <= config.max_seconds / 2 || seconds >= min_reliable_seconds ||
            (seconds >= min_converged_seconds && has_converged(estimates)))
            return estimates.back();
    }
}

} // namespace

double estimate_seconds(const Case &config, const JoinInputs &inputs, uint64_t result_row_count) {
    const double seconds = estimate_matching_seconds(config, inputs);
    if (config.output == Output::count || result_row_count <= inputs.left.rows + inputs.right.rows)
        return seconds;
    return seconds + double(result_row_count) * measure_seconds_per_result_row(config);
}

double estimate_work(const Case &config, const JoinInputs &inputs) {
    const double left = double(inputs.left.rows), right = double(inputs.right.rows);
    const bool is_quadratic = tenon_get_strategy_traits(config.strategy).is_quadratic;
    return left + right + (is_quadratic && config.has_condition() ? left * right : 0);
}

double estimate_result_bytes(const Case &config, double row_count) {
    if (config.output != Output::pairs && config.output != Output::rows) return 0;
    if (config.is_star())
        return row_count *
               double(config.payload * (config.is_semi_or_anti() ? 1 : 1 + config.dimension_count));
    const int side_count = config.is_semi_or_anti() ? 1 : 2;
    return row_count * double(sizeof(uint32_t) + config.payload) * side_count;
}

Sample run_best_of_two(JoinImplementation &implementation, const JoinInputs &inputs) {
    const Sample first = implementation.run_join(inputs, RunMode::timing);
    const Sample second = implementation.run_join(inputs, RunMode::timing);
    return first.seconds < second.seconds ? first : second;
}

JoinInputs take_prefix(JoinInputs inputs, uint64_t max_row_count) {
    inputs.row_sample = nullptr;
    inputs.left.rows = std::min(inputs.left.rows, max_row_count);
    inputs.right.rows = std::min(inputs.right.rows, max_row_count);
    return inputs;
}

double measure_seconds_per_result_row(const Case &config) {
    constexpr uint64_t row_count = 4096;
    Case cross_join;
    cross_join.type = TENON_JOIN_CROSS;
    cross_join.output = config.output == Output::rows ? Output::pairs : config.output;
    cross_join.thread_count = config.thread_count;
    cross_join.pin = config.pin;
    const JoinInputs inputs = make_keyless_inputs(row_count, row_count);
    return run_best_of_two(*make_implementation(cross_join), inputs).seconds /
           (row_count * row_count);
}
