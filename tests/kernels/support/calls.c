#include "calls.h"

#include "contexts.h"
#include "entry_points.h"
#include "tables.h"
#include "variants.h"

#include <stdio.h>

static constexpr size_t MAX_COMPARED_PAIRS = 20000000;

/* Reasons to skip a call on large inputs. */
enum {
    HAS_QUADRATIC_RESULT = 1,     /* for all join types but semi and anti */
    IS_QUADRATIC_UNLESS_AUTO = 2, /* named strategies compare most pairs */
};

typedef struct matrix_run {
    test_matrix matrix;
    void (*check)(const call *);
    uint64_t seed;
    unsigned strategy_mask; /* a bit for each */
} matrix_run;

bool matches_expected(const call *test_call, call_result actual) {
    return actual.status == test_call->expected.status && !actual.has_output_after_failure &&
           actual.rows.rows == test_call->expected.rows.rows &&
           actual.rows.hash == test_call->expected.rows.hash;
}

/* Skips a call that the strategy does not support. A call with a memory limit may be rejected. */
static void check_call(matrix_run *state, call *next, const char *subject) {
    const tenon_join_options *options = &next->query.options;
    (void)snprintf(next->name, sizeof next->name, "%s%s: %s %s, build %s, result kind %d", subject,
                   next->run == prepare_and_probe ? ", prepared"
                   : next->run == join_stream     ? ", streamed"
                                                  : "",
                   tenon_name(TENON_NAMES_STRATEGY, options->strategy),
                   tenon_name(TENON_NAMES_JOIN_TYPE, options->type),
                   tenon_name(TENON_NAMES_BUILD_SIDE, options->build_side), next->kind);
    if (state->matrix.name_filter && !strstr(next->name, state->matrix.name_filter)) return;
    tenon_context *context = CREATE_CONTEXT(.threads = 1, .memory_limit = next->memory_limit);
    next->expected = next->run(context, next);
    const tenon_status status = next->expected.status;
    if (status == TENON_ERROR_INVALID || (status == TENON_ERROR_MEMORY && !next->memory_limit))
        fail_msg("%s: %s", next->name, tenon_context_message(context));
    tenon_context_destroy(context);
    if (status == TENON_ERROR_UNSUPPORTED) return;
    state->strategy_mask |= 1U << options->strategy;
    state->check(next);
}

static bool is_large(const matrix_run *state) {
    return state->matrix.left_row_count * state->matrix.right_row_count > MAX_COMPARED_PAIRS;
}

static void check_strategies(matrix_run *state, call next, const char *subject,
                             unsigned cost_flags) {
    tenon_join_options *options = &next.query.options;
    for (; tenon_name(TENON_NAMES_STRATEGY, options->strategy); options->strategy++) {
        const bool is_quadratic = cost_flags & IS_QUADRATIC_UNLESS_AUTO
                                      ? options->strategy != TENON_STRATEGY_AUTO
                                      : options->strategy == TENON_STRATEGY_NESTED_LOOP;
        if (is_quadratic && is_large(state)) continue;
        for (unsigned round = 0; round < state->matrix.round_count; round++) {
            options->type = cost_flags & HAS_QUADRATIC_RESULT
                                ? TENON_JOIN_LEFT_SEMI + sample_below(&state->seed, 2)
                                : sample_below(&state->seed, value_count(TENON_NAMES_JOIN_TYPE));
            options->build_side = sample_below(&state->seed, value_count(TENON_NAMES_BUILD_SIDE));
            if (cost_flags & HAS_QUADRATIC_RESULT && is_large(state))
                options->build_side = TENON_BUILD_AUTO;
            next.kind = next.run == join_keys
                            ? TENON_RESULT_PAIRS + sample_below(&state->seed, 3)
                            : sample_below(&state->seed, TENON_RESULT_EXPLANATION);
            check_call(state, &next, subject);
        }
    }
}

