// The calibration workload, the clock measurement and the load figures of /proc/stat.
#include "harness/bench/machine/conditions.h"

#include "datasets/support/array.h"
#include "datasets/support/team.h"
#include "harness/common/statistics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <numeric>
#include <omp.h>
#include <sstream>
#include <unistd.h>
#include <utility>

namespace {

// `calibration_seconds` is compared across releases, so the workload must never change.
constexpr size_t value_count = 8 << 20, scan_count = 1 << 20;
constexpr size_t random_read_count = 100'000, arithmetic_step_count = 400'000;
constexpr uint64_t multiplier = 0x9e3779b97f4a7c15;

constexpr double calibration_period_seconds = 0.05;
constexpr double min_load_seconds = 0.5; // /proc/stat counts hundredths of a second

// Keeps `value` in a general-purpose register, so that all compilers emit the same scalar loop.
inline void pin_to_register(uint64_t &value) {
    asm volatile("" : "+r"(value));
}

// Like a join, it takes a similar time for a scan, for random reads and for arithmetic.
void run_calibration_workload(const uint64_t *values, uint64_t seed) {
    uint64_t sum = 0;
    const uint64_t *scanned = values + seed * scan_count % value_count;
    for (size_t i = 0; i < scan_count; i += 8) pin_to_register(sum += scanned[i]);
    for (size_t i = 0; i < random_read_count; i++) {
        seed = seed * multiplier + 1;
        pin_to_register(sum += values[seed >> (64 - std::countr_zero(value_count))]);
    }
    std::array<uint64_t, 8> chains{};
    for (size_t step = 0; step < arithmetic_step_count; step++) {
#pragma GCC unroll 8
        for (uint64_t &chain : chains) pin_to_register(chain = std::rotl(chain, 7) + step);
    }
}

// A dependent rotation takes one cycle on x86-64 and on AArch64. Virtual machines report no clock.
double measure_clock_hertz() {
    constexpr int cycle_count = 200'000;
    uint64_t value = multiplier;
    const Stopwatch stopwatch;
#pragma GCC unroll 16
    for (int i = 0; i < cycle_count; i++) pin_to_register(value = std::rotl(value, 7));
    return cycle_count / stopwatch.get_seconds();
}

CpuTimes read_cpu_times() {
    std::ifstream stat("/proc/stat");
    CpuTimes times = parse_cpu_times(stat);
    times.own_seconds = read_cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
    return times;
}

double get_median(const std::vector<double> &values) {
    return tenon_estimate_median({values.data(), std::min(values.size(), TENON_MAX_SAMPLES)}).value;
}

} // namespace

CpuTimes parse_cpu_times(std::istream &stat) {
    CpuTimes times;
    const double tick = 1 / double(sysconf(_SC_CLK_TCK));
    for (std::string line; std::getline(stat, line) && line.starts_with("cpu");) {
        std::string name;
        double user = 0, nice = 0, system = 0, idle = 0, wait = 0, irq = 0, soft_irq = 0, steal = 0;
        std::istringstream(line) >> name >> user >> nice >> system >> idle >> wait >> irq >>
            soft_irq >> steal;
        if (name == "cpu")
            times = {(user + nice + system + irq + soft_irq) * tick, (idle + wait) * tick,
                     steal * tick};
        else
            times.cpu_count++;
    }
    return times;
}

std::optional<Load> compute_load(const CpuTimes &start, const CpuTimes &end) {
    const double busy = end.busy_seconds - start.busy_seconds;
    const double steal = end.steal_seconds - start.steal_seconds;
    const double total = busy + steal + end.idle_seconds - start.idle_seconds;
    if (busy <= 0 || total < min_load_seconds * end.cpu_count) return std::nullopt;
    const double others = std::max(0.0, busy - (end.own_seconds - start.own_seconds));
    return Load{others / total * end.cpu_count, steal / (busy + steal)};
}

ConditionMonitor::ConditionMonitor()
    : values_(static_cast<uint64_t *>(tenon_allocate_array(value_count, sizeof(uint64_t))), free),
      start_times_(read_cpu_times()) {
    if (!values_) throw std::bad_alloc();
    std::iota(values_.get(), values_.get() + value_count, 0);
}

void ConditionMonitor::calibrate(Pin pin, Numa numa, unsigned thread_count) {
    if (!clock_hertz_.empty() && since_calibration_.get_seconds() < calibration_period_seconds)
        return;
    thread_count = tenon_count_granted_threads(thread_count);
    const Placement placement(pin, numa, thread_count);
    const uint64_t first_seed = calibration_count_++ * thread_count;
    const Stopwatch stopwatch;
#pragma omp parallel num_threads(thread_count)
    run_calibration_workload(values_.get(), first_seed + omp_get_thread_num());
    calibration_seconds_.push_back(stopwatch.get_seconds());
    clock_hertz_.push_back(measure_clock_hertz());
    since_calibration_ = Stopwatch();
}

std::optional<Conditions> ConditionMonitor::collect_conditions() {
    const CpuTimes times = read_cpu_times();
    if (const std::optional<Load> load = compute_load(start_times_, times)) {
        load_ = load;
        start_times_ = times;
    }
    if (clock_hertz_.empty()) return std::nullopt;
    return Conditions{get_median(std::exchange(calibration_seconds_, {})),
                      get_median(std::exchange(clock_hertz_, {})), load_};
}
