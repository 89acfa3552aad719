#include "stream/stream_gather.h"

#include "arrow/cast.h"
#include "arrow/categories.h"
#include "executor/executor.h"
#include "gather/gatherer.h"

constexpr size_t MIN_MORSELS_PER_THREAD = 4; /* in a part that has its full size */
constexpr size_t MAX_MORSELS_PER_THREAD = 64;
/* The rows of a morsel whose string lengths are measured. */
constexpr size_t SAMPLED_ROW_COUNT = 256;

/* The tables of a part are TN_LEFT, TN_RIGHT and the left table without rows. */
enum { EMPTY_TABLE = 2, TABLE_COUNT };

static bool has_one_dictionary(const tenon_table *table, const tn_column *column) {
    auto longest = tn_find_longest_categories(column, table->chunk_count, (tn_categories){});
    return tn_are_indices_ranks(column, table->chunk_count, longest);
}

/* The common type of a merged key depends on the left dictionaries, which are not known yet. So the
 * key stays a dictionary only if none is ever cast or merged, and else gets a type that fits any.
 */
static bool stabilize_key_type(tn_job *job, const tn_selection *selection,
                               tn_selected_column *selected) {
    const tn_column *left = selected->from[TN_LEFT], *right = selected->from[TN_RIGHT];
    if (!left || !right || !left->type.index_bytes || right->type.kind == TN_KIND_NULL) return true;
    if (tn_is_same_type(left, right) && has_one_dictionary(selection->tables[TN_RIGHT], right))
        return true;
    struct ArrowSchema schema = {tn_get_value_format(left), .metadata = left->schema->metadata};
    tn_column decoded = {left->name, tn_get_value_type(left->type), .schema = &schema};
    if (tn_is_string_or_binary(decoded.type)) {
        decoded.type = (tn_type){decoded.type.kind, TN_LAYOUT_OFFSETS, .byte_width = 8};
        schema.format = tn_get_format(decoded.type);
    }
    const char *name = selected->column.name;
    if (!tn_find_common_type(job, &(tn_arena){}, selection->tables,
                             (const tn_column *[]){&decoded, right}, &selected->column))
        return false;
    selected->column.name = name;
    return true;
}

/* Makes a column of the stream's selection read `slice`. A merged key reads only the side that the
 * rows have. It stays merged, with a table without rows, if that side must be cast. */
static void bind_column(const tn_selection *unbound, const tenon_table *slice,
                        tn_selected_column *selected) {
    const tn_column *left = selected->from[TN_LEFT];
    if (left && slice)
        selected->from[TN_LEFT] = slice->columns + (left - unbound->tables[TN_LEFT]->columns);
    tn_side side = left && (slice || !selected->from[TN_RIGHT]) ? TN_LEFT : TN_RIGHT;
    tn_side other_side = tn_get_opposite_side(side);
    const tn_column *from = selected->from[side];
    selected->column.may_be_null |= from->may_be_null;
    if (selected->from[other_side] && !tn_is_same_type(from, &selected->column)) {
        selected->from[other_side] = left;
        selected->table_indices[other_side] = EMPTY_TABLE;
        return;
    }
    selected->from[other_side] = nullptr;
    tn_column declared = selected->column;
    selected->column = *from;
    selected->column.name = declared.name;
    selected->column.schema = declared.schema;
}

static tn_selection *copy_selection(tn_job *job, const tn_selection *from,
                                    const tenon_table *const *tables, size_t table_count) {
    tn_selection *copy = tn_allocate_selection(job, tables, table_count, from->column_count);
    if (!copy) return nullptr;
    copy->column_count = from->column_count;
    memcpy(copy->columns, from->columns, from->column_count * sizeof *from->columns);
    return copy;
}

static const tn_selection *bind_selection(tn_job *job, const tn_selection *unbound,
                                          const tenon_table *slice) {
    const tenon_table **tables = tn_allocate_scratch(job, TABLE_COUNT * sizeof(tenon_table *));
    if (!tables) return nullptr;
    tables[EMPTY_TABLE] = unbound->tables[TN_LEFT];
    tables[TN_LEFT] = slice ? slice : tables[EMPTY_TABLE];
    tables[TN_RIGHT] = unbound->tables[TN_RIGHT];
    tn_selection *selection = copy_selection(job, unbound, tables, TABLE_COUNT);
    for (size_t i = 0; selection && i < selection->column_count; i++)
        bind_column(unbound, slice, &selection->columns[i]);
    return selection;
}

/* The schema is that of a gather, which widens the right side's dictionaries if merging them needs
 * it. That choice does not depend on the rows as long as their count is not exact. */
