/* Expands a comparison into a linear form, a sum of subtrees with integer coefficients, to separate
 * its sides or to relate it to another comparison. */
#include "expression/derive.h"
#include "expression/exact.h"

#include <math.h>

constexpr size_t MAX_SUMMANDS = 16;
/* Keeps the product of two coefficients within 128 bits. */
constexpr unsigned MAX_COEFFICIENT_BITS = 64;

/* A subtree times a coefficient. For exact values, that includes the conversion of units. */
typedef struct summand {
    uint32_t root;
    tn_side side; /* constants go to the right */
    tn_int128 coefficient;
} summand;

/* A comparison's first operand minus its second, as summands that read at most one side. */
typedef struct linear_form {
    tn_job *job;
    tn_expression *expression;
    uint32_t comparison;
    summand summands[MAX_SUMMANDS];
    size_t count;
    bool is_float, has_float32;
    bool expands_one_sided_sums;
    int left_sign; /* 1 if a summand of the left side is positive, and otherwise -1 */
    unsigned bits; /* of a signed integer that holds either side's sum */
} linear_form;

/* One operand of the derived comparison. */
typedef struct operand_format {
    tn_side side;
    int sign; /* by which the summands are multiplied */
    tn_value_type type;
    tn_operation margin_operation;
    double margin;
} operand_format;

static bool add_summand(linear_form *form, uint32_t root, tn_int128 coefficient) {
    const tn_node *node = &form->expression->nodes[root];
    if (node->always_null || node->type.physical_type == TN_BOOLEAN ||
        form->count == MAX_SUMMANDS || tn_count_signed_bits(coefficient) > MAX_COEFFICIENT_BITS ||
        tn_count_signed_bits(node->factor) > MAX_COEFFICIENT_BITS)
        return false;
    bool is_zero = node->operation == TN_LITERAL && node->type.physical_type != TN_FLOAT64 &&
                   !node->literal.exact;
    if (!form->is_float) coefficient *= node->factor;
    if (!is_zero)
        form->summands[form->count++] = (summand){root, tn_get_node_side(node), coefficient};
    return true;
}

/* Expands a product with an exact literal; in floating point, only a product with -1. */
static bool expand_product(linear_form *form, const tn_node *node, tn_int128 coefficient) {
    const tn_node *nodes = form->expression->nodes;
    bool literal_is_first = nodes[node->operands[0]].operation == TN_LITERAL;
    const tn_node *literal = &nodes[node->operands[!literal_is_first]];
    if (literal->operation != TN_LITERAL || literal->type.physical_type != TN_INT64 ||
        literal->always_null || literal->factor != 1 || literal->literal.exact == 0 ||
        tn_count_signed_bits(coefficient) > MAX_COEFFICIENT_BITS)
        return false;
    if (form->is_float && (literal->literal.exact != -1 || literal->type.scale != 0)) return false;
    return add_summand(form, node->operands[literal_is_first],
                       coefficient * literal->literal.exact);
}

static bool add_operands(linear_form *form, const tn_node *node, tn_int128 coefficient) {
    return add_summand(form, node->operands[0], coefficient) &&
           add_summand(form, node->operands[1],
                       node->operation == TN_ADD ? coefficient : -coefficient);
}

/* Returns false unless `form->comparison` is a linear equality or inequality. */
static bool collect_summands(linear_form *form) {
    const tn_node *nodes = form->expression->nodes, *root = &nodes[form->comparison];
    form->is_float = nodes[root->operands[0]].target_type == TN_FLOAT64_CODE;
    if (root->operation != TN_COMPARE || root->null_safe ||
        (root->relation == TN_EQUAL && root->negated) || !add_operands(form, root, 1))
        return false;
    for (size_t i = 0; i < form->count;) {
        summand next = form->summands[i];
        const tn_node *node = &nodes[next.root];
        bool is_sum = node->operation == TN_ADD || node->operation == TN_SUBTRACT;
        if (node->sides != TN_BOTH_SIDES && !(is_sum && form->expands_one_sided_sums)) {
            i++;
            continue;
        }
        form->summands[i] = form->summands[--form->count];
        form->has_float32 |= node->type.physical_type == TN_FLOAT64 && node->type.bits == 32;
        auto expand = node->operation == TN_MULTIPLY ? expand_product : add_operands;
        if (!expand(form, node, next.coefficient)) return false;
    }
    return true;
}

