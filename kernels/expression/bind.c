/* Type inference and implicit conversion. Exact operands are converted to the finer unit. */
#include "arrow/logical.h"
#include "expression/exact.h"
#include "expression/logical_types.h"
#include "expression/parser.h"

static tn_value_type infer_column_type(const tn_type *stored) {
    unsigned bits = 8 * (unsigned)stored->byte_width;
    tn_value_type type =
        tn_make_exact_type(TN_CATEGORY_NUMBER, bits + (stored->kind == TN_KIND_UNSIGNED));
    switch (stored->kind) {
    case TN_KIND_BOOLEAN: return TN_BOOLEAN_TYPE;
    case TN_KIND_SIGNED:
    case TN_KIND_UNSIGNED: type.is_integer = type.bits <= 64; return type;
    case TN_KIND_FLOAT:
        return (tn_value_type){type.category, TN_FLOAT64, .bits = bits > 32 ? 64 : 32};
    case TN_KIND_DECIMAL:
        type = tn_make_exact_type(type.category,
                                  tn_count_signed_bits(tn_get_power_of_ten(stored->precision)));
        type.scale = stored->scale;
        return type;
    case TN_KIND_DATE:
    case TN_KIND_TIMESTAMP: type.category = TN_CATEGORY_TIMESTAMP; break;
    case TN_KIND_TIME: type.category = TN_CATEGORY_TIME; break;
    case TN_KIND_DURATION: type.category = TN_CATEGORY_DURATION; break;
    case TN_KIND_STRING:
    case TN_KIND_BINARY: return TN_STRING_TYPE;
    default: return (tn_value_type){.category = TN_CATEGORY_NULL};
    }
    type.unit_nanoseconds = stored->unit_nanoseconds;
    return type;
}

static bool bind_column(const tn_binder *self, tn_node *node) {
    const tn_type *stored = &tn_get_node_column(self->tables, node)->type;
    node->sides = 1U << node->column.side;
    node->type = infer_column_type(stored);
    return stored->kind != TN_KIND_UNSUPPORTED ||
           tn_fail(self->job, TENON_ERROR_UNSUPPORTED, "a condition cannot use the type of %s",
                   tn_describe_node(self, node).text);
}

static bool require_boolean(const tn_binder *self, const tn_node *node) {
    if (node->operation == TN_COLUMN &&
        tn_get_extension_kind(tn_get_node_column(self->tables, node)) == TN_EXTENSION_UNKNOWN)
        return tn_fail(self->job, TENON_ERROR_INVALID,
                       "%s is not a boolean; cast it to its storage type",
                       tn_describe_node(self, node).text);
    return node->type.category <= TN_CATEGORY_BOOLEAN ||
           tn_fail(self->job, TENON_ERROR_INVALID, "%s is not a boolean; compare it with a value",
                   tn_describe_node(self, node).text);
}

static bool is_float(const tn_node *node) {
    return node->type.physical_type == TN_FLOAT64;
}

/* Sets the factors that convert `a` and `b` to one unit, and returns their common type. */
static tn_value_type align_units(tn_node *a, tn_node *b) {
    int scale = a->type.scale > b->type.scale ? a->type.scale : b->type.scale;
    int64_t unit = (int64_t)tn_min(a->type.unit_nanoseconds, b->type.unit_nanoseconds);
    unsigned bits = 0;
    for (int i = 0; i < 2; i++) {
        tn_node *node = i ? b : a;
        node->factor = unit ? node->type.unit_nanoseconds / unit
                            : tn_get_power_of_ten(scale - node->type.scale);
        bits = (unsigned)tn_max(bits, node->type.bits + tn_count_factor_bits(node->factor));
    }
    tn_value_type type = tn_make_exact_type(a->type.category, bits);
    type.scale = scale;
    type.unit_nanoseconds = unit;
    return type;
}

/* Parses a string literal as a date or timestamp if `other` is one. */
static bool coerce_to_timestamp(const tn_binder *self, tn_node *node, const tn_node *other) {
    if (node->operation != TN_LITERAL || node->type.category != TN_CATEGORY_STRING ||
        other->type.category != TN_CATEGORY_TIMESTAMP)
        return true;
    bool is_date = other->type.unit_nanoseconds == TN_NANOSECONDS_PER_DAY ||
                   (other->operation == TN_COLUMN &&
                    tn_get_node_column(self->tables, other)->type.kind == TN_KIND_DATE);
    return tn_parse_timestamp_literal(self->job, node, is_date);
}

static bool bind_comparison(const tn_binder *self, tn_relation relation, tn_node *a, tn_node *b) {
    if (!tn_choose_decoding(self, relation, a, b)) return false;
    if (!coerce_to_timestamp(self, a, b) || !coerce_to_timestamp(self, b, a)) return false;
    /* An untyped null takes the type of the other operand. */
    if (a->type.category == TN_CATEGORY_NULL) a->type = b->type;
    if (b->type.category == TN_CATEGORY_NULL) b->type = a->type;
    if (a->type.category != b->type.category)
        return tn_fail(self->job, TENON_ERROR_INVALID, "cannot compare %s with %s",
                       tn_describe_node(self, a).text, tn_describe_node(self, b).text);
    if (a->type.category == TN_CATEGORY_STRING) {
        a->target_type = b->target_type = TN_STRING;
    } else if (is_float(a) || is_float(b)) {
        a->target_type = b->target_type = TN_FLOAT64_CODE;
    } else {
        tn_value_type common = align_units(a, b);
        a->target_type = b->target_type = common.bits <= 32 ? TN_INT32 : common.physical_type;
    }
    return true;
}

