/* Evaluates nodes in postfix order, one vector each. Constants are evaluated only once. */
#include "expression/evaluate.h"

static uint64_t broadcast_bit(const tn_mask *mask, size_t lane) {
    return -(uint64_t)tn_test_bit(mask, lane);
}

static void broadcast_validity(const tn_vector *input, size_t lane, tn_vector *out) {
    tn_set_all_valid(out);
    if (input->all_valid || tn_test_bit(&input->valid, lane)) return;
    out->all_valid = false;
    out->valid = (tn_mask){};
    memset(&out->overflowed, (int)broadcast_bit(&input->overflowed, lane), sizeof out->overflowed);
}

static void broadcast_value(const tn_vector *input, size_t lane, tn_physical_type type,
                            size_t count, tn_vector *out) {
    if (type == TN_BOOLEAN)
        memset(&out->booleans, (int)broadcast_bit(&input->booleans, lane), sizeof out->booleans);
    else if (tn_get_value_bytes(type) == 16)
        for (size_t i = 0; i < count; i++) out->int128s[i] = input->int128s[lane];
    else
        for (size_t i = 0; i < count; i++) out->int64s[i] = input->int64s[lane];
}

static bool is_broadcast(const tn_evaluator *self, uint32_t node) {
    return self->broadcast_sides && self->nodes[node].sides == self->broadcast_sides;
}

/* Returns an operand's vector, with one lane broadcast in tn_test_row(). Comparisons of codes read
 * that lane directly, so only its validity is broadcast. */
static const tn_vector *get_operand(tn_evaluator *self, const tn_node *node, int position,
                                    size_t count) {
    uint32_t index = node->operands[position];
    const tn_vector *vector = &self->vectors[index];
    if (!is_broadcast(self, index)) return vector;
    tn_physical_type type = self->nodes[index].target_type;
    broadcast_validity(vector, self->broadcast_lane, &self->broadcasts[position]);
    if (node->operation != TN_COMPARE || !tn_is_code(type))
        broadcast_value(vector, self->broadcast_lane, type, count, &self->broadcasts[position]);
    return &self->broadcasts[position];
}

static void intersect_validity(const tn_vector *a, const tn_vector *b, tn_vector *out) {
    tn_set_all_valid(out);
    if (a->all_valid && b->all_valid) return;
    out->all_valid = false;
    for (size_t w = 0; w < TN_MASK_WORDS; w++) {
        out->valid.words[w] = a->valid.words[w] & b->valid.words[w];
        out->overflowed.words[w] = a->overflowed.words[w] | b->overflowed.words[w];
    }
}

static void compare_codes(const tn_evaluator *self, const tn_node *node, size_t count,
                          tn_mask *out) {
    size_t value_bytes = tn_get_value_bytes(self->nodes[node->operands[0]].target_type);
    bool swapped = is_broadcast(self, node->operands[0]);
    uint32_t first = node->operands[swapped], second = node->operands[!swapped];
    tn_relation relation = swapped ? tn_mirror_relation(node->relation) : node->relation;
    const tn_condition_loops *loops = &self->worker->job->simd->condition;
    if (is_broadcast(self, second))
        loops->compare_with(&self->vectors[first],
                            tn_load_code(&self->vectors[second], self->broadcast_lane, value_bytes),
                            count, relation, out->words, value_bytes);
    else
        loops->compare(&self->vectors[first], &self->vectors[second], count, relation, out->words,
                       value_bytes);
}

static void compare_scalar(tn_relation relation, tn_physical_type type, const tn_vector *a,
                           const tn_vector *b, size_t count, tn_mask *out) {
    *out = (tn_mask){};
    for (size_t i = 0; i < count; i++) {
        bool result =
            type == TN_INT128
                ? tn_test_order((a->int128s[i] > b->int128s[i]) - (a->int128s[i] < b->int128s[i]),
                                relation)
                : tn_test_strings(a->strings[i], b->strings[i], relation);
        out->words[i / 64] |= (uint64_t)result << i % 64;
    }
}