/* Returns the width of a signed integer that holds every partial sum of the summands of `side`. */
static unsigned count_sum_bits(const linear_form *form, tn_side side, int sign) {
    unsigned bits = 0, carry_bits = 0;
    for (const summand *term = form->summands; term < form->summands + form->count; term++) {
        if (term->side != side) continue;
        carry_bits += (bits > 0) + (sign * term->coefficient < 0);
        unsigned value_bits = form->expression->nodes[term->root].type.bits;
        bits = (unsigned)tn_max(bits, value_bits + tn_count_factor_bits(term->coefficient));
    }
    return bits + carry_bits;
}

static uint32_t append_typed_node(const linear_form *form, tn_node node, tn_value_type type) {
    node.type = type;
    node.target_type = type.physical_type;
    node.factor = 1;
    return tn_append_node(form->job, form->expression, node);
}

static uint32_t append_literal(const linear_form *form, tn_value_type type, double value) {
    tn_node node = {.operation = TN_LITERAL, .first = (uint32_t)form->expression->node_count};
    if (type.physical_type == TN_FLOAT64) node.literal.float64 = value;
    return append_typed_node(form, node, type);
}

static uint32_t append_operation(const linear_form *form, tn_operation operation,
                                 tn_value_type type, uint32_t a, uint32_t b) {
    const tn_node *nodes = form->expression->nodes;
    tn_node node = {operation, .first = nodes[a].first, .operands = {a, b},
                    .source = nodes[nodes[a].sides ? a : b].source,
                    .sides = nodes[a].sides | nodes[b].sides};
    return append_typed_node(form, node, type);
}

/* Appends a copy of the summand, without its sign. */
static uint32_t append_summand(const linear_form *form, const operand_format *format,
                               const summand *term) {
    tn_expression *expression = form->expression;
    uint32_t first = expression->nodes[term->root].first, root = 0;
    uint32_t offset = (uint32_t)expression->node_count - first;
    for (uint32_t index = first; index <= term->root; index++) {
        tn_node node = expression->nodes[index];
        node.first += offset;
        for (unsigned i = 0; i < tn_count_operands(&node); i++) node.operands[i] += offset;
        if (index == term->root) {
            node.target_type = format->type.physical_type;
            node.factor = (tn_int128)tn_get_magnitude(term->coefficient);
        }
        root = tn_append_node(form->job, expression, node);
    }
    if (!form->is_float) return root;
    double margin = format->sign * term->coefficient > 0 ? format->margin : -format->margin;
    return append_operation(form, format->margin_operation, format->type, root,
                            append_literal(form, format->type, margin));
}

/* Added summands come first, so that a sum starts from 0 only if it has none. */
static uint32_t append_sum(const linear_form *form, const operand_format *format) {
    uint32_t sum = 0;
    for (tn_operation operation = TN_ADD; operation <= TN_SUBTRACT; operation++) {
        for (const summand *term = form->summands; term < form->summands + form->count; term++) {
            bool is_positive = format->sign * term->coefficient > 0;
            if (term->side != format->side || is_positive != (operation == TN_ADD)) continue;
            if (!sum && operation == TN_SUBTRACT) sum = append_literal(form, format->type, 0);
            uint32_t value = append_summand(form, format, term);
            sum = sum ? append_operation(form, operation, format->type, sum, value) : value;
        }
    }
    return sum;
}

/* Derives the term `first operand <relation> second operand`, negated if `negated`. */
static void append_comparison(const linear_form *form, tn_relation relation, bool negated,
                              bool is_equivalent) {
    int sign = form->left_sign;
    unsigned bits = form->bits;
    bool first_is_less = (relation == TN_LESS) != negated;
    /* The margin is 64 or more times the relative error of one rounding, for each summand. */
    double margin = form->has_float32 ? 0x1p-18 : 0x1p-46;
    tn_node node = form->expression->nodes[form->comparison];
    /* NaN is greater than every number, so it fails if the upper operand is a literal. */
    bool accepts_nan =
        form->expression->nodes[node.operands[first_is_less]].operation != TN_LITERAL;
    tn_value_type exact_type = tn_make_exact_type(TN_CATEGORY_NUMBER, (unsigned)tn_max(bits, 64));
    operand_format format = {TN_LEFT, sign, form->is_float ? TN_FLOAT64_TYPE : exact_type,
                             accepts_nan ? TN_ADD_MARGIN : TN_ADD_MARGIN_OR_NULL,
                             first_is_less == (sign > 0) ? -margin : margin};
    node.relation = sign > 0 ? relation : tn_mirror_relation(relation);
    node.negated = negated;
    for (; format.side <= TN_RIGHT; format.side++) {
        node.operands[format.side] = append_sum(form, &format);
        tn_node *operand = &form->expression->nodes[node.operands[format.side]];
        if (form->is_float || bits <= 32)
            operand->target_type = form->is_float ? TN_FLOAT64_CODE : TN_INT32;
        format.sign = -format.sign;
        format.margin = -format.margin;
    }
    tn_derivation derivation = {form->comparison, form->comparison, is_equivalent,
                                .overflow_is_unbounded = !form->is_float && bits > 127};
    tn_append_derived_term(form->job, form->expression, form->comparison, node, derivation);
}

