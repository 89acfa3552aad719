/* With TENON_TEST_FAKE_CLOCK set, replaces the clock of tenon-bench, so that a timeout does not
 * depend on machine load. A reading advances it by a microsecond, or by a second during a join that
 * has an interrupt callback. The linker's --wrap dictates the reserved names. */
#include <stdlib.h>
#include <tenon/context.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
typeof(tenon_context_set_interrupt) __real_tenon_context_set_interrupt,
    __wrap_tenon_context_set_interrupt;
/* std::chrono::steady_clock::now(), in nanoseconds. */
int64_t __real__ZNSt6chrono3_V212steady_clock3nowEv();

static _Atomic int64_t nanoseconds, step_nanoseconds = 1'000;

void __wrap_tenon_context_set_interrupt(tenon_context *context, bool (*callback)(void *),
                                        void *state) {
    step_nanoseconds = callback ? 1'000'000'000 : 1'000;
    __real_tenon_context_set_interrupt(context, callback, state);
}

int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
    if (getenv("TENON_TEST_FAKE_CLOCK")) return nanoseconds += step_nanoseconds;
    return __real__ZNSt6chrono3_V212steady_clock3nowEv();
}
// NOLINTEND(bugprone-reserved-identifier)
