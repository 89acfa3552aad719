#include "graph/scan.h"

#include "arrow/types.h"
#include "arrow/validate_data.h"

#include <stdlib.h>

/* A task's list of surviving rows stays in L2. */
constexpr size_t SCAN_ROWS = 1 << 15;
/* The cost of listing a row and reading its value out of sequence, in the unit of a predicate's. */
constexpr double SPARSE_ROW_COST = 14;
/* Validating this many consecutive strings costs about as much as validating an isolated one. */
constexpr size_t MAX_VALIDATED_ROWS_PER_ROW = 4;
constexpr size_t PREFETCH_ROWS = 32;

bool tn_is_integer_column(const tn_column *column) {
    tn_type type = column->type;
    return type.kind >= TN_KIND_SIGNED && type.kind <= TN_KIND_DURATION &&
           type.kind != TN_KIND_FLOAT && !type.index_bytes &&
           (type.byte_width == 4 || type.byte_width == 8);
}

TN_INLINE int64_t load_signed(const void *values, size_t index, size_t width) {
    uint64_t bits = tn_load_code(values, index, width);
    return width == 4 ? (int32_t)bits : (int64_t)bits;
}

/* `first_row` is the row of values[0]. */
TN_INLINE void load_run(const void *values, size_t first_row, tn_rows rows, size_t row_count,
                        int64_t *restrict out, size_t width) {
    if (!rows.indices) {
        for (size_t i = 0; i < row_count; i++)
            out[i] = load_signed(values, rows.first - first_row + i, width);
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < row_count; i++)
        out[i] = load_signed(values, rows.indices[i] - first_row, width);
}

static size_t get_row(tn_rows rows, size_t index) {
    return rows.indices ? rows.indices[index] : rows.first + index;
}

static tn_rows skip_rows(tn_rows rows, size_t count) {
    return (tn_rows){rows.indices ? rows.indices + count : nullptr, rows.first + count};
}

void tn_load_integers(const tenon_table *table, const tn_column *column, tn_rows rows,
                      size_t row_count, int64_t *out) {
    size_t width = column->type.byte_width;
    if (rows.indices)
        tn_count_indexed_accesses(rows.indices, row_count, 8 * width, table->row_count, TN_SHARED);
    else
        tn_count_read_bytes(row_count * width);
    for (size_t run_length; row_count > 0;
         rows = skip_rows(rows, run_length), out += run_length, row_count -= run_length) {
        size_t chunk = tn_find_chunk(table, get_row(rows, 0)), end = table->chunk_starts[chunk + 1];
        run_length = row_count;
        if (get_row(rows, row_count - 1) >= end)
            for (run_length = 1; get_row(rows, run_length) < end;) run_length++;
        TN_SPECIALIZE(load_run, width, tn_get_element(&column->chunks[chunk], 0, width),
                      table->chunk_starts[chunk], rows, run_length, out);
    }
}

/* Consecutive keys of one chunk are read in place, and any others are copied. */
static void test_keys(const tenon_table *table, const tn_predicate *predicate, const tn_simd *simd,
                      tn_rows rows, size_t row_count, tn_mask *passed) {
    size_t width = predicate->column->type.byte_width,
           chunk = tn_find_chunk(table, get_row(rows, 0));
    int64_t copies[TN_BATCH_ROWS];
    tn_batch batch = {copies, tn_batch_indices, row_count, copies, tn_batch_indices};
    if (rows.indices || rows.first + row_count > table->chunk_starts[chunk + 1] ||
        (!predicate->filter.bitmap.words && width != sizeof *copies)) {
        tn_load_integers(table, predicate->column, rows, row_count, copies);
        width = sizeof *copies;
    } else {
        tn_count_read_bytes(row_count * width);
        batch.codes = tn_get_element(&predicate->column->chunks[chunk],
                                     rows.first - table->chunk_starts[chunk], width);
        batch.next_codes = tn_offset_pointer(batch.codes, row_count, width);
    }
    tn_test_key_filter(&predicate->filter, simd, &batch, width, passed->words);
}

/* Validates only the strings that are read, while that brings them into the cache. */
static bool validate_strings(tn_job *job, const tenon_table *table, const tn_column *column,
                             tn_rows rows, size_t row_count) {
    size_t first = get_row(rows, 0), end = get_row(rows, row_count - 1) + 1;
    bool is_sparse = rows.indices && end - first > MAX_VALIDATED_ROWS_PER_ROW * row_count;
    for (size_t i = 0, row = first; is_sparse ? i < row_count : row < end; i++) {
        if (is_sparse) row = rows.indices[i];
        size_t chunk = tn_find_chunk(table, row);
        tn_span span = tn_get_span_in_chunk(table, chunk, row, is_sparse ? row + 1 : end);
        if (is_sparse && i + PREFETCH_ROWS < row_count)
            __builtin_prefetch(tn_get_element(&column->chunks[chunk],
                                              span.first + rows.indices[i + PREFETCH_ROWS] - row,
                                              tn_get_element_bytes(column->type)));
        if (!tn_validate_span(job, column, &column->chunks[chunk], span)) return false;
        row += span.count;
    }
    return true;
}

