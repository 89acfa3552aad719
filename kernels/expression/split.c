#include "expression/split.h"

/* An OR inside a branch is split only while the total number of joins stays within this limit. */
constexpr size_t MAX_NESTED_JOINS = 64;
/* Batches of pairs that are sampled to choose among several ORs. */
constexpr size_t SAMPLE_ROUNDS = 16;
/* Levels of nested ORs that are examined to see if a branch can be searched. */
constexpr unsigned MAX_NESTING = 3;

static bool list_operands(tn_job *job, tn_node *nodes, uint32_t root, tn_operation connective,
                          tn_conjunction prefix, tn_conjunction *out) {
    size_t capacity = prefix.count + root - nodes[root].first + 1;
    *out = (tn_conjunction){tn_allocate_scratch(job, capacity * sizeof *out->roots), 0};
    if (!out->roots) return false;
    tn_add_terms(out, prefix);
    return tn_flatten_chain(nodes, root, connective, out, capacity);
}

static tn_conjunction *get_term_class(const tn_node *nodes, const tn_node *term, tn_split *split) {
    if (term->sides != TN_BOTH_SIDES) return &split->filters[term->sides == 1U << TN_RIGHT];
    if (!tn_compares_sides(nodes, term)) return &split->residual_terms;
    if (term->relation != TN_EQUAL) return &split->inequalities;
    return term->negated ? &split->residual_terms : &split->equalities;
}

static bool classify_terms(tn_job *job, const tn_node *nodes, tn_conjunction terms,
                           bool adds_derived, tn_split *split) {
    size_t count = terms.count;
    for (size_t i = 0; adds_derived && i < terms.count; i++)
        for (uint32_t term = terms.roots[i]; (term = nodes[term].next_derived);) count++;
    uint32_t *storage = tn_allocate_scratch(job, 5 * count * sizeof *storage);
    if (!storage) return false;
    *split = (tn_split){.terms = terms};
    tn_conjunction *classes[] = {&split->equalities, &split->inequalities, &split->residual_terms,
                                 &split->filters[TN_LEFT], &split->filters[TN_RIGHT]};
    for (size_t i = 0; i < TN_COUNT_OF(classes); i++) classes[i]->roots = storage + i * count;
    for (size_t i = 0; i < terms.count; i++) {
        uint32_t term = terms.roots[i];
        do {
            tn_conjunction *class = get_term_class(nodes, &nodes[term], split);
            class->roots[class->count++] = term;
        } while (adds_derived && (term = nodes[term].next_derived));
    }
    return true;
}

static bool split_terms(tn_job *job, tn_node *nodes, uint32_t root, tn_conjunction shared,
                        tn_split *out) {
    tn_conjunction terms;
    return list_operands(job, nodes, root, TN_AND, shared, &terms) &&
           classify_terms(job, nodes, terms, true, out);
}

bool tn_split_condition(tn_job *job, tn_expression *expression, tn_split *split) {
    tn_conjunction terms = {};
    size_t count = expression->bound_count ? expression->bound_count : expression->node_count;
    if (count == 0) return classify_terms(job, expression->nodes, terms, true, split);
    return split_terms(job, expression->nodes, (uint32_t)count - 1, terms, split);
}

uint32_t tn_find_equivalent_term(const tn_node *nodes, uint32_t term) {
    do term = nodes[term].next_derived;
    while (term && !nodes[term].derivation->is_equivalent);
    return term;
}

/* One-sided branches come first, so that later branches skip their rows. Such a branch often guards
 * another against an overflow. */
static bool list_branches(tn_job *job, tn_node *nodes, uint32_t root, tn_branches *out) {
    tn_conjunction roots;
    tn_split classes;
    if (!list_operands(job, nodes, root, TN_OR, (tn_conjunction){}, &roots) ||
        !classify_terms(job, nodes, roots, false, &classes))
        return false;
    const tn_conjunction order[] = {classes.filters[TN_LEFT], classes.filters[TN_RIGHT],
                                    classes.equalities, classes.inequalities,
                                    classes.residual_terms};
    roots.count = 0;
    for (size_t i = 0; i < TN_COUNT_OF(order); i++) tn_add_terms(&roots, order[i]);
    *out = (tn_branches){roots.roots, roots.count,
                         .one_sided_counts = {order[0].count, order[1].count}};
    return true;
}

static tn_conjunction concatenate_terms(tn_job *job, tn_conjunction a, tn_conjunction b) {
    if (a.count == 0) return b;
    tn_conjunction result = {tn_allocate_scratch(job, (a.count + b.count) * sizeof *a.roots), 0};
    if (!result.roots) return b;
    tn_add_terms(&result, a);
    tn_add_terms(&result, b);
    return result;
}

