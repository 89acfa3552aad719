// The machine's profile and label, and placement and sizes on synthetic and real topologies.
#include "harness/bench/machine/placement.h"
#include "harness/bench/machine/profile.h"
#include "harness/bench/machine/profile_loops.h"
#include "harness/bench/machine/size_ladder.h"
#include "harness/bench/machine/working_sets.h"
#include "harness/common/machine.h"

#include <csetjmp>
#include <cstdarg>
#include <cstring>
#include <omp.h>
#include <sched.h>
#include <set>
#include <sys/mman.h>
#include <tenon/context.h>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

namespace {

using Cpus = std::vector<unsigned>;

const char *const two_sockets = "package:2 [numa] l3:1(size=1048576) core:2 pu:2";

void test_default_is_one_thread_per_core_up_to_limit(void **) {
    const Topology server(two_sockets, 8);
    assert_int_equal(server.get_default_thread_count(), 4);
    assert_int_equal(server.count_objects(HWLOC_OBJ_NUMANODE), 2);
    assert_int_equal(server.get_cache_bytes(HWLOC_OBJ_L3CACHE), 1048576);
    assert_int_equal(Topology(two_sockets, 3).get_default_thread_count(), 3);
    assert_in_range(Topology::get_host().get_default_thread_count(), 1, tenon_default_threads());
}

void test_cores_are_assigned_before_smt_siblings(void **) {
    const Topology server(two_sockets, 8);
    assert_true(server.assign_cpus(Pin::compact, 10) == Cpus({0, 2, 4, 6, 1, 3, 5, 7, 0, 2}));
    assert_true(server.assign_cpus(Pin::spread, 8) == Cpus({0, 4, 2, 6, 1, 5, 3, 7}));
    assert_true(server.assign_cpus(Pin::none, 8).empty());
}

void test_assigned_cpus_are_os_indices(void **) {
    const Topology server("package:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)", 8);
    assert_true(server.assign_cpus(Pin::compact, 4) == Cpus({0, 2, 1, 3}));
    assert_true(server.assign_cpus(Pin::spread, 4) == Cpus({0, 1, 2, 3}));
}

void test_spread_alternates_sockets_then_caches(void **) {
    const Topology server("package:2 l3:2 core:2 pu:1", 8);
    assert_true(server.assign_cpus(Pin::spread, 4) == Cpus({0, 4, 2, 6}));
}

std::vector<Cpus> get_team_affinities(unsigned thread_count) {
    std::vector<Cpus> team(thread_count);
#pragma omp parallel num_threads(thread_count)
    {
        cpu_set_t set;
        sched_getaffinity(0, sizeof set, &set);
        for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &set)) team[omp_get_thread_num()].push_back(cpu);
    }
    return team;
}

void test_placement_pins_and_unpins_the_team(void **) {
    const std::vector<Cpus> before = get_team_affinities(3);
    const int previous_thread_count = omp_get_max_threads();
    {
        const Placement placement(Pin::compact, Numa::local, 3);
        const Cpus cpus = Topology::get_host().assign_cpus(Pin::compact, 3);
        assert_true(get_team_affinities(3) == std::vector<Cpus>({{cpus[0]}, {cpus[1]}, {cpus[2]}}));
        assert_int_equal(omp_get_max_threads(), 3);
    }
    assert_true(get_team_affinities(3) == before);
    assert_int_equal(omp_get_max_threads(), previous_thread_count);
}

void test_machine_profile_is_complete(void **) {
    const tenon_machine_description machine = tenon_describe_machine();
    assert_in_range(machine.core_count, 1, machine.cpu_count);
    assert_non_null(strstr(machine.label, " core"));
    assert_null(strpbrk(machine.huge_pages, "[ ]"));
    const MachineProfile &profile = get_machine_profile();
    assert_true(profile.compute_scaling > 0);
    for (const TeamProfile &team : {profile.one_thread, profile.all_threads}) {
        assert_non_null(team.find_memory());
        for (const LevelProfile &level : team.levels)
            for (const auto &[median, min, max] :
                 {level.read_bandwidth, level.write_bandwidth, level.copy_bandwidth,
                  level.random_access_rate, level.access_latency})
                assert_true(0 < min && min <= median && median <= max);
    }
}

