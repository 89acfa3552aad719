/* Every way to run a join gives the reference's result, on seeded inputs of every shape. */
#include "support/contexts.h"
#include "support/variants.h"

GROUP_FIXTURES(create_contexts, destroy_contexts)

static void check_all(side_shape left, side_shape right) {
    for (unsigned bits = 32; bits <= 64; bits *= 2) {
        join_case join = make_case(left, right, bits, bits);
        check_every_variant(&join);
        free_case(&join);
    }
}

/* Each call takes a new seed, and so other keys and other variants. */
static void check_sampled(side_shape left, side_shape right, uint64_t *seed) {
    for (unsigned bits = 32; bits <= 64; bits *= 2) {
        join_case join = make_case(left, right, bits, sample_below(seed, UINT64_MAX));
        check_every_strategy_and_type(&join);
        free_case(&join);
    }
}

static void assert_rows(digest actual, const uint32_t (*rows)[2], size_t count) {
    digest expected = {};
    for (size_t i = 0; i < count; i++) digest_add_row(&expected, rows[i][0], rows[i][1]);
    assert_memory_equal(&actual, &expected, sizeof expected);
}

TEST(test_reference_matches_a_worked_example) {
    static const int32_t left[] = {7, -1, 7, 3, 7}, right[] = {7, 9, 7, -1, 3};
    static const uint8_t last_is_null = 0x0f;
    join_case join = {.left = {left, &last_is_null, 5, 32}, .right = {right, &last_is_null, 5, 32}};
    join.expected = compute_reference(&join.left, &join.right);

    const uint32_t none = TENON_NO_ROW;
    const uint32_t full[][2] = {{0, 0},    {0, 2},    {1, 3},    {2, 0},   {2, 2},
                                {3, none}, {4, none}, {none, 1}, {none, 4}};
    const uint32_t semi[][2] = {{0, none}, {1, none}, {2, none}};
    assert_rows(get_reference_digest(&join.expected, TENON_JOIN_INNER), full, 5);
    assert_rows(get_reference_digest(&join.expected, TENON_JOIN_LEFT), full, 7);
    assert_rows(get_reference_digest(&join.expected, TENON_JOIN_FULL), full, 9);
    assert_rows(get_reference_digest(&join.expected, TENON_JOIN_LEFT_SEMI), semi, 3);
    assert_rows(get_reference_digest(&join.expected, TENON_JOIN_LEFT_ANTI), full + 5, 2);
    check_every_variant(&join);
}

TEST(test_every_variant_with_duplicates_and_nulls) {
    check_all((side_shape){.rows = 1100, .keys = 400, .null_percent = 10},
              (side_shape){.rows = 523, .first_key = 100, .keys = 400, .null_percent = 10});
}

TEST(test_every_variant_with_unique_extreme_keys) {
    check_all((side_shape){.rows = 301, .keys = 90, .values = VALUES_EXTREME},
              (side_shape){.rows = 67, .values = VALUES_EXTREME});
}

TEST(test_every_variant_with_an_empty_side) {
    const side_shape empty = {}, some = {.rows = 9, .keys = 4, .null_percent = 30};
    check_all(empty, some);
    check_all(some, empty);
    check_all(empty, empty);
}

TEST(test_every_variant_without_a_condition) {
    static const size_t sizes[][2] = {{0, 0},   {0, 5},    {5, 0},   {1, 1},
                                      {67, 33}, {3, 4097}, {4097, 3}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        join_case join =
            make_case((side_shape){.rows = sizes[i][0]}, (side_shape){.rows = sizes[i][1]}, 0, i);
        check_every_variant(&join);
        free_case(&join);
    }
}

/* Vectors, 64-bit words, batches, blocks and morsels all end at powers of two. */
TEST(test_sizes_around_every_power_of_two) {
    uint64_t seed = 1;
    for (size_t power = 2; power <= 65536; power *= 2) {
        for (size_t rows = power - 1; rows <= power + 1; rows++) {
            const side_shape exact = {.rows = rows, .keys = sample_below(&seed, 2) * rows};
            const side_shape other = {.rows = 1 + sample_below(&seed, rows < 300 ? 2 * rows : 300),
                                      .keys = rows + rows / 4,
                                      .null_percent = sample_below(&seed, 2) * 10};
            check_sampled(exact, other, &seed);
            check_sampled(other, exact, &seed);
        }
    }
}

/* One key's matches end just before, at and just after the end of an output batch. */
TEST(test_runs_around_the_batch_sizes) {
    uint64_t seed = 2;
    for (size_t batch = 512; batch <= 4096; batch *= 2) {
        for (size_t rows = batch - 1; rows <= batch + 1; rows++) {
            const side_shape run = {.rows = rows, .keys = 1}, few = {.rows = 3, .hot_percent = 50};
            check_sampled(run, few, &seed);
            check_sampled(few, run, &seed);
        }
    }
}

TEST(test_every_pair_of_orders) {
    uint64_t seed = 3;
    for (key_order left = 0; left < ORDER_COUNT; left++) {
        for (key_order right = 0; right < ORDER_COUNT; right++) {
            /* Sparse and extreme values are those whose signed and unsigned orders differ. */
            const key_values values = sample_below(&seed, 2) ? VALUES_SPARSE : VALUES_EXTREME;
            check_sampled((side_shape){.rows = 1500, .keys = 900, .values = values, .order = left},
                          (side_shape){.rows = 700, .keys = 900, .values = values, .order = right},
                          &seed);
        }
    }
}

