/* Predicate transfer: before any join, tables pass key filters to their neighbours in the join
 * graph.
 *
 * The smallest table that has something new to apply is always scanned next. The largest is thus
 * scanned once, with the filters of all dimensions, however many steps away. It then returns what
 * it has lost to the tables that would otherwise be indexed whole. A filter
 * only removes rows that cannot reach the result, so estimates affect nothing but time. */
#include "arrow/validate_data.h"
#include "graph/block.h"
#include "graph/scan.h"
#include "query/table_query.h"

constexpr unsigned MAX_VISITS = 4; /* of one table */
/* A key filter that passes more of the sample costs about as much as it saves. */
constexpr double MAX_PASS_RATE = 0.75;
/* Neither building a filter of this many keys nor joining this many rows is worth avoiding. */
constexpr size_t NEGLIGIBLE_ROWS = 2048;
constexpr size_t MIN_SAMPLE_ROWS = 16;
/* A bitmap may have this many bits for each row of its source table or of the table that it
 * filters, or MIN_BITMAP_RANGE in all. */
constexpr size_t MAX_BITS_PER_SOURCE_ROW = 64;
constexpr size_t MAX_BITS_PER_FILTERED_ROW = 8;
constexpr size_t MIN_BITMAP_RANGE = 1 << 20;

/* A column that an equality ties to others. All members of a class are equal in a result row. */
typedef struct key_column {
    size_t id, class_id;
    bool is_source; /* a result row has one of its table's rows, so it may filter the others */
} key_column;

typedef struct table_history {
    unsigned visit_count;
    tn_table_set news;  /* the tables whose current keys it has not tried as a filter */
    tn_table_set tried; /* the tables whose keys it has tried at some time */
} table_history;

typedef struct reducer {
    tn_block *block;
    key_column *keys;
    size_t key_count;
    table_history history[TN_MAX_TABLES];
    tn_table_set neighbours[TN_MAX_TABLES]; /* by table: those that it can filter */
} reducer;

/* One visit of a table. `refined` has the rows of `sample` that pass the predicates so far. */
typedef struct visit {
    size_t table;
    tn_scan scan;
    tn_row_set sample;
    uint32_t refined[TN_PADDED_BATCH_ROWS];
    size_t refined_count;
    tn_table_set sources;
} visit;

static size_t get_table(const reducer *self, size_t id) {
    return self->block->graph->columns[id].table;
}

static tn_block_table *get_block_table(const reducer *self, size_t id) {
    return &self->block->tables[get_table(self, id)];
}

/* Whether equal values of the two columns are equal integers. */
static bool have_same_encoding(const tn_column *a, const tn_column *b) {
    return tn_is_integer_column(a) && tn_is_integer_column(b) && a->type.kind == b->type.kind &&
           a->type.scale == b->type.scale && a->type.unit_nanoseconds == b->type.unit_nanoseconds &&
           (a->type.byte_width == b->type.byte_width || a->type.kind == TN_KIND_SIGNED);
}

static bool can_filter(const key_column *source, const key_column *target) {
    return source->is_source && source->class_id == target->class_id;
}

static size_t add_key(reducer *self, size_t id) {
    tenon_join_type type = get_block_table(self, id)->type;
    for (size_t i = 0; type == TENON_JOIN_INNER && i < self->key_count; i++)
        if (self->keys[i].id == id) return self->keys[i].class_id;
    self->keys[self->key_count] =
        (key_column){id, self->key_count, type == TENON_JOIN_INNER || type == TENON_JOIN_LEFT_SEMI};
    return self->key_count++;
}

/* An equality counts if it ties two inner tables, or one to the table that its own step joins. The
 * latter table's column gets a new entry each time, so that it never merges two classes. */
