/* Loops that select, expand and copy row numbers. */

constexpr unsigned SHORT_STEP = 4;

static void WITH_ISA(fill_sequence)(uint32_t first, size_t count, uint32_t *out) {
    for (size_t i = 0; i < count; i++) out[i] = first++;
}

static size_t WITH_ISA(count_bits)(const void *bitmap, size_t count) {
    size_t word_count = count / 64;
    size_t set_count =
        (size_t)__builtin_popcountll(tn_load_bits(bitmap, 64 * word_count, count % 64));
    for (size_t w = 0; w < word_count; w++)
        set_count += (size_t)__builtin_popcountll(tn_load_code(bitmap, w, 8));
    return set_count;
}

/* Fixed steps make the loop's trip count predictable for sparse words. */
static size_t WITH_ISA(list_bits)(const uint64_t *words, size_t word_count, uint32_t base,
                                  uint32_t *out) {
    size_t count = 0;
    for (size_t w = 0; w < word_count; w++, base += 64) {
        uint64_t word = words[w];
        uint32_t *next = out + count;
        count += (size_t)__builtin_popcountll(word);
        do {
#pragma GCC unroll 4
            for (unsigned i = 0; i < SHORT_STEP; i++, word &= word - 1)
                *next++ = base + (uint32_t)__builtin_ctzg(word, 64);
        } while (word);
    }
    return count;
}

TN_INLINE size_t count_lanes(unsigned mask) {
    return TN_LANES == 1 ? mask : (size_t)__builtin_popcount(mask);
}

static size_t WITH_ISA(select_hits)(const uint32_t *rows, const uint32_t *matches, size_t count,
                                    uint32_t *hit_rows, uint32_t *hit_matches) {
    size_t selected_count = 0, i = 0;
    for (; i + TN_LANES <= count; i += TN_LANES) {
        unsigned hits =
            get_equal_mask(matches + i, TENON_NO_ROW, TN_LANES, 4) ^ ((1U << TN_LANES) - 1);
        compress(hit_rows + selected_count, rows + i, hits);
        compress(hit_matches + selected_count, matches + i, hits);
        selected_count += count_lanes(hits);
    }
    for (; i < count; i++) {
        uint32_t value = matches[i];
        hit_rows[selected_count] = rows[i];
        hit_matches[selected_count] = value;
        selected_count += value != TENON_NO_ROW;
    }
    return selected_count;
}

TN_INLINE size_t select_equal(const uint32_t *rows, const uint32_t *values, size_t count,
                              uint32_t value, uint32_t *out) {
    size_t selected_count = 0, i = 0;
    for (; i + TN_LANES <= count; i += TN_LANES) {
        unsigned mask = get_equal_mask(values + i, value, TN_LANES, 4);
        compress(out + selected_count, rows + i, mask);
        selected_count += count_lanes(mask);
    }
    for (; i < count; i++) {
        out[selected_count] = rows[i];
        selected_count += values[i] == value;
    }
    return selected_count;
}

static size_t WITH_ISA(select_misses)(const uint32_t *rows, const uint32_t *matches, size_t count,
                                      uint32_t *missed_rows) {
    return select_equal(rows, matches, count, TENON_NO_ROW, missed_rows);
}

/* Copies each run in whole steps, past its end, so that short runs need no branch. */
TN_INLINE size_t expand_in_steps(size_t step, tn_runs *runs, const uint32_t *build_rows,
                                 size_t capacity, uint32_t *probe_out, uint32_t *build_out) {
    typedef uint32_t long_vector __attribute__((vector_size(TN_RUN_STEP * sizeof(uint32_t))));
    typedef uint32_t short_vector __attribute__((vector_size(SHORT_STEP * sizeof(uint32_t))));
    tn_runs remaining = *runs;
    size_t written = 0, i = 0, bytes = step * sizeof *build_rows;
    for (; i < remaining.count && remaining.lengths[i] <= capacity - written; i++) {
        const uint32_t *run = build_rows + remaining.starts[i];
        long_vector long_probe = (long_vector){0} + remaining.probe_rows[i];
        short_vector short_probe = (short_vector){0} + remaining.probe_rows[i];
        size_t copied = 0;
        do {
            memcpy(build_out + written + copied, run + copied, bytes);
            memcpy(probe_out + written + copied,
                   step == SHORT_STEP ? (void *)&short_probe : &long_probe, bytes);
        } while ((copied += step) < remaining.lengths[i]);
        written += remaining.lengths[i];
    }
    *runs = (tn_runs){remaining.probe_rows + i, remaining.starts + i, remaining.lengths + i,
                      remaining.count - i};
    return written;
}

/* A store of TN_RUN_STEP rows nearly always straddles two cache lines, so short runs use
 * SHORT_STEP. */
static size_t WITH_ISA(expand_runs)(tn_runs *runs, const uint32_t *build_rows, size_t capacity,
                                    uint32_t *probe_out, uint32_t *build_out) {
    size_t sample_size = tn_min(runs->count, 32), long_run_count = 0;
    for (size_t i = 0; i < sample_size; i++) long_run_count += runs->lengths[i] > SHORT_STEP;
    return TN_LANES > 1 && 8 * long_run_count > sample_size
               ? expand_in_steps(TN_RUN_STEP, runs, build_rows, capacity, probe_out, build_out)
               : expand_in_steps(SHORT_STEP, runs, build_rows, capacity, probe_out, build_out);
}

TN_INLINE void WITH_ISA(stream_copy)(void *to, const void *from, size_t line_count) {
    for (size_t i = 0; i < line_count; i++)
        stream_line((char *)to + i * TN_CACHE_LINE_BYTES,
                    (const char *)from + i * TN_CACHE_LINE_BYTES);
}

/* Random reads are prefetched this many rows ahead, and only into L2, which supports many more
 * outstanding misses than L1. */
constexpr size_t PREFETCH_DISTANCE = TN_BATCH_ROWS / 2;

TN_INLINE void prefetch_l2(const void *address) {
    __builtin_prefetch(address, 0, 2);
}