static bool derive_schema(tn_job *job, tn_stream_gather *self) {
    void *first_scratch = tn_allocate_scratch(job, 0);
    const tn_selection *selection = bind_selection(job, self->selection, nullptr);
    tn_gatherer *gatherer = selection ? tn_create_gatherer(job, selection, 0) : nullptr;
    struct ArrowArrayStream stream;
    if (!gatherer || !tn_finish_gatherer(gatherer, &stream)) return false;
    if (stream.get_schema(&stream, &self->schema))
        tn_fail(job, TENON_ERROR_MEMORY, "%s", stream.get_last_error(&stream));
    stream.release(&stream);
    tn_free_scratch_since(first_scratch);
    return tn_is_job_ok(job);
}

static bool begin_tracking(tn_job *job, tn_stream_gather *self) {
    size_t word_count = tn_count_words(self->selection->tables[TN_RIGHT]->row_count);
    self->match_bitmap = tn_allocate_zeroed(job, word_count * sizeof(uint64_t));
    uint32_t *rows = tn_allocate_scratch(job, TN_MORSEL_ROWS * sizeof *rows);
    if (rows) self->missing_rows = memset(rows, 0xFF, TN_MORSEL_ROWS * sizeof *rows);
    return tn_is_job_ok(job);
}

bool tn_open_stream_gather(tn_job *job, tn_stream_gather *self,
                           const tn_selection_request *request) {
    const tn_selection *selected = tn_select_columns(job, request);
    tn_selection *selection =
        selected ? copy_selection(job, selected, selected->tables, 2) : nullptr;
    if (!selection) return false;
    for (size_t i = 0; i < selection->column_count; i++)
        if (!stabilize_key_type(job, selection, &selection->columns[i])) return false;
    self->selection = selection;
    if (!derive_schema(job, self)) return false;
    /* The former names may point into the caller's `select`. */
    for (size_t i = 0; i < selection->column_count; i++)
        selection->columns[i].column.name = self->schema.children[i]->name;
    return !tn_get_join_semantics(request->query->options.type).emits_unmatched[TN_RIGHT] ||
           begin_tracking(job, self);
}

typedef struct result_part {
    const tn_stream_gather *gather;
    const tn_selection *selection;
    tn_gatherer *gatherer;
    _Atomic(uint64_t) bytes; /* of the morsels so far, estimated */
    tenon_batch *morsels;    /* if they come from stored pairs */
    size_t morsel_count, row_count;
} result_part;

/* An odd stride does not alias with keys that repeat every 2^n rows. */
static uint64_t estimate_morsel_bytes(const result_part *part, const tenon_batch *morsel) {
    size_t stride = morsel->rows / SAMPLED_ROW_COUNT | 1;
    return (uint64_t)tn_measure_gather(part->selection, morsel, 1, stride);
}

static size_t get_max_morsel_bytes(const tn_job *job, const result_part *part) {
    return part->gather->part_bytes / job->thread_count / MIN_MORSELS_PER_THREAD;
}

static tenon_batch take_morsel(const tn_job *job, result_part *part, tn_pair_cursor *cursor) {
    const tenon_batch *batch = cursor->batches;
    tenon_batch morsel = {batch->left + cursor->offset,
                          batch->right ? batch->right + cursor->offset : nullptr,
                          tn_min(batch->rows - cursor->offset, TN_MORSEL_ROWS)};
    uint64_t bytes;
    while ((bytes = estimate_morsel_bytes(part, &morsel)) > get_max_morsel_bytes(job, part) &&
           morsel.rows > 1)
        morsel.rows /= 2;
    part->bytes += bytes;
    cursor->offset += morsel.rows;
    if (cursor->offset == batch->rows)
        *cursor = (tn_pair_cursor){batch + 1, cursor->batch_count - 1, 0};
    return morsel;
}

/* Each part casts the whole of a merged key's right column, so it may be as large as that. */
static size_t get_part_scale(const tn_selection *selection, size_t part_bytes) {
    size_t cast_bytes = 0;
    for (size_t i = 0; i < selection->column_count; i++) {
        const tn_selected_column *selected = &selection->columns[i];
        if (selected->from[TN_LEFT] && selected->table_indices[TN_LEFT] == EMPTY_TABLE)
            cast_bytes += selection->tables[TN_RIGHT]->row_count * selected->column.type.byte_width;
    }
    return 1 + cast_bytes / part_bytes;
}

static bool plan_part(tn_job *job, result_part *part, tn_pair_cursor *cursor) {
    size_t part_bytes = part->gather->part_bytes,
           scale = get_part_scale(part->selection, part_bytes);
    size_t capacity = scale * job->thread_count * MAX_MORSELS_PER_THREAD;
    part->morsels = tn_allocate_scratch(job, capacity * sizeof *part->morsels);
    while (part->morsels && cursor->batch_count > 0 && part->morsel_count < capacity &&
           part->bytes < scale * part_bytes) {
        part->morsels[part->morsel_count] = take_morsel(job, part, cursor);
        part->row_count += part->morsels[part->morsel_count++].rows;
    }
    return part->morsels;
}

/* Slices are cut so that this holds. A batch of another type would corrupt the consumer's memory.
 */
