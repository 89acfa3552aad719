#include "graph/block.h"

#include "planner/planner.h"

static tn_table_set find_inner_tables(const tn_block *block) {
    tn_table_set inner = 0;
    for (tn_table_set rest = block->members; rest; rest &= rest - 1)
        if (block->tables[tn_get_first_table(rest)].type == TENON_JOIN_INNER) inner |= rest & -rest;
    return inner;
}

/* Returns the tables after whose joins `term` of the step that joins `table` is tested. */
static tn_table_set assign_term(tn_block *block, size_t table, const tn_term *term,
                                tn_table_set movable) {
    tn_table_set own = tn_make_table_set(table);
    if (movable & own && term->tables && !(term->tables & ~movable)) return term->tables;
    /* Any other term stays with its step. An inner step still need not wait for inner tables. */
    block->tables[table].prerequisites |=
        term->tables & ~own & (movable & own ? ~movable : UINT64_MAX);
    return term->tables | own;
}

/* Adds `term`, which is tested on `tables`, or what it implies, to the filters of `filterable`. */
static void add_filters(tn_block *block, const tn_term *term, tn_table_set tables,
                        tn_table_set filterable) {
    for (tn_table_set rest = tables & filterable; rest; rest &= rest - 1) {
        size_t table = tn_get_first_table(rest);
        const tn_term *filter =
            tables == tn_make_table_set(table) ? term : tn_find_implied_filter(block, term, table);
        tn_term_list *list = &block->tables[table].filters;
        if (filter) list->items[list->count++] = filter;
    }
}

bool tn_assign_terms(tn_block *block, bool keeps_order) {
    const tn_join_graph *graph = block->graph;
    block->tables = tn_allocate_zeroed(block->job, (graph->step_count + 1) * sizeof *block->tables);
    block->terms = tn_allocate_scratch(block->job, graph->term_count * sizeof *block->terms);
    const tn_term **filters = tn_allocate_scratch(
        block->job, (graph->step_count + 1) * graph->term_count * sizeof(tn_term *));
    if (!tn_is_job_ok(block->job)) return false;
    for (tn_table_set rest = block->members; rest; rest &= rest - 1) {
        size_t table = tn_get_first_table(rest);
        block->tables[table] =
            (tn_block_table){table ? graph->steps[table - 1].type : TENON_JOIN_INNER,
                             keeps_order ? block->members & (tn_make_table_set(table) - 1) : 0,
                             {filters + table * graph->term_count, 0},
                             tn_make_whole_row_set(graph, table)};
    }
    tn_table_set movable = keeps_order ? 0 : find_inner_tables(block);
    for (tn_table_set rest = block->members & ~tn_make_table_set(0); rest; rest &= rest - 1) {
        size_t table = tn_get_first_table(rest);
        tn_term_list terms = graph->steps[table - 1].terms;
        for (size_t i = 0; i < terms.count; i++) {
            tn_table_set tables = assign_term(block, table, terms.items[i], movable);
            if (keeps_order || __builtin_popcountll(tables) > 1)
                block->terms[block->term_count++] = (tn_join_term){terms.items[i], tables, table};
            /* Any other step may keep a row of an earlier table that fails its term. */
            tn_table_set filterable = movable >> table & 1 ? movable : tn_make_table_set(table);
            if (!keeps_order) add_filters(block, terms.items[i], tables, filterable);
        }
    }
    return tn_is_job_ok(block->job);
}

bool tn_list_join_terms(const tn_block *block, tn_table_set joined, size_t table,
                        tn_term_list *out) {
    *out =
        (tn_term_list){tn_allocate_scratch(block->job, block->term_count * sizeof(tn_term *)), 0};
    tn_table_set own = tn_make_table_set(table);
    for (const tn_join_term *term = block->terms;
         out->items && term < block->terms + block->term_count; term++)
        if ((term->tables & ~joined) == own) out->items[out->count++] = term->term;
    return out->items;
}

void tn_explain_terms(const tn_block *block, const char *heading, tn_term_list terms) {
    if (!block->explanation || terms.count == 0) return;
    tn_node *roots = tn_allocate_scratch(block->job, terms.count * sizeof *roots);
    uint32_t *indices = tn_allocate_scratch(block->job, terms.count * sizeof *indices);
    if (!roots || !indices) return;
    for (uint32_t i = 0; i < terms.count; i++)
        roots[indices[i] = i] = terms.items[i]->nodes[terms.items[i]->root];
    tn_write_terms(block->explanation, heading, roots, (tn_conjunction){indices, terms.count});
}
