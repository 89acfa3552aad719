// Replaces the machine's microbenchmarks, which would add seconds to every run in the tests.
#include "harness/bench/machine/profile.h"

#include <cstdint>

namespace {

Spread make_spread(double median) {
    return {median, median / 2, median * 2};
}

LevelProfile make_level(const char *name, size_t capacity_bytes, double speedup) {
    const Spread bandwidth = make_spread(1e9 * speedup), rate = make_spread(1e6 * speedup);
    return {name,      capacity_bytes, capacity_bytes, bandwidth,
            bandwidth, bandwidth,      rate,           make_spread(1e-6 / speedup)};
}

TeamProfile make_team(unsigned thread_count) {
    return {thread_count,
            {make_level("L1", 32 << 10, 8), make_level("L2", 1 << 20, 4),
             make_level("L3", 32 << 20, 2), make_level("memory", SIZE_MAX, 1)}};
}

} // namespace

const MachineProfile &get_machine_profile() {
    static const MachineProfile profile{make_team(1), make_team(2), 1};
    return profile;
}
