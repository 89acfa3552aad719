// Records the state of the machine while cases run, so that a change in their times can be told
// from a change in the machine.
#pragma once

#include "harness/bench/machine/placement.h"
#include "harness/bench/support/stopwatch.h"

#include <istream>
#include <optional>

// CPU time since boot over all CPUs, and this process's part of it.
struct CpuTimes {
    double busy_seconds = 0, idle_seconds = 0, steal_seconds = 0, own_seconds = 0;
    unsigned cpu_count = 0;
};

struct Load {
    double background_load; // the mean number of CPUs that ran other processes
    double steal_share;     // of the time that the CPUs had work, the part that the hypervisor took
};

struct Conditions {
    double calibration_seconds, clock_hertz; // medians
    std::optional<Load> load;
};

// Reads the format of /proc/stat. Leaves `own_seconds` 0.
CpuTimes parse_cpu_times(std::istream &stat);

// Returns nothing for an interval that is too short for the resolution of /proc/stat.
std::optional<Load> compute_load(const CpuTimes &start, const CpuTimes &end);

class ConditionMonitor {
public:
    ConditionMonitor();

    // Times the calibration workload, unless it has just run. Call it between joins.
    void calibrate(Pin pin, Numa numa, unsigned thread_count);

    // Returns the conditions since the previous call; nothing if there was no calibration.
    std::optional<Conditions> collect_conditions();

private:
    std::unique_ptr<uint64_t[], void (*)(void *)> values_;
    std::vector<double> calibration_seconds_, clock_hertz_;
    Stopwatch since_calibration_;
    uint64_t calibration_count_ = 0;
    CpuTimes start_times_;
    std::optional<Load> load_; // of the latest interval that was long enough
};