constexpr size_t kibibyte = 1 << 10, mebibyte = 1 << 20, gibibyte = 1 << 30;

const char *const epyc_256_cores = "package:2 [numa] l3:16(size=33554432) l2:8(size=1048576) "
                                   "l1d:1(size=32768) core:1 pu:2";

void assert_working_sets(const Topology &topology, unsigned thread_count, size_t available_bytes,
                         const std::vector<size_t> &expected_bytes_per_thread) {
    const auto sets = choose_working_sets(topology, thread_count, available_bytes);
    assert_int_equal(sets.size(), expected_bytes_per_thread.size());
    for (size_t level = 0; level < sets.size(); level++)
        assert_int_equal(sets[level].bytes_per_thread, expected_bytes_per_thread[level]);
}

void test_working_sets_follow_each_threads_cache_share(void **) {
    const Topology server(epyc_256_cores, 512);
    assert_working_sets(server, 1, 512 * gibibyte,
                        {16 * kibibyte, 256 * kibibyte, 8 * mebibyte, 256 * mebibyte});
    assert_working_sets(server, 256, 512 * gibibyte,
                        {16 * kibibyte, 256 * kibibyte, 3 * mebibyte, 32 * mebibyte});
    const WorkingSet l3 = choose_working_sets(server, 256, 512 * gibibyte)[2];
    assert_int_equal(l3.capacity_bytes, gibibyte);
    assert_int_equal(l3.shared_capacity_bytes, 32 * mebibyte);
}

void test_working_sets_fit_available_memory(void **) {
    const Topology server(epyc_256_cores, 512);
    assert_working_sets(server, 256, 8 * gibibyte,
                        {16 * kibibyte, 256 * kibibyte, 3 * mebibyte, 16 * mebibyte});
    assert_working_sets(server, 256, gibibyte, {16 * kibibyte, 256 * kibibyte});
    assert_working_sets(server, 256, 0, {});
}

void test_memory_working_set_exceeds_unlisted_caches(void **) {
    const Topology no_l3("package:1 l2:192(size=2097152) l1d:1(size=65536) core:1 pu:1", 192);
    assert_working_sets(no_l3, 192, 512 * gibibyte, {32 * kibibyte, 512 * kibibyte, 32 * mebibyte});
    assert_working_sets(Topology("core:4 pu:1", 4), 4, 8 * gibibyte, {64 * mebibyte});
}

void test_links_form_one_cycle_through_all_cache_lines(void **) {
    alignas(4096) static std::byte buffer[3 * 4096];
    LoopState state{.buffer = buffer};
    link_cache_lines(state);
    std::set<const void *> visited;
    for (const void *link = state.next_link; visited.insert(link).second;)
        link = *static_cast<const void *const *>(link);
    assert_int_equal(visited.size(), sizeof buffer / 64);
}

void assert_large_row_counts(const char *synthetic, uint64_t left, uint64_t right) {
    const LargeRowCounts counts = choose_large_row_counts(Topology(synthetic, 1024));
    assert_int_equal(counts.left, left);
    assert_int_equal(counts.right, right);
}

void test_large_row_counts_grow_with_cores_and_caches(void **) {
    assert_large_row_counts("l3:1(size=33554432) core:2 pu:1", 32'000'000, 8'000'000);
    assert_large_row_counts("l3:1(size=503316480) core:2 pu:2", 32'000'000, 8'000'000);
    assert_large_row_counts("l3:1(size=33554432) l2:64(size=1048576) core:1 pu:1", 128'000'000,
                            32'000'000);
    assert_large_row_counts("l3:8(size=33554432) core:8 pu:2", 128'000'000, 128'000'000);
    assert_large_row_counts("l2:192(size=2097152) core:1 pu:1", 512'000'000, 512'000'000);
    assert_large_row_counts(epyc_256_cores, 512'000'000, 512'000'000);
    assert_large_row_counts("l3:64(size=100663296) core:8 pu:1", 512'000'000, 512'000'000);
}

