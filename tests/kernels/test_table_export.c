/* Tests column selection, gathering, and the lifetime of exported arrays. */
#include "gather/export.h"
#include "simd/simd.h"
#include "support/contexts.h"
#include "support/tables.h"

#include <stdio.h>

/* A join of `keys`, whose result is gathered from `tables`. */
typedef struct export_case {
    const tenon_table *tables[2];
    const uint32_t *keys[2];
    tenon_join_type type;
    size_t shared_count; /* 1 for a join on the name of each table's second column */
    const char *select[4];
    bool exports_indices;
} export_case;

static tenon_status run_export(tenon_context *context, export_case test,
                               struct ArrowArrayStream *out) {
    tenon_query query = {.select = test.select,
                         .options = {test.type, TENON_STRATEGY_BROADCAST, TENON_BUILD_RIGHT}};
    while (test.select[query.select_count]) query.select_count++;
    tenon_keys left = {test.keys[0], nullptr, test.tables[0]->row_count, 32};
    tenon_keys right = {test.keys[1], nullptr, test.tables[1]->row_count, 32};
    tenon_pairs *pairs;
    tenon_status status = tenon_keys_join(context, &left, &right, &query.options, &pairs);
    if (status) return status;
    static const size_t shared[1][2] = {{1, 1}};
    tn_selection_request request = {
        {test.tables[0], test.tables[1]}, &query, shared, test.shared_count};
    tn_job job;
    const tn_selection *selection =
        tn_job_begin(&job, context) ? tn_select_columns(&job, &request) : nullptr;
    job.simd = tn_get_simd(TENON_ISA_SCALAR);
    if (!selection)
        tenon_pairs_free(pairs);
    else if (test.exports_indices)
        tn_export_indices(&job, test.type, pairs, out);
    else
        tn_export_rows(&job, selection, nullptr, pairs, out);
    return tn_job_end(&job);
}

static tenon_table *export_table(tenon_context *context, export_case test) {
    struct ArrowArrayStream stream;
    assert_ok(run_export(context, test, &stream));
    return import_result(context, &stream);
}

static void free_tables(export_case test) {
    tenon_table_free((tenon_table *)test.tables[0]);
    tenon_table_free((tenon_table *)test.tables[1]);
}

static export_case create_sample_case(tenon_context *context, tenon_join_type type) {
    static const uint32_t keys[] = {1, 2, 3};
    const column_spec *left =
        COLUMNS({"v", "u", "a|b", "c"}, {"k", "i", "1|2"}, {"Été x`", "b", "0|1"});
    const column_spec *right =
        COLUMNS({"V", "vu", "c|d"}, {"K", "l", "2|3"}, {"Sepal.Length", "g", "5|6"});
    return (export_case){{create_table(context, left, (batch_layout){1}),
                          create_table(context, right, (batch_layout){})},
                         {keys, keys + 1},
                         type,
                         .shared_count = 1};
}