/* A minus sign is a product with the only 8-bit literal, and keeps its operand's type. */
static bool preserves_float32(const tn_node *node) {
    if (is_float(node)) return node->type.bits == 32;
    return node->operation == TN_LITERAL && node->type.is_integer && node->type.bits == 8;
}

static tn_value_type infer_numeric_type(tn_operation operation, tn_node *a, tn_node *b) {
    if (is_float(a) || is_float(b)) {
        bool is_float32 = preserves_float32(a) && preserves_float32(b);
        return (tn_value_type){TN_CATEGORY_NUMBER, TN_FLOAT64, .bits = is_float32 ? 32 : 64};
    }
    if (a->type.is_integer && b->type.is_integer)
        return tn_make_integer_literal(0, 1U << tn_ceil_log2(tn_max(a->type.bits, b->type.bits)))
            .type;
    tn_value_type sum = operation == TN_MULTIPLY ? a->type : align_units(a, b);
    tn_value_type type = tn_make_exact_type(
        TN_CATEGORY_NUMBER, sum.bits + (operation == TN_MULTIPLY ? b->type.bits : 1));
    type.scale = sum.scale + (operation == TN_MULTIPLY ? b->type.scale : 0);
    return type;
}

/* An integer added to or subtracted from a date is a number of days. */
static void coerce_to_days(tn_node *node, const tn_node *other) {
    if (!node->type.is_integer || other->type.category != TN_CATEGORY_TIMESTAMP ||
        other->type.unit_nanoseconds != TN_NANOSECONDS_PER_DAY)
        return;
    node->type.category = TN_CATEGORY_DURATION;
    node->type.unit_nanoseconds = TN_NANOSECONDS_PER_DAY;
}

/* Returns TN_CATEGORY_NULL if `operation` is undefined for these operands. */
static tn_type_category infer_temporal_category(tn_operation operation, const tn_node *a,
                                                const tn_node *b) {
    tn_type_category first = a->type.category, second = b->type.category;
    bool scales_duration = (first == TN_CATEGORY_DURATION && b->type.is_integer) ||
                           (second == TN_CATEGORY_DURATION && a->type.is_integer);
    if (operation == TN_MULTIPLY) return scales_duration ? TN_CATEGORY_DURATION : TN_CATEGORY_NULL;
    if (!a->type.unit_nanoseconds || !b->type.unit_nanoseconds) return TN_CATEGORY_NULL;
    if (second == TN_CATEGORY_DURATION) return first;
    if (operation == TN_ADD) return first == TN_CATEGORY_DURATION ? second : TN_CATEGORY_NULL;
    return first == second ? TN_CATEGORY_DURATION : TN_CATEGORY_NULL;
}

static bool bind_temporal_arithmetic(const tn_binder *self, tn_node *node, tn_node *a, tn_node *b) {
    coerce_to_days(a, b);
    coerce_to_days(b, a);
    tn_type_category category = infer_temporal_category(node->operation, a, b);
    if (category == TN_CATEGORY_NULL)
        return tn_fail(self->job, TENON_ERROR_INVALID, "cannot compute %.*s from %s and %s",
                       TN_SOURCE(node), tn_describe_node(self, a).text,
                       tn_describe_node(self, b).text);
    tn_value_type common = node->operation != TN_MULTIPLY ? align_units(a, b)
                           : a->type.unit_nanoseconds     ? a->type
                                                          : b->type;
    node->type = tn_make_exact_type(category, common.bits > 64 ? 128 : 64);
    node->type.unit_nanoseconds = common.unit_nanoseconds;
    node->has_utc_offset = a->has_utc_offset || b->has_utc_offset;
    return true;
}

static bool bind_arithmetic(const tn_binder *self, tn_node *node, tn_node *a, tn_node *b) {
    if (a->type.category == TN_CATEGORY_NULL || b->type.category == TN_CATEGORY_NULL) {
        node->type = (tn_value_type){.category = TN_CATEGORY_NULL};
        a->target_type = a->type.physical_type;
        b->target_type = b->type.physical_type;
        return true;
    }
    if (a->type.category == TN_CATEGORY_NUMBER && b->type.category == TN_CATEGORY_NUMBER)
        node->type = infer_numeric_type(node->operation, a, b);
    else if (!bind_temporal_arithmetic(self, node, a, b))
        return false;
    a->target_type = b->target_type = node->type.physical_type;
    return true;
}

static bool bind_node(const tn_binder *self, tn_node *nodes, tn_node *node) {
    if (node->operation == TN_COLUMN) return bind_column(self, node);
    if (node->operation == TN_LITERAL) return true;
    tn_node *a = &nodes[node->operands[0]];
    tn_node *b = &nodes[node->operands[tn_count_operands(node) - 1]];
    node->sides = a->sides | b->sides;
    node->type = TN_BOOLEAN_TYPE;
    switch (node->operation) {
    case TN_IS_NULL: a->target_type = a->type.physical_type; return true;
    case TN_COMPARE: return bind_comparison(self, node->relation, a, b);
    case TN_AND:
    case TN_OR: return require_boolean(self, a) && require_boolean(self, b);
    default: return bind_arithmetic(self, node, a, b);
    }
}

bool tn_bind_expression(tn_job *job, const tenon_table *const tables[2],
                        tn_expression *expression) {
    const tn_binder self = {job, .tables = tables};
    for (size_t i = 0; i < expression->node_count; i++) {
        tn_node *node = &expression->nodes[i];
        node->factor = 1;
        if (!bind_node(&self, expression->nodes, node)) return false;
        node->always_null = node->type.category == TN_CATEGORY_NULL;
        if ((node->has_not_prefix || i + 1 == expression->node_count) &&
            !require_boolean(&self, node))
            return false;
    }
    expression->bound_count = expression->node_count;
    return tn_check_logical_types(job, tables, nullptr, expression);
}
