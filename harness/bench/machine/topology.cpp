#include "harness/bench/machine/topology.h"

#include "datasets/support/team.h"
#include "harness/common/machine.h"

#include <algorithm>
#include <map>
#include <omp.h>
#include <ranges>
#include <system_error>
#include <tenon/context.h>

namespace {

// Returns the CPUs below `object`: child after child, or one from each child in every round.
std::vector<hwloc_obj_t> list_cpus(hwloc_obj_t object, bool round_robin) {
    if (object->type == HWLOC_OBJ_PU) return {object};
    std::multimap<size_t, hwloc_obj_t> by_round;
    for (hwloc_obj_t child = object->first_child; child; child = child->next_sibling)
        for (size_t round = 0; hwloc_obj_t cpu : list_cpus(child, round_robin))
            by_round.emplace(round_robin ? round++ : 0, cpu);
    return by_round | std::views::values | std::ranges::to<std::vector>();
}

void restrict_to_allowed_cpus(hwloc_topology_t topology) {
    std::vector<unsigned> cpus(TENON_MAX_CPUS);
    cpus.resize(tenon_list_allowed_cpus(cpus.data(), cpus.size()));
    if (cpus.empty()) return;
    const Bitmap allowed(hwloc_bitmap_alloc());
    for (const unsigned cpu : cpus) hwloc_bitmap_set(allowed.get(), cpu);
    check_hwloc(hwloc_topology_restrict(topology, allowed.get(), 0), "apply the affinity mask");
}

} // namespace

void check_hwloc(int status, const std::string &action) {
    if (status != 0) throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

Topology::Topology(const char *synthetic, unsigned thread_limit)
    : handle_(nullptr, hwloc_topology_destroy), thread_limit_(thread_limit) {
    check_hwloc(hwloc_topology_init(std::out_ptr(handle_)), "initialize hwloc");
    if (synthetic)
        check_hwloc(hwloc_topology_set_synthetic(get_handle(), synthetic), "parse the topology");
    check_hwloc(hwloc_topology_load(get_handle()), "load the machine's topology");
    if (!synthetic) restrict_to_allowed_cpus(get_handle());
}

const Topology &Topology::get_host() {
    static const Topology host(nullptr, [] {
        omp_set_dynamic(0); // otherwise the system load would decide each team's size
        return tenon_count_granted_threads(tenon_default_threads());
    }());
    return host;
}

unsigned Topology::count_objects(hwloc_obj_type_t type) const {
    return std::max(hwloc_get_nbobjs_by_type(get_handle(), type), 0);
}

uint64_t Topology::get_cache_bytes(hwloc_obj_type_t level) const {
    const hwloc_obj *cache = hwloc_get_obj_by_type(get_handle(), level, 0);
    return cache ? cache->attr->cache.size : 0;
}

unsigned Topology::get_default_thread_count() const {
    const unsigned core_count = count_objects(HWLOC_OBJ_CORE);
    return std::min(core_count ? core_count : count_objects(HWLOC_OBJ_PU), thread_limit_);
}

std::vector<unsigned> Topology::assign_cpus(Pin pin, unsigned thread_count) const {
    if (pin == Pin::none) return {};
    std::multimap<unsigned, unsigned> by_smt_rank;
    for (hwloc_obj_t cpu : list_cpus(hwloc_get_root_obj(get_handle()), pin == Pin::spread))
        by_smt_rank.emplace(cpu->parent->type == HWLOC_OBJ_CORE ? cpu->sibling_rank : 0,
                            cpu->os_index);
    std::vector<unsigned> cpus;
    while (cpus.size() < thread_count)
        for (const auto &[rank, cpu] : by_smt_rank) cpus.push_back(cpu);
    cpus.resize(thread_count);
    return cpus;
}
