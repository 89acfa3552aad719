/* A code is the value with its sign bit flipped, or its rank if the values exceed 64 bits. */
#include "encoding/order_codes.h"

constexpr uint64_t SIGN_BIT = (uint64_t)1 << 63;
/* Reserved codes at each end that lie within an ordering's span. One more lies outside it. */
constexpr uint64_t RESERVED_CODES = 2;

/* Lanes of a batch whose codes do not come from their values. */
typedef struct special_lanes {
    tn_mask unbounded, nulls;
} special_lanes;

static int64_t saturate(tn_int128 value) {
    return value > INT64_MAX ? INT64_MAX : value < INT64_MIN ? INT64_MIN : (int64_t)value;
}

static bool needs_reserved_codes(const tn_node *nodes, const tn_bound *bound) {
    return bound->is_present && (tn_has_unbounded_rows(&nodes[bound->term], TN_LEFT) ||
                                 tn_has_unbounded_rows(&nodes[bound->term], TN_RIGHT));
}

/* Evaluates the bound's operand on `side`. Fills `special`, which must be zeroed, and clears its
 * lanes from `lanes`. An overflow in a lane that is not unbounded fails the job. */
static const tn_vector *evaluate_operand(tn_evaluator *evaluator, const tn_bound *bound,
                                         tn_side side, size_t count, tn_mask *lanes,
                                         special_lanes *special) {
    uint32_t operand = side == bound->build_side ? bound->build_operand : bound->probe_operand;
    const tn_vector *values = tn_evaluate(evaluator, operand, count);
    if (needs_reserved_codes(evaluator->nodes, bound)) {
        const tn_derivation *derivation = evaluator->nodes[bound->term].derivation;
        tn_conjunction tests = derivation->unbounded_if[side];
        uint64_t *unbounded = special->unbounded.words, *nulls = special->nulls.words;
        for (size_t w = 0; !values->all_valid && w < TN_MASK_WORDS; w++) {
            if (derivation->overflow_is_unbounded) unbounded[w] = values->overflowed.words[w];
            nulls[w] = tn_get_null_lanes(values, w);
        }
        for (size_t i = 0; i < tests.count; i++) {
            const tn_vector *test = tn_evaluate(evaluator, tests.roots[i], count);
            for (size_t w = 0; w < TN_MASK_WORDS; w++) unbounded[w] |= test->booleans.words[w];
        }
        for (size_t w = 0; w < TN_MASK_WORDS; w++) lanes->words[w] &= ~unbounded[w];
        for (size_t i = 0; i < tests.count; i++)
            tn_check_overflow(evaluator, tests.roots[i], lanes);
        for (size_t w = 0; w < TN_MASK_WORDS; w++) lanes->words[w] &= ~nulls[w];
    }
    tn_check_overflow(evaluator, operand, lanes);
    return values;
}

static void fill_codes(const tn_mask *lanes, size_t count, uint64_t code, uint64_t *codes) {
    for (size_t w = 0; 64 * w < count; w++)
        for (uint64_t word = lanes->words[w] & tn_make_low_mask(tn_min(64, count - 64 * w)); word;
             word &= word - 1)
            codes[64 * w + (size_t)__builtin_ctzll(word)] = code;
}

static bool greater_codes_pass(const tn_ordering *ordering, const tn_bound *bound) {
    return bound->is_lower == !ordering->reversed;
}

static void copy_sort_values(tn_physical_type type, const tn_vector *values, size_t count,
                             tn_sort_value *out) {
    if (tn_get_value_bytes(type) == sizeof *out)
        memcpy(out, values, count * sizeof *out);
    else
        for (size_t i = 0; i < count; i++) out[i].int128 = values->int64s[i];
}

static void encode_values(const tn_simd *simd, const tn_ordering *ordering, const tn_vector *values,
                          size_t count, uint64_t *restrict codes) {
    uint64_t flip = ordering->reversed ^ SIGN_BIT;
    if (ordering->ranking.prefixes && count > 0) {
        tn_sort_value sort_values[TN_BATCH_ROWS];
        copy_sort_values(ordering->type, values, count, sort_values);
        tn_compute_ranks(simd, &ordering->ranking, sort_values, count, codes);
        for (size_t i = 0; i < count; i++) codes[i] ^= flip;
    } else if (ordering->type == TN_INT128) {
        for (size_t i = 0; i < count; i++) codes[i] = (uint64_t)saturate(values->int128s[i]) ^ flip;
    } else if (ordering->type == TN_INT32) {
        for (size_t i = 0; i < count; i++) codes[i] = (uint64_t)values->int32s[i] ^ flip;
    } else {
        simd->u64.xor_keys(values->int64s, count, flip, codes);
    }
}

void tn_encode_probe_order(const tn_ordering *ordering, tn_evaluator *evaluator,
                           const tn_bound *bound, size_t count, const tn_mask *lanes,
                           uint64_t *codes) {
    tn_mask regular = *lanes;
    special_lanes special = {};
    const tn_vector *values = evaluate_operand(
        evaluator, bound, tn_get_opposite_side(bound->build_side), count, &regular, &special);
    encode_values(evaluator->worker->job->simd, ordering, values, count, codes);
    if (!needs_reserved_codes(evaluator->nodes, bound)) return;
    uint64_t low = ordering->low, high = low + ordering->span;
    bool greater_passes = greater_codes_pass(ordering, bound);
    for (size_t i = 0; i < count; i++) codes[i] = tn_clamp(codes[i], low + 1, high - 1);
    fill_codes(&special.nulls, count, greater_passes ? high - 1 : low + 1, codes);
    fill_codes(&special.unbounded, count, greater_passes ? low - 1 : high + 1, codes);
}