static void add_equality(reducer *self, const tn_join_term *term) {
    size_t ids[2];
    const tn_join_graph *graph = self->block->graph;
    if (!tn_is_column_equality(term->term, ids) || term->tables != term->term->tables ||
        term->tables & ~self->block->members ||
        !have_same_encoding(tn_get_graph_column(graph, ids[0]), tn_get_graph_column(graph, ids[1])))
        return;
    size_t earlier = ids[get_table(self, ids[0]) > get_table(self, ids[1])];
    size_t later = ids[0] + ids[1] - earlier;
    bool is_later_inner = get_block_table(self, later)->type == TENON_JOIN_INNER;
    if (get_block_table(self, earlier)->type != TENON_JOIN_INNER ||
        (!is_later_inner && term->step_table != get_table(self, later)))
        return;
    size_t kept = add_key(self, earlier), merged = add_key(self, later);
    for (size_t i = 0; i < self->key_count; i++)
        if (self->keys[i].class_id == merged) self->keys[i].class_id = kept;
}

/* Tests the predicate that follows the scan's last one. */
static size_t count_passing_rows(tn_job *job, const visit *current, const uint32_t *rows,
                                 size_t row_count, uint32_t *out) {
    return tn_apply_predicates(&current->scan, (tn_span){current->scan.predicate_count, 1},
                               &job->workers[0], (tn_rows){rows, 0}, row_count, out);
}

/* Samples the predicate, and adds it to the scan unless it is an optional one that rejects little.
 */
static bool add_predicate(tn_job *job, visit *current, tn_predicate *predicate, bool is_optional) {
    uint32_t passed[TN_PADDED_BATCH_ROWS];
    current->scan.predicates[current->scan.predicate_count] = *predicate;
    size_t sample_size = current->sample.row_count;
    size_t count =
        count_passing_rows(job, current, current->sample.rows[current->table], sample_size, passed);
    predicate->pass_rate = (double)count / (double)tn_max(sample_size, 1);
    count = count_passing_rows(job, current, current->refined, current->refined_count, passed);
    double pass_rate = current->refined_count < MIN_SAMPLE_ROWS
                           ? predicate->pass_rate
                           : (double)count / (double)current->refined_count;
    /* Every rejected row of a small table may remove many of a large one. */
    bool is_complete = sample_size < TN_BATCH_ROWS;
    if (is_optional && (is_complete ? count == current->refined_count : pass_rate > MAX_PASS_RATE))
        return false;
    memcpy(current->refined, passed, (current->refined_count = count) * sizeof *passed);
    current->scan.predicates[current->scan.predicate_count++] = *predicate;
    return true;
}

static void add_source(const tn_block *block, visit *current, size_t source) {
    if (block->explanation && !current->sources)
        tn_append_format(block->explanation, "reduce table %zu\n", current->table);
    current->sources |= tn_make_table_set(source);
}

static double estimate_term_cost(const tn_node *nodes, uint32_t root) {
    double cost = 0;
    for (const tn_node *node = nodes + nodes[root].first; node <= nodes + root; node++)
        if (node->operation == TN_COLUMN) cost += tn_is_code(node->target_type) ? 1 : 6;
    return cost;
}

static bool add_term_predicates(const tn_block *block, visit *current, tn_table_query *query) {
    tn_job *job = block->job;
    tn_term_list filters = block->tables[current->table].filters;
    tn_column_list sides[2] = {};
    tn_row_set whole = tn_make_whole_row_set(block->graph, current->table);
    if (!tn_list_term_columns(job, block->graph, filters, whole.tables, &sides[TN_LEFT]))
        return false;
    tenon_table *table = tn_materialize_columns(job, block->graph, &whole, sides[TN_LEFT]);
    tenon_table_free(table); /* the caller's reference keeps it alive */
    *query = (tn_table_query){};
    if (!table || !tn_make_condition(job, filters, sides, &query->expression) ||
        !tn_bind_condition(job, (const tenon_table *[]){table, table}, query))
        return false;
    for (const tn_column *column = table->columns; column < table->columns + table->column_count;
         column++)
        if (column->type.index_bytes && !tn_validate_values(job, table, column)) return false;
    current->scan.evaluation = &query->evaluation;
    for (uint32_t *root = query->split.terms.roots;
         root < query->split.terms.roots + query->split.terms.count; root++)
        add_predicate(job, current,
                      &(tn_predicate){.terms = {root, 1},
                                      .cost = estimate_term_cost(query->expression.nodes, *root)},
                      false);
    add_source(block, current, current->table);
    tn_explain_terms(block, "  filter", filters);
    return tn_is_job_ok(job);
}

