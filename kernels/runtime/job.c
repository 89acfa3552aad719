#include "runtime/job.h"

#include "runtime/os.h"
#include "runtime/poison.h"
#include "runtime/team.h"

#include <math.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>

/* The calling thread spins this long for the others before it starts to sleep. */
constexpr double SPIN_SECONDS = 0.001;
/* With fewer rows, claiming a task would be a noticeable part of running it. */
constexpr size_t MIN_MORSEL_ROWS = 4 * TN_BATCH_ROWS;
constexpr size_t MORSELS_PER_THREAD = 8;

bool tn_job_begin(tn_job *job, tenon_context *context) {
    context->message[0] = '\0';
    context->report = (tenon_report){.threads = context->thread_count};
    double now = omp_get_wtime();
    *job = (tn_job){.context = context,
                    .report = &context->report,
                    .thread_count = context->thread_count,
                    .caller = pthread_self(),
                    .next_poll = now + context->poll_seconds,
                    .start_time = now};
    tn_memory_begin_call(context->memory);
    char *buffer = tn_allocate_scratch(job, (job->thread_count + 1) * sizeof(tn_worker));
    if (!buffer) return false;
    job->workers = (tn_worker *)(buffer + (uintptr_t)buffer % alignof(tn_worker));
    for (unsigned i = 0; i < job->thread_count; i++)
        job->workers[i] = (tn_worker){.job = job, .index = i};
    return true;
}

static void report_phases(const tn_job *job) {
    tenon_report *report = job->report;
    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
        if (report->phase_seconds[phase] == 0) continue;
        report->phase_imbalance[phase] = job->idle_seconds[phase] / report->phase_seconds[phase];
        for (unsigned i = 0; i < job->thread_count; i++)
            tn_merge_traffic(&report->phase_traffic[phase], &job->workers[i].traffic[phase]);
    }
    double wall_seconds = omp_get_wtime() - job->start_time;
    report->serial_share = wall_seconds > 0 ? 1 - job->parallel_seconds / wall_seconds : 1;
}

tenon_status tn_job_end(tn_job *job) {
    report_phases(job);
    tn_memory_end_call(job->context->memory, job->report);
    /* After an allocation failure, release the pool so that the caller can use the memory. */
    if (job->status == TENON_ERROR_MEMORY) tn_memory_trim(job->context->memory);
    return job->status;
}

bool tn_fail(tn_job *job, tenon_status status, const char *format, ...) {
    tenon_status expected = TENON_OK;
    if (status == TENON_ERROR_CANCELLED) job->cancelled = true;
    if (!atomic_compare_exchange_strong(&job->status, &expected, status)) return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(job->context->message, sizeof job->context->message, format, arguments);
    va_end(arguments);
    return false;
}

bool tn_poll_job(tn_job *job) {
    const tenon_context *context = job->context;
    if (context->poll && pthread_equal(pthread_self(), job->caller) && tn_is_job_ok(job) &&
        omp_get_wtime() >= job->next_poll) {
        if (context->poll(context->poll_state)) tn_fail(job, TENON_ERROR_CANCELLED, "interrupted");
        job->next_poll = omp_get_wtime() + context->poll_seconds;
    }
    return tn_is_job_ok(job);
}

void tn_clear_error(tn_job *job) {
    job->status = TENON_OK;
    job->context->message[0] = '\0';
    if (job->cancelled) tn_fail(job, TENON_ERROR_CANCELLED, "interrupted");
}

void tn_record_fast_path(tn_job *job, const char *name) {
    char *paths = job->report->fast_paths;
    if (strstr(paths, name)) return;
    size_t length = strlen(paths);
    (void)snprintf(paths + length, sizeof job->report->fast_paths - length, "%s%s",
                   length ? " " : "", name);
}

static void call_phase_hook(const tn_worker *worker, bool is_entering) {
    const tenon_context *context = worker->job->context;
    if (context->phase_hook)
        context->phase_hook(context->phase_hook_state, worker->index, worker->phase, is_entering);
}

static void begin_phase(tn_worker *worker, tenon_phase phase, double now) {
    worker->phase = phase;
    worker->phase_start = now;
    tn_set_traffic_target(&worker->traffic[phase]);
    call_phase_hook(worker, true);
}

/* Returns the current time. */
static double end_phase(tn_worker *worker) {
    call_phase_hook(worker, false);
    double now = omp_get_wtime();
    worker->busy_seconds[worker->phase] += now - worker->phase_start;
    return now;
}

void tn_enter_phase(tn_worker *worker, tenon_phase phase) {
    if (worker->is_in_task && phase != worker->phase) begin_phase(worker, phase, end_phase(worker));
}