typedef struct code_range {
    alignas(TN_CACHE_LINE_BYTES) uint64_t low;
    uint64_t high;
} code_range;

typedef struct order_scan {
    const tn_evaluation *evaluation;
    tn_ordering *ordering;
    const tn_key_column *keys;
    const tn_bound *bound;
    uint64_t *codes;       /* by row */
    tn_sort_value *values; /* by row */
    code_range *ranges;    /* by thread */
} order_scan;

static bool scan_build_side(order_scan *scan, tn_batch_visitor *visit) {
    return tn_scan_side(scan->evaluation, scan->bound->build_side, visit, scan);
}

static void write_codes(void *state, tn_evaluator *evaluator, tn_span rows) {
    const order_scan *scan = state;
    uint64_t *codes = scan->codes + rows.first;
    const tn_simd *simd = evaluator->worker->job->simd;
    tn_mask valid = {};
    for (size_t offset = 0; offset < rows.count; offset += 64)
        valid.words[offset / 64] =
            tn_load_validity(scan->keys, rows.first + offset, tn_min(64, rows.count - offset));
    special_lanes special = {};
    const tn_vector *values = evaluate_operand(evaluator, scan->bound, scan->bound->build_side,
                                               rows.count, &valid, &special);
    encode_values(simd, scan->ordering, values, rows.count, codes);
    uint64_t valid_codes[TN_BATCH_ROWS];
    size_t valid_count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        valid_codes[valid_count] = codes[i];
        valid_count += tn_test_bit(&valid, i);
    }
    code_range *range = &scan->ranges[evaluator->worker->index];
    simd->u64.extend_range(valid_codes, valid_count, &range->low, &range->high);
}

static bool encode_rows(order_scan *scan) {
    tn_job *job = scan->evaluation->job;
    code_range total = {UINT64_MAX, 0};
    if (!(scan->ranges = tn_allocate_scratch(job, job->thread_count * sizeof total))) return false;
    for (unsigned i = 0; i < job->thread_count; i++) scan->ranges[i] = total;
    if (!scan_build_side(scan, write_codes)) return false;
    for (unsigned i = 0; i < job->thread_count; i++)
        total = (code_range){tn_min(total.low, scan->ranges[i].low),
                             tn_max(total.high, scan->ranges[i].high)};
    tn_free(scan->ranges);
    if (total.low > total.high) total = (code_range){SIGN_BIT, SIGN_BIT};
    scan->ordering->low = total.low;
    scan->ordering->span = total.high - total.low;
    return true;
}

static void write_reserved_codes(void *state, tn_evaluator *evaluator, tn_span rows) {
    const order_scan *scan = state;
    special_lanes special = {};
    evaluate_operand(evaluator, scan->bound, scan->bound->build_side, rows.count, &(tn_mask){},
                     &special);
    uint64_t low = scan->ordering->low, high = low + scan->ordering->span;
    uint64_t *codes = scan->codes + rows.first;
    bool greater_passes = greater_codes_pass(scan->ordering, scan->bound);
    fill_codes(&special.nulls, rows.count, greater_passes ? low : high, codes);
    fill_codes(&special.unbounded, rows.count, greater_passes ? high : low, codes);
}

static void copy_values(void *state, tn_evaluator *evaluator, tn_span rows) {
    const order_scan *scan = state;
    const tn_vector *values = tn_evaluate(evaluator, scan->bound->build_operand, rows.count);
    copy_sort_values(scan->ordering->type, values, rows.count, scan->values + rows.first);
}

/* Ranks replace codes that may be saturated, or that leave too few free codes at either end. */
static bool encode_or_rank_rows(order_scan *scan, bool reserves_codes) {
    tn_job *job = scan->evaluation->job;
    tn_ordering *ordering = scan->ordering;
    bool has_strings = ordering->type == TN_STRING;
    uint64_t headroom = reserves_codes ? RESERVED_CODES + 1 : ordering->type == TN_INT128;
    if (!has_strings) {
        if (!encode_rows(scan)) return false;
        if (ordering->low >= headroom && ordering->low + ordering->span <= UINT64_MAX - headroom)
            return true;
    }
    scan->values = tn_allocate_scratch(job, scan->keys->row_count * sizeof *scan->values);
    if (!scan_build_side(scan, copy_values) ||
        !tn_build_ranking(job, scan->keys, scan->values, has_strings, &ordering->ranking))
        return false;
    tn_free(scan->values);
    return encode_rows(scan);
}

uint64_t *tn_encode_build_order(const tn_evaluation *evaluation, const tn_key_column *keys,
                                const tn_bound *bounds, size_t bound_count, bool reversed,
                                tn_ordering *ordering) {
    const tn_node *nodes = evaluation->expression->nodes;
    *ordering = (tn_ordering){.type = nodes[bounds->build_operand].target_type,
                              .reversed = -(uint64_t)reversed};
    order_scan scan = {evaluation, ordering, keys, .bound = bounds};
    scan.codes = tn_allocate_scratch(evaluation->job, keys->row_count * sizeof(uint64_t));
    bool reserves_codes = false;
    for (size_t i = 0; i < bound_count; i++)
        reserves_codes |= needs_reserved_codes(nodes, &bounds[i]);
    if (!encode_or_rank_rows(&scan, reserves_codes)) return nullptr;
    if (reserves_codes) {
        ordering->low -= RESERVED_CODES;
        ordering->span += 2 * RESERVED_CODES;
    }
    /* The comparison is strict, to leave one code above the maximum. */
    ordering->code_bytes = ordering->span < UINT32_MAX ? 4 : 8;
    if (needs_reserved_codes(nodes, bounds)) scan_build_side(&scan, write_reserved_codes);
    return tn_is_job_ok(evaluation->job) ? scan.codes : nullptr;
}
