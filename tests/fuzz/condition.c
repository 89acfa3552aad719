/* The input is a condition. Every strategy must match the pairs that a scalar nested loop does, and
 * each pair must make the condition exactly one of true, false and null. */
#include "target.h"
#include "tests/kernels/support/tables.h"

enum { ROW_COUNT = 6, SLOT_COUNT = ROW_COUNT + 1 };

typedef struct join_result {
    tenon_status status;
    uint8_t pairs[SLOT_COUNT][SLOT_COUNT]; /* occurrence counts; the last slot is TENON_NO_ROW */
} join_result;

static tenon_context *context;
static tenon_table *left, *right;

static void create_tables() {
    REQUIRE(tenon_context_create(&(tenon_context_options){.threads = 1}, &context) == TENON_OK);
    left = create_table(
        context,
        COLUMNS({"k", "i", "1|2|2|null|0|-1"},
                {"a", "l", "1|9223372036854775807|-9223372036854775808|3|null|2"},
                {"b", "c", "-128|127|1|2|0|null"}, {"c", "g", "nan|-0.0|1|inf|null|2.5"},
                {"d", "d:10,2", "100|250|null|-100|9999999999|0"},
                {"e", "u", "|a|ab|null|a text of more than twelve bytes|b"},
                {"f", "tdD", "0|1|null|19724|-719162|2932896"}, {"g", "b", "1|0|null|1|0|1"},
                {"h", "ttu", "0|1|2|null|86399999999|1"},
                {"i", "n", "null|null|null|null|null|null"}),
        (batch_layout){4, 1});
    right = create_table(context,
                         COLUMNS({"k", "l", "2|2|1|null|5|0"},
                                 {"q", "L", "18446744073709551615|0|1|2|null|3"},
                                 {"r", "i", "2147483647|-2147483648|1|null|2|3"},
                                 {"s", "f", "nan|0|1|-inf|2.5|null"},
                                 {"t", "d:38,10", "10000000000|25000000000|0|null|-1|1"},
                                 {"u", "vu", "a|null||ab|a text of more than twelve bytes|a", "c"},
                                 {"v", "tsn:UTC", "0|86400000000000|1|null|9223372036854775807|-1"},
                                 {"w", "b", "null|1|0|0|1|1"}, {"x", "tDs", "0|86400|-1|1|null|2"},
                                 {"y z", "tts", "0|1|null|86399|2|0"}),
                         (batch_layout){});
}

static size_t get_slot(uint32_t row) {
    REQUIRE(row < ROW_COUNT || row == TENON_NO_ROW);
    return row < ROW_COUNT ? row : ROW_COUNT;
}

static bool count_pairs(void *state, unsigned, const tenon_batch *batch) {
    join_result *out = state;
    for (size_t i = 0; i < batch->rows; i++)
        out->pairs[get_slot(batch->left[i])]
                  [batch->right ? get_slot(batch->right[i]) : ROW_COUNT]++;
    return true;
}

static join_result run_join(const char *on, tenon_join_options options) {
    join_result out = {};
    tenon_result result = {
        .kind = TENON_RESULT_BATCHES, .callback = count_pairs, .callback_state = &out};
    const tenon_query query = {.on = &on, .on_count = 1, .options = options};
    out.status = tenon_join(context, left, right, &query, &result);
    REQUIRE((out.status == TENON_OK) == (*tenon_context_message(context) == '\0'));
    return out;
}

static bool has_overflowed() {
    return strstr(tenon_context_message(context), "overflow");
}

static void compare_strategies(const char *on, tenon_join_options options,
                               const join_result *expected) {
    for (options.strategy = 0; tenon_name(TENON_NAMES_STRATEGY, options.strategy);
         options.strategy++) {
        const join_result actual = run_join(on, options);
        if (actual.status == TENON_OK)
            REQUIRE(memcmp(actual.pairs, expected->pairs, sizeof actual.pairs) == 0);
        else /* a key is computed for every row, also for those that no pair depends on */
            REQUIRE(has_overflowed() ||
                    (actual.status == TENON_ERROR_UNSUPPORTED && options.strategy));
    }
}

static void check_three_valued_logic(const char *on) {
    static const char *const wrappers[][2] = {
        {"(", "\n) AND TRUE"}, {"NOT (", "\n)"}, {"(", "\n) IS NULL"}};
    const size_t capacity = strlen(on) + 16;
    char *text = malloc(capacity);
    join_result values[3];
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < 3; i++) {
        (void)snprintf(text, capacity, "%s%s%s", wrappers[i][0], on, wrappers[i][1]);
        values[i] = run_join(text, (tenon_join_options){});
        succeeded = values[i].status == TENON_OK;
    }
    free(text);
    for (size_t l = 0; succeeded && l < ROW_COUNT; l++)
        for (size_t r = 0; r < ROW_COUNT; r++)
            REQUIRE(values[0].pairs[l][r] + values[1].pairs[l][r] + values[2].pairs[l][r] == 1);
}

static void check_columns(void *, const tenon_comparison *comparison) {
    REQUIRE(!comparison->is_key || comparison->column_count == 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!context) create_tables();
    char *on = strndup((const char *)data, size);
    const size_t choice = hash_input(data, size);
    tenon_join_options options = {.type = (tenon_join_type)(choice % TENON_JOIN_CROSS),
                                  .strategy = TENON_STRATEGY_NESTED_LOOP,
                                  .isa = TENON_ISA_SCALAR};
    const tenon_query query = {.on = (const char *[]){on}, .on_count = 1};
    const tenon_status parse_status =
        tenon_comparisons(context, left, right, &query, check_columns, NULL);
    const join_result expected = run_join(on, options);
    if (expected.status == TENON_OK) {
        REQUIRE(parse_status == TENON_OK);
        options.isa = TENON_ISA_AUTO;
        options.build_side = choice / TENON_JOIN_CROSS % 2 ? TENON_BUILD_LEFT : TENON_BUILD_RIGHT;
        compare_strategies(on, options, &expected);
        check_three_valued_logic(on);
    }
    free(on);
    return 0;
}
