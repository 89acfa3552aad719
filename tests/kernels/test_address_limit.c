/* Under `ulimit -v` a join gives its result or an error. It never ends the process, not even where
 * OpenMP has threads yet to start. */
#include "support/contexts.h"
#include "support/variants.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t read_mapped_bytes(void) {
    char line[256] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file)) abort();
    fclose(file);
    return strtoull(line, nullptr, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static tenon_status join_within(size_t headroom_bytes, tenon_context *context,
                                const join_case *join, tenon_strategy strategy) {
    struct rlimit original;
    assert_int_equal(getrlimit(RLIMIT_AS, &original), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){read_mapped_bytes() + headroom_bytes,
                                                           original.rlim_max}),
                     0);
    const tenon_status status =
        run_checked(context, join, (tenon_join_options){TENON_JOIN_FULL, strategy}, OUTPUT_PAIRS);
    assert_int_equal(setrlimit(RLIMIT_AS, &original), 0);
    return status;
}

static join_case make_dense_case(size_t left_row_count, size_t right_row_count, size_t keys) {
    return make_case((side_shape){.rows = left_row_count, .keys = keys, .values = VALUES_DENSE},
                     (side_shape){.rows = right_row_count, .keys = keys, .values = VALUES_DENSE},
                     64, 1);
}

/* A join on two threads makes libgomp end the other threads of the larger team. */
TEST(test_join_uses_fewer_threads_if_they_cannot_start) {
    join_case join = make_dense_case(200000, 1000, 1000);
    tenon_context *many = CREATE_CONTEXT(.threads = MAX_TEST_THREADS),
                  *few = CREATE_CONTEXT(.threads = 2);
    for (int round = 0; round < 2; round++) {
        assert_ok(join_within(24 * MIB, many, &join, TENON_STRATEGY_AUTO));
        assert_in_range(tenon_context_report(many)->threads, 1, round ? MAX_TEST_THREADS : 1);
        assert_ok(run_checked(many, &join, (tenon_join_options){}, OUTPUT_PAIRS));
        assert_int_equal(tenon_context_report(many)->threads, MAX_TEST_THREADS);
        assert_ok(run_checked(few, &join, (tenon_join_options){}, OUTPUT_PAIRS));
    }
    tenon_context_destroy(many);
    tenon_context_destroy(few);
    free_case(&join);
}

/* The result, of 160 MB, exceeds what the C library keeps mapped for reuse. */
TEST(test_any_address_limit_gives_the_result_or_an_error) {
    join_case join = make_dense_case(100000, 4000, 20);
    for (int strategy = 0; tenon_name(TENON_NAMES_STRATEGY, strategy); strategy++) {
        if (!joins_key_arrays(strategy)) continue;
        tenon_context *context = CREATE_CONTEXT(.threads = 2);
        size_t headroom_bytes = 0;
        tenon_status status;
        while ((status = join_within(headroom_bytes, context, &join, strategy)) ==
               TENON_ERROR_MEMORY) {
            headroom_bytes = 4 * headroom_bytes + MIB;
            assert_true(headroom_bytes < 2048 * MIB);
        }
        assert_ok(status);
        assert_true(headroom_bytes > 0);
        tenon_context_destroy(context);
    }
    free_case(&join);
}
