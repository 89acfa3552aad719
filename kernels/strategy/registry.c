/* The registry of strategies: one row for each. */
#include "strategy/strategy.h"

extern const tn_strategy tn_radix, tn_broadcast, tn_sort_merge, tn_nested_loop, tn_range, tn_direct,
    tn_or_split;

static const tn_strategy *const strategies[] = {
    [TENON_STRATEGY_RADIX] = &tn_radix,           [TENON_STRATEGY_BROADCAST] = &tn_broadcast,
    [TENON_STRATEGY_SORT_MERGE] = &tn_sort_merge, [TENON_STRATEGY_NESTED_LOOP] = &tn_nested_loop,
    [TENON_STRATEGY_RANGE] = &tn_range,           [TENON_STRATEGY_DIRECT] = &tn_direct,
    [TENON_STRATEGY_OR_SPLIT] = &tn_or_split,
};

const tn_strategy *tn_get_strategy(tenon_strategy strategy) {
    return (size_t)strategy < TN_COUNT_OF(strategies) ? strategies[strategy] : nullptr;
}

tenon_strategy_traits tenon_get_strategy_traits(tenon_strategy strategy) {
    if (tn_get_strategy(strategy)) return strategies[strategy]->traits;
    tenon_strategy_traits traits = {};
    for (size_t i = 1; strategy == TENON_STRATEGY_AUTO && i < TN_COUNT_OF(strategies); i++) {
        traits.is_partitioned |= strategies[i]->traits.is_partitioned;
        traits.uses_radix_bits |= strategies[i]->traits.uses_radix_bits;
        traits.uses_broadcast_bytes |= strategies[i]->traits.uses_broadcast_bytes;
    }
    return traits;
}
