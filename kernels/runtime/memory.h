/* The pooling allocator behind all of the library's memory. It enforces the memory limit, and
 * reuses blocks because page faults on fresh memory cost as much as a fast join. It is destroyed
 * once its context is retired and its last result is freed. */
#pragma once

#include "runtime/base.h"

typedef struct tn_memory tn_memory;

typedef enum tn_lifetime {
    TN_SCRATCH, /* freed when the call ends, if not before */
    TN_RESULT,  /* freed by the owner of the call's result */
} tn_lifetime;

/* Returns nullptr if options->allocator fails. */
tn_memory *tn_memory_create(const tenon_context_options *options, unsigned thread_count);
void tn_memory_retire(tn_memory *memory);
void tn_memory_trim(tn_memory *memory);

/* Delimit one call of the library. The end frees its scratch memory and reports its peak usage. */
void tn_memory_begin_call(tn_memory *memory);
void tn_memory_end_call(tn_memory *memory, tenon_report *report);

/* Returns cache-line-aligned memory, or nullptr with *over_limit set if the limit caused it. */
void *tn_memory_allocate(tn_memory *memory, size_t data_bytes, tn_lifetime lifetime,
                         bool *over_limit);

/* Thread-safe, even outside a call. Ignores nullptr. */
void tn_free(void *pointer);

/* Frees a scratch block and all scratch allocated after it. Must not be called from a task. */
void tn_free_scratch_since(void *pointer);

/* Keeps the call's scratch memory alive until the returned handle is passed to tn_free_detached. */
void *tn_memory_detach_scratch(tn_memory *memory);
void tn_free_detached(void *handle);

size_t tn_memory_get_limit(tn_memory *memory);

/* The limit minus the bytes in use. */
size_t tn_memory_get_available_bytes(tn_memory *memory);

/* Whether `bytes` more would stay within the limit. */
bool tn_memory_has_capacity(tn_memory *memory, double bytes);

/* Returns the next slab size of an arena that holds `total_bytes`: small at first, then whole
 * huge pages. All arenas share a few sizes, so that the pool can reuse their slabs. */
size_t tn_get_next_slab_bytes(size_t total_bytes, unsigned thread_count);
