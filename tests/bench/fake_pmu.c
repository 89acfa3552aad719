/* Replaces the hardware events of tenon-bench. With TENON_TEST_PMU=software each is the task clock,
 * and with TENON_TEST_PMU=none each is missing. The linker's --wrap dictates the reserved names. */
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);

/* Like syscall() itself, it reads six arguments however many were passed. */
[[gnu::no_sanitize_address]] long __wrap_syscall(long number, ...) {
    va_list list;
    va_start(list);
    void *first = va_arg(list, void *);
    long others[5];
    for (int i = 0; i < 5; i++) others[i] = va_arg(list, long);
    va_end(list);
    const char *pmu = getenv("TENON_TEST_PMU");
    if (number == SYS_perf_event_open && pmu) {
        struct perf_event_attr *attributes = first;
        attributes->type = PERF_TYPE_SOFTWARE;
        attributes->config = strcmp(pmu, "software") == 0 ? PERF_COUNT_SW_TASK_CLOCK : 9999;
    }
    return __real_syscall(number, first, others[0], others[1], others[2], others[3], others[4]);
}
// NOLINTEND(bugprone-reserved-identifier)
