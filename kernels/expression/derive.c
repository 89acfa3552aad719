/* The derivation rules for AND and OR. linear.c has those for arithmetic. */
#include "expression/derive.h"

/* No term is derived from a longer chain of ANDs or ORs. */
constexpr size_t MAX_OPERANDS = 64;
/* Bounds are derived only from ORs with at most this many two-sided branches. */
constexpr size_t MAX_BOUNDED_BRANCHES = 8;
/* Limits memory: every thread allocates one vector for each node. */
constexpr size_t MAX_DERIVED_NODES = 4096;

/* A comparison between the sides, as the set of orders of (left, right) that it accepts. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ANY_ORDER = 7 };

static unsigned get_accepted_orders(const tn_node *nodes, uint32_t term) {
    const tn_node *node = &nodes[term];
    bool is_flipped = tn_get_side_operand(nodes, term, TN_LEFT) != node->operands[0];
    tn_relation relation = is_flipped ? tn_mirror_relation(node->relation) : node->relation;
    unsigned orders = relation == TN_EQUAL ? EQUAL : relation == TN_LESS ? LESS : GREATER;
    return node->negated ? ANY_ORDER ^ orders : orders;
}

/* Returns the comparison of the operands of `term` that accepts exactly `orders`. */
static tn_node make_comparison(const tn_node *nodes, uint32_t term, unsigned orders) {
    tn_node node = nodes[term];
    node.operands[0] = tn_get_side_operand(nodes, term, TN_LEFT);
    node.operands[1] = tn_get_side_operand(nodes, term, TN_RIGHT);
    node.negated = orders & (orders - 1);
    if (node.negated) orders ^= ANY_ORDER;
    node.relation = orders == EQUAL ? TN_EQUAL : orders == LESS ? TN_LESS : TN_GREATER;
    return node;
}

static bool is_searchable(const tn_node *nodes, uint32_t term) {
    const tn_node *node = &nodes[term];
    return tn_compares_sides(nodes, node) && !(node->relation == TN_EQUAL && node->negated) &&
           !nodes[node->operands[0]].always_null && !nodes[node->operands[1]].always_null;
}

static bool have_same_operands(const tn_node *nodes, uint32_t a, uint32_t b) {
    if (!is_searchable(nodes, a) || !is_searchable(nodes, b)) return false;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        if (!tn_is_same_operand(nodes, tn_get_side_operand(nodes, a, side),
                                tn_get_side_operand(nodes, b, side)))
            return false;
    return nodes[a].null_safe == nodes[b].null_safe;
}

/* `a <= b AND a >= b` implies `a = b`. */
static void derive_from_conjunction(tn_job *job, tn_expression *expression, uint32_t root) {
    tn_conjunction terms = {(uint32_t[MAX_OPERANDS]){}, 0};
    if (!tn_flatten_chain(expression->nodes, root, TN_AND, &terms, MAX_OPERANDS)) return;
    for (const uint32_t *a = terms.roots, *end = a + terms.count; a < end; a++) {
        const tn_node *nodes = expression->nodes;
        if (!is_searchable(nodes, *a) || get_accepted_orders(nodes, *a) != (LESS | EQUAL)) continue;
        if (nodes[nodes[*a].operands[0]].decoding == TN_DECODE_RANK) continue; /* never a key */
        const uint32_t *b = terms.roots;
        while (b < end && !(have_same_operands(nodes, *a, *b) &&
                            get_accepted_orders(nodes, *b) == (GREATER | EQUAL)))
            b++;
        if (b < end)
            tn_append_derived_term(job, expression, *a, make_comparison(nodes, *a, EQUAL),
                                   (tn_derivation){.origin = root, .sampled_term = root});
    }
}

typedef struct disjunction {
    tn_job *job;
    tn_expression *expression;
    uint32_t root;
    tn_conjunction one_sided[2], two_sided; /* the branches, by the sides they read */
} disjunction;

/* Derives a term of the OR from `comparison`, which each two-sided branch implies. The one-sided
 * branches make it unbounded for their rows, which only a range search supports. */
