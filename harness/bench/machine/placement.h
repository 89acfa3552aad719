// Thread pinning and NUMA memory policy.
#pragma once

#include "harness/bench/machine/topology.h"

// `local` is the first-touch policy.
enum class Numa { local, interleave };

// Sets the size, the CPUs and the memory policy of the calling thread's OpenMP team until it is
// destroyed. Throws if the system denies the request. Placements do not nest.
//
// OpenMP terminates the threads that a smaller team leaves idle, and new threads inherit the
// caller's single CPU. So in its scope every team must have `thread_count` threads, or one.
class Placement {
public:
    Placement(Pin pin, Numa numa, unsigned thread_count);
    ~Placement() { restore_defaults(); }
    Placement(const Placement &) = delete;
    Placement &operator=(const Placement &) = delete;

private:
    void restore_defaults() const noexcept;

    hwloc_topology_t topology_;
    bool is_pinned_, is_interleaved_;
    int thread_count_, previous_thread_count_;
};

// Migrates pages that are already in use, such as a dataset's, round-robin to all NUMA nodes.
void interleave_memory(const void *memory, size_t bytes);
