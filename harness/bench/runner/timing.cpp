// Sets up thread placement and counters around a timed join.
#include "harness/bench/runner/implementation.h"

#include "datasets/support/team.h"
#include "harness/bench/machine/energy.h"
#include "harness/bench/support/stopwatch.h"
#include "harness/bench/support/strings.h"
#include "harness/common/machine.h"

#include <omp.h>
#include <pthread.h>

namespace {

// The process's clock lags by up to a scheduler tick for each running thread; a thread's does not.
std::vector<clockid_t> list_team_clocks(unsigned team_size) {
    std::vector<clockid_t> clocks(team_size);
#pragma omp parallel num_threads(team_size)
    pthread_getcpuclockid(pthread_self(), &clocks[omp_get_thread_num()]);
    return clocks;
}

double sum_cpu_seconds(std::span<const clockid_t> clocks) {
    return std::ranges::fold_left(clocks | std::views::transform(read_cpu_seconds), 0.0,
                                  std::plus());
}

} // namespace

void check_thread_count(const Case &config, unsigned granted_count) {
    if (granted_count >= config.thread_count) return;
    throw JoinFailure(TENON_ERROR_CANCELLED,
                      format_string("only {} of {} threads were granted; lower --threads, or raise "
                                    "OMP_THREAD_LIMIT, OMP_MAX_ACTIVE_LEVELS or ulimit -u and -v",
                                    granted_count, config.thread_count));
}

// Each join has its own Placement, because the generator and the oracle use other team sizes.
Sample time_join(const Case &config, const std::function<void()> &join) {
    const bool uses_openmp = !config.plugin || !config.plugin->own_threads;
    // An idle OpenMP team spins for a while, which would slow down a plugin's own threads.
    const unsigned team_size = uses_openmp ? config.thread_count : 1;
    if (uses_openmp) check_thread_count(config, tenon_count_granted_threads(team_size));
    const Placement placement(config.pin, config.numa, team_size);
    const PerfCounters counters(team_size, get_hardware_events());
    const std::vector<clockid_t> clocks = uses_openmp
                                              ? list_team_clocks(team_size)
                                              : std::vector<clockid_t>{CLOCK_PROCESS_CPUTIME_ID};
    Sample sample;
    counters.start();
    const EnergyMeter energy_meter;
    const double initial_cpu_seconds = sum_cpu_seconds(clocks);
    const Stopwatch stopwatch;
    join();
    sample.seconds = stopwatch.get_seconds();
    sample.cpu_seconds = sum_cpu_seconds(clocks) - initial_cpu_seconds;
    sample.page_faults = stopwatch.get_page_faults();
    sample.energy_joules = energy_meter.read_joules();
    counters.stop();
    if (uses_openmp)
        sample.event_counts = counters.read_counts();
    else
        sample.event_counts.failure_reasons = {"the plugin's own threads cannot be counted"};
    return sample;
}

Sample profile_join(const Case &config, tenon_context *context, const std::function<void()> &join) {
    static const std::vector<PerfEvent> events =
        list_phase_events(tenon_read_cpu_id("/proc/cpuinfo"));
    check_thread_count(config, tenon_count_granted_threads(config.thread_count));
    const Placement placement(config.pin, config.numa, config.thread_count);
    PhaseCounters counters(config.thread_count, events);
    tenon_context_set_phase_hook(context, PhaseCounters::record_phase_change, &counters);
    join();
    tenon_context_set_phase_hook(context, nullptr, nullptr);
    Sample sample;
    sample.phase_counts = counters.sum_counts();
    return sample;
}
