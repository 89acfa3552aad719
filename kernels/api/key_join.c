/* The public joins over key arrays. */
#include "executor/executor.h"
#include "query/arguments.h"
#include "query/semi_join.h"

/* Validates `keys`, and wraps it as a single-chunk `column`. `bits` 0 means a cross join. */
static bool import_keys(tn_job *job, tn_side side, const tenon_keys *keys, tn_key_chunk *chunk,
                        tn_key_column *column) {
    const char *name = tn_get_side_name(side);
    if (!tn_require_argument(job, keys, name)) return false;
    *chunk = (tn_key_chunk){keys->values, {0, keys->rows}};
    *column = tn_wrap_chunk(chunk, keys->bits / 8, keys->bits ? keys->validity : nullptr);
    if (keys->bits != 0 && keys->bits != 32 && keys->bits != 64)
        return tn_fail(job, TENON_ERROR_INVALID, "`%s->bits` is %u; expected 32, 64 or 0", name,
                       keys->bits);
    if (!tn_validate_row_count(job, side, keys->rows)) return false;
    if (!keys->values && keys->rows > 0 && keys->bits > 0)
        return tn_fail(job, TENON_ERROR_INVALID, "`%s->values` is NULL, but `rows` is not 0", name);
    return true;
}

typedef struct key_arguments {
    const tenon_keys *left, *right;
    const tenon_join_options *options;
    tn_sink_options sink_options;
    bool has_output;
    const char *output_name; /* of the parameter that receives the result */
} key_arguments;

static bool run_key_join(tn_job *job, const key_arguments *arguments, tenon_pairs **pairs) {
    static const tn_split no_terms; /* the condition's terms by kind: a key array join has none */
    tenon_query query = {};
    if (arguments->options) query.options = *arguments->options;
    tn_key_chunk chunks[2];
    tn_key_column left, right;
    if (!tn_require_argument(job, arguments->has_output, arguments->output_name) ||
        !tn_validate_options(job, &query.options) ||
        !import_keys(job, TN_LEFT, arguments->left, &chunks[TN_LEFT], &left) ||
        !import_keys(job, TN_RIGHT, arguments->right, &chunks[TN_RIGHT], &right))
        return false;
    if (left.key_bytes != right.key_bytes)
        return tn_fail(job, TENON_ERROR_INVALID, "the left keys have %u bits and the right keys %u",
                       arguments->left->bits, arguments->right->bits);
    size_t left_count = tn_count_valid(job, left.validity, left.row_count);
    size_t right_count = tn_count_valid(job, right.validity, right.row_count);
    tn_join_request request = {job,
                               &query,
                               .keys = {&left, &right},
                               .valid_row_counts = {left_count, right_count},
                               .has_equality = left.key_bytes > 0,
                               .has_empty_side = left_count == 0 || right_count == 0,
                               .result_row_bytes = pairs ? 2 * sizeof(uint32_t) : 0,
                               .split = &no_terms};
    if (!tn_validate_strategy(&request)) return false;
    tn_deduplicate_right_side(&request, &right);
    tn_join_plan plan;
    tn_join_state join = {job, &plan, {&left, &right}, .sink_options = arguments->sink_options};
    if (!tn_plan_join(&request, &plan)) return false;
    bool can_retry = arguments->sink_options.kind != TN_SINK_STREAM;
    while (!tn_execute_join(&join, pairs))
        if (!can_retry || !tn_replan_with_less_memory(job, request.keys, &plan)) return false;
    return true;
}

static tenon_status join_keys(tenon_context *context, key_arguments arguments,
                              tenon_pairs **pairs) {
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (tn_job_begin(&job, context)) run_key_join(&job, &arguments, pairs);
    return tn_job_end(&job);
}

tenon_status tenon_keys_count(tenon_context *context, const tenon_keys *left,
                              const tenon_keys *right, const tenon_join_options *options,
                              uint64_t *rows) {
    key_arguments arguments = {left, right, options, {.kind = TN_SINK_COUNT}, rows, "rows"};
    tenon_status status = join_keys(context, arguments, nullptr);
    if (rows) *rows = status == TENON_OK ? context->report.result_rows : 0;
    return status;
}

tenon_status tenon_keys_join(tenon_context *context, const tenon_keys *left,
                             const tenon_keys *right, const tenon_join_options *options,
                             tenon_pairs **pairs) {
    if (pairs) *pairs = nullptr;
    key_arguments arguments = {left, right, options, {.kind = TN_SINK_STORE}, pairs, "pairs"};
    return join_keys(context, arguments, pairs);
}

tenon_status tenon_keys_stream(tenon_context *context, const tenon_keys *left,
                               const tenon_keys *right, const tenon_join_options *options,
                               tenon_batch_callback callback, void *state) {
    tn_sink_options sink_options = {TN_SINK_STREAM, callback, .state = state};
    key_arguments arguments = {left, right, options, sink_options, callback, "callback"};
    return join_keys(context, arguments, nullptr);
}
