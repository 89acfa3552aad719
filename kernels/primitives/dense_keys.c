/* Finds the range of a key column in one parallel scan, both as unsigned and as signed integers. */
#include "primitives/dense_keys.h"

typedef struct key_bounds {
    alignas(TN_CACHE_LINE_BYTES) uint64_t low[2]; /* indexed by is_signed */
    uint64_t high[2];
} key_bounds;

typedef struct bounds_scan {
    const tn_key_column *keys;
    uint64_t max_span, sign_bit;
    key_bounds *by_thread;
    atomic_bool is_sparse;
} bounds_scan;

/* Keys on both sides of zero are dense only as signed integers. */
static bool is_signed_narrower(const key_bounds *bounds) {
    return bounds->high[1] - bounds->low[1] < bounds->high[0] - bounds->low[0];
}

static bool exceeds_span(const key_bounds *bounds, uint64_t max_span) {
    bool is_signed = is_signed_narrower(bounds);
    return bounds->low[0] <= bounds->high[0] &&
           bounds->high[is_signed] - bounds->low[is_signed] >= max_span;
}

static void scan_morsel(void *state, tn_worker *worker, tn_span rows) {
    bounds_scan *scan = state;
    key_bounds *bounds = &scan->by_thread[worker->index];
    const tn_simd *simd = worker->job->simd;
    const tn_code_loops *loops = tn_get_loops(simd, scan->keys->key_bytes);
    tn_cursor cursor = tn_open_column_cursor(scan->keys, (tn_key_transform){}, rows);
    tn_batch_buffer buffer;
    uint64_t signed_codes[TN_BATCH_ROWS];
    for (tn_batch batch; !scan->is_sparse && tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        loops->extend_range(batch.codes, batch.row_count, &bounds->low[0], &bounds->high[0]);
        loops->xor_keys(batch.codes, batch.row_count, scan->sign_bit, signed_codes);
        loops->extend_range(signed_codes, batch.row_count, &bounds->low[1], &bounds->high[1]);
        if (exceeds_span(bounds, scan->max_span)) scan->is_sparse = true;
    }
}

bool tn_find_offset_transform(tn_job *job, const tn_key_column *keys, uint64_t max_span,
                              tn_key_transform *out) {
    key_bounds merged = {.low = {UINT64_MAX, UINT64_MAX}};
    bounds_scan scan = {keys, max_span, (uint64_t)1 << (8 * keys->key_bytes - 1),
                        tn_allocate_scratch(job, job->thread_count * sizeof merged), false};
    if (!scan.by_thread) return false;
    for (unsigned i = 0; i < job->thread_count; i++) scan.by_thread[i] = merged;
    if (!tn_scan_morsels(job, TENON_PHASE_PLAN, keys->row_count, scan_morsel, &scan)) return false;
    for (unsigned thread = 0; thread < job->thread_count; thread++) {
        for (int i = 0; i < 2; i++) {
            merged.low[i] = tn_min(merged.low[i], scan.by_thread[thread].low[i]);
            merged.high[i] = tn_max(merged.high[i], scan.by_thread[thread].high[i]);
        }
    }
    if (exceeds_span(&merged, max_span)) return false;
    /* With no keys, the difference wraps around to 1. */
    bool is_signed = is_signed_narrower(&merged);
    uint64_t low = merged.low[is_signed], limit = merged.high[is_signed] - low + 1;
    uint64_t base = is_signed ? low ^ scan.sign_bit : low;
    *out = (tn_key_transform){TN_TRANSFORM_OFFSET, (uint32_t)limit, .base = base};
    return true;
}