static void evaluate_comparison(tn_evaluator *self, const tn_node *node, const tn_vector *a,
                                const tn_vector *b, size_t count, tn_vector *out) {
    tn_physical_type type = self->nodes[node->operands[0]].target_type;
    if (tn_is_code(type))
        compare_codes(self, node, count, &out->booleans);
    else
        compare_scalar(node->relation, type, a, b, count, &out->booleans);
    intersect_validity(a, b, out);
    for (size_t w = 0; !out->all_valid && w < TN_MASK_WORDS; w++) {
        out->booleans.words[w] &= out->valid.words[w];
        if (!node->null_safe) continue;
        out->booleans.words[w] |= tn_get_null_lanes(a, w) & tn_get_null_lanes(b, w);
        out->valid.words[w] = ~out->overflowed.words[w];
    }
}

/* Kleene AND and OR: an operand that determines the result makes the lane valid. */
static void evaluate_connective(bool is_and, const tn_vector *a, const tn_vector *b,
                                tn_vector *restrict out) {
    for (size_t w = 0; w < TN_MASK_WORDS; w++)
        out->booleans.words[w] = is_and ? a->booleans.words[w] & b->booleans.words[w]
                                        : a->booleans.words[w] | b->booleans.words[w];
    intersect_validity(a, b, out);
    for (size_t w = 0; !out->all_valid && w < TN_MASK_WORDS; w++) {
        uint64_t a_false = a->valid.words[w] & ~a->booleans.words[w];
        uint64_t b_false = b->valid.words[w] & ~b->booleans.words[w];
        out->valid.words[w] |= is_and ? a_false | b_false : out->booleans.words[w];
        out->overflowed.words[w] &= ~out->valid.words[w];
    }
}

static void evaluate_is_null(const tn_vector *input, tn_vector *out) {
    out->all_valid = input->all_valid;
    for (size_t w = 0; w < TN_MASK_WORDS; w++) {
        out->booleans.words[w] = tn_get_null_lanes(input, w);
        out->overflowed.words[w] = input->overflowed.words[w];
        out->valid.words[w] = ~input->overflowed.words[w];
    }
}

static void fill_literal(const tn_node *node, tn_vector *out) {
    tn_set_all_valid(out);
    for (size_t i = 0; i < TN_BATCH_ROWS; i++) {
        switch (node->type.physical_type) {
        case TN_BOOLEAN: out->booleans.words[i / 64] = -(uint64_t)node->literal.exact; break;
        case TN_INT128: out->int128s[i] = node->literal.exact; break;
        case TN_FLOAT64: out->float64s[i] = node->literal.float64; break;
        case TN_STRING: out->strings[i] = node->literal.string; break;
        default: out->int64s[i] = (int64_t)node->literal.exact;
        }
    }
}

static void evaluate_binary(tn_evaluator *self, const tn_node *node, size_t count, tn_vector *out) {
    const tn_vector *a = get_operand(self, node, 0, count), *b = get_operand(self, node, 1, count);
    if (node->operation == TN_COMPARE) {
        evaluate_comparison(self, node, a, b, count, out);
    } else if (node->operation >= TN_AND) {
        evaluate_connective(node->operation == TN_AND, a, b, out);
    } else {
        intersect_validity(a, b, out);
        tn_compute_arithmetic(self->worker->job->simd, node, a, b, count, out);
    }
}

static void apply_negation(const tn_node *node, tn_vector *out) {
    for (size_t w = 0; node->negated && w < TN_MASK_WORDS; w++)
        out->booleans.words[w] = ~out->booleans.words[w] & out->valid.words[w];
}

