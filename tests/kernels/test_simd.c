/* Differential test: every loop of every instruction set gives the scalar version's output. */
#include "runtime/bits.h"
#include "simd/simd.h"
#include "support/testing.h"

enum { CAPACITY = TN_BATCH_ROWS + 2 * TN_PADDING_ELEMENTS, BUCKET_COUNT = 128 };

typedef struct input {
    size_t count, width;
    alignas(TN_CACHE_LINE_BYTES) uint64_t codes[CAPACITY], others[CAPACITY];
    uint32_t rows[CAPACITY], matches[CAPACITY], lengths[CAPACITY];
} input;

/* A loop's output, with the unspecified elements zeroed. */
typedef struct output {
    alignas(TN_CACHE_LINE_BYTES) uint64_t codes[CAPACITY];
    uint32_t first[4 * CAPACITY], second[4 * CAPACITY];
    uint64_t scalars[3];
} output;

typedef void loop_runner(const tn_simd *simd, const input *in, output *out);

/* Returns one of `distinct_count` codes, among them 0, all ones and 32-bit boundary values. */
static uint64_t sample_code(uint64_t *state, size_t distinct_count) {
    uint64_t id = sample_below(state, distinct_count);
    const uint64_t edges[] = {0, UINT64_MAX, UINT32_MAX, (uint64_t)1 << 32, (uint64_t)1 << 63};
    return id < TN_COUNT_OF(edges) ? edges[id] : id * 0x9E3779B97F4A7C15U;
}

static void fill_input(input *in, size_t count, size_t width) {
    uint64_t state = count * 8 + width;
    *in = (input){.count = count, .width = width};
    for (size_t i = 0; i < CAPACITY; i++) {
        tn_store_code(in->codes, i, width, sample_code(&state, 2 * count + 1));
        tn_store_code(in->others, i, width, sample_code(&state, 2 * count + 1));
        in->rows[i] = (uint32_t)sample_below(&state, 1U << 31);
        in->matches[i] =
            sample_below(&state, 3) ? (uint32_t)(i % TN_PADDING_ELEMENTS) : TENON_NO_ROW;
        in->lengths[i] = (uint32_t)sample_below(&state, 20);
    }
}

static void compare_with_scalar(void **runner) {
    if (tn_get_simd(TENON_ISA_AUTO)->isa == TENON_ISA_SCALAR) skip();
    loop_runner *run = (loop_runner *)*runner;
    static input in;
    static output expected, actual;
    for (int isa = TENON_ISA_SCALAR + 1; tenon_name(TENON_NAMES_ISA, isa); isa++) {
        const tn_simd *simd = tn_get_simd((tenon_isa)isa);
        for (size_t width = 4; simd && width <= 8; width += 4) {
            for (size_t count = 1; count <= TN_BATCH_ROWS; count += count < 70 ? 1 : 17) {
                fill_input(&in, count, width);
                memset(&expected, 0, sizeof expected);
                memset(&actual, 0, sizeof actual);
                run(tn_get_simd(TENON_ISA_SCALAR), &in, &expected);
                run(simd, &in, &actual);
                assert_memory_equal(&expected, &actual, sizeof actual);
            }
        }
    }
}

/* Defines a test whose body is a `loop_runner`. */
#define DIFFERENTIAL_TEST(name)                                                                    \
    static loop_runner name;                                                                       \
    REGISTER_TEST(name, compare_with_scalar, .initial_state = (void *)(name))                      \
    static void name(const tn_simd *simd, const input *in, output *out)

static void zero_tail(uint32_t *values, size_t count) {
    memset(values + count, 0, (4 * CAPACITY - count) * sizeof *values);
}

static tn_batch make_batch(const input *in, const void *codes) {
    return (tn_batch){codes, in->rows, in->count, codes, in->rows};
}

DIFFERENTIAL_TEST(test_transforms_matches_scalar) {
    const tn_code_loops *loops = tn_get_loops(simd, in->width);
    uint64_t flipped[CAPACITY];
    loops->xor_keys(in->codes, in->count, 0x8000000080000000U, flipped);
    loops->hash(flipped, in->count, 12345, out->codes);
    loops->scale(in->codes, in->count, &(tn_scale){.shift = 3, .range = 1000}, out->first);
    loops->scale(in->codes, in->count, &(tn_scale){1U << 30, 3U << 30, 1, 77777, true},
                 out->second);
    out->scalars[0] = UINT64_MAX;
    loops->extend_range(out->codes, in->count, &out->scalars[0], &out->scalars[1]);
}

