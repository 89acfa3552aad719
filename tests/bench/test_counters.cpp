// Event counters and the energy meter. Page faults substitute for hardware events, which virtual
// machines seldom have.
#include "harness/bench/machine/energy.h"
#include "harness/bench/machine/phase_counters.h"

#include <csetjmp>
#include <cstdarg>
#include <fstream>
#include <linux/perf_event.h>
#include <omp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

namespace {

using Reasons = std::set<std::string>;

constexpr PerfEvent make_fault_event(const char *column) {
    return {column, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS};
}

constexpr PerfEvent fault_events[] = {make_fault_event("faults")};

void touch_pages(size_t page_count) {
    const size_t page_bytes = getpagesize();
    for (size_t i = 0; i < page_count; i++) {
        void *memory = mmap(nullptr, page_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *static_cast<volatile char *>(memory) = 1;
        munmap(memory, page_bytes);
    }
}

// Each thread touches 200 pages while the counters run, and 200 after they stop.
EventCounts count_events(unsigned thread_count, std::span<const PerfEvent> events) {
    const PerfCounters counters(thread_count, events);
    counters.start();
#pragma omp parallel num_threads(thread_count)
    touch_pages(200);
    counters.stop();
#pragma omp parallel num_threads(thread_count)
    touch_pages(200);
    return counters.read_counts();
}

bool are_counters_allowed() {
    const EventCounts counts = count_events(1, fault_events);
    for (const std::string &reason : counts.failure_reasons) print_message("%s\n", reason.c_str());
    return counts.failure_reasons.empty();
}

void test_count_is_the_total_of_the_team_and_of_the_columns_events(void **) {
    if (!are_counters_allowed()) return;
    const PerfEvent events[] = {make_fault_event("once"), make_fault_event("twice"),
                                make_fault_event("twice")};
    const EventCounts counts = count_events(2, events);
    assert_in_range(size_t(counts.by_column.at("once")), 400, 500);
    assert_in_range(size_t(counts.by_column.at("twice")), 800, 1000);
}

void test_unavailable_event_has_a_reason_and_no_count(void **) {
    if (!are_counters_allowed()) return;
    const PerfEvent events[] = {make_fault_event("faults"),
                                make_fault_event("partial"),
                                {"partial", PERF_TYPE_SOFTWARE, 9999}};
    const EventCounts counts = count_events(2, events);
    assert_int_equal(counts.by_column.size(), 1);
    assert_true(counts.failure_reasons == Reasons{"this CPU has no known event for partial"});
    assert_true(count_events(2, std::span(events).last(1)).failure_reasons ==
                Reasons{"the system exposes no PMU"});
}

void test_multiplexed_count_is_scaled(void **) {
    if (!are_counters_allowed()) return;
    const PerfCounters counters(1, fault_events);
    const CounterReading multiplexed[] = {{100, 40, 10}}, unscheduled[] = {{0, 40, 0}};
    assert_int_equal(size_t(counters.convert_readings(multiplexed).by_column.at("faults")), 400);
    assert_true(counters.convert_readings(unscheduled).failure_reasons ==
                Reasons{"no hardware counter was free for faults"});
}

void test_events_are_attributed_to_their_phase(void **) {
    if (!are_counters_allowed()) return;
    PhaseCounters counters(2, fault_events);
#pragma omp parallel num_threads(2)
    for (const tenon_phase phase : {TENON_PHASE_BUILD, TENON_PHASE_PROBE, TENON_PHASE_PROBE}) {
        PhaseCounters::record_phase_change(&counters, omp_get_thread_num(), phase, true);
        touch_pages(200);
        PhaseCounters::record_phase_change(&counters, omp_get_thread_num(), phase, false);
        touch_pages(200);
    }
    const PhaseCounts counts = counters.sum_counts();
    assert_int_equal(counts.size(), 2);
    assert_in_range(size_t(counts.at(TENON_PHASE_BUILD).by_column.at("faults")), 400, 500);
    assert_in_range(size_t(counts.at(TENON_PHASE_PROBE).by_column.at("faults")), 800, 1000);
}

// This test runs last, because a process cannot raise its hard limit again.
void test_descriptor_limit_is_raised_and_then_reported(void **) {
    if (!are_counters_allowed()) return;
    const rlimit limit{.rlim_cur = 32, .rlim_max = 600};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    const PerfEvent events[] = {make_fault_event("first"), make_fault_event("second"),
                                make_fault_event("third")};
    const EventCounts counts = count_events(256, events);
    assert_true(counts.by_column.contains("first") && counts.by_column.contains("second"));
    assert_false(counts.by_column.contains("third"));
    assert_true(
        counts.failure_reasons ==
        Reasons{"too few file descriptors for the counters of 256 threads: raise ulimit -Hn"});
}

void test_llc_event_depends_on_the_cpu(void **) {
    const auto get_llc_event = [](tenon_cpu_vendor vendor, unsigned family) {
        const PerfEvent event = list_phase_events({vendor, family, 0, 0}).at(3);
        assert_string_equal(event.column, "phase_llc_misses");
        return event;
    };
    assert_int_equal(get_llc_event(TENON_CPU_INTEL, 6).type, PERF_TYPE_HARDWARE);
    assert_int_equal(get_llc_event(TENON_CPU_AMD, 0x19).config, 0x4844);
    assert_int_equal(get_llc_event(TENON_CPU_ARM, 0x41).config, 0x37);
    assert_int_equal(get_llc_event(TENON_CPU_AMD, 0x17).type, unknown_event_type);
}

void write_zone(const std::filesystem::path &directory, const char *name, uint64_t microjoules) {
    create_directories(directory);
    std::ofstream(directory / "name") << name << '\n';
    std::ofstream(directory / "energy_uj") << microjoules << '\n';
    std::ofstream(directory / "max_energy_range_uj") << 10'000'000 << '\n';
}

void test_energy_is_the_sum_of_the_packages(void **) {
    const auto root =
        std::filesystem::temp_directory_path() / ("tenon-powercap-" + std::to_string(getpid()));
    assert_true(EnergyMeter(root).read_joules().error() == "powercap lists no CPU package");
    const auto write_zones = [&](uint64_t first_microjoules, uint64_t second_microjoules) {
        write_zone(root / "intel-rapl:0", "package-0", first_microjoules);
        write_zone(root / "intel-rapl:0:0", "core", first_microjoules);
        write_zone(root / "intel-rapl-mmio:0", "package-0", first_microjoules);
        write_zone(root / "intel-rapl:1", "package-1", second_microjoules);
        write_zone(root / "intel-rapl:2", "psys", first_microjoules);
    };
    write_zones(1'000'000, 9'000'000);
    const EnergyMeter meter(root);
    write_zones(3'000'000, 500'000); // the second package wraps around
    assert_float_equal(meter.read_joules().value(), 3.5, 1e-6);
    remove(root / "intel-rapl:1" / "energy_uj");
    assert_true(meter.read_joules().error().contains("not readable"));
    remove_all(root);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(test_count_is_the_total_of_the_team_and_of_the_columns_events),
        cmocka_unit_test(test_unavailable_event_has_a_reason_and_no_count),
        cmocka_unit_test(test_multiplexed_count_is_scaled),
        cmocka_unit_test(test_events_are_attributed_to_their_phase),
        cmocka_unit_test(test_llc_event_depends_on_the_cpu),
        cmocka_unit_test(test_energy_is_the_sum_of_the_packages),
        cmocka_unit_test(test_descriptor_limit_is_raised_and_then_reported)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