static bool check_result_types(tn_job *job, const result_part *part) {
    const tn_source *sources = tn_get_sources(part->gatherer);
    for (size_t i = 0; i < part->selection->column_count; i++) {
        const struct ArrowSchema *actual = sources[i].result_schema,
                                 *expected = part->gather->schema.children[i];
        if (expected->dictionary &&
            (strcmp(actual->format, expected->format) != 0 ||
             strcmp(actual->dictionary->format, expected->dictionary->format) != 0))
            return tn_fail(job, TENON_ERROR_UNSUPPORTED,
                           "the dictionaries of column `%.200s` do not fit the type in the "
                           "stream's schema; cast the column to plain values",
                           expected->name);
    }
    return true;
}

/* If this returns true, tn_finish_gatherer() must follow, even if the job has failed. */
static bool begin_part(tn_job *job, result_part *part) {
    tn_gather_hints hints = {(double)part->row_count, .sequential_tables = 1U << TN_LEFT};
    part->gatherer = tn_create_hinted_gatherer(job, part->selection, hints);
    if (!part->gatherer) return false;
    /* The parts together are large, and would keep evicting the right side from the cache. */
    if (part->row_count > TN_MORSEL_ROWS)
        tn_use_streaming_stores(tn_get_result_stream(part->gatherer));
    check_result_types(job, part);
    return true;
}

static void gather_morsel(const result_part *part, tn_worker *worker, size_t order,
                          const tenon_batch *morsel) {
    const tn_stream_gather *gather = part->gather;
    if (gather->match_bitmap) tn_mark_rows(gather->match_bitmap, morsel->right, morsel->rows);
    const uint32_t *rows[TABLE_COUNT] = {morsel->left, morsel->right, gather->missing_rows};
    tn_gather_rows(part->gatherer, worker, order, (tn_row_tuples){rows, morsel->rows});
}

static bool consume_morsel(void *state, tn_worker *worker, const tenon_batch *morsel) {
    result_part *part = state;
    if (part->bytes >= part->gather->part_bytes) return false;
    uint64_t bytes = estimate_morsel_bytes(part, morsel);
    if (bytes > get_max_morsel_bytes(worker->job, part)) return false;
    part->bytes += bytes;
    gather_morsel(part, worker, morsel->left[0], morsel);
    return true;
}

bool tn_probe_and_gather(const tn_stream_gather *self, tn_join_state join, const tenon_table *slice,
                         tenon_pairs **pairs, struct ArrowArrayStream *out) {
    result_part part = {self, bind_selection(join.job, self->selection, slice),
                        .row_count = slice->row_count};
    if (!part.selection || !begin_part(join.job, &part)) return false;
    join.sink_options.consumer = consume_morsel;
    join.sink_options.state = &part;
    if (tn_is_job_ok(join.job)) tn_run_into_sink(join, join.sink_options, pairs);
    return tn_finish_gatherer(part.gatherer, out);
}

static void gather_stored_morsel(void *state, tn_worker *worker, size_t index) {
    const result_part *part = state;
    gather_morsel(part, worker, index, &part->morsels[index]);
}

bool tn_gather_next_pairs(tn_job *job, const tn_stream_gather *self, const tenon_table *slice,
                          tn_pair_cursor *cursor, struct ArrowArrayStream *out) {
    result_part part = {self, .selection = bind_selection(job, self->selection, slice)};
    if (!part.selection || !plan_part(job, &part, cursor) || !begin_part(job, &part)) return false;
    tn_run_tasks(job, TENON_PHASE_GATHER, part.morsel_count, gather_stored_morsel, &part);
    return tn_finish_gatherer(part.gatherer, out);
}

void *tn_list_unmatched_rows(tn_job *job, const tn_stream_gather *self, tn_pair_cursor *cursor) {
    size_t right_row_count = self->selection->tables[TN_RIGHT]->row_count;
    size_t row_count = right_row_count, word_count = tn_count_words(right_row_count);
    for (size_t i = 0; i < word_count; i++)
        row_count -= (size_t)__builtin_popcountll(self->match_bitmap[i]);
    size_t batch_count = tn_ceil_divide(row_count, TN_MORSEL_ROWS);
    tenon_batch *batches =
        tn_allocate(job, batch_count * sizeof *batches + row_count * sizeof(uint32_t), TN_RESULT);
    if (!batches) return nullptr;
    uint32_t *rows = (uint32_t *)(batches + batch_count), *next = rows;
    for (size_t i = 0; i < word_count; i++) {
        uint64_t mask = tn_make_low_mask(tn_min(64, right_row_count - 64 * i));
        next += tn_list_set_bits(~self->match_bitmap[i] & mask, 64 * i, next);
    }
    for (size_t i = 0; i < batch_count; i++) {
        tn_span span = tn_get_subrange(row_count, TN_MORSEL_ROWS, i);
        batches[i] = (tenon_batch){self->missing_rows, rows + span.first, span.count};
    }
    *cursor = (tn_pair_cursor){batches, batch_count, 0};
    return batches;
}
