/* The direct-addressed (array) join: dense keys index an array or a bitmap, with no hashing and no
 * key comparison. An array that exceeds the cache is radix-partitioned. */
#include "strategy/hash_join.h"

static const tn_index *build_array(tn_join_state *join) {
    return tn_build_shared_index(join, join->plan->dense_transform);
}

static bool run_direct_join(tn_join_state *join) {
    if (join->plan->shares_table) return tn_run_index_join(join);
    return tn_run_partitioned_hash_join(join, join->plan->dense_transform);
}

static size_t estimate_bytes(const tn_join_state *join) {
    tn_key_transform transform = join->plan->dense_transform;
    return join->plan->shares_table ? tn_estimate_shared_index_bytes(join, transform)
                                    : tn_estimate_partitioned_hash_join_bytes(join, transform);
}

const tn_strategy tn_direct = {"direct",
                               TN_REQUIRES_EQUALITY,
                               {.is_partitioned = true,
                                .uses_radix_bits = true,
                                .uses_broadcast_bytes = true,
                                .requires_dense_keys = true},
                               .run = run_direct_join,
                               .build_index = build_array,
                               .probe_index = tn_probe_shared_table,
                               .estimate_bytes = estimate_bytes};
