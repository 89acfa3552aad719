/* Chooses among the equi-join strategies, by the size of the table that each would need. */
#include "planner/planner.h"
#include "planner/statistics.h"
#include "primitives/dense_keys.h"
#include "primitives/hash_table.h"
#include "strategy/strategy.h"

/* Keys are dense if they span at most this many values per row, or ALWAYS_DENSE_SPAN in total. */
static constexpr size_t MAX_VALUES_PER_ROW = 32;
static constexpr size_t ALWAYS_DENSE_SPAN = 1 << 20;
/* This many adjacent probe rows with equal keys amortise the cache miss of the first. */
static constexpr size_t MIN_CLUSTERED_RUN_LENGTH = 3;
static constexpr size_t MIN_PROBES_PER_BUILD_ROW = 4;

static const char sorted_reason[] = "both sides appear to be sorted";

typedef struct equi_join {
    const tn_join_request *request;
    const tn_join_plan *plan;
    tn_side build, probe;
    size_t hash_table_bytes;
    tn_key_statistics statistics[2];
} equi_join;

static size_t get_table_bytes(const equi_join *self, tn_key_transform transform) {
    tn_table_size size = tn_get_table_size(self->request->keys[self->build], transform,
                                           !tn_needs_all_matches(self->plan, self->build));
    return tn_get_table_bytes(size.layout, size.entry_count);
}

/* A table that fills L3 is faster than partitioning only with many probes per build row, nearly
 * unique build keys and frequent matches. Duplicates or a Bloom filter would compete for L3. */
static bool can_table_fill_cache(const equi_join *self) {
    const tn_join_request *request = self->request;
    const tn_key_column *build_keys = request->keys[self->build];
    const size_t *row_counts = request->valid_row_counts;
    if (row_counts[self->probe] < MIN_PROBES_PER_BUILD_ROW * row_counts[self->build]) return false;
    return tn_estimate_rows_per_key(request->job, build_keys) < 1.5 &&
           tn_estimate_matches_per_row(request->job, build_keys, request->keys[self->probe]) > 0.3;
}

/* Why all threads should share one table; null if partitioning is faster. */
static const char *find_reason_to_share(const equi_join *self, size_t table_bytes, bool is_hashed) {
    const tn_join_request *request = self->request;
    const tn_key_statistics *probe = &self->statistics[self->probe];
    size_t max_bytes = self->plan->options.broadcast_bytes, cache_bytes = tenon_cache_sizes().l3;
    if (request->is_prepared) return "the build side is prepared";
    if (max_bytes)
        return table_bytes <= max_bytes ? "one table is within broadcast_bytes" : nullptr;
    double valid_row_count = (double)request->valid_row_counts[self->build];
    double row_count = (double)request->keys[self->build]->row_count;
    if (is_hashed && valid_row_count > 0)
        table_bytes = (size_t)((double)table_bytes * valid_row_count / row_count);
    if (table_bytes <= cache_bytes / 2) return "one table fits in the cache";
    if (request->is_gathered[self->probe]) return "it keeps the probe side in order for the gather";
    if (probe->mean_run_length >= MIN_CLUSTERED_RUN_LENGTH || probe->is_sorted)
        return "adjacent probe rows have equal keys";
    if (probe->working_set_keys * TN_CACHE_LINE_BYTES <= cache_bytes / 8)
        return "the frequently probed keys fit in the cache";
    bool may_fill_cache = table_bytes <= cache_bytes && can_table_fill_cache(self);
    return may_fill_cache ? "one table just fits in the cache" : nullptr;
}

static bool find_dense_transform(const equi_join *self, size_t max_range, tn_key_transform *out) {
    const tn_key_column *keys = self->request->keys[self->build];
    max_range = tn_min(max_range, tn_max(MAX_VALUES_PER_ROW * keys->row_count, ALWAYS_DENSE_SPAN));
    return tn_find_offset_transform(self->request->job, keys, tn_min(max_range, UINT32_MAX), out);
}

/* A direct-address table is faster if it is no larger than the hash table, or is probed often. */
static size_t get_max_profitable_range(const equi_join *self) {
    const tn_join_request *request = self->request;
    size_t probe_count = request->is_prepared ? 0 : request->valid_row_counts[self->probe];
    size_t bytes = tn_max(self->hash_table_bytes, tn_min(probe_count, tenon_cache_sizes().l2));
    return tn_needs_all_matches(self->plan, self->build) ? bytes / sizeof(uint32_t) : bytes * 8;
}

/* A small table stays in the private caches whatever the keys, so it needs no sample. */
static bool collect_statistics(equi_join *self) {
    const tn_join_request *request = self->request;
    bool needs_sample =
        self->hash_table_bytes > 2 * tenon_cache_sizes().l2 && !request->is_prepared;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        self->statistics[side].working_set_keys = request->valid_row_counts[side];
        if (needs_sample &&
            !tn_sample_key_statistics(request->job, request->keys[side], &self->statistics[side]))
            return false;
    }
    return true;
}

static tn_strategy_choice choose_strategy(const equi_join *self,
                                          tn_key_transform *dense_transform) {
    if (find_dense_transform(self, get_max_profitable_range(self), dense_transform))
        return (tn_strategy_choice){TENON_STRATEGY_DIRECT, "the keys are dense"};
    if (self->statistics[TN_LEFT].is_sorted && self->statistics[TN_RIGHT].is_sorted)
        return (tn_strategy_choice){TENON_STRATEGY_SORT_MERGE, sorted_reason};
    const char *reason = find_reason_to_share(self, self->hash_table_bytes, true);
    if (reason) return (tn_strategy_choice){TENON_STRATEGY_BROADCAST, reason};
    return (tn_strategy_choice){TENON_STRATEGY_RADIX, "one hash table would exceed the cache"};
}

bool tn_plan_equi_join(const tn_join_request *request, tn_join_plan *plan) {
    tn_job *job = request->job;
    equi_join self = {request, plan, plan->build_side, .probe = plan->probe_side};
    self.hash_table_bytes = get_table_bytes(&self, tn_make_hash_transform(job));
    if (!collect_statistics(&self)) return false;
    if (plan->strategy == TENON_STRATEGY_AUTO) {
        tn_strategy_choice choice = choose_strategy(&self, &plan->dense_transform);
        plan->strategy = choice.strategy;
        plan->strategy_reason = choice.reason;
        plan->reads_in_place = choice.reason == sorted_reason;
    } else if (!find_dense_transform(&self, SIZE_MAX, &plan->dense_transform)) {
        return tn_fail(
            job, TENON_ERROR_UNSUPPORTED,
            "%s needs dense keys, and the %s side's span more than %zu values for each row",
            tn_get_strategy(plan->strategy)->name, tn_get_side_name(self.build),
            MAX_VALUES_PER_ROW);
    }
    if (tn_get_strategy(plan->strategy)->traits.requires_dense_keys)
        plan->shares_table =
            find_reason_to_share(&self, get_table_bytes(&self, plan->dense_transform), false);
    return tn_is_job_ok(job);
}
