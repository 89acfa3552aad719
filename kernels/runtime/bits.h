/* Bitmaps. On a little-endian CPU, 64-bit words have the same bit order as Arrow's bytes. */
#pragma once

#include "runtime/base.h"

static inline size_t tn_count_words(size_t bit_count) {
    return tn_ceil_divide(bit_count, 64);
}

/* Returns a word whose lowest `count` bits are set, for a count of 0 to 64. */
static inline uint64_t tn_make_low_mask(size_t count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static inline bool tn_test_bit(const void *bitmap, size_t index) {
    return ((const uint8_t *)bitmap)[index / 8] >> (index % 8) & 1;
}

static inline void tn_set_bit(uint64_t *words, size_t index) {
    words[index / 64] |= (uint64_t)1 << (index % 64);
}

/* Loads bits [first, first + count), at most 64, without reading any byte beyond them. */
static inline uint64_t tn_load_bits(const void *bitmap, size_t first, size_t count) {
    assert(count <= 64);
    const uint8_t *bytes = (const uint8_t *)bitmap + first / 8;
    size_t shift = first % 8, byte_count = tn_ceil_divide(shift + count, 8);
    uint64_t word = 0;
    if (byte_count >= 8)
        memcpy(&word, bytes, 8);
    else
        for (size_t i = 0; i < byte_count; i++) word |= (uint64_t)bytes[i] << (8 * i);
    word >>= shift;
    if (byte_count > 8) word |= (uint64_t)bytes[8] << (63 - shift) << 1;
    return word & tn_make_low_mask(count);
}

static inline void tn_set_bits(uint64_t *words, size_t first, size_t count) {
    for (size_t end = first + count; first < end;) {
        size_t step = tn_min(64 - first % 64, end - first);
        words[first / 64] |= tn_make_low_mask(step) << (first % 64);
        first += step;
    }
}

/* Writes base + b for every set bit b of `word`, and returns the number of set bits. */
static inline size_t tn_list_set_bits(uint64_t word, size_t base, uint32_t *out) {
    size_t count = 0;
    for (; word; word &= word - 1) out[count++] = (uint32_t)(base + (size_t)__builtin_ctzll(word));
    return count;
}
