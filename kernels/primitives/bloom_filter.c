/* Estimates the probe side's match rate from a sample, and fills the filter if the rate is low. */
#include "primitives/bloom_filter.h"

constexpr size_t KEYS_PER_WORD = 4; /* gives about 4% false positives */
constexpr unsigned SAMPLE_ROWS = 32;
constexpr unsigned MAX_HITS = 10;
/* With fewer, scanning the sampled keys' partitions would read much of the build side. */
constexpr size_t MIN_PARTITIONS = 64;

typedef struct filter_builder {
    const tn_partitions *build;
    tn_bloom_filter filter;
    uint64_t codes[SAMPLE_ROWS];
    uint32_t partitions[SAMPLE_ROWS];
    atomic_uint hits;
} filter_builder;

static void find_sampled_code(void *state, tn_worker *worker, size_t task) {
    filter_builder *self = state;
    const tn_simd *simd = worker->job->simd;
    tn_cursor cursor = tn_open_partition_cursor(self->build, self->partitions[task]);
    uint64_t code = tn_load_code(self->codes, task, cursor.code_bytes);
    const tn_code_loops *loops = tn_get_loops(simd, cursor.code_bytes);
    tn_batch_buffer buffer;
    for (tn_batch batch;
         self->hits <= MAX_HITS && tn_cursor_next(&cursor, simd, &buffer, &batch);) {
        if (loops->find_all(batch.codes, batch.row_count, code, buffer.rows) == 0) continue;
        self->hits++;
        return;
    }
}

static void add_partition(void *state, tn_worker *worker, size_t task) {
    const filter_builder *self = state;
    const tn_simd *simd = worker->job->simd;
    tn_bloom_filter filter = self->filter;
    filter.words += task * filter.words_per_partition;
    tn_cursor cursor = tn_open_partition_cursor(self->build, task);
    size_t bytes = filter.words_per_partition * sizeof *filter.words;
    memset(filter.words, 0, bytes);
    tn_count_written_bytes(bytes);
    tn_count_random_accesses(cursor.span.count, bytes, TN_PRIVATE);
    tn_batch_buffer buffer;
    for (tn_batch batch; tn_cursor_next(&cursor, simd, &buffer, &batch);)
        tn_get_loops(simd, cursor.code_bytes)->add_to_filter(&filter, &batch);
}

bool tn_build_bloom_filter_if_selective(tn_job *job, const tn_partitions *build,
                                        const tn_partitioner *partitioner, tn_cursor probe,
                                        tn_bloom_filter *out) {
    *out = (tn_bloom_filter){};
    if (build->count < MIN_PARTITIONS) return true;
    size_t row_count = 0;
    for (size_t i = 0; i < build->count; i++) row_count += build->list[i].row_count;
    size_t words_per_partition = tn_round_up(row_count / KEYS_PER_WORD / build->count + 1,
                                             TN_CACHE_LINE_BYTES / sizeof *out->words);
    size_t bytes = words_per_partition * build->count * sizeof *out->words;
    if (probe.span.count < row_count || bytes > tenon_cache_sizes().l3) return true;

    filter_builder self = {.build = build};
    size_t sample_size =
        tn_sample_codes(job, probe.column, probe.transform, SAMPLE_ROWS, self.codes);
    tn_compute_partition_ids(partitioner, job->simd, self.codes, sample_size, probe.code_bytes,
                             self.partitions);
    if (!tn_run_tasks(job, TENON_PHASE_PLAN, sample_size, find_sampled_code, &self)) return false;
    if (self.hits * SAMPLE_ROWS >= MAX_HITS * sample_size) return true;

    tn_record_fast_path(job, "bloom_filter");
    *out = self.filter =
        (tn_bloom_filter){tn_allocate_scratch(job, bytes), (uint32_t)words_per_partition,
                          bytes > tenon_cache_sizes().l2, bytes};
    return tn_run_tasks(job, TENON_PHASE_BUILD, build->count, add_partition, &self);
}
