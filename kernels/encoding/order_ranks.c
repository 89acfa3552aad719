/* Sample sort: sorts rows by their rank among sampled splitters, and then within each bucket. */
#include "encoding/order_ranks.h"

#include "primitives/range_partition.h"

#include <stdlib.h>

constexpr size_t MAX_SPLITTERS = 4096;

static int compare_int128s(const void *a, const void *b) {
    tn_int128 x = *(const tn_int128 *)a, y = *(const tn_int128 *)b;
    return (x > y) - (x < y);
}

static int compare_strings(const void *a, const void *b) {
    return tn_compare_strings(*(const tn_string_view *)a, *(const tn_string_view *)b);
}

static int compare_at(const tn_ranking *ranking, size_t index, const tn_sort_value *value) {
    return ranking->has_strings ? compare_strings(&ranking->values[index], value)
                                : compare_int128s(&ranking->values[index], value);
}

static void sort_values(const tn_ranking *ranking, size_t first, size_t end) {
    qsort(ranking->values + first, end - first, sizeof *ranking->values,
          ranking->has_strings ? compare_strings : compare_int128s);
}

static uint64_t get_string_prefix(const tn_ranking *ranking, tn_string_view string) {
    size_t skipped = ranking->skipped;
    int order =
        memcmp(string.bytes, ranking->values[0].string.bytes, tn_min(string.length, skipped));
    if (order != 0 || string.length < skipped) return order > 0 ? UINT64_MAX : 0;
    size_t bits = 8 * tn_min(string.length - skipped, 8);
    return __builtin_bswap64(tn_load_bits(string.bytes + skipped, 0, bits));
}

static tn_uint128 subtract_minimum(const tn_ranking *ranking, tn_int128 value) {
    tn_int128 min = ranking->values[0].int128;
    return value < min ? 0 : (tn_uint128)value - (tn_uint128)min;
}

/* The prefix is monotonic in the value. */
static uint64_t get_prefix(const tn_ranking *ranking, const tn_sort_value *value) {
    if (ranking->has_strings) return get_string_prefix(ranking, value->string);
    tn_uint128 prefix = subtract_minimum(ranking, value->int128) >> ranking->skipped;
    return prefix > UINT64_MAX ? UINT64_MAX : (uint64_t)prefix;
}

/* Exponential search from index `first`, before which all values are less than `value`. */
static uint64_t search_rank(const tn_ranking *ranking, size_t first, uint64_t prefix,
                            const tn_sort_value *value) {
    size_t end = ranking->count;
    bool present = false;
    for (size_t step = 1; first < end; step = tn_min(2 * step, end)) {
        size_t index = first + tn_min(step - 1, (end - first) / 2);
        int order = ranking->prefixes[index] > prefix ? 1 : compare_at(ranking, index, value);
        present |= order == 0;
        if (order < 0)
            first = index + 1;
        else
            end = index;
    }
    return 2 * first + present;
}

void tn_compute_ranks(const tn_simd *simd, const tn_ranking *ranking, const tn_sort_value *values,
                      size_t count, uint64_t *ranks) {
    if (ranking->count == 0) {
        memset(ranks, 0, count * sizeof *ranks);
        return;
    }
    tn_position_ranges positions;
    for (size_t i = 0; i < count; i++) {
        ranks[i] = get_prefix(ranking, &values[i]);
        positions.firsts[i] = 0;
        positions.ends[i] = (uint32_t)ranking->count;
    }
    simd->condition.find_lower_bounds(ranking->prefixes, ranks, count, &positions, sizeof *ranks);
    for (size_t i = 0; i < count; i++)
        ranks[i] = search_rank(ranking, positions.firsts[i], ranks[i], &values[i]);
}

static void write_prefixes(void *state, tn_worker *, tn_span span) {
    const tn_ranking *ranking = state;
    for (size_t i = span.first; i < span.first + span.count; i++)
        ranking->prefixes[i] = get_prefix(ranking, &ranking->values[i]);
}

