#include "runtime/pool.h"

constexpr size_t MIN_BLOCK_BYTES = 2 * TN_CLASSES_PER_DOUBLING * TN_CACHE_LINE_BYTES;

static size_t get_size_step(size_t bytes) {
    return tn_max(((size_t)1 << tn_ceil_log2(bytes)) / 2 / TN_CLASSES_PER_DOUBLING,
                  TN_CACHE_LINE_BYTES);
}

size_t tn_round_up_to_size_class(size_t bytes) {
    bytes = tn_max(bytes, MIN_BLOCK_BYTES);
    return tn_round_up(bytes, get_size_step(bytes));
}

static size_t get_size_class(size_t bytes) {
    size_t step_index = (bytes / get_size_step(bytes) - 1) % TN_CLASSES_PER_DOUBLING;
    return tn_ceil_log2(bytes) * TN_CLASSES_PER_DOUBLING + step_index;
}

void tn_pool_init(tn_pool *pool, tn_free_lists *lists, unsigned thread_count) {
    *pool = (tn_pool){.lists = lists, .thread_count = thread_count};
    memset(lists, 0, thread_count * sizeof *lists);
    for (unsigned i = 0; i < thread_count; i++) pthread_mutex_init(&lists[i].lock, nullptr);
}

void tn_pool_destroy(tn_pool *pool) {
    assert(pool->bytes == 0);
    for (unsigned i = 0; i < pool->thread_count; i++) pthread_mutex_destroy(&pool->lists[i].lock);
}

void tn_pool_insert(tn_pool *pool, tn_pool_block *block) {
    assert(block->owner < pool->thread_count);
    tn_free_lists *lists = &pool->lists[block->owner];
    size_t size_class = get_size_class(block->bytes);
    pool->bytes += block->bytes;
    pool->block_counts[size_class]++;
    pthread_mutex_lock(&lists->lock);
    block->next_free = lists->heads[size_class];
    atomic_store_explicit(&lists->heads[size_class], block, memory_order_relaxed);
    pthread_mutex_unlock(&lists->lock);
}

static tn_pool_block *pop_block(tn_pool *pool, tn_free_lists *lists, size_t size_class) {
    if (!lists->heads[size_class]) return nullptr;
    pthread_mutex_lock(&lists->lock);
    tn_pool_block *block = lists->heads[size_class];
    if (block)
        atomic_store_explicit(&lists->heads[size_class], block->next_free, memory_order_relaxed);
    pthread_mutex_unlock(&lists->lock);
    if (!block) return nullptr;
    pool->block_counts[size_class]--;
    pool->bytes -= block->bytes;
    return block;
}

tn_pool_block *tn_pool_take_own(tn_pool *pool, unsigned thread, size_t bytes) {
    return pop_block(pool, &pool->lists[thread], get_size_class(bytes));
}

tn_pool_block *tn_pool_steal(tn_pool *pool, unsigned thread, unsigned numa_node, size_t bytes) {
    size_t size_class = get_size_class(bytes);
    pool->lists[thread].numa_node = numa_node;
    tn_pool_block *block = nullptr;
    /* Each thread starts at its neighbour, so that thieves do not contend for one lock. */
    for (unsigned i = 1; !block && i < pool->thread_count && pool->block_counts[size_class]; i++) {
        tn_free_lists *victim = &pool->lists[(thread + i) % pool->thread_count];
        if (victim->numa_node == numa_node) block = pop_block(pool, victim, size_class);
    }
    return block;
}

tn_pool_block *tn_pool_take_largest(tn_pool *pool) {
    tn_pool_block *block = nullptr;
    for (size_t size_class = TN_SIZE_CLASS_COUNT; !block && size_class-- > 0;)
        for (unsigned i = 0; !block && i < pool->thread_count && pool->block_counts[size_class];
             i++)
            block = pop_block(pool, &pool->lists[i], size_class);
    return block;
}