bool tn_split_branch(tn_job *job, tn_node *nodes, const tn_branches *branches, size_t branch,
                     tn_split *out) {
    uint32_t *preceding = branches->roots;
    if (!split_terms(job, nodes, branches->roots[branch], branches->shared, out)) return false;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        size_t count = tn_min(branch, branches->one_sided_counts[side]);
        out->excluded_rows[side] = concatenate_terms(job, branches->parent->excluded_rows[side],
                                                     (tn_conjunction){preceding, count});
        preceding += count;
        branch -= count;
    }
    out->excluded_pairs = concatenate_terms(job, branches->parent->excluded_pairs,
                                            (tn_conjunction){preceding, branch});
    out->join_count = branches->join_count;
    return tn_is_job_ok(job);
}

/* The best access path that a branch's own terms allow, in ascending order of selectivity. */
typedef enum access_path { PATH_NESTED_LOOP, PATH_FILTER, PATH_RANGE, PATH_KEY } access_path;

static unsigned score_branches(tn_job *job, tn_node *nodes, const tn_branches *branches,
                               unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds the depth */
static access_path get_access_path(tn_job *job, tn_node *nodes, uint32_t branch, unsigned depth) {
    tn_split split;
    if (!split_terms(job, nodes, branch, (tn_conjunction){}, &split)) return PATH_NESTED_LOOP;
    if (split.equalities.count) return PATH_KEY;
    if (split.inequalities.count) return PATH_RANGE;
    for (size_t i = 0; depth < MAX_NESTING && i < split.residual_terms.count; i++) {
        uint32_t term = split.residual_terms.roots[i];
        tn_branches nested;
        if (nodes[term].operation == TN_OR && list_branches(job, nodes, term, &nested) &&
            score_branches(job, nodes, &nested, depth + 1))
            return PATH_FILTER;
    }
    return split.residual_terms.count ? PATH_NESTED_LOOP : PATH_FILTER;
}

/* Returns the sum of the worst and the best access path, or 0 if a branch needs a nested loop. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static unsigned score_branches(tn_job *job, tn_node *nodes, const tn_branches *branches,
                               unsigned depth) {
    size_t worst = PATH_KEY, best = PATH_NESTED_LOOP;
    for (size_t i = 0; i < branches->count; i++) {
        access_path path = get_access_path(job, nodes, branches->roots[i], depth);
        if (!path) return 0;
        worst = tn_min(worst, path);
        best = tn_max(best, path);
    }
    return (unsigned)(worst + best);
}

/* Counts the sampled pairs that satisfy `term`. Returns 0 if the join is too small to sample. */
static size_t count_sampled_matches(const tn_evaluation *evaluation, uint32_t term) {
    if (!tn_has_many_pairs(evaluation)) return 0;
    const tn_mask *masks = tn_sample_pairs(evaluation, (tn_conjunction){&term, 1}, SAMPLE_ROUNDS);
    size_t count =
        masks ? evaluation->job->simd->count_bits(masks, SAMPLE_ROUNDS * TN_BATCH_ROWS) : 0;
    tn_free((void *)masks);
    return count;
}

bool tn_find_branches(const tn_evaluation *evaluation, const tn_split *split, bool is_required,
                      tn_branches *out) {
    tn_job *job = evaluation->job;
    tn_node *nodes = evaluation->expression->nodes;
    uint32_t best_root = 0;
    size_t min_match_count = SIZE_MAX;
    unsigned max_score = 0;
    *out = (tn_branches){};
    for (size_t i = 0; i < split->residual_terms.count; i++) {
        uint32_t root = split->residual_terms.roots[i];
        tn_branches branches;
        if (nodes[root].operation != TN_OR ||
            (!is_required && tn_find_equivalent_term(nodes, root)))
            continue;
        if (!list_branches(job, nodes, root, &branches)) return false;
        if (split->join_count * branches.count > MAX_NESTED_JOINS) continue;
        unsigned score = score_branches(job, nodes, &branches, 1);
        if (score == 0) continue;
        size_t match_count =
            split->residual_terms.count > 1 ? count_sampled_matches(evaluation, root) : 0;
        if (match_count > min_match_count || (match_count == min_match_count && score <= max_score))
            continue;
        min_match_count = match_count;
        max_score = score;
        best_root = root;
        *out = branches;
    }
    out->parent = split;
    out->join_count = tn_max(split->join_count, 1) * out->count;
    if (out->count)
        out->shared.roots = tn_allocate_scratch(job, split->terms.count * sizeof best_root);
    for (size_t i = 0; out->shared.roots && i < split->terms.count; i++)
        if (split->terms.roots[i] != best_root)
            out->shared.roots[out->shared.count++] = split->terms.roots[i];
    return tn_is_job_ok(job);
}
