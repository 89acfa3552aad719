/* Equivalent forms of a condition return the same rows, and examine a similar number of pairs. */
#include "support/tables.h"

#include <stdio.h>

constexpr size_t ROW_COUNT = 2000;
#define VALUE_COUNT 20000
#define MAX_CONDITION_BYTES 1024
#define VARIANT_COUNT 6

/* Each group's forms are equivalent. `{x&y}` and `{x|y}` are an AND and an OR, and `[x<y]` is
 * a comparison, with `l` for <= and `=` too. append_variant() writes each in a random form. */
static const char *const groups[][7] = {
    {"{[right.lo l left.t]&{[left.t<right.hi]|right.hi IS NULL}}",
     "{{[right.lo l left.t]&[left.t<right.hi]}|{[right.lo l left.t]&right.hi IS NULL}}",
     "{[0 l left.t - right.lo]&{right.hi IS NULL|[left.t - right.hi<0]}}",
     "{{[right.lo<left.t]|[right.lo=left.t]}&"
     "{right.hi IS NULL|{right.hi IS NOT NULL&[left.t<right.hi]}}}"},
    {"{{[right.lo l left.t]|right.lo IS NULL}&{[left.t<right.hi]|right.hi IS NULL}}",
     "{{{[right.lo l left.t]&[left.t<right.hi]}|{right.lo IS NULL&[left.t<right.hi]}}|"
     "{right.hi IS NULL&{[right.lo l left.t]|right.lo IS NULL}}}"},
    {"{[left.k=right.k]&{{[right.lo<left.hi]|left.hi IS NULL}&"
     "{[left.lo<right.hi]|right.hi IS NULL}}}",
     "{{[left.k - right.k=0]&{[0<left.hi - right.lo]|left.hi IS NULL}}&"
     "{[left.lo<right.hi]|right.hi IS NULL}}"},
    {"left.t BETWEEN right.t - 5 AND right.t + 5", "left.t - right.t BETWEEN -5 AND 5",
     "{[left.t - right.t l 5]&[right.t - left.t - 5 l 0]}",
     "{[2 * (left.t - right.t) l 10]&[-(left.t - right.t)<5.5]}",
     "right.t - left.t BETWEEN -5e0 AND 5e0",
     "{{[left.t - right.t l 5]|[left.t<right.t]}&{[right.t l left.t + 5]|[right.t<left.t]}}"},
    {"{{[right.t - 5<left.t]|{[right.t - 5=left.t]&[right.k l left.k]}}&"
     "{[left.t<right.t + 5]|{[left.t=right.t + 5]&[left.k l right.k]}}}"},
    {"{[right.lo l left.t]&[left.t<right.lo + 9]}",
     "{(right.lo <= left.t) = TRUE&FALSE = (left.t >= right.lo + 9)}",
     "(right.lo <= left.t AND left.t < right.lo + 9) <=> TRUE"},
    {"left.f BETWEEN right.f - 5 AND right.f + 5", "left.f - right.f BETWEEN -5 AND 5",
     "{[right.f - left.f + 5 l 10]&[left.f - right.f l 5]}"},
    {"[left.t=right.t]", "[left.t - right.t=0]", "{[left.t l right.t]&[right.t l left.t]}",
     "{{[left.t=right.t]&left.k <> right.k}|{[left.t=right.t]&left.k - right.k = 0}}",
     "(left.t = right.t) <=> TRUE", "left.t - right.t <=> 0"},
    {"{left.t <=> right.t&[left.k=right.k]}",
     "{{[left.t=right.t]|{left.t IS NULL&right.t IS NULL}}&[left.k=right.k]}"},
    {"{{[left.t=right.t]|right.t IS NULL}&{[left.k=right.k]|right.lo IS NULL}}",
     "{{[left.t=right.t]&{[left.k=right.k]|right.lo IS NULL}}|"
     "{right.t IS NULL&{[left.k=right.k]|right.lo IS NULL}}}"},
};

