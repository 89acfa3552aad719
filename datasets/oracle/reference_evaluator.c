/* Evaluates a parsed condition on one pair of rows. An overflow gives null: the kernels report an
 * error whenever the outcome depends on one. */
#include "datasets/oracle/reference.h"

#include <math.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const tenon_value null_value = {.is_null = true};

static tenon_value load_value(const tenon_node *node, size_t row) {
    const tenon_column *column = node->column;
    if (tenon_column_is_null(column, row)) return null_value;
    if (node->type.kind == TENON_STRING)
        return (tenon_value){.string = tenon_column_get_bytes(column, row)};
    if (node->type.kind == TENON_FLOAT64)
        return (tenon_value){.float64 = ((const double *)column->values)[row]};
    const __int128 stored = column->width == 0   ? tenon_test_bit(column->values, row)
                            : column->width == 4 ? ((const int32_t *)column->values)[row]
                            : column->width == 8 ? ((const int64_t *)column->values)[row]
                                                 : ((const __int128 *)column->values)[row];
    return (tenon_value){.exact = stored * node->multiplier};
}

/* Rounds correctly: a division of two exact doubles does, and so does strtod. */
static double convert_to_float64(tenon_value value, tenon_value_type type) {
    if (type.kind == TENON_FLOAT64) return value.float64;
    if (type.scale == 0) return (double)value.exact;
    const unsigned __int128 magnitude =
        value.exact < 0 ? -(unsigned __int128)value.exact : (unsigned __int128)value.exact;
    if (magnitude >> 53 == 0 && type.scale <= 22) return (double)value.exact / pow(10, type.scale);
    constexpr uint64_t base = 10'000'000'000'000'000'000U;
    char digits[64];
    (void)snprintf(digits, sizeof digits, "%s%llu%019llue-%d", value.exact < 0 ? "-" : "",
                   (unsigned long long)(magnitude / base), (unsigned long long)(magnitude % base),
                   type.scale);
    return strtod(digits, nullptr);
}

/* Appends `digit_count` zeros, if that is positive. False on overflow, which keeps the sign. */
static bool scale_up(__int128 *value, int digit_count) {
    for (__int128 product; digit_count > 0; digit_count--) {
        if (ckd_mul(&product, *value, 10)) return false;
        *value = product;
    }
    return true;
}

/* Returns a negative number, zero or a positive number, as strcmp does. */
static int compare_values(tenon_value a, tenon_value_type a_type, tenon_value b,
                          tenon_value_type b_type) {
    if (a_type.kind == TENON_STRING && b_type.kind == TENON_STRING) {
        const tenon_string_view x = a.string, y = b.string;
        const int order = memcmp(x.bytes, y.bytes, x.size < y.size ? x.size : y.size);
        return order ? order : (x.size > y.size) - (x.size < y.size);
    }
    if (a_type.kind == TENON_FLOAT64 || b_type.kind == TENON_FLOAT64) {
        const double x = convert_to_float64(a, a_type), y = convert_to_float64(b, b_type);
        return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
    }
    if (!scale_up(&a.exact, b_type.scale - a_type.scale)) return a.exact > 0 ? 1 : -1;
    if (!scale_up(&b.exact, a_type.scale - b_type.scale)) return b.exact > 0 ? -1 : 1;
    return (a.exact > b.exact) - (a.exact < b.exact);
}

/* Converts an operand to the unit of its sum. An integer beside a date counts days. */
static bool convert_addend(__int128 *value, tenon_value_type type, tenon_value_type sum_type) {
    if (type.kind == TENON_EXACT && sum_type.kind != TENON_EXACT)
        return !ckd_mul(value, *value, TENON_DAY_NANOSECONDS);
    return scale_up(value, sum_type.scale - type.scale);
}

static tenon_value compute_arithmetic(const tenon_node *node, tenon_value a,
                                      tenon_value_type a_type, tenon_value b,
                                      tenon_value_type b_type) {
    const bool adds = node->operation == TENON_OP_ADD;
    const bool multiplies = node->operation == TENON_OP_MULTIPLY;
    if (node->type.kind == TENON_FLOAT64) {
        const double x = convert_to_float64(a, a_type), y = convert_to_float64(b, b_type);
        return (tenon_value){.float64 = multiplies ? x * y : adds ? x + y : x - y};
    }
    if (!multiplies && !(convert_addend(&a.exact, a_type, node->type) &&
                         convert_addend(&b.exact, b_type, node->type)))
        return null_value;
    __int128 result;
    const bool overflows = multiplies ? ckd_mul(&result, a.exact, b.exact)
                           : adds     ? ckd_add(&result, a.exact, b.exact)
                                      : ckd_sub(&result, a.exact, b.exact);
    return (tenon_value){.exact = result, .is_null = overflows};
}

/* Whether one operand fixes the value of this AND or OR. */
static bool is_decisive(const tenon_node *node, tenon_value operand) {
    return !operand.is_null && operand.exact == (node->operation == TENON_OP_OR);
}

static tenon_value evaluate_node(const tenon_node *nodes, size_t index, const size_t rows[2],
                                 const tenon_value *values) {
    const tenon_node *node = &nodes[index];
    if (node->operation == TENON_OP_LITERAL) return node->literal;
    if (node->operation == TENON_OP_COLUMN) return load_value(node, rows[node->side]);
    const tenon_value a = values[node->operands[0]], b = values[node->operands[1]];
    const tenon_value_type a_type = nodes[node->operands[0]].type;
    const tenon_value_type b_type = nodes[node->operands[1]].type;
    if (node->operation == TENON_OP_IS_NULL) return (tenon_value){.exact = a.is_null};
    /* A decisive first operand has already skipped this node. */
    if (node->operation == TENON_OP_AND || node->operation == TENON_OP_OR)
        return is_decisive(node, b) || !a.is_null ? b : null_value;
    if (a.is_null || b.is_null)
        return node->outcomes & TENON_BOTH_NULL ? (tenon_value){.exact = a.is_null == b.is_null}
                                                : null_value;
    if (node->operation == TENON_OP_NOT) return (tenon_value){.exact = !a.exact};
    if (node->operation != TENON_OP_COMPARE) return compute_arithmetic(node, a, a_type, b, b_type);
    const int order = compare_values(a, a_type, b, b_type);
    const unsigned outcome = order < 0 ? TENON_BELOW : order > 0 ? TENON_ABOVE : TENON_EQUAL;
    return (tenon_value){.exact = (node->outcomes & outcome) != 0};
}

bool tenon_evaluate_reference(const tenon_reference *reference, const size_t rows[2],
                              tenon_value *values) {
    const tenon_node *nodes = reference->nodes;
    tenon_value value = null_value;
    for (size_t i = 0; i < reference->node_count; i++) {
        value = evaluate_node(nodes, i, rows, values);
        while (nodes[i].short_circuit && is_decisive(&nodes[nodes[i].short_circuit], value))
            i = nodes[i].short_circuit;
        values[i] = value;
    }
    return !value.is_null && value.exact;
}