static bool validate_terms(const tn_evaluator *evaluator, tn_conjunction terms, tn_rows rows,
                           size_t row_count) {
    for (const uint32_t *root = terms.roots; root < terms.roots + terms.count; root++)
        for (uint32_t index = evaluator->nodes[*root].first; index <= *root; index++) {
            const tn_column *column =
                tn_get_node_column(evaluator->tables, &evaluator->nodes[index]);
            if (column && tn_has_indirect_buffers(column->type) && !column->type.index_bytes &&
                !validate_strings(evaluator->worker->job, evaluator->tables[TN_LEFT], column, rows,
                                  row_count))
                return false;
        }
    return true;
}

static bool test_terms(const tn_scan *scan, tn_conjunction terms, tn_worker *worker, tn_rows rows,
                       size_t row_count, tn_mask *passed) {
    tn_evaluator *evaluator = tn_get_evaluator(scan->evaluation, worker);
    if (!evaluator || !validate_terms(evaluator, terms, rows, row_count)) return false;
    evaluator->rows[TN_LEFT] = rows;
    tn_test_terms(evaluator, terms, (tn_conjunction){}, row_count, passed);
    return true;
}

size_t tn_apply_predicates(const tn_scan *scan, tn_span predicates, tn_worker *worker, tn_rows rows,
                           size_t row_count, uint32_t *out) {
    size_t word_count = tn_count_words(row_count);
    tn_mask remaining = {}, passed = {};
    tn_set_bits(remaining.words, 0, row_count);
    uint64_t any = row_count;
    for (const tn_predicate *next = scan->predicates + predicates.first; any && predicates.count--;
         next++) {
        if (next->column)
            test_keys(scan->table, next, worker->job->simd, rows, row_count, &passed);
        else if (!test_terms(scan, next->terms, worker, rows, row_count, &passed))
            return 0;
        any = 0;
        for (size_t w = 0; w < word_count; w++) any |= remaining.words[w] &= passed.words[w];
    }
    if (!any) return 0;
    size_t count = worker->job->simd->list_bits(remaining.words, word_count,
                                                rows.indices ? 0 : (uint32_t)rows.first, out);
    for (size_t i = 0; rows.indices && i < count; i++) out[i] = rows.indices[out[i]];
    return count;
}

/* Returns the predicates from `first` on that are cheaper to test on the same rows than on a list
 * of the survivors of those before. */
static tn_span find_group(const tn_scan *scan, size_t first) {
    const tn_predicate *next = scan->predicates + first,
                       *end = scan->predicates + scan->predicate_count;
    double pass_rate = next++->pass_rate;
    for (; next < end && pass_rate * SPARSE_ROW_COST > next->cost; next++)
        pass_rate *= next->pass_rate;
    return (tn_span){first, (size_t)(next - scan->predicates) - first};
}

typedef struct scan_state {
    const tn_scan *scan;
    const uint32_t *input; /* null for all rows */
    tn_row_set_builder builder;
    tn_buffer *buffers; /* by thread */
} scan_state;

static void scan_rows(void *state, tn_worker *worker, tn_span span) {
    scan_state *self = state;
    size_t capacity = tn_min(SCAN_ROWS, self->scan->table->row_count) + TN_PADDING_ELEMENTS,
           row_count = span.count;
    uint32_t *lists =
        tn_buffer_reserve(worker->job, &self->buffers[worker->index], 2 * capacity * sizeof *lists);
    if (!lists) return;
    tn_rows rows = skip_rows((tn_rows){self->input, 0}, span.first);
    uint32_t *out = nullptr;
    for (tn_span group = {}; group.first + group.count < self->scan->predicate_count;) {
        group = find_group(self->scan, group.first + group.count);
        out = out == lists ? lists + capacity : lists;
        size_t passed_count = 0;
        for (size_t first = 0; first < row_count; first += TN_BATCH_ROWS)
            passed_count +=
                tn_apply_predicates(self->scan, group, worker, skip_rows(rows, first),
                                    tn_min(row_count - first, TN_BATCH_ROWS), out + passed_count);
        rows = (tn_rows){out, 0};
        row_count = passed_count;
    }
    tn_row_set passed = {row_count, .tables = self->builder.tables};
    passed.rows[tn_get_first_table(passed.tables)] = out;
    tn_append_row_set(worker->job, &self->builder, span.first / SCAN_ROWS, &passed);
}

/* The classic order of independent filters: by cost per rejected row. */
static int compare_ranks(const void *first, const void *second) {
    const tn_predicate *a = first, *b = second;
    double difference = a->cost * (1 - b->pass_rate) - b->cost * (1 - a->pass_rate);
    return (difference > 0) - (difference < 0);
}

bool tn_run_scan(tn_job *job, tn_scan *scan, tn_row_set *rows) {
    if (scan->predicate_count == 0) return true;
    qsort(scan->predicates, scan->predicate_count, sizeof *scan->predicates, compare_ranks);
    scan_state self = {scan, rows->rows[tn_get_first_table(rows->tables)],
                       .buffers = tn_allocate_zeroed(job, job->thread_count * sizeof(tn_buffer))};
    tn_row_set passed;
    if (!tn_begin_row_set(job, rows->tables, tn_ceil_divide(rows->row_count, SCAN_ROWS),
                          &self.builder) ||
        !tn_parallel_for(job, TENON_PHASE_KEYS, rows->row_count, SCAN_ROWS, scan_rows, &self) ||
        !tn_finish_row_set(job, TENON_PHASE_KEYS, &self.builder, &passed))
        return false;
    for (unsigned i = 0; i < job->thread_count; i++) tn_free(self.buffers[i].data);
    tn_free_row_set(rows);
    *rows = passed;
    return true;
}
