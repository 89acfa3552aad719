/* Block lifetimes, the memory limit and usage accounting, over a pool and the context's allocator.
 *
 *     block          | header | red zone | data | padding up to the size class |
 *     scratch[t] --> block <--> block <--> ...   thread t's scratch blocks, newest first
 *
 * Reusing a block and freeing scratch take only per-thread locks, and update atomic counters.
 * Under AddressSanitizer, red zones, padding and the data of free blocks are poisoned. */
#include "runtime/memory.h"

#include "runtime/os.h"
#include "runtime/poison.h"
#include "runtime/pool.h"
#include "runtime/team.h"

#include <stdlib.h>

/* A context allocates this much before it queries the system's available memory. */
constexpr size_t INITIAL_LIMIT_BYTES = 8 * TN_MIB;
/* By default, the pool holds at most the memory limit divided by this. */
constexpr size_t POOL_DIVISOR = 4;
/* Touching this much memory takes far longer than that query. */
constexpr size_t MIN_REFRESH_BYTES = 64 * TN_MIB;

typedef struct header {
    alignas(TN_CACHE_LINE_BYTES) tn_pool_block base; /* `bytes` includes this header */
    tn_memory *memory;
    struct header *next, *previous; /* in a scratch list */
    uint64_t sequence_number;       /* orders the allocations of all threads */
    tn_lifetime lifetime;
    bool is_pooled;
} header;

typedef struct scratch_list {
    alignas(TN_CACHE_LINE_BYTES) pthread_mutex_t lock;
    header *newest;
} scratch_list;

struct tn_memory {
    tenon_allocator allocator;
    atomic_size_t pool_limit;

    pthread_mutex_t lock; /* guards this group of fields */
    size_t limit;
    size_t held_bytes;              /* in use or pooled */
    uint64_t first_sequence_number; /* of the current call */
    bool limit_follows_system, pool_follows_limit, limit_is_stale;

    /* One for each block in use, and one for the context until it retires. */
    alignas(TN_CACHE_LINE_BYTES) atomic_size_t reference_count;
    _Atomic(uint64_t) next_sequence_number;
    atomic_size_t call_bytes, scratch_bytes, peak_bytes, peak_scratch_bytes; /* of the call */

    tn_pool pool;
    scratch_list scratch[]; /* by thread; the pool's free lists follow */
};

static constexpr size_t DATA_OFFSET = sizeof(header) + TN_RED_ZONE_BYTES;

static void *get_data(header *block) {
    return (char *)block + DATA_OFFSET;
}

static header *get_header(void *data) {
    return (header *)((char *)data - DATA_OFFSET);
}

static void *libc_allocate(void *, size_t bytes, size_t alignment) {
    void *block = nullptr;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
}

static void libc_release(void *, void *block, size_t) {
    free(block);
}

static size_t get_state_bytes(unsigned thread_count) {
    return sizeof(tn_memory) + thread_count * (sizeof(scratch_list) + sizeof(tn_free_lists));
}

tn_memory *tn_memory_create(const tenon_context_options *options, unsigned thread_count) {
    tenon_allocator allocator = options->allocator;
    if (!allocator.allocate) allocator = (tenon_allocator){libc_allocate, libc_release, nullptr};
    tn_memory *memory =
        allocator.allocate(allocator.state, get_state_bytes(thread_count), TN_CACHE_LINE_BYTES);
    if (!memory) return nullptr;
    size_t limit = options->memory_limit;
    size_t pool_limit = limit ? limit / POOL_DIVISOR : INITIAL_LIMIT_BYTES;
    *memory = (tn_memory){.allocator = allocator,
                          .pool_limit = options->pool_limit ? options->pool_limit : pool_limit,
                          .limit = limit ? limit : INITIAL_LIMIT_BYTES,
                          .limit_follows_system = !limit,
                          .pool_follows_limit = !options->pool_limit,
                          .reference_count = 1};
    pthread_mutex_init(&memory->lock, nullptr);
    for (unsigned i = 0; i < thread_count; i++) {
        memory->scratch[i].newest = nullptr;
        pthread_mutex_init(&memory->scratch[i].lock, nullptr);
    }
    tn_pool_init(&memory->pool, (tn_free_lists *)(memory->scratch + thread_count), thread_count);
    return memory;
}

