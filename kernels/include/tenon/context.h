/* The context: threads, allocator, memory pool, and the last call's message and report. */
#ifndef TENON_CONTEXT_H
#define TENON_CONTEXT_H

#include <tenon/options.h>

typedef enum tenon_status {
    TENON_OK,
    TENON_ERROR_INVALID,     /* an argument or an input is wrong */
    TENON_ERROR_UNSUPPORTED, /* the strategy or the CPU does not support the request */
    TENON_ERROR_MEMORY,      /* the memory limit was reached, or the allocator failed */
    TENON_ERROR_CANCELLED,   /* the caller stopped the join */
} tenon_status;

/* Both functions may be called from several threads at once. `allocate` returns NULL on failure. */
typedef struct tenon_allocator {
    void *(*allocate)(void *state, size_t bytes, size_t alignment);
    void (*release)(void *state, void *memory, size_t bytes);
    void *state; /* must stay valid until the context and all its results are freed */
} tenon_allocator;

#define TENON_MAX_THREADS 1024

/* A zero field takes its default. */
typedef struct tenon_context_options {
    unsigned threads;          /* default: tenon_default_threads() */
    size_t memory_limit;       /* bytes held at once; default: tenon_available_memory() */
    size_t pool_limit;         /* freed bytes kept for reuse; default: a quarter of memory_limit */
    tenon_allocator allocator; /* default: the C library's */
} tenon_context_options;

/* A context runs one call at a time. Use one for each thread that joins. */
typedef struct tenon_context tenon_context;

/* `options` may be NULL. On failure *context is NULL. */
TENON_API tenon_status tenon_context_create(const tenon_context_options *options,
                                            tenon_context **context);

/* Results stay valid after their context is destroyed. NULL is ignored. */
TENON_API void tenon_context_destroy(tenon_context *context);

/* Releases the pooled memory to the allocator, so that the next join starts on fresh pages. */
TENON_API void tenon_context_trim(tenon_context *context);

/* Lets a long call be stopped. `poll` runs on the calling thread, about every 20 ms; returning true
 * ends the call with TENON_ERROR_CANCELLED. NULL turns it off. */
TENON_API void tenon_context_set_interrupt(tenon_context *context, bool (*poll)(void *state),
                                           void *state);

/* Runs on worker `thread` when it enters or leaves a phase, so on several threads at once. Each
 * thread's calls alternate, and it may enter a phase many times in one join. */
typedef void (*tenon_phase_hook)(void *state, unsigned thread, tenon_phase phase, bool is_entering);

/* Lets a profiler attribute events to phases. NULL turns it off. */
TENON_API void tenon_context_set_phase_hook(tenon_context *context, tenon_phase_hook hook,
                                            void *state);

/* Why the last call failed; empty if it did not. Valid until the next call. */
TENON_API const char *tenon_context_message(const tenon_context *context);

/* What the last join did. Valid until the next call. */
TENON_API const tenon_report *tenon_context_report(const tenon_context *context);

/* The minimum of the CPU affinity count, the cgroup's CPU quota and OMP_NUM_THREADS. */
TENON_API unsigned tenon_default_threads(void);

/* Starts the calling thread's OpenMP team ahead of a join, and returns its size: `thread_count`, or
 * fewer if the system cannot create them. Call it before an OpenMP region of your own, and give the
 * region that size: OpenMP ends the process if it cannot create a thread. */
TENON_API unsigned tenon_start_threads(unsigned thread_count);

/* Bytes that this process can still allocate without swapping, or exceeding its cgroup's
 * memory.max or memory.high, `ulimit -v` or `ulimit -d`. Reclaimable file cache counts as
 * available. */
TENON_API size_t tenon_available_memory(void);

/* The data cache sizes, in bytes, from which the kernels size their partitions. */
typedef struct tenon_caches {
    size_t l1, l2, l3;
} tenon_caches;

TENON_API tenon_caches tenon_cache_sizes(void);

#endif
