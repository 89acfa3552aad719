/* Parallel aggregation by key id, with thread-local pre-aggregation. */
#include "datasets/oracle/row_aggregate.h"

#include "datasets/support/team.h"

enum { CACHE_SLOTS = 2048, PREFETCH_DISTANCE = 24 };

typedef struct entry {
    tenon_row_aggregate aggregate;
    uint32_t id;
} entry;

static void flush_entries(tenon_row_aggregate *aggregates, const entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        // NOLINTBEGIN(clang-analyzer-core.uninitialized.ArraySubscript): `count` entries are set
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&aggregates[entries[i + PREFETCH_DISTANCE].id], 1);
#pragma omp atomic
        aggregates[entries[i].id] += entries[i].aggregate;
        // NOLINTEND(clang-analyzer-core.uninitialized.ArraySubscript)
    }
}

/* Each thread sums into a direct-mapped cache and flushes only evicted entries. A hot key stays
 * cached, so threads do not contend for its aggregate. */
static void aggregate_block(const tenon_key_ids *column, tenon_labels labels, size_t first,
                            entry *cache, tenon_row_aggregate *aggregates) {
    entry evicted[TENON_BLOCK_ROWS];
    size_t eviction_count = 0;
    const size_t end = first + tenon_get_block_row_count(first, column->row_count);
    for (size_t row = first; row < end; row++) {
        const uint32_t id = column->ids[row];
        entry *slot = &cache[id % CACHE_SLOTS];
        const uint64_t hit = slot->id == id;
        evicted[eviction_count].aggregate = slot->aggregate;
        evicted[eviction_count].id = slot->id;
        eviction_count += 1 - hit;
        slot->aggregate = (slot->aggregate & -hit) + tenon_aggregate_row(labels, row);
        slot->id = id;
    }
    flush_entries(aggregates, evicted, eviction_count);
}

tenon_row_aggregate *tenon_aggregate_by_id(const tenon_key_ids *column, tenon_labels labels) {
    const size_t count = (size_t)column->null_id + 1;
    tenon_row_aggregate *aggregates = tenon_allocate_array(count, sizeof *aggregates);
    if (!aggregates) return nullptr;

#pragma omp parallel num_threads(tenon_reserve_team())
    {
        entry cache[CACHE_SLOTS] = {};
#pragma omp for
        for (size_t id = 0; id < count; id++) aggregates[id] = 0;
#pragma omp for nowait
        for (size_t first = 0; first < column->row_count; first += TENON_BLOCK_ROWS)
            aggregate_block(column, labels, first, cache, aggregates);
        flush_entries(aggregates, cache, CACHE_SLOTS);
    }
    return aggregates;
}
