#include "variants.h"

#include "support/testing.h"

#include <inttypes.h>
#include <stdatomic.h>

/* One thread, two, and more than small inputs have tasks for. */

static const unsigned thread_counts[] = {1, 2, 5};
static tenon_context *contexts[LENGTH(thread_counts)];

static const uint64_t NESTED_LOOP_MAX_COMPARISONS = 20000000;

int create_contexts(void **) {
    for (size_t i = 0; i < LENGTH(contexts); i++) {
        const tenon_context_options options = {.threads = thread_counts[i]};
        if (tenon_context_create(&options, &contexts[i]) != TENON_OK) return -1;
    }
    return 0;
}

int destroy_contexts(void **) {
    for (size_t i = 0; i < LENGTH(contexts); i++) tenon_context_destroy(contexts[i]);
    return 0;
}

int value_count(tenon_vocabulary vocabulary) {
    int count = 0;
    while (tenon_name(vocabulary, count)) count++;
    return count;
}

join_case make_case(side_shape left, side_shape right, unsigned bits, uint64_t seed) {
    join_case join = {.left = make_side(left, bits, mix_bits(seed)),
                      .right = make_side(right, bits, mix_bits(~seed)),
                      .seed = seed};
    join.expected = compute_reference(&join.left, &join.right);
    return join;
}

void free_case(join_case *join) {
    free_side(&join->left);
    free_side(&join->right);
}

/* cmocka cannot fail a test from a worker thread, so batches are checked after the join. */
typedef struct collector {
    digest by_thread[MAX_TEST_THREADS];
    bool has_right_side;
    atomic_bool malformed;
} collector;

static bool collect_batch(void *state, unsigned thread, const tenon_batch *batch) {
    collector *rows = state;
    if (thread >= MAX_TEST_THREADS || (batch->right != nullptr) != rows->has_right_side)
        rows->malformed = true;
    else
        digest_add_batch(&rows->by_thread[thread], batch);
    return true;
}

static tenon_status collect_stored(tenon_context *context, const join_case *join,
                                   const tenon_join_options *options, collector *rows) {
    tenon_pairs *pairs = (tenon_pairs *)rows; /* anything but NULL */
    const tenon_status status =
        tenon_keys_join(context, &join->left, &join->right, options, &pairs);
    if (status != TENON_OK) {
        assert_null(pairs);
        return status;
    }
    size_t count = 0;
    const tenon_batch *batches = tenon_pairs_batches(pairs, &count);
    for (size_t i = 0; i < count; i++) collect_batch(rows, 0, &batches[i]);
    assert_int_equal(tenon_pairs_rows(pairs), rows->by_thread[0].rows);
    tenon_pairs_free(pairs);
    return status;
}

static tenon_status run_join(tenon_context *context, const join_case *join,
                             const tenon_join_options *options, output_kind output,
                             digest *result) {
    if (output == OUTPUT_COUNT)
        return tenon_keys_count(context, &join->left, &join->right, options, &result->rows);

    collector rows = {.has_right_side = options->type != TENON_JOIN_LEFT_SEMI &&
                                        options->type != TENON_JOIN_LEFT_ANTI};
    const tenon_status status =
        output == OUTPUT_PAIRS
            ? collect_stored(context, join, options, &rows)
            : tenon_keys_stream(context, &join->left, &join->right, options, collect_batch, &rows);
    assert_false(rows.malformed);
    for (size_t i = 0; i < MAX_TEST_THREADS; i++) *result = digest_sum(*result, rows.by_thread[i]);
    return status;
}

static void print_variant(const tenon_context *context, const join_case *join,
                          const tenon_join_options *options, output_kind output) {
    static const char *const outputs[] = {"count", "pairs", "callback"};
    print_error("%" PRIu64 " x %" PRIu64 " rows of %u bits: %s %s, build %s, isa %s, radix %u/%u, "
                "%u threads, %s: \"%s\"\n",
                join->left.rows, join->right.rows, join->left.bits,
                tenon_name(TENON_NAMES_STRATEGY, options->strategy),
                tenon_name(TENON_NAMES_JOIN_TYPE, options->type),
                tenon_name(TENON_NAMES_BUILD_SIDE, options->build_side),
                tenon_name(TENON_NAMES_ISA, options->isa), options->radix_bits,
                options->radix_passes, tenon_context_report(context)->threads, outputs[output],
                tenon_context_message(context));
}

/* Each enumeration's AUTO is zero. */
static bool matches_request(unsigned chosen, unsigned requested) {
    return requested ? chosen == requested : chosen != 0;
}

static const char *find_mismatch(const tenon_context *context, const tenon_join_options *options,
                                 digest result, digest expected) {
    const tenon_report *report = tenon_context_report(context);
    if (result.rows != expected.rows) return "the number of rows is wrong";
    if (result.hash != expected.hash) return "the rows are wrong";
    if (report->result_rows != expected.rows) return "the report's row count is wrong";
    if (!matches_request(report->strategy, options->strategy)) return "another strategy ran";
    if (!matches_request(report->build_side, options->build_side)) return "another side was built";
    if (!matches_request(report->isa, options->isa)) return "another instruction set ran";
    if (*tenon_context_message(context)) return "a success left a message";
    return nullptr;
}

