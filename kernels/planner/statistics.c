#include "planner/statistics.h"

#include "primitives/shared_table.h"
#include "primitives/sort.h"

static constexpr size_t MAX_SAMPLE_SIZE = 4096;
static constexpr size_t ADJACENT_PAIR_COUNT = 64;
/* Skew shrinks the working set only if duplicate keys hold at least one row in this many. */
static constexpr size_t MIN_SKEWED_SHARE = 4;
/* Fewer keys that occur twice in a sample may be chance. */
static constexpr size_t MIN_DOUBLETON_COUNT = 4;

/* Whether a sample ascends, as unsigned or as signed integers. */
static bool is_sample_sorted(const tn_job *job, const tn_key_column *keys) {
    uint64_t codes[TN_BATCH_ROWS];
    for (uint64_t is_signed = 0; is_signed <= 1; is_signed++) {
        tn_key_transform transform = tn_make_order_transform(keys->key_bytes, is_signed);
        size_t sample_size = tn_sample_codes(job, keys, transform, TN_BATCH_ROWS / 8, codes);
        if (tn_get_loops(job->simd, keys->key_bytes)->find_descent(codes, sample_size) ==
            sample_size)
            return !keys->validity;
    }
    return false;
}

/* Skips null rows, which often hold one arbitrary value. */
static size_t estimate_run_length(const tn_key_column *keys) {
    size_t pair_count = 0, change_count = 0;
    for (size_t i = 0; i < ADJACENT_PAIR_COUNT && keys->row_count > 1; i++) {
        size_t row = tn_get_sample_row(keys->row_count - 1, ADJACENT_PAIR_COUNT, i);
        if (tn_load_validity(keys, row, 2) != tn_make_low_mask(2)) continue;
        pair_count++;
        change_count += tn_load_key(keys, row) != tn_load_key(keys, row + 1);
    }
    return tn_max(pair_count / tn_max(change_count, 1), 1);
}

/* The Chao1 estimator of distinct keys, from those that occur once and twice in the sample. Under
 * mild skew it is far too low; the sign is that some keys are frequent while most occur once. */
static size_t estimate_working_set(tn_tuples sorted, size_t code_bytes, size_t row_count) {
    size_t singletons = 0, doubletons = 0, frequent = 0;
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        uint64_t code = tn_load_code(sorted.codes, first, code_bytes);
        while (end < sorted.count && tn_load_code(sorted.codes, end, code_bytes) == code) end++;
        ++*(end - first == 1 ? &singletons : end - first == 2 ? &doubletons : &frequent);
    }
    bool has_mild_skew =
        frequent > doubletons / 8 && sorted.count - singletons < sorted.count / MIN_SKEWED_SHARE;
    if (doubletons < MIN_DOUBLETON_COUNT && singletons > sorted.count / 2) return row_count;
    size_t unseen_count = singletons * singletons / (2 * doubletons + 1);
    size_t distinct_count = singletons + doubletons + frequent + unseen_count;
    return has_mild_skew ? row_count : tn_min(distinct_count, row_count);
}

bool tn_sample_key_statistics(tn_job *job, const tn_key_column *keys, tn_key_statistics *out) {
    size_t sample_size = tn_clamp(keys->row_count / 64, 1, MAX_SAMPLE_SIZE);
    tn_tuples sample;
    if (!tn_sample_sorted_codes(job, keys, tn_make_hash_transform(job), sample_size, &sample))
        return false;
    size_t valid_row_count = keys->row_count * sample.count / sample_size;
    *out = (tn_key_statistics){estimate_working_set(sample, keys->key_bytes, valid_row_count),
                               is_sample_sorted(job, keys), estimate_run_length(keys)};
    tn_free(sample.codes);
    return true;
}

/* Returns about 8 * sqrt(row_count). By the birthday bound, such a sample holds dozens of duplicate
 * pairs if each key occurs twice. */
static size_t get_collision_sample_size(size_t row_count) {
    return tn_min((size_t)8 << tn_ceil_log2(row_count) / 2, row_count);
}

/* Scales up the pairs of equal keys in a sample. Sampled rows are far apart, so adjacent duplicates
 * are estimated separately. */
double tn_estimate_rows_per_key(tn_job *job, const tn_key_column *keys) {
    size_t sample_size = get_collision_sample_size(keys->row_count), pair_count = 0;
    tn_tuples sample;
    if (!tn_sample_sorted_codes(job, keys, tn_make_hash_transform(job), sample_size, &sample) ||
        sample.count == 0)
        return 0;
    for (size_t i = 1, run = 0; i < sample.count; i++) {
        bool is_duplicate = tn_load_code(sample.codes, i, keys->key_bytes) ==
                            tn_load_code(sample.codes, i - 1, keys->key_bytes);
        run = is_duplicate ? run + 1 : 0;
        pair_count += run;
    }
    tn_free(sample.codes);
    double duplicates_per_row = 2 * (double)pair_count / (double)sample.count *
                                (double)keys->row_count / (double)sample_size;
    return duplicates_per_row + (double)estimate_run_length(keys);
}

typedef struct match_counter {
    const tn_key_column *build;
    tn_shared_table sample; /* of probe keys */
    _Atomic(uint64_t) pair_count;
} match_counter;

static void count_matches_in_morsel(void *state, tn_worker *worker, tn_span range) {
    match_counter *self = state;
    const tn_simd *simd = worker->job->simd;
    const uint32_t *run_lengths = self->sample.build.run_lengths;
    tn_cursor cursor = tn_open_column_cursor(self->build, self->sample.transform, range);
    tn_batch_buffer buffer;
    uint32_t positions[TN_PADDED_BATCH_ROWS], rows[TN_PADDED_BATCH_ROWS],
        hits[TN_PADDED_BATCH_ROWS];
    uint64_t pair_count = 0;
    for (tn_batch batch; tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        tn_get_loops(simd, cursor.code_bytes)->lookup(&self->sample.table, &batch, positions);
        size_t hit_count = simd->select_hits(batch.rows, positions, batch.row_count, rows, hits);
        for (size_t i = 0; i < hit_count; i++) pair_count += run_lengths ? run_lengths[hits[i]] : 1;
    }
    self->pair_count += pair_count;
}

double tn_estimate_matches_per_row(tn_job *job, const tn_key_column *build,
                                   const tn_key_column *probe) {
    uint64_t keys[TN_BATCH_ROWS / 2];
    size_t sample_size = tn_sample_codes(job, probe, (tn_key_transform){}, TN_COUNT_OF(keys), keys);
    if (sample_size == 0) return 0;
    tn_key_chunk chunk = {keys, {0, sample_size}};
    tn_key_column sample = tn_wrap_chunk(&chunk, probe->key_bytes, nullptr);
    tn_table_options options = {tn_make_hash_transform(job), .keeps_duplicates = true};
    match_counter self = {.build = build};
    if (tn_build_shared_table(job, &sample, options, &self.sample))
        tn_scan_morsels(job, TENON_PHASE_PLAN, build->row_count, count_matches_in_morsel, &self);
    return (double)self.pair_count / (double)sample_size;
}
