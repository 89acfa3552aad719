/* Constants and helpers that the whole library uses. Internal names start with tn_. */
#pragma once

#include <assert.h>
#include <stdatomic.h>
#include <string.h>
#include <tenon/tenon.h>

/* A 32-bit code is read from the start of a 64-bit one, and bitmaps are read as words. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Tenon needs a little-endian CPU");

/* For functions with constant arguments, so that each call site is specialised. */
#define TN_INLINE static inline __attribute__((always_inline))
/* Calls a TN_INLINE function with `code_bytes`, 4 or 8, as a constant last argument. */
#define TN_SPECIALIZE(function, code_bytes, ...)                                                   \
    ((code_bytes) == 4 ? function(__VA_ARGS__, 4) : function(__VA_ARGS__, 8))
#define TN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TN_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#define TN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

constexpr size_t TN_KIB = 1 << 10;
constexpr size_t TN_MIB = 1 << 20;
constexpr size_t TN_CACHE_LINE_BYTES = 64;

/* Rows per call of an inner loop; a batch's temporaries fit in L1. */
constexpr size_t TN_BATCH_ROWS = 512;
/* The maximum rows per task of a parallel scan; see tn_get_morsel_rows. */
constexpr size_t TN_MORSEL_ROWS = 1 << 16;
/* Up to this many threads, costs that grow with the thread count are negligible. */
constexpr unsigned TN_MAX_SMALL_TEAM_SIZE = 8;
/* Elements past an array's end that a SIMD loop may read or overwrite, where documented. */
constexpr size_t TN_PADDING_ELEMENTS = 32;
constexpr size_t TN_PADDED_BATCH_ROWS = TN_BATCH_ROWS + TN_PADDING_ELEMENTS;

/* Makes this thread's non-temporal stores visible, which other barriers do not guarantee. */
static inline void tn_stream_fence(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

typedef enum tn_side { TN_LEFT, TN_RIGHT } tn_side;

static inline tn_side tn_get_opposite_side(tn_side side) {
    return side == TN_LEFT ? TN_RIGHT : TN_LEFT;
}

static inline const char *tn_get_side_name(tn_side side) {
    return side == TN_LEFT ? "left" : "right";
}

static inline uint64_t tn_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t tn_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t tn_clamp(uint64_t value, uint64_t low, uint64_t high) {
    return tn_min(tn_max(value, low), high);
}

static inline uint64_t tn_ceil_divide(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline uint64_t tn_round_up(uint64_t value, uint64_t step) {
    return tn_ceil_divide(value, step) * step;
}

/* Returns the smallest b with 2^b >= value. */
static inline unsigned tn_ceil_log2(uint64_t value) {
    return value <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(value - 1);
}

/* Replaces each element with the sum of those before it. */
static inline void tn_scan_exclusive(uint32_t *counts, size_t length) {
    for (uint32_t i = 0, total = 0; i < length; i++) {
        uint32_t count = counts[i];
        counts[i] = total;
        total += count;
    }
}

/* The rows [first, first + count) of a side, a partition or a result. */
typedef struct tn_span {
    size_t first, count;
} tn_span;

/* Returns subrange `index` of [0, total), split into subranges of `size` items. */
static inline tn_span tn_get_subrange(size_t total, size_t size, size_t index) {
    assert(index * size <= total);
    return (tn_span){index * size, tn_min(size, total - index * size)};
}

/* Codes are unsigned integers of `code_bytes` bytes, 4 or 8. Loads need no alignment. */
TN_INLINE uint64_t tn_load_code(const void *codes, size_t index, size_t code_bytes) {
    assert(code_bytes == 4 || code_bytes == 8);
    const char *address = (const char *)codes + index * code_bytes;
    uint32_t u32;
    uint64_t u64;
    if (code_bytes == 4) {
        memcpy(&u32, address, 4);
        return u32;
    }
    memcpy(&u64, address, 8);
    return u64;
}

TN_INLINE void tn_store_code(void *codes, size_t index, size_t code_bytes, uint64_t code) {
    if (code_bytes == 4)
        ((uint32_t *)codes)[index] = (uint32_t)code;
    else
        ((uint64_t *)codes)[index] = code;
}

TN_INLINE void *tn_offset_pointer(const void *array, size_t index, size_t element_bytes) {
    return (char *)array + index * element_bytes;
}
