/* A distribution sort. Codes are scaled linearly to ranks of log2(count) + EXTRA_RANK_BITS bits,
 * and sorted by rank with a two-pass LSD radix sort. Codes of equal rank are then sorted by
 * insertion if they are few, and otherwise recursively over their own, much smaller, range. */
#include "primitives/sort.h"

constexpr unsigned MAX_LOW_BITS = 12;
constexpr unsigned MAX_HIGH_BITS = 10;
constexpr unsigned EXTRA_RANK_BITS = 6;
constexpr size_t INSERTION_LIMIT = 24;

tn_scale tn_make_scale(uint64_t low, uint64_t high, size_t range, size_t code_bytes) {
    uint64_t span = (high - low) | 1;
    unsigned zeros = (unsigned)__builtin_clzll(span);
    uint64_t top_fraction = span << zeros >> 32; /* at least 2^31 */
    return (tn_scale){low, high, zeros - (unsigned)(64 - 8 * code_bytes),
                      (uint32_t)((range << 32) / (top_fraction + 1)), false};
}

TN_INLINE tn_tuples slice_tuples(tn_tuples tuples, size_t first, size_t count, size_t code_bytes) {
    return (tn_tuples){tn_offset_pointer(tuples.codes, first, code_bytes), tuples.rows + first,
                       count};
}

static void copy_tuples(tn_tuples to, tn_tuples from, size_t code_bytes) {
    memcpy(to.codes, from.codes, from.count * code_bytes);
    memcpy(to.rows, from.rows, from.count * sizeof *from.rows);
}

TN_INLINE void insertion_sort(tn_tuples tuples, size_t code_bytes) {
    for (size_t i = 1; i < tuples.count; i++) {
        uint64_t code = tn_load_code(tuples.codes, i, code_bytes);
        uint32_t row = tuples.rows[i];
        size_t slot = i;
        for (; slot > 0 && tn_load_code(tuples.codes, slot - 1, code_bytes) > code; slot--) {
            tn_store_code(tuples.codes, slot, code_bytes,
                          tn_load_code(tuples.codes, slot - 1, code_bytes));
            tuples.rows[slot] = tuples.rows[slot - 1];
        }
        tn_store_code(tuples.codes, slot, code_bytes, code);
        tuples.rows[slot] = row;
    }
}

/* The codes' ranks, and a histogram of each of their two digits. */
typedef struct ranking {
    tn_scale scale;
    unsigned low_bits, high_bits;
    uint32_t *ranks; /* followed by scratch space of the same size */
    uint32_t low[1 << MAX_LOW_BITS], high[1 << MAX_HIGH_BITS];
} ranking;

/* The second pass moves whole tuples, so it gets the smaller fanout. Its digit must fit in 32
 * bits together with an index. */
static void start_ranking(ranking *self, size_t count, tn_code_range range, size_t code_bytes,
                          uint32_t *scratch) {
    unsigned index_bits = tn_ceil_log2(count), bits = index_bits + EXTRA_RANK_BITS;
    self->low_bits = (unsigned)tn_min(bits / 2 + 2, MAX_LOW_BITS);
    self->high_bits =
        (unsigned)tn_min(tn_min(bits - self->low_bits, MAX_HIGH_BITS), 32 - index_bits);
    self->scale = tn_make_scale(range.low, range.high,
                                (size_t)1 << (self->low_bits + self->high_bits), code_bytes);
    self->ranks = scratch;
    memset(self->low, 0, sizeof *self->low << self->low_bits);
    memset(self->high, 0, sizeof *self->high << self->high_bits);
}