static void attribute_wall_time(tn_job *job, double wall_seconds) {
    double busy[TENON_PHASE_COUNT] = {}, total = 0;
    for (unsigned i = 0; i < job->thread_count; i++) {
        for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
            busy[phase] += job->workers[i].busy_seconds[phase];
            total += job->workers[i].busy_seconds[phase];
            job->workers[i].busy_seconds[phase] = 0;
        }
    }
    double idle_seconds = wall_seconds - total / job->report->threads;
    for (int phase = 0; phase < TENON_PHASE_COUNT && total > 0; phase++) {
        job->report->phase_seconds[phase] += wall_seconds * busy[phase] / total;
        if (idle_seconds > 0) job->idle_seconds[phase] += idle_seconds * busy[phase] / total;
    }
}

/* Keeps the two largest values so far, the largest first. */
static void update_top_two(double top[2], double value) {
    if (value > top[1]) top[1] = value > top[0] ? top[0] : value;
    if (value > top[0]) top[0] = value;
}

/* Several threads work from the second thread's start until the second-to-last thread's end. */
static void add_parallel_time(tn_job *job) {
    double negated_starts[2] = {-INFINITY, -INFINITY}, ends[2] = {-INFINITY, -INFINITY};
    for (tn_worker *worker = job->workers; worker < job->workers + job->thread_count; worker++) {
        if (worker->work_end == 0) continue;
        update_top_two(negated_starts, -worker->work_start);
        update_top_two(ends, worker->work_end);
        worker->work_start = worker->work_end = 0;
    }
    double seconds = ends[1] + negated_starts[1];
    if (seconds > 0) job->parallel_seconds += seconds;
}

typedef struct task_queue {
    alignas(TN_CACHE_LINE_BYTES) atomic_size_t next;
    alignas(TN_CACHE_LINE_BYTES) atomic_size_t finished_count;
    tn_job *job;
    size_t task_count;
    tn_task *run;
    void *state;
    tenon_phase phase;
} task_queue;

/* Only the calling thread may poll for interrupts, and it could not do so in OpenMP's barrier. */
static void poll_until_finished(task_queue *queue) {
    double spin_deadline = omp_get_wtime() + SPIN_SECONDS;
    while (queue->finished_count < queue->task_count && tn_poll_job(queue->job))
        if (omp_get_wtime() > spin_deadline) tn_sleep_briefly();
}

static void run_worker(void *state, unsigned index) {
    task_queue *queue = state;
    assert(index < queue->job->thread_count);
    tn_worker *worker = &queue->job->workers[index];
    size_t finished_count = 0;
    /* A callback may run a join of its own, so the enclosing task's target is restored. */
    tenon_traffic *outer_traffic = tn_set_traffic_target(nullptr);
    double start_time = omp_get_wtime();
    begin_phase(worker, queue->phase, start_time);
    worker->is_in_task = true;
    for (; tn_poll_job(worker->job); finished_count++) {
        size_t task = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed);
        if (task >= queue->task_count) break;
        queue->run(queue->state, worker, task);
    }
    tn_stream_fence();
    worker->is_in_task = false;
    double end_time = end_phase(worker);
    tn_set_traffic_target(outer_traffic);
    if (finished_count > 0) {
        worker->work_start = start_time;
        worker->work_end = end_time;
    }
    atomic_fetch_add_explicit(&queue->finished_count, finished_count, memory_order_relaxed);
    if (index == 0 && queue->job->context->poll) poll_until_finished(queue);
}

bool tn_run_tasks(tn_job *job, tenon_phase phase, size_t task_count, tn_task *run, void *state) {
    assert(pthread_equal(pthread_self(), job->caller) && "tasks must not nest");
    task_queue queue = {
        .job = job, .task_count = task_count, .run = run, .state = state, .phase = phase};
    double start_time = omp_get_wtime();
    /* Use the whole team even for few tasks, because libgomp terminates the threads that a
     * smaller team omits. A job that was granted fewer threads does not request more again. */
    if (task_count > 1 && tn_is_job_ok(job))
        job->report->threads = tn_team_run(job->report->threads, run_worker, &queue);
    else
        run_worker(&queue, 0);
    attribute_wall_time(job, omp_get_wtime() - start_time);
    add_parallel_time(job);
    return tn_is_job_ok(job);
}

typedef struct range_loop {
    size_t item_count, grain_size;
    tn_range_task *run;
    void *state;
} range_loop;

static void run_range(void *state, tn_worker *worker, size_t task) {
    const range_loop *loop = state;
    loop->run(loop->state, worker, tn_get_subrange(loop->item_count, loop->grain_size, task));
}

