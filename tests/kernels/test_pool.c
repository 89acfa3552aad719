/* The pool keeps blocks with their thread and NUMA node, and its accounting is exact. */
#include "runtime/memory.h"
#include "runtime/team.h"
#include "support/contexts.h"

constexpr unsigned THREAD_COUNT = 4;
constexpr size_t BLOCKS_PER_THREAD = 16;
constexpr size_t DATA_BYTES = 4000;
constexpr size_t BLOCK_BYTES = 4096; /* its size class in a build without red zones */

typedef struct team_state {
    allocation_tracker tracker;
    tn_memory *memory;
    void *blocks[THREAD_COUNT][BLOCKS_PER_THREAD];
    unsigned active_thread;
} team_state;

static void create_memory(team_state *team, size_t limit) {
    tenon_context_options options = {.memory_limit = limit,
                                     .pool_limit = limit,
                                     .allocator = make_tracking_allocator(&team->tracker)};
    team->memory = tn_memory_create(&options, THREAD_COUNT);
    assert_non_null(team->memory);
}

static void retire_memory(team_state *team) {
    tn_memory_retire(team->memory);
    assert_int_equal(team->tracker.bytes, 0);
}

static void allocate_blocks(void *state, unsigned thread) {
    team_state *team = state;
    for (size_t i = 0; i < BLOCKS_PER_THREAD; i++)
        team->blocks[thread][i] =
            tn_memory_allocate(team->memory, DATA_BYTES, TN_SCRATCH, &(bool){});
}

/* Runs `body` on all threads as one call, whose end frees their scratch on the calling thread. */
static tenon_report run_call(team_state *team, tn_team_body *body) {
    tenon_report report = {};
    tn_memory_begin_call(team->memory);
    assert_int_equal(tn_team_run(THREAD_COUNT, body, team), THREAD_COUNT);
    tn_memory_end_call(team->memory, &report);
    return report;
}

static bool contains_block(void *const *blocks, const void *block) {
    for (size_t i = 0; i < BLOCKS_PER_THREAD; i++)
        if (blocks[i] == block) return true;
    return false;
}

TEST(test_warm_blocks_return_to_their_thread) {
    team_state team = {};
    create_memory(&team, MIB);
    const tenon_report cold_report = run_call(&team, allocate_blocks);
    void *cold_blocks[THREAD_COUNT][BLOCKS_PER_THREAD];
    memcpy(cold_blocks, team.blocks, sizeof cold_blocks);
    for (int run = 0; run < 10; run++) {
        assert_int_equal(run_call(&team, allocate_blocks).peak_bytes, cold_report.peak_bytes);
        for (unsigned thread = 0; thread < THREAD_COUNT; thread++)
            for (size_t i = 0; i < BLOCKS_PER_THREAD; i++)
                assert_true(contains_block(cold_blocks[thread], team.blocks[thread][i]));
    }
    retire_memory(&team);
}

static void allocate_on_active_thread(void *state, unsigned thread) {
    if (thread == ((team_state *)state)->active_thread) allocate_blocks(state, thread);
}

/* Replaces tn_os_get_numa_node, so that the result does not depend on where the threads run. */
static unsigned threads_per_node = THREAD_COUNT;
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's name */
unsigned __wrap_tn_os_get_numa_node(void);
unsigned __wrap_tn_os_get_numa_node(void) {
    return tn_get_thread_index() / threads_per_node;
}
/* NOLINTEND(bugprone-reserved-identifier) */

TEST(test_pool_holds_one_working_set_per_numa_node) {
    for (threads_per_node = 1; threads_per_node <= THREAD_COUNT; threads_per_node *= 2) {
        team_state team = {};
        create_memory(&team, MIB);
        const size_t state_bytes = team.tracker.bytes;
        size_t peak_bytes = 0;
        for (unsigned run = 0; run < 3 * THREAD_COUNT; run++) {
            team.active_thread = run % THREAD_COUNT;
            peak_bytes = run_call(&team, allocate_on_active_thread).peak_bytes;
        }
        assert_int_equal(team.tracker.bytes - state_bytes,
                         THREAD_COUNT / threads_per_node * peak_bytes);
        retire_memory(&team);
    }
    threads_per_node = THREAD_COUNT;
}

static void allocate_and_free_randomly(void *state, unsigned thread) {
    team_state *team = state;
    uint64_t seed = thread;
    for (int i = 0; i < 20000; i++) {
        void **block = &team->blocks[thread][sample_below(&seed, BLOCKS_PER_THREAD)];
        tn_free(*block);
        size_t bytes = DATA_BYTES << sample_below(&seed, 4);
        *block = tn_memory_allocate(team->memory, bytes, TN_SCRATCH, &(bool){});
    }
}

TEST(test_concurrent_threads_never_exceed_the_limit) {
    const size_t limit = 2 * THREAD_COUNT * BLOCKS_PER_THREAD * BLOCK_BYTES;
    team_state team = {};
    create_memory(&team, limit);
    const size_t state_bytes = team.tracker.bytes;
    const tenon_report report = run_call(&team, allocate_and_free_randomly);
    assert_in_range(team.tracker.peak_bytes - state_bytes, report.peak_bytes, limit);
    assert_int_equal(report.output_bytes, 0);
    retire_memory(&team);
}

TEST(test_freeing_an_earlier_result_leaves_the_report_unchanged) {
    team_state team = {};
    create_memory(&team, MIB);
    tenon_report reports[2] = {};
    void *result = nullptr;
    for (size_t call = 0; call < LENGTH(reports); call++) {
        tn_memory_begin_call(team.memory);
        void *earlier_result = result;
        result = tn_memory_allocate(team.memory, DATA_BYTES, TN_RESULT, &(bool){});
        tn_free(earlier_result);
        tn_memory_end_call(team.memory, &reports[call]);
    }
    assert_int_equal(reports[1].output_bytes, reports[0].output_bytes);
    tn_free(result);
    retire_memory(&team);
}
