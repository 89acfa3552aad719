// The hardware topology, from hwloc, and the assignment of threads to CPUs.
#pragma once

#include <cstdint>
#include <hwloc.h>
#include <memory>
#include <string>
#include <vector>

// Both pinning policies give every core one thread before any core gets a second. `compact` fills
// one socket after another; `spread` goes round-robin over sockets, NUMA nodes and caches.
enum class Pin { compact, spread, none };

// The part of a machine that this process may use.
class Topology {
public:
    // The first call reads the affinity mask, so it must precede any Placement.
    static const Topology &get_host();

    // Loads an hwloc synthetic description, such as "package:2 core:8 pu:2". Null is the host.
    Topology(const char *synthetic, unsigned thread_limit);

    unsigned count_objects(hwloc_obj_type_t type) const;
    uint64_t get_cache_bytes(hwloc_obj_type_t level) const; // of one cache; 0 if unknown
    hwloc_topology_t get_handle() const { return handle_.get(); }

    // Returns the number of physical cores, capped at the thread limit.
    unsigned get_default_thread_count() const;

    // Returns the operating system's CPU number for each thread; empty for Pin::none.
    std::vector<unsigned> assign_cpus(Pin pin, unsigned thread_count) const;

private:
    std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> handle_;
    unsigned thread_limit_;
};

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype([](auto *set) { hwloc_bitmap_free(set); })>;

// Throws "cannot <action>", with the description of errno, unless `status` is 0.
void check_hwloc(int status, const std::string &action);
