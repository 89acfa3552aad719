/* Exports stored row pairs: splits them into morsels, and chooses how to read each side. */
#include "gather/export.h"

#include "gather/gatherer.h"
#include "gather/regions.h"

/* Sorting the result costs about as much as it saves on rows of this size. */
constexpr size_t MIN_REORDER_ROW_BYTES = 16;
/* A cache miss on a narrower column costs as much as on one of this width. */
constexpr size_t MIN_COLUMN_COST_BYTES = 4;

typedef struct row_export {
    const tn_selection *selection;
    tn_gatherer *gatherer;
    tenon_batch *morsels;
    char **slots; /* by thread, then by column: those of the current morsel */
    size_t column_count, morsel_count, row_count;
    bool is_used[2], is_reordered;
    const tn_clusters *clusters[2];
} row_export;

static tenon_batch slice_pairs(const tenon_batch *pairs, tn_span span) {
    const uint32_t *right = pairs->right ? pairs->right + span.first : nullptr;
    return (tenon_batch){pairs->left + span.first, right, span.count};
}

static void gather_morsels(void *state, tn_worker *worker, tn_span range) {
    const row_export *self = state;
    tn_builder *builder =
        tn_result_stream_get_builder(tn_get_result_stream(self->gatherer), worker);
    char **slots = self->slots + worker->index * self->column_count;
    for (size_t i = range.first; i < range.first + range.count; i++) {
        const tenon_batch *morsel = &self->morsels[i];
        for (size_t column = 0; column < self->column_count; column++) slots[column] = nullptr;
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            tn_decluster_morsel(builder, self->clusters[side], i, slots);
        const uint32_t *rows[] = {morsel->left, morsel->right};
        tn_gather_rows_from_slots(self->gatherer, worker, self->is_reordered ? i : morsel->left[0],
                                  (tn_row_tuples){rows, morsel->rows}, slots);
    }
}

static bool is_side_ascending(const row_export *self, tn_side side) {
    const tenon_batch *sample = &self->morsels[self->morsel_count / 2];
    return self->is_used[side] && self->row_count > 0 &&
           tn_is_sample_ascending(tn_get_batch_rows(sample, side), sample->rows);
}

/* The bytes of a row of `side`, where each column takes at least `min_bytes`. */
static size_t get_side_row_bytes(const tn_selection *selection, tn_side side, size_t min_bytes) {
    size_t row_bytes = 0;
    for (size_t i = 0; i < selection->column_count; i++) {
        const tn_column *from = selection->columns[i].from[side];
        if (from) row_bytes += tn_max(tn_get_slot_bytes(from->type), min_bytes);
    }
    return row_bytes;
}

tn_region_plan tn_plan_regions(tn_job *job, const tn_selection *selection, double result_rows) {
    tn_region_plan plan = {};
    size_t row_count = (size_t)result_rows;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tenon_table *table = selection->tables[side];
        size_t row_bytes = get_side_row_bytes(selection, side, MIN_COLUMN_COST_BYTES);
        plan.is_order_useful[side] = row_bytes > 0 && table->row_count > TN_MORSEL_ROWS;
        if (!tn_can_reorder(table, row_count, row_count / TN_MORSEL_ROWS + 1)) continue;
        /* Reordering holds the pairs twice, and the result may be twice its estimate. */
        double peak_bytes =
            2 * result_rows * (double)(2 * sizeof(uint32_t) + tn_estimate_row_bytes(selection));
        if (!tn_memory_has_capacity(job->context->memory, peak_bytes)) continue;
        plan.may_reorder[side] = row_bytes >= MIN_REORDER_ROW_BYTES;
        plan.may_cluster[side] =
            tn_is_worth_clustering(table, get_side_row_bytes(selection, side, 0));
    }
    return plan;
}

bool tn_prefers_regions(const tn_region_plan *plan, const tenon_batch *morsel) {
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        if (!plan->may_cluster[side] && !plan->may_reorder[side]) continue;
        if (!tn_is_sample_scattered(tn_get_batch_rows(morsel, side), morsel->rows)) continue;
        tn_side other = tn_get_opposite_side(side);
        if (plan->may_cluster[side] || !plan->is_order_useful[other] ||
            !tn_is_sample_ascending(tn_get_batch_rows(morsel, other), morsel->rows))
            return true;
    }
    return false;
}

/* The bytes per row that sorting by `side` would turn from random into sequential reads. */
static size_t estimate_reorder_gain(const row_export *self, tn_side side) {
    if (!self->is_used[side] || self->row_count == 0) return 0;
    const tenon_table *table = self->selection->tables[side];
    if (!tn_can_reorder(table, self->row_count, self->morsel_count)) return 0;
    const tenon_batch *sample = &self->morsels[self->morsel_count / 2];
    if (!tn_is_sample_scattered(tn_get_batch_rows(sample, side), sample->rows)) return 0;
    return get_side_row_bytes(self->selection, side, MIN_COLUMN_COST_BYTES);
}