static size_t count_skipped(const tn_ranking *ranking) {
    tn_sort_value min = ranking->values[0], max = ranking->values[ranking->count - 1];
    if (!ranking->has_strings) {
        uint64_t excess = (uint64_t)(subtract_minimum(ranking, max.int128) >> 64);
        return excess ? 64 - (size_t)__builtin_clzll(excess) : 0;
    }
    size_t shared = 0, length = tn_min(min.string.length, max.string.length);
    while (shared < length && min.string.bytes[shared] == max.string.bytes[shared]) shared++;
    return shared;
}

static bool run_loop(tn_job *job, size_t count, tn_range_task *run, void *state) {
    return tn_parallel_for(job, TENON_PHASE_KEYS, count, 8 * TN_BATCH_ROWS, run, state);
}

static bool build_prefixes(tn_job *job, tn_ranking *ranking) {
    if (ranking->count > 0) ranking->skipped = count_skipped(ranking);
    ranking->prefixes =
        tn_allocate_scratch(job, (ranking->count + TN_WINDOW_SIZE) * sizeof *ranking->prefixes);
    return run_loop(job, ranking->count, write_prefixes, ranking);
}

typedef struct sample_sort {
    const tn_sort_value *values; /* by row */
    size_t row_count;
    tn_ranking sample, *result;
    uint64_t *sample_ranks; /* by row */
    tn_tuples by_sample_rank;
} sample_sort;

/* Null rows are sampled too, because any value is a valid splitter. */
static bool sample_splitters(tn_job *job, sample_sort *self) {
    tn_ranking *sample = &self->sample;
    sample->count = tn_min(self->row_count / 16, MAX_SPLITTERS);
    if (!(sample->values = tn_allocate_scratch(job, sample->count * sizeof *sample->values)))
        return false;
    for (size_t i = 0; i < sample->count; i++)
        sample->values[i] = self->values[tn_get_sample_row(self->row_count, sample->count, i)];
    sort_values(sample, 0, sample->count);
    return build_prefixes(job, sample);
}

static void rank_in_sample(void *state, tn_worker *worker, tn_span span) {
    const sample_sort *self = state;
    for (size_t i = span.first, end = i + span.count; i < end; i += TN_BATCH_ROWS)
        tn_compute_ranks(worker->job->simd, &self->sample, self->values + i,
                         tn_min(end - i, TN_BATCH_ROWS), self->sample_ranks + i);
}

static void gather_values(void *state, tn_worker *, tn_span span) {
    const sample_sort *self = state;
    for (size_t i = span.first; i < span.first + span.count; i++)
        self->result->values[i] = self->values[self->by_sample_rank.rows[i]];
}

/* Sorts the buckets that start in `span`. A bucket with an odd rank holds only equal values. */
static void sort_buckets(void *state, tn_worker *, tn_span span) {
    const sample_sort *self = state;
    const uint64_t *ranks = self->by_sample_rank.codes;
    for (size_t first = span.first; first < span.first + span.count; first++) {
        if (ranks[first] % 2 || (first > 0 && ranks[first - 1] == ranks[first])) continue;
        size_t end = first + 1;
        while (end < self->result->count && ranks[end] == ranks[first]) end++;
        sort_values(self->result, first, end);
    }
}

bool tn_build_ranking(tn_job *job, const tn_key_column *keys, const tn_sort_value *values,
                      bool has_strings, tn_ranking *out) {
    size_t row_count = keys->row_count;
    sample_sort self = {values, row_count, .sample.has_strings = has_strings, .result = out,
                        .sample_ranks = tn_allocate_scratch(job, row_count * sizeof(uint64_t))};
    tn_key_chunk chunk = {self.sample_ranks, {0, row_count}};
    tn_key_column ranks = {row_count, sizeof(uint64_t), keys->validity, &chunk, row_count > 0};
    if (!sample_splitters(job, &self) || !run_loop(job, row_count, rank_in_sample, &self) ||
        !tn_sort_column(job, &ranks, &self.by_sample_rank))
        return false;
    size_t count = self.by_sample_rank.count;
    *out = (tn_ranking){has_strings, count,
                        .values = tn_allocate_scratch(job, count * sizeof *values)};
    bool ok = run_loop(job, count, gather_values, &self) &&
              run_loop(job, count, sort_buckets, &self) && build_prefixes(job, out);
    tn_free(self.sample.values);
    tn_free(self.sample.prefixes);
    tn_free(self.sample_ranks);
    tn_free(self.by_sample_rank.codes);
    return ok;
}
