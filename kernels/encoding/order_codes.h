/* Order-preserving codes for the operands of an inequality: a build row's code compares with any
 * probe row's code as their values do.
 *
 * Where a bound has unbounded rows, codes beyond both ends of the build side's values are reserved.
 * If greater build codes pass, they are, in ascending order:
 *
 *     unbounded probe | null build | low probes | values | high or null probes | unbounded build
 */
#pragma once

#include "encoding/order_ranks.h"
#include "expression/bounds.h"

typedef struct tn_ordering {
    tn_physical_type type;
    uint64_t reversed;  /* all bits set for descending order */
    tn_ranking ranking; /* used if the build values do not fit in 64 bits */
    uint64_t low, span; /* the build side's codes lie in [low, low + span] */
    size_t code_bytes;  /* the width of `code - low` */
} tn_ordering;

/* Initializes `ordering` for `bound_count` bounds on one build value. Returns an array with the
 * code of each row that is valid in `keys`. */
uint64_t *tn_encode_build_order(const tn_evaluation *evaluation, const tn_key_column *keys,
                                const tn_bound *bounds, size_t bound_count, bool reversed,
                                tn_ordering *ordering);

/* Encodes the probe operand for evaluator->rows. Fails the job on an overflow in `lanes`. */
void tn_encode_probe_order(const tn_ordering *ordering, tn_evaluator *evaluator,
                           const tn_bound *bound, size_t row_count, const tn_mask *lanes,
                           uint64_t *codes);
