/* Each task fills a private copy of the filter, and the copies are then merged with OR. */
#include "primitives/key_filter.h"

constexpr size_t KEYS_PER_BLOOM_WORD = 2; /* gives about 1% false positives */

typedef struct filter_builder {
    const tn_key_filter *filter;
    const int64_t *keys;
    size_t keys_per_copy, copy_count, word_count;
    uint32_t *words; /* copy after copy; the first becomes the filter */
    int64_t (*ranges)[2];
} filter_builder;

static void find_range(void *state, tn_worker *, tn_span span) {
    const filter_builder *self = state;
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (const int64_t *key = self->keys + span.first; key < self->keys + span.first + span.count;
         key++) {
        low = *key < low ? *key : low;
        high = *key > high ? *key : high;
    }
    memcpy(self->ranges[span.first / TN_MORSEL_ROWS], (int64_t[]){low, high}, sizeof *self->ranges);
}

static void fill_copy(void *state, tn_worker *worker, tn_span span) {
    const filter_builder *self = state;
    uint32_t *words = self->words + span.first / self->keys_per_copy * self->word_count;
    const int64_t *keys = self->keys + span.first;
    memset(words, 0, self->word_count * sizeof *words);
    tn_count_read_bytes(span.count * sizeof *keys);
    if (self->filter->bitmap.words) {
        uint64_t base = self->filter->bitmap.base;
        for (size_t i = 0; i < span.count; i++) {
            uint64_t offset = (uint64_t)keys[i] - base;
            words[offset / 32] |= 1U << offset % 32;
        }
        return;
    }
    tn_bloom_filter copy = self->filter->bloom;
    copy.words = words;
    for (size_t first = 0; first < span.count; first += TN_BATCH_ROWS)
        worker->job->simd->u64.add_to_filter(&copy,
                                             &(tn_batch){keys + first, tn_batch_indices,
                                                         tn_min(span.count - first, TN_BATCH_ROWS),
                                                         keys + first, tn_batch_indices});
}

static void merge_copies(void *state, tn_worker *, tn_span span) {
    const filter_builder *self = state;
    uint32_t *restrict words = self->words + span.first;
    for (size_t copy = 1; copy < self->copy_count; copy++) {
        const uint32_t *restrict other = self->words + copy * self->word_count + span.first;
        for (size_t i = 0; i < span.count; i++) words[i] |= other[i];
    }
}

/* Sets *low to the smallest key, and returns the largest key's offset from it. */
static uint64_t measure_range(tn_job *job, filter_builder *self, size_t key_count, int64_t *low) {
    size_t morsel_count = tn_ceil_divide(key_count, TN_MORSEL_ROWS);
    int64_t high = *low = key_count ? self->keys[0] : 0;
    self->ranges = tn_allocate_scratch(job, morsel_count * sizeof *self->ranges);
    if (!tn_parallel_for(job, TENON_PHASE_BUILD, key_count, TN_MORSEL_ROWS, find_range, self))
        return 0;
    for (size_t i = 0; i < morsel_count; i++) {
        if (self->ranges[i][0] < *low) *low = self->ranges[i][0];
        if (self->ranges[i][1] > high) high = self->ranges[i][1];
    }
    return (uint64_t)high - (uint64_t)*low;
}

bool tn_build_key_filter(tn_job *job, const int64_t *keys, size_t key_count, uint64_t max_range,
                         tn_key_filter *out) {
    filter_builder self = {out, .keys = keys};
    int64_t low;
    uint64_t max_offset = measure_range(job, &self, key_count, &low);
    bool is_bitmap = max_offset < tn_min(max_range, INT32_MAX);
    self.word_count = is_bitmap ? (max_offset + 1) / 32 + 1 + TN_BITMAP_PADDING_WORDS
                                : key_count / KEYS_PER_BLOOM_WORD + 1;
    /* A copy pays if its keys take longer to insert than its words to clear and merge. */
    size_t max_copy_count = key_count / tn_max(self.word_count / 4, TN_MORSEL_ROWS / 2);
    self.keys_per_copy = key_count / tn_clamp(max_copy_count, 1, job->thread_count) + 1;
    self.copy_count = tn_max(tn_ceil_divide(key_count, self.keys_per_copy), 1);
    size_t bytes = self.word_count * sizeof *self.words;
    self.words = tn_allocate_scratch(job, self.copy_count * bytes);
    if (!self.words) return false;
    if (key_count == 0) memset(self.words, 0, bytes); /* no task clears it */
    *out = (tn_key_filter){};
    if (is_bitmap)
        out->bitmap = (tn_key_bitmap){self.words, (uint64_t)low, (uint32_t)max_offset + 1};
    else
        out->bloom = (tn_bloom_filter){self.words, (uint32_t)self.word_count,
                                       bytes > tenon_cache_sizes().l2, bytes};
    tn_parallel_for(job, TENON_PHASE_BUILD, key_count, self.keys_per_copy, fill_copy, &self);
    size_t merged_count = self.copy_count > 1 ? self.word_count : 0;
    return tn_parallel_for(job, TENON_PHASE_BUILD, merged_count, TN_MORSEL_ROWS, merge_copies,
                           &self);
}

void tn_free_key_filter(tn_key_filter *filter) {
    tn_free(filter->bitmap.words);
    tn_free(filter->bloom.words);
}

void tn_test_key_filter(const tn_key_filter *filter, const tn_simd *simd, const tn_batch *batch,
                        size_t key_bytes, uint64_t *passed) {
    assert(filter->bitmap.words || key_bytes == sizeof(int64_t));
    /* Offsets wrap around in 32-bit keys, which only adds false positives. */
    if (filter->bitmap.words) {
        tn_get_loops(simd, key_bytes)->test_bitmap(&filter->bitmap, batch, passed);
        return;
    }
    uint32_t matches[TN_BATCH_ROWS];
    simd->u64.probe_filter(&filter->bloom, batch, nullptr, matches);
    /* As a signed integer, TENON_NO_ROW is the only negative match. */
    simd->condition.compare_with(matches, TENON_NO_ROW, batch->row_count, TN_GREATER, passed,
                                 sizeof *matches);
}
