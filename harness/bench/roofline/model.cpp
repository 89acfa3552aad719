// Each level bounds the time on its own: whatever the smaller levels cannot hold passes through it.
// Levels work concurrently, so the bound is the maximum of their times and not the sum.
#include "harness/bench/roofline/model.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr double cache_line_bytes = 64;
// Threads beyond the profiled count can add at most the second hardware thread of each core.
constexpr double max_oversubscription_speedup = 2;

// Returns the share of `bytes` that a cache of `capacity_bytes` cannot hold.
double get_uncached_share(double bytes, double capacity_bytes) {
    return bytes > capacity_bytes ? 1 - capacity_bytes / bytes : 0;
}

// An access misses if its key is not a recent one, and no other key has loaded its cache line.
double get_miss_share(const tenon_accesses &accesses, const Roof &cache,
                      const AccessPattern &pattern) {
    const auto bytes = double(accesses.working_set_bytes);
    const double uncached_share =
        get_uncached_share(bytes, accesses.is_shared ? cache.shared_bytes : cache.bytes_per_thread);
    if (uncached_share == 0) return 0;
    const double line_count =
        (accesses.is_shared ? bytes : std::max(bytes, pattern.table_bytes)) / cache_line_bytes;
    // n keys at random addresses leave a share of exp(-n / line_count) of the lines untouched.
    const double cached_key_count = -line_count * std::log(uncached_share);
    double new_key_share = 1;
    for (const KeyReuse *side : pattern.sides)
        new_key_share = std::min(new_key_share, side->get_new_key_share(cached_key_count));
    return uncached_share * new_key_share;
}

// A copy's bandwidth limits only the bytes that are both read and written.
double compute_transfer_seconds(const Roof &roof, double read_bytes, double written_bytes) {
    const double max_bandwidth =
        std::max({roof.read_bandwidth, roof.write_bandwidth, roof.copy_bandwidth});
    return std::max({read_bytes / roof.read_bandwidth, written_bytes / roof.write_bandwidth,
                     2 * std::min(read_bytes, written_bytes) / roof.copy_bandwidth,
                     (read_bytes + written_bytes) / max_bandwidth});
}

} // namespace

std::vector<Roof> compute_roofs(const MachineProfile &profile, unsigned thread_count) {
    const double oversubscription = std::clamp(
        double(thread_count) / profile.all_threads.thread_count, 1.0, max_oversubscription_speedup);
    // A team gets no more than each of its threads would alone, and no more than all threads get.
    const auto scale = [&](double one, double all) {
        if (thread_count >= profile.all_threads.thread_count) return std::max(one, all);
        return std::clamp(all, one, one * thread_count);
    };
    std::vector<Roof> roofs;
    double total_bytes = 0, shared_bytes = 0;
    for (const LevelProfile &all : profile.all_threads.levels) {
        const auto one =
            std::ranges::find(profile.one_thread.levels, all.name, &LevelProfile::name);
        if (one == profile.one_thread.levels.end()) continue;
        // The fastest round is the limit. Interference can only have slowed the others.
        const auto get_rate = [&](Spread LevelProfile::*rate) {
            return oversubscription * scale((*one.*rate).max, (all.*rate).max);
        };
        total_bytes += scale(double(one->capacity_bytes), double(all.capacity_bytes));
        shared_bytes += double(std::max(one->shared_capacity_bytes, all.shared_capacity_bytes));
        roofs.push_back(
            {total_bytes, total_bytes / std::min(thread_count, profile.all_threads.thread_count),
             shared_bytes, get_rate(&LevelProfile::read_bandwidth),
             get_rate(&LevelProfile::write_bandwidth), get_rate(&LevelProfile::copy_bandwidth),
             get_rate(&LevelProfile::random_access_rate)});
    }
    return roofs;
}

double compute_streaming_seconds(std::span<const Roof> roofs, const tenon_traffic &traffic,
                                 double footprint_bytes) {
    double seconds = 0, cached_bytes = 0;
    // An earlier phase or join may have left the caches full of exactly this data.
    const auto get_uncached_bytes = [&](uint64_t bytes) {
        return double(bytes) *
               get_uncached_share(std::min(double(bytes), footprint_bytes), cached_bytes);
    };
    for (const Roof &roof : roofs) {
        seconds =
            std::max(seconds, compute_transfer_seconds(roof, get_uncached_bytes(traffic.read_bytes),
                                                       get_uncached_bytes(traffic.written_bytes)));
        cached_bytes = roof.total_bytes;
    }
    return seconds;
}

double compute_random_access_seconds(std::span<const Roof> roofs, const tenon_traffic &traffic,
                                     const AccessPattern &pattern) {
    double seconds = 0;
    for (size_t level = 0; level < roofs.size(); level++) {
        double access_count = 0;
        for (const tenon_accesses &accesses : traffic.random_accesses)
            access_count += double(accesses.count) *
                            (level ? get_miss_share(accesses, roofs[level - 1], pattern) : 1);
        seconds = std::max(seconds, access_count / roofs[level].random_access_rate);
    }
    return seconds;
}
