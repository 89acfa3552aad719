/* Simulates 128 threads. The scheduler is replaced by one that runs task i as worker i % 128 on the
 * calling thread, so every worker allocates its buffers, and the results are deterministic. */
#include "primitives/key_column.h"
#include "runtime/job.h"
#include "support/contexts.h"
#include "support/sides.h"
#include "support/tables.h"

#include <stdio.h>

constexpr unsigned LARGE_TEAM_SIZE = 128;
constexpr size_t BUILD_ROWS = 1000000;

/* By phase, over the loops since create_team. */
static size_t min_task_counts[TENON_PHASE_COUNT];

typedef struct range_loop {
    size_t item_count, grain_size;
    tn_range_task *run;
    void *state;
} range_loop;

static bool run_round_robin(tn_job *job, size_t task_count, tn_task *run, void *state) {
    for (size_t task = 0; task < task_count && tn_is_job_ok(job); task++)
        run(state, &job->workers[task % job->thread_count], task);
    tn_stream_fence();
    tn_set_traffic_target(nullptr); /* tn_enter_phase points it into the job */
    return tn_is_job_ok(job);
}

static void record_task_count(tenon_phase phase, size_t task_count) {
    min_task_counts[phase] = tn_min(min_task_counts[phase], task_count);
}

static void run_range(void *state, tn_worker *worker, size_t task) {
    const range_loop *loop = state;
    loop->run(loop->state, worker, tn_get_subrange(loop->item_count, loop->grain_size, task));
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(tn_run_tasks) __wrap_tn_run_tasks;
bool __wrap_tn_run_tasks(tn_job *job, tenon_phase phase, size_t task_count, tn_task *run,
                         void *state) {
    record_task_count(phase, task_count);
    return run_round_robin(job, task_count, run, state);
}

typeof(tn_parallel_for) __wrap_tn_parallel_for;
bool __wrap_tn_parallel_for(tn_job *job, tenon_phase phase, size_t item_count, size_t grain_size,
                            tn_range_task *run, void *state) {
    size_t task_count = tn_ceil_divide(item_count, grain_size);
    /* A shorter loop is over threads, or over a summary of the rows. */
    if (item_count > TN_MORSEL_ROWS) record_task_count(phase, task_count);
    return run_round_robin(job, task_count, run_range,
                           &(range_loop){item_count, grain_size, run, state});
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The cache share is fixed, so that no result depends on the machine. */
static tenon_context *create_team(unsigned thread_count) {
    tenon_context *context = CREATE_CONTEXT(.threads = thread_count);
    context->cache_share = (tn_cache_share){512 * TN_KIB, 4 * TN_MIB};
    memset(min_task_counts, 0xFF, sizeof min_task_counts);
    return context;
}

static void assert_every_thread_has_tasks(void) {
    const tenon_phase phases[] = {TENON_PHASE_KEYS, TENON_PHASE_PARTITION, TENON_PHASE_SORT,
                                  TENON_PHASE_BUILD, TENON_PHASE_PROBE};
    assert_int_not_equal(min_task_counts[TENON_PHASE_PARTITION], SIZE_MAX);
    for (size_t i = 0; i < LENGTH(phases); i++)
        assert_in_range(min_task_counts[phases[i]], LARGE_TEAM_SIZE, SIZE_MAX);
}

/* Each probe row has one match. */
static tenon_report count_matches(tenon_context *context, tenon_strategy strategy,
                                  size_t probe_rows) {
    key_values values = strategy == TENON_STRATEGY_DIRECT ? VALUES_DENSE : VALUES_SPARSE;
    tenon_keys left =
        make_side((side_shape){.rows = probe_rows, .keys = BUILD_ROWS, .values = values}, 64, 1);
    tenon_keys right = make_side((side_shape){.rows = BUILD_ROWS, .values = values}, 64, 2);
    uint64_t row_count;
    tenon_join_options options = {.strategy = strategy};
    assert_ok(tenon_keys_count(context, &left, &right, &options, &row_count));
    assert_int_equal(row_count, probe_rows);
    tenon_report report = *tenon_context_report(context);
    tenon_context_destroy(context);
    free_side(&left);
    free_side(&right);
    return report;
}

TEST(test_every_thread_gets_tasks_in_an_equi_join) {
    const tenon_strategy strategies[] = {TENON_STRATEGY_RADIX, TENON_STRATEGY_BROADCAST,
                                         TENON_STRATEGY_SORT_MERGE, TENON_STRATEGY_DIRECT};
    for (size_t i = 0; i < LENGTH(strategies); i++) {
        tenon_report report =
            count_matches(create_team(LARGE_TEAM_SIZE), strategies[i], BUILD_ROWS + 1);
        assert_every_thread_has_tasks();
        assert_in_range(report.peak_working_bytes, 0, 100 * MIB);
    }
}

TEST(test_every_thread_gets_tasks_in_a_range_join) {
    const size_t row_count = 300000;
    char *values = allocate_or_abort(row_count, sizeof "300000|"), *end = values;
    for (size_t i = 0; i < row_count; i++) end += sprintf(end, "%zu|", i * 7919 % row_count);
    end[-1] = '\0';
    tenon_context *context = create_team(LARGE_TEAM_SIZE);
    tenon_table *table = CREATE_TABLE(context, {"t", "i", values});
    const tenon_query query = {(const char *[]){"left.t >= right.t AND left.t < right.t + 2"}, 1};
    tenon_result result = {TENON_RESULT_COUNT};
    assert_ok(tenon_join(context, table, table, &query, &result));
    assert_int_equal(result.rows, 2 * row_count - 1);
    assert_int_equal(tenon_context_report(context)->strategy, TENON_STRATEGY_RANGE);
    assert_every_thread_has_tasks();
    tenon_table_free(table);
    tenon_context_destroy(context);
    free(values);
}

TEST(test_parallel_sample_equals_the_serial_one) {
    tenon_keys keys = make_side((side_shape){.rows = 100000, .null_percent = 30}, 64, 1);
    tn_key_chunk chunk = {keys.values, {0, keys.rows}};
    tn_key_column column = tn_wrap_chunk(&chunk, sizeof(uint64_t), keys.validity);
    tenon_context *context = create_team(LARGE_TEAM_SIZE);
    tn_job job;
    assert_true(tn_job_begin(&job, context));
    job.simd = tn_get_simd(TENON_ISA_SCALAR);
    uint64_t expected[1000], actual[LENGTH(expected)];
    size_t count = tn_sample_codes(&job, &column, (tn_key_transform){}, LENGTH(expected), expected);
    assert_int_equal(
        tn_sample_codes_in_parallel(&job, &column, (tn_key_transform){}, LENGTH(actual), actual),
        count);
    assert_memory_equal(actual, expected, count * sizeof *actual);
    assert_ok(tn_job_end(&job));
    tenon_context_destroy(context);
    free_side(&keys);
}

TEST(test_partitions_fit_in_a_threads_share_of_l2) {
    unsigned whole_cache_bits =
        count_matches(create_team(2), TENON_STRATEGY_RADIX, BUILD_ROWS).radix_bits;
    tenon_context *context = create_team(2);
    context->cache_share.l2_bytes /= 2;
    assert_int_equal(count_matches(context, TENON_STRATEGY_RADIX, BUILD_ROWS).radix_bits,
                     whole_cache_bits + 1);
}

TEST(test_radix_working_memory_is_bounded_at_scale) {
    const size_t probe_rows = 32 * BUILD_ROWS;
    size_t small_team_bytes =
        count_matches(create_team(2), TENON_STRATEGY_RADIX, probe_rows).peak_working_bytes;
    tenon_report report =
        count_matches(create_team(LARGE_TEAM_SIZE), TENON_STRATEGY_RADIX, probe_rows);
    assert_in_range(report.peak_working_bytes, 0, 2 * small_team_bytes);
}
