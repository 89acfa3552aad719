/* Samples a workload's key ids in shuffled order, and then orders them. */
#pragma once

#include "datasets/generator/random.h"
#include "datasets/table/key_ids.h"
#include "datasets/workload/workload.h"

/* Each purpose has its own random stream, so that one option does not affect the others. */
typedef enum tenon_random_stream {
    TENON_STREAM_LEFT_ROWS,
    TENON_STREAM_RIGHT_ROWS,
    TENON_STREAM_LEFT_HOT_KEYS,
    TENON_STREAM_RIGHT_HOT_KEYS,
    TENON_STREAM_LEFT_ORDER,
    TENON_STREAM_RIGHT_ORDER,
    TENON_STREAM_KEY_VALUES,
    TENON_STREAM_LEFT_ASSIGNMENT,
    TENON_STREAM_LINEITEMS,
    TENON_STREAM_PAYLOAD,
    TENON_STREAM_DIMENSIONS,
    TENON_STREAM_ATTRIBUTE,
} tenon_random_stream;

static inline tenon_random tenon_get_random_stream(const tenon_workload *workload,
                                                   tenon_random_stream stream) {
    return tenon_random_fork((tenon_random){workload->seed}, stream);
}

/* Allocates and samples the left and the right side. Returns false if out of memory. The caller
 * frees both sides' ids, also after a failure. */
bool tenon_sample_keys(const tenon_workload *workload, tenon_key_ids sides[2]);

/* Reorders shuffled rows into the workload's row order, preserving the count of each key. Returns
 * false if out of memory. */
bool tenon_order_rows(const tenon_workload *workload, tenon_key_ids *left, tenon_key_ids *right);

/* Upper bounds on the memory that sampling and ordering need besides the ids. */
uint64_t tenon_estimate_sampling_bytes(const tenon_workload *workload);
uint64_t tenon_estimate_ordering_bytes(const tenon_workload *workload);
