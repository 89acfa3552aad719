#include "reference.h"

#include "sides.h"
#include "support/testing.h"

void digest_add_row(digest *total, uint32_t left, uint32_t right) {
    total->rows++;
    total->hash += mix_bits(((uint64_t)left << 32 | right) + 1);
}

void digest_add_batch(digest *total, const tenon_batch *batch) {
    for (size_t i = 0; i < batch->rows; i++)
        digest_add_row(total, batch->left[i], batch->right ? batch->right[i] : TENON_NO_ROW);
}

digest digest_pairs(const tenon_pairs *pairs) {
    digest total = {};
    size_t count = 0;
    const tenon_batch *batches = tenon_pairs_batches(pairs, &count);
    for (size_t i = 0; i < count; i++) digest_add_batch(&total, &batches[i]);
    return total;
}

digest digest_sum(digest a, digest b) {
    return (digest){a.rows + b.rows, a.hash + b.hash};
}

/* A chained hash table on the key modulo this prime, so that large inputs finish. */
enum { BUCKET_COUNT = 65521 };

reference compute_reference(const tenon_keys *left, const tenon_keys *right) {
    uint32_t *first = allocate_or_abort(BUCKET_COUNT, sizeof *first);
    uint32_t *next = allocate_or_abort(right->rows, sizeof *next);
    bool *right_matched = allocate_or_abort(right->rows, sizeof *right_matched);
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) first[bucket] = TENON_NO_ROW;
    for (uint32_t r = 0; r < right->rows; r++) {
        next[r] = first[get_side_key(right, r) % BUCKET_COUNT];
        first[get_side_key(right, r) % BUCKET_COUNT] = r;
    }

    reference parts = {};
    for (uint32_t l = 0; l < left->rows; l++) {
        const uint64_t key = get_side_key(left, l);
        bool matched = false;
        for (uint32_t r = first[key % BUCKET_COUNT]; r != TENON_NO_ROW; r = next[r]) {
            if (get_side_key(right, r) != key || is_side_row_null(left, l) ||
                is_side_row_null(right, r))
                continue;
            digest_add_row(&parts.pairs, l, r);
            matched = right_matched[r] = true;
        }
        digest_add_row(matched ? &parts.matched_left : &parts.unmatched_left, l, TENON_NO_ROW);
    }
    for (uint32_t r = 0; r < right->rows; r++)
        if (!right_matched[r]) digest_add_row(&parts.unmatched_right, TENON_NO_ROW, r);

    free(first);
    free(next);
    free(right_matched);
    return parts;
}

digest get_reference_digest(const reference *parts, tenon_join_type type) {
    const digest left_outer = digest_sum(parts->pairs, parts->unmatched_left);
    switch (type) {
    case TENON_JOIN_INNER:
    case TENON_JOIN_CROSS: return parts->pairs;
    case TENON_JOIN_LEFT: return left_outer;
    case TENON_JOIN_RIGHT: return digest_sum(parts->pairs, parts->unmatched_right);
    case TENON_JOIN_FULL: return digest_sum(left_outer, parts->unmatched_right);
    case TENON_JOIN_LEFT_SEMI: return parts->matched_left;
    case TENON_JOIN_LEFT_ANTI: return parts->unmatched_left;
    }
    abort();
}
