// The execution of one case: limit checks, a warm-up, then verified samples.
#pragma once

#include "harness/bench/runner/dataset.h"
#include "harness/bench/runner/sampling.h"

// The functions that run a join throw JoinFailure if the case cannot run, and set the status to
// `wrong` if the result is.
class CaseRun {
public:
    explicit CaseRun(const Case &config) : measurement_{config} {}

    // The first call checks the limits, and runs the join with every check.
    void run_warm_up(Dataset &dataset);
    void run_sample(Dataset &dataset);
    // Counts events by phase in an untimed join, unless the samples had no counters.
    void run_profile(Dataset &dataset);

    void mark_skipped(const JoinFailure &failure);

    // The next join is preceded by another warm-up.
    void release_memory() { implementation_.reset(); }

    size_t get_retained_bytes() const {
        return implementation_ ? implementation_->get_retained_bytes() : 0;
    }
    bool is_ok() const { return measurement_.status == Status::ok; }
    bool is_reported() const { return is_reported_; }
    const Measurement &get_measurement() const { return measurement_; }

private:
    // Creates the implementation, and returns the time of its first join.
    double start_implementation(Dataset &dataset);
    Sample run_verified_join(Dataset &dataset, RunMode mode);
    void verify_sample(const Sample &sample, Dataset &dataset);

    Measurement measurement_;
    std::unique_ptr<JoinImplementation> implementation_;
    bool is_reported_ = true;
};