TEST(test_both_sides_large) {
    uint64_t seed = 4;
    for (key_order order = 0; order < ORDER_COUNT; order++) {
        side_shape side = {.rows = 66000, .keys = 60000, .order = order};
        side.values = order % VALUES_COUNT;
        side.null_percent = order % 2 * 5;
        check_sampled(side, side, &seed);
    }
}

TEST(test_one_heavy_hitter) {
    uint64_t seed = 5;
    const side_shape hot = {.rows = 70000, .keys = 9000, .hot_percent = 60}, flat = {.rows = 5000};
    check_sampled(hot, flat, &seed);
    check_sampled(flat, hot, &seed);
}

static side_shape make_random_shape(key_values values, uint64_t *seed) {
    static const unsigned null_percents[] = {0, 0, 0, 2, 50, 100};
    side_shape shape = {.values = values};
    shape.rows = sample_below(seed, UINT64_C(2) << sample_below(seed, 11));
    shape.first_key = sample_below(seed, 2) * sample_below(seed, shape.rows + 1);
    shape.keys = sample_below(seed, 3) ? 1 + sample_below(seed, 2 * shape.rows + 1) : 0;
    shape.hot_percent = sample_below(seed, 4) ? 0 : 10;
    shape.null_percent = null_percents[sample_below(seed, LENGTH(null_percents))];
    shape.order = sample_below(seed, ORDER_COUNT);
    return shape;
}

TEST(test_random_shapes) {
    uint64_t seed = 6;
    for (int round = 0; round < 120; round++) {
        const side_shape left = make_random_shape(round % VALUES_COUNT, &seed);
        check_sampled(left, make_random_shape(left.values, &seed), &seed);
    }
}

TEST(test_requested_radix_bits_and_passes) {
    static const unsigned settings[][2] = {
        {1, 1}, {2, 2}, {3, 3},  {5, 0},  {5, 2},  {7, 3},
        {8, 1}, {0, 2}, {11, 1}, {11, 2}, {14, 3}, {TENON_MAX_RADIX_BITS, TENON_MAX_RADIX_PASSES}};
    for (size_t i = 0; i < 2 * LENGTH(settings); i++) {
        join_case join = make_case(
            (side_shape){.rows = 20011, .keys = 9000, .null_percent = 3, .values = VALUES_DENSE},
            (side_shape){.rows = 7001, .keys = 9000, .values = VALUES_DENSE}, i % 2 ? 64 : 32, i);
        tenon_join_options options = {.strategy =
                                          i % 3 ? TENON_STRATEGY_RADIX : TENON_STRATEGY_DIRECT,
                                      .radix_bits = settings[i / 2][0],
                                      .radix_passes = settings[i / 2][1]};
        for (; tenon_name(TENON_NAMES_JOIN_TYPE, options.type); options.type++)
            check_random_variant(&join, options);
        free_case(&join);
    }
}

/* The probe side is joined in chunks, and the match bitmap must persist from one to the next. The
 * keys are unique, so a build row matches in one chunk only. */
TEST(test_matches_persist_across_probe_chunks) {
    const side_shape probe = {.rows = 5300003, .null_percent = 1, .values = VALUES_DENSE};
    const side_shape build = {.rows = 61, .keys = 6000000, .values = VALUES_DENSE};
    join_case right_built = make_case(probe, build, 32, 7),
              left_built = make_case(build, probe, 64, 8);
    for (tenon_strategy s = TENON_STRATEGY_RADIX; tenon_name(TENON_NAMES_STRATEGY, s); s++) {
        check_random_variant(&right_built, (tenon_join_options){.type = TENON_JOIN_FULL,
                                                                .strategy = s,
                                                                .build_side = TENON_BUILD_RIGHT});
        check_random_variant(&left_built, (tenon_join_options){.type = TENON_JOIN_LEFT_ANTI,
                                                               .strategy = s,
                                                               .build_side = TENON_BUILD_LEFT});
    }
    free_case(&right_built);
    free_case(&left_built);
}

/* The reference cannot list this many pairs, so the count is computed here. `nested_loop` would
 * compare them all, so it runs without a condition. */
TEST(test_counts_exceed_32_bits) {
    const size_t rows = 70001;
    tenon_context *context = CREATE_CONTEXT();
    tenon_join_options options = {};
    for (; tenon_name(TENON_NAMES_STRATEGY, options.strategy); options.strategy++) {
        if (!joins_key_arrays(options.strategy)) continue;
        const unsigned bits = options.strategy == TENON_STRATEGY_NESTED_LOOP ? 0 : 64;
        const tenon_keys side = make_side((side_shape){.rows = rows, .keys = 1}, bits, 9);
        join_case join = {.left = side, .right = side};
        join.expected.pairs.rows = (uint64_t)rows * rows;
        join.expected.matched_left.rows = rows;
        for (options.type = 0; tenon_name(TENON_NAMES_JOIN_TYPE, options.type); options.type++)
            assert_ok(run_checked(context, &join, options, OUTPUT_COUNT));
        free_side(&join.left);
    }
    tenon_context_destroy(context);
}
