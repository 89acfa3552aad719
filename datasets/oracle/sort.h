/* A parallel LSD radix sort. It shares no code with the kernels that it checks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct tenon_sort_entry {
    uint64_t key;
    uint64_t item;
} tenon_sort_entry;

/* The sort's memory beyond a second copy of the entries is at most this. */
constexpr int TENON_SORT_OVERHEAD_BYTES = 1 << 20;

/* Sorts by key, stably. Takes ownership of `entries`, which is from malloc, and returns the sorted
 * array, or null if out of memory. */
tenon_sort_entry *tenon_sort_entries(tenon_sort_entry *entries, size_t count);
