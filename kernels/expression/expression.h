/* A join condition as an expression tree, stored in postfix order. A node's subtree is the nodes
 * from its `first` to itself, so traversals need no recursion. */
#pragma once

#include "arrow/categories.h"
#include "arrow/column_names.h"
#include "simd/simd.h"

constexpr int TN_MAX_NODES = 65536;
constexpr int TN_MAX_NESTING = 65536;

__extension__ typedef __int128 tn_int128;
__extension__ typedef unsigned __int128 tn_uint128;

typedef enum tn_operation {
    TN_COLUMN,
    TN_LITERAL,
    TN_IS_NULL,
    TN_ADD,
    TN_SUBTRACT,
    TN_MULTIPLY,
    /* In derived terms only: a + b * |a|, or the infinity of b's sign if `a` is huge or NaN. */
    TN_ADD_MARGIN,
    TN_ADD_MARGIN_OR_NULL, /* the same, but null if `a` is NaN */
    TN_COMPARE,
    TN_AND,
    TN_OR,
} tn_operation;

/* Only values of the same category are comparable. */
typedef enum tn_type_category {
    TN_CATEGORY_NULL,
    TN_CATEGORY_BOOLEAN,
    TN_CATEGORY_NUMBER,
    TN_CATEGORY_TIMESTAMP,
    TN_CATEGORY_TIME,
    TN_CATEGORY_DURATION,
    TN_CATEGORY_STRING,
} tn_type_category;

/* The representation of values in a vector. */
typedef enum tn_physical_type {
    TN_BOOLEAN,
    TN_INT32, /* only as the operand of a comparison */
    TN_INT64,
    TN_INT128,
    TN_FLOAT64,
    TN_FLOAT64_CODE, /* an int64_t in Spark's order of doubles, only for comparisons */
    TN_STRING,
} tn_physical_type;

/* The transformation that loading applies to a column's stored values. */
typedef enum tn_decoding {
    TN_DECODE_VALUE,
    TN_DECODE_UUID, /* a 128-bit integer, from 16 bytes or from hexadecimal digits */
    TN_DECODE_RANK, /* the index into an ordered dictionary */
} tn_decoding;

typedef struct tn_value_type {
    tn_type_category category;
    tn_physical_type physical_type;
    unsigned bits;            /* of a signed integer that holds every value; 32 or 64 for a float */
    bool is_integer;          /* overflows at `bits`, whereas a decimal result widens */
    int scale;                /* decimal digits after the point */
    int64_t unit_nanoseconds; /* nanoseconds per unit; 0 unless the type is temporal */
} tn_value_type;

constexpr tn_value_type TN_BOOLEAN_TYPE = {TN_CATEGORY_BOOLEAN, TN_BOOLEAN, .bits = 2};
constexpr tn_value_type TN_FLOAT64_TYPE = {TN_CATEGORY_NUMBER, TN_FLOAT64, .bits = 64};
constexpr tn_value_type TN_STRING_TYPE = {TN_CATEGORY_STRING, .physical_type = TN_STRING};

typedef struct tn_node {
    tn_operation operation;
    tn_relation relation; /* <>, <= and >= are stored as the negations of =, > and < */
    bool null_safe;
    bool negated;           /* NOT is a flag, not a node, so that negated terms can be classified */
    bool has_not_prefix;    /* at least one NOT was written, so the node must be boolean */
    bool source_is_negated; /* `source` is the text of the node's negation */
    bool has_utc_offset;    /* of a timestamp literal, or of arithmetic on one */
    uint32_t first, operands[2];
    tn_string_view source;
    tn_name name;
    union {
        tn_int128 exact;
        double float64;
        tn_string_view string;
    } literal;

    /* Set by binding. */
    tn_column_ref column;
    unsigned sides; /* bit s is set if it reads side s */
    bool always_null;
    tn_value_type type;
    tn_decoding decoding;
    tn_categories categories;     /* the dictionary that TN_DECODE_RANK indexes */
    tn_physical_type target_type; /* the parent's operand type */
    tn_int128 factor;             /* converts an exact value to the parent's unit or scale */

    /* Set by tn_derive_terms(). */
    uint32_t next_derived;                  /* links a term's derived terms; 0 ends the list */
    const struct tn_derivation *derivation; /* nullptr unless it is a derived term */
} tn_node;

constexpr unsigned TN_BOTH_SIDES = 3;

/* The root is the last node before the derived ones. Without nodes, there is no condition. */
typedef struct tn_expression {
    const char *source; /* the condition, which the nodes' `source` points into */
    tn_node *nodes;
    size_t node_count;
    size_t bound_count;             /* the nodes of the condition as written; set by binding */
    const size_t (*key_columns)[2]; /* in a join on names: each key's column index, by side */
    size_t key_column_count;
    size_t capacity; /* of `nodes` */
} tn_expression;

static inline unsigned tn_count_operands(const tn_node *node) {
    return node->operation < TN_IS_NULL ? 0 : node->operation == TN_IS_NULL ? 1 : 2;
}

/* For a node that reads at most one side. A constant counts as right. */
static inline tn_side tn_get_node_side(const tn_node *node) {
    return node->sides == 1U << TN_LEFT ? TN_LEFT : TN_RIGHT;
}

static inline void tn_negate_node(tn_node *node) {
    node->negated = !node->negated;
    node->source_is_negated = !node->source_is_negated;
}

/* Returns the column that `node` reads, or nullptr if `node` is not a column. */
static inline const tn_column *tn_get_node_column(const tenon_table *const tables[2],
                                                  const tn_node *node) {
    if (node->operation != TN_COLUMN) return nullptr;
    return &tables[node->column.side]->columns[node->column.index];
}

/* The arguments of "%.*s" for a node's source, truncated to fit in a message. */
#define TN_SOURCE(node) (int)tn_min((node)->source.length, 200), (node)->source.bytes

/* Parses `query->on` and resolves its column names. `out` keeps no pointer into `query`. */
bool tn_read_condition(tn_job *job, const tenon_table *const tables[2], const tenon_query *query,
                       tn_expression *out);

/* Infers the type of every node, and checks that the root is boolean. */
bool tn_bind_expression(tn_job *job, const tenon_table *const tables[2], tn_expression *expression);