tenon_machine_description parse_cpuinfo(std::string_view cpuinfo) {
    const int file = memfd_create("cpuinfo", 0);
    assert_int_equal(write(file, cpuinfo.data(), cpuinfo.size()), cpuinfo.size());
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    tenon_machine_description machine{};
    tenon_read_cpu_name(path.c_str(), machine.cpu);
    machine.cpu_id = tenon_read_cpu_id(path.c_str());
    close(file);
    return machine;
}

void assert_cpu_name(std::string_view cpuinfo, const char *expected) {
    const tenon_machine_description machine = parse_cpuinfo(cpuinfo);
    assert_string_equal(machine.cpu, expected);
}

void assert_label(std::string_view cpuinfo, unsigned core_count, unsigned cpu_count,
                  const char *expected) {
    tenon_machine_description machine = parse_cpuinfo(cpuinfo);
    machine.core_count = core_count;
    machine.cpu_count = cpu_count;
    tenon_format_machine_label(&machine);
    assert_string_equal(machine.label, expected);
}

void test_label_names_generation_and_core_count(void **) {
    const std::string amd = "vendor_id\t: AuthenticAMD\nmodel name\t: EPYC\ncpu family\t: 25\n";
    assert_label(amd + "model\t\t: 1\n", 2, 2, "EPYC (Zen 3, 2 cores)");
    assert_label(amd + "model\t\t: 17\n", 1, 2, "EPYC (Zen 4, 1 core, 2 threads)");
    const std::string intel = "vendor_id\t: GenuineIntel\nmodel name\t: Xeon\ncpu family\t: 6\n";
    assert_label(intel + "model\t\t: 143\n", 4, 4, "Xeon (Sapphire Rapids, 4 cores)");
    assert_label(intel + "model\t\t: 85\nstepping\t: 7\n", 4, 4, "Xeon (Cascade Lake, 4 cores)");
    assert_label(intel + "model\t\t: 1\n", 4, 4, "Xeon (4 cores)");
    assert_label("CPU implementer\t: 0x41\nCPU part\t: 0xd40\n", 64, 64, "Neoverse V1 (64 cores)");
}

void test_cpu_name_is_model_or_part_number(void **) {
    assert_cpu_name("model name\t: Intel(R) Xeon(R) CPU E5  @ 2.20GHz\n", "Intel Xeon E5");
    assert_cpu_name("CPU implementer\t: 0x41\nCPU part\t: 0xd40\n",
                    "Arm implementer 0x41 part 0xd40");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {cmocka_unit_test(test_default_is_one_thread_per_core_up_to_limit),
                                cmocka_unit_test(test_cores_are_assigned_before_smt_siblings),
                                cmocka_unit_test(test_assigned_cpus_are_os_indices),
                                cmocka_unit_test(test_spread_alternates_sockets_then_caches),
                                cmocka_unit_test(test_placement_pins_and_unpins_the_team),
                                cmocka_unit_test(test_machine_profile_is_complete),
                                cmocka_unit_test(test_working_sets_follow_each_threads_cache_share),
                                cmocka_unit_test(test_working_sets_fit_available_memory),
                                cmocka_unit_test(test_memory_working_set_exceeds_unlisted_caches),
                                cmocka_unit_test(test_links_form_one_cycle_through_all_cache_lines),

                                cmocka_unit_test(test_cpu_name_is_model_or_part_number),
                                cmocka_unit_test(test_large_row_counts_grow_with_cores_and_caches),
                                cmocka_unit_test(test_label_names_generation_and_core_count)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