static void rank_batch(ranking *self, const tn_simd *simd, const tn_batch *batch, size_t first,
                       size_t code_bytes) {
    uint32_t *restrict ranks = self->ranks + first, low_bits = self->low_bits,
                       low_mask = (1U << low_bits) - 1;
    tn_get_loops(simd, code_bytes)->scale(batch->codes, batch->row_count, &self->scale, ranks);
    for (size_t offset = 0, count = batch->row_count; offset < count; offset += 8) {
        tn_prefetch_next(batch, offset, code_bytes);
#pragma GCC unroll 8
        for (size_t i = offset; i < offset + 8; i++) {
            if (TN_UNLIKELY(i == count)) return;
            uint32_t rank = ranks[i];
            self->low[rank & low_mask]++;
            self->high[rank >> low_bits]++;
        }
    }
}

/* The first pass moves only indices; the second gathers each tuple and scatters it. */
TN_INLINE void sort_by_rank(ranking *self, tn_tuples input, tn_tuples output, size_t code_bytes) {
    const uint32_t *restrict ranks = self->ranks, low_bits = self->low_bits,
                             high_bits = self->high_bits;
    uint32_t *restrict order = self->ranks + input.count, *restrict low = self->low,
                       *restrict high = self->high;
    uint32_t low_mask = (1U << low_bits) - 1, high_mask = (1U << high_bits) - 1, index = 0;
    tn_scan_exclusive(low, low_mask + 1);
    tn_scan_exclusive(high, high_mask + 1);
#pragma GCC unroll 4
    for (size_t i = 0; i < input.count; i++, index += high_mask + 1)
        order[low[ranks[i] & low_mask]++] = index | ranks[i] >> low_bits;
#pragma GCC unroll 4
    for (size_t i = 0; i < input.count; i++) {
        uint32_t from = order[i] >> high_bits, to = high[order[i] & high_mask]++;
        tn_store_code(output.codes, to, code_bytes, tn_load_code(input.codes, from, code_bytes));
        output.rows[to] = input.rows[from];
    }
}

TN_INLINE uint32_t get_rank(tn_tuples tuples, size_t index, const tn_scale *scale,
                            size_t code_bytes) {
    uint64_t code = tn_load_code(tuples.codes, index, code_bytes);
    return tn_scale_code(tn_clamp(code, scale->low, scale->high), scale, code_bytes);
}

/* Returns the tuples whose rank equals that of the tuple at `index`. */
TN_INLINE tn_span find_equal_ranks(tn_tuples tuples, size_t index, const tn_scale *scale,
                                   size_t code_bytes) {
    uint32_t rank = get_rank(tuples, index, scale, code_bytes);
    size_t first = index, end = index + 1;
    while (first > 0 && get_rank(tuples, first - 1, scale, code_bytes) == rank) first--;
    while (end < tuples.count && get_rank(tuples, end, scale, code_bytes) == rank) end++;
    return (tn_span){first, end - first};
}

/* Writes `input` to `output`, stably sorted by code. Clobbers `input`. */
static void sort_tuples(const tn_simd *simd, ranking *state, tn_tuples input, tn_tuples output,
                        size_t code_bytes);

