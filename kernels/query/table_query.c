#include "query/table_query.h"

#include "arrow/validate_data.h"
#include "executor/executor.h"
#include "expression/logical_types.h"
#include "query/arguments.h"
#include "query/semi_join.h"
#include "strategy/strategy.h"

bool tn_bind_query(tn_job *job, const tenon_table *const tables[2], const tenon_query *source,
                   tn_table_query *query) {
    *query = (tn_table_query){};
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (!tn_require_argument(job, tables[side], tn_get_side_name(side)) ||
            !tn_validate_row_count(job, side, tables[side]->row_count))
            return false;
    if (!tn_validate_options(job, &source->options)) return false;
    return tn_read_condition(job, tables, source, &query->expression) &&
           tn_bind_condition(job, tables, query);
}

bool tn_bind_condition(tn_job *job, const tenon_table *const tables[2], tn_table_query *query) {
    if (!tn_bind_expression(job, tables, &query->expression)) return false;
    return tn_derive_terms(job, &query->expression) &&
           tn_split_condition(job, &query->expression, &query->split) &&
           tn_evaluation_begin(&query->evaluation, job, &query->expression, tables);
}

/* A probe need not read a whole dictionary that `prepared` has validated, or that is mostly unused.
 */
static bool validate_column(const tn_evaluation *evaluation, const tn_evaluation *prepared,
                            tn_side side, size_t index) {
    const tenon_table *table = evaluation->tables[side];
    const tn_column *column = &table->columns[index];
    if (prepared && column->type.index_bytes) {
        const tenon_table *prototype = prepared->tables[side];
        tn_categories validated = tn_find_longest_categories(
            &prototype->columns[index], prototype->chunk_count, (tn_categories){});
        if (tn_has_only_dictionary(column, table->chunk_count, validated) ||
            (tn_has_sparse_dictionaries(table, column) && tn_are_used_entries_valid(table, column)))
            return true;
    }
    return tn_validate_values(evaluation->job, table, column);
}

static bool validate_columns(const tn_evaluation *evaluation, const tn_evaluation *prepared,
                             tn_side side) {
    tn_job *job = evaluation->job;
    const tenon_table *table = evaluation->tables[side];
    const tn_node *nodes = evaluation->expression->nodes;
    bool *is_validated = nullptr;
    for (size_t i = 0; i < evaluation->expression->node_count; i++) {
        if (nodes[i].operation != TN_COLUMN || nodes[i].column.side != side) continue;
        size_t index = nodes[i].column.index;
        if (!tn_has_indirect_buffers(table->columns[index].type)) continue;
        if (!is_validated) is_validated = tn_allocate_zeroed(job, table->column_count);
        if (!is_validated) return false;
        if (!is_validated[index] && !validate_column(evaluation, prepared, side, index))
            return false;
        is_validated[index] = true;
    }
    return true;
}

bool tn_validate_condition_columns(const tn_evaluation *evaluation, tn_side side) {
    return validate_columns(evaluation, nullptr, side);
}

static void count_valid_rows(tn_join_request *request, tn_side side) {
    const tn_key_column *keys = request->keys[side];
    request->valid_row_counts[side] = tn_count_valid(request->job, keys->validity, keys->row_count);
}

static bool filter_side(tn_table_query *query, tn_join_request *request, tn_side side) {
    if (!tn_filter_side(&query->evaluation, &query->encoding, side, &query->keys[side]))
        return false;
    count_valid_rows(request, side);
    return tn_is_job_ok(request->job);
}

static bool filter_sides(tn_table_query *query, tn_join_request *request) {
    if (request->is_prepared) {
        tn_side build_side = tn_get_cheaper_side(request);
        /* The probe side has no keys yet, so none may be sampled. */
        query->keys[tn_get_opposite_side(build_side)].row_count = 0;
        return filter_side(query, request, build_side);
    }
    /* The smaller side comes first: if none of its rows passes, the other need not be read. */
    const size_t *row_counts = request->valid_row_counts;
    tn_side smaller = row_counts[TN_LEFT] < row_counts[TN_RIGHT] ? TN_LEFT : TN_RIGHT;
    if (!filter_side(query, request, smaller)) return false;
    if (row_counts[smaller] > 0 && !filter_side(query, request, tn_get_opposite_side(smaller)))
        return false;
    request->has_empty_side = row_counts[TN_LEFT] == 0 || row_counts[TN_RIGHT] == 0;
    return true;
}

