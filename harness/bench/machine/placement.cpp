// Binds threads and memory through hwloc.
#include "harness/bench/machine/placement.h"

#include "datasets/support/team.h"

#include <algorithm>
#include <omp.h>

namespace {

constexpr const char *interleave_action = "interleave (try --numa local)";

// With one node a memory policy has no effect, and containers often forbid setting one.
bool has_multiple_nodes() {
    return Topology::get_host().count_objects(HWLOC_OBJ_NUMANODE) > 1;
}

int pin_thread(hwloc_topology_t topology, unsigned cpu) {
    const Bitmap set(hwloc_bitmap_alloc());
    hwloc_bitmap_only(set.get(), cpu);
    return hwloc_set_cpubind(topology, set.get(), HWLOC_CPUBIND_THREAD);
}

int set_thread_memory_policy(hwloc_topology_t topology, hwloc_membind_policy_t policy) {
    return hwloc_set_membind(topology, hwloc_topology_get_topology_nodeset(topology), policy,
                             HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

} // namespace

Placement::Placement(Pin pin, Numa numa, unsigned thread_count)
    : topology_(Topology::get_host().get_handle()), is_pinned_(pin != Pin::none),
      is_interleaved_(numa == Numa::interleave && has_multiple_nodes()),
      thread_count_(int(thread_count)), previous_thread_count_(omp_get_max_threads()) {
    const std::vector<unsigned> cpus = Topology::get_host().assign_cpus(pin, thread_count);
    omp_set_num_threads(thread_count_);
    tenon_set_team_size(thread_count);
    int pin_error = 0, numa_error = 0;
#pragma omp parallel reduction(max : pin_error, numa_error)
    {
        if (is_pinned_ && pin_thread(topology_, cpus[omp_get_thread_num()]) != 0) pin_error = errno;
        if (is_interleaved_ && set_thread_memory_policy(topology_, HWLOC_MEMBIND_INTERLEAVE) != 0)
            numa_error = errno;
    }
    if (!pin_error && !numa_error) return;
    restore_defaults();
    errno = pin_error ? pin_error : numa_error;
    check_hwloc(errno, pin_error ? "pin threads (try --pin none)" : interleave_action);
}

void Placement::restore_defaults() const noexcept {
    hwloc_const_cpuset_t all_cpus = hwloc_topology_get_topology_cpuset(topology_);
#pragma omp parallel num_threads(thread_count_)
    {
        if (is_pinned_) hwloc_set_cpubind(topology_, all_cpus, HWLOC_CPUBIND_THREAD);
        if (is_interleaved_) set_thread_memory_policy(topology_, HWLOC_MEMBIND_DEFAULT);
    }
    omp_set_num_threads(previous_thread_count_);
    tenon_set_team_size(0);
}

// Linux migrates only pages outside a policy's nodes, so interleaving over all nodes would move
// none. Instead, each stripe is bound to one node, which migrates it, and then unbound.
void interleave_memory(const void *memory, size_t bytes) {
    if (!has_multiple_nodes() || bytes == 0) return;
    constexpr uintptr_t stripe_bytes = 2 << 20; // a huge page
    hwloc_topology_t topology = Topology::get_host().get_handle();
    const unsigned node_count = Topology::get_host().count_objects(HWLOC_OBJ_NUMANODE);
    const char *stripe = static_cast<const char *>(memory);
    for (const char *end = stripe + bytes; stripe < end;) {
        const auto address = reinterpret_cast<uintptr_t>(stripe);
        const size_t size = std::min<size_t>(stripe_bytes - address % stripe_bytes, end - stripe);
        const hwloc_obj *node = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE,
                                                      address / stripe_bytes % node_count);
        check_hwloc(hwloc_set_area_membind(topology, stripe, size, node->nodeset,
                                           HWLOC_MEMBIND_BIND,
                                           HWLOC_MEMBIND_MIGRATE | HWLOC_MEMBIND_BYNODESET),
                    interleave_action);
        hwloc_set_area_membind(topology, stripe, size, node->nodeset, HWLOC_MEMBIND_DEFAULT,
                               HWLOC_MEMBIND_BYNODESET);
        stripe += size;
    }
}
