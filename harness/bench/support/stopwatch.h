// Measures CPU time, and the wall time and the process's page faults since construction.
#pragma once

#include <chrono>
#include <ctime>
#include <sys/resource.h>

inline double read_cpu_seconds(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
}

class Stopwatch {
public:
    double get_seconds() const {
        return std::chrono::duration<double>(Clock::now() - start_).count();
    }
    long get_page_faults() const { return read_page_faults() - initial_page_faults_; }

private:
    using Clock = std::chrono::steady_clock;

    static long read_page_faults() {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return usage.ru_minflt + usage.ru_majflt;
    }

    long initial_page_faults_ = read_page_faults();
    Clock::time_point start_ = Clock::now();
};