/* The cheaper side's keys define the encoding, whichever side the plan builds. */
static bool encode_sides(tn_table_query *query, tn_join_request *request) {
    tn_side side = tn_get_cheaper_side(request), other_side = tn_get_opposite_side(side);
    if (!tn_encode_side(&query->evaluation, &query->encoding, side, true, &query->keys[side]))
        return false;
    if (request->is_prepared
            ? !tn_intern_probe_dictionaries(&query->evaluation, &query->encoding, other_side)
            : !tn_encode_side(&query->evaluation, &query->encoding, other_side, false,
                              &query->keys[other_side]))
        return false;
    /* Packing and interning clear the validity bit of rows that cannot match, so count again. */
    if (query->encoding.kind > TN_KEYS_IN_PLACE) {
        count_valid_rows(request, side);
        count_valid_rows(request, other_side);
    }
    return tn_is_job_ok(request->job);
}

/* `request` has the fields that differ between a join, a prepared join and a branch. */
static bool encode_and_plan(tn_table_query *query, tn_join_request request) {
    const tn_strategy *strategy = tn_get_strategy(request.query->options.strategy);
    request.job = query->evaluation.job;
    request.evaluation = &query->evaluation;
    request.split = &query->split;
    request.has_equality = query->split.equalities.count > 0;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        request.keys[side] = &query->keys[side];
        request.valid_row_counts[side] = query->keys[side].row_count =
            query->evaluation.tables[side]->row_count;
    }
    bool is_small_branch =
        query->split.join_count && !request.is_prepared && !tn_has_many_pairs(&query->evaluation);
    bool requires_branches = strategy && strategy->requirement == TN_REQUIRES_DISJUNCTION;
    if (!is_small_branch &&
        !tn_find_branches(&query->evaluation, &query->split, requires_branches, &request.branches))
        return false;
    /* Encoding may use a hash table, which would make a requested nested loop a hash join. */
    bool encodes_keys = !strategy || !strategy->evaluates_condition;
    query->encoding = tn_begin_encoding(&query->evaluation, &query->split, encodes_keys);
    request.equality_keys = query->encoding.keys;
    if (!tn_validate_strategy(&request) || !filter_sides(query, &request)) return false;
    if (request.has_empty_side)
        query->encoding.kind = TN_NO_KEYS;
    else if (!encode_sides(query, &request))
        return false;
    tn_deduplicate_right_side(&request, &query->keys[TN_RIGHT]);
    return tn_plan_join(&request, &query->plan);
}

bool tn_plan_query(tn_table_query *query, const tenon_query *source,
                   const tn_selection *selection) {
    tn_join_request request = {.query = source, .result_row_bytes = query->result_row_bytes};
    for (size_t i = 0; selection && i < selection->column_count; i++)
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            request.is_gathered[side] |= selection->columns[i].from[side] != nullptr;
    return encode_and_plan(query, request);
}

bool tn_prepare_query(tn_table_query *query, const tenon_query *source) {
    if (!encode_and_plan(query, (tn_join_request){.query = source, .is_prepared = true}))
        return false;
    tn_join_state join = tn_make_join_state(query, (tn_sink_options){});
    query->index = tn_get_strategy(query->plan.strategy)->build_index(&join);
    return query->index;
}

/* Copies a prepared query, and encodes the probe side of `evaluation`. */
static bool instantiate_query(const tn_table_query *prepared, const tn_evaluation *evaluation,
                              tn_table_query *query) {
    *query = *prepared;
    query->evaluation = *evaluation;
    tn_side side = query->plan.probe_side;
    return tn_filter_side(&query->evaluation, &query->encoding, side, &query->keys[side]) &&
           tn_encode_side(&query->evaluation, &query->encoding, side, false, &query->keys[side]);
}

