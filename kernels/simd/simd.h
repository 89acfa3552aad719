/* The inner loops, as one function table for each instruction set.
 *
 * The loops are written once, in templates/, over the primitives that each file of isa/ defines.
 * Callers make one indirect call per batch. Throughout this directory, `width` is the size of a
 * code in bytes, 4 or 8, and `count` is the number of input elements. */
#pragma once

#include "layout/batch.h"
#include "layout/bloom_filter.h"
#include "layout/hash_table.h"
#include "layout/write_combining.h"
#include "simd/condition_loops.h"

/* An order-preserving map from codes to [0, range): (code - low) << shift is read as a
 * fixed-point fraction in [0, 1), and multiplied by `range`. */
typedef struct tn_scale {
    uint64_t low, high;
    unsigned shift;
    uint32_t range;
    bool clamps; /* set if codes must first be clamped to [low, high] */
} tn_scale;

/* Requires `code` in [low, high]. */
TN_INLINE uint32_t tn_scale_code(uint64_t code, const tn_scale *scale, size_t width) {
    uint64_t shifted = (code - scale->low) << scale->shift;
    uint32_t fraction = (uint32_t)(width == 4 ? shifted : shifted >> 32);
    return (uint32_t)((uint64_t)fraction * scale->range >> 32);
}

constexpr size_t TN_GATHER_WINDOW_BYTES = 2 * TN_CACHE_LINE_BYTES;

/* A set of keys with one bit for each of [base, base + limit). Bit `limit` is clear, and stands for
 * all other keys. TN_BITMAP_PADDING_WORDS more words must be readable after that bit's. */
constexpr size_t TN_BITMAP_PADDING_WORDS = 7;
typedef struct tn_key_bitmap {
    uint32_t *words;
    uint64_t base;
    uint32_t limit;
} tn_key_bitmap;

/* Loops over codes of one width. */
typedef struct tn_code_loops {
    /* A bijection, so equal hashes mean equal keys and the hash can stand in for the key. */
    void (*hash)(const void *keys, size_t count, uint64_t seed, void *codes);
    /* codes[i] = keys[i] ^ xor_mask. */
    void (*xor_keys)(const void *keys, size_t count, uint64_t xor_mask, void *codes);
    /* codes[i] = min(keys[i] - low, limit). */
    void (*offset_keys)(const void *keys, size_t count, uint64_t low, uint32_t limit,
                        uint32_t *codes);
    void (*scale)(const void *codes, size_t count, const tn_scale *scale, uint32_t *out);
    /* Extends [*low, *high] to contain the codes. */
    void (*extend_range)(const void *codes, size_t count, uint64_t *low, uint64_t *high);
    /* Return the first i > 0 with codes[i] < codes[i - 1], or ==, respectively; else `count`. */
    size_t (*find_descent)(const void *codes, size_t count);
    size_t (*find_duplicate)(const void *codes, size_t count);
    /* Writes the indices of the codes that equal `code`, and returns their number. */
    size_t (*find_all)(const void *codes, size_t count, uint64_t code, uint32_t *indices);

    void (*scatter)(tn_write_combining_buffers *buffers, const tn_batch *batch,
                    const uint32_t *partitions);

    /* Maps each code to one of its entries of batch->rows (the first, if they ascend), and writes
     * that to `matches`. Returns the number of duplicate codes, or SIZE_MAX if a region is full. */
    size_t (*insert)(const tn_hash_table *table, const tn_batch *batch, uint32_t *matches);
    /* Sets matches[i] to the value of code i, or to TENON_NO_ROW. */
    void (*lookup)(const tn_hash_table *table, const tn_batch *batch, uint32_t *matches);

    /* Sets bit i to whether key i is in the bitmap. Later bits of the last word are undefined. */
    void (*test_bitmap)(const tn_key_bitmap *bitmap, const tn_batch *batch, uint64_t *bits);

    /* Adds the codes to the filter's partition 0. */
    void (*add_to_filter)(const tn_bloom_filter *filter, const tn_batch *batch);
    /* Sets matches[i] to i if code i may be in partitions[i], else to TENON_NO_ROW. */
    void (*probe_filter)(const tn_bloom_filter *filter, const tn_batch *batch,
                         const uint32_t *partitions, uint32_t *matches);

    /* Merges sorted inputs: sets matches[i] to the first position of code i in `build`, or to
     * TENON_NO_ROW. Starts at position `from`, and returns `from` for the next batch. `build`
     * must be non-empty, and padded with TN_PADDING_ELEMENTS copies of its last code. */
    size_t (*merge)(const void *build, size_t build_count, size_t from, const tn_batch *batch,
                    uint32_t *matches);

    /* Fills `line_count` aligned cache lines with values[indices[i]], as stream_copy does. If
     * `is_dense`, the indices must not descend, and TN_GATHER_WINDOW_BYTES must be readable from
     * each value on; that is faster if they are close together. For a width of 4, returns the
     * largest value. */
    uint32_t (*stream_gather)(const void *values, const uint32_t *indices, size_t line_count,
                              bool is_dense, void *to);
} tn_code_loops;

/* Runs are copied in steps of this many rows. */
constexpr unsigned TN_RUN_STEP = 8;

/* Every output array here, and `build_rows`, needs TN_PADDING_ELEMENTS of padding. */
typedef struct tn_simd {
    tenon_isa isa;
    tn_code_loops u32, u64;
    tn_condition_loops condition;

    void (*fill_sequence)(uint32_t first, size_t count, uint32_t *out);
    /* Returns the population count of the first `count` bits. */
    size_t (*count_bits)(const void *bitmap, size_t count);
    /* Writes base + i for each set bit i, and returns their number. May write 4 more elements. */
    size_t (*list_bits)(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out);
    /* Keeps rows[i] and matches[i] where matches[i] != TENON_NO_ROW, and returns their number. */
    size_t (*select_hits)(const uint32_t *rows, const uint32_t *matches, size_t count,
                          uint32_t *hit_rows, uint32_t *hit_matches);
    size_t (*select_misses)(const uint32_t *rows, const uint32_t *matches, size_t count,
                            uint32_t *missed_rows);
    /* Writes the pairs of whole runs while they fit in `capacity`, and advances `runs`. */
    size_t (*expand_runs)(tn_runs *runs, const uint32_t *build_rows, size_t capacity,
                          uint32_t *probe_out, uint32_t *build_out);
    /* Copies `rows` to `out` with `substitute` for each TENON_NO_ROW, and returns their number.
     * Sets the bits of the other rows in `validity`, whose last word is padded with zeros. */
    size_t (*replace_missing_rows)(const uint32_t *rows, size_t count, uint32_t substitute,
                                   uint32_t *out, uint64_t *validity);
    /* Copies cache lines to aligned memory with non-temporal stores. Those, and the stores of
     * `scatter`, are visible to other threads only after tn_stream_fence(). */
    void (*stream_copy)(void *to, const void *from, size_t line_count);
} tn_simd;

/* Returns nullptr for TENON_ISA_AUTO and for an invalid `isa`. */
const char *tn_get_isa_name(tenon_isa isa);

/* Returns nullptr if this build or this CPU lacks the instruction set. */
const tn_simd *tn_get_simd(tenon_isa isa);

static inline const tn_code_loops *tn_get_loops(const tn_simd *simd, size_t width) {
    return width == 4 ? &simd->u32 : &simd->u64;
}

/* For each 8-bit mask, the indices of its set bits as bytes: a shuffle that packs those lanes. */
extern const uint64_t tn_compress_shuffles[256];

/* 0, 1, 2, ... */
extern const uint32_t tn_batch_indices[TN_BATCH_ROWS];