static void derive_from_branches(const disjunction *self, tn_node comparison, uint32_t sampled_term,
                                 bool is_equivalent) {
    bool has_one_sided = self->one_sided[TN_LEFT].count || self->one_sided[TN_RIGHT].count;
    if (has_one_sided && (comparison.relation == TN_EQUAL || tn_accepts_nulls(&comparison))) return;
    tn_derivation derivation = comparison.derivation ? *comparison.derivation : (tn_derivation){};
    derivation.origin = self->root;
    derivation.sampled_term = is_equivalent ? self->root : sampled_term;
    derivation.is_equivalent = is_equivalent;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        tn_conjunction *copy = &derivation.unbounded_if[side], branches = self->one_sided[side];
        if (branches.count == 0) continue;
        copy->roots = tn_allocate_scratch(self->job, branches.count * sizeof *copy->roots);
        if (!copy->roots) return;
        tn_add_terms(copy, branches);
    }
    tn_append_derived_term(self->job, self->expression, self->root, comparison, derivation);
}

static bool contains_term(tn_node *nodes, uint32_t branch, uint32_t term) {
    tn_conjunction terms = {(uint32_t[MAX_OPERANDS]){}, 0};
    tn_flatten_chain(nodes, branch, TN_AND, &terms, MAX_OPERANDS); /* a partial list is safe */
    for (const uint32_t *other = terms.roots; other < terms.roots + terms.count; other++)
        if (have_same_operands(nodes, term, *other)
                ? !(get_accepted_orders(nodes, *other) & ~get_accepted_orders(nodes, term))
                : tn_is_same_value(nodes, term, *other))
            return true;
    return false;
}

/* `(x AND y) OR (x AND z)` implies `x`, and what is derived from `x`. */
static void derive_common_factors(const disjunction *self) {
    tn_expression *expression = self->expression;
    const tn_conjunction *branches = &self->two_sided;
    tn_conjunction terms = {(uint32_t[MAX_OPERANDS]){}, 0};
    if (!tn_flatten_chain(expression->nodes, branches->roots[0], TN_AND, &terms, MAX_OPERANDS))
        return;
    bool is_only_term = branches->count == 1 && terms.count == 1;
    for (const uint32_t *term = terms.roots; term < terms.roots + terms.count; term++) {
        size_t branch = 1;
        while (branch < branches->count &&
               contains_term(expression->nodes, branches->roots[branch], *term))
            branch++;
        if (branch < branches->count) continue;
        if (is_searchable(expression->nodes, *term))
            derive_from_branches(self, expression->nodes[*term], *term, is_only_term);
        for (uint32_t index = *term; (index = expression->nodes[index].next_derived);) {
            const tn_derivation *derivation = expression->nodes[index].derivation;
            if (derivation->origin == *term)
                derive_from_branches(self, expression->nodes[index], derivation->sampled_term,
                                     is_only_term && derivation->is_equivalent);
        }
    }
}

/* Whether a term of `branch` implies the non-strict form of `inequality`. Sets `uses_offset` if
 * that term has other operands. */
static bool implies_bound(tn_node *nodes, uint32_t branch, uint32_t inequality, bool *uses_offset) {
    tn_conjunction terms = {(uint32_t[MAX_OPERANDS]){}, 0};
    tn_flatten_chain(nodes, branch, TN_AND, &terms, MAX_OPERANDS); /* a partial list is safe */
    for (const uint32_t *term = terms.roots; term < terms.roots + terms.count; term++) {
        if (*term == inequality) return true;
        if (have_same_operands(nodes, inequality, *term)) {
            unsigned bound_orders = get_accepted_orders(nodes, inequality) | EQUAL;
            if (!(get_accepted_orders(nodes, *term) & ~bound_orders)) return true;
        } else if (tn_implies_inequality(nodes, *term, inequality, false)) {
            *uses_offset = true;
            return true;
        }
    }
    return false;
}

