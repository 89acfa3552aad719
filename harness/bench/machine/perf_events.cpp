#include "harness/bench/machine/perf_events.h"

#include <linux/perf_event.h>

namespace {

// Raw encodings. AMD's are the unit mask, then the event number.
constexpr uint64_t amd_any_fills_from_dram = 0x4844; // ls_any_fills_from_sys.dram_io_all
constexpr uint64_t amd_l2_dtlb_misses = 0xf045;      // ls_l1_d_tlb_miss.all_l2_miss
constexpr uint64_t arm_ll_cache_miss_rd = 0x37, arm_dtlb_walk = 0x34;
constexpr unsigned amd_zen_family = 0x17, amd_zen3_family = 0x19;

constexpr PerfEvent make_miss_event(const char *column, uint64_t cache, uint64_t operation) {
    return {column, PERF_TYPE_HW_CACHE,
            cache | operation << 8 | uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16};
}

// The generic event counts L2 misses on AMD, and L1 misses on Arm.
PerfEvent choose_llc_event(tenon_cpu_id cpu) {
    const char *column = "phase_llc_misses";
    if (cpu.vendor == TENON_CPU_INTEL)
        return {column, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES};
    if (cpu.vendor == TENON_CPU_AMD && cpu.family >= amd_zen3_family)
        return {column, PERF_TYPE_RAW, amd_any_fills_from_dram};
    if (cpu.vendor == TENON_CPU_ARM) return {column, PERF_TYPE_RAW, arm_ll_cache_miss_rd};
    return {column, unknown_event_type, 0};
}

// The generic event counts only loads on Intel, and first-level TLB misses on Arm.
std::vector<PerfEvent> choose_tlb_events(tenon_cpu_id cpu) {
    const char *column = "phase_tlb_misses";
    if (cpu.vendor == TENON_CPU_INTEL)
        return {make_miss_event(column, PERF_COUNT_HW_CACHE_DTLB, PERF_COUNT_HW_CACHE_OP_READ),
                make_miss_event(column, PERF_COUNT_HW_CACHE_DTLB, PERF_COUNT_HW_CACHE_OP_WRITE)};
    if (cpu.vendor == TENON_CPU_AMD && cpu.family >= amd_zen_family)
        return {{column, PERF_TYPE_RAW, amd_l2_dtlb_misses}};
    if (cpu.vendor == TENON_CPU_ARM) return {{column, PERF_TYPE_RAW, arm_dtlb_walk}};
    return {{column, unknown_event_type, 0}};
}

} // namespace

std::span<const PerfEvent> get_hardware_events() {
    static constexpr PerfEvent events[] = {
        {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        {"cache_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
        make_miss_event("tlb_misses", PERF_COUNT_HW_CACHE_DTLB, PERF_COUNT_HW_CACHE_OP_READ)};
    return events;
}

std::vector<PerfEvent> list_phase_events(tenon_cpu_id cpu) {
    std::vector<PerfEvent> events = {
        {"phase_cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"phase_instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
        make_miss_event("phase_l1d_misses", PERF_COUNT_HW_CACHE_L1D, PERF_COUNT_HW_CACHE_OP_READ),
        choose_llc_event(cpu)};
    events.append_range(choose_tlb_events(cpu));
    return events;
}