bool tn_instantiate_probe(tn_job *job, const tn_table_query *prepared, const tenon_table *table,
                          tn_table_query *query) {
    const tenon_table *tables[] = {prepared->evaluation.tables[TN_LEFT],
                                   prepared->evaluation.tables[TN_RIGHT]};
    tables[prepared->plan.probe_side] = table;
    tn_evaluation evaluation;
    return tn_check_logical_types(job, tables, prepared->evaluation.tables,
                                  &prepared->expression) &&
           tn_evaluation_begin(&evaluation, job, &prepared->expression, tables) &&
           validate_columns(&evaluation, &prepared->evaluation, prepared->plan.probe_side) &&
           instantiate_query(prepared, &evaluation, query);
}

/* The index of a prepared OR: one prepared query for each branch. */
typedef struct prepared_branches {
    tn_index base;
    tn_table_query queries[];
} prepared_branches;

/* tn_bind_query for one branch. Sets `source` to an inner join or, for a semi or anti join, to a
 * semi join. */
static bool bind_branch(const tn_join_state *join, size_t branch, tenon_query *source,
                        tn_table_query *query) {
    const tn_join_plan *plan = join->plan;
    *source = (tenon_query){.predicate = plan->predicate,
                            .predicate_state = plan->predicate_state,
                            .options = plan->options};
    source->options.type = plan->semantics.emits_pairs ? TENON_JOIN_INNER : TENON_JOIN_LEFT_SEMI;
    source->options.strategy = TENON_STRATEGY_AUTO;
    *query = (tn_table_query){};
    return tn_split_branch(join->job, join->evaluation->expression->nodes, &plan->branches, branch,
                           &query->split) &&
           tn_evaluation_nest(&query->evaluation, join->evaluation);
}

static const tn_index *prepare_branches(const tn_join_state *join) {
    size_t branch_count = join->plan->branches.count;
    prepared_branches *self =
        tn_allocate_zeroed(join->job, sizeof *self + branch_count * sizeof *self->queries);
    if (!self) return nullptr;
    /* The branches then share these evaluators, each of which is sized for the whole condition. */
    for (unsigned i = 0; i < join->job->thread_count; i++)
        tn_get_evaluator(join->evaluation, &join->job->workers[i]);
    tenon_query source;
    for (size_t i = 0; i < branch_count; i++)
        if (!bind_branch(join, i, &source, &self->queries[i]) ||
            !tn_prepare_query(&self->queries[i], &source))
            return nullptr;
    return &self->base;
}

static bool plan_branch(const tn_join_state *join, size_t branch, tn_table_query *query) {
    const prepared_branches *prepared = (const prepared_branches *)join->prepared_index;
    if (prepared) return instantiate_query(&prepared->queries[branch], join->evaluation, query);
    tenon_query source;
    return bind_branch(join, branch, &source, query) && tn_plan_query(query, &source, nullptr);
}

static bool run_branch(const tn_join_state *join, size_t branch, tn_sink_options sink_options) {
    void *first_scratch = tn_allocate_scratch(join->job, 0);
    tn_table_query query;
    if (!first_scratch || !plan_branch(join, branch, &query)) return false;
    tn_join_state branch_join = tn_make_join_state(&query, sink_options);
    tn_execute_join(&branch_join, nullptr);
    tn_free_scratch_since(first_scratch);
    return tn_is_job_ok(join->job);
}

tn_join_state tn_make_join_state(const tn_table_query *query, tn_sink_options sink_options) {
    static const tn_branch_runner branch_runner = {prepare_branches, run_branch};
    return (tn_join_state){.job = query->evaluation.job,
                           .plan = &query->plan,
                           .keys = {&query->keys[TN_LEFT], &query->keys[TN_RIGHT]},
                           .evaluation = &query->evaluation,
                           .prepared_index = query->index,
                           .branch_runner = &branch_runner,
                           .sink_options = sink_options};
}
