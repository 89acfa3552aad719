/* A concurrent hash set that maps byte strings to key IDs. Short keys are stored inline, so that a
 * lookup costs one cache miss. */
#pragma once

#include "expression/vector.h"

constexpr size_t TN_MAX_INLINE_KEY_BYTES = 27;

typedef struct tn_key_set {
    struct tn_key_slot *slots;
    size_t line_count;
    uint64_t seeds[3];
    atomic_bool has_long_keys;
} tn_key_set;

/* Up to TN_BATCH_ROWS keys, their row indices, and the output array for their IDs. */
typedef struct tn_key_batch {
    const tn_string_view *keys;
    const uint32_t *rows;
    uint32_t *key_ids;
    size_t count;
} tn_key_batch;

bool tn_key_set_create(tn_job *job, size_t max_key_count, size_t lookup_count, tn_key_set *set);

/* Thread-safe. A new key's ID is its row index. Keys longer than TN_MAX_INLINE_KEY_BYTES are not
 * copied, and must outlive the set. */
void tn_key_set_add(tn_key_set *set, tn_key_batch batch);

/* Must not run concurrently with tn_key_set_add(). A missing key gets the ID TENON_NO_ROW. */
void tn_key_set_find(const tn_key_set *set, tn_key_batch batch);
