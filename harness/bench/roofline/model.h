// The least time in which a machine can do one phase's memory traffic. See docs/roofline.md.
#pragma once

#include "harness/bench/machine/profile.h"
#include "harness/bench/runner/key_reuse.h"

#include <span>

// One level of the memory hierarchy, for one thread count. Rates are totals over the threads.
struct Roof {
    // Capacities include the smaller levels, because a cache may be exclusive.
    double total_bytes, bytes_per_thread, shared_bytes;
    double read_bandwidth, write_bandwidth, copy_bandwidth, random_access_rate;
};

// Returns the roofs for any thread count, smallest level first.
std::vector<Roof> compute_roofs(const MachineProfile &profile, unsigned thread_count);

// `footprint_bytes` is all memory that the join touches, which caps what repeated scans evict.
double compute_streaming_seconds(std::span<const Roof> roofs, const tenon_traffic &traffic,
                                 double footprint_bytes);

// The keys that choose the addresses of a phase's random accesses.
struct AccessPattern {
    std::vector<const KeyReuse *> sides; // that may drive the accesses; the most local one counts
    double table_bytes;                  // of which a private working set may be one partition
};

double compute_random_access_seconds(std::span<const Roof> roofs, const tenon_traffic &traffic,
                                     const AccessPattern &pattern);
