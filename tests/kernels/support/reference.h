/* The reference join. It shares no code with the kernels, and visits every pair one by one. */
#pragma once

#include <tenon/tenon.h>

/* An order-independent checksum of a multiset of result rows. */
typedef struct digest {
    uint64_t rows;
    uint64_t hash;
} digest;

void digest_add_row(digest *total, uint32_t left, uint32_t right);
void digest_add_batch(digest *total, const tenon_batch *batch);
digest digest_pairs(const tenon_pairs *pairs);
digest digest_sum(digest a, digest b);

/* The four sets of rows from which every join type's result is made. */
typedef struct reference {
    digest pairs, matched_left, unmatched_left, unmatched_right;
} reference;

reference compute_reference(const tenon_keys *left, const tenon_keys *right);
digest get_reference_digest(const reference *parts, tenon_join_type type);
