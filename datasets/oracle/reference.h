/* A second implementation of the condition language of docs/joins.md, for the column types that CSV
 * files produce. It evaluates one pair of rows at a time and shares no code with the kernels.
 * Rejecting invalid conditions is left to the kernels: their value here is unspecified. */
#pragma once

#include "datasets/table/frame.h"

constexpr int64_t TENON_SECOND_NANOSECONDS = 1'000'000'000;
constexpr int64_t TENON_DAY_NANOSECONDS = 86'400 * TENON_SECOND_NANOSECONDS;

typedef struct tenon_value_type {
    /* A boolean is the exact number 0 or 1. Instants and durations, which include times of day,
     * are in nanoseconds. */
    enum { TENON_EXACT, TENON_FLOAT64, TENON_STRING, TENON_INSTANT, TENON_DURATION } kind;
    int scale;          /* decimal digits after the point, of an exact number */
    bool is_whole_days; /* a date, or a duration that leaves a date a date */
} tenon_value_type;

typedef struct tenon_value {
    union {
        __int128 exact;
        double float64;
        tenon_string_view string;
    };
    bool is_null;
} tenon_value;

typedef enum tenon_operation {
    TENON_OP_LITERAL,
    TENON_OP_COLUMN,
    TENON_OP_NOT,
    TENON_OP_IS_NULL,
    TENON_OP_AND,
    TENON_OP_OR,
    TENON_OP_ADD,
    TENON_OP_SUBTRACT,
    TENON_OP_MULTIPLY,
    TENON_OP_COMPARE,
} tenon_operation;

/* The outcomes for which a comparison is true. */
enum { TENON_BELOW = 1, TENON_EQUAL = 2, TENON_ABOVE = 4, TENON_BOTH_NULL = 8 };

typedef struct tenon_node {
    tenon_operation operation;
    tenon_value_type type;
    size_t operands[2];   /* indices of earlier nodes */
    size_t short_circuit; /* the AND or OR whose first operand this is, or 0 */
    unsigned outcomes;    /* of a comparison */
    tenon_value literal;
    const tenon_column *column;
    int side;           /* of the column: 0 is left */
    int64_t multiplier; /* from the column's stored integer to its value */
} tenon_node;

/* The nodes are in evaluation order, so the last is the root. */
typedef struct tenon_reference {
    tenon_node *nodes;
    size_t node_count;
    char *strings; /* the storage of string literals */
} tenon_reference;

/* Call tenon_free_reference() even after a failure. */
bool tenon_parse_reference(const char *condition, const tenon_frame *const tables[2],
                           tenon_reference *reference, tenon_error *error);

void tenon_free_reference(tenon_reference *reference);

/* Whether the condition is true of a left and a right row. `values` is scratch space for
 * node_count elements. */
bool tenon_evaluate_reference(const tenon_reference *reference, const size_t rows[2],
                              tenon_value *values);
