#include "harness/bench/machine/size_ladder.h"

#include "harness/bench/machine/working_sets.h"

#include <algorithm>

namespace {

constexpr uint64_t min_left_rows = 32'000'000, min_right_rows = 8'000'000;
constexpr uint64_t left_rows_per_thread = 2'000'000;
constexpr uint64_t build_bytes_per_row = 24; // an 8-byte key, and its slot in a hash table
// A small virtual machine lists its host's whole cache, but shares it with other tenants.
constexpr uint64_t max_cache_bytes_per_thread = 16 << 20;

// Returns the last step if `row_count` is above it.
uint64_t round_up_to_step(uint64_t row_count) {
    return *std::lower_bound(std::begin(size_ladder), std::end(size_ladder) - 1, row_count);
}

} // namespace

LargeRowCounts choose_large_row_counts(const Topology &topology) {
    const uint64_t thread_count = topology.get_default_thread_count();
    const uint64_t cache_bytes = std::min<uint64_t>(estimate_last_level_bytes(topology),
                                                    thread_count * max_cache_bytes_per_thread);
    const uint64_t right =
        round_up_to_step(std::max(min_right_rows, 4 * cache_bytes / build_bytes_per_row));
    return {round_up_to_step(std::max({min_left_rows, right, thread_count * left_rows_per_thread})),
            right};
}