static void check_key_shapes(matrix_run *state, const char *subject, side_shape left,
                             side_shape right, tenon_join_options options) {
    left.rows = state->matrix.left_row_count;
    right.rows = state->matrix.right_row_count;
    const unsigned bits = sample_below(&state->seed, 2) ? 32 : 64;
    tenon_keys sides[2] = {make_side(left, bits, 1), make_side(right, bits, 2)};
    check_strategies(
        state, (call){.run = join_keys, .keys = {&sides[0], &sides[1]}, .query.options = options},
        subject, 0);
    free_side(&sides[0]);
    free_side(&sides[1]);
}

static void check_key_arrays(matrix_run *state) {
    const size_t keys = state->matrix.right_row_count;
    const side_shape unique = {}, repeated = {.keys = keys, .null_percent = 5};
    const side_shape dense = {.keys = keys, .values = VALUES_DENSE};
    const side_shape hot = {.keys = keys, .hot_percent = 40}, rare = {.keys = 100 * keys};
    const side_shape sorted = {.keys = keys, .order = ORDER_UNSIGNED};
    const side_shape uneven = {.keys = keys, .values = VALUES_EXTREME};
    const tenon_join_options defaults = {};
    check_key_shapes(state, "repeated keys", repeated, repeated, defaults);
    check_key_shapes(state, "sorted keys", sorted, sorted, defaults);
    check_key_shapes(state, "uneven keys", uneven, uneven, defaults);
    check_key_shapes(state, "few matches", rare, unique, (tenon_join_options){.radix_bits = 6});
    check_key_shapes(state, "a hot key", hot, unique, defaults);
    check_key_shapes(state, "a salted key", hot, unique,
                     (tenon_join_options){.skew_handling = TENON_SKEW_SALT});
    check_key_shapes(state, "dense keys", dense, dense, (tenon_join_options){.broadcast_bytes = 1});
    check_key_shapes(state, "two passes", repeated, unique,
                     (tenon_join_options){.radix_bits = 4, .radix_passes = 2});
}

/* `format` is given a number below `values`. One value in 16 is null. */
static char *make_values(size_t rows, const char *format, uint64_t values, uint64_t seed) {
    if (rows == 0) return nullptr;
    char *cells;
    size_t length;
    FILE *out = open_memstream(&cells, &length);
    if (!out) abort();
    for (size_t row = 0; row < rows; row++) {
        if (row) fputc('|', out);
        if (sample_below(&seed, 16) == 0)
            fputs("null", out);
        else
            fprintf(out, format, (unsigned)sample_below(&seed, values));
    }
    fclose(out);
    return cells;
}

static tenon_table *make_table_and_free_values(tenon_context *context, const column_spec *columns,
                                               size_t chunk_rows) {
    tenon_table *table = create_table(context, columns, (batch_layout){chunk_rows});
    for (; columns->name; columns++) free((char *)columns->values);
    return table;
}

/* The sides' `m` differ in type, and their `note` in layout. `stop` is a little above `n`. */
static tenon_table *make_side_table(tenon_context *context, size_t rows, uint64_t keys,
                                    bool right) {
    const uint64_t seed = 10 * (uint64_t)right;
    const column_spec columns[] = {
        {"id", "l", make_values(rows, "%u0000007", keys, seed + 1)},
        {"n", "i", make_values(rows, "%u1", keys, seed + 2)},
        {"stop", "l", make_values(rows, "%u9", keys, seed + 2)},
        {"m", right ? "l" : "s", make_values(rows, "%u", 3, seed + 3)},
        {"name", "u", make_values(rows, "a name that is long %u", keys, seed + 4)},
        {"note", right ? "U" : "vu", make_values(rows, "a note that is long %u", keys, seed + 5)},
        {"tag", "u", make_values(rows, "tag %u", 20, seed + 6), "s"},
        {"x", "g", make_values(rows, "%u.5", keys, seed + 7)},
        {"price", right ? "d:12,2" : "d:9,2", make_values(rows, "%u", keys, seed + 8)},
        {right ? "open" : "done", "b", make_values(rows, "%u", 2, seed + 9)},
        {}};
    return make_table_and_free_values(context, columns, rows / 3 + 1);
}

static bool keep_three_quarters(void *, unsigned, const tenon_batch *pairs, bool *keep) {
    for (size_t i = 0; i < pairs->rows; i++) keep[i] = (pairs->left[i] + pairs->right[i]) % 4;
    return true;
}

