#include "strategy/heavy_hitters.h"

#include "primitives/sort.h"

#include <stdlib.h>

static constexpr size_t MAX_SAMPLE_SIZE = 4096;
static constexpr size_t MIN_OCCURRENCE_COUNT = 8; /* fewer in a sample may be chance */

typedef struct side_sample {
    tn_tuples sorted;
    size_t next;
    uint64_t rows_per_code;
} side_sample;

static uint64_t estimate_work(const tn_heavy_hitter *key) {
    return key->row_counts[TN_LEFT] * key->row_counts[TN_RIGHT] + key->row_counts[TN_LEFT] +
           key->row_counts[TN_RIGHT];
}

static int compare_by_descending_work(const void *a, const void *b) {
    return (estimate_work(a) < estimate_work(b)) - (estimate_work(a) > estimate_work(b));
}

static uint64_t peek_code(const side_sample *sample, size_t code_bytes) {
    return sample->next < sample->sorted.count
               ? tn_load_code(sample->sorted.codes, sample->next, code_bytes)
               : UINT64_MAX;
}

static size_t consume_code(side_sample *sample, uint64_t code, size_t code_bytes) {
    size_t first = sample->next;
    while (sample->next < sample->sorted.count && peek_code(sample, code_bytes) == code)
        sample->next++;
    return sample->next - first;
}

static bool has_frequent_key(tn_tuples sorted, size_t code_bytes) {
    for (size_t i = MIN_OCCURRENCE_COUNT - 1; i < sorted.count; i++)
        if (tn_load_code(sorted.codes, i, code_bytes) ==
            tn_load_code(sorted.codes, i + 1 - MIN_OCCURRENCE_COUNT, code_bytes))
            return true;
    return false;
}

/* Merges the two sorted samples, and lists the keys that are frequent in either. */
static size_t list_frequent_keys(side_sample *samples, size_t code_bytes,
                                 tn_heavy_hitter *frequent) {
    /* The merge is serial and its branches are unpredictable, so unskewed inputs skip it. */
    if (!has_frequent_key(samples[TN_LEFT].sorted, code_bytes) &&
        !has_frequent_key(samples[TN_RIGHT].sorted, code_bytes))
        return 0;
    size_t count = 0;
    while (samples[TN_LEFT].next < samples[TN_LEFT].sorted.count ||
           samples[TN_RIGHT].next < samples[TN_RIGHT].sorted.count) {
        tn_heavy_hitter key = {.code = tn_min(peek_code(&samples[TN_LEFT], code_bytes),
                                              peek_code(&samples[TN_RIGHT], code_bytes))};
        bool is_frequent = false;
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
            size_t occurrence_count = consume_code(&samples[side], key.code, code_bytes);
            /* A unique key also occurs once in the sample, so one occurrence is not scaled up. */
            key.row_counts[side] =
                occurrence_count > 1 ? occurrence_count * samples[side].rows_per_code : 1;
            is_frequent |= occurrence_count >= MIN_OCCURRENCE_COUNT;
        }
        if (is_frequent) frequent[count++] = key;
    }
    return count;
}

bool tn_find_heavy_hitters(const tn_join_state *join, tn_key_transform transform, size_t part_count,
                           tn_heavy_hitters *hitters) {
    side_sample samples[2] = {};
    double work = 0;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const tn_key_column *keys = join->keys[side];
        size_t sample_size = tn_clamp(keys->row_count / 32, 1, MAX_SAMPLE_SIZE);
        if (!tn_sample_sorted_codes(join->job, keys, transform, sample_size, &samples[side].sorted))
            return false;
        samples[side].rows_per_code = keys->row_count / sample_size;
        work += (double)keys->row_count;
    }

    tn_heavy_hitter frequent[2 * MAX_SAMPLE_SIZE / MIN_OCCURRENCE_COUNT];
    size_t count =
        list_frequent_keys(samples, tn_get_code_bytes(join->keys[TN_LEFT], transform), frequent);
    qsort(frequent, count, sizeof *frequent, compare_by_descending_work);
    for (size_t i = 0; i < count; i++)
        work += (double)(frequent[i].row_counts[TN_LEFT] * frequent[i].row_counts[TN_RIGHT]);
    hitters->count = 0;
    for (size_t i = 0; i < tn_min(count, TN_MAX_HEAVY_HITTERS); i++) {
        if ((double)estimate_work(&frequent[i]) * (double)part_count < work) break;
        hitters->keys[hitters->count++] = frequent[i];
    }
    return true;
}
