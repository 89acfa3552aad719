// Attributes the events of an OpenMP team to the phases of a join.
#pragma once

#include "harness/bench/machine/counters.h"

#include <array>
#include <tenon/context.h>

using PhaseCounts = std::map<tenon_phase, EventCounts>; // only the phases that ran

// Each phase change costs a system call for each event, so the join's time is not representative.
class PhaseCounters {
public:
    // Starts counting. Construct it after the Placement.
    PhaseCounters(unsigned thread_count, std::span<const PerfEvent> events);

    // A tenon_phase_hook, whose `state` is a PhaseCounters.
    static void record_phase_change(void *state, unsigned thread, tenon_phase phase,
                                    bool is_entering);

    PhaseCounts sum_counts() const;

private:
    struct PhaseTotals {
        bool has_run = false;
        std::vector<CounterReading> readings; // by event
    };

    PerfCounters counters_;
    size_t event_count_;
    std::vector<std::array<PhaseTotals, TENON_PHASE_COUNT>> totals_; // by thread
};