/* Derives the non-strict form of `inequality` if every branch implies it, as both branches of
 * `a > b OR (a = b AND x)` imply `a >= b`. Skips a common factor, which is derived as it is. */
static void derive_common_bound(const disjunction *self, uint32_t inequality) {
    tn_expression *expression = self->expression;
    bool is_common_factor = true, uses_offset = false;
    for (size_t i = 0; i < self->two_sided.count; i++) {
        uint32_t branch = self->two_sided.roots[i];
        if (!implies_bound(expression->nodes, branch, inequality, &uses_offset)) return;
        is_common_factor &= contains_term(expression->nodes, branch, inequality);
    }
    if (is_common_factor) return;
    uint32_t term = inequality;
    do {
        const tn_node *nodes = expression->nodes;
        const tn_derivation *source = nodes[term].derivation;
        if (!is_searchable(nodes, term) || (source && source->origin != inequality)) continue;
        /* Where only this bound overflows, another branch may still be true. */
        tn_derivation derivation = {.overflow_is_unbounded =
                                        uses_offset || (source && source->overflow_is_unbounded)};
        tn_node bound = make_comparison(nodes, term, get_accepted_orders(nodes, term) | EQUAL);
        bound.derivation = &derivation;
        derive_from_branches(self, bound, inequality, false);
    } while ((term = expression->nodes[term].next_derived));
}

static void derive_common_bounds(const disjunction *self) {
    for (size_t i = 0; i < self->two_sided.count; i++) {
        tn_conjunction terms = {(uint32_t[MAX_OPERANDS]){}, 0};
        tn_flatten_chain(self->expression->nodes, self->two_sided.roots[i], TN_AND, &terms,
                         MAX_OPERANDS);
        for (const uint32_t *term = terms.roots; term < terms.roots + terms.count; term++) {
            const tn_node *node = &self->expression->nodes[*term];
            if (node->operation == TN_COMPARE && node->relation != TN_EQUAL &&
                node->sides == TN_BOTH_SIDES)
                derive_common_bound(self, *term);
        }
    }
}

/* Whether `branch` is `a IS NULL AND b IS NULL`, for the `equality` `a = b`. */
static bool tests_both_for_null(const tn_node *nodes, uint32_t branch, uint32_t equality) {
    if (nodes[branch].operation != TN_AND || !is_searchable(nodes, equality) ||
        nodes[equality].relation != TN_EQUAL)
        return false;
    for (int i = 0; i < 2; i++) {
        const tn_node *test = &nodes[nodes[branch].operands[i]];
        uint32_t operand = tn_get_side_operand(nodes, equality, tn_get_node_side(test));
        if (test->operation != TN_IS_NULL || test->negated ||
            !tn_is_same_value(nodes, test->operands[0], operand))
            return false;
    }
    return true;
}

/* `a < b OR a = b` is `a <= b`, and `a = b OR (a IS NULL AND b IS NULL)` is `a <=> b`. */
static bool merge_branches(const disjunction *self, uint32_t a, uint32_t b) {
    const tn_node *nodes = self->expression->nodes;
    tn_node merged = nodes[a];
    if (tests_both_for_null(nodes, b, a)) {
        merged.null_safe = true;
    } else if (have_same_operands(nodes, a, b)) {
        unsigned orders = get_accepted_orders(nodes, a) | get_accepted_orders(nodes, b);
        if (orders & LESS && orders & GREATER) return false;
        merged = make_comparison(nodes, a, orders);
    } else {
        return false;
    }
    derive_from_branches(self, merged, self->root, true);
    return true;
}

