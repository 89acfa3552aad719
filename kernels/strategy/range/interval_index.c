/* Builds the interval index; range_index.h describes its layout. */
#include "strategy/range/range_index.h"

/* The TN_WINDOW_SIZE greatest codes so far, unordered. */
typedef struct top_k {
    uint64_t codes[TN_WINDOW_SIZE];
    uint32_t positions[TN_WINDOW_SIZE];
    size_t count, min_slot; /* the slot that the next insertion overwrites */
} top_k;

typedef struct interval_builder {
    const tn_range_index *index;
    tn_secondary_bound_index *intervals;
    const uint32_t *groups; /* by position */
    const uint64_t *codes;  /* by row */
    uint64_t *maxima;
    size_t task_size; /* in positions */
    top_k *task_tops; /* by task: the top k of its last group */
} interval_builder;

static void clear_top_k(top_k *top) {
    *top = (top_k){};
    memset(top->positions, 0xFF, sizeof top->positions);
}

TN_INLINE void insert_top_k(top_k *top, uint64_t code, size_t position) {
    if (top->count == TN_WINDOW_SIZE && code <= top->codes[top->min_slot]) return;
    top->codes[top->min_slot] = code;
    top->positions[top->min_slot] = (uint32_t)position;
    if (top->count < TN_WINDOW_SIZE && (top->min_slot = ++top->count) < TN_WINDOW_SIZE) return;
    size_t min_slot = 0;
    uint64_t min_code = top->codes[0];
    for (size_t i = 1; i < TN_WINDOW_SIZE; i++) {
        min_slot = top->codes[i] < min_code ? i : min_slot;
        min_code = tn_min(min_code, top->codes[i]);
    }
    top->min_slot = min_slot;
}

static void gather_codes(void *state, tn_worker *, tn_span span) {
    const interval_builder *builder = state;
    const tn_build_rows *build = &builder->index->base.build;
    const tn_ordering order = builder->intervals->order;
    size_t end = span.first + span.count;
    tn_count_code_gather(build->rows + span.first, span.count, build->row_count, order.code_bytes);
    for (size_t first = span.first; first < end; first += TN_SEGMENT_SIZE) {
        uint64_t max_code = 0;
        for (size_t i = first; i < tn_min(first + TN_SEGMENT_SIZE, end); i++) {
            uint64_t code = builder->codes[build->rows[i]] - order.low;
            tn_store_code(builder->intervals->blocks, tn_get_code_slot(i), order.code_bytes, code);
            max_code = tn_max(max_code, code);
        }
        builder->maxima[first / TN_SEGMENT_SIZE] = max_code;
    }
    /* Scan backwards: the last intervals to start tend to end last, so few insertions succeed. */
    top_k top;
    clear_top_k(&top);
    for (size_t i = end; i-- > span.first && builder->groups[i] == builder->groups[end - 1];)
        insert_top_k(&top, tn_load_secondary_code(builder->intervals, i), i);
    builder->task_tops[span.first / builder->task_size] = top;
}

/* A prefix scan: where a group spans a whole task, merges in the top k of the previous task. */
static void propagate_top_k(const interval_builder *builder, size_t task_count) {
    for (size_t task = 1; task + 1 < task_count; task++) {
        const uint32_t *groups = builder->groups + task * builder->task_size - 1;
        const top_k *previous = &builder->task_tops[task - 1];
        for (size_t i = 0; groups[0] == groups[builder->task_size] && i < previous->count; i++)
            insert_top_k(&builder->task_tops[task], previous->codes[i], previous->positions[i]);
    }
}

static void write_top_k(void *state, tn_worker *, tn_span span) {
    const interval_builder *builder = state;
    const tn_secondary_bound_index *intervals = builder->intervals;
    size_t task = span.first / builder->task_size;
    top_k top = builder->task_tops[task - (task > 0)];
    tn_count_read_bytes(span.count * (sizeof *builder->groups + intervals->order.code_bytes));
    tn_count_written_bytes(span.count * (sizeof(uint32_t) + intervals->order.code_bytes));
    for (size_t i = span.first; i < span.first + span.count; i++) {
        if (i == 0 || builder->groups[i] != builder->groups[i - 1]) clear_top_k(&top);
        if (i % TN_WINDOW_SIZE == 0) {
            for (size_t slot = 0; slot < TN_WINDOW_SIZE; slot++)
                tn_store_code(intervals->blocks, tn_get_code_slot(i) + TN_WINDOW_SIZE + slot,
                              intervals->order.code_bytes, top.codes[slot]);
            memcpy(intervals->top_k_positions + i, top.positions, sizeof top.positions);
        }
        insert_top_k(&top, tn_load_secondary_code(intervals, i), i);
    }
}

bool tn_build_interval_index(const tn_join_state *join, const uint32_t *groups,
                             tn_range_index *index) {
    tn_job *job = join->job;
    tn_secondary_bound_index *intervals = &index->intervals;
    const tn_bound *bound = &join->plan->bounds.secondary;
    size_t count = index->base.build.row_count, padded_count = tn_round_up(count, TN_WINDOW_SIZE);
    size_t segment_count = tn_ceil_divide(count, TN_SEGMENT_SIZE);
    size_t task_size = tn_get_range_task_size(job, count);
    size_t task_count = tn_ceil_divide(count, task_size);
    uint64_t *codes = tn_encode_build_order(join->evaluation, join->keys[join->plan->build_side],
                                            bound, 1, !bound->is_lower, &intervals->order);
    interval_builder builder = {index, intervals, groups, .codes = codes, .task_size = task_size};
    builder.maxima = tn_allocate_scratch(job, segment_count * sizeof *builder.maxima);
    builder.task_tops = tn_allocate_scratch(job, task_count * sizeof *builder.task_tops);
    intervals->blocks = tn_allocate_scratch(job, 2 * padded_count * intervals->order.code_bytes);
    intervals->top_k_positions =
        tn_allocate_scratch(job, padded_count * sizeof *intervals->top_k_positions);
    index->base.bytes +=
        padded_count * (2 * intervals->order.code_bytes + sizeof(uint32_t)) +
        segment_count * (sizeof(uint64_t) + tn_ceil_log2(segment_count + 1) * sizeof(uint32_t));
    if (!tn_parallel_for(job, TENON_PHASE_BUILD, count, task_size, gather_codes, &builder))
        return false;
    tn_free(codes);
    propagate_top_k(&builder, task_count);
    bool ok = tn_parallel_for(job, TENON_PHASE_BUILD, count, task_size, write_top_k, &builder) &&
              tn_build_range_max_table(job, builder.maxima, segment_count, &intervals->maxima);
    tn_free(builder.task_tops);
    return ok;
}