/* Every recursion level reuses `state`. */
/* NOLINTNEXTLINE(misc-no-recursion): each level sorts at least 10 more bits of the code */
TN_INLINE void sort_ranked_inline(const tn_simd *simd, ranking *state, tn_tuples input,
                                  tn_tuples output, size_t code_bytes) {
    const tn_scale scale = state->scale;
    sort_by_rank(state, input, output, code_bytes);
    tn_count_random_accesses(input.count, input.count * (code_bytes + sizeof(uint32_t)),
                             TN_PRIVATE);
    for (size_t position = 0;;) {
        position += tn_get_loops(simd, code_bytes)
                        ->find_descent(tn_offset_pointer(output.codes, position, code_bytes),
                                       output.count - position);
        if (position == output.count) return;
        tn_span tie = find_equal_ranks(output, position, &scale, code_bytes);
        assert(tie.first < position && "only codes of equal rank can be out of order");
        tn_tuples tied = slice_tuples(output, tie.first, tie.count, code_bytes);
        if (tie.count <= INSERTION_LIMIT) {
            insertion_sort(tied, code_bytes);
        } else {
            copy_tuples(input, tied, code_bytes);
            sort_tuples(simd, state, (tn_tuples){input.codes, input.rows, tie.count}, tied,
                        code_bytes);
        }
        position = tie.first + tie.count;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_ranked(const tn_simd *simd, ranking *state, tn_tuples input, tn_tuples output,
                        size_t code_bytes) {
    TN_SPECIALIZE(sort_ranked_inline, code_bytes, simd, state, input, output);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_tuples(const tn_simd *simd, ranking *state, tn_tuples input, tn_tuples output,
                        size_t code_bytes) {
    tn_code_range range = {UINT64_MAX, 0};
    tn_get_loops(simd, code_bytes)->extend_range(input.codes, input.count, &range.low, &range.high);
    start_ranking(state, input.count, range, code_bytes, state->ranks);
    tn_batch batch = {input.codes, input.rows, input.count, input.codes, input.rows};
    rank_batch(state, simd, &batch, 0, code_bytes);
    sort_ranked(simd, state, input, output, code_bytes);
}

static uint32_t *reserve_ranks(tn_job *job, tn_buffer *scratch, size_t count) {
    return tn_buffer_reserve(job, scratch, 2 * count * sizeof(uint32_t));
}

/* Ranking each batch as it arrives hides the memory latency of the next one. */
bool tn_collect_sorted(tn_job *job, tn_sorter *sorter, tn_cursor source, tn_code_range expected,
                       tn_tuples out) {
    size_t code_bytes = source.code_bytes, count = 0;
    uint32_t *ranks = reserve_ranks(job, &sorter->scratch, out.count);
    tn_tuples collected;
    if (!ranks || !tn_tuples_reserve(job, &sorter->collected, out.count, code_bytes, &collected))
        return false;
    ranking state;
    start_ranking(&state, out.count, expected, code_bytes, ranks);
    state.scale.clamps = true;
    tn_batch_buffer buffer;
    for (tn_batch batch; tn_cursor_next(&source, job->simd, &buffer, &batch);
         count += batch.row_count) {
        tn_tuples tuples = {(void *)batch.codes, (uint32_t *)batch.rows, batch.row_count};
        copy_tuples(slice_tuples(collected, count, tuples.count, code_bytes), tuples, code_bytes);
        rank_batch(&state, job->simd, &batch, count, code_bytes);
        if (!tn_should_continue_reading(job, &source, &batch)) return false;
    }
    assert(count == out.count);
    if (tn_get_loops(job->simd, code_bytes)->find_descent(collected.codes, count) < count)
        sort_ranked(job->simd, &state, collected, out, code_bytes);
    else
        copy_tuples(out, collected, code_bytes);
    return true;
}

bool tn_sample_sorted_codes(tn_job *job, const tn_key_column *keys, tn_key_transform transform,
                            size_t sample_size, tn_tuples *out) {
    tn_sorter sorter = {};
    tn_tuples sample;
    size_t code_bytes = tn_get_code_bytes(keys, transform);
    sample_size = tn_min(sample_size, keys->row_count);
    if (!tn_tuples_reserve(job, &sorter.collected, sample_size, code_bytes, &sample)) return false;
    sample.count = tn_sample_codes_in_parallel(job, keys, transform, sample_size, sample.codes);
    memset(sample.rows, 0, sample.count * sizeof *sample.rows);
    ranking state;
    bool ok = tn_is_job_ok(job) &&
              tn_tuples_reserve(job, &(tn_buffer){}, sample.count, code_bytes, out) &&
              (state.ranks = reserve_ranks(job, &sorter.scratch, sample.count));
    if (ok && sample.count > 0) sort_tuples(job->simd, &state, sample, *out, code_bytes);
    tn_sorter_free(&sorter);
    return ok;
}