void tn_separate_sides(tn_job *job, tn_expression *expression, uint32_t comparison) {
    const tn_node node = expression->nodes[comparison];
    linear_form form = {job, expression, .comparison = comparison, .left_sign = -1};
    if (!collect_summands(&form)) return;
    for (const summand *term = form.summands; term < form.summands + form.count; term++)
        if (term->side == TN_LEFT && term->coefficient > 0) form.left_sign = 1;
    form.bits = (unsigned)tn_max(count_sum_bits(&form, TN_LEFT, form.left_sign),
                                 count_sum_bits(&form, TN_RIGHT, -form.left_sign));
    if (!form.is_float && form.bits <= 127) {
        append_comparison(&form, node.relation, node.negated, true);
        return;
    }
    /* Rounded or saturated operands may be equal where their exact values are not. */
    bool is_equality = node.relation == TN_EQUAL;
    bool first_is_less = (node.relation == TN_LESS) != node.negated;
    if (is_equality || first_is_less) append_comparison(&form, TN_GREATER, true, false);
    if (is_equality || !first_is_less) append_comparison(&form, TN_LESS, true, false);
}

/* Builds `form` without its literals, and sets `constant` to their sum. */
static bool fold_literals(linear_form *form, bool allows_rounding, double *constant) {
    const tn_node *nodes = form->expression->nodes;
    form->expands_one_sided_sums = true;
    if (!collect_summands(form) || (form->is_float && !allows_rounding)) return false;
    *constant = 0;
    for (size_t i = form->count; i-- > 0;) {
        const tn_node *literal = &nodes[form->summands[i].root];
        if (literal->operation != TN_LITERAL) continue;
        double value = literal->type.physical_type == TN_FLOAT64 ? literal->literal.float64
                                                                 : (double)literal->literal.exact;
        if (form->is_float) value /= (double)tn_get_power_of_ten(literal->type.scale);
        value *= (double)form->summands[i].coefficient;
        if (fabs(value) > 0x1p53 / MAX_SUMMANDS && !allows_rounding) return false;
        *constant += value;
        form->summands[i] = form->summands[--form->count];
    }
    return true;
}

/* Whether the summands of `a`, times `sign`, are those of `b` in any order. */
static bool have_same_summands(const linear_form *a, linear_form b, int sign) {
    for (const summand *term = a->summands; term < a->summands + a->count; term++) {
        size_t i = 0;
        while (i < b.count &&
               (b.summands[i].coefficient != sign * term->coefficient ||
                !tn_is_same_value(a->expression->nodes, b.summands[i].root, term->root)))
            i++;
        if (i == b.count) return false;
        b.summands[i] = b.summands[--b.count];
    }
    return b.count == 0;
}

/* 1 if the inequality bounds its first operand from above, and -1 if from below. */
static int get_direction(const tn_node *inequality) {
    return (inequality->relation == TN_LESS) != inequality->negated ? 1 : -1;
}

bool tn_implies_inequality(const tn_node *nodes, uint32_t a, uint32_t b, bool allows_rounding) {
    tn_expression expression = {.nodes = (tn_node *)nodes};
    linear_form a_form = {.expression = &expression, .comparison = a};
    linear_form b_form = {.expression = &expression, .comparison = b};
    double a_constant, b_constant;
    if (nodes[b].relation == TN_EQUAL || !fold_literals(&a_form, allows_rounding, &a_constant) ||
        !fold_literals(&b_form, allows_rounding, &b_constant))
        return false;
    int direction = get_direction(&nodes[b]);
    for (int sign = -1; sign <= 1; sign += 2)
        if ((nodes[a].relation == TN_EQUAL || sign * get_direction(&nodes[a]) == direction) &&
            direction * (sign * a_constant - b_constant) >= 0 &&
            have_same_summands(&a_form, b_form, sign))
            return true;
    return false;
}
