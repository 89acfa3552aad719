/* Builds the sparse table level by level, each level in parallel. */
#include "primitives/range_max_table.h"

/* Far below a morsel, because each entry summarises many rows, and the levels run in sequence. */
constexpr size_t ENTRIES_PER_TASK = 4096;

typedef struct level_builder {
    const tn_range_max_table *table;
    unsigned level;
} level_builder;

static void fill_level(void *state, tn_worker *, tn_span blocks) {
    const level_builder *builder = state;
    size_t half = (size_t)1 << (builder->level - 1);
    tn_count_written_bytes(blocks.count * sizeof(uint32_t));
    for (size_t b = blocks.first; b < blocks.first + blocks.count; b++)
        builder->table->argmax[builder->level][b] =
            (uint32_t)tn_select_max_block(builder->table, builder->level - 1, b, b + half);
}

bool tn_build_range_max_table(tn_job *job, const uint64_t *values, size_t count,
                              tn_range_max_table *out) {
    *out = (tn_range_max_table){.count = count, .values = values};
    for (unsigned level = 1; (size_t)1 << level <= count; level++) {
        size_t entry_count = count + 1 - ((size_t)1 << level);
        out->argmax[level] = tn_allocate_scratch(job, entry_count * sizeof(uint32_t));
        if (!tn_parallel_for(job, TENON_PHASE_BUILD, entry_count, ENTRIES_PER_TASK, fill_level,
                             &(level_builder){out, level}))
            return false;
    }
    return true;
}
