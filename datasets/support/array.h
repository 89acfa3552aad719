/* Allocation of fixed-size and growing arrays, which are released with free(). */
#pragma once

#include "datasets/support/error.h"

#include <stdlib.h>

static inline size_t tenon_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t tenon_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Returns an uninitialized array, or null if out of memory; `count` may be 0. A large array
 * requests huge pages, which reduce page faults and TLB misses. */
TENON_DATASETS_API void *tenon_allocate_array(size_t count, size_t element_bytes);

/* Grows `array` to at least `count` elements and returns it. If out of memory, returns null and
 * leaves `array` unchanged. */
static inline void *tenon_reserve_capacity(void *array, size_t *capacity, size_t count,
                                           size_t element_bytes) {
    if (array && count <= *capacity) return array;
    const size_t new_capacity = 2 * count + 16;
    void *grown = realloc(array, new_capacity * element_bytes);
    if (grown) *capacity = new_capacity;
    return grown;
}