typedef struct key_collector {
    const tenon_table *table;
    const tn_column *column;
    const uint32_t *rows;
    int64_t *keys;
} key_collector;

static void collect_keys(void *state, tn_worker *, tn_span span) {
    const key_collector *self = state;
    tn_rows rows = {self->rows ? self->rows + span.first : nullptr, span.first};
    tn_load_integers(self->table, self->column, rows, span.count, self->keys + span.first);
}

static bool build_filter(const reducer *self, size_t id, size_t filtered_row_count,
                         tn_key_filter *filter) {
    tn_job *job = self->block->job;
    const tn_row_set *rows = &get_block_table(self, id)->rows;
    key_collector collector = {self->block->graph->tables[get_table(self, id)],
                               tn_get_graph_column(self->block->graph, id),
                               rows->rows[get_table(self, id)],
                               tn_allocate_scratch(job, rows->row_count * sizeof(int64_t))};
    size_t max_range =
        tn_max(MAX_BITS_PER_SOURCE_ROW * collector.table->row_count,
               tn_max(MAX_BITS_PER_FILTERED_ROW * filtered_row_count, MIN_BITMAP_RANGE));
    bool is_built = tn_parallel_for(job, TENON_PHASE_BUILD, rows->row_count, TN_MORSEL_ROWS / 4,
                                    collect_keys, &collector) &&
                    tn_build_key_filter(job, collector.keys, rows->row_count, max_range, filter);
    tn_free(collector.keys);
    return is_built;
}

/* Whether the source has few enough rows to be worth a filter for `row_count` rows. A first visit
 * reads them all, and so gains more. */
static bool is_worth_transfer(const reducer *self, size_t source, size_t table, size_t row_count) {
    size_t max_count =
        tn_max(self->history[table].visit_count ? row_count : 2 * row_count, NEGLIGIBLE_ROWS);
    return self->history[table].news >> source & 1 &&
           self->block->tables[source].rows.row_count <= max_count;
}

static void add_key_predicate(const reducer *self, visit *current, size_t source_id, size_t id) {
    const tn_join_graph *graph = self->block->graph;
    tn_predicate predicate = {.column = tn_get_graph_column(graph, id)};
    if (!build_filter(self, source_id, get_block_table(self, id)->rows.row_count,
                      &predicate.filter))
        return;
    predicate.cost = predicate.filter.bitmap.words ? 3 : 6;
    if (!add_predicate(self->block->job, current, &predicate, true)) {
        tn_free_key_filter(&predicate.filter);
        return;
    }
    add_source(self->block, current, get_table(self, source_id));
    if (self->block->explanation)
        tn_append_format(self->block->explanation,
                         "  %s on %.200s, from %.200s of table %zu; passes about %.2g%%\n",
                         predicate.filter.bitmap.words ? "bitmap" : "Bloom filter",
                         graph->columns[id].name, graph->columns[source_id].name,
                         get_table(self, source_id), 100 * predicate.pass_rate);
}

/* Tries one filter from `source` for each of the table's keys. */
static void add_key_predicates(reducer *self, visit *current, size_t source) {
    size_t row_count = self->block->tables[current->table].rows.row_count;
    size_t remaining_count =
        row_count * (current->refined_count + 1) / (current->sample.row_count + 1);
    if (!is_worth_transfer(self, source, current->table, remaining_count)) return;
    self->history[current->table].news &= ~tn_make_table_set(source);
    self->history[current->table].tried |= tn_make_table_set(source);
    const key_column *end = self->keys + self->key_count;
    for (const key_column *key = self->keys; key < end; key++) {
        if (get_table(self, key->id) != current->table) continue;
        const key_column *from = self->keys;
        while (from < end && !(can_filter(from, key) && get_table(self, from->id) == source))
            from++;
        if (from < end) add_key_predicate(self, current, from->id, key->id);
    }
}

