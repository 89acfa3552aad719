/* Free blocks, in segregated free lists by thread and size class. A block returns to the thread
 * that allocated it, whichever thread frees it, because its pages are on that thread's NUMA node.
 * All functions are thread-safe; each locks only one thread's lists at a time. */
#pragma once

#include "runtime/base.h"

#include <pthread.h>

constexpr size_t TN_CLASSES_PER_DOUBLING = 8;
constexpr size_t TN_SIZE_CLASS_COUNT = 64 * TN_CLASSES_PER_DOUBLING;

typedef struct tn_pool_block {
    struct tn_pool_block *next_free;
    size_t bytes;   /* a result of tn_round_up_to_size_class */
    unsigned owner; /* a thread index */
} tn_pool_block;

typedef struct tn_free_lists {
    alignas(TN_CACHE_LINE_BYTES) pthread_mutex_t lock;
    atomic_uint numa_node;
    _Atomic(tn_pool_block *) heads[TN_SIZE_CLASS_COUNT]; /* written under `lock` */
} tn_free_lists;

/* The counts include the blocks that are being inserted or removed. */
typedef struct tn_pool {
    tn_free_lists *lists; /* by thread */
    unsigned thread_count;
    alignas(TN_CACHE_LINE_BYTES) atomic_size_t bytes;
    atomic_size_t block_counts[TN_SIZE_CLASS_COUNT];
} tn_pool;

size_t tn_round_up_to_size_class(size_t bytes);

/* `lists` is uninitialised storage for `thread_count` elements. */
void tn_pool_init(tn_pool *pool, tn_free_lists *lists, unsigned thread_count);
void tn_pool_destroy(tn_pool *pool);

void tn_pool_insert(tn_pool *pool, tn_pool_block *block);

/* These remove and return a block, or return nullptr if there is none. */
tn_pool_block *tn_pool_take_own(tn_pool *pool, unsigned thread, size_t bytes);
tn_pool_block *tn_pool_take_largest(tn_pool *pool);

/* Records that `thread` runs on `numa_node`, and takes a block of another thread on that node.
 * Scheduling is dynamic, so without stealing each thread's lists would grow to its worst case. */
tn_pool_block *tn_pool_steal(tn_pool *pool, unsigned thread, unsigned numa_node, size_t bytes);
