/* Describes a plan in words. */
#include "planner/planner.h"
#include "strategy/strategy.h"

static constexpr size_t MAX_LISTED_TERMS = 8;

void tn_write_terms(tn_string_writer *writer, const char *heading, const tn_node *nodes,
                    tn_conjunction terms) {
    if (terms.count == 0) return;
    tn_append_format(writer, "%s: ", heading);
    for (size_t i = 0; i < tn_min(terms.count, MAX_LISTED_TERMS); i++) {
        const tn_node *term = &nodes[terms.roots[i]];
        /* Both halves of a BETWEEN start at the same byte, and the second one's source is whole. */
        if (i + 1 < terms.count && nodes[terms.roots[i + 1]].source.bytes == term->source.bytes)
            continue;
        tn_append_format(writer, "%s%.*s%s", term->source_is_negated ? "NOT " : "", TN_SOURCE(term),
                         i + 1 < terms.count ? "; " : "");
    }
    if (terms.count > MAX_LISTED_TERMS)
        tn_append_format(writer, "and %zu more", terms.count - MAX_LISTED_TERMS);
    tn_append_format(writer, "\n");
}

static void write_encoding(tn_string_writer *writer, const tn_encoding *encoding) {
    static const char *const descriptions[] = {
        [TN_KEYS_IN_PLACE] = "read in place",
        [TN_KEYS_PACKED] = "packed as offsets within their ranges",
        [TN_KEYS_INTERNED] = "interned through a hash set",
    };
    if (encoding->kind != TN_NO_KEYS)
        tn_append_format(writer, "key encoding: %s, in %zu bits\n", descriptions[encoding->kind],
                         8 * encoding->code_bytes);
}

static void write_bounds(tn_string_writer *writer, const tn_node *nodes, const tn_bounds *bounds,
                         tn_conjunction inequalities) {
    tn_conjunction terms = {(uint32_t[3]){}, 0};
    for (size_t i = 0; i < inequalities.count; i++)
        if (tn_bounds_cover_term(bounds, inequalities.roots[i]))
            terms.roots[terms.count++] = inequalities.roots[i];
    tn_write_terms(writer, "ranges", nodes, terms);
    if (terms.count > 0)
        tn_append_format(writer, "sorted by: %.*s\n",
                         TN_SOURCE(&nodes[bounds->sorted[0].build_operand]));
}

const char *tn_explain(const tn_join_plan *plan, const tn_evaluation *evaluation,
                       const tn_encoding *encoding) {
    tenon_context *context = evaluation->job->context;
    tn_string_writer writer = {context->explanation, sizeof context->explanation};
    const tn_strategy *strategy = tn_get_strategy(plan->strategy);
    const tn_node *nodes = evaluation->expression->nodes;
    tn_append_format(&writer, "join: %s, of %zu left rows and %zu right rows\n",
                     tenon_name(TENON_NAMES_JOIN_TYPE, (int)plan->options.type),
                     evaluation->tables[TN_LEFT]->row_count,
                     evaluation->tables[TN_RIGHT]->row_count);
    tn_append_format(&writer, "strategy: %s, because %s\n", strategy->name, plan->strategy_reason);
    tn_append_format(&writer, "build side: %s, because %s\n", tn_get_side_name(plan->build_side),
                     plan->build_side_reason);
    if (plan->memory.key_range_count)
        tn_append_format(&writer, "memory limit: %zu key range%s, probed in chunks of %zu rows\n",
                         plan->memory.key_range_count, plan->memory.key_range_count > 1 ? "s" : "",
                         plan->memory.max_chunk_rows);
    tn_write_terms(&writer, "left filter", nodes, encoding->split->filters[TN_LEFT]);
    tn_write_terms(&writer, "right filter", nodes, encoding->split->filters[TN_RIGHT]);
    tn_write_terms(&writer, "equality keys", nodes, plan->equality_keys);
    write_encoding(&writer, encoding);
    write_bounds(&writer, nodes, &plan->bounds, encoding->split->inequalities);
    tn_write_terms(&writer, "tested on every pair", nodes, plan->nested_loop_predicate);
    if (strategy->requirement == TN_REQUIRES_DISJUNCTION)
        tn_write_terms(&writer, "branches", nodes,
                       (tn_conjunction){plan->branches.roots, plan->branches.count});
    else
        tn_write_terms(&writer, "residual", nodes, plan->residual);
    if (plan->predicate)
        tn_append_format(&writer, "predicate: the caller's, on the remaining pairs\n");
    return context->explanation;
}
