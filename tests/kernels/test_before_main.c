/* A program that links the static library may join before any constructor of the library runs. */
#include "support/testing.h"
#include "support/variants.h"

enum { ROW_COUNT = 5000, MAX_VARIANTS = 64 };

static size_t variant_count;
static uint64_t matching_pair_counts[MAX_VARIANTS];
static uint64_t left_keys[ROW_COUNT], right_keys[ROW_COUNT];
static bool isa_was_available[TENON_ISA_NEON + 1];

static uint64_t count_matching_pairs(tenon_context *context, tenon_join_options options) {
    const tenon_keys left = {left_keys, .rows = ROW_COUNT, .bits = 64};
    const tenon_keys right = {right_keys, .rows = ROW_COUNT, .bits = 64};
    tenon_pairs *pairs;
    if (tenon_keys_join(context, &left, &right, &options, &pairs) != TENON_OK) return 0;
    size_t batch_count;
    const tenon_batch *batches = tenon_pairs_batches(pairs, &batch_count);
    static bool is_seen[ROW_COUNT];
    for (size_t row = 0; row < ROW_COUNT; row++) is_seen[row] = false;
    uint64_t count = 0;
    for (const tenon_batch *batch = batches; batch < batches + batch_count; batch++) {
        for (size_t i = 0; i < batch->rows; i++) {
            if (batch->left[i] >= ROW_COUNT || batch->right[i] >= ROW_COUNT) continue;
            count += left_keys[batch->left[i]] == right_keys[batch->right[i]] &&
                     !is_seen[batch->left[i]];
            is_seen[batch->left[i]] = true;
        }
    }
    tenon_pairs_free(pairs);
    return count;
}

/* Priority 101 is the first that a program may use. Every second left row has one match. */
[[gnu::constructor(101)]] static void join_before_main(void) {
    for (uint64_t row = 0; row < ROW_COUNT; row++) {
        left_keys[row] = 2 * row + row % 2;
        right_keys[row] = 2 * (ROW_COUNT - 1 - row);
    }
    tenon_context *context;
    if (tenon_context_create(nullptr, &context) != TENON_OK) return;
    for (tenon_isa isa = TENON_ISA_AUTO; isa < LENGTH(isa_was_available); isa++) {
        isa_was_available[isa] = tenon_isa_available(isa);
        tenon_join_options options = {.isa = isa};
        for (; isa_was_available[isa] && tenon_name(TENON_NAMES_STRATEGY, options.strategy);
             options.strategy++)
            if (joins_key_arrays(options.strategy) && variant_count < MAX_VARIANTS)
                matching_pair_counts[variant_count++] = count_matching_pairs(context, options);
    }
    tenon_context_destroy(context);
}

TEST(test_join_before_main_returns_the_matching_pairs) {
    assert_true(variant_count > 0);
    for (size_t i = 0; i < variant_count; i++)
        assert_int_equal(matching_pair_counts[i], ROW_COUNT / 2);
}

TEST(test_instruction_sets_are_detected_before_main) {
    for (tenon_isa isa = TENON_ISA_AUTO; isa < LENGTH(isa_was_available); isa++)
        assert_int_equal(isa_was_available[isa], tenon_isa_available(isa));
}
