/* tenon_union(): concatenates two tables, copying only the columns that need a cast. */
#include "arrow/cast.h"
#include "arrow/categories.h"
#include "arrow/column_names.h"
#include "arrow/logical.h"

/* The input rows of one result batch. */
typedef struct union_morsel {
    tn_side side;
    size_t chunk;
    tn_span span;
} union_morsel;

typedef struct table_union {
    const tenon_table *tables[2];  /* the first table is TN_LEFT */
    const tn_column *(*inputs)[2]; /* per result column and side; NULL if that table lacks it */
    tn_column *columns;
    size_t column_count;
    bool needs_cast[2];
    union_morsel *morsels;
    tn_result_stream *stream;
    tn_arena arena;
} table_union;

static const char *const ordinals[2] = {"first", "second"};

static bool match_by_position(tn_job *job, table_union *self) {
    self->column_count = self->tables[TN_LEFT]->column_count;
    if (self->column_count != self->tables[TN_RIGHT]->column_count)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "a union needs the same number of columns, but the first table has %zu and "
                       "the second has %zu",
                       self->column_count, self->tables[TN_RIGHT]->column_count);
    for (size_t i = 0; i < self->column_count; i++)
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            self->inputs[i][side] = &self->tables[side]->columns[i];
    return true;
}

static bool match_by_name(tn_job *job, table_union *self, bool allow_missing) {
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tenon_table *table = self->tables[side];
        for (size_t i = 0, index; i < table->column_count; i++) {
            const char *name = table->columns[i].name;
            if (tn_find_column(table, name, &index) > 1)
                return tn_fail(job, TENON_ERROR_INVALID,
                               "a union by name is ambiguous: the %s table has more than one "
                               "column `%s` (ignoring case)",
                               ordinals[side], table->columns[index].name);
            if (side == TN_LEFT || !tn_find_column(self->tables[TN_LEFT], name, &index))
                self->columns[index = self->column_count++].name = name;
            self->inputs[index][side] = &table->columns[i];
        }
    }
    for (size_t i = 0; i < self->column_count && !allow_missing; i++) {
        if (self->inputs[i][TN_LEFT] && self->inputs[i][TN_RIGHT]) continue;
        tn_side side = self->inputs[i][TN_LEFT] ? TN_RIGHT : TN_LEFT;
        const char *name = self->columns[i].name;
        auto suggestions = tn_suggest_names((const tenon_table *[2]){self->tables[side]}, name);
        return tn_fail(job, TENON_ERROR_INVALID,
                       "the %s table has no column `%s`, and missing columns are not allowed%s",
                       ordinals[side], name, suggestions.text);
    }
    return true;
}

static const tn_array *get_first_dictionary(const table_union *self, size_t index, tn_side side) {
    const tn_column *column = self->inputs[index][side];
    return column && self->tables[side]->chunk_count ? column->chunks[0].dictionary : nullptr;
}

/* Ordered dictionaries of one type stay ordered only if one is a prefix of the other. */
static void clear_conflicting_order(const table_union *self, size_t index) {
    const tn_column *column = &self->columns[index], *const *inputs = self->inputs[index];
    if (!tn_is_ordered_dictionary(column) || !tn_is_same_type(inputs[0], inputs[1])) return;
    tn_categories a = {get_first_dictionary(self, index, TN_LEFT), &column->type};
    tn_categories b = {get_first_dictionary(self, index, TN_RIGHT), &column->type};
    if (a.entries && b.entries && !tn_is_dictionary_prefix(a, b) && !tn_is_dictionary_prefix(b, a))
        ((struct ArrowSchema *)column->schema)->flags &= ~ARROW_FLAG_DICTIONARY_ORDERED;
}

static bool choose_column_type(tn_job *job, table_union *self, size_t index) {
    const tn_column *const *inputs = self->inputs[index];
    tn_column *column = &self->columns[index];
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        if (!inputs[side]) continue;
        if (!tn_require_supported(job, inputs[side], "drop it before the union")) return false;
        *column = *inputs[side];
    }
    if (inputs[TN_LEFT] && inputs[TN_RIGHT]) {
        if (!tn_find_common_type(job, &self->arena, self->tables, inputs, column)) return false;
        clear_conflicting_order(self, index);
    }
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        if (inputs[side] && tn_is_same_type(inputs[side], column)) continue;
        self->needs_cast[side] = true;
        if (inputs[side] && !tn_validate_values(job, self->tables[side], inputs[side]))
            return false;
    }
    return true;
}

