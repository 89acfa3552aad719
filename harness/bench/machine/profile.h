// The measured limits of the machine's caches, memory and cores: the roofs of the roofline.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

// Of the rounds of one measurement.
struct Spread {
    double median, min, max;
};

// Each thread works on its own data. Rates are totals over the threads.
struct LevelProfile {
    std::string name;             // L1, L2, L3 or memory
    size_t capacity_bytes;        // that the threads really retain; SIZE_MAX for memory
    size_t shared_capacity_bytes; // of data that all threads read, and so each cache duplicates
    Spread read_bandwidth;        // bytes per second
    Spread write_bandwidth;
    Spread copy_bandwidth;     // counts the bytes read and the bytes written
    Spread random_access_rate; // independent 8-byte reads per second
    Spread access_latency;     // seconds per dependent read
};

struct TeamProfile {
    unsigned thread_count;
    std::vector<LevelProfile> levels; // smallest first; memory last, absent if it is too small

    // Returns nullptr if memory was not measured.
    const LevelProfile *find_memory() const {
        return !levels.empty() && levels.back().name == "memory" ? &levels.back() : nullptr;
    }
};

struct MachineProfile {
    TeamProfile one_thread, all_threads; // all is the default thread count
    double compute_scaling;              // speedup of a register-only loop from one thread to all
};

// The first call measures for about two seconds, and must be outside any Placement.
const MachineProfile &get_machine_profile();