DIFFERENTIAL_TEST(test_searches_matches_scalar) {
    const tn_code_loops *loops = tn_get_loops(simd, in->width);
    out->scalars[0] = loops->find_all(
        in->codes, in->count, tn_load_code(in->codes, in->count / 2, in->width), out->first);
    zero_tail(out->first, out->scalars[0]);
    for (size_t i = 0; i < in->count; i++) tn_store_code(out->codes, i, in->width, i + INT32_MAX);
    size_t modified_index = in->rows[0] % (in->count + 1);
    tn_store_code(out->codes, modified_index, in->width,
                  modified_index + INT32_MAX - 1 - in->rows[1] % 2);
    out->scalars[1] = loops->find_descent(out->codes, in->count);
    out->scalars[2] = loops->find_duplicate(out->codes, in->count);
}

DIFFERENTIAL_TEST(test_hash_table_matches_scalar) {
    const tn_code_loops *loops = tn_get_loops(simd, in->width);
    static tn_bucket buckets[BUCKET_COUNT];
    memset(buckets, 0xFF, sizeof buckets);
    uint32_t count = (uint32_t)(in->count / 5 + 1); /* high load, so that buckets overflow */
    tn_hash_table table = {TN_BUCKETS, {buckets}, (uint8_t[BUCKET_COUNT]){},
                           count,      count,     .prefetch = in->count % 2};
    tn_batch build = make_batch(in, in->codes), probe = make_batch(in, in->others);
    out->scalars[0] = loops->insert(&table, &build, out->first);
    assert_in_range(out->scalars[0], 0, in->count - 1);
    loops->lookup(&table, &probe, out->second);
}

DIFFERENTIAL_TEST(test_direct_tables_matches_scalar) {
    uint32_t offsets[2][CAPACITY], entries[TN_BATCH_ROWS], bitmap[TN_BATCH_ROWS / 32] = {0};
    tn_get_loops(simd, in->width)->offset_keys(in->codes, in->count, UINT64_MAX, 300, offsets[0]);
    simd->u32.offset_keys(in->lengths, in->count, 3, 300, offsets[1]);
    memset(entries, 0xFF, sizeof entries);
    tn_hash_table tables[] = {
        {.layout = TN_ARRAY, .words = entries, .shared_bits = 23},
        {.layout = TN_BITMAP, .words = bitmap, .shared_bits = 23, .prefetch = true}};
    for (size_t i = 0; i < 2; i++) {
        tn_batch build = make_batch(in, offsets[0]), probe = make_batch(in, offsets[1]);
        out->scalars[i] = simd->u32.insert(&tables[i], &build, out->first);
        simd->u32.lookup(&tables[i], &probe, out->second + i * CAPACITY);
    }
}

/* The keys ascend, which is the clustered case, except for some scattered and some distant ones. */
DIFFERENTIAL_TEST(test_key_bitmap_matches_scalar) {
    constexpr uint32_t LIMIT = 32 * 40;
    uint32_t words[LIMIT / 32 + 1 + TN_BITMAP_PADDING_WORDS] = {};
    memcpy(words, in->rows, LIMIT / 8);
    const tn_key_bitmap bitmap = {words, (uint64_t)-100, LIMIT};
    uint64_t keys[CAPACITY];
    for (size_t i = 0; i < in->count; i++) {
        uint64_t offset = in->lengths[i] == 0 ? in->rows[i] % LIMIT : 3 * i;
        if (in->lengths[i] == 1) offset += in->codes[i];
        tn_store_code(keys, i, in->width, bitmap.base + offset);
    }
    const tn_batch batch = make_batch(in, keys);
    tn_get_loops(simd, in->width)->test_bitmap(&bitmap, &batch, out->codes);
    for (size_t i = 0; i < in->count; i++) {
        uint64_t offset = (tn_load_code(keys, i, in->width) - bitmap.base) &
                          tn_make_low_mask(8 * (unsigned)in->width);
        assert_int_equal(tn_test_bit(out->codes, i), offset < LIMIT && tn_test_bit(words, offset));
    }
}

DIFFERENTIAL_TEST(test_list_bits_matches_scalar) {
    const size_t word_count = tn_count_words(in->count);
    size_t listed_count = simd->list_bits(in->codes, word_count, 7, out->first), next = 0;
    for (size_t bit = 0; bit < 64 * word_count; bit++)
        if (tn_test_bit(in->codes, bit)) assert_int_equal(out->first[next++], 7 + bit);
    assert_int_equal(listed_count, next);
    zero_tail(out->first, listed_count);
}

DIFFERENTIAL_TEST(test_filter_matches_scalar) {
    const tn_code_loops *loops = tn_get_loops(simd, in->width);
    const uint32_t partitions[CAPACITY] = {0};
    tn_bloom_filter filter = {out->first, .words_per_partition = 100};
    tn_batch build = make_batch(in, in->codes), probe = make_batch(in, in->others);
    loops->add_to_filter(&filter, &build);
    loops->probe_filter(&filter, &build, partitions, out->second);
    for (size_t i = 0; i < in->count; i++) assert_int_equal(out->second[i], i);
    loops->probe_filter(&filter, &probe, partitions, out->second);
}