static void evaluate_node(tn_evaluator *self, uint32_t index, size_t count) {
    const tn_node *node = &self->nodes[index];
    if (node->always_null) return;
    bool converts = node->target_type != node->type.physical_type || node->factor != 1;
    tn_vector *out = converts ? &self->unconverted : &self->vectors[index];
    if (node->operation == TN_COLUMN)
        tn_load_column(self->worker->job, self->tables[node->column.side], node,
                       self->rows[node->column.side], count, out);
    else if (node->operation == TN_LITERAL)
        fill_literal(node, out);
    else if (node->operation == TN_IS_NULL)
        evaluate_is_null(&self->vectors[node->operands[0]], out);
    else
        evaluate_binary(self, node, count, out);
    apply_negation(node, out);
    if (converts)
        tn_convert_vector(self->worker->job->simd, node, out, count, &self->vectors[index]);
}

/* Returns the parent of node `column` if only constants are stored between them, else `column`. */
static uint32_t find_adjacent_parent(const tn_node *nodes, uint32_t column, uint32_t root) {
    uint32_t next = column + 1;
    while (next < root && !nodes[next].sides) next++;
    return next <= root && nodes[next].first <= column && nodes[next].sides == nodes[column].sides
               ? next
               : column;
}

/* Evaluates the nodes for which bit number `sides` of `side_filter` is set. */
static void evaluate_subtree(tn_evaluator *self, uint32_t root, unsigned side_filter,
                             size_t count) {
    const tn_node *nodes = self->nodes;
    for (uint32_t index = nodes[root].first; index <= root; index++) {
        if (!(side_filter >> nodes[index].sides & 1)) continue;
        uint32_t parent =
            nodes[index].operation == TN_COLUMN ? find_adjacent_parent(nodes, index, root) : index;
        if (parent != index && tn_test_in_place(self, parent, index)) {
            index = parent;
            apply_negation(&nodes[index], &self->vectors[index]);
        } else {
            evaluate_node(self, index, count);
        }
    }
}

constexpr unsigned ALL_BUT_CONSTANTS = 0b1110;

bool tn_evaluation_begin(tn_evaluation *evaluation, tn_job *job, const tn_expression *expression,
                         const tenon_table *const tables[2]) {
    tn_evaluator **evaluators = tn_allocate_zeroed(job, job->thread_count * sizeof *evaluators);
    *evaluation = (tn_evaluation){job, expression, {tables[TN_LEFT], tables[TN_RIGHT]}, evaluators};
    return evaluators;
}

bool tn_evaluation_nest(tn_evaluation *inner, const tn_evaluation *outer) {
    if (!tn_evaluation_begin(inner, outer->job, outer->expression, outer->tables)) return false;
    memcpy(inner->evaluators, outer->evaluators, outer->job->thread_count * sizeof(tn_evaluator *));
    return true;
}

static tn_evaluator *create_evaluator(const tn_expression *expression, tn_worker *worker) {
    tn_evaluator *self =
        tn_allocate_zeroed(worker->job, sizeof *self + expression->node_count * sizeof(tn_vector));
    if (!self) return nullptr;
    self->worker = worker;
    self->nodes = expression->nodes;
    for (uint32_t index = 0; index < expression->node_count; index++) {
        const tn_node *node = &self->nodes[index];
        if (node->always_null && node->target_type == TN_STRING)
            for (size_t i = 0; i < TN_BATCH_ROWS; i++) self->vectors[index].strings[i].bytes = "";
        if (!node->sides) evaluate_node(self, index, TN_BATCH_ROWS);
    }
    return self;
}

tn_evaluator *tn_get_evaluator(const tn_evaluation *evaluation, tn_worker *worker) {
    tn_evaluator **slot = &evaluation->evaluators[worker->index];
    if (!*slot) *slot = create_evaluator(evaluation->expression, worker);
    if (*slot) memcpy((*slot)->tables, evaluation->tables, sizeof evaluation->tables);
    return *slot;
}

const tn_vector *tn_evaluate(tn_evaluator *evaluator, uint32_t root, size_t count) {
    evaluate_subtree(evaluator, root, ALL_BUT_CONSTANTS, count);
    return &evaluator->vectors[root];
}

