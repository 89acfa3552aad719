/* Fault injection: corrupts the broadcast join's results, to test that the harness detects it.
 * If TENON_TEST_FAULT_AFTER is set, counts and that many other results stay intact. With
 * TENON_TEST_LOG_JOINS, stored joins are logged instead of corrupted. The
 * linker's --wrap dictates the reserved names. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
typeof(tenon_keys_count) __real_tenon_keys_count, __wrap_tenon_keys_count;
typeof(tenon_keys_join) __real_tenon_keys_join, __wrap_tenon_keys_join;
typeof(tenon_keys_stream) __real_tenon_keys_stream, __wrap_tenon_keys_stream;
typeof(tenon_join) __real_tenon_join, __wrap_tenon_join;

static bool should_corrupt(const tenon_join_options *options) {
    static long call_count;
    const char *intact_count = getenv("TENON_TEST_FAULT_AFTER");
    return options->strategy == TENON_STRATEGY_BROADCAST &&
           call_count++ >= (intact_count ? strtol(intact_count, nullptr, 10) : 0);
}

/* Swaps the right rows of two pairs: the count and each side's set of rows stay correct. */
static void swap_right_rows(const tenon_batch *batch) {
    if (batch->rows < 2) return;
    uint32_t *right = (uint32_t *)batch->right;
    const uint32_t first = right[0];
    right[0] = right[batch->rows - 1];
    right[batch->rows - 1] = first;
}

tenon_status __wrap_tenon_keys_count(tenon_context *context, const tenon_keys *left,
                                     const tenon_keys *right, const tenon_join_options *options,
                                     uint64_t *row_count) {
    const tenon_status status = __real_tenon_keys_count(context, left, right, options, row_count);
    if (!getenv("TENON_TEST_FAULT_AFTER") && should_corrupt(options)) ++*row_count;
    return status;
}

tenon_status __wrap_tenon_keys_join(tenon_context *context, const tenon_keys *left,
                                    const tenon_keys *right, const tenon_join_options *options,
                                    tenon_pairs **pairs) {
    const tenon_status status = __real_tenon_keys_join(context, left, right, options, pairs);
    if (getenv("TENON_TEST_LOG_JOINS")) {
        fprintf(stderr, "joined with %s\n", tenon_name(TENON_NAMES_STRATEGY, options->strategy));
        return status;
    }
    size_t count = 0;
    if (status == TENON_OK && should_corrupt(options))
        swap_right_rows(tenon_pairs_batches(*pairs, &count));
    return status;
}

typedef struct consumer {
    tenon_batch_callback callback;
    void *state;
} consumer;

static bool forward_corrupt_batch(void *state, unsigned thread, const tenon_batch *batch) {
    const consumer *next = state;
    swap_right_rows(batch);
    return next->callback(next->state, thread, batch);
}

tenon_status __wrap_tenon_keys_stream(tenon_context *context, const tenon_keys *left,
                                      const tenon_keys *right, const tenon_join_options *options,
                                      tenon_batch_callback callback, void *state) {
    if (!should_corrupt(options))
        return __real_tenon_keys_stream(context, left, right, options, callback, state);
    consumer next = {callback, state};
    return __real_tenon_keys_stream(context, left, right, options, forward_corrupt_batch, &next);
}

static int (*real_get_next)(struct ArrowArrayStream *, struct ArrowArray *);

/* Flips a bit in the first value of the last column. */
static int get_next_corrupt(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    const int error = real_get_next(stream, array);
    if (error || !array->release || array->length == 0) return error;
    const struct ArrowArray *column = array->children[array->n_children - 1];
    ((uint64_t *)column->buffers[1])[column->offset] ^= 1;
    return 0;
}

tenon_status __wrap_tenon_join(tenon_context *context, const tenon_table *left,
                               const tenon_table *right, const tenon_query *query,
                               tenon_result *result) {
    /* A fault that every strategy shares: each joins on this condition instead of the user's. */
    const char *substitute = getenv("TENON_TEST_CONDITION");
    if (substitute) {
        tenon_query changed = *query;
        changed.on = &substitute;
        return __real_tenon_join(context, left, right, &changed, result);
    }
    const tenon_status status = __real_tenon_join(context, left, right, query, result);
    if (status != TENON_OK || !should_corrupt(&query->options)) return status;
    if (result->kind == TENON_RESULT_COUNT) result->rows++;
    if (result->kind == TENON_RESULT_TABLE) {
        real_get_next = result->stream.get_next;
        result->stream.get_next = get_next_corrupt;
    }
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
