#include "runtime/context.h"

#include "runtime/os.h"
#include "runtime/team.h"

#include <omp.h>

constexpr double POLL_SECONDS = 0.02;

unsigned tenon_default_threads(void) {
    /* Unlike sched_getaffinity, omp_get_num_procs is not reduced by OMP_PROC_BIND. */
    size_t thread_count = tn_min((size_t)omp_get_num_procs(), (size_t)omp_get_max_threads());
    return (unsigned)tn_clamp(tn_min(thread_count, tn_os_read_cpu_quota("")), 1, TENON_MAX_THREADS);
}

static void do_nothing(void *, unsigned) {}

unsigned tenon_start_threads(unsigned thread_count) {
    tn_register_fork_handler();
    return tn_team_run((unsigned)tn_clamp(thread_count, 1, TENON_MAX_THREADS), do_nothing, nullptr);
}

tenon_status tenon_context_create(const tenon_context_options *options, tenon_context **context) {
    if (!context) return TENON_ERROR_INVALID;
    *context = nullptr;
    static const tenon_context_options defaults;
    if (!options) options = &defaults;
    if (options->threads > TENON_MAX_THREADS ||
        !options->allocator.allocate != !options->allocator.release)
        return TENON_ERROR_INVALID;

    unsigned thread_count = options->threads ? options->threads : tenon_default_threads();
    tn_memory *memory = tn_memory_create(options, thread_count);
    if (!memory) return TENON_ERROR_MEMORY;
    bool over_limit;
    tenon_context *created = tn_memory_allocate(memory, sizeof *created, TN_RESULT, &over_limit);
    if (!created) {
        tn_memory_retire(memory);
        return TENON_ERROR_MEMORY;
    }
    *created = (tenon_context){
        .memory = memory,
        .thread_count = thread_count,
        .cache_share = tn_get_cache_share(thread_count),
        .hash_seed = tn_os_get_random_seed(),
        .poll_seconds = POLL_SECONDS,
    };
    tn_register_fork_handler();
    *context = created;
    return TENON_OK;
}

void tenon_context_destroy(tenon_context *context) {
    if (!context) return;
    tn_memory_retire(context->memory);
    tn_free(context);
}

void tenon_context_trim(tenon_context *context) {
    tn_memory_trim(context->memory);
}

void tenon_context_set_interrupt(tenon_context *context, bool (*poll)(void *state), void *state) {
    context->poll = poll;
    context->poll_state = state;
}

void tenon_context_set_phase_hook(tenon_context *context, tenon_phase_hook hook, void *state) {
    context->phase_hook = hook;
    context->phase_hook_state = state;
}

const char *tenon_context_message(const tenon_context *context) {
    return context->message;
}

const tenon_report *tenon_context_report(const tenon_context *context) {
    return &context->report;
}

const char *tenon_version(void) {
    return TENON_VERSION;
}
