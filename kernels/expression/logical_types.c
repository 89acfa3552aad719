#include "expression/logical_types.h"

#include "arrow/logical.h"
#include "arrow/types.h"
#include "arrow/validate_data.h"
#include "expression/exact.h"

#include <ctype.h>
#include <stdio.h>

/* `origin` is the column whose logical type the node's value has, or nullptr. */
typedef struct typed_operand {
    const tn_node *node;
    const tn_column *origin;
} typed_operand;

static tn_extension_kind get_extension_kind(const tn_column *column) {
    return column ? tn_get_extension_kind(column) : TN_EXTENSION_NONE;
}

/* The result of arithmetic on an extension type is described by that type. */
static tn_node_description describe_operand(const tn_binder *self, typed_operand operand) {
    static const char *const category_names[] = {"null", "boolean",  "number", "date or timestamp",
                                                 "time", "interval", "string"};
    tn_node_description out;
    const tn_node *node = operand.node;
    const tn_column *column = tn_get_node_column(self->tables, node);
    bool has_extension = get_extension_kind(operand.origin) != TN_EXTENSION_NONE;
    if (column)
        (void)snprintf(out.text, sizeof out.text, "%s.%.200s (%s)",
                       tn_get_side_name(node->column.side), column->name,
                       tn_describe_type(column).text);
    else
        (void)snprintf(out.text, sizeof out.text, "%.*s (%s)", TN_SOURCE(node),
                       has_extension ? tn_describe_type(operand.origin).text
                                     : category_names[node->type.category]);
    return out;
}

tn_node_description tn_describe_node(const tn_binder *self, const tn_node *node) {
    return describe_operand(self, (typed_operand){.node = node});
}

static bool reject_operands(const tn_binder *self, const char *verb, typed_operand a,
                            typed_operand b, const char *advice) {
    return tn_fail(self->job, TENON_ERROR_INVALID, "cannot %s %s with %s: %s", verb,
                   describe_operand(self, a).text, describe_operand(self, b).text, advice);
}

static tn_int128 flip_sign_bit(tn_uint128 value) {
    return (tn_int128)(value ^ (tn_uint128)1 << 127);
}

tn_int128 tn_decode_uuid(const char *bytes) {
    tn_uint128 high = __builtin_bswap64(tn_load_code(bytes, 0, 8));
    return flip_sign_bit(high << 64 | __builtin_bswap64(tn_load_code(bytes, 1, 8)));
}