/* Splits only the chunks that need a cast. Returns the morsel count. */
static size_t list_morsels(table_union *self) {
    union_morsel *next = self->morsels;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tenon_table *table = self->tables[side];
        for (size_t chunk = 0; chunk < table->chunk_count; chunk++) {
            size_t length = table->chunk_starts[chunk + 1] - table->chunk_starts[chunk];
            size_t step = self->needs_cast[side] ? TN_MORSEL_ROWS : length;
            for (size_t i = 0; i * step < length; i++)
                *next++ = (union_morsel){side, chunk, tn_get_subrange(length, step, i)};
        }
    }
    return (size_t)(next - self->morsels);
}

static void export_morsel(void *state, tn_worker *worker, size_t task) {
    const table_union *self = state;
    tn_builder *builder = tn_result_stream_get_builder(self->stream, worker);
    union_morsel morsel = self->morsels[task];
    tn_side other_side = tn_get_opposite_side(morsel.side);
    struct ArrowArray *batch = tn_create_batch(builder, morsel.span.count);
    if (!batch) return;
    for (size_t i = 0; i < self->column_count && tn_is_job_ok(worker->job); i++) {
        const tn_column *from = self->inputs[i][morsel.side], *to = &self->columns[i];
        tn_begin_column(builder, i);
        tn_mark_input_shared(builder, to->type.index_bytes ? TN_BOTH_INPUTS : 1U << morsel.side);
        if (from)
            tn_cast_array(builder, from, morsel.chunk, morsel.span, to, batch->children[i]);
        else
            tn_init_null_array(builder, to->type, get_first_dictionary(self, i, other_side),
                               morsel.span.count, batch->children[i]);
    }
    tn_add_batch(builder, task, batch);
}

static bool run_union(tn_job *job, const tenon_table *first, const tenon_table *second,
                      tenon_union_mode mode, struct ArrowArrayStream *out) {
    if (!first || !second || !out)
        return tn_fail(job, TENON_ERROR_INVALID, "`first`, `second` and `out` must not be NULL");
    if ((unsigned)mode > TENON_UNION_BY_NAME_ALLOW_MISSING)
        return tn_fail(job, TENON_ERROR_INVALID, "`mode` must be a tenon_union_mode; got %d", mode);
    table_union self = {.tables = {first, second}};
    size_t row_count = first->row_count + second->row_count;
    size_t max_columns = first->column_count + second->column_count;
    size_t max_morsels = first->chunk_count + second->chunk_count + row_count / TN_MORSEL_ROWS;
    self.columns = tn_allocate_zeroed(job, max_columns * (sizeof(tn_column) + sizeof *self.inputs));
    self.morsels = tn_allocate_scratch(job, max_morsels * sizeof *self.morsels);
    if (!self.columns || !self.morsels) return false;
    self.inputs = (void *)(self.columns + max_columns);
    bool is_ok = mode == TENON_UNION_BY_POSITION
                     ? match_by_position(job, &self)
                     : match_by_name(job, &self, mode == TENON_UNION_BY_NAME_ALLOW_MISSING);
    for (size_t i = 0; is_ok && i < self.column_count; i++)
        is_ok = choose_column_type(job, &self, i);
    if (!is_ok) return false;
    size_t morsel_count = list_morsels(&self);
    self.stream = tn_result_stream_create(job, self.column_count);
    if (!self.stream) return false;
    tn_run_tasks(job, TENON_PHASE_GATHER, morsel_count, export_morsel, &self);
    job->report->result_rows = row_count;
    for (size_t i = 0; i < self.column_count; i++)
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            tn_set_column_input(self.stream, i, side, self.inputs[i][side]);
    return tn_result_stream_finish(job, self.stream, self.columns, nullptr, out);
}

tenon_status tenon_union(tenon_context *context, const tenon_table *first,
                         const tenon_table *second, tenon_union_mode mode,
                         struct ArrowArrayStream *out) {
    if (out) *out = (struct ArrowArrayStream){};
    if (!context) return TENON_ERROR_INVALID;
    tn_job job;
    if (tn_job_begin(&job, context)) run_union(&job, first, second, mode, out);
    return tn_job_end(&job);
}
