/* A nested-loop join over all rows, or over a hash sample of them. */
#include "datasets/oracle/row_matches.h"

#include "datasets/oracle/sort.h"
#include "datasets/support/team.h"

/* For each side, in node evaluations: a second or two of CPU time. */
constexpr uint64_t EVALUATION_BUDGET = 1 << 27;
constexpr size_t MIN_SAMPLE_SIZE = 32;

/* Returns (label hash, row) entries in sampling order, or null if out of memory. */
static tenon_sort_entry *sort_by_hash(const tenon_oracle_side *side) {
    const size_t row_count = side->table->rows;
    tenon_sort_entry *rows = tenon_allocate_array(row_count, sizeof *rows);
    if (!rows) return nullptr;
    for (size_t row = 0; row < row_count; row++)
        rows[row] = (tenon_sort_entry){tenon_hash_label(tenon_get_label(side->labels, row)), row};
    return tenon_sort_entries(rows, row_count);
}

static bool are_rows_equal(const tenon_frame *table, size_t a, size_t b) {
    for (const tenon_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        if (tenon_column_is_null(column, a) != tenon_column_is_null(column, b)) return false;
        if (!tenon_are_views_equal(tenon_column_get_value(column, a),
                                   tenon_column_get_value(column, b)))
            return false;
    }
    return true;
}

/* Duplicate rows share a fingerprint, so all are sampled at once; only the first is evaluated. */
static bool repeats_previous_row(const tenon_frame *table, const tenon_sort_entry *rows,
                                 size_t index) {
    return index > 0 && rows[index].key == rows[index - 1].key &&
           are_rows_equal(table, rows[index].item, rows[index - 1].item);
}

/* The length of the prefix of `rows` that has `sample_size` distinct hashes. */
static size_t count_sampled_rows(const tenon_sort_entry *rows, size_t row_count,
                                 size_t sample_size) {
    size_t count = 0;
    for (size_t distinct_count = 0; count < row_count; count++) {
        distinct_count += count == 0 || rows[count].key != rows[count - 1].key;
        if (distinct_count > sample_size) break;
    }
    return count;
}

static bool find_matches(const tenon_reference *reference, const tenon_oracle_side sides[2],
                         int side, const tenon_sort_entry *rows, size_t row_count) {
    const tenon_oracle_side *outer = &sides[side], *inner = &sides[!side];
    bool failed = false;
#pragma omp parallel for schedule(dynamic) reduction(| : failed) num_threads(tenon_reserve_team())
    for (size_t i = 0; i < row_count; i++) {
        if (repeats_previous_row(outer->table, rows, i)) continue;
        tenon_value *values = calloc(reference->node_count, sizeof *values);
        failed |= !values;
        size_t pair[2];
        pair[side] = rows[i].item;
        for (pair[!side] = 0; values && pair[!side] < inner->table->rows; pair[!side]++)
            if (tenon_evaluate_reference(reference, pair, values))
                outer->row_matches[pair[side]] += tenon_aggregate_row(inner->labels, pair[!side]);
        free(values);
    }
    for (size_t i = 0; i < row_count; i++)
        if (repeats_previous_row(outer->table, rows, i))
            outer->row_matches[rows[i].item] = outer->row_matches[rows[i - 1].item];
    return !failed;
}

bool tenon_find_reference_matches(const tenon_reference *reference,
                                  const tenon_oracle_side sides[2], tenon_row_sample *sample,
                                  bool *is_complete) {
    const size_t row_counts[] = {sides[0].table->rows, sides[1].table->rows};
    const uint64_t pair_budget = EVALUATION_BUDGET / reference->node_count;
    /* With one small side, a sample would cost almost as much as every pair. */
    *is_complete = row_counts[0] * row_counts[1] <= pair_budget ||
                   row_counts[0] <= MIN_SAMPLE_SIZE || row_counts[1] <= MIN_SAMPLE_SIZE;
    for (int side = 0; side < 2; side++) {
        tenon_sort_entry *rows = sort_by_hash(&sides[side]);
        if (!rows) return false;
        size_t count = row_counts[side];
        if (!*is_complete) {
            const size_t sample_size = tenon_max(pair_budget / row_counts[!side], MIN_SAMPLE_SIZE);
            count = count_sampled_rows(rows, count, sample_size);
            sample->max_hashes[side] = (uint32_t)rows[count - 1].key;
        }
        const bool ok = find_matches(reference, sides, side, rows, count);
        free(rows);
        if (!ok) return false;
    }
    return true;
}
