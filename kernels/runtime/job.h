/* A job is one call of the library: its threads, its scratch memory and its first error.
 *
 * Internal functions return false or nullptr once the job has failed. They need not clean up,
 * because tn_job_end frees all scratch memory. */
#pragma once

#include "runtime/context.h"
#include "runtime/traffic.h"

#include <pthread.h>

typedef struct tn_job tn_job;

typedef struct tn_worker {
    alignas(2 * TN_CACHE_LINE_BYTES) tn_job *job; /* CPUs prefetch cache lines in pairs */
    unsigned index;
    bool is_in_task; /* between tasks, the calling thread may use any worker's state */
    tenon_phase phase;
    double phase_start, busy_seconds[TENON_PHASE_COUNT];
    double work_start, work_end; /* of its tasks in the current round; both 0 if it ran none */
    tenon_traffic traffic[TENON_PHASE_COUNT];
} tn_worker;

struct tn_job {
    tenon_context *context;
    tenon_report *report;
    const struct tn_simd *simd;
    unsigned thread_count;
    tn_worker *workers; /* workers[0] is the calling thread */
    _Atomic(tenon_status) status;
    atomic_bool cancelled;                /* set even if `status` holds an earlier error */
    atomic_bool has_reached_memory_limit; /* the limit has refused an allocation */
    pthread_t caller;
    double next_poll;
    double start_time, parallel_seconds;    /* the latter with two or more threads at work */
    double idle_seconds[TENON_PHASE_COUNT]; /* the mean over the threads */
};

bool tn_job_begin(tn_job *job, tenon_context *context);
tenon_status tn_job_end(tn_job *job);

/* Records the error, unless the job already has one. Always returns false. */
bool tn_fail(tn_job *job, tenon_status status, const char *format, ...) TN_PRINTF(3);

static inline bool tn_is_job_ok(tn_job *job) {
    return atomic_load_explicit(&job->status, memory_order_relaxed) == TENON_OK;
}

/* Polls the caller's interrupt callback, then returns tn_is_job_ok. Long tasks must call it. */
bool tn_poll_job(tn_job *job);

/* Resumes a failed job, unless its caller has cancelled it. Must not be called from a task. */
void tn_clear_error(tn_job *job);

/* Adds `name` to the report's fast paths. Must not be called from a task. */
void tn_record_fast_path(tn_job *job, const char *name);

typedef void tn_task(void *state, tn_worker *worker, size_t task);

/* Runs tasks [0, task_count) with dynamic scheduling, until the job fails. The wall time is
 * attributed to `phase`, or in proportion to the phases that the tasks enter. */
bool tn_run_tasks(tn_job *job, tenon_phase phase, size_t task_count, tn_task *run, void *state);

typedef void tn_range_task(void *state, tn_worker *worker, tn_span range);

/* tn_run_tasks over [0, item_count), in ranges of `grain_size` items; the last may be shorter. */
bool tn_parallel_for(tn_job *job, tenon_phase phase, size_t item_count, size_t grain_size,
                     tn_range_task *run, void *state);

/* Returns the rows per task of a scan, a power of two: TN_MORSEL_ROWS, or fewer if that would leave
 * threads of a large team without several tasks. */
size_t tn_get_morsel_rows(const tn_job *job, size_t row_count);

/* tn_parallel_for over the morsels of `row_count` rows. */
static inline bool tn_scan_morsels(tn_job *job, tenon_phase phase, size_t row_count,
                                   tn_range_task *run, void *state) {
    return tn_parallel_for(job, phase, row_count, tn_get_morsel_rows(job, row_count), run, state);
}

/* Does nothing outside a task. */
void tn_enter_phase(tn_worker *worker, tenon_phase phase);

void *tn_allocate(tn_job *job, size_t bytes, tn_lifetime lifetime);
void *tn_allocate_scratch(tn_job *job, size_t bytes);
void *tn_allocate_zeroed(tn_job *job, size_t bytes);

/* Scratch memory that a thread reuses across tasks. */
typedef struct tn_buffer {
    void *data;
    size_t capacity;
    tn_lifetime lifetime; /* with TN_RESULT it survives tn_free_scratch_since; free `data` */
} tn_buffer;

/* Returns at least `bytes` of the buffer. Its contents are lost if it grows. */
void *tn_buffer_reserve(tn_job *job, tn_buffer *buffer, size_t bytes);

/* An arena: a region-based bump allocator for one thread, whose allocations are freed together.
 * Zero-initialised, it is empty and holds scratch memory.
 *
 *     slabs --> | link | allocation | allocation | free_bytes ... |
 *                  |                             ^ next
 *                  '--> | link | allocations of the previous slab |
 */
typedef struct tn_arena {
    tn_lifetime lifetime;
    void *slabs;
    char *next;
    size_t free_bytes, total_bytes;
    size_t max_slab_bytes; /* 0 for no maximum */
} tn_arena;

/* Rounds `bytes` up to 16. If every size is a multiple of the cache line, so is every address. */
void *tn_arena_allocate(tn_job *job, tn_arena *arena, size_t bytes);

/* Continues in a new slab of `size` bytes, of which the link takes one cache line. */
bool tn_arena_add_slab(tn_job *job, tn_arena *arena, size_t size);

char *tn_arena_copy_string(tn_job *job, tn_arena *arena, const char *string);
void tn_arena_free(tn_arena *arena);