DIFFERENTIAL_TEST(test_merge_matches_scalar) {
    uint64_t build[CAPACITY], probe[CAPACITY], build_code = 0, probe_code = 0;
    for (size_t i = 0; i < CAPACITY; i++) {
        if (i < in->count) build_code += in->lengths[i] % 4;
        tn_store_code(build, i, in->width, build_code);
        tn_store_code(probe, i, in->width, probe_code += in->rows[i] % 5);
    }
    tn_batch batch = make_batch(in, probe);
    tn_get_loops(simd, in->width)->merge(build, in->count, 0, &batch, out->first);
}

DIFFERENTIAL_TEST(test_selections_matches_scalar) {
    size_t hits = simd->select_hits(in->rows, in->matches, in->count, out->first, out->second);
    size_t misses = simd->select_misses(in->rows, in->matches, in->count, out->first + hits);
    assert_int_equal(hits + misses, in->count);
    zero_tail(out->first, in->count);
    zero_tail(out->second, hits);
    simd->stream_copy(out->codes, in->codes, in->count / 8);
}

DIFFERENTIAL_TEST(test_replacement_of_missing_rows_matches_scalar) {
    uint64_t validity[CAPACITY / 64 + 1] = {};
    out->scalars[0] = simd->replace_missing_rows(in->matches, in->count, 7, out->first, validity);
    memcpy(out->second, validity, sizeof validity);
}

DIFFERENTIAL_TEST(test_stream_gather_returns_the_indexed_values) {
    static uint64_t values[16 * CAPACITY];
    uint32_t indices[CAPACITY];
    for (size_t i = 0; i < LENGTH(values); i++) values[i] = mix_bits(i);
    for (size_t i = 0, index = 0; i < in->count; i++)
        indices[i] = index += mix_bits(i + in->count) % (2 + in->count % 7);
    size_t line_count = in->count * in->width / TN_CACHE_LINE_BYTES;
    for (int is_dense = 0; is_dense < 2; is_dense++) {
        memset(out->codes, 0, line_count * TN_CACHE_LINE_BYTES);
        uint64_t expected_max = 0,
                 max_value = tn_get_loops(simd, in->width)
                                 ->stream_gather(values, indices, line_count, is_dense, out->codes);
        for (size_t i = 0; i < line_count * TN_CACHE_LINE_BYTES / in->width; i++) {
            uint64_t expected = tn_load_code(values, indices[i], in->width);
            assert_int_equal(tn_load_code(out->codes, i, in->width), expected);
            expected_max = tn_max(expected_max, expected);
        }
        if (in->width == 4) assert_int_equal(max_value, expected_max);
    }
}

DIFFERENTIAL_TEST(test_expansion_matches_scalar) {
    uint32_t starts[CAPACITY];
    simd->fill_sequence(3, in->count, starts);
    tn_runs runs = {in->rows, starts, in->lengths, in->count};
    out->scalars[0] = simd->expand_runs(&runs, in->matches, 3 * CAPACITY, out->first, out->second);
    out->scalars[1] = runs.count;
    zero_tail(out->first, out->scalars[0]);
    zero_tail(out->second, out->scalars[0]);
}

DIFFERENTIAL_TEST(test_scatter_matches_scalar) {
    alignas(TN_CACHE_LINE_BYTES) uint64_t codes[2 * TN_WRITE_BUFFER_ROWS];
    alignas(TN_CACHE_LINE_BYTES) uint32_t rows[2 * TN_WRITE_BUFFER_ROWS];
    uint32_t slots[] = {0, TN_WRITE_BUFFER_ROWS}, partitions[CAPACITY];
    tn_partition_block blocks[] = {
        {out->codes, out->first, nullptr, 0, TN_BATCH_ROWS},
        {out->second, out->second + 2 * CAPACITY, nullptr, 0, TN_BATCH_ROWS}};
    for (size_t i = 0; i < in->count; i++) partitions[i] = in->lengths[i] % 2;
    tn_batch batch = make_batch(in, in->codes);
    tn_get_loops(simd, in->width)
        ->scatter(&(tn_write_combining_buffers){codes, rows, slots, blocks, nullptr}, &batch,
                  partitions);
    assert_int_equal(blocks[0].count + blocks[1].count + slots[0] + slots[1] - TN_WRITE_BUFFER_ROWS,
                     in->count);
}

DIFFERENTIAL_TEST(test_comparisons_matches_scalar) {
    const tn_condition_loops *loops = &simd->condition;
    uint64_t *bits = out->codes;
    for (tn_relation relation = TN_EQUAL; relation <= TN_GREATER;
         relation++, bits += TN_BATCH_ROWS / 32) {
        loops->compare(in->codes, in->others, in->count, relation, bits, in->width);
        loops->compare_with(in->codes, tn_load_code(in->others, 0, in->width), in->count, relation,
                            bits + TN_BATCH_ROWS / 64, in->width);
    }
}
