// Runs each comparison group in interleaved rounds: warm-ups first, then samples.
#include "harness/bench/runner/runner.h"

#include "harness/bench/runner/case_run.h"

#include <ranges>

namespace {

using Step = void (CaseRun::*)(Dataset &);

// A group's weight in the progress estimate: its input rows, plus a constant for fixed costs.
double get_progress_weight(const ComparisonGroup &group) {
    return double(group.size()) * (3e6 + double(group[0].left_rows + group[0].right_rows));
}

class GroupRunner {
public:
    GroupRunner(const ComparisonGroup &group, DatasetCache &datasets, ConditionMonitor &monitor)
        : config_(group.front()), runs_(group.begin(), group.end()), datasets_(datasets),
          monitor_(monitor) {}

    // Returns the measurements that get a result row.
    std::vector<Measurement> measure_cases() {
        warm_up_cases();
        sample_cases();
        const std::optional<Conditions> conditions = monitor_.collect_conditions();
        for (CaseRun &run : runs_) run_step(run, &CaseRun::run_profile);
        std::vector<Measurement> measurements;
        for (const CaseRun &run : runs_)
            if (run.is_reported())
                measurements.emplace_back(run.get_measurement()).conditions = conditions;
        return measurements;
    }

private:
    // The second round always runs, because the first has page faults and slower checks.
    void warm_up_cases() {
        for (CaseRun &run : runs_) run_step(run, &CaseRun::run_warm_up);
        const Stopwatch stopwatch;
        for (size_t round = 1; round < max_warm_up_count; round++) {
            for (CaseRun &run : runs_)
                if (!is_steady(run.get_measurement().warm_up_seconds))
                    run_step(run, &CaseRun::run_warm_up);
            if (stopwatch.get_seconds() > config_.budget_seconds / 2) return;
        }
    }

    std::vector<size_t> select_runs(size_t round, double elapsed_seconds) const {
        std::vector<Times> times;
        times.reserve(runs_.size());
        for (const CaseRun &run : runs_)
            times.push_back(run.is_ok() ? run.get_measurement().list_seconds() : Times());
        if (!config_.repetition_count)
            return select_cases(times, round, elapsed_seconds, config_.budget_seconds);
        if (round == config_.repetition_count) return {};
        return std::views::iota(0UZ, runs_.size()) | std::ranges::to<std::vector>();
    }

    void sample_cases() {
        const Stopwatch stopwatch;
        for (size_t round = 0;; round++) {
            const std::vector<size_t> indices = select_runs(round, stopwatch.get_seconds());
            if (indices.empty()) return;
            for (size_t i = 0; i < indices.size(); i++) { // the order rotates each round
                CaseRun &run = runs_[indices[(i + round) % indices.size()]];
                if (!run.is_ok()) continue;
                monitor_.calibrate(config_.pin, config_.numa, config_.thread_count);
                run_step(run, &CaseRun::run_sample);
            }
        }
    }

    void run_step(CaseRun &run, Step step) {
        if (!run.is_ok()) return;
        try {
            run_with_eviction(run, step, datasets_.load_dataset(run.get_measurement().config));
        } catch (const JoinFailure &failure) {
            run.mark_skipped(failure);
        }
        if (!run.is_ok()) run.release_memory();
    }

    // The other cases retain their memory between joins. They release it if `run` would otherwise
    // be skipped for lack of memory.
    void run_with_eviction(CaseRun &run, Step step, Dataset &dataset) {
        size_t retained_bytes = 0;
        for (const CaseRun &other : runs_)
            if (&other != &run) retained_bytes += other.get_retained_bytes();
        if (retained_bytes <= tenon_available_memory()) {
            try {
                return (run.*step)(dataset);
            } catch (const JoinFailure &failure) {
                if (failure.status != TENON_ERROR_MEMORY || retained_bytes == 0) throw;
            }
        }
        for (CaseRun &member : runs_) member.release_memory();
        (run.*step)(dataset);
    }

    const Case &config_; // for the options that all cases of the group share
    std::vector<CaseRun> runs_;
    DatasetCache &datasets_;
    ConditionMonitor &monitor_;
};

} // namespace

void run_groups(std::span<const ComparisonGroup> groups, const RunListener &listener) {
    double total_weight = 0, completed_weight = 0;
    for (const ComparisonGroup &group : groups) total_weight += get_progress_weight(group);
    DatasetCache datasets;
    ConditionMonitor monitor;
    for (const ComparisonGroup &group : groups) {
        const auto measurements = GroupRunner(group, datasets, monitor).measure_cases();
        completed_weight += get_progress_weight(group);
        listener(measurements, completed_weight / total_weight);
    }
}
