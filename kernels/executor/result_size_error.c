/* The error for a result that does not fit in memory. */
#include "executor/executor.h"
#include "expression/exact.h"
#include "strategy/heavy_hitters.h"
#include "text/string_writer.h"

#include <inttypes.h>
#include <time.h>

typedef struct key_counter {
    const tn_key_column *keys;
    uint64_t code;
    atomic_size_t row_count, example_row;
} key_counter;

static void count_key_in_morsel(void *state, tn_worker *worker, tn_span rows) {
    key_counter *counter = state;
    const tn_simd *simd = worker->job->simd;
    tn_cursor cursor = tn_open_column_cursor(counter->keys, (tn_key_transform){}, rows);
    const tn_code_loops *loops = tn_get_loops(simd, cursor.code_bytes);
    tn_batch_buffer buffer;
    uint32_t indices[TN_BATCH_ROWS];
    for (tn_batch batch; tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        size_t row_count = loops->find_all(batch.codes, batch.row_count, counter->code, indices);
        if (row_count > 0 && atomic_fetch_add(&counter->row_count, row_count) == 0)
            counter->example_row = batch.rows[indices[0]];
    }
}

static void write_timestamp(tn_string_writer *writer, tn_int128 value, int64_t unit_nanoseconds) {
    time_t seconds = (time_t)(value * unit_nanoseconds / TN_NANOSECONDS_PER_SECOND);
    struct tm fields;
    char formatted[64] = "?";
    if (gmtime_r(&seconds, &fields))
        (void)strftime(formatted, sizeof formatted,
                       unit_nanoseconds == TN_NANOSECONDS_PER_DAY ? "%F" : "%F %T", &fields);
    tn_append_format(writer, "%s", formatted);
}

static void write_value(tn_string_writer *writer, const tn_value_type *type,
                        const tn_vector *value) {
    tn_int128 integer = type->physical_type == TN_INT128 ? value->int128s[0] : value->int64s[0];
    if (!tn_test_bit(&value->valid, 0))
        tn_append_format(writer, "NULL");
    else if (type->physical_type == TN_STRING)
        tn_append_format(writer, "'%.*s'", (int)tn_min(value->strings[0].length, 60),
                         value->strings[0].bytes);
    else if (type->physical_type == TN_BOOLEAN)
        tn_append_format(writer, tn_test_bit(&value->booleans, 0) ? "true" : "false");
    else if (type->physical_type == TN_FLOAT64)
        tn_append_format(writer, "%.15g", value->float64s[0]);
    else if (type->category == TN_CATEGORY_TIMESTAMP)
        write_timestamp(writer, integer, type->unit_nanoseconds);
    else
        tn_append_format(writer, "%.*Lf", type->scale,
                         (long double)integer / (long double)tn_get_power_of_ten(type->scale));
}

/* Writes `column = value` for each column that the keys read, from one left row. */
static void write_key(tn_string_writer *writer, const tn_join_state *join, tn_conjunction keys,
                      size_t row) {
    const tenon_table *table = join->evaluation->tables[TN_LEFT];
    const tn_node *nodes = join->evaluation->expression->nodes;
    const char *separator = "";
    for (size_t key = 0; key < keys.count; key++) {
        uint32_t root = tn_get_side_operand(nodes, keys.roots[key], TN_LEFT);
        for (const tn_node *node = nodes + nodes[root].first; node <= nodes + root; node++) {
            if (node->operation != TN_COLUMN || node->always_null) continue;
            tn_vector value = {};
            tn_load_column(join->job, table, node, (tn_rows){.first = row}, 1, &value);
            tn_append_format(writer, "%s%.60s = ", separator,
                             table->columns[node->column.index].name);
            write_value(writer, &node->type, &value);
            separator = ", ";
        }
    }
}

/* Returns false if no heavy hitter occurs on both sides. */
static bool write_heaviest_key(tn_string_writer *writer, const tn_join_state *join) {
    tn_heavy_hitters hitters;
    if (!tn_find_heavy_hitters(join, (tn_key_transform){}, TN_MORSEL_ROWS, &hitters) ||
        hitters.count == 0)
        return false;
    key_counter counters[2];
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        counters[side] = (key_counter){.keys = join->keys[side], .code = hitters.keys[0].code};
        tn_scan_morsels(join->job, TENON_PHASE_PLAN, join->keys[side]->row_count,
                        count_key_in_morsel, &counters[side]);
    }
    size_t left_count = counters[TN_LEFT].row_count, right_count = counters[TN_RIGHT].row_count;
    if (left_count == 0 || right_count == 0) return false;
    tn_append_format(writer, "the key with the most matches is ");
    if (join->evaluation)
        write_key(writer, join, join->plan->equality_keys, counters[TN_LEFT].example_row);
    else
        tn_append_format(writer, "%" PRIu64, hitters.keys[0].code);
    tn_append_format(writer, ", with %zu left rows and %zu right rows", left_count, right_count);
    return true;
}

static void write_cause(tn_string_writer *writer, const tn_join_state *join, uint64_t row_count) {
    const tn_join_plan *plan = join->plan;
    size_t left_count = join->keys[TN_LEFT]->row_count,
           right_count = join->keys[TN_RIGHT]->row_count;
    bool has_keys = join->keys[TN_LEFT]->key_bytes > 0;
    bool has_terms = plan->nested_loop_predicate.count || plan->bounds.sorted[0].is_present ||
                     tn_has_residual(plan);
    if (row_count <= left_count + right_count)
        tn_append_format(writer, "it has no more rows than the inputs, so select fewer columns, or "
                                 "join fewer rows at a time");
    else if (!has_keys && !has_terms)
        tn_append_format(
            writer,
            "no condition relates the two sides, so this is the cross product of %zu and %zu rows",
            left_count, right_count);
    else if (!has_keys || !write_heaviest_key(writer, join))
        tn_append_format(
            writer, "%s; the %zu left rows have at least %" PRIu64 " matches on average",
            has_keys ? "keys repeat on both sides" : "the condition holds for many pairs",
            left_count, row_count / tn_max(left_count, 1));
}

static void write_bytes(tn_string_writer *writer, double bytes) {
    tn_append_format(writer, bytes < 1e9 ? "%.1f MB" : "%.1f GB",
                     bytes / (bytes < 1e9 ? 1e6 : 1e9));
}

bool tn_reject_result(const tn_join_state *join, uint64_t row_count, double bytes,
                      bool is_lower_bound) {
    char message[sizeof join->job->context->message];
    tn_string_writer writer = {message, sizeof message};
    double limit = (double)tn_memory_get_limit(join->job->context->memory);
    tn_append_format(&writer, "the result would have %s%" PRIu64 " rows and take ",
                     is_lower_bound ? "more than " : "", row_count);
    write_bytes(&writer, bytes);
    tn_append_format(&writer, "%s, where the memory limit is ",
                     bytes <= limit ? ", which could not be allocated" : "");
    write_bytes(&writer, limit);
    tn_append_format(&writer, ": ");
    write_cause(&writer, join, row_count);
    return tn_fail(join->job, TENON_ERROR_MEMORY, "%s", message);
}