/* Sorts by the side that gains more, unless the other side is large and already ascending. */
static bool reorder_if_profitable(tn_job *job, row_export *self, tenon_pairs **pairs) {
    const tenon_table *const *tables = self->selection->tables;
    size_t gains[2] = {estimate_reorder_gain(self, TN_LEFT), estimate_reorder_gain(self, TN_RIGHT)};
    tn_side side = gains[TN_RIGHT] > gains[TN_LEFT] ? TN_RIGHT : TN_LEFT;
    tn_side other = tn_get_opposite_side(side);
    if (gains[side] < MIN_REORDER_ROW_BYTES) return true;
    if (is_side_ascending(self, other) && tables[other]->row_count > TN_MORSEL_ROWS) return true;
    if (!tn_reorder_rows(job, tables[side], side, &self->morsels, &self->morsel_count))
        return false;
    tenon_pairs_free(*pairs);
    *pairs = nullptr;
    self->is_reordered = true;
    return true;
}

static bool plan_export(tn_job *job, tenon_pairs **pairs, row_export *self) {
    size_t batch_count;
    const tenon_batch *batches = tenon_pairs_batches(*pairs, &batch_count);
    size_t slot_count = job->thread_count * self->column_count;
    self->slots = tn_allocate_scratch(job, slot_count * sizeof(char *) +
                                               (batch_count + self->row_count / TN_MORSEL_ROWS) *
                                                   sizeof(tenon_batch));
    if (!self->slots) return false;
    self->morsels = (tenon_batch *)(self->slots + slot_count);
    for (const tenon_batch *batch = batches; batch < batches + batch_count; batch++)
        for (size_t i = 0; i * TN_MORSEL_ROWS < batch->rows; i++)
            self->morsels[self->morsel_count++] =
                slice_pairs(batch, tn_get_subrange(batch->rows, TN_MORSEL_ROWS, i));
    for (size_t i = 0; i < self->column_count; i++)
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            self->is_used[side] |= self->selection->columns[i].from[side] != nullptr;
    return reorder_if_profitable(job, self, pairs);
}

static void gather_pairs(tn_job *job, row_export *self) {
    double result_bytes;
    const tn_selection *selection = self->selection;
    if (!tn_check_gather_fits(job, selection, self->morsels, self->morsel_count, &result_bytes)) {
        tn_fail(job, TENON_ERROR_MEMORY, "the result's %.0f bytes would exceed the memory limit",
                result_bytes);
        return;
    }
    tn_gather_hints hints = {(double)self->row_count, .is_exact = true};
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        hints.sequential_tables |= (uint64_t)is_side_ascending(self, side) << side;
    if (!self->gatherer) self->gatherer = tn_create_hinted_gatherer(job, selection, hints);
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (self->is_used[side] && tn_is_job_ok(job))
            self->clusters[side] = tn_cluster_rows(
                job,
                (tn_cluster_input){tn_get_result_stream(self->gatherer), selection->tables[side],
                                   side, selection, tn_get_sources(self->gatherer), self->morsels,
                                   self->column_count, self->morsel_count, result_bytes});
    tn_parallel_for(job, TENON_PHASE_GATHER, self->morsel_count,
                    tn_get_gather_grain_size(selection, hints.row_count), gather_morsels, self);
}

bool tn_export_rows(tn_job *job, const tn_selection *selection, tn_gatherer *gatherer,
                    tenon_pairs *pairs, struct ArrowArrayStream *out) {
    row_export self = {selection, gatherer, .column_count = selection->column_count,
                       .row_count = tenon_pairs_rows(pairs)};
    if ((!gatherer || self.row_count > 0) && plan_export(job, &pairs, &self))
        gather_pairs(job, &self);
    tenon_pairs_free(pairs);
    return self.gatherer && tn_finish_gatherer(self.gatherer, out);
}

typedef struct index_export {
    tn_result_stream *stream;
    const tenon_batch *batches;
    bool is_nullable[2];
} index_export;

static void export_index_batch(void *state, tn_worker *worker, size_t task) {
    const index_export *self = state;
    tn_builder *builder = tn_result_stream_get_builder(self->stream, worker);
    const tenon_batch *pairs = &self->batches[task];
    struct ArrowArray *batch = tn_create_batch(builder, pairs->rows);
    if (!batch) return;
    for (tn_side side = TN_LEFT; side < batch->n_children; side++) {
        tn_begin_column(builder, side);
        struct ArrowArray *array = batch->children[side];
        const uint32_t *rows = tn_get_batch_rows(pairs, side);
        if (!tn_init_array(builder, pairs->rows, 2, array)) return;
        array->buffers[1] = rows;
        if (self->is_nullable[side])
            array->null_count = (int64_t)tn_count_missing_rows(rows, pairs->rows);
        if (array->null_count)
            array->buffers[0] = tn_build_row_validity(builder, rows, pairs->rows);
    }
    tn_add_batch(builder, task, batch);
}

bool tn_export_indices(tn_job *job, tenon_join_type type, tenon_pairs *pairs,
                       struct ArrowArrayStream *out) {
    static const struct ArrowSchema uint32 = {.format = "I"};
    static const tn_column columns[2] = {{"left", .schema = &uint32}, {"right", .schema = &uint32}};
    size_t batch_count;
    index_export self = {.batches = tenon_pairs_batches(pairs, &batch_count),
                         .is_nullable = {type == TENON_JOIN_RIGHT || type == TENON_JOIN_FULL,
                                         type == TENON_JOIN_LEFT || type == TENON_JOIN_FULL}};
    self.stream = tn_result_stream_create(job, tn_has_right_columns(type) ? 2 : 1);
    if (!self.stream) {
        tenon_pairs_free(pairs);
        return false;
    }
    tn_run_tasks(job, TENON_PHASE_GATHER, batch_count, export_index_batch, &self);
    return tn_result_stream_finish(job, self.stream, columns, pairs, out);
}
