// Chooses the working sets that isolate each level of the memory hierarchy.
#pragma once

#include "harness/bench/machine/topology.h"

struct WorkingSet {
    const char *level_name;
    size_t capacity_bytes, shared_capacity_bytes; // see LevelProfile
    size_t bytes_per_thread;                      // a positive multiple of 4096

    bool is_memory() const { return capacity_bytes == SIZE_MAX; }
};

// Returns a working set for each cache level that `topology` lists and for memory, smallest first,
// for a team that is pinned with Pin::spread. Omits a level that needs more than half of
// `available_bytes`.
std::vector<WorkingSet> choose_working_sets(const Topology &topology, unsigned thread_count,
                                            size_t available_bytes);

// Returns the total size of the last-level caches of all CPUs. If no L3 is listed, it includes an
// allowance for one: many Arm servers and virtual machines have a cache that they do not report.
size_t estimate_last_level_bytes(const Topology &topology);