tenon_status run_checked(tenon_context *context, const join_case *join, tenon_join_options options,
                         output_kind output) {
    digest result = {};
    const tenon_status status = run_join(context, join, &options, output, &result);
    if (status != TENON_OK) {
        assert_string_not_equal(tenon_context_message(context), "");
        return status;
    }
    digest expected = get_reference_digest(&join->expected, options.type);
    if (output == OUTPUT_COUNT) expected.hash = 0;
    const char *mismatch = find_mismatch(context, &options, result, expected);
    if (mismatch) {
        print_variant(context, join, &options, output);
        fail_msg("%s (%" PRIu64 " rows, %" PRIu64 " expected)", mismatch, result.rows,
                 expected.rows);
    }
    return status;
}

/* Whether `direct` must accept these keys, read as signed or as unsigned. */
static bool is_dense(const tenon_keys *side) {
    const uint64_t max_range = 32 * side->rows > 1 << 20 ? 32 * side->rows : 1 << 20;
    for (uint64_t is_signed = 0; is_signed <= 1; is_signed++) {
        uint64_t low = UINT64_MAX, high = 0;
        for (size_t row = 0; row < side->rows; row++) {
            const uint64_t key = get_side_key(side, row) ^ is_signed << (side->bits - 1);
            if (is_side_row_null(side, row)) continue;
            if (key < low) low = key;
            if (key > high) high = key;
        }
        if (low > high || high - low < max_range) return true;
    }
    return false;
}

static bool is_supported(const join_case *join, const tenon_join_options *options) {
    const tenon_keys *built = options->build_side == TENON_BUILD_LEFT ? &join->left : &join->right;
    if (options->strategy == TENON_STRATEGY_DIRECT && built->bits && !is_dense(built)) return false;
    const bool needs_keys =
        options->strategy != TENON_STRATEGY_AUTO && options->strategy != TENON_STRATEGY_NESTED_LOOP;
    return (options->isa == TENON_ISA_AUTO || tenon_isa_available(options->isa)) &&
           joins_key_arrays(options->strategy) && !(needs_keys && join->left.bits == 0);
}

static void check_variant(tenon_context *context, const join_case *join, tenon_join_options options,
                          output_kind output) {
    const tenon_status status = run_checked(context, join, options, output);
    const tenon_status expected = is_supported(join, &options) ? TENON_OK : TENON_ERROR_UNSUPPORTED;
    if (status != expected) print_variant(context, join, &options, output);
    assert_int_equal(status, expected);
}

static void check_every_context_and_output(const join_case *join, tenon_join_options options) {
    for (size_t i = 0; i < LENGTH(contexts); i++)
        for (output_kind output = 0; output < OUTPUT_KINDS; output++)
            check_variant(contexts[i], join, options, output);
}

void check_every_variant(const join_case *join) {
    tenon_join_options options = {};
    for (options.strategy = 0; tenon_name(TENON_NAMES_STRATEGY, options.strategy);
         options.strategy++)
        for (options.type = 0; tenon_name(TENON_NAMES_JOIN_TYPE, options.type); options.type++)
            for (options.isa = TENON_ISA_SCALAR; tenon_name(TENON_NAMES_ISA, options.isa);
                 options.isa++)
                for (options.build_side = TENON_BUILD_LEFT;
                     tenon_name(TENON_NAMES_BUILD_SIDE, options.build_side); options.build_side++)
                    check_every_context_and_output(join, options);
}

void check_random_variant(join_case *join, tenon_join_options options) {
    uint64_t *seed = &join->seed;
    options.isa = sample_below(seed, value_count(TENON_NAMES_ISA));
    if (!tenon_isa_available(options.isa)) options.isa = TENON_ISA_AUTO;
    if (options.build_side == TENON_BUILD_AUTO)
        options.build_side = sample_below(seed, value_count(TENON_NAMES_BUILD_SIDE));
    if (options.strategy == TENON_STRATEGY_DIRECT && !options.build_side)
        options.build_side = TENON_BUILD_RIGHT;
    options.broadcast_bytes =
        sample_below(seed, 2); /* 1 makes `direct` partition even small inputs */
    tenon_context *context = contexts[sample_below(seed, LENGTH(contexts))];
    check_variant(context, join, options, sample_below(seed, OUTPUT_KINDS));
}

void check_every_strategy_and_type(join_case *join) {
    const bool large = join->left.rows * join->right.rows > NESTED_LOOP_MAX_COMPARISONS;
    tenon_join_options options = {};
    for (options.strategy = 0; tenon_name(TENON_NAMES_STRATEGY, options.strategy);
         options.strategy++) {
        if (large && options.strategy == TENON_STRATEGY_NESTED_LOOP) continue;
        for (options.type = 0; tenon_name(TENON_NAMES_JOIN_TYPE, options.type); options.type++)
            check_random_variant(join, options);
    }
}
