// The row counts of the suites, and how far a machine needs to climb them.
#pragma once

#include "harness/bench/machine/topology.h"

// Every suite takes its row counts from here, so that machines of any size have cases in common.
inline constexpr uint64_t size_ladder[] = {1'000,     3'000,      10'000,      30'000,
                                           100'000,   300'000,    1'000'000,   3'000'000,
                                           8'000'000, 32'000'000, 128'000'000, 512'000'000};

// The steps of the ladder that the row count `large` stands for.
struct LargeRowCounts {
    uint64_t left;  // a join on all cores takes milliseconds; at least `right`
    uint64_t right; // the keys and their hash table are four times the last-level caches
};

LargeRowCounts choose_large_row_counts(const Topology &topology);
