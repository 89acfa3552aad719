#include "harness/bench/machine/profile.h"

#include "datasets/support/team.h"
#include "harness/bench/machine/placement.h"
#include "harness/bench/machine/profile_loops.h"
#include "harness/bench/machine/working_sets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <omp.h>
#include <optional>
#include <stdexcept>
#include <sys/mman.h>
#include <tenon/context.h>

namespace {

// Rounds have a fixed duration, so the profile takes the same time on any machine.
constexpr size_t round_count = 5;
constexpr double cache_round_seconds = 0.0025, memory_round_seconds = 0.007;
constexpr double warm_up_seconds = 0.02, compute_round_seconds = 0.015;
// Below this, the difference from the rate of memory is within the noise.
constexpr double min_retained_share = 0.25;

// New pages, huge if the system allows. They bypass the allocator, which would retain them.
class Mapping {
public:
    explicit Mapping(size_t bytes)
        : bytes_(bytes + huge_page_bytes), address_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (is_valid()) madvise(address_, bytes_, MADV_HUGEPAGE);
    }
    ~Mapping() {
        if (is_valid()) munmap(address_, bytes_);
    }
    Mapping(const Mapping &) = delete;
    Mapping &operator=(const Mapping &) = delete;

    bool is_valid() const { return address_ != MAP_FAILED; }
    std::byte *get_aligned_data() const {
        const size_t padding_bytes = -reinterpret_cast<uintptr_t>(address_) % huge_page_bytes;
        return static_cast<std::byte *>(address_) + padding_bytes;
    }

private:
    static constexpr size_t huge_page_bytes = 2 << 20;

    size_t bytes_;
    void *address_;
};

// Runs `loop` on one thread for each state, and returns the total amount of work per second.
double run_round(std::span<LoopState> states, Loop loop, double seconds) {
    double start_time = HUGE_VAL, end_time = -HUGE_VAL;
    size_t amount = 0;
#pragma omp parallel num_threads(states.size()) reduction(min : start_time)                        \
    reduction(max : end_time) reduction(+ : amount)
    {
        LoopState state = states[omp_get_thread_num()]; // a copy avoids false sharing
#pragma omp barrier
        start_time = omp_get_wtime();
        do {
            amount += loop(state);
            end_time = omp_get_wtime();
        } while (end_time < start_time + seconds);
        states[omp_get_thread_num()] = state;
    }
    return double(amount) / (end_time - start_time);
}

// Returns the rate of the fastest of `variants`. Their rounds are interleaved.
Spread measure_rate(std::span<LoopState> states, std::span<const Loop> variants,
                    double round_seconds) {
    std::vector<std::array<double, round_count>> rates(variants.size());
    for (size_t round = 0; round < round_count; round++)
        for (size_t variant = 0; variant < variants.size(); variant++)
            rates[variant][round] = run_round(states, variants[variant], round_seconds);
    Spread fastest{};
    for (auto &rounds : rates) {
        std::ranges::sort(rounds);
        if (rounds[round_count / 2] > fastest.median)
            fastest = {rounds[round_count / 2], rounds.front(), rounds.back()};
    }
    return fastest;
}

Spread measure_latency(std::span<LoopState> states, double round_seconds) {
#pragma omp parallel num_threads(states.size())
    link_cache_lines(states[omp_get_thread_num()]);
    const Spread rate = measure_rate(states, std::array{follow_links}, round_seconds);
    const auto thread_count = double(states.size());
    return {thread_count / rate.median, thread_count / rate.max, thread_count / rate.min};
}

// The first touch takes the page faults, and places the pages on the thread's NUMA node.
std::vector<LoopState> touch_buffers(const Mapping &mapping, size_t bytes_per_thread,
                                     unsigned thread_count) {
    std::vector<LoopState> states(thread_count);
#pragma omp parallel num_threads(thread_count)
    {
        const int thread = omp_get_thread_num();
        std::byte *data = mapping.get_aligned_data() + thread * bytes_per_thread;
        std::memset(data, 1, bytes_per_thread);
        states[thread].buffer = {data, bytes_per_thread};
    }
    return states;
}

