#include "datasets/oracle/digest.h"

#include "datasets/support/team.h"

#include <assert.h>

tenon_digest tenon_digest_batch(const tenon_batch *batch) {
    uint32_t checksum = 0;
    if (batch->right) {
        for (size_t i = 0; i < batch->rows; i++)
            checksum += tenon_get_row_weight(TENON_SIDE_LEFT, batch->left[i]) *
                        tenon_get_row_weight(TENON_SIDE_RIGHT, batch->right[i]);
    } else {
        for (size_t i = 0; i < batch->rows; i++)
            checksum += tenon_get_row_weight(TENON_SIDE_LEFT, batch->left[i]);
        checksum *= tenon_get_row_weight(TENON_SIDE_RIGHT, TENON_NO_ROW);
    }
    return (tenon_digest){batch->rows, checksum};
}

tenon_digest tenon_digest_batches(const tenon_batch *batches, size_t batch_count) {
    uint64_t row_count = 0;
    uint32_t checksum = 0;
#pragma omp parallel for num_threads(tenon_reserve_team()) schedule(dynamic)                       \
    reduction(+ : row_count, checksum)
    for (size_t i = 0; i < batch_count; i++) {
        const tenon_digest digest = tenon_digest_batch(&batches[i]);
        row_count += digest.rows;
        checksum += digest.checksum;
    }
    return (tenon_digest){row_count, checksum};
}

void tenon_add_sampled_rows(tenon_sample_digest *digest, const tenon_batch *batch) {
    assert(batch->left);
    for (int side = 0; digest->sample && side < 2; side++) {
        const uint32_t *labels = side ? batch->right : batch->left;
        tenon_digest sum = {};
        for (size_t i = 0; labels && i < batch->rows; i++) {
            if (!tenon_is_sampled(digest->sample, side, labels[i])) continue;
            const tenon_batch row = {batch->left + i, batch->right ? batch->right + i : nullptr, 1};
            sum = tenon_digest_add(sum, tenon_digest_batch(&row));
        }
        __atomic_fetch_add(&digest->sides[side].rows, sum.rows, __ATOMIC_RELAXED);
        __atomic_fetch_add(&digest->sides[side].checksum, sum.checksum, __ATOMIC_RELAXED);
    }
}
