/* The traffic counts in the report, on joins small enough to derive them exactly. */
#include "support/contexts.h"
#include "support/tables.h"

enum { BUILD_ROWS = 1000, PROBE_ROWS = 8192, KEY_BYTES = 8, TUPLE_BYTES = 12, PAIR_BYTES = 8 };

static uint64_t build_keys[BUILD_ROWS], probe_keys[PROBE_ROWS];

/* Every probe row matches one build row. */
static void fill_sparse_keys(void) {
    for (size_t i = 0; i < BUILD_ROWS; i++) build_keys[i] = mix_bits(i + 1);
    for (size_t i = 0; i < PROBE_ROWS; i++) probe_keys[i] = build_keys[mix_bits(i) % BUILD_ROWS];
}

static tenon_report run_join(tenon_context *context, tenon_join_options options, bool stores) {
    const tenon_keys left = {probe_keys, .rows = PROBE_ROWS, .bits = 64},
                     right = {build_keys, .rows = BUILD_ROWS, .bits = 64};
    options.build_side = TENON_BUILD_RIGHT;
    tenon_pairs *pairs = nullptr;
    assert_ok(stores ? tenon_keys_join(context, &left, &right, &options, &pairs)
                     : tenon_keys_count(context, &left, &right, &options, &(uint64_t){}));
    tenon_pairs_free(pairs);
    return *tenon_context_report(context);
}

static uint64_t count_accesses(const tenon_traffic *traffic) {
    uint64_t count = 0;
    for (size_t i = 0; i < TENON_ACCESS_GROUPS; i++) count += traffic->random_accesses[i].count;
    return count;
}

