#include "stream/streamed_join.h"

#include "query/arguments.h"

/* A slice's input and a result part each have this size, or this fraction of the memory limit. */
constexpr size_t STEP_BYTES_PER_THREAD = 16 * TN_MIB;
constexpr size_t MEMORY_LIMIT_DIVISOR = 16;
/* This gives each thread four morsels, so that waking the team is a small part of a step. */
constexpr size_t STEP_BYTES_PER_ROW = STEP_BYTES_PER_THREAD / (4 * TN_MORSEL_ROWS);
/* A probe is stopped once it has this many times the pairs that a slice is meant to have. */
constexpr size_t MAX_PAIR_FACTOR = 4;
/* A slice that was stopped is retried with this fraction of its rows. */
constexpr size_t RETRY_DIVISOR = 8;

static size_t get_target_row_count(const tn_streamed_join *self) {
    return tn_ceil_divide(self->limits.bytes, STEP_BYTES_PER_ROW);
}

static bool validate_query(tn_job *job, const tenon_query *source) {
    if (source->options.build_side == TENON_BUILD_LEFT)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "the left side is streamed, so it cannot be the build side");
    return !source->predicate ||
           tn_fail(job, TENON_ERROR_UNSUPPORTED, "a streamed join cannot have a `predicate`");
}

/* The join type without its unmatched right rows. */
static tenon_join_type get_probe_type(tenon_join_type type) {
    if (type == TENON_JOIN_RIGHT) return TENON_JOIN_INNER;
    return type == TENON_JOIN_FULL ? TENON_JOIN_LEFT : type;
}

bool tn_open_streamed_join(tn_job *job, tn_streamed_join *self, const tenon_table *right,
                           const tenon_query *source) {
    if (!validate_query(job, source) || !tn_open_batch_queue(job, &self->left)) return false;
    const tenon_table *tables[] = {self->left.empty_table, right};
    tenon_query probe = *source;
    probe.options.type = get_probe_type(source->options.type);
    if (!tn_bind_query(job, tables, &probe, &self->query)) return false;
    self->right = tn_table_retain(right);
    self->limits.bytes = self->gather.part_bytes =
        tn_min(job->thread_count * STEP_BYTES_PER_THREAD,
               tn_memory_get_limit(job->context->memory) / MEMORY_LIMIT_DIVISOR + 1);
    /* The first slice is small, for a consumer that needs only a few rows. */
    self->limits.row_count = tn_min(get_target_row_count(self), TN_MORSEL_ROWS);
    const tn_expression *expression = &self->query.expression;
    tn_selection_request request = {
        {tables[TN_LEFT], right}, source, expression->key_columns, expression->key_column_count};
    return tn_validate_condition_columns(&self->query.evaluation, TN_RIGHT) &&
           tn_open_stream_gather(job, &self->gather, &request) &&
           tn_prepare_query(&self->query, &probe);
}

bool tn_read_left_batches(tn_job *job, tn_streamed_join *self) {
    if (self->cursor.batch_count > 0) return tn_poll_job(job);
    return tn_fill_batch_queue(job, &self->left, self->limits);
}

bool tn_is_streamed_join_done(const tn_streamed_join *self) {
    return self->cursor.batch_count == 0 && self->left.row_count == 0 &&
           (!self->gather.match_bitmap || self->unmatched_rows);
}

static void free_slice(tn_streamed_join *self) {
    tenon_pairs_free(self->pairs);
    tenon_table_free(self->slice);
    self->pairs = nullptr;
    self->slice = nullptr;
}

/* Aims at the target number of pairs, assuming that the next rows multiply as these did. */
static size_t choose_next_row_count(const tn_job *job, const tn_streamed_join *self) {
    size_t target_count = get_target_row_count(self);
    size_t pair_count = tn_max(job->report->result_rows, 1);
    size_t row_count = tn_min(self->slice->row_count * target_count / pair_count, target_count);
    return tn_clamp(row_count, 1, 2 * self->limits.row_count);
}

/* Produces nothing if the slice must be retried. */
static bool probe_slice(tn_job *job, tn_streamed_join *self, struct ArrowArrayStream *out) {
    tn_table_query query;
    self->slice = tn_peek_slice(job, &self->left, self->limits);
    if (!self->slice || !tn_instantiate_probe(job, &self->query, self->slice, &query)) return false;
    size_t row_count = self->slice->row_count;
    /* One left row cannot be split, and has at most one pair for each right row. */
    tn_budget budget = {.input_row_count = row_count + self->right->row_count,
                        .row_bytes = 2 * sizeof(uint32_t),
                        .max_row_count =
                            row_count > 1 ? MAX_PAIR_FACTOR * get_target_row_count(self) : 0};
    tn_join_state join =
        tn_make_join_state(&query, (tn_sink_options){TN_SINK_STORE, .budget = &budget});
    join.prefers_whole_morsels = true;
    if (tn_probe_and_gather(&self->gather, join, self->slice, &self->pairs, out)) {
        tn_drop_queued_rows(&self->left, row_count);
        self->limits.row_count = choose_next_row_count(job, self);
        self->cursor = (tn_pair_cursor){};
        self->cursor.batches = tenon_pairs_batches(self->pairs, &self->cursor.batch_count);
        return true;
    }
    if (budget.status != TN_ROW_LIMIT_EXCEEDED) return false;
    tn_clear_error(job);
    self->limits.row_count = tn_ceil_divide(row_count, RETRY_DIVISOR);
    return tn_is_job_ok(job);
}

bool tn_step_streamed_join(tn_job *job, tn_streamed_join *self, struct ArrowArrayStream *out) {
    if (!tn_validate_options(job, &self->query.plan.options)) return false;
    if (self->cursor.batch_count > 0)
        tn_gather_next_pairs(job, &self->gather, self->slice, &self->cursor, out);
    else if (self->left.row_count > 0)
        probe_slice(job, self, out);
    else
        self->unmatched_rows = tn_list_unmatched_rows(job, &self->gather, &self->cursor);
    if (self->cursor.batch_count == 0) free_slice(self);
    return tn_is_job_ok(job);
}

void tn_close_streamed_join(tn_streamed_join *self) {
    free_slice(self);
    tn_close_batch_queue(&self->left);
    tenon_table_free(self->right);
    tn_free(self->unmatched_rows);
    if (self->gather.schema.release) self->gather.schema.release(&self->gather.schema);
}
