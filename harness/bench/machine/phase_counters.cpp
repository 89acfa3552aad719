#include "harness/bench/machine/phase_counters.h"

PhaseCounters::PhaseCounters(unsigned thread_count, std::span<const PerfEvent> events)
    : counters_(thread_count, events), event_count_(events.size()), totals_(thread_count) {
    for (auto &phases : totals_)
        for (PhaseTotals &totals : phases) totals.readings.resize(event_count_);
    counters_.start();
}

// Subtracting on entry and adding on exit leaves the difference, because the totals are unsigned.
void PhaseCounters::record_phase_change(void *state, unsigned thread, tenon_phase phase,
                                        bool is_entering) {
    auto &self = *static_cast<PhaseCounters *>(state);
    PhaseTotals &totals = self.totals_[thread][phase];
    totals.has_run = true;
    for (size_t event = 0; event < self.event_count_; event++) {
        const CounterReading reading = self.counters_.read_counter(event, thread);
        if (is_entering)
            totals.readings[event] -= reading;
        else
            totals.readings[event] += reading;
    }
}

PhaseCounts PhaseCounters::sum_counts() const {
    PhaseCounts counts;
    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
        std::vector<CounterReading> readings(event_count_);
        bool has_run = false;
        for (const auto &phases : totals_) {
            has_run |= phases[phase].has_run;
            for (size_t event = 0; event < event_count_; event++)
                readings[event] += phases[phase].readings[event];
        }
        if (has_run) counts[tenon_phase(phase)] = counters_.convert_readings(readings);
    }
    return counts;
}
