/* A call that runs out of memory or is interrupted, at any point, fails cleanly: it sets a message,
 * leaks nothing, and leaves a usable context. */
#include "runtime/job.h"
#include "support/calls.h"
#include "support/contexts.h"

static size_t consecutive_fault_count; /* for each caller of an arena */
static size_t faults_per_retry;        /* a call takes much longer to finish than to fail */

/* The context under test. */
static struct trial {
    tenon_context *context;
    allocation_tracker tracker;
    size_t polls, interrupting_poll;
    atomic_size_t request_counts_by_caller[4099];
} trial;

static size_t call_count, fault_count;

/* An arena serves most requests from its current slab, where the allocator cannot fail them. The
 * linker redirects them here, and they count as allocations: the first few of each call site, and
 * then those whose number is a power of two. */
static bool should_fail_arena_request(tn_job *job, const void *caller) {
    if (job->context != trial.context) return false;
    size_t nth =
        ++trial
              .request_counts_by_caller[(uintptr_t)caller % LENGTH(trial.request_counts_by_caller)];
    if ((nth > consecutive_fault_count && nth & (nth - 1)) ||
        !should_fail_allocation(&trial.tracker))
        return false;
    return !tn_fail(job, TENON_ERROR_MEMORY, "out of memory in an arena");
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_tn_arena_allocate(tn_job *job, tn_arena *arena, size_t bytes);
char *__real_tn_arena_copy_string(tn_job *job, tn_arena *arena, const char *text);

void *__wrap_tn_arena_allocate(tn_job *job, tn_arena *arena, size_t bytes) {
    if (should_fail_arena_request(job, __builtin_return_address(0))) return nullptr;
    return __real_tn_arena_allocate(job, arena, bytes);
}

char *__wrap_tn_arena_copy_string(tn_job *job, tn_arena *arena, const char *text) {
    if (should_fail_arena_request(job, __builtin_return_address(0))) return nullptr;
    return __real_tn_arena_copy_string(job, arena, text);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Without a pool, so that every request reaches the allocator. */
static void begin_trial(const call *test_call, unsigned threads) {
    memset(&trial, 0, sizeof trial);
    trial.context =
        CREATE_CONTEXT(.threads = threads,
                       .memory_limit = test_call->memory_limit ?: (size_t)1 << 30, .pool_limit = 1,
                       .allocator = make_tracking_allocator(&trial.tracker));
    trial.context->hash_seed = 1; /* the same requests in every trial */
}

typedef struct fault {
    const char *name;
    tenon_status status;
    void (*arm)(size_t nth);
    bool (*disarm)(void); /* returns whether the fault was injected */
} fault;

static void arm_allocation(size_t nth) {
    trial.tracker.failing_allocation = trial.tracker.allocations + nth;
}

static bool disarm_allocation(void) {
    const bool was_injected = trial.tracker.allocations >= trial.tracker.failing_allocation;
    trial.tracker.failing_allocation = 0;
    return was_injected;
}

/* Returns true only once, like a caller that clears its flag. */
static bool interrupt_once(void *) {
    return ++trial.polls == trial.interrupting_poll;
}

static void arm_interrupt(size_t nth) {
    trial.interrupting_poll = nth;
    trial.context->poll_seconds = 0;
    tenon_context_set_interrupt(trial.context, interrupt_once, nullptr);
}

static bool disarm_interrupt(void) {
    tenon_context_set_interrupt(trial.context, nullptr, nullptr);
    return trial.polls >= trial.interrupting_poll;
}

static const fault allocation = {"allocation", TENON_ERROR_MEMORY, arm_allocation,
                                 disarm_allocation};
static const fault interrupt = {"poll", TENON_ERROR_CANCELLED, arm_interrupt, disarm_interrupt};

static const char *find_mismatch(const call *test_call, const fault *kind, call_result actual,
                                 bool was_injected, size_t context_bytes) {
    if (!was_injected) return matches_expected(test_call, actual) ? nullptr : "the result is wrong";
    if (actual.status != kind->status) return "the status is wrong";
    if (actual.has_output_after_failure) return "the failed call left an output";
    if (!*tenon_context_message(trial.context) && !actual.stream_failed) return "no message";
    if (trial.tracker.bytes != context_bytes) return "memory leaked";
    if (fault_count % faults_per_retry) return nullptr;
    return matches_expected(test_call, test_call->run(trial.context, test_call))
               ? nullptr
               : "the next call went wrong";
}

static bool inject_fault(const call *test_call, const fault *kind, unsigned threads, size_t nth) {
    begin_trial(test_call, threads);
    const size_t context_bytes = trial.tracker.bytes;
    kind->arm(nth);
    const call_result actual = test_call->run(trial.context, test_call);
    const bool was_injected = kind->disarm();
    const char *mismatch = find_mismatch(test_call, kind, actual, was_injected, context_bytes);
    if (mismatch)
        fail_msg("%s, %u threads, %s %zu: %s (status %d, \"%s\")", test_call->name, threads,
                 kind->name, nth, mismatch, actual.status, tenon_context_message(trial.context));
    close_context(trial.context, &trial.tracker);
    trial.context = nullptr;
    fault_count += was_injected;
    return was_injected;
}

/* On one thread, every point in sequence. On several, where the order varies, at growing intervals.
 */
static void inject_at_every_point(const call *test_call, const fault *kind) {
    size_t nth = 1;
    while (inject_fault(test_call, kind, 1, nth)) nth += kind == &allocation ? 1 : 1 + nth / 32;
    assert_true(nth > 1 || kind == &interrupt);
    for (nth = 1 + call_count++ % 8; inject_fault(test_call, kind, 3, nth);) nth += 4 + nth / 4;
}

static void fail_allocations(const call *test_call) {
    inject_at_every_point(test_call, &allocation);
}

static void interrupt_polls(const call *test_call) {
    inject_at_every_point(test_call, &interrupt);
}

static void check_matrices(void (*check)(const call *), bool is_slow) {
    call_count = fault_count = 0;
    consecutive_fault_count = is_slow ? 128 : 4;
    faults_per_retry = is_slow ? 1 : 4;
    check_every_call((test_matrix){700, 300, is_slow ? 4 : 1}, check);
    if (is_slow) {
        consecutive_fault_count = 1;
        faults_per_retry = 16;
        check_every_call((test_matrix){90000, 70000, 1}, check);
        /* Only a table this large takes the clustered gather. */
        check_every_call((test_matrix){400000, 400000, 1, "id: auto full"}, check);
    }
    print_message("%zu faults in %zu calls\n", fault_count, call_count);
    assert_true(fault_count > call_count);
}

TEST(test_allocation_failure_is_clean) {
    check_matrices(fail_allocations, false);
}

TEST(test_interrupt_is_clean) {
    check_matrices(interrupt_polls, false);
}

TEST(test_faults_are_clean_at_scale) {
    check_matrices(fail_allocations, true);
    check_matrices(interrupt_polls, true);
}

TEST(test_context_creation_failure_is_clean) {
    for (size_t nth = 1;; nth++) {
        allocation_tracker tracker = {.failing_allocation = nth};
        tenon_context *context;
        const tenon_status status = tenon_context_create(
            &(tenon_context_options){.allocator = make_tracking_allocator(&tracker)}, &context);
        const bool was_injected = tracker.allocations >= nth;
        assert_int_equal(status, was_injected ? TENON_ERROR_MEMORY : TENON_OK);
        assert_int_equal(context == nullptr, was_injected);
        close_context(context, &tracker);
        if (!was_injected) break;
    }
}
