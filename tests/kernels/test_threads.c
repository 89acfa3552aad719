/* Calls give the same rows on however many threads they get, and from wherever they are made. */
#include "runtime/job.h"
#include "support/calls.h"
#include "support/contexts.h"

#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CALLERS = 3 };

/* `nested_loop` gets only the small inputs; the large ones take several tasks in every pass. */
static const test_matrix small = {3000, 1500, 1}, large = {80000, 66000, 1};

/* Returns the number of threads that the call ran on, or 0 if its result is wrong. */
static unsigned run_on(const call *test_call, unsigned threads) {
    tenon_context *context;
    const tenon_context_options options = {.threads = threads};
    if (test_call->memory_limit) return threads; /* what a limit allows depends on the threads */
    if (tenon_context_create(&options, &context) != TENON_OK) return 0;
    threads = matches_expected(test_call, test_call->run(context, test_call))
                  ? tenon_context_report(context)->threads
                  : 0;
    tenon_context_destroy(context);
    return threads;
}

static void check_on(const call *test_call, unsigned threads) {
    if (!run_on(test_call, threads)) fail_msg("%s, on %u threads", test_call->name, threads);
}

static void check_on_64(const call *test_call) {
    check_on(test_call, 64);
}

static void check_on_5(const call *test_call) {
    check_on(test_call, 5);
}

TEST(test_calls_on_64_threads) {
    check_every_call(small, check_on_64);
}

TEST(test_large_inputs_on_several_threads) {
    check_every_call(large, check_on_5);
}

TEST(test_64_threads_give_expected_rows_at_scale) {
    check_every_call((test_matrix){1200000, 400000, 1}, check_on_64);
}

static void *run_on_two(void *test_call) {
    return run_on(test_call, 2) ? test_call : nullptr;
}

/* The callers share the tables. */
static void check_from_threads(const call *test_call) {
    pthread_t callers[CALLERS];
    void *results[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], nullptr, run_on_two, (void *)test_call), 0);
    for (size_t i = 0; i < CALLERS; i++) pthread_join(callers[i], &results[i]);
    for (size_t i = 0; i < CALLERS; i++)
        if (!results[i]) fail_msg("%s", test_call->name);
}

TEST(test_calls_from_several_threads_at_once) {
    check_every_call(small, check_from_threads);
}

static void check_from_region(const call *test_call) {
    atomic_bool is_correct = true;
#pragma omp parallel num_threads(CALLERS)
    if (!run_on(test_call, 2)) is_correct = false;
    if (!is_correct) fail_msg("%s", test_call->name);
}

TEST(test_calls_from_inside_a_parallel_region) {
    for (int levels = 2; levels >= 1; levels--) {
        omp_set_max_active_levels(levels);
        check_every_call(small, check_from_region);
    }
}

/* CTest runs this one again under OMP_THREAD_LIMIT and under OMP_DYNAMIC. */
TEST(test_calls_on_the_threads_granted) {
    check_every_call(small, check_on_5);
}

static void record_thread(void *state, tn_worker *worker, size_t) {
    *(atomic_uint *)state |= 1U << worker->index;
}

TEST(test_report_gives_the_threads_granted) {
    tenon_context *context = CREATE_CONTEXT(.threads = 5);
    tn_job job;
    atomic_uint thread_mask = 0;
    assert_true(tn_job_begin(&job, context));
    assert_true(tn_run_tasks(&job, TENON_PHASE_PROBE, 1000, record_thread, &thread_mask));
    assert_ok(tn_job_end(&job));
    const unsigned limit = tn_min(5, omp_get_thread_limit());
    const unsigned granted = tenon_context_report(context)->threads;
    assert_in_range(granted, omp_get_dynamic() ? 1 : limit, limit);
    assert_in_range(thread_mask, 1, (1U << granted) - 1);
    tenon_context_destroy(context);
}

static void *fork_and_wait(void *status) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, status, 0);
    return nullptr;
}

/* Tenon's fork handler runs after that of Clang's runtime, which holds the lock that a new thread
 * would need to use OpenMP. */
TEST(test_thread_unknown_to_openmp_can_fork) {
    int status = -1;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, fork_and_wait, &status), 0);
    pthread_join(thread, nullptr);
    assert_int_equal(status, 0);
}

typedef struct straggler {
    atomic_bool started, caller_is_idle, has_timed_out;
} straggler;

/* The calling thread runs out of tasks, while the other one's goes on until it is interrupted. */
static void run_straggler(void *state, tn_worker *worker, size_t) {
    straggler *self = state;
    const time_t deadline = time(nullptr) + 20;
    if (worker->index > 0) self->started = true;
    while (!self->has_timed_out && (worker->index > 0 ? tn_poll_job(worker->job) : !self->started))
        if (time(nullptr) > deadline) self->has_timed_out = true;
    if (worker->index == 0) self->caller_is_idle = true;
}

/* Not at once, since the caller also polls on its way to the empty queue. */
static bool interrupt_when_idle(void *state) {
    static int idle_polls;
    return ((straggler *)state)->caller_is_idle && ++idle_polls > 2;
}

TEST(test_last_task_of_another_thread_can_be_interrupted) {
    tenon_context *context = CREATE_CONTEXT(.threads = 2);
    straggler last = {};
    tenon_context_set_interrupt(context, interrupt_when_idle, &last);
    tn_job job;
    assert_true(tn_job_begin(&job, context));
    tn_run_tasks(&job, TENON_PHASE_PROBE, 2, run_straggler, &last);
    assert_int_equal(tn_job_end(&job), TENON_ERROR_CANCELLED);
    assert_false(last.has_timed_out);
    tenon_context_destroy(context);
}

/* One thread can exceed the result budget just as another is cancelled. */
TEST(test_cancellation_survives_a_cleared_error) {
    tenon_context *context = CREATE_CONTEXT();
    tn_job job;
    assert_true(tn_job_begin(&job, context));
    tn_fail(&job, TENON_ERROR_MEMORY, "too large");
    tn_fail(&job, TENON_ERROR_CANCELLED, "cancelled");
    tn_clear_error(&job);
    assert_int_equal(tn_job_end(&job), TENON_ERROR_CANCELLED);
    tenon_context_destroy(context);
}
