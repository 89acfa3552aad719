/* Joins one slice of the left rows at a time, and orders its pairs with a counting sort. A slice
 * whose pairs overflow the buffer is retried at a quarter of its size. The buffer holds more pairs
 * than the inputs have rows, so most joins need one slice, a single left row always fits, and
 * rereading the right side for each slice costs less than printing the slice. */
#include "datasets/support/array.h"
#include "datasets/support/team.h"
#include "harness/cli/commands.h"

#include <stdatomic.h>
#include <string.h>

constexpr size_t EXTRA_PAIR_CAPACITY = 1 << 20;

typedef struct slice {
    size_t first_row, row_count; /* of the left side */
    size_t capacity;
    atomic_size_t pair_count;
    uint32_t *left, *right, *sorted; /* the unsorted pairs, and `right` after sorting */
    uint32_t *ends;                  /* the end of each left row's pairs in `sorted` */
    bool *matched; /* for each right row; NULL unless the join keeps unmatched right rows */
} slice;

static bool collect_pairs(void *state, unsigned, const tenon_batch *batch) {
    slice *self = state;
    const size_t offset = atomic_fetch_add(&self->pair_count, batch->rows);
    if (offset + batch->rows > self->capacity) return false;
    const size_t bytes = batch->rows * sizeof(uint32_t);
    memcpy(self->left + offset, batch->left, bytes);
    memcpy(self->right + offset, batch->right ? batch->right : batch->left, bytes);
    return true;
}

static int compare_rows(const void *a, const void *b) {
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static void sort_rows(uint32_t *rows, size_t count) {
    size_t sorted_count = 1;
    while (sorted_count < count && rows[sorted_count - 1] < rows[sorted_count]) sorted_count++;
    if (sorted_count < count) qsort(rows, count, sizeof *rows, compare_rows);
}

static tenon_batch sort_pairs(slice *self) {
    const size_t count = self->pair_count;
    uint32_t *ends = self->ends;
    memset(ends, 0, (self->row_count + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++) ends[self->left[i] + 1]++;
    for (size_t row = 0; row < self->row_count; row++) ends[row + 1] += ends[row];
    for (size_t i = 0; i < count; i++) self->sorted[ends[self->left[i]]++] = self->right[i];
#pragma omp parallel for num_threads(tenon_reserve_team()) schedule(guided)
    for (size_t row = 0; row < self->row_count; row++) {
        const size_t start = row ? ends[row - 1] : 0;
        sort_rows(self->sorted + start, ends[row] - start);
        for (size_t i = start; i < ends[row]; i++)
            self->left[i] = (uint32_t)(self->first_row + row);
    }
    return (tenon_batch){self->left, self->sorted, count};
}

static bool print_slices(const cli_join *join, slice *self, cli_printer *printer) {
    const size_t left_row_count = join->frames[0]->rows;
    bool *const matched = self->matched;
    size_t target_row_count = left_row_count;
    do {
        self->row_count = tenon_min(target_row_count, left_row_count - self->first_row);
        self->pair_count = 0;
        tenon_result result = {
            .kind = TENON_RESULT_BATCHES, .callback = collect_pairs, .callback_state = self};
        const tenon_status status = cli_join_slice(join, self->first_row, self->row_count, &result);
        if (status == TENON_ERROR_CANCELLED) {
            target_row_count = (self->row_count + 3) / 4;
            continue;
        }
        if (status != TENON_OK) return false;
        const tenon_batch pairs = sort_pairs(self);
        for (size_t i = 0; matched && i < pairs.rows; i++)
            if (pairs.right[i] != TENON_NO_ROW) matched[pairs.right[i]] = true;
        if (!cli_print_in_order(printer, &pairs)) return false;
        self->first_row += self->row_count;
        if (pairs.rows < self->capacity / 4) target_row_count = 2 * self->row_count;
    } while (self->first_row < left_row_count);
    return true;
}

static bool print_unmatched(const slice *self, size_t right_row_count, cli_printer *printer) {
    size_t count = 0;
    for (size_t row = 0; row < right_row_count; row++) {
        self->left[count] = TENON_NO_ROW;
        self->right[count] = (uint32_t)row;
        count += !self->matched[row];
    }
    return cli_print_in_order(printer, &(tenon_batch){self->left, self->right, count});
}

bool cli_join_in_order(cli_join join, cli_printer *printer) {
    /* A right row is unmatched only if no slice matches it, so those rows are printed last. */
    tenon_join_type *type = &join.query.options.type;
    const bool keeps_right = *type == TENON_JOIN_RIGHT || *type == TENON_JOIN_FULL;
    if (keeps_right) *type = *type == TENON_JOIN_FULL ? TENON_JOIN_LEFT : TENON_JOIN_INNER;

    const size_t left_row_count = join.frames[0]->rows, right_row_count = join.frames[1]->rows;
    const size_t capacity =
        tenon_min(left_row_count + right_row_count + EXTRA_PAIR_CAPACITY, UINT32_MAX);
    slice self = {.capacity = capacity,
                  .left = tenon_allocate_array(capacity, sizeof(uint32_t)),
                  .right = tenon_allocate_array(capacity, sizeof(uint32_t)),
                  .sorted = tenon_allocate_array(capacity, sizeof(uint32_t)),
                  .ends = tenon_allocate_array(left_row_count + 1, sizeof(uint32_t)),
                  .matched = keeps_right ? calloc(right_row_count + 1, sizeof(bool)) : nullptr};
    bool ok = self.left && self.right && self.sorted && self.ends && (self.matched || !keeps_right);
    ok = ok && print_slices(&join, &self, printer);
    if (ok && self.matched) ok = print_unmatched(&self, right_row_count, printer);
    free(self.left);
    free(self.right);
    free(self.sorted);
    free(self.ends);
    free(self.matched);
    return ok;
}