bool tn_parse_uuid(tn_string_view string, tn_int128 *uuid) {
    if (string.length >= 2 && string.bytes[0] == '{' && string.bytes[string.length - 1] == '}')
        string = (tn_string_view){string.bytes + 1, string.length - 2};
    tn_uint128 value = 0;
    size_t digit_count = 0;
    for (size_t i = 0; i < string.length; i++) {
        unsigned char digit = (unsigned char)string.bytes[i];
        if (digit == '-') continue;
        if (!isxdigit(digit)) return false;
        value = value << 4 | (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
        digit_count++;
    }
    *uuid = flip_sign_bit(value);
    return digit_count == 32;
}

static bool is_uuid_against_string(const tn_binder *self, const tn_node *uuid,
                                   const tn_node *string) {
    return get_extension_kind(tn_get_node_column(self->tables, uuid)) == TN_EXTENSION_UUID &&
           get_extension_kind(tn_get_node_column(self->tables, string)) == TN_EXTENSION_NONE &&
           string->type.category == TN_CATEGORY_STRING;
}

static bool decode_as_uuids(const tn_binder *self, tn_node *uuid, tn_node *string) {
    if (string->operation == TN_LITERAL &&
        !tn_parse_uuid(string->literal.string, &string->literal.exact))
        return reject_operands(self, "compare", (typed_operand){.node = uuid},
                               (typed_operand){.node = string}, "a UUID has 32 hexadecimal digits");
    uuid->decoding = string->decoding = TN_DECODE_UUID;
    uuid->type = string->type = tn_make_exact_type(TN_CATEGORY_NUMBER, 128);
    return true;
}

static bool is_ordered_column(const tn_binder *self, const tn_node *node) {
    const tn_column *column = tn_get_node_column(self->tables, node);
    return column && tn_is_ordered_dictionary(column);
}

/* Whether the order of the node's categories differs from that of its values. True on failure. */
static bool has_custom_order(const tn_binder *self, const tn_node *node) {
    if (!is_ordered_column(self, node)) return false;
    const tenon_table *table = self->tables[node->column.side];
    const tn_column *column = tn_get_node_column(self->tables, node);
    return !tn_validate_values(self->job, table, column) ||
           !tn_are_categories_sorted(table, column);
}

static tn_categories extend_categories(const tn_binder *self, const tn_node *node,
                                       tn_categories categories) {
    return tn_find_longest_categories(tn_get_node_column(self->tables, node),
                                      self->tables[node->column.side]->chunk_count, categories);
}

/* Handles a string literal or an ordered column; check_comparison() rejects the rest. */
static bool decode_as_ranks(const tn_binder *self, tn_node *ordered, tn_node *other) {
    tn_categories categories = extend_categories(self, ordered, (tn_categories){});
    if (other->operation == TN_LITERAL && other->type.category == TN_CATEGORY_STRING) {
        int64_t rank = tn_find_category(categories, other->literal.string);
        if (rank < 0)
            return reject_operands(self, "compare", (typed_operand){.node = ordered},
                                   (typed_operand){.node = other},
                                   "the literal must be one of the column's categories");
        other->literal.exact = rank;
    } else if (is_ordered_column(self, other)) {
        categories = extend_categories(self, other, categories);
    } else {
        return true;
    }
    ordered->decoding = other->decoding = TN_DECODE_RANK;
    ordered->categories = other->categories = categories;
    ordered->type = other->type =
        tn_make_exact_type(TN_CATEGORY_NUMBER, tn_count_signed_bits(categories.entries->length));
    return true;
}

bool tn_choose_decoding(const tn_binder *self, tn_relation relation, tn_node *a, tn_node *b) {
    bool a_has_order = relation != TN_EQUAL && has_custom_order(self, a);
    bool b_has_order = relation != TN_EQUAL && has_custom_order(self, b);
    if (!tn_is_job_ok(self->job)) return false;
    if (a_has_order) return decode_as_ranks(self, a, b);
    if (b_has_order) return decode_as_ranks(self, b, a);
    if (is_uuid_against_string(self, a, b)) return decode_as_uuids(self, a, b);
    if (is_uuid_against_string(self, b, a)) return decode_as_uuids(self, b, a);
    return true;
}

/* The categories of `node` when the join was prepared, if it is an ordered column. */
static tn_categories get_prepared_categories(const tn_binder *self, const tn_node *node) {
    const tn_binder prepared = {self->job, .tables = self->prepared_tables};
    if (!is_ordered_column(&prepared, node)) return (tn_categories){};
    return node->decoding == TN_DECODE_RANK ? node->categories
                                            : extend_categories(&prepared, node, (tn_categories){});
}

/* The fast path of a probe: its rows agree with categories whose order was checked when the join
 * was prepared. Its time does not depend on the number of categories. */
static bool uses_prepared_categories(const tn_binder *self, const tn_node *node,
                                     const tn_node *other) {
    if (!self->prepared_tables || !is_ordered_column(self, node)) return false;
    const tenon_table *table = self->tables[node->column.side];
    const tn_column *column = tn_get_node_column(self->tables, node);
    const tn_node *sources[] = {node, other};
    for (size_t i = 0; i < TN_COUNT_OF(sources); i++) {
        tn_categories categories = get_prepared_categories(self, sources[i]);
        if (tn_has_only_dictionary(column, table->chunk_count, categories) ||
            (tn_has_sparse_dictionaries(table, column) &&
             tn_are_used_indices_ranks(table, column, categories)))
            return true;
    }
    return false;
}

/* Whether the node's decoded values sort in the order of its categories. */
static bool follows_category_order(const tn_binder *self, const tn_node *node,
                                   const tn_node *other) {
    if (uses_prepared_categories(self, node, other)) return true;
    const tn_column *column = tn_get_node_column(self->tables, node);
    if (!column || node->decoding != TN_DECODE_RANK) return !has_custom_order(self, node);
    const tenon_table *table = self->tables[node->column.side];
    return tn_is_ordered_dictionary(column) && tn_validate_values(self->job, table, column) &&
           tn_are_indices_ranks(column, table->chunk_count, node->categories);
}

static bool is_naive(typed_operand operand) {
    if (operand.node->type.category != TN_CATEGORY_TIMESTAMP) return false;
    if (operand.origin) return !*tn_get_time_zone(operand.origin);
    return !operand.node->has_utc_offset;
}

static bool check_time_zones(const tn_binder *self, const char *verb, typed_operand a,
                             typed_operand b) {
    bool is_a_naive = is_naive(a);
    typed_operand zoned = is_a_naive ? b : a, naive = is_a_naive ? a : b;
    if (!zoned.origin || !tn_has_non_utc_zone(zoned.origin) || !is_naive(naive)) return true;
    return reject_operands(self, verb, a, b,
                           naive.origin ? "only one has a time zone; give both one, or neither"
                                        : "write the literal as a timestamp with its UTC offset, "
                                          "such as '2025-03-01 00:00:00-05:00'");
}

static bool check_comparison(const tn_binder *self, tn_relation relation, typed_operand a,
                             typed_operand b) {
    tn_extension_kind a_kind = get_extension_kind(a.origin), b_kind = get_extension_kind(b.origin);
    bool is_same_extension =
        a.origin && b.origin ? tn_has_same_extension(a.origin, b.origin) : a_kind == b_kind;
    if (!is_same_extension && a.node->decoding != TN_DECODE_UUID)
        return reject_operands(self, "compare", a, b,
                               "an extension type compares only with the same type and "
                               "parameters; cast one operand, or both to their storage type");
    if (relation != TN_EQUAL && a_kind == TN_EXTENSION_UNKNOWN)
        return reject_operands(self, "order", a, b,
                               "the order of this extension type is unknown; cast both to their "
                               "storage type");
    if (!check_time_zones(self, "compare", a, b)) return false;
    return relation == TN_EQUAL ||
           (follows_category_order(self, a.node, b.node) &&
            follows_category_order(self, b.node, a.node)) ||
           reject_operands(
               self, "order", a, b,
               "cast both to one ordered type with the same categories, or both to "
               "plain values; a prepared join takes the categories from its build side");
}

/* A period plus or minus an integer, or the number of periods between two of one frequency. */
static bool is_period_arithmetic(tn_operation operation, typed_operand a, typed_operand b) {
    if (operation == TN_MULTIPLY || get_extension_kind(a.origin) != TN_EXTENSION_PERIOD ||
        !tn_has_unit_frequency(a.origin))
        return false;
    if (get_extension_kind(b.origin) == TN_EXTENSION_NONE) return b.node->type.is_integer;
    return operation == TN_SUBTRACT && tn_has_same_extension(a.origin, b.origin);
}

static bool check_arithmetic(const tn_binder *self, tn_operation operation, typed_operand a,
                             typed_operand b) {
    if (get_extension_kind(a.origin) == TN_EXTENSION_NONE &&
        get_extension_kind(b.origin) == TN_EXTENSION_NONE)
        return check_time_zones(self, "combine", a, b);
    return is_period_arithmetic(operation, a, b) ||
           (operation == TN_ADD && is_period_arithmetic(operation, b, a)) ||
           reject_operands(self, "combine", a, b,
                           "the extension type has no such arithmetic; compute the column first");
}

static bool is_time_point(typed_operand operand) {
    return operand.node->type.category == TN_CATEGORY_TIMESTAMP ||
           get_extension_kind(operand.origin) == TN_EXTENSION_PERIOD;
}

bool tn_check_logical_types(tn_job *job, const tenon_table *const tables[2],
                            const tenon_table *const *prepared_tables,
                            const tn_expression *expression) {
    const tn_binder self = {job, tables, prepared_tables};
    const tn_node *nodes = expression->nodes;
    typed_operand *operands = tn_allocate_scratch(job, expression->bound_count * sizeof *operands);
    for (size_t i = 0; tn_is_job_ok(job) && i < expression->bound_count; i++) {
        const tn_node *node = &nodes[i];
        operands[i] = (typed_operand){node, tn_get_node_column(tables, node)};
        if (node->operation < TN_ADD || node->operation > TN_COMPARE) continue;
        typed_operand a = operands[node->operands[0]], b = operands[node->operands[1]];
        if (a.node->always_null || b.node->always_null) continue;
        if (node->operation == TN_COMPARE) check_comparison(&self, node->relation, a, b);
        /* A timestamp or a period keeps its logical type when an offset is added or subtracted. */
        else if (check_arithmetic(&self, node->operation, a, b) &&
                 is_time_point(a) != is_time_point(b))
            operands[i].origin = is_time_point(a) ? a.origin : b.origin;
    }
    tn_free(operands);
    return tn_is_job_ok(job);
}
