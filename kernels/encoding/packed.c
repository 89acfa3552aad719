/* Packs keys into one mixed-radix number. Each digit is a key's offset from its minimum on the
 * build side (frame-of-reference encoding), so small ranges give dense codes. */
#include "encoding/encoder.h"

typedef struct tn_key_range {
    int64_t low, high;
} tn_key_range;

/* Converts a key's values to int64. Returns the lanes that are valid and representable. */
static tn_mask convert_to_int64(const tn_vector *vector, tn_physical_type type, size_t row_count,
                                int64_t *restrict out) {
    tn_mask valid = vector->valid;
    if (type == TN_INT32) {
        for (size_t i = 0; i < row_count; i++) out[i] = vector->int32s[i];
    } else if (tn_get_value_bytes(type) == sizeof *out) {
        memcpy(out, vector->int64s, row_count * sizeof *out);
    } else {
        for (size_t i = 0; i < row_count; i++) {
            bool fits = type == TN_INT128 ? vector->int128s[i] == (int64_t)vector->int128s[i]
                                          : vector->strings[i].length <= TN_MAX_PACKED_STRING_BYTES;
            out[i] = !fits               ? 0
                     : type == TN_INT128 ? (int64_t)vector->int128s[i]
                                         : (int64_t)tn_pack_string(vector->strings[i]);
            if (!fits) valid.words[i / 64] &= ~((uint64_t)1 << i % 64);
        }
    }
    return valid;
}

typedef struct range_scan {
    const tn_encoder *encoder;
    tn_key_range *ranges; /* `stride` for each thread, so that no two share a cache line */
    size_t stride;
    atomic_bool exceeds_int64;
} range_scan;

static void extend_ranges(void *state, tn_evaluator *evaluator, tn_span rows) {
    range_scan *scan = state;
    const tn_encoder *encoder = scan->encoder;
    for (size_t key = 0; key < encoder->encoding->keys.count && !scan->exceeds_int64; key++) {
        int64_t values[TN_BATCH_ROWS];
        const tn_vector *vector = tn_evaluate_key(encoder, evaluator, key, rows);
        tn_mask lanes = convert_to_int64(vector, tn_get_key_type(encoder, key), rows.count, values);
        for (size_t w = 0; w < TN_MASK_WORDS; w++) {
            uint64_t selected = tn_get_selection(encoder, rows)->words[w] & vector->valid.words[w];
            if (selected & ~lanes.words[w]) scan->exceeds_int64 = true;
            lanes.words[w] = selected;
        }
        tn_key_range *thread_range = &scan->ranges[evaluator->worker->index * scan->stride + key];
        tn_key_range range = *thread_range;
        for (size_t i = 0; i < rows.count; i++) {
            if (!tn_test_bit(&lanes, i)) continue;
            range.low = values[i] < range.low ? values[i] : range.low;
            range.high = values[i] > range.high ? values[i] : range.high;
        }
        *thread_range = range;
    }
}

/* A null-safe key has one more value, after its maximum, for null. */
static tn_uint128 get_radix(const tn_encoder *encoder, const tn_key_range *ranges, size_t key) {
    uint64_t span = (uint64_t)ranges[key].high - (uint64_t)ranges[key].low;
    return (tn_uint128)span + 1 + tn_get_key_term(encoder, key)->null_safe;
}

bool tn_plan_packing(const tn_encoder *build) {
    tn_encoding *encoding = build->encoding;
    tn_job *job = build->job;
    size_t key_count = encoding->keys.count;
    size_t stride = tn_round_up(key_count, TN_CACHE_LINE_BYTES / sizeof(tn_key_range));
    tn_key_range *ranges = tn_allocate_scratch(job, job->thread_count * stride * sizeof *ranges);
    if (!ranges) return false;
    for (size_t i = 0; i < job->thread_count * stride; i++)
        ranges[i] = (tn_key_range){INT64_MAX, INT64_MIN};
    range_scan scan = {build, ranges, stride, false};
    if (!tn_scan_side(build->evaluation, build->side, extend_ranges, &scan)) return false;

    tn_uint128 code_count = 1, max_code_count = (tn_uint128)1 << 64;
    for (size_t key = 0; key < key_count; key++) {
        tn_key_range *range = &ranges[key];
        for (unsigned thread = 1; thread < job->thread_count; thread++) {
            tn_key_range partial = range[thread * stride];
            if (partial.low < range->low) range->low = partial.low;
            if (partial.high > range->high) range->high = partial.high;
        }
        if (range->low > range->high) *range = (tn_key_range){};
        if (scan.exceeds_int64 || get_radix(build, ranges, key) > max_code_count / code_count)
            return true;
        code_count *= get_radix(build, ranges, key);
    }
    encoding->ranges = ranges;
    encoding->code_bytes = code_count > (tn_uint128)1 << 32 ? 8 : 4;
    return true;
}

static void add_digit(const tn_encoder *encoder, tn_evaluator *evaluator, size_t key, tn_span rows,
                      uint64_t *restrict codes) {
    tn_key_range range = encoder->encoding->ranges[key];
    alignas(TN_CACHE_LINE_BYTES) int64_t values[TN_BATCH_ROWS];
    const tn_vector *vector = tn_evaluate_key(encoder, evaluator, key, rows);
    tn_mask valid = convert_to_int64(vector, tn_get_key_type(encoder, key), rows.count, values);
    tn_mask below = {}, above = {};
    const tn_condition_loops *loops = &evaluator->worker->job->simd->condition;
    loops->compare_with(values, range.low, rows.count, TN_LESS, below.words, sizeof *values);
    loops->compare_with(values, range.high, rows.count, TN_GREATER, above.words, sizeof *values);
    for (size_t w = 0; w < tn_count_words(rows.count); w++) {
        uint64_t nulls =
            tn_get_key_term(encoder, key)->null_safe ? tn_get_null_lanes(vector, w) : 0;
        tn_get_selection(encoder, rows)->words[w] &=
            (valid.words[w] & ~below.words[w] & ~above.words[w]) | nulls;
        for (; nulls; nulls &= nulls - 1)
            values[64 * w + __builtin_ctzll(nulls)] = (int64_t)((uint64_t)range.high + 1);
    }
    uint64_t radix = (uint64_t)get_radix(encoder, encoder->encoding->ranges, key);
    for (size_t i = 0; i < rows.count; i++)
        codes[i] = (key ? codes[i] * radix : 0) + (uint64_t)values[i] - (uint64_t)range.low;
}

static void pack_batch(void *state, tn_evaluator *evaluator, tn_span rows) {
    const tn_encoder *encoder = state;
    uint64_t codes[TN_BATCH_ROWS];
    add_digit(encoder, evaluator, 0, rows, codes);
    for (size_t key = 1; key < encoder->encoding->keys.count; key++)
        add_digit(encoder, evaluator, key, rows, codes);
    tn_count_written_bytes(rows.count * encoder->encoding->code_bytes);
    if (encoder->encoding->code_bytes == 8)
        memcpy((uint64_t *)encoder->codes + rows.first, codes, rows.count * sizeof *codes);
    else
        for (size_t i = 0; i < rows.count; i++)
            tn_store_code(encoder->codes, rows.first + i, 4, codes[i]);
}

bool tn_pack_keys(tn_encoder *encoder) {
    encoder->codes = tn_allocate_scratch(encoder->job,
                                         encoder->table->row_count * encoder->encoding->code_bytes);
    return encoder->codes && tn_scan_side(encoder->evaluation, encoder->side, pack_batch, encoder);
}
