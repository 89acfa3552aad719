/* A counting sort: it orders the distinct ids, then writes each id as a run of its row count. */

#include "datasets/generator/key_sampling.h"
#include "datasets/generator/key_values.h"
#include "datasets/oracle/row_aggregate.h"
#include "datasets/oracle/sort.h"
#include "datasets/support/team.h"

static bool order_ids_by_key(const tenon_workload *workload, uint32_t *ordered_ids,
                             size_t id_count) {
    const tenon_key_map map = tenon_make_key_map(workload);
    if (tenon_is_key_map_monotonic(&map)) {
#pragma omp parallel for num_threads(tenon_reserve_team())
        for (size_t id = 0; id < id_count; id++) ordered_ids[id] = (uint32_t)id;
        return true;
    }
    tenon_sort_entry *entries = tenon_allocate_array(id_count, sizeof *entries);
    if (!entries) return false;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t id = 0; id < id_count; id++)
        entries[id] = (tenon_sort_entry){tenon_map_id_to_key(&map, (uint32_t)id), id};
    entries = tenon_sort_entries(entries, id_count);
    if (!entries) return false;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t i = 0; i < id_count; i++) ordered_ids[i] = (uint32_t)entries[i].item;
    free(entries);
    return true;
}

/* Computes the run length of each id, and the first output row of each block of ids. */
static void measure_runs(const tenon_row_aggregate *aggregates, const uint32_t *ordered_ids,
                         uint32_t null_id, uint32_t *run_lengths, uint32_t *block_starts) {
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < null_id; first += TENON_BLOCK_ROWS) {
        const size_t end = first + tenon_get_block_row_count(first, null_id);
        uint32_t row_count = 0;
        for (size_t i = first; i < end; i++) {
            run_lengths[i] = tenon_get_row_count(aggregates[ordered_ids[i]]);
            row_count += run_lengths[i];
        }
        block_starts[first / TENON_BLOCK_ROWS + 1] = row_count;
    }
    block_starts[0] = tenon_get_row_count(aggregates[null_id]);
    for (size_t block = 0; block * TENON_BLOCK_ROWS < null_id; block++)
        block_starts[block + 1] += block_starts[block];
}

static void write_runs(tenon_key_ids *side, const uint32_t *ordered_ids,
                       const uint32_t *run_lengths, const uint32_t *block_starts) {
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < block_starts[0]; row++) side->ids[row] = side->null_id;
#pragma omp parallel for num_threads(tenon_reserve_team()) schedule(dynamic)
    for (size_t first = 0; first < side->null_id; first += TENON_BLOCK_ROWS) {
        const size_t end = first + tenon_get_block_row_count(first, side->null_id);
        uint32_t *output = side->ids + block_starts[first / TENON_BLOCK_ROWS];
        for (size_t i = first; i < end; i++) {
            const uint32_t id = ordered_ids[i];
            for (const uint32_t *run_end = output + run_lengths[i]; output < run_end; output++)
                *output = id;
        }
    }
}

static size_t count_block_starts(uint32_t id_count) {
    return id_count / TENON_BLOCK_ROWS + 2;
}

/* Rewrites the side as its nulls, then a run for each id of the sequence. */
static bool rewrite_as_runs(tenon_key_ids *side, const uint32_t *ordered_ids) {
    const tenon_labels labels = {.side = TENON_SIDE_LEFT}; /* the weights go unused */
    tenon_row_aggregate *aggregates = tenon_aggregate_by_id(side, labels);
    uint32_t *run_lengths = tenon_allocate_array(side->null_id, sizeof *run_lengths);
    uint32_t *block_starts = calloc(count_block_starts(side->null_id), sizeof *block_starts);
    const bool ok = aggregates && run_lengths && block_starts;
    if (ok) {
        measure_runs(aggregates, ordered_ids, side->null_id, run_lengths, block_starts);
        write_runs(side, ordered_ids, run_lengths, block_starts);
    }
    free(aggregates);
    free(run_lengths);
    free(block_starts);
    return ok;
}

static bool cluster_rows(tenon_random random, tenon_key_ids *side, uint32_t *ordered_ids) {
    const tenon_permutation shuffle = tenon_make_permutation(side->null_id, random);
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t first = 0; first < shuffle.size; first += TENON_BLOCK_ROWS)
        tenon_permutation_list(&shuffle, first, ordered_ids + first,
                               tenon_get_block_row_count(first, shuffle.size));
    return rewrite_as_runs(side, ordered_ids);
}

static void swap_rows(tenon_key_ids *side, size_t a, size_t b) {
    const uint32_t id = side->ids[a];
    side->ids[a] = side->ids[b];
    side->ids[b] = id;
}

/* Derives the reversed and nearly sorted orders from a sorted side. */
static void perturb_sorted_rows(tenon_row_order order, tenon_random random, tenon_key_ids *side) {
    enum { ROWS_PER_SWAP = 200 };
    if (order == TENON_ORDER_REVERSED) {
#pragma omp parallel for num_threads(tenon_reserve_team())
        for (size_t row = 0; row < side->row_count / 2; row++)
            swap_rows(side, row, side->row_count - 1 - row);
    }
    if (order != TENON_ORDER_NEARLY_SORTED) return;
    for (size_t swap_count = side->row_count / ROWS_PER_SWAP; swap_count > 0; swap_count--) {
        const size_t row = tenon_random_below(&random, (uint32_t)side->row_count);
        swap_rows(side, row, tenon_random_below(&random, (uint32_t)side->row_count));
    }
}

bool tenon_order_rows(const tenon_workload *workload, tenon_key_ids *left, tenon_key_ids *right) {
    if (workload->order == TENON_ORDER_SHUFFLED) return true;
    uint32_t *ordered_ids = tenon_allocate_array(left->null_id, sizeof *ordered_ids);
    if (!ordered_ids) return false;
    const tenon_random left_random = tenon_get_random_stream(workload, TENON_STREAM_LEFT_ORDER);
    const tenon_random right_random = tenon_get_random_stream(workload, TENON_STREAM_RIGHT_ORDER);
    const bool ok = workload->order == TENON_ORDER_CLUSTERED
                        ? cluster_rows(left_random, left, ordered_ids) &&
                              cluster_rows(right_random, right, ordered_ids)
                        : order_ids_by_key(workload, ordered_ids, left->null_id) &&
                              rewrite_as_runs(left, ordered_ids) &&
                              rewrite_as_runs(right, ordered_ids);
    perturb_sorted_rows(workload->order, left_random, left);
    perturb_sorted_rows(workload->order, right_random, right);
    free(ordered_ids);
    return ok;
}

uint64_t tenon_estimate_ordering_bytes(const tenon_workload *workload) {
    if (workload->order == TENON_ORDER_SHUFFLED) return 0;
    const uint64_t id_count = tenon_workload_get_id_count(workload);
    const uint64_t id_bytes = id_count * sizeof(uint32_t);
    const tenon_key_map map = tenon_make_key_map(workload);
    if (workload->order != TENON_ORDER_CLUSTERED && !tenon_is_key_map_monotonic(&map))
        return id_bytes + 2 * id_count * sizeof(tenon_sort_entry) + TENON_SORT_OVERHEAD_BYTES;
    return id_bytes + (id_count + 1) * sizeof(tenon_row_aggregate) +
           (id_count + count_block_starts((uint32_t)id_count)) * sizeof(uint32_t);
}
