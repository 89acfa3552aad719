/* The broadcast hash join: one table for all threads, probed in input order with prefetching. */
#include "primitives/filtered_batch.h"
#include "primitives/hash_table.h"
#include "primitives/shared_table.h"
#include "strategy/hash_join.h"

typedef struct broadcast {
    tn_index base;
    tn_shared_table shared;
} broadcast;

static tn_table_options make_table_options(const tn_join_state *join, tn_key_transform transform) {
    bool needs_all_rows = tn_needs_all_matches(join->plan, join->plan->build_side);
    return (tn_table_options){.keeps_duplicates = needs_all_rows,
                              .is_membership_only = !needs_all_rows,
                              .transform = transform,
                              .probe = join->keys[join->plan->probe_side]};
}

size_t tn_estimate_shared_index_bytes(const tn_join_state *join, tn_key_transform transform) {
    tn_side side = join->plan->build_side;
    size_t bitmap_count =
        tn_tracks_matches(&join->plan->semantics, side) ? join->job->thread_count : 0;
    return bitmap_count * join->keys[side]->row_count / 8 +
           tn_estimate_shared_table_bytes(join->job, join->keys[side],
                                          join->plan->valid_row_counts[side],
                                          make_table_options(join, transform));
}

const tn_index *tn_build_shared_index(tn_join_state *join, tn_key_transform transform) {
    const tn_key_column *keys = join->keys[join->plan->build_side];
    tn_table_options options = make_table_options(join, transform);
    broadcast *self = tn_allocate_scratch(join->job, sizeof *self);
    if (!self || !tn_build_shared_table(join->job, keys, options, &self->shared)) return nullptr;
    self->base = (tn_index){.build = self->shared.build,
                            .transform = self->shared.transform,
                            .work_per_row = 1,
                            .bytes = self->shared.bytes};
    return &self->base;
}

static void look_up_filtered_rows(const tn_hash_table *table, const tn_code_loops *loops,
                                  tn_batch passed, tn_filtered_batch *filtered) {
    uint32_t positions[TN_BATCH_ROWS];
    tn_look_up_batch(loops, table, TN_SHARED, &passed, positions);
    for (size_t i = 0; i < passed.row_count; i++)
        filtered->match_positions[filtered->indices[i]] = positions[i];
}

void tn_probe_shared_table(const tn_index *index, tn_matcher *matcher, const tn_batch *batch) {
    const tn_shared_table *shared = &((const broadcast *)index)->shared;
    const tn_key_column *keys = matcher->join->keys[tn_get_probe_side(matcher)];
    size_t code_bytes = tn_get_code_bytes(keys, shared->transform);
    tn_filtered_batch filtered;
    const tn_code_loops *loops = tn_get_loops(matcher->simd, code_bytes);
    if (tn_is_mostly_null(keys, batch)) {
        tn_batch passed = tn_filter_null_rows(keys, batch, code_bytes, &filtered);
        look_up_filtered_rows(&shared->table, loops, passed, &filtered);
    } else if (shared->filter.words) {
        uint32_t regions[TN_BATCH_ROWS];
        tn_compute_partition_ids(&shared->partitioner, matcher->simd, batch->codes,
                                 batch->row_count, code_bytes, regions);
        tn_batch passed = tn_probe_bloom_filter(&shared->filter, matcher->simd, batch, regions,
                                                code_bytes, &filtered);
        look_up_filtered_rows(&shared->table, loops, passed, &filtered);
        tn_mask_null_rows(keys, batch, filtered.match_positions);
    } else {
        tn_look_up_batch(loops, &shared->table, TN_SHARED, batch, filtered.match_positions);
        tn_mask_null_rows(keys, batch, filtered.match_positions);
    }
    tn_match_positions(matcher, batch->rows, filtered.match_positions, batch->row_count);
}

static const tn_index *build_hash_table(tn_join_state *join) {
    return tn_build_shared_index(join, tn_make_hash_transform(join->job));
}

static size_t estimate_bytes(const tn_join_state *join) {
    return tn_estimate_shared_index_bytes(join, tn_make_hash_transform(join->job));
}

const tn_strategy tn_broadcast = {
    "broadcast", TN_REQUIRES_EQUALITY, .build_index = build_hash_table,
    .probe_index = tn_probe_shared_table, .estimate_bytes = estimate_bytes};