/* Requires the lock. Releases the largest blocks first, to minimise the number of calls. */
static void shrink_pool(tn_memory *memory, size_t target_bytes) {
    for (tn_pool_block *block;
         memory->pool.bytes > target_bytes && (block = tn_pool_take_largest(&memory->pool));) {
        memory->held_bytes -= block->bytes;
        tn_unpoison(block, block->bytes);
        memory->allocator.release(memory->allocator.state, block, block->bytes);
    }
}

void tn_memory_trim(tn_memory *memory) {
    pthread_mutex_lock(&memory->lock);
    shrink_pool(memory, 0);
    pthread_mutex_unlock(&memory->lock);
}

static void drop_reference(tn_memory *memory) {
    if (--memory->reference_count > 0) return;
    assert(memory->held_bytes == 0);
    unsigned thread_count = memory->pool.thread_count;
    for (unsigned i = 0; i < thread_count; i++) pthread_mutex_destroy(&memory->scratch[i].lock);
    pthread_mutex_destroy(&memory->lock);
    tn_pool_destroy(&memory->pool);
    memory->allocator.release(memory->allocator.state, memory, get_state_bytes(thread_count));
}

void tn_memory_retire(tn_memory *memory) {
    pthread_mutex_lock(&memory->lock);
    memory->pool_limit = 0;
    memory->pool_follows_limit = false;
    shrink_pool(memory, 0);
    pthread_mutex_unlock(&memory->lock);
    drop_reference(memory);
}

/* Requires the lock. Available memory changes during a context's lifetime, but querying it takes
 * longer than a small join, so each call does it lazily and at most once. */
static void refresh_limit(tn_memory *memory) {
    if (!memory->limit_is_stale) return;
    memory->limit = memory->held_bytes + tn_os_read_available_memory("");
    if (memory->pool_follows_limit) memory->pool_limit = memory->limit / POOL_DIVISOR;
    memory->limit_is_stale = false;
}

/* Requires the lock. */
static size_t get_used_bytes(const tn_memory *memory) {
    return memory->held_bytes - memory->pool.bytes;
}

size_t tn_memory_get_limit(tn_memory *memory) {
    pthread_mutex_lock(&memory->lock);
    refresh_limit(memory);
    size_t limit = memory->limit;
    pthread_mutex_unlock(&memory->lock);
    return limit;
}

size_t tn_memory_get_available_bytes(tn_memory *memory) {
    pthread_mutex_lock(&memory->lock);
    refresh_limit(memory);
    size_t bytes = memory->limit - tn_min(get_used_bytes(memory), memory->limit);
    pthread_mutex_unlock(&memory->lock);
    return bytes;
}

bool tn_memory_has_capacity(tn_memory *memory, double bytes) {
    pthread_mutex_lock(&memory->lock);
    double total_bytes = (double)get_used_bytes(memory) + bytes;
    if (bytes >= MIN_REFRESH_BYTES || total_bytes > (double)memory->limit) refresh_limit(memory);
    bool fits = total_bytes <= (double)memory->limit;
    pthread_mutex_unlock(&memory->lock);
    return fits;
}

/* Counts `bytes` more as held, and releases pooled blocks if the limit requires it. */
static bool reserve_bytes(tn_memory *memory, size_t bytes) {
    pthread_mutex_lock(&memory->lock);
    if (bytes >= TN_HUGE_PAGE_BYTES || get_used_bytes(memory) + bytes > memory->limit)
        refresh_limit(memory);
    /* A loop, because other threads take pooled blocks without this lock. */
    for (size_t used_bytes; memory->held_bytes + bytes > memory->limit &&
                            (used_bytes = get_used_bytes(memory)) + bytes <= memory->limit;)
        shrink_pool(memory, memory->limit - used_bytes - bytes);
    bool fits = memory->held_bytes + bytes <= memory->limit;
    if (fits) memory->held_bytes += bytes;
    pthread_mutex_unlock(&memory->lock);
    return fits;
}