static const struct condition {
    const char *on[3];
    unsigned cost_flags;
    tenon_predicate predicate;
} conditions[] = {
    {{"id"}},
    {{"note"}},
    {{"tag"}, HAS_QUADRATIC_RESULT},
    {{"n", "m"}},
    {{"name", "tag", "m"}},
    {{"price"}, .predicate = keep_three_quarters},
    {{"left.x <=> right.x AND left.x IS NOT NULL AND left.m + right.m <> 2 AND open"}},
    {{"left.id = right.id AND left.tag <> 'tag 3' AND right.x > 2"}},
    {{"left.n >= right.n AND left.n < right.stop"}},
    {{"left.n = right.n AND left.x < right.x AND left.price > right.price"}},
    {{"left.m = right.m AND left.n <= right.stop AND left.stop >= right.n"},
     IS_QUADRATIC_UNLESS_AUTO},
    {{"left.n >= right.n AND left.n < right.stop AND left.x > right.x AND left.m <= right.m"}},
    {{"left.name >= right.name AND left.name <= right.name"}},
    {{"left.price < right.price AND left.x > right.x"}, HAS_QUADRATIC_RESULT},
    {{"left.id = right.id OR left.name = right.name"}, IS_QUADRATIC_UNLESS_AUTO},
    {{nullptr}, HAS_QUADRATIC_RESULT},
};

/* The chains have a bitmap and a Bloom filter, string keys, a residual, breakers and merged keys.
 */
static void check_chains(matrix_run *state, call next) {
    static const char *const on[] = {"left.id = right.id AND right.x > 2 AND left.m + 1 > 1",
                                     "left.n = right.n AND right.tag <> 'tag 3'", "name", "id"};
    const tenon_table *right = next.tables[1];
    const tenon_join_step chains[][3] = {{{right, &on[0], 1, TENON_JOIN_LEFT_SEMI},
                                          {right, &on[1], 1, TENON_JOIN_LEFT_SEMI},
                                          {right, &on[2], 1, TENON_JOIN_INNER}},
                                         {{right, &on[1], 1, TENON_JOIN_LEFT_ANTI},
                                          {right, &on[3], 1, TENON_JOIN_FULL},
                                          {right, &on[3], 1, TENON_JOIN_LEFT}}};
    const tenon_result_kind kinds[] = {TENON_RESULT_TABLE, TENON_RESULT_COUNT,
                                       TENON_RESULT_EXPLANATION};
    next.run = join_many_tables;
    for (size_t i = 0; i < LENGTH(chains) * LENGTH(kinds); i++) {
        next.chain =
            (tenon_many_query){chains[i % LENGTH(chains)], .step_count = LENGTH(chains[0])};
        next.kind = kinds[i / LENGTH(chains)];
        next.query.options.strategy = i == 2 ? TENON_STRATEGY_RADIX : TENON_STRATEGY_AUTO;
        check_call(state, &next, "a chain of joins");
    }
}

static void check_condition(matrix_run *state, call next, const struct condition *condition) {
    const char *subject = condition->on[0] ? condition->on[0] : "no condition";
    next.query = (tenon_query){condition->on, .predicate = condition->predicate};
    while (next.query.on_count < LENGTH(condition->on) && condition->on[next.query.on_count])
        next.query.on_count++;
    next.run = list_comparisons;
    check_call(state, &next, subject);
    next.run = describe_query;
    check_call(state, &next, subject);
    next.run = join_tables;
    check_strategies(state, next, subject, condition->cost_flags);
    next.query.options.type =
        condition->cost_flags & HAS_QUADRATIC_RESULT ? TENON_JOIN_LEFT_SEMI : TENON_JOIN_FULL;
    for (next.kind = TENON_RESULT_TABLE; next.kind <= TENON_RESULT_EXPLANATION;
         next.kind += TENON_RESULT_EXPLANATION)
        check_call(state, &next, subject);
    next.run = join_stream;
    if (!condition->predicate) check_call(state, &next, subject);
    next.run = prepare_and_probe;
    next.query.select = (const char *[]){"left.note AS text", "left.tag"};
    next.query.select_count = 2;
    check_strategies(state, next, subject, condition->cost_flags);
}

