#include "graph/join_order.h"

#include "strategy/strategy.h"

/* A table with this many times the input's rows is cheaper to scan than to index. */
constexpr size_t MIN_BREAKER_RATIO = 2;

typedef struct order_search {
    const tn_block *block;
    tn_table_set joined;
    size_t input_row_count;
    tn_row_set sample;                   /* of the rows so far; empty if there is none */
    tn_stage *candidates[TN_MAX_TABLES]; /* by table: the latest stage that was tried */
} order_search;

size_t tn_choose_driver(const tn_block *block) {
    size_t driver = 0;
    for (tn_table_set rest = block->members; rest; rest &= rest - 1) {
        const tn_block_table *table = &block->tables[tn_get_first_table(rest)];
        if (table->type == TENON_JOIN_INNER && !table->prerequisites &&
            table->rows.row_count > block->tables[driver].rows.row_count)
            driver = tn_get_first_table(rest);
    }
    return driver;
}

static bool is_breaker(const order_search *self, size_t table) {
    const tn_strategy *strategy = tn_get_strategy(self->block->graph->options.strategy);
    const tn_block_table *candidate = &self->block->tables[table];
    return (strategy && !strategy->build_index) || tn_keeps_unmatched_right_rows(candidate->type) ||
           candidate->rows.row_count >
               tn_max(MIN_BREAKER_RATIO * self->input_row_count, TN_MORSEL_ROWS);
}

/* Only the candidates of the best class are sampled, because any other may take quadratic time. */
typedef enum candidate_class {
    BLOCKED,
    CROSS_PRODUCT,
    NO_EQUALITY,
    BREAKER,
    EQUI_JOIN
} candidate_class;

static bool is_equality(const tn_term *term) {
    const tn_node *root = &term->nodes[term->root];
    return root->operation == TN_COMPARE && root->relation == TN_EQUAL && !root->negated;
}

static candidate_class classify_candidate(const order_search *self, size_t table) {
    const tn_block *block = self->block;
    tn_table_set own = tn_make_table_set(table);
    if (block->tables[table].prerequisites & ~self->joined) return BLOCKED;
    candidate_class class = CROSS_PRODUCT;
    for (const tn_join_term *term = block->terms; term < block->terms + block->term_count; term++) {
        if ((term->tables & ~self->joined) != own || !(term->term->tables & own) ||
            term->term->tables == own)
            continue;
        if (is_equality(term->term)) return is_breaker(self, table) ? BREAKER : EQUI_JOIN;
        class = NO_EQUALITY;
    }
    return class;
}

static tn_table_set find_candidates(const order_search *self, candidate_class *best_class) {
    tn_table_set candidates = 0;
    *best_class = CROSS_PRODUCT;
    for (tn_table_set rest = self->block->members & ~self->joined; rest; rest &= rest - 1) {
        candidate_class class = classify_candidate(self, tn_get_first_table(rest));
        if (class > *best_class) candidates = 0;
        if (class >= *best_class) candidates |= rest & -rest;
        *best_class = class > *best_class ? class : *best_class;
    }
    assert(candidates);
    return candidates;
}

/* A table's terms only grow as others are joined, so their count tells whether its index is valid.
 */
static tn_stage *get_stage(order_search *self, size_t table) {
    tn_term_list terms;
    tn_stage **stage = &self->candidates[table];
    if (!tn_list_join_terms(self->block, self->joined, table, &terms)) return nullptr;
    if (*stage && (*stage)->terms.count == terms.count) return *stage;
    tn_release_stage(*stage);
    return *stage = tn_create_stage(self->block, table, terms, is_breaker(self, table));
}

/* Returns a negative number if there is no estimate. */
static double sample_fanout(order_search *self, size_t table) {
    tn_job *job = self->block->job;
    tn_stage *stage = get_stage(self, table);
    if (!stage ||
        !tn_run_stage(job, stage, &self->sample, (tn_sink_options){.kind = TN_SINK_COUNT}, nullptr))
        return -1;
    return (double)job->report->result_rows / (double)self->sample.row_count;
}

/* Returns the first candidate, in the listed order, among those with the lowest fanout. */
static size_t choose_table(order_search *self, double *fanout) {
    candidate_class class;
    tn_table_set candidates = find_candidates(self, &class);
    size_t best = tn_get_first_table(candidates);
    *fanout = -1;
    if (class != EQUI_JOIN) self->sample.row_count = 0;
    for (; candidates && self->sample.row_count; candidates &= candidates - 1) {
        double candidate_fanout = sample_fanout(self, tn_get_first_table(candidates));
        if (*fanout >= 0 && candidate_fanout >= *fanout) continue;
        *fanout = candidate_fanout;
        best = tn_get_first_table(candidates);
    }
    return best;
}

/* Joins as many sampled rows as give about one batch, and samples the result. */
static bool advance_sample(order_search *self, tn_stage *stage, double fanout) {
    tn_job *job = self->block->job;
    if (fanout > 2) self->sample.row_count = (size_t)((double)self->sample.row_count / fanout) + 1;
    tn_row_set joined;
    return tn_store_stage_result(job, stage, &self->sample, UINT64_MAX, &joined) &&
           tn_sample_row_set(job, &joined, &self->sample);
}

bool tn_order_joins(const tn_block *block, tn_table_set joined, const tn_row_set *input,
                    tn_join_order *order) {
    order_search self = {block, joined, .input_row_count = input->row_count};
    order->stage_count = 0;
    tn_sample_row_set(block->job, input, &self.sample);
    while (block->members & ~self.joined && tn_is_job_ok(block->job)) {
        double *fanout = &order->fanouts[order->stage_count];
        size_t table = choose_table(&self, fanout);
        tn_stage *stage = tn_is_job_ok(block->job) ? get_stage(&self, table) : nullptr;
        if (!stage) break;
        order->stages[order->stage_count++] = stage;
        self.candidates[table] = nullptr;
        self.joined |= tn_make_table_set(table);
        if (self.sample.row_count && block->members & ~self.joined)
            advance_sample(&self, stage, *fanout);
    }
    for (size_t table = 0; table < TN_MAX_TABLES; table++) tn_release_stage(self.candidates[table]);
    return tn_is_job_ok(block->job);
}