static void *allocate_fresh(tn_memory *memory, size_t bytes, bool *over_limit) {
    *over_limit = !reserve_bytes(memory, bytes);
    if (*over_limit) return nullptr;
    const tenon_allocator *allocator = &memory->allocator;
    bool is_huge = bytes >= TN_HUGE_PAGE_BYTES;
    size_t alignment = is_huge ? TN_HUGE_PAGE_BYTES : TN_CACHE_LINE_BYTES;
    bool had_pooled_blocks = memory->pool.bytes > 0; /* another thread may release them first */
    void *block = allocator->allocate(allocator->state, bytes, alignment);
    if (!block) {
        pthread_mutex_lock(&memory->lock);
        if (had_pooled_blocks || memory->pool.bytes > 0) { /* release the pool and retry */
            shrink_pool(memory, 0);
            block = allocator->allocate(allocator->state, bytes, alignment);
        }
        if (!block) memory->held_bytes -= bytes;
        pthread_mutex_unlock(&memory->lock);
    }
    if (block && is_huge) tn_os_advise_huge_pages(block, bytes);
    return block;
}

static void add_usage(atomic_size_t *usage, atomic_size_t *peak, size_t bytes) {
    size_t total = *usage += bytes, previous_peak = *peak;
    while (previous_peak < total && !atomic_compare_exchange_weak(peak, &previous_peak, total)) {
    }
}

static void register_block(tn_memory *memory, header *block) {
    memory->reference_count++;
    block->sequence_number = memory->next_sequence_number++;
    add_usage(&memory->call_bytes, &memory->peak_bytes, block->base.bytes);
    if (block->lifetime != TN_SCRATCH) return;
    add_usage(&memory->scratch_bytes, &memory->peak_scratch_bytes, block->base.bytes);
    scratch_list *list = &memory->scratch[block->base.owner];
    pthread_mutex_lock(&list->lock);
    block->next = list->newest;
    if (block->next) block->next->previous = block;
    list->newest = block;
    pthread_mutex_unlock(&list->lock);
}

void *tn_memory_allocate(tn_memory *memory, size_t data_bytes, tn_lifetime lifetime,
                         bool *over_limit) {
    *over_limit = data_bytes > SIZE_MAX / 4;
    if (*over_limit) return nullptr;
    size_t bytes = tn_round_up_to_size_class(data_bytes + DATA_OFFSET);
    tn_pool *pool = &memory->pool;
    /* Outside a task, the index can be that of the application's own OpenMP team. */
    unsigned thread = tn_get_thread_index() % pool->thread_count;
    header *block = (header *)tn_pool_take_own(pool, thread, bytes);
    if (!block) block = (header *)tn_pool_steal(pool, thread, tn_os_get_numa_node(), bytes);
    assert(!block || (block->is_pooled && block->base.bytes == bytes));
    if (!block) block = allocate_fresh(memory, bytes, over_limit);
    if (!block) return nullptr;

    *block = (header){{.bytes = bytes, .owner = thread}, memory, .lifetime = lifetime};
    register_block(memory, block);
    tn_poison(block + 1, bytes - sizeof *block);
    tn_unpoison(get_data(block), data_bytes);
    return get_data(block);
}

static void unregister_scratch(tn_memory *memory, header *block) {
    scratch_list *list = &memory->scratch[block->base.owner];
    pthread_mutex_lock(&list->lock);
    *(block->previous ? &block->previous->next : &list->newest) = block->next;
    if (block->next) block->next->previous = block->previous;
    pthread_mutex_unlock(&list->lock);
    memory->scratch_bytes -= block->base.bytes;
    memory->call_bytes -= block->base.bytes;
}