#define assert_traffic(report, phase, read, written, access_count)                                 \
    do {                                                                                           \
        const tenon_traffic *traffic = &(report).phase_traffic[TENON_PHASE_##phase];               \
        assert_int_equal(traffic->read_bytes, read);                                               \
        assert_int_equal(traffic->written_bytes, written);                                         \
        assert_int_equal(count_accesses(traffic), access_count);                                   \
    } while (0)

TABLE_TEST(test_broadcast_probes_one_shared_table) {
    fill_sparse_keys();
    const size_t bucket_count = 2 * BUILD_ROWS / 5 + 1;
    for (int stores = 0; stores <= 1; stores++) {
        const tenon_report report =
            run_join(*state, (tenon_join_options){.strategy = TENON_STRATEGY_BROADCAST}, stores);
        assert_int_equal(report.table_bytes, bucket_count * 65);
        assert_traffic(report, PARTITION, 0, 0, 0);
        assert_traffic(report, BUILD, BUILD_ROWS * KEY_BYTES, report.table_bytes, BUILD_ROWS);
        assert_traffic(report, PROBE, PROBE_ROWS * KEY_BYTES, stores * PROBE_ROWS * PAIR_BYTES,
                       PROBE_ROWS);
        const tenon_accesses lookups = report.phase_traffic[TENON_PHASE_PROBE].random_accesses[0];
        assert_true(lookups.is_shared);
        assert_int_equal(lookups.working_set_bytes, bucket_count * 64);
    }
}

TABLE_TEST(test_radix_moves_each_tuple_once_per_pass) {
    fill_sparse_keys();
    const size_t row_count = BUILD_ROWS + PROBE_ROWS;
    for (unsigned pass_count = 1; pass_count <= 2; pass_count++) {
        const tenon_join_options options = {.strategy = TENON_STRATEGY_RADIX,
                                            .radix_bits = 4,
                                            .radix_passes = pass_count,
                                            .skew_handling = TENON_SKEW_NONE};
        const tenon_report report = run_join(*state, options, true);
        assert_traffic(report, PARTITION, row_count * (KEY_BYTES + (pass_count - 1) * TUPLE_BYTES),
                       pass_count * row_count * TUPLE_BYTES, pass_count * row_count);
        assert_traffic(report, BUILD, BUILD_ROWS * TUPLE_BYTES, 0, BUILD_ROWS);
        assert_traffic(report, PROBE, PROBE_ROWS * TUPLE_BYTES, PROBE_ROWS * PAIR_BYTES,
                       PROBE_ROWS);
        assert_false(report.phase_traffic[TENON_PHASE_PROBE].random_accesses[0].is_shared);
        /* Each of the 16 partitions rounds its bucket count up. */
        assert_in_range(report.table_bytes / 65, 2 * BUILD_ROWS / 5, 2 * BUILD_ROWS / 5 + 16);
    }
}

TABLE_TEST(test_sort_merge_reads_each_tuple_in_the_sort) {
    fill_sparse_keys();
    const tenon_join_options options = {.strategy = TENON_STRATEGY_SORT_MERGE,
                                        .skew_handling = TENON_SKEW_NONE};
    const tenon_report report = run_join(*state, options, true);
    assert_int_equal(report.phase_traffic[TENON_PHASE_SORT].read_bytes,
                     (BUILD_ROWS + PROBE_ROWS) * TUPLE_BYTES);
    assert_int_equal(report.phase_traffic[TENON_PHASE_PROBE].written_bytes,
                     PROBE_ROWS * PAIR_BYTES);
    assert_int_equal(report.table_bytes, BUILD_ROWS * TUPLE_BYTES);
}

TABLE_TEST(test_direct_lookups_are_random_only_if_scattered) {
    const tenon_join_options options = {.strategy = TENON_STRATEGY_DIRECT};
    for (size_t i = 0; i < BUILD_ROWS; i++) build_keys[i] = i;
    for (size_t i = 0; i < PROBE_ROWS; i++) probe_keys[i] = i * 300 % BUILD_ROWS;
    tenon_report report = run_join(*state, options, false);
    assert_traffic(report, PROBE, PROBE_ROWS * KEY_BYTES, 0, PROBE_ROWS);

    for (size_t i = 0; i < PROBE_ROWS; i++) probe_keys[i] = i * BUILD_ROWS / PROBE_ROWS;
    report = run_join(*state, options, false);
    assert_int_equal(count_accesses(&report.phase_traffic[TENON_PHASE_PROBE]), 0);

    for (size_t i = 0; i < PROBE_ROWS; i++) probe_keys[i] = BUILD_ROWS + i * 300; /* all absent */
    report = run_join(*state, options, false);
    assert_traffic(report, PROBE, PROBE_ROWS * KEY_BYTES, 0, 0);
}

enum { THREAD_COUNT = 3 };

typedef struct phase_log {
    int open_phases[THREAD_COUNT]; /* -1 outside any phase */
    atomic_uint entered_phases, error_count;
} phase_log;

static void log_phase(void *state, unsigned thread, tenon_phase phase, bool is_entering) {
    phase_log *log = state;
    log->error_count += log->open_phases[thread] != (is_entering ? -1 : (int)phase);
    log->open_phases[thread] = is_entering ? (int)phase : -1;
    log->entered_phases |= 1U << phase;
}

TEST(test_phase_hook_brackets_every_phase) {
    fill_sparse_keys();
    tenon_context *context = CREATE_CONTEXT(.threads = THREAD_COUNT);
    phase_log log = {.open_phases = {-1, -1, -1}};
    tenon_context_set_phase_hook(context, log_phase, &log);
    const tenon_join_options options = {.strategy = TENON_STRATEGY_RADIX};
    const tenon_report report = run_join(context, options, true);
    assert_int_equal(log.error_count, 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) assert_int_equal(log.open_phases[i], -1);
    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
        assert_true(report.phase_seconds[phase] == 0 || log.entered_phases >> phase & 1);
        assert_true(report.phase_imbalance[phase] >= 0 && report.phase_imbalance[phase] <= 1);
    }
    assert_true(report.serial_share > 0 && report.serial_share <= 1);

    log.entered_phases = 0;
    tenon_context_set_phase_hook(context, nullptr, nullptr);
    run_join(context, options, true);
    assert_int_equal(log.entered_phases, 0);
    tenon_context_destroy(context);
}

TABLE_TEST(test_single_task_rounds_are_serial) {
    fill_sparse_keys();
    const tenon_report report =
        run_join(*state, (tenon_join_options){.strategy = TENON_STRATEGY_BROADCAST}, true);
    assert_true(report.serial_share == 1);
    assert_true(report.phase_imbalance[TENON_PHASE_PROBE] > 0.66); /* two of three threads idle */
}
