// Performance counters (perf_event_open) of an OpenMP team.
#pragma once

#include "harness/bench/machine/perf_events.h"

#include <map>
#include <set>
#include <string>

struct EventCounts {
    std::map<std::string, double> by_column;
    std::set<std::string> failure_reasons; // why the other columns are missing
};

// The value of a counter, in the layout that read() returns, or a sum of differences of values.
struct CounterReading {
    uint64_t count = 0, time_enabled = 0, time_running = 0;

    CounterReading &operator+=(const CounterReading &other);
    CounterReading &operator-=(const CounterReading &other);
};

// Counts user-space events on the threads of the caller's team. Construct it after the Placement.
class PerfCounters {
public:
    // Raises the soft limit on file descriptors, because each event needs one for each thread.
    PerfCounters(unsigned thread_count, std::span<const PerfEvent> events);
    ~PerfCounters();
    PerfCounters(const PerfCounters &) = delete;
    PerfCounters &operator=(const PerfCounters &) = delete;

    void start() const;
    void stop() const;

    // Returns zeros for an event that is unavailable.
    CounterReading read_counter(size_t event_index, unsigned thread) const;

    // Converts one reading for each event to columns. Omits an event that some thread cannot count.
    EventCounts convert_readings(std::span<const CounterReading> readings) const;

    // Returns the team's totals over all start()/stop() intervals.
    EventCounts read_counts() const;

private:
    struct TeamCounter {
        PerfEvent event;
        std::vector<int> descriptors; // by thread; empty if `error` is set
        int error;                    // an errno value
    };

    static TeamCounter open_team_counter(const PerfEvent &event, unsigned thread_count);
    std::string describe_error(const TeamCounter &counter) const;
    void send_ioctl(unsigned long request) const;

    unsigned thread_count_;
    std::vector<TeamCounter> counters_;
};