/* The first of `characters` that no brackets or braces after `text` enclose. */
static const char *find_unnested(const char *text, const char *characters) {
    for (int depth = 0; depth > 0 || !strchr(characters, *text); text++)
        depth += (*text == '{' || *text == '[') - (*text == '}' || *text == ']');
    return text;
}

static void append_comparison(FILE *out, const char *text, bool negated, uint64_t *seed) {
    /* By relation, then as written, flipped, negated, and both. */
    static const char *const symbols[3][4] = {
        {"<", ">", ">=", "<="}, {"<=", ">=", ">", "<"}, {"=", "==", "<>", "!="}};
    const char *end = strchr(text, ']'), *symbol = strpbrk(text, "<=");
    size_t relation = !symbol || symbol > end ? 1 : *symbol == '<' ? 0 : 2;
    if (relation == 1) symbol = strstr(text, " l ") + 1;
    const char *starts[2] = {text, symbol + 1};
    int lengths[2] = {(int)(symbol - text), (int)(end - symbol - 1)};
    size_t flipped = sample_below(seed, 2);
    (void)fprintf(out, "%.*s %s %.*s", lengths[flipped], starts[flipped],
                  symbols[relation][flipped + (negated ? 2 : 0)], lengths[!flipped],
                  starts[!flipped]);
}

/* Writes the term at `text`, or its negation, with random operand order and De Morgan's laws. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_variant(FILE *out, const char *text, bool negated, uint64_t *seed) {
    bool is_atom = *text != '{' && *text != '[',
         writes_not = is_atom ? negated : !sample_below(seed, 3);
    negated ^= writes_not;
    (void)fputs(writes_not ? "NOT (" : "(", out);
    if (is_atom) {
        (void)fprintf(out, "%.*s", (int)strcspn(text, "&|}"), text);
    } else if (*text == '[') {
        append_comparison(out, text + 1, negated, seed);
    } else {
        const char *connective = find_unnested(text + 1, "&|");
        const char *operands[2] = {text + 1, connective + 1};
        size_t first = sample_below(seed, 2);
        append_variant(out, operands[first], negated, seed);
        (void)fputs((*connective == '&') != negated ? " AND " : " OR ", out);
        append_variant(out, operands[!first], negated, seed);
    }
    (void)fputc(')', out);
}

/* Points `t` and `f`, short intervals from `lo` to `hi`, and a key `k` of 4 values. `t`, `lo` and
 * `hi` have one null each. */
static tenon_table *make_table(tenon_context *context, uint64_t seed) {
    static char fields[5][8 * ROW_COUNT];
    size_t lengths[5] = {};
    for (size_t row = 0; row < ROW_COUNT; row++) {
        unsigned t = (unsigned)sample_below(&seed, VALUE_COUNT),
                 lo = (unsigned)sample_below(&seed, VALUE_COUNT);
        unsigned values[5] = {t, lo, lo + (unsigned)sample_below(&seed, 20),
                              (unsigned)sample_below(&seed, 4), t};
        for (size_t i = 0; i < LENGTH(values); i++)
            lengths[i] +=
                (size_t)(row == i && i < 3 ? sprintf(fields[i] + lengths[i], "|null")
                                           : sprintf(fields[i] + lengths[i], "|%u", values[i]));
    }
    return CREATE_TABLE(context, {"t", "l", fields[0] + 1}, {"lo", "l", fields[1] + 1},
                        {"hi", "l", fields[2] + 1}, {"k", "i", fields[3] + 1},
                        {"f", "g", fields[4] + 1});
}

static bool add_to_checksum(void *state, unsigned, const tenon_batch *batch) {
    for (size_t i = 0; i < batch->rows; i++)
        *(_Atomic(uint64_t) *)state +=
            mix_bits((uint64_t)batch->left[i] << 32 | (batch->right ? batch->right[i] : 0));
    return true;
}

