/* A sparse table: answers range maximum queries over block maxima in constant time. */
#pragma once

#include "runtime/job.h"

typedef struct tn_range_max_table {
    size_t count;
    const uint64_t *values; /* each block's maximum */
    uint32_t *argmax[32];   /* [level][b]: the argmax of blocks [b, b + 2^level); level 0 is b */
} tn_range_max_table;

bool tn_build_range_max_table(tn_job *job, const uint64_t *values, size_t count,
                              tn_range_max_table *out);

static inline size_t tn_select_max_block(const tn_range_max_table *table, unsigned level, size_t a,
                                         size_t b) {
    if (level > 0) {
        a = table->argmax[level][a];
        b = table->argmax[level][b];
    }
    return table->values[a] > table->values[b] ? a : b;
}

/* Returns the argmax of the non-empty range of blocks [first, end). */
static inline size_t tn_find_max_block(const tn_range_max_table *table, size_t first, size_t end) {
    unsigned level = 63 - (unsigned)__builtin_clzll(end - first);
    return tn_select_max_block(table, level, first, end - ((size_t)1 << level));
}