TABLE_TEST(test_result_columns_follow_spark_rules) {
    static const struct {
        tenon_join_type type;
        const char *select[4], *schema_or_error, *rows;
    } cases[] = {
        {TENON_JOIN_INNER, {}, "k:i v:c>u Été x`:b V:vu Sepal.Length:g", "2,b,1,c,5"},
        {TENON_JOIN_LEFT_ANTI, {" * "}, "k:i v:c>u Été x`:b", "1,a,0"},
        {TENON_JOIN_LEFT_SEMI, {"v"}, "v:c>u", "b"},
        {TENON_JOIN_RIGHT, {"k", "left.k"}, "k:l k:i", "2,2|3,null"},
        {TENON_JOIN_FULL,
         {"k", "LEFT.k as a", "`right`.k AS `b c`"},
         "k:l a:i b c:l",
         "1,1,null|2,2,2|3,null,3"},
        {TENON_JOIN_INNER, {"right.*"}, "V:vu K:l Sepal.Length:g", "c,2,5"},
        {TENON_JOIN_INNER, {"éTÉ x`", "left.`été x``` AS y"}, "éTÉ x`:b y:b", "1,1"},
        {TENON_JOIN_INNER, {"right.sepal.length AS s"}, "s:g", "5"},
        {TENON_JOIN_INNER, {"v"}, "write left.v or right.v"},
        {TENON_JOIN_INNER, {"Sepal_Length"}, "nearest names are right.`Sepal.Length`, "},
        {TENON_JOIN_INNER, {"left.Sepal.Length"}, "left table has no column `Sepal.Length`"},
        {TENON_JOIN_INNER, {"`k"}, "backquote is not closed"},
        {TENON_JOIN_INNER, {"k AS a b"}, "AS takes one name"},
        {TENON_JOIN_INNER, {"\xc3"}, "neither table has"},
        {TENON_JOIN_LEFT_SEMI, {"Sepal.Length"}, "only the left table's columns"},
        {TENON_JOIN_LEFT_ANTI, {"right.*"}, "only the left table's columns"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        export_case test = create_sample_case(*state, cases[i].type);
        memcpy(test.select, cases[i].select, sizeof test.select);
        struct ArrowArrayStream stream;
        assert_int_equal(run_export(*state, test, &stream),
                         cases[i].rows ? TENON_OK : TENON_ERROR_INVALID);
        free_tables(test);
        if (!cases[i].rows) {
            assert_message_contains(*state, cases[i].schema_or_error);
            continue;
        }
        tenon_table *result = import_result(*state, &stream);
        assert_string_equal(format_schema(result), cases[i].schema_or_error);
        assert_string_equal(format_sorted_rows(result), cases[i].rows);
        tenon_table_free(result);
    }
}

TABLE_TEST(test_unmatched_row_has_null_index) {
    export_case test = create_sample_case(*state, TENON_JOIN_FULL);
    test.exports_indices = true;
    tenon_table *result = export_table(*state, test);
    assert_string_equal(format_schema(result), "left:I right:I");
    assert_string_equal(format_sorted_rows(result), "0,null|1,0|null,1");
    tenon_table_free(result);
    free_tables(test);
}

/* The first column is the row number. */
static tenon_table *create_all_types_table(tenon_context *context, size_t row_count,
                                           batch_layout layout) {
    column_spec columns[] = {{"row", "I"},
                             {"a", "u", .index_format = "c"},
                             {"b", "b"},
                             {"c", "s"},
                             {"d", "g"},
                             {"e", "d:9,2"},
                             {"f", "u"},
                             {"g", "Z"},
                             {"h", "vu"},
                             {"i", "d:50,0,256"},
                             {"j", "n"},
                             {"k", "vz", .index_format = "l"},
                             {}};
    char *strings[LENGTH(columns) - 1];
    for (size_t column = 0; column < LENGTH(strings); column++) {
        char *end = strings[column] = allocate_or_abort(row_count + 1, 32);
        for (size_t row = 0; row < row_count; row++) {
            uint64_t bits = mix_bits(row * 100 + column);
            const char *separator = row ? "|" : "";
            if (column > 0 && bits % 7 == 0)
                end += sprintf(end, "%snull", separator);
            else
                end += sprintf(end, "%s%zu%.*s", separator, column ? bits % 999 : row,
                               (int)(bits % 20), "....................");
        }
        columns[column].values = row_count ? strings[column] : nullptr;
    }
    tenon_table *table = create_table(context, columns, layout);
    for (size_t column = 0; column < LENGTH(strings); column++) free(strings[column]);
    return table;
}

/* Compares every `stride`-th result row, from column `first`, with its source row in `table`. */
static void assert_side_equal(const tenon_table *result, size_t first, const tenon_table *table,
                              size_t stride) {
    for (size_t row = 0; row < result->row_count; row += stride) {
        const char *number = format_value_at(result, first, row);
        size_t source_row = *number == 'n' ? SIZE_MAX : strtoul(number, nullptr, 10);
        for (size_t column = 1; column < table->column_count; column++) {
            char actual[64];
            (void)snprintf(actual, sizeof actual, "%s",
                           format_value_at(result, first + column, row));
            assert_string_equal(actual, source_row == SIZE_MAX
                                            ? "null"
                                            : format_value_at(table, column, source_row));
        }
    }
}

static uint32_t *create_keys(size_t row_count, uint64_t domain, uint64_t *seed) {
    uint32_t *keys = allocate_or_abort(row_count, sizeof *keys);
    for (size_t i = 0; i < row_count; i++) keys[i] = domain ? sample_below(seed, domain) : i;
    return keys;
}

TABLE_TEST(test_gather_supports_every_type_and_layout) {
    static const size_t sizes[] = {0, 1, 70, 400};
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        export_case test = {.type = sample_below(&seed, TENON_JOIN_FULL + 1)};
        for (size_t side = 0; side < 2; side++) {
            size_t row_count = sizes[sample_below(&seed, LENGTH(sizes))];
            test.tables[side] = create_all_types_table(
                *state, row_count,
                (batch_layout){1 + sample_below(&seed, 100), sample_below(&seed, 9)});
            test.keys[side] = create_keys(row_count, sample_below(&seed, 2) * 300, &seed);
        }
        tenon_table *result = export_table(*state, test);
        for (size_t side = 0; side < 2; side++) {
            assert_side_equal(result, side * test.tables[0]->column_count, test.tables[side], 1);
            free((void *)test.keys[side]);
        }
        tenon_table_free(result);
        free_tables(test);
    }
}

