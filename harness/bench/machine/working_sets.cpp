#include "harness/bench/machine/working_sets.h"

#include <algorithm>
#include <map>

namespace {

constexpr size_t page_bytes = 4096, huge_page_bytes = 2 << 20;
constexpr size_t min_memory_bytes = 256 << 20;
constexpr size_t unlisted_bytes_per_core = 2 << 20, min_unlisted_bytes = 32 << 20;

constexpr std::pair<const char *, hwloc_obj_type_t> cache_levels[] = {
    {"L1", HWLOC_OBJ_L1CACHE}, {"L2", HWLOC_OBJ_L2CACHE}, {"L3", HWLOC_OBJ_L3CACHE}};

// The caches of one level that a team uses. All sizes are 0 if the level is not listed.
struct CacheUsage {
    size_t total_bytes = 0, smallest_cache_bytes = 0, smallest_share_bytes = 0;
};

CacheUsage get_cache_usage(const Topology &topology, hwloc_obj_type_t level,
                           unsigned thread_count) {
    hwloc_topology_t handle = topology.get_handle();
    std::map<const hwloc_obj *, unsigned> thread_counts;
    for (const unsigned cpu : topology.assign_cpus(Pin::spread, thread_count)) {
        const hwloc_obj *cache = hwloc_get_ancestor_obj_by_type(
            handle, level, hwloc_get_pu_obj_by_os_index(handle, cpu));
        if (cache && cache->attr->cache.size > 0) thread_counts[cache]++;
    }
    if (thread_counts.empty()) return {};
    CacheUsage usage{0, SIZE_MAX, SIZE_MAX};
    for (const auto &[cache, sharing_count] : thread_counts) {
        const size_t bytes = cache->attr->cache.size;
        usage.total_bytes += bytes;
        usage.smallest_cache_bytes = std::min(usage.smallest_cache_bytes, bytes);
        usage.smallest_share_bytes = std::min(usage.smallest_share_bytes, bytes / sharing_count);
    }
    return usage;
}

// Rounds down to whole huge pages if possible, so that no two threads first touch the same one.
size_t round_to_pages(size_t bytes) {
    return bytes - bytes % (bytes >= 4 * huge_page_bytes ? huge_page_bytes : page_bytes);
}

// The set exceeds the level above even if that is as large as a thread's share of this one, as on
// Xeons. It is no larger than necessary, because other virtual machines may share the cache.
size_t choose_cache_bytes(size_t share_bytes, size_t upper_share_bytes) {
    if (upper_share_bytes == 0) return share_bytes / 2;
    return std::min(upper_share_bytes + share_bytes / 2, 8 * upper_share_bytes);
}

size_t estimate_cached_bytes(const Topology &topology, unsigned thread_count) {
    const size_t l2_bytes = get_cache_usage(topology, HWLOC_OBJ_L2CACHE, thread_count).total_bytes;
    const size_t l3_bytes = get_cache_usage(topology, HWLOC_OBJ_L3CACHE, thread_count).total_bytes;
    if (l3_bytes > 0) return std::max(l2_bytes, l3_bytes);
    return l2_bytes + std::max(min_unlisted_bytes,
                               unlisted_bytes_per_core * topology.count_objects(HWLOC_OBJ_CORE));
}

} // namespace

std::vector<WorkingSet> choose_working_sets(const Topology &topology, unsigned thread_count,
                                            size_t available_bytes) {
    const size_t max_bytes_per_thread = available_bytes / 2 / thread_count;
    std::vector<WorkingSet> sets;
    size_t upper_share_bytes = 0;
    for (const auto &[name, level] : cache_levels) {
        const CacheUsage usage = get_cache_usage(topology, level, thread_count);
        if (usage.total_bytes == 0) continue;
        const size_t bytes =
            round_to_pages(choose_cache_bytes(usage.smallest_share_bytes, upper_share_bytes));
        if (bytes > 0 && bytes <= max_bytes_per_thread)
            sets.push_back({name, usage.total_bytes, usage.smallest_cache_bytes, bytes});
        upper_share_bytes = std::max(upper_share_bytes, usage.smallest_share_bytes);
    }
    // Adaptive replacement policies keep part of a cyclic scan, so the set is 8 times the caches.
    const size_t cached_bytes = estimate_cached_bytes(topology, thread_count);
    const size_t bytes = round_to_pages(std::min(
        std::max(min_memory_bytes, 8 * cached_bytes) / thread_count, max_bytes_per_thread));
    if (bytes * thread_count >= 3 * cached_bytes)
        sets.push_back({"memory", SIZE_MAX, SIZE_MAX, bytes});
    return sets;
}

size_t estimate_last_level_bytes(const Topology &topology) {
    return estimate_cached_bytes(topology, topology.count_objects(HWLOC_OBJ_PU));
}