/* Lists the block's tables by their current row counts, the smallest first. */
static size_t sort_tables(const tn_block *block, size_t *order) {
    size_t count = 0;
    for (tn_table_set rest = block->members; rest; rest &= rest - 1, count++) {
        size_t table = tn_get_first_table(rest), i = count;
        for (; i > 0 &&
               block->tables[order[i - 1]].rows.row_count > block->tables[table].rows.row_count;
             i--)
            order[i] = order[i - 1];
        order[i] = table;
    }
    return count;
}

/* A table that has lost rows only to one neighbour has no news for it, once that has its keys. */
static void announce_visit(reducer *self, const visit *current, bool has_lost_rows) {
    tn_table_set own = tn_make_table_set(current->table);
    bool is_first_visit = self->history[current->table].visit_count++ == 0;
    for (tn_table_set rest = self->neighbours[current->table]; rest; rest &= rest - 1) {
        table_history *history = &self->history[tn_get_first_table(rest)];
        bool is_echo = current->sources == (rest & -rest) && history->tried & own;
        if (is_first_visit || (has_lost_rows && !is_echo)) history->news |= own;
    }
}

static bool visit_table(reducer *self, size_t table) {
    tn_block *block = self->block;
    tn_job *job = block->job;
    tn_row_set *rows = &block->tables[table].rows;
    size_t order[TN_MAX_TABLES], table_count = sort_tables(block, order),
                                 old_count = rows->row_count;
    size_t capacity = block->graph->term_count + self->key_count * table_count;
    visit current = {
        table, .scan = {block->graph->tables[table],
                        .predicates = tn_allocate_scratch(job, capacity * sizeof(tn_predicate))}};
    if (!tn_sample_row_set(job, rows, &current.sample)) return false;
    current.refined_count = current.sample.row_count;
    memcpy(current.refined, current.sample.rows[table],
           current.refined_count * sizeof *current.refined);

    tn_table_query query;
    if (self->history[table].visit_count == 0 && block->tables[table].filters.count &&
        !add_term_predicates(block, &current, &query))
        return false;
    for (size_t i = 0; i < table_count && tn_is_job_ok(job); i++)
        add_key_predicates(self, &current, order[i]);
    if (!tn_is_job_ok(job) || !tn_run_scan(job, &current.scan, rows)) return false;
    for (size_t i = 0; i < current.scan.predicate_count; i++)
        tn_free_key_filter(&current.scan.predicates[i].filter);
    announce_visit(self, &current, rows->row_count < old_count);
    if (block->explanation && current.sources)
        tn_append_format(block->explanation, "  keeps %zu of %zu rows\n", rows->row_count,
                         old_count);
    return true;
}

/* A table is visited again only for a filter from a table of at most half its size. */
static bool needs_visit(const reducer *self, size_t table) {
    const table_history *history = &self->history[table];
    size_t row_count = self->block->tables[table].rows.row_count;
    if (history->visit_count == 0) return true;
    for (tn_table_set rest = history->news; rest && history->visit_count < MAX_VISITS;
         rest &= rest - 1)
        if (row_count > NEGLIGIBLE_ROWS &&
            2 * self->block->tables[tn_get_first_table(rest)].rows.row_count <= row_count)
            return true;
    return false;
}

bool tn_reduce_tables(tn_block *block) {
    reducer self = {
        block, .keys = tn_allocate_scratch(block->job, 2 * block->term_count * sizeof(key_column))};
    if (!self.keys) return false;
    for (size_t i = 0; i < block->term_count; i++) add_equality(&self, &block->terms[i]);
    for (const key_column *source = self.keys; source < self.keys + self.key_count; source++)
        for (const key_column *target = self.keys; target < self.keys + self.key_count; target++)
            if (can_filter(source, target) &&
                get_table(&self, source->id) != get_table(&self, target->id))
                self.neighbours[get_table(&self, source->id)] |=
                    tn_make_table_set(get_table(&self, target->id));
    for (;;) {
        size_t order[TN_MAX_TABLES], table_count = sort_tables(block, order), next = 0;
        while (next < table_count && !needs_visit(&self, order[next])) next++;
        if (next == table_count) return true;
        if (!visit_table(&self, order[next])) return false;
    }
}