/* Runs the join, and leaves its report in `context`. */
static uint64_t compute_checksum(tenon_context *context, tenon_table *const tables[2],
                                 const char *on, tenon_join_options options) {
    _Atomic(uint64_t) checksum = 0;
    tenon_query query = {.on = &on, .on_count = 1, .options = options};
    tenon_result result = {
        .kind = TENON_RESULT_BATCHES, .callback = add_to_checksum, .callback_state = &checksum};
    if (tenon_join(context, tables[0], tables[1], &query, &result) != TENON_OK)
        fail_msg("%s: %s", on, tenon_context_message(context));
    return checksum;
}

static void check_equivalent_forms(tenon_context *context, tenon_table *const tables[2],
                                   const char *const *forms, uint64_t seed) {
    uint64_t expected = 0, max_pair_count = 0;
    for (size_t i = 0; forms[i / VARIANT_COUNT]; i++) {
        char on[MAX_CONDITION_BYTES];
        FILE *out = fmemopen(on, sizeof on, "w");
        assert_non_null(out);
        append_variant(out, forms[i / VARIANT_COUNT], false, &seed);
        assert_int_equal(fclose(out), 0);
        if (i == 0) {
            expected = compute_checksum(
                context, tables, on, (tenon_join_options){.strategy = TENON_STRATEGY_NESTED_LOOP});
            assert_true(tenon_context_report(context)->examined_pairs > ROW_COUNT * ROW_COUNT / 2);
            max_pair_count = 3 * tenon_context_report(context)->result_rows + ROW_COUNT;
            assert_in_range(max_pair_count, ROW_COUNT + 1, ROW_COUNT * ROW_COUNT / 100);
        }
        tenon_join_options options = {.build_side = i % 2 ? TENON_BUILD_LEFT : TENON_BUILD_RIGHT};
        if (compute_checksum(context, tables, on, options) != expected)
            fail_msg("%s returned different rows from %s", on, forms[0]);
        uint64_t pair_count = tenon_context_report(context)->examined_pairs;
        if (pair_count > max_pair_count)
            fail_msg("%s examined %zu pairs, above %zu", on, (size_t)pair_count,
                     (size_t)max_pair_count);
    }
}

TABLE_TEST(test_equivalent_forms_examine_few_pairs) {
    tenon_table *tables[2] = {make_table(*state, 1), make_table(*state, 2)};
    for (size_t group = 0; group < LENGTH(groups); group++)
        check_equivalent_forms(*state, tables, groups[group], group);
    tenon_table_free(tables[0]);
    tenon_table_free(tables[1]);
}

/* A quarter or more of all pairs match the first two; the last orders its values oppositely. */
TABLE_TEST(test_semi_join_examines_few_pairs) {
    const char *const conditions[] = {
        "left.t < right.t AND left.lo < right.lo", "left.t > right.t AND left.lo <= right.hi",
        "left.t < right.t AND left.lo - 4 * left.t < right.lo - 4 * right.t"};
    tenon_table *tables[2] = {make_table(*state, 1), make_table(*state, 2)};
    for (size_t i = 0; i < 4 * LENGTH(conditions); i++) {
        tenon_join_options options = {.type = i % 2 ? TENON_JOIN_LEFT_SEMI : TENON_JOIN_LEFT_ANTI,
                                      .strategy = TENON_STRATEGY_NESTED_LOOP};
        uint64_t expected = compute_checksum(*state, tables, conditions[i / 4], options);
        options.strategy = TENON_STRATEGY_RANGE;
        options.build_side = i & 2 ? TENON_BUILD_LEFT : TENON_BUILD_RIGHT;
        assert_int_equal(compute_checksum(*state, tables, conditions[i / 4], options), expected);
        assert_in_range(tenon_context_report(*state)->examined_pairs, 1, 48 * ROW_COUNT);
    }
    tenon_table_free(tables[0]);
    tenon_table_free(tables[1]);
}
