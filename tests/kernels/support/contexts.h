/* Test contexts, and an allocator that tracks its bytes and can fail the n-th allocation. */
#pragma once

#include "support/testing.h"

#include <stdatomic.h>
#include <tenon/tenon.h>

constexpr size_t MIB = 1 << 20;

static inline tenon_context *create_context(tenon_context_options options) {
    tenon_context *context;
    assert_ok(tenon_context_create(&options, &context));
    return context;
}

#define CREATE_CONTEXT(...) create_context((tenon_context_options){__VA_ARGS__})

typedef struct allocation_tracker {
    atomic_size_t bytes, peak_bytes, allocations;
    size_t failing_allocation; /* counted from 1; 0 for none */
} allocation_tracker;

/* Also counts the allocation. */
static inline bool should_fail_allocation(allocation_tracker *tracker) {
    return ++tracker->allocations == tracker->failing_allocation;
}

static inline void *allocate_tracked(void *state, size_t bytes, size_t alignment) {
    allocation_tracker *tracker = state;
    if (should_fail_allocation(tracker)) return nullptr;
    const size_t total_bytes = atomic_fetch_add(&tracker->bytes, bytes) + bytes;
    size_t peak = tracker->peak_bytes;
    while (peak < total_bytes &&
           !atomic_compare_exchange_weak(&tracker->peak_bytes, &peak, total_bytes)) {
    }
    return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

static inline void release_tracked(void *state, void *memory, size_t bytes) {
    ((allocation_tracker *)state)->bytes -= bytes;
    free(memory);
}

static inline tenon_allocator make_tracking_allocator(allocation_tracker *tracker) {
    return (tenon_allocator){allocate_tracked, release_tracked, tracker};
}

static inline tenon_context *open_context(allocation_tracker *tracker, size_t memory_limit) {
    return CREATE_CONTEXT(.threads = 2, .memory_limit = memory_limit,
                          .allocator = make_tracking_allocator(tracker));
}

static inline void close_context(tenon_context *context, const allocation_tracker *tracker) {
    tenon_context_destroy(context);
    assert_int_equal(tracker->bytes, 0);
}
