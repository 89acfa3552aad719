#include "harness/bench/machine/counters.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <linux/perf_event.h>
#include <omp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

constexpr rlim_t reserved_descriptor_count = 8; // for the files that a join opens

// Returns the new soft limit.
rlim_t raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit raised{limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

// Returns a descriptor, or a negated errno value.
int open_thread_counter(const PerfEvent &event, rlim_t descriptor_limit) {
    if (event.type == unknown_event_type) return -ENOENT;
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = event.type;
    attributes.config = event.config;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
    const int descriptor =
        int(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor < 0) return -errno;
    if (descriptor + reserved_descriptor_count < descriptor_limit) return descriptor;
    close(descriptor);
    return -EMFILE;
}

void close_descriptors(std::span<const int> descriptors) {
    for (const int descriptor : descriptors)
        if (descriptor >= 0) close(descriptor);
}

// Above level 2, the setting denies even the user-space events of the caller's own threads.
std::string describe_denial() {
    int level = 0;
    std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> level;
    if (level <= 2) return "a seccomp filter or security module denies perf_event_open";
    return "perf_event_paranoid is " + std::to_string(level) + ", and counters need 2 or less";
}

} // namespace

CounterReading &CounterReading::operator+=(const CounterReading &other) {
    return *this = {count + other.count, time_enabled + other.time_enabled,
                    time_running + other.time_running};
}

CounterReading &CounterReading::operator-=(const CounterReading &other) {
    return *this = {count - other.count, time_enabled - other.time_enabled,
                    time_running - other.time_running};
}

// An event that some thread cannot count is useless, so its descriptors go to the next event.
PerfCounters::TeamCounter PerfCounters::open_team_counter(const PerfEvent &event,
                                                          unsigned thread_count) {
    const rlim_t descriptor_limit = raise_descriptor_limit();
    std::vector<int> descriptors(thread_count, -EAGAIN);
#pragma omp parallel num_threads(thread_count)
    descriptors[omp_get_thread_num()] = open_thread_counter(event, descriptor_limit);
    const int lowest = std::ranges::min(descriptors);
    if (lowest >= 0) return {event, descriptors, 0};
    close_descriptors(descriptors);
    return {event, {}, -lowest};
}

PerfCounters::PerfCounters(unsigned thread_count, std::span<const PerfEvent> events)
    : thread_count_(thread_count) {
    for (const PerfEvent &event : events)
        counters_.push_back(open_team_counter(event, thread_count));
}

PerfCounters::~PerfCounters() {
    for (const TeamCounter &counter : counters_) close_descriptors(counter.descriptors);
}

std::string PerfCounters::describe_error(const TeamCounter &counter) const {
    switch (counter.error) {
    case EACCES:
    case EPERM: return describe_denial();
    case EMFILE:
        return "too few file descriptors for the counters of " + std::to_string(thread_count_) +
               " threads: raise ulimit -Hn";
    case ENOSYS: return "the kernel has no perf_event_open";
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        if (counters_.front().error == counter.error) return "the system exposes no PMU";
        return std::string("this CPU has no known event for ") + counter.event.column;
    default: return std::string("perf_event_open failed: ") + strerror(counter.error);
    }
}

void PerfCounters::send_ioctl(unsigned long request) const {
    for (const TeamCounter &counter : counters_)
        for (const int descriptor : counter.descriptors) ioctl(descriptor, request, 0);
}

void PerfCounters::start() const {
    send_ioctl(PERF_EVENT_IOC_ENABLE);
}

void PerfCounters::stop() const {
    send_ioctl(PERF_EVENT_IOC_DISABLE);
}

CounterReading PerfCounters::read_counter(size_t event_index, unsigned thread) const {
    const TeamCounter &counter = counters_[event_index];
    CounterReading reading;
    if (counter.error) return {};
    const ssize_t size = read(counter.descriptors[thread], &reading, sizeof reading);
    return size == sizeof reading ? reading : CounterReading();
}

// Linux multiplexes events if counters are scarce, so each count is scaled to the enabled time.
EventCounts PerfCounters::convert_readings(std::span<const CounterReading> readings) const {
    EventCounts counts;
    for (size_t i = 0; i < counters_.size(); i++) {
        const TeamCounter &counter = counters_[i];
        const auto [count, time_enabled, time_running] = readings[i];
        if (counter.error)
            counts.failure_reasons.insert(describe_error(counter));
        else if (time_running == 0)
            counts.failure_reasons.insert(std::string("no hardware counter was free for ") +
                                          counter.event.column);
        counts.by_column[counter.event.column] +=
            time_running ? std::round(double(count) * double(time_enabled) / double(time_running))
                         : NAN;
    }
    std::erase_if(counts.by_column, [](const auto &entry) { return std::isnan(entry.second); });
    return counts;
}

EventCounts PerfCounters::read_counts() const {
    std::vector<CounterReading> totals(counters_.size());
    for (size_t i = 0; i < totals.size(); i++)
        for (unsigned thread = 0; thread < thread_count_; thread++)
            totals[i] += read_counter(i, thread);
    return convert_readings(totals);
}
