/* Validates the random-access roof: a plugin that spends its time on independent cache misses.
 *
 * It counts an inner join with one right row, by comparing that row's key with the left keys in a
 * scattered order. Each left row is read exactly once, so the oracle's count checks the reads. */
#include "tenon_plugin.h"

enum { PREFETCH_DISTANCE = 64 };

static size_t compute_gcd(size_t a, size_t b) {
    while (b) {
        const size_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* A stride that is coprime to `row_count` visits every row once. One near the golden section
 * returns to a cache line as late as possible. */
static size_t choose_stride(size_t row_count) {
    size_t stride = (size_t)(0.6180339887498949 * (double)row_count);
    while (compute_gcd(stride, row_count) != 1) stride++;
    return stride;
}

static size_t advance_row(size_t row, size_t stride, size_t row_count) {
    return row + stride < row_count ? row + stride : row + stride - row_count;
}

static uint64_t count_equal_keys(const uint64_t *keys, size_t row_count, uint64_t key) {
    const size_t stride = choose_stride(row_count);
    size_t row = 0, prefetched_row = PREFETCH_DISTANCE * stride % row_count;
    uint64_t equal_count = 0;
    for (size_t i = 0; i < row_count; i++) {
        __builtin_prefetch(keys + prefetched_row);
        equal_count += keys[row] == key;
        row = advance_row(row, stride, row_count);
        prefetched_row = advance_row(prefetched_row, stride, row_count);
    }
    return equal_count;
}

static tenon_status join(void **state, const tenon_plugin_job *job, tenon_plugin_result *result) {
    (void)state;
    result->message = "pure_random_read requires --type inner --right-rows 1 --output count, and "
                      "64-bit keys without nulls";
    if (job->type != TENON_JOIN_INNER || job->right.rows > 1 || job->output != TENON_PLUGIN_COUNT ||
        job->left.bits != 64 || job->left.validity || job->right.validity)
        return TENON_ERROR_UNSUPPORTED;
    if (job->right.rows == 0) return TENON_OK;

    const uint64_t *keys = job->left.values, key = *(const uint64_t *)job->right.values;
    const size_t row_count = job->left.rows;
    uint64_t pair_count = 0;
#pragma omp parallel for num_threads(job->threads) reduction(+ : pair_count)
    for (unsigned part = 0; part < job->threads; part++) {
        const size_t first = row_count * part / job->threads,
                     end = row_count * (part + 1) / job->threads;
        if (first < end) pair_count += count_equal_keys(keys + first, end - first, key);
    }
    result->rows = pair_count;
    result->phase_traffic[TENON_PHASE_PROBE].random_accesses[0] =
        (tenon_accesses){row_count, row_count / job->threads * sizeof *keys, false};
    result->has_uniform_accesses = true;
    return TENON_OK;
}

static void release(void *state) {
    (void)state;
}

const tenon_plugin *tenon_plugin_describe(void) {
    static const tenon_plugin plugin = {
        TENON_PLUGIN_ABI, "pure_random_read", "1.0", join, release, false};
    return &plugin;
}