std::optional<LevelProfile> measure_level(const WorkingSet &set, unsigned thread_count) {
    const Mapping mapping(set.bytes_per_thread * thread_count);
    if (!mapping.is_valid()) return {};
    std::vector<LoopState> states = touch_buffers(mapping, set.bytes_per_thread, thread_count);
    const LoopVariants loops = list_loop_variants(set.is_memory());
    const double seconds = set.is_memory() ? memory_round_seconds : cache_round_seconds;
    // A cache with an adaptive replacement policy needs many passes to retain a new working set.
    run_round(states, loops.copy.front(), warm_up_seconds);
    return LevelProfile{.name = set.level_name,
                        .capacity_bytes = set.capacity_bytes,
                        .shared_capacity_bytes = set.shared_capacity_bytes,
                        .read_bandwidth = measure_rate(states, loops.read, seconds),
                        .write_bandwidth = measure_rate(states, loops.write, seconds),
                        .copy_bandwidth = measure_rate(states, loops.copy, seconds),
                        .random_access_rate = measure_rate(states, loops.random_read, seconds),
                        .access_latency = measure_latency(states, seconds)};
}

// A virtual machine shares its last-level cache with other tenants, and keeps only a part. So read
// a working set of the cache's nominal size: at most memory's rate of those reads can be misses.
void measure_effective_capacity(LevelProfile &cache, const LevelProfile &memory,
                                unsigned thread_count) {
    const size_t bytes_per_thread = std::bit_floor(cache.capacity_bytes / thread_count);
    const Mapping mapping(bytes_per_thread * thread_count);
    if (!mapping.is_valid()) return;
    std::vector<LoopState> states = touch_buffers(mapping, bytes_per_thread, thread_count);
    const std::vector<Loop> loops = list_loop_variants(true).random_read;
    run_round(states, loops.front(), 2 * warm_up_seconds);
    const double miss_share =
        memory.random_access_rate.median / measure_rate(states, loops, memory_round_seconds).max;
    const double retained_share = std::max(1 - miss_share, min_retained_share);
    cache.capacity_bytes = size_t(retained_share * double(cache.capacity_bytes));
    cache.shared_capacity_bytes = size_t(retained_share * double(cache.shared_capacity_bytes));
}

struct TeamResult {
    TeamProfile profile;
    double compute_rate;
};

TeamResult measure_team(unsigned thread_count) {
    std::optional<Placement> placement;
    try {
        placement.emplace(Pin::spread, Numa::local, thread_count);
    } catch (const std::runtime_error &) { // a system that forbids pinning can run with --pin none
        placement.emplace(Pin::none, Numa::local, thread_count);
    }
    // The compute loop comes first, so that idle cores reach their clock speed.
    std::vector<LoopState> states(thread_count);
    const Spread compute_rate =
        measure_rate(states, std::array{run_compute_loop}, compute_round_seconds);
    TeamProfile profile{thread_count, {}};
    for (const WorkingSet &set :
         choose_working_sets(Topology::get_host(), thread_count, tenon_available_memory()))
        if (const std::optional<LevelProfile> level = measure_level(set, thread_count))
            profile.levels.push_back(*level);
    if (profile.find_memory() && profile.levels.size() > 1)
        measure_effective_capacity(profile.levels.end()[-2], profile.levels.back(), thread_count);
    return {profile, compute_rate.median};
}

MachineProfile measure_machine() {
    const unsigned default_count = Topology::get_host().get_default_thread_count();
    const TeamResult one = measure_team(1);
    const unsigned thread_count = tenon_count_granted_threads(default_count);
    const TeamResult all = thread_count > 1 ? measure_team(thread_count) : one;
    return {one.profile, all.profile, all.compute_rate / one.compute_rate};
}

} // namespace

const MachineProfile &get_machine_profile() {
    static const MachineProfile profile = measure_machine();
    return profile;
}
