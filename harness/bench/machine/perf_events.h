// The hardware events behind the counter columns of the result file.
#pragma once

#include "harness/common/cpu_generation.h"

#include <cstdint>
#include <span>
#include <vector>

// The counts of events that have the same column are added.
struct PerfEvent {
    const char *column;
    uint32_t type; // `type` and `config` of perf_event_attr
    uint64_t config;
};

// The `type` of an event that this CPU is not known to have.
inline constexpr uint32_t unknown_event_type = UINT32_MAX;

// The events of a whole join. They are Linux's generic ones, whose meaning varies by vendor.
std::span<const PerfEvent> get_hardware_events();

// The events of a phase, which are encoded for `cpu` so that a column has one meaning:
//   phase_l1d_misses  lines filled into the L1 data cache
//   phase_llc_misses  lines that missed the last-level cache, for a load or a prefetch
//   phase_tlb_misses  page-table walks for loads and stores
std::vector<PerfEvent> list_phase_events(tenon_cpu_id cpu);
