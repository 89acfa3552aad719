// The result columns that are constant during a run.
#include "harness/bench/machine/profile.h"
#include "harness/bench/results/result_row.h"
#include "harness/commit.h"
#include "harness/common/machine.h"

#include <chrono>
#include <jemalloc/jemalloc.h>
#include <regex>

namespace {

std::string format_if_known(auto number) {
    return number > 0 ? format_string("{:.0f}", double(number)) : "";
}

std::string get_allocator_name() {
    const char *version = "";
    size_t size = sizeof(const char *);
    mallctl("version", static_cast<void *>(&version), &size, nullptr, 0);
    const std::string full_name = std::string("jemalloc ") + version;
    return full_name.substr(0, full_name.find('-'));
}

// Returns an item "LEVEL@THREADS=median/min/max" for each level, on one thread and on all.
std::string format_levels(const MachineProfile &profile, Spread LevelProfile::*metric) {
    Strings items;
    const auto append_team = [&](const TeamProfile &team) {
        for (const LevelProfile &level : team.levels) {
            const auto [median, min, max] = level.*metric;
            items.push_back(format_string("{}@{}={:.4g}/{:.4g}/{:.4g}", level.name,
                                          team.thread_count, median, min, max));
        }
    };
    append_team(profile.one_thread);
    if (profile.all_threads.thread_count > 1) append_team(profile.all_threads);
    return join_strings(items, " ");
}

} // namespace

CsvFields collect_run_metadata(const std::optional<std::string> &machine_label) {
    const auto start_time = floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const Topology &host = Topology::get_host();
    const tenon_machine_description machine = tenon_describe_machine();
    const unsigned core_count = std::max(machine.core_count, 1U);
    // CMake leaves repeated and trailing spaces where a group of flags is empty.
    const auto flags = std::regex_replace(TENON_COMPILER_FLAGS, std::regex(" +(?= |$)"), "");
    const MachineProfile &profile = get_machine_profile();
    const LevelProfile *memory = profile.all_threads.find_memory();
    return {
        {"format_version", "1"},
        {"machine", machine_label.value_or(machine.label)},
        {"system", "tenon"},
        {"version", tenon_version()},
        {"commit", TENON_COMMIT},
        {"compiler", TENON_COMPILER},
        {"compiler_flags", flags},
        {"started_at", format_string("{:%FT%TZ}", start_time)},
        {"cpu", machine.cpu},
        {"architecture", machine.architecture},
        {"sockets", format_if_known(host.count_objects(HWLOC_OBJ_PACKAGE))},
        {"cores", format_if_known(machine.core_count)},
        {"smt", format_if_known((machine.cpu_count + core_count - 1) / core_count)},
        {"numa_nodes", format_if_known(host.count_objects(HWLOC_OBJ_NUMANODE))},
        {"l1_bytes", format_if_known(host.get_cache_bytes(HWLOC_OBJ_L1CACHE))},
        {"l2_bytes", format_if_known(host.get_cache_bytes(HWLOC_OBJ_L2CACHE))},
        {"l3_bytes", format_if_known(host.get_cache_bytes(HWLOC_OBJ_L3CACHE))},
        {"memory_bytes", format_if_known(machine.memory_bytes)},
        {"governor", machine.governor},
        {"huge_pages", machine.huge_pages},
        {"allocator", get_allocator_name()},
        {"memory_bytes_per_second", format_if_known(memory ? memory->read_bandwidth.median : 0)},
        {"random_accesses_per_second",
         format_if_known(memory ? memory->random_access_rate.median : 0)},
        {"read_bandwidths", format_levels(profile, &LevelProfile::read_bandwidth)},
        {"write_bandwidths", format_levels(profile, &LevelProfile::write_bandwidth)},
        {"copy_bandwidths", format_levels(profile, &LevelProfile::copy_bandwidth)},
        {"random_access_rates", format_levels(profile, &LevelProfile::random_access_rate)},
        {"access_latencies", format_levels(profile, &LevelProfile::access_latency)},
        {"compute_scaling", format_string("{:.2f}", profile.compute_scaling)}};
}
