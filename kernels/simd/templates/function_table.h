/* Instantiates every loop over the including file's primitives, and defines its tn_simd table.
 * WITH_ISA(name) appends the instruction set to a name, so that a profile shows which one ran. */
#include "runtime/bits.h"

/* These two define helpers for the rest. */
#include "simd/templates/codes.h"
#include "simd/templates/rows.h"

#include "simd/templates/condition.h"
#include "simd/templates/direct.h"
#include "simd/templates/gather.h"
#include "simd/templates/hash.h"
#include "simd/templates/merge.h"
#include "simd/templates/range_search.h"
#include "simd/templates/scatter.h"

#include "simd/templates/bloom_filter.h"

#define WIDTH 4
#define SIZED(name) WITH_ISA(name##_u32)
#include "simd/templates/instantiate.h"

#define WIDTH 8
#define SIZED(name) WITH_ISA(name##_u64)
#include "simd/templates/instantiate.h"

#define ENTRY(name) .name = WITH_ISA(name)
#define SIZED_ENTRY(name, type) .name = WITH_ISA(name##_##type)
#define CODE_LOOPS(type)                                                                           \
    {SIZED_ENTRY(hash, type),           SIZED_ENTRY(xor_keys, type),                               \
     SIZED_ENTRY(offset_keys, type),    SIZED_ENTRY(scale, type),                                  \
     SIZED_ENTRY(extend_range, type),   SIZED_ENTRY(find_descent, type),                           \
     SIZED_ENTRY(find_duplicate, type), SIZED_ENTRY(find_all, type),                               \
     SIZED_ENTRY(scatter, type),        SIZED_ENTRY(insert, type),                                 \
     SIZED_ENTRY(lookup, type),         SIZED_ENTRY(add_to_filter, type),                          \
     SIZED_ENTRY(probe_filter, type),   SIZED_ENTRY(merge, type),                                  \
     SIZED_ENTRY(stream_gather, type),  SIZED_ENTRY(test_bitmap, type)}

const tn_simd WITH_ISA(tn_simd) = {
    .isa = TN_ISA,
    .u32 = CODE_LOOPS(u32),
    .u64 = CODE_LOOPS(u64),
    .condition = {ENTRY(compare), ENTRY(compare_with), ENTRY(test_membership),
                  ENTRY(encode_float64), ENTRY(add), ENTRY(rebase), ENTRY(narrow_to_cells),
                  ENTRY(find_lower_bounds), ENTRY(compare_blocks), ENTRY(list_block_matches)},
    ENTRY(fill_sequence),
    ENTRY(count_bits),
    ENTRY(list_bits),
    ENTRY(select_hits),
    ENTRY(select_misses),
    ENTRY(expand_runs),
    ENTRY(replace_missing_rows),
    ENTRY(stream_copy),
};
