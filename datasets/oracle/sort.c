/* Each pass builds per-chunk histograms, takes their prefix sums and scatters the entries. */
#include "datasets/oracle/sort.h"

#include "datasets/support/array.h"
#include "datasets/support/team.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, MAX_CHUNKS = 64, MIN_CHUNK_ENTRIES = 1 << 14 };

typedef size_t digit_counts[DIGITS];
static_assert(MAX_CHUNKS * sizeof(digit_counts) <= TENON_SORT_OVERHEAD_BYTES, "see sort.h");

static void compute_prefix_sums(digit_counts *counts, size_t chunk_count) {
    size_t start = 0;
    for (size_t digit = 0; digit < DIGITS; digit++)
        for (size_t chunk = 0; chunk < chunk_count; chunk++) {
            const size_t count = counts[chunk][digit];
            counts[chunk][digit] = start;
            start += count;
        }
}

static void sort_by_digit(const tenon_sort_entry *input, tenon_sort_entry *output, size_t count,
                          unsigned shift, digit_counts *cursors) {
    const size_t chunk_count = tenon_min(count / MIN_CHUNK_ENTRIES + 1, MAX_CHUNKS);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t chunk = 0; chunk < chunk_count; chunk++) {
        for (size_t digit = 0; digit < DIGITS; digit++) cursors[chunk][digit] = 0;
        const size_t end = count * (chunk + 1) / chunk_count;
        for (size_t i = count * chunk / chunk_count; i < end; i++)
            cursors[chunk][(input[i].key >> shift) % DIGITS]++;
    }
    compute_prefix_sums(cursors, chunk_count);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t chunk = 0; chunk < chunk_count; chunk++) {
        const size_t end = count * (chunk + 1) / chunk_count;
        for (size_t i = count * chunk / chunk_count; i < end; i++)
            output[cursors[chunk][(input[i].key >> shift) % DIGITS]++] = input[i];
    }
}

tenon_sort_entry *tenon_sort_entries(tenon_sort_entry *entries, size_t count) {
    tenon_sort_entry *scratch = tenon_allocate_array(count, sizeof *scratch);
    digit_counts *cursors = tenon_allocate_array(MAX_CHUNKS, sizeof *cursors);
    const bool ok = scratch && cursors;
    uint64_t bits = 0; /* a digit that is 0 in every key needs no pass */
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(| : bits)
    for (size_t i = 0; i < count; i++) bits |= entries[i].key;
    for (unsigned shift = 0; ok && shift < 64 && bits >> shift; shift += DIGIT_BITS) {
        if ((bits >> shift) % DIGITS == 0) continue;
        tenon_sort_entry *sorted = scratch;
        sort_by_digit(entries, sorted, count, shift, cursors);
        scratch = entries;
        entries = sorted;
    }
    free(scratch);
    free(cursors);
    if (!ok) free(entries);
    return ok ? entries : nullptr;
}