/* The first limit stops the join as it stores its pairs; the second, before the gather. */
static void check_large_results(matrix_run *state, call next) {
    next.run = join_tables;
    next.query = (tenon_query){(const char *[]){"m"}, 1};
    next.kind = TENON_RESULT_PAIRS;
    const size_t bytes = state->matrix.left_row_count * state->matrix.right_row_count / 3 * 8;
    next.memory_limit = bytes;
    check_call(state, &next, "too many pairs");
    next.kind = TENON_RESULT_TABLE;
    next.memory_limit = 8 * bytes;
    check_call(state, &next, "too large a table");
}

static void check_tables(matrix_run *state, tenon_context *context) {
    const size_t keys = state->matrix.right_row_count;
    tenon_table *left = make_side_table(context, state->matrix.left_row_count, keys, false);
    tenon_table *right = make_side_table(context, state->matrix.right_row_count, keys, true);
    tenon_table *empty = make_side_table(context, 0, keys, true);
    call next = {.tables = {left, right}};
    for (size_t i = 0; i < LENGTH(conditions); i++) check_condition(state, next, &conditions[i]);
    if (!is_large(state)) check_large_results(state, next);
    check_chains(state, next);
    next.run = union_tables;
    check_call(state, &next, "union by position");
    next.union_mode = TENON_UNION_BY_NAME_ALLOW_MISSING;
    check_call(state, &next, "union by name");
    next = (call){.run = join_tables, .tables = {left, empty}};
    next.query = (tenon_query){(const char *[]){"note"}, 1, .options.type = TENON_JOIN_FULL};
    check_call(state, &next, "an empty side");
    tenon_table_free(empty);
    tenon_table_free(left);
    tenon_table_free(right);
}

/* Each chunk has its own dictionaries and view buffers, which the result must merge or select from.
 */
static void check_many_chunks(matrix_run *state, tenon_context *context) {
    enum { MANY = 400, FEW = 20 };
    tenon_table *many = make_table_and_free_values(
        context,
        COLUMNS({"k", "i", make_values(MANY, "%u", MANY, 1)},
                {"tag", "u", make_values(MANY, "tag %u", MANY, 2), "c"},
                {"note", "vu", make_values(MANY, "a note that is long %u", MANY, 3)},
                {"name", "u", make_values(MANY, "name %u", MANY, 4)},
                {"done", "b", make_values(MANY, "%u", 2, 5), "c"}),
        4);
    tenon_table *few =
        make_table_and_free_values(context,
                                   COLUMNS({"k", "i", make_values(FEW, "%u", MANY, 6)},
                                           {"name", "U", make_values(FEW, "name %u", MANY, 7)},
                                           {"done", "b", make_values(FEW, "%u", 2, 8)}),
                                   FEW);
    call next = {.run = join_tables, .tables = {many, many}, .query = {(const char *[]){"k"}, 1}};
    check_call(state, &next, "most rows of many chunks");
    next.tables[0] = few;
    check_call(state, &next, "a few rows of many chunks");
    next.run = union_tables;
    next.union_mode = TENON_UNION_BY_NAME_ALLOW_MISSING;
    check_call(state, &next, "union of many chunks");
    tenon_table_free(many);
    tenon_table_free(few);
}

void check_every_call(test_matrix matrix, void (*check)(const call *)) {
    matrix_run state = {matrix, check, .seed = matrix.left_row_count};
    check_call(&state, &(call){.run = import_stream}, "import of a stream");
    check_call(&state, &(call){.run = import_batch}, "import of a batch");
    check_key_arrays(&state);
    tenon_context *context = CREATE_CONTEXT();
    check_tables(&state, context);
    check_many_chunks(&state, context);
    tenon_context_destroy(context);
    assert_int_equal(count_live_arrow_structures(), 0);
    for (int strategy = 0; !is_large(&state) && tenon_name(TENON_NAMES_STRATEGY, strategy);
         strategy++)
        if (!(state.strategy_mask >> strategy & 1))
            fail_msg("no call suits %s", tenon_name(TENON_NAMES_STRATEGY, strategy));
}
