/* Joins over plain key arrays: keys in, row numbers out. */
#ifndef TENON_JOIN_H
#define TENON_JOIN_H

#include <tenon/context.h>

/* The row number of the missing side, in an unmatched row of an outer join. */
#define TENON_NO_ROW UINT32_MAX
#define TENON_MAX_ROWS (UINT32_MAX - 1)

/* One side's keys. Keys are equal when their bits are, and every value is legal. Both sides have
 * the same `bits`. With `bits` 0 there is no condition: every left row matches every right row. */
typedef struct tenon_keys {
    const void *values;      /* `rows` integers, signed or unsigned */
    const uint8_t *validity; /* bit i % 8 of byte i / 8 is 0 if row i is null; NULL if none is */
    uint64_t rows;           /* at most TENON_MAX_ROWS */
    unsigned bits;           /* 32, 64 or 0 */
} tenon_keys;

/* Result rows: left[i] joins right[i]. Semi and anti joins have no right side: `right` is NULL. */
typedef struct tenon_batch {
    const uint32_t *left;
    const uint32_t *right;
    size_t rows;
} tenon_batch;

/* A stored result: batches, in no particular order. */
typedef struct tenon_pairs tenon_pairs;

/* Receives one batch, which is valid only during the call. Threads call it at the same time, each
 * with its own `thread` below the context's thread count. Returning false cancels the join. */
typedef bool (*tenon_batch_callback)(void *state, unsigned thread, const tenon_batch *batch);

/* In the three joins, `options` may be NULL. A null key matches nothing. */

/* Counts the result's rows without listing them. */
TENON_API tenon_status tenon_keys_count(tenon_context *context, const tenon_keys *left,
                                        const tenon_keys *right, const tenon_join_options *options,
                                        uint64_t *rows);

/* Stores the result. Free it with tenon_pairs_free(). On failure *pairs is NULL. */
TENON_API tenon_status tenon_keys_join(tenon_context *context, const tenon_keys *left,
                                       const tenon_keys *right, const tenon_join_options *options,
                                       tenon_pairs **pairs);

/* Passes the result to `callback`, in memory that does not grow with the result. */
TENON_API tenon_status tenon_keys_stream(tenon_context *context, const tenon_keys *left,
                                         const tenon_keys *right, const tenon_join_options *options,
                                         tenon_batch_callback callback, void *state);

TENON_API uint64_t tenon_pairs_rows(const tenon_pairs *pairs);

/* The result's batches; *count receives how many there are. */
TENON_API const tenon_batch *tenon_pairs_batches(const tenon_pairs *pairs, size_t *count);

/* Returns the memory to the context's pool. Any thread may call it. NULL is ignored. */
TENON_API void tenon_pairs_free(tenon_pairs *pairs);

#endif