/* Concatenates 2^doubling_count copies of `table`, all sharing its buffers. */
static tenon_table *repeat_table(tenon_context *context, tenon_table *table, int doubling_count) {
    for (struct ArrowArrayStream stream; doubling_count > 0; doubling_count--) {
        assert_ok(tenon_union(context, table, table, 0, &stream));
        tenon_table_free(table);
        table = import_result(context, &stream);
    }
    return table;
}

/* The left rows ascend, so the result is reordered only if no left column is selected. */
TABLE_TEST(test_large_side_is_clustered_or_reordered) {
    uint64_t seed = 2;
    tenon_table *left =
        repeat_table(*state, create_all_types_table(*state, 1100, (batch_layout){}), 8);
    tenon_table *right =
        repeat_table(*state, create_all_types_table(*state, 1030, (batch_layout){100, 3}), 9);
    uint32_t *left_keys = create_keys(left->row_count, right->row_count + 9999, &seed),
             *right_keys = create_keys(right->row_count, 0, nullptr);
    export_case test = {
        {left, right}, {left_keys, right_keys}, TENON_JOIN_LEFT, .select = {"right.*"}};
    for (int selects_left = 0; selects_left < 2; selects_left++) {
        test.select[1] = selects_left ? "left.row" : nullptr;
        struct ArrowArrayStream stream;
        assert_ok(run_export(*state, test, &stream));
        assert_string_equal(tenon_context_report(*state)->fast_paths,
                            selects_left ? "clustered_gather" : "reordered_gather");
        tenon_table *result = import_result(*state, &stream);
        assert_int_equal(result->row_count, left->row_count);
        assert_side_equal(result, 0, right, 101);
        tenon_table_free(result);
    }
    free_tables(test);
    free(left_keys);
    free(right_keys);
}

TABLE_TEST(test_dictionary_key_uses_fast_path) {
    tenon_table *table = CREATE_TABLE(
        *state, {"k", "u", "a long key|null|another key|a long key|null|a long key", "c"});
    tenon_query query = {.on = (const char *[]){"k"}, 1};
    tenon_result result = {.kind = TENON_RESULT_COUNT};
    assert_ok(tenon_join(*state, table, table, &query, &result));
    assert_int_equal(result.rows, 10);
    assert_contains(tenon_context_report(*state)->fast_paths, "dictionary_keys");
    tenon_table_free(table);
}

TABLE_TEST(test_consecutive_rows_are_not_copied) {
    export_case test = {{create_all_types_table(*state, 90, (batch_layout){})},
                        {create_keys(90, 0, nullptr)},
                        TENON_JOIN_LEFT_SEMI};
    test.tables[1] = test.tables[0];
    test.keys[1] = test.keys[0];
    tenon_table *result = export_table(*state, test);
    assert_ptr_equal(result->columns[4].chunks[0].values,
                     test.tables[0]->columns[4].chunks[0].values);
    assert_side_equal(result, 0, test.tables[0], 1);
    tenon_table_free(result);
    tenon_table_free((tenon_table *)test.tables[0]);
    free((void *)test.keys[0]);
}

TABLE_TEST(test_moved_column_outlives_its_parents) {
    tenon_context *context = CREATE_CONTEXT();
    export_case test = create_sample_case(context, TENON_JOIN_INNER);
    struct ArrowArrayStream stream = {};
    if (run_export(context, test, &stream) != TENON_OK || !stream.get_schema) abort();
    free_tables(test);
    tenon_context_destroy(context);
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    struct ArrowSchema field = *schema.children[0];
    struct ArrowArray key = *batch.children[0];
    schema.children[0]->release = nullptr;
    batch.children[0]->release = nullptr;
    stream.release(&stream);
    schema.release(&schema);
    batch.release(&batch);
    assert_string_equal(field.name, "k");
    assert_int_equal(((const int32_t *)key.buffers[1])[key.offset], 2);
    key.release(&key);
    field.release(&field);
}

TABLE_TEST(test_allocation_failure_does_not_leak) {
    export_case test = create_sample_case(*state, TENON_JOIN_FULL);
    bool was_injected = true;
    for (size_t nth = 1; was_injected; nth++) {
        allocation_tracker tracker = {};
        tenon_context *context = CREATE_CONTEXT(.threads = 2, .pool_limit = 1,
                                                .allocator = make_tracking_allocator(&tracker));
        tracker.failing_allocation = tracker.allocations + nth;
        struct ArrowArrayStream stream;
        tenon_table *table = nullptr;
        tenon_status status = run_export(context, test, &stream);
        if (!status) status = tenon_table_from_stream(context, &stream, &table);
        if (!status) status = tenon_union(context, table, table, TENON_UNION_BY_POSITION, &stream);
        if (!status) stream.release(&stream);
        was_injected = tracker.allocations >= tracker.failing_allocation;
        assert_int_equal(status != TENON_OK, was_injected);
        tenon_table_free(table);
        close_context(context, &tracker);
    }
    free_tables(test);
}
