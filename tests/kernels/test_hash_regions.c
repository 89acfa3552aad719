/* Hash table regions and per-partition tables are sized for uniform hashes. Keys that all hash
 * to one eighth of the range overflow them, which must trigger a rebuild with more buckets. */
#include "runtime/context.h"
#include "simd/simd.h"
#include "support/tables.h"
#include "support/variants.h"

enum { ROW_COUNT = 100000, ZERO_BITS = 3 };

/* Generates colliding keys from the context's secret seed, each `rows_per_key` times. */
static tenon_keys make_colliding_keys(const tenon_context *context, unsigned bits,
                                      size_t rows_per_key) {
    const size_t width = bits / 8;
    const tn_code_loops *loops = tn_get_loops(tn_get_simd(TENON_ISA_SCALAR), width);
    void *values = allocate_or_abort(ROW_COUNT, width);
    for (uint64_t key = 0, row = 0; row < ROW_COUNT; key++) {
        uint64_t hash = 0;
        loops->hash(&key, 1, context->hash_seed, &hash);
        for (size_t i = 0; hash >> (bits - ZERO_BITS) == 0 && i < rows_per_key; i++)
            tn_store_code(values, row++, width, key);
    }
    return (tenon_keys){values, .rows = ROW_COUNT, .bits = bits};
}

static size_t measure_working_bytes(tenon_context *context, const join_case *join,
                                    tenon_join_type type) {
    const tenon_join_options options = {type, TENON_STRATEGY_BROADCAST, TENON_BUILD_RIGHT};
    assert_ok(run_checked(context, join, options, OUTPUT_CALLBACK));
    return tenon_context_report(context)->peak_working_bytes;
}

TABLE_TEST(test_region_overflow_loses_no_rows) {
    tenon_context *context = *state;
    for (unsigned bits = 32; bits <= 64; bits *= 2) {
        for (size_t rows_per_key = 1; rows_per_key <= 2; rows_per_key++) {
            tenon_keys keys = make_colliding_keys(context, bits, rows_per_key);
            const join_case join = {keys, keys, compute_reference(&keys, &keys)};
            for (int type = 0; tenon_name(TENON_NAMES_JOIN_TYPE, type); type++) {
                const size_t rebuilt_bytes = measure_working_bytes(context, &join, type);
                context->hash_seed = ~context->hash_seed;
                assert_true(measure_working_bytes(context, &join, type) < rebuilt_bytes * 0.9);
                context->hash_seed = ~context->hash_seed;
            }
            free_side(&keys);
        }
    }
}

TABLE_TEST(test_partition_overflow_loses_no_rows) {
    tenon_context *context = *state;
    for (unsigned bits = 32; bits <= 64; bits *= 2) {
        for (int has_duplicate = 0; has_duplicate <= 1; has_duplicate++) {
            tenon_keys keys = make_colliding_keys(context, bits, 1);
            if (has_duplicate)
                tn_store_code((void *)keys.values, ROW_COUNT - 1, bits / 8,
                              tn_load_code(keys.values, 0, bits / 8));
            const join_case join = {keys, keys, compute_reference(&keys, &keys)};
            for (int type = 0; tenon_name(TENON_NAMES_JOIN_TYPE, type); type++) {
                const tenon_join_options options = {type, TENON_STRATEGY_RADIX, TENON_BUILD_RIGHT,
                                                    .radix_bits = 5};
                assert_ok(run_checked(context, &join, options, OUTPUT_CALLBACK));
            }
            free_side(&keys);
        }
    }
}
