/* The two forms of a hash join, which `direct` shares with `broadcast` and `radix`. `transform`
 * decides whether the table is hashed, or indexed by key offset. */
#pragma once

#include "strategy/strategy.h"

/* No partitioning: one table for all threads. In broadcast.c. */
const tn_index *tn_build_shared_index(tn_join_state *join, tn_key_transform transform);
void tn_probe_shared_table(const tn_index *index, tn_matcher *matcher, const tn_batch *batch);
size_t tn_estimate_shared_index_bytes(const tn_join_state *join, tn_key_transform transform);

/* Radix partitioning: one table for each partition. In radix.c. */
bool tn_run_partitioned_hash_join(tn_join_state *join, tn_key_transform transform);
size_t tn_estimate_partitioned_hash_join_bytes(const tn_join_state *join,
                                               tn_key_transform transform);