static void derive_from_disjunction(tn_job *job, tn_expression *expression, uint32_t root) {
    uint32_t lists[4][MAX_OPERANDS];
    tn_conjunction branches = {lists[0], 0};
    disjunction self = {job, expression, root, {{lists[1], 0}, {lists[2], 0}}, {lists[3], 0}};
    if (!tn_flatten_chain(expression->nodes, root, TN_OR, &branches, MAX_OPERANDS)) return;
    for (size_t i = 0; i < branches.count; i++) {
        unsigned sides = expression->nodes[branches.roots[i]].sides;
        tn_conjunction *list =
            sides == TN_BOTH_SIDES ? &self.two_sided : &self.one_sided[sides == 1U << TN_RIGHT];
        list->roots[list->count++] = branches.roots[i];
    }
    const uint32_t *roots = self.two_sided.roots;
    if (self.two_sided.count == 2 &&
        (merge_branches(&self, roots[0], roots[1]) || merge_branches(&self, roots[1], roots[0])))
        return;
    if (self.two_sided.count > 0) derive_common_factors(&self);
    if (self.two_sided.count <= MAX_BOUNDED_BRANCHES) derive_common_bounds(&self);
}

static void derive_from_term(tn_job *job, tn_expression *expression, uint32_t index) {
    const tn_node *node = &expression->nodes[index];
    if (node->sides != TN_BOTH_SIDES ||
        expression->node_count - expression->bound_count > MAX_DERIVED_NODES)
        return;
    if (node->operation == TN_AND)
        derive_from_conjunction(job, expression, index);
    else if (node->operation == TN_OR)
        derive_from_disjunction(job, expression, index);
    else if (node->operation == TN_COMPARE && !tn_compares_sides(expression->nodes, node))
        tn_separate_sides(job, expression, index);
}

/* Simplifies an equality between a two-sided operand and a literal, where null counts as false:
 * `x <=> 0` becomes `x = 0`, `p = TRUE` becomes `p`, and `p = FALSE` becomes `NOT p`. Returns true
 * if `p` replaced the node, in which case an unused literal replaces `p`. */
static bool simplify_equality(tn_node *nodes, tn_node *node) {
    if (node->operation != TN_COMPARE || node->relation != TN_EQUAL ||
        node->sides != TN_BOTH_SIDES || (node->null_safe && node->negated))
        return false;
    bool literal_is_first = nodes[node->operands[0]].operation == TN_LITERAL;
    const tn_node *literal = &nodes[node->operands[!literal_is_first]];
    uint32_t operand = node->operands[literal_is_first];
    if (literal->operation != TN_LITERAL || literal->always_null) return false;
    node->null_safe = false;
    if (nodes[operand].type.category != TN_CATEGORY_BOOLEAN || nodes[operand].always_null)
        return false;
    tn_node predicate = nodes[operand];
    predicate.first = node->first;
    predicate.target_type = TN_BOOLEAN;
    bool literal_is_true = (literal->literal.exact != 0) != literal->negated;
    if (literal_is_true == node->negated) tn_negate_node(&predicate);
    *node = predicate;
    nodes[operand] = *literal;
    nodes[operand].first = operand;
    return true;
}

/* Visits the nodes that have only ANDs and ORs above them. */
static void simplify_terms(tn_node *nodes, uint32_t node_count) {
    for (uint32_t index = node_count; index-- > 0;) {
        while (simplify_equality(nodes, &nodes[index])) continue;
        tn_push_negation_down(nodes, &nodes[index]);
        if (nodes[index].operation < TN_AND) index = nodes[index].first;
    }
}

/* A chain of ANDs or of ORs is processed once, at its root, after all of its operands. */
bool tn_derive_terms(tn_job *job, tn_expression *expression) {
    uint32_t count = (uint32_t)expression->node_count;
    simplify_terms(expression->nodes, count);
    for (uint32_t index = count; index-- > 0;)
        tn_push_negation_down(expression->nodes, &expression->nodes[index]);
    for (uint32_t index = 0; index < count; index++) {
        tn_operation operation = expression->nodes[index].operation;
        for (int i = 0; i < 2 && operation >= TN_AND; i++) {
            uint32_t operand = expression->nodes[index].operands[i];
            if (expression->nodes[operand].operation != operation)
                derive_from_term(job, expression, operand);
        }
    }
    if (count > 0) derive_from_term(job, expression, count - 1);
    return tn_is_job_ok(job);
}