bool tn_check_overflow(tn_evaluator *evaluator, uint32_t root, const tn_mask *lanes) {
    const tn_vector *vector = &evaluator->vectors[root];
    for (size_t w = 0; !vector->all_valid && w < TN_MASK_WORDS; w++)
        if (vector->overflowed.words[w] & lanes->words[w])
            return tn_fail(evaluator->worker->job, TENON_ERROR_INVALID,
                           "arithmetic overflow in %.*s; use a wider type",
                           TN_SOURCE(&evaluator->nodes[root]));
    return true;
}

static void fill_lanes(size_t count, tn_mask *lanes) {
    memset(lanes, 0xFF, sizeof *lanes);
    for (size_t w = count / 64; w < TN_MASK_WORDS; w++)
        lanes->words[w] = w == count / 64 ? tn_make_low_mask(count % 64) : 0;
}

static void filter_lanes(tn_evaluator *self, tn_conjunction terms, unsigned side_filter,
                         size_t count, tn_mask *restrict passed) {
    bool all_valid = true;
    for (size_t i = 0; i < terms.count; i++) {
        evaluate_subtree(self, terms.roots[i], side_filter, count);
        const tn_vector *term = &self->vectors[terms.roots[i]];
        all_valid &= term->all_valid;
        for (size_t w = 0; w < TN_MASK_WORDS; w++)
            passed->words[w] &= term->booleans.words[w] | term->overflowed.words[w];
    }
    for (size_t i = 0; !all_valid && i < terms.count; i++)
        if (!tn_check_overflow(self, terms.roots[i], passed)) *passed = (tn_mask){};
}

void tn_test_terms(tn_evaluator *evaluator, tn_conjunction terms, tn_conjunction excluded,
                   size_t count, tn_mask *passed) {
    fill_lanes(count, passed);
    for (size_t i = 0; i < excluded.count; i++) {
        const tn_vector *result = tn_evaluate(evaluator, excluded.roots[i], count);
        for (size_t w = 0; w < TN_MASK_WORDS; w++) passed->words[w] &= ~result->booleans.words[w];
    }
    filter_lanes(evaluator, terms, ALL_BUT_CONSTANTS, count, passed);
}

void tn_evaluate_side(tn_evaluator *evaluator, tn_conjunction terms, tn_side side, size_t count) {
    for (size_t i = 0; i < terms.count; i++)
        evaluate_subtree(evaluator, terms.roots[i], 1U << (1U << side), count);
}

void tn_test_row(tn_evaluator *evaluator, tn_conjunction terms, tn_side side, size_t lane,
                 size_t count, tn_mask *passed) {
    evaluator->broadcast_sides = 1U << side;
    evaluator->broadcast_lane = lane;
    fill_lanes(count, passed);
    filter_lanes(evaluator, terms, 1U << TN_BOTH_SIDES, count, passed);
    evaluator->broadcast_sides = 0;
}

typedef struct side_scan {
    const tn_evaluation *evaluation;
    tn_side side;
    tn_batch_visitor *visit;
    void *state;
} side_scan;

static void scan_morsel(void *state, tn_worker *worker, tn_span morsel) {
    const side_scan *scan = state;
    tn_evaluator *evaluator = tn_get_evaluator(scan->evaluation, worker);
    for (size_t offset = 0; evaluator && offset < morsel.count; offset += TN_BATCH_ROWS) {
        tn_span rows = {morsel.first + offset, tn_min(morsel.count - offset, TN_BATCH_ROWS)};
        evaluator->rows[scan->side] = (tn_rows){.first = rows.first};
        scan->visit(scan->state, evaluator, rows);
    }
}

bool tn_scan_side(const tn_evaluation *evaluation, tn_side side, tn_batch_visitor *visit,
                  void *state) {
    size_t row_count = evaluation->tables[side]->row_count;
    return tn_parallel_for(evaluation->job, TENON_PHASE_KEYS, row_count,
                           tn_get_morsel_rows(evaluation->job, row_count) / 4, scan_morsel,
                           &(side_scan){evaluation, side, visit, state});
}