/* Takes the lock, because any thread may free a result while the next call begins. */
static void unregister_result(tn_memory *memory, const header *block) {
    pthread_mutex_lock(&memory->lock);
    if (block->sequence_number >= memory->first_sequence_number)
        memory->call_bytes -= block->base.bytes;
    pthread_mutex_unlock(&memory->lock);
}

void tn_free(void *pointer) {
    if (!pointer) return;
    header *block = get_header(pointer);
    tn_memory *memory = block->memory;
    assert(!block->is_pooled);
    block->is_pooled = true;
    tn_poison(block + 1, block->base.bytes - sizeof *block);
    if (block->lifetime == TN_SCRATCH)
        unregister_scratch(memory, block);
    else
        unregister_result(memory, block);
    tn_pool_insert(&memory->pool, &block->base);
    if (memory->pool.bytes > memory->pool_limit) {
        pthread_mutex_lock(&memory->lock);
        shrink_pool(memory, memory->pool_limit);
        pthread_mutex_unlock(&memory->lock);
    }
    drop_reference(memory);
}

/* No task is running, so reading the scratch lists needs no lock. */
static void free_scratch_from(tn_memory *memory, uint64_t sequence_number) {
    for (unsigned i = 0; i < memory->pool.thread_count; i++)
        for (header *block;
             (block = memory->scratch[i].newest) && block->sequence_number >= sequence_number;)
            tn_free(get_data(block));
}

void tn_free_scratch_since(void *pointer) {
    const header *oldest = get_header(pointer);
    assert(oldest->lifetime == TN_SCRATCH);
    free_scratch_from(oldest->memory, oldest->sequence_number);
}

void *tn_memory_detach_scratch(tn_memory *memory) {
    header *handle = nullptr, **tail = &handle;
    for (unsigned i = 0; i < memory->pool.thread_count; i++) {
        for (*tail = memory->scratch[i].newest; *tail; tail = &(*tail)->next)
            (*tail)->lifetime = TN_RESULT;
        memory->scratch[i].newest = nullptr;
    }
    memory->scratch_bytes = 0;
    return handle;
}

void tn_free_detached(void *handle) {
    for (header *block = handle, *next; block; block = next) {
        next = block->next;
        tn_free(get_data(block));
    }
}

void tn_memory_begin_call(tn_memory *memory) {
    pthread_mutex_lock(&memory->lock);
    assert(memory->scratch_bytes == 0 && "a context runs one call at a time");
    memory->first_sequence_number = memory->next_sequence_number;
    memory->call_bytes = memory->peak_bytes = memory->peak_scratch_bytes = 0;
    memory->limit_is_stale = memory->limit_follows_system;
    pthread_mutex_unlock(&memory->lock);
}

void tn_memory_end_call(tn_memory *memory, tenon_report *report) {
    free_scratch_from(memory, 0);
    report->peak_bytes = memory->peak_bytes;
    report->peak_working_bytes = memory->peak_scratch_bytes;
    report->output_bytes = memory->call_bytes;
}

size_t tn_get_next_slab_bytes(size_t total_bytes, unsigned thread_count) {
    size_t bytes = TN_HUGE_PAGE_BYTES;
    if (total_bytes < TN_HUGE_PAGE_BYTES / 4)
        bytes = total_bytes ? TN_HUGE_PAGE_BYTES / 4 : 128 * TN_KIB;
    /* Each slab can be a mapping of its own, and Linux allows a process 65,530 of those. */
    if (total_bytes >= 256 * TN_HUGE_PAGE_BYTES) bytes = 16 * TN_HUGE_PAGE_BYTES;
    /* Every thread leaves its last slab partly unused, so a large team's slabs grow gradually. */
    if (thread_count > TN_MAX_SMALL_TEAM_SIZE)
        bytes = tn_clamp((size_t)1 << tn_ceil_log2(total_bytes / 8), 64 * TN_KIB, bytes);
    return bytes - DATA_OFFSET;
}
