/* Validates the bandwidth roof: a plugin that spends its time copying the left keys.
 *
 * It counts a left join with one right row, which returns every left row once whatever the keys
 * are. The count does not depend on the copy, so the plugin checks the copy itself. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): declares madvise */
#include "tenon_plugin.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CHECKED_BYTE_COUNT = 64, CACHE_LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

typedef struct buffer {
    char *data;
    size_t capacity;
} buffer;

/* Returns at least `bytes` on huge pages, like the machine profile's memory, or NULL. */
static char *reserve_buffer(buffer *target, size_t bytes) {
    if (target->data && bytes <= target->capacity) return target->data;
    free(target->data);
    target->capacity = (bytes / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
    target->data = aligned_alloc(HUGE_PAGE_BYTES, target->capacity);
    if (target->data) madvise(target->data, target->capacity, MADV_HUGEPAGE);
    return target->data;
}

/* memcpy uses non-temporal stores only above a threshold that depends on the C library and the CPU.
 * `target` is aligned to a cache line. */
static void stream_copy(char *target, const char *source, size_t bytes) {
    size_t offset = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (; offset + sizeof(__m128i) <= bytes; offset += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(target + offset),
                         _mm_loadu_si128((const __m128i *)(source + offset)));
    _mm_sfence();
#endif
    memcpy(target + offset, source + offset, bytes - offset);
}

/* Some target bytes first get a wrong value, so that a copy left by an earlier join cannot pass. */
static bool copy_and_check(char *target, const char *source, size_t bytes) {
    const size_t step = bytes / CHECKED_BYTE_COUNT + 1;
    for (size_t i = 0; i < bytes; i += step) target[i] = (char)~source[i];
    stream_copy(target, source, bytes);
    for (size_t i = 0; i < bytes; i += step)
        if (((const volatile char *)target)[i] != source[i]) return false;
    return true;
}

static tenon_status join(void **state, const tenon_plugin_job *job, tenon_plugin_result *result) {
    result->message = "pure_copy requires --type left --right-rows 1 --output count";
    if (job->type != TENON_JOIN_LEFT || job->right.rows > 1 || job->output != TENON_PLUGIN_COUNT)
        return TENON_ERROR_UNSUPPORTED;
    const size_t bytes = job->left.rows * job->left.bits / 8;
    if (!*state) *state = calloc(1, sizeof(buffer));
    char *target = *state ? reserve_buffer(*state, bytes) : NULL;
    result->message = "out of memory";
    if (!target) return TENON_ERROR_MEMORY;

    const char *source = job->left.values;
    const size_t part_bytes = (bytes / job->threads / CACHE_LINE_BYTES + 1) * CACHE_LINE_BYTES;
    bool is_equal = true;
#pragma omp parallel for num_threads(job->threads) reduction(&& : is_equal)
    for (size_t first = 0; first < bytes; first += part_bytes) {
        const size_t end = first + part_bytes < bytes ? first + part_bytes : bytes;
        is_equal = copy_and_check(target + first, source + first, end - first) && is_equal;
    }
    result->message = "the copy differs from the left keys";
    result->rows = job->left.rows;
    result->peak_bytes = bytes;
    tenon_traffic *traffic = &result->phase_traffic[TENON_PHASE_PARTITION];
    traffic->read_bytes = traffic->written_bytes = bytes;
    return is_equal ? TENON_OK : TENON_ERROR_INVALID;
}

static void release(void *state) {
    free(((buffer *)state)->data);
    free(state);
}

const tenon_plugin *tenon_plugin_describe(void) {
    static const tenon_plugin plugin = {TENON_PLUGIN_ABI, "pure_copy", "1.0", join, release, false};
    return &plugin;
}
