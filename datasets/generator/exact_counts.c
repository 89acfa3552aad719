/* Scaled histograms, TPC-H line items and shuffling. */
#include "datasets/generator/exact_counts.h"

#include "datasets/support/team.h"
#include "datasets/workload/workload.h"

bool tenon_write_scaled_histogram(const uint64_t *counts, uint32_t key_count, uint64_t total,
                                  const tenon_permutation *key_to_id, tenon_key_ids *side) {
    const uint32_t permuted_count = (uint32_t)tenon_min(key_count, key_to_id->size);
    uint32_t *ids = tenon_allocate_array(permuted_count, sizeof *ids);
    if (!ids) return false;
    tenon_permutation_list(key_to_id, 0, ids, permuted_count);

    /* Rounding the prefix sums, not each count, preserves the share of a long tail of rare keys. */
    unsigned __int128 sum = 0;
    size_t row = 0;
    for (size_t key = 0; key <= key_count; key++) {
        sum += counts[key];
        const size_t end = (size_t)((sum * side->row_count + total / 2) / total);
        const uint32_t id = key < permuted_count ? ids[key]
                            : key < key_count    ? (uint32_t)key
                                                 : side->null_id;
        while (row < end) side->ids[row++] = id;
    }
    free(ids);
    return true;
}

/* Adds or removes one line per order until the total is `target_total`. At four lines per order,
 * this changes about 2 * sqrt(order_count) orders. */
static void adjust_line_counts(uint8_t *line_counts, uint32_t order_count, uint64_t total,
                               uint64_t target_total) {
    for (uint32_t order = 0; total != target_total;
         order = order + 1 < order_count ? order + 1 : 0) {
        if (total < target_total && line_counts[order] < TENON_MAX_LINEITEMS) {
            line_counts[order]++;
            total++;
        } else if (total > target_total && line_counts[order] > 1) {
            line_counts[order]--;
            total--;
        }
    }
}

bool tenon_write_lineitems(uint32_t order_count, tenon_random random, tenon_key_ids *side) {
    uint8_t *line_counts = tenon_allocate_array(order_count, sizeof *line_counts);
    if (!line_counts) return false;
    uint64_t total = 0;
    for (uint32_t order = 0; order < order_count; order++) {
        line_counts[order] = (uint8_t)(1 + tenon_random_below(&random, TENON_MAX_LINEITEMS));
        total += line_counts[order];
    }
    if (order_count > 0) adjust_line_counts(line_counts, order_count, total, side->row_count);
    uint32_t *output = side->ids;
    for (uint32_t order = 0; order < order_count; order++)
        for (unsigned line = line_counts[order]; line > 0; line--) *output++ = order;
    free(line_counts);
    return true;
}

bool tenon_shuffle_rows(tenon_random random, tenon_key_ids *side) {
    uint32_t *shuffled = tenon_allocate_array(side->row_count, sizeof *shuffled);
    if (!shuffled) return false;
    const tenon_permutation shuffle = tenon_make_permutation((uint32_t)side->row_count, random);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < side->row_count; first += TENON_BLOCK_ROWS) {
        const size_t row_count = tenon_get_block_row_count(first, side->row_count);
        uint32_t *block = shuffled + first;
        tenon_permutation_list(&shuffle, first, block, row_count);
        for (size_t i = 0; i < row_count; i++) block[i] = side->ids[block[i]];
    }
    free(side->ids);
    side->ids = shuffled;
    return true;
}
