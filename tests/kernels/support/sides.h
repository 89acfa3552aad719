/* Seeded key columns in the shapes that break joins. */
#pragma once

#include <tenon/tenon.h>

/* How key number k maps to a key value. */
typedef enum key_values {
    VALUES_SPARSE,    /* scattered over the whole width */
    VALUES_DENSE,     /* k itself */
    VALUES_EXTREME,   /* next to zero, all ones and the sign bit */
    VALUES_HIGH_BITS, /* equal in their low 8 (of 32) or 40 (of 64) bits */
    VALUES_COUNT,
} key_values;

typedef enum key_order {
    ORDER_SHUFFLED,
    ORDER_UNSIGNED,
    ORDER_SIGNED,
    ORDER_REVERSED,
    ORDER_CLUSTERED,     /* equal keys are adjacent, but not sorted */
    ORDER_ALMOST_SORTED, /* sorted, but for the last row */
    ORDER_COUNT,
} key_order;

typedef struct side_shape {
    size_t rows;
    uint64_t first_key;   /* rows draw from `keys` key numbers that start here */
    uint64_t keys;        /* 0 gives every row a key of its own */
    unsigned hot_percent; /* rows that take the first key */
    unsigned null_percent;
    key_values values;
    key_order order;
} side_shape;

/* Null rows keep a key that would match. Free the result with free_side(). */
tenon_keys make_side(side_shape shape, unsigned bits, uint64_t seed);
void free_side(tenon_keys *side);

/* A row's key; 0 for every row of a side without a condition. */
uint64_t get_side_key(const tenon_keys *side, size_t row);
bool is_side_row_null(const tenon_keys *side, size_t row);