bool tn_parallel_for(tn_job *job, tenon_phase phase, size_t item_count, size_t grain_size,
                     tn_range_task *run, void *state) {
    return tn_run_tasks(job, phase, tn_ceil_divide(item_count, grain_size), run_range,
                        &(range_loop){item_count, grain_size, run, state});
}

size_t tn_get_morsel_rows(const tn_job *job, size_t row_count) {
    /* Up to TN_MORSEL_ROWS rows take less time than waking the team. */
    if (row_count <= TN_MORSEL_ROWS) return TN_MORSEL_ROWS;
    size_t min_rows = tn_max(2 * TN_MORSEL_ROWS / job->thread_count, MIN_MORSEL_ROWS);
    size_t rows = tn_max(row_count / job->thread_count / MORSELS_PER_THREAD, min_rows);
    return tn_min((size_t)1 << tn_ceil_log2(rows), TN_MORSEL_ROWS);
}

void *tn_allocate(tn_job *job, size_t bytes, tn_lifetime lifetime) {
    bool over_limit;
    void *block = tn_memory_allocate(job->context->memory, bytes, lifetime, &over_limit);
    if (block) return block;
    const char *purpose = lifetime == TN_RESULT ? "the result" : "working memory";
    if (over_limit) job->has_reached_memory_limit = true;
    if (over_limit)
        tn_fail(job, TENON_ERROR_MEMORY,
                "%zu more bytes for %s would exceed the memory limit of %zu bytes", bytes, purpose,
                tn_memory_get_limit(job->context->memory));
    else
        tn_fail(job, TENON_ERROR_MEMORY, "out of memory: failed to allocate %zu bytes for %s",
                bytes, purpose);
    return nullptr;
}

void *tn_allocate_scratch(tn_job *job, size_t bytes) {
    return tn_allocate(job, bytes, TN_SCRATCH);
}

void *tn_allocate_zeroed(tn_job *job, size_t bytes) {
    void *block = tn_allocate_scratch(job, bytes);
    return block ? memset(block, 0, bytes) : nullptr;
}

void *tn_buffer_reserve(tn_job *job, tn_buffer *buffer, size_t bytes) {
    if (!buffer->data || bytes > buffer->capacity) {
        tn_free(buffer->data);
        buffer->capacity = bytes + bytes / 8; /* headroom for a slightly larger task */
        buffer->data = tn_allocate(job, buffer->capacity, buffer->lifetime);
        if (!buffer->data) return nullptr;
    }
    tn_poison(buffer->data, buffer->capacity);
    tn_unpoison(buffer->data, bytes);
    return buffer->data;
}

bool tn_arena_add_slab(tn_job *job, tn_arena *arena, size_t size) {
    void **slab = tn_allocate(job, size, arena->lifetime);
    if (!slab) return false;
    *slab = arena->slabs; /* the link takes the first cache line */
    tn_poison(slab + 1, size - sizeof *slab);
    arena->slabs = slab;
    arena->next = (char *)slab + TN_CACHE_LINE_BYTES;
    arena->free_bytes = size - TN_CACHE_LINE_BYTES;
    arena->total_bytes += size;
    return true;
}

static bool add_slab(tn_job *job, tn_arena *arena, size_t min_bytes) {
    size_t size = tn_get_next_slab_bytes(arena->total_bytes, job->thread_count);
    if (arena->max_slab_bytes) size = tn_min(size, arena->max_slab_bytes);
    return tn_arena_add_slab(job, arena, tn_max(size, min_bytes + TN_CACHE_LINE_BYTES));
}

void *tn_arena_allocate(tn_job *job, tn_arena *arena, size_t bytes) {
    size_t padded_bytes = tn_round_up(bytes, 16);
    if ((padded_bytes > arena->free_bytes || !arena->slabs) && !add_slab(job, arena, padded_bytes))
        return nullptr;
    void *data = arena->next;
    padded_bytes = tn_min(padded_bytes + TN_RED_ZONE_BYTES, arena->free_bytes);
    arena->free_bytes -= padded_bytes;
    arena->next += padded_bytes;
    tn_unpoison(data, bytes);
    return data;
}

char *tn_arena_copy_string(tn_job *job, tn_arena *arena, const char *string) {
    size_t bytes = strlen(string) + 1;
    char *copy = tn_arena_allocate(job, arena, bytes);
    return copy ? memcpy(copy, string, bytes) : nullptr;
}

void tn_arena_free(tn_arena *arena) {
    for (void **slab = arena->slabs, **previous; slab; slab = previous) {
        previous = *slab;
        tn_free(slab);
    }
    *arena = (tn_arena){.lifetime = arena->lifetime, .max_slab_bytes = arena->max_slab_bytes};
}
