// The interface through which the harness runs a join, whether Tenon's or a plugin's.
#pragma once

#include "harness/bench/runner/measurement.h"

#include <memory>
#include <stdexcept>

struct JoinInputs {
    tenon_keys left, right;
    // If set, the first left.rows and right.rows rows of its tables are joined instead of the keys.
    const tenon_dataset *tables = nullptr;
    // If set, the result rows that contain these input rows get a separate digest.
    const tenon_row_sample *row_sample = nullptr;
};

// Returns inputs that have only row counts, which suffices for a cross join and for estimates.
inline JoinInputs make_keyless_inputs(uint64_t left_row_count, uint64_t right_row_count) {
    return {{nullptr, nullptr, left_row_count, 0}, {nullptr, nullptr, right_row_count, 0}};
}

// A join returned no result. The case is skipped, and the run continues.
struct JoinFailure : std::runtime_error {
    JoinFailure(tenon_status cause, const std::string &message)
        : std::runtime_error(message), status(cause) {}
    tenon_status status;
};

enum class RunMode {
    timing,       // only the join runs while the stopwatch does
    verification, // adds checks that slow the join down, and a timeout
    profiling,    // counts events by phase instead of timing the join
};

// Runs the joins of one case. With --memory warm, it retains its memory until it is destroyed.
class JoinImplementation {
public:
    virtual ~JoinImplementation() = default;

    // Throws JoinFailure.
    virtual Sample run_join(const JoinInputs &inputs, RunMode mode) = 0;

    virtual size_t get_retained_bytes() const = 0;
};

std::unique_ptr<JoinImplementation> make_kernel_implementation(const Case &config);
std::unique_ptr<JoinImplementation> make_plugin_implementation(const Case &config);

inline std::unique_ptr<JoinImplementation> make_implementation(const Case &config) {
    return config.plugin ? make_plugin_implementation(config) : make_kernel_implementation(config);
}

// Returns false for an inapplicable strategy that was not requested by name: it gets no result row.
inline bool should_report(const Case &config, const JoinFailure &failure) {
    return failure.status != TENON_ERROR_UNSUPPORTED || config.is_strategy_explicit ||
           !tenon_isa_available(config.isa);
}

// Throws JoinFailure if granted_count is below the case's thread count.
void check_thread_count(const Case &config, unsigned granted_count);

// Pins the case's threads, then calls `join` with the stopwatch and the counters running.
Sample time_join(const Case &config, const std::function<void()> &join);

// Pins the case's threads, then calls `join`, which uses `context`. Sets only `phase_counts`.
Sample profile_join(const Case &config, tenon_context *context, const std::function<void()> &join);
