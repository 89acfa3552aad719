// Computes the digest of a streamed or stored join result.
#pragma once

#include "harness/bench/runner/implementation.h"

// Receives a streamed result. A batch is valid only inside the timed region, so its rows are read
// only in verification mode, and merely counted otherwise.
class BatchConsumer {
public:
    BatchConsumer(unsigned thread_count, RunMode mode, const tenon_row_sample *row_sample = nullptr)
        : threads_(thread_count, ThreadState{.sampled_rows_digest = {row_sample, {}}}),
          is_verifying_(mode == RunMode::verification) {}

    tenon_batch_callback get_callback() const { return is_verifying_ ? digest_batch : count_batch; }
    void *get_callback_state() { return threads_.data(); }

    void record_result(Sample &sample) const {
        tenon_digest total{};
        for (const ThreadState &thread : threads_) total = tenon_digest_add(total, thread.digest);
        sample.row_count = total.rows;
        if (!is_verifying_) return;
        sample.checksum = total.checksum;
        tenon_sample_digest &sum = sample.sampled_rows_digest;
        sum = {threads_[0].sampled_rows_digest.sample, {}};
        for (const ThreadState &thread : threads_)
            for (const int side : {0, 1})
                sum.sides[side] =
                    tenon_digest_add(sum.sides[side], thread.sampled_rows_digest.sides[side]);
    }

private:
    // Aligned to prevent false sharing.
    struct alignas(128) ThreadState {
        tenon_digest digest{};
        tenon_sample_digest sampled_rows_digest{};
    };

    static bool count_batch(void *threads, unsigned thread_index, const tenon_batch *batch) {
        static_cast<ThreadState *>(threads)[thread_index].digest.rows += batch->rows;
        return true;
    }

    static bool digest_batch(void *threads, unsigned thread_index, const tenon_batch *batch) {
        ThreadState &thread = static_cast<ThreadState *>(threads)[thread_index];
        thread.digest = tenon_digest_add(thread.digest, tenon_digest_batch(batch));
        tenon_add_sampled_rows(&thread.sampled_rows_digest, batch);
        return true;
    }

    std::vector<ThreadState> threads_;
    bool is_verifying_;
};

inline void record_stored_result(Sample &sample, std::span<const tenon_batch> batches) {
    const tenon_digest digest = tenon_digest_batches(batches.data(), batches.size());
    sample.row_count = digest.rows;
    sample.checksum = digest.checksum;
    for (const tenon_batch &batch : batches)
        tenon_add_sampled_rows(&sample.sampled_rows_digest, &batch);
}
