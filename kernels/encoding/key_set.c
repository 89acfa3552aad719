/* Open addressing with linear probing over cache lines of two 32-byte slots:
 *
 *     | tag: 8 | second_word: 8 | last_word or long_bytes: 8 | tail: 4 | key_id: 4 |
 *
 * A key has one candidate slot in each line: the first if that is empty or has the key's tag, and
 * otherwise the second. If the candidate holds another key, probing continues in the next line. */
#include "encoding/key_set.h"

#include "encoding/encoder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The fields before `key_id` are the key's signature. Inline keys are equal if their signatures
 * are. A long key's signature is its hash and length, and its slot points to its bytes. */
typedef struct tn_key_slot {
    uint64_t tag; /* the first word plus a hash of the rest */
    uint64_t second_word;
    union {
        uint64_t last_word;
        const char *long_bytes;
    };
    uint32_t tail; /* the length above bytes 16 to 18, or LONG_KEY */
    uint32_t key_id;
} slot;

constexpr uint32_t LONG_KEY = 0xfeU << 24;
/* Values of `key_id`. An empty slot has all bits set, so its `tail` matches no key. */
constexpr uint32_t EMPTY = TENON_NO_ROW;
constexpr uint32_t LOCKED = TENON_NO_ROW - 1;

constexpr size_t SLOTS_PER_LINE = 2;
static_assert(SLOTS_PER_LINE * sizeof(slot) == TN_CACHE_LINE_BYTES);

/* A set of up to this many lines may be sparse, since clearing it costs little. */
constexpr size_t MAX_SPARSE_LINES = 4 * TN_MIB / TN_CACHE_LINE_BYTES;
/* The prefetch distance for key bytes, which are contiguous in a column. */
constexpr size_t PREFETCH_BYTES = TN_KIB;
/* The number of lanes whose cache lines are prefetched together. */
constexpr size_t GROUP_LANES = 64;

TN_INLINE uint64_t multiply_and_fold(uint64_t a, uint64_t b) {
    tn_uint128 product = (tn_uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Sets `signature` and returns its tag. Overlapping loads avoid reading past the key's end. */
TN_INLINE uint64_t make_signature(const tn_key_set *set, tn_string_view key, slot *signature) {
    const char *bytes = key.bytes;
    size_t length = key.length;
    uint64_t first, second = 0, last = 0, tail = length << 24;
    if (!TN_UNLIKELY(length < 8 || length > TN_MAX_INLINE_KEY_BYTES)) {
        first = tn_load_code(bytes, 0, 8);
        second = tn_load_code(bytes + tn_min(8, length - 8), 0, 8);
        last = tn_load_code(bytes + length - 8, 0, 8);
        tail |= tn_load_code(bytes + tn_min(16, length - 8), 0, 4) & 0xffffff;
    } else if (length < 8) {
        first = tn_pack_string(key);
    } else {
        first = XXH3_64bits_withSeed(bytes, length, set->seeds[0]);
        second = length;
        tail = LONG_KEY;
    }
    signature->second_word = second;
    signature->last_word = last;
    signature->tail = (uint32_t)tail;
    uint64_t hash = multiply_and_fold(second ^ set->seeds[0], last ^ set->seeds[1]);
    return signature->tag = first + hash + tail * set->seeds[2];
}

TN_INLINE slot *get_first_line(const tn_key_set *set, uint64_t tag) {
    tn_uint128 scaled = (tn_uint128)multiply_and_fold(tag, 0x9e3779b97f4a7c15) * set->line_count;
    return set->slots + (size_t)(scaled >> 64) * SLOTS_PER_LINE;
}

TN_INLINE slot *get_next_line(const tn_key_set *set, slot *line) {
    line += SLOTS_PER_LINE;
    return line == set->slots + set->line_count * SLOTS_PER_LINE ? set->slots : line;
}

/* For long keys, compares only the hash and the length. */
TN_INLINE bool matches_signature(const slot *stored, const slot *signature, bool any_long) {
    uint64_t last =
        any_long && signature->tail == LONG_KEY ? 0 : stored->last_word ^ signature->last_word;
    return !((stored->tag ^ signature->tag) | (stored->second_word ^ signature->second_word) |
             last | (stored->tail ^ signature->tail));
}

TN_INLINE bool matches_key(const slot *stored, const slot *signature, tn_string_view key) {
    return matches_signature(stored, signature, true) &&
           (signature->tail != LONG_KEY || memcmp(stored->long_bytes, key.bytes, key.length) == 0);
}

/* The signature and the current cache line of each lane, and the lanes that are still probing. */
typedef struct probe_state {
    slot signatures[TN_BATCH_ROWS];
    slot *lines[TN_BATCH_ROWS];
    uint16_t pending_lanes[TN_BATCH_ROWS];
} probe_state;

typedef enum probe_mode { ADD, FIND_INLINE, FIND_ANY } probe_mode;

/* Stores the key with ID `row` if the slot is empty. Returns the slot's key ID. */
TN_INLINE uint32_t claim_slot(slot *stored, const slot *signature, tn_string_view key,
                              uint32_t row) {
    uint32_t key_id = __atomic_load_n(&stored->key_id, __ATOMIC_ACQUIRE);
    if (key_id == EMPTY && __atomic_compare_exchange_n(&stored->key_id, &key_id, LOCKED, false,
                                                       __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        memcpy(stored, signature, offsetof(slot, key_id));
        if (signature->tail == LONG_KEY) stored->long_bytes = key.bytes;
        __atomic_store_n(&stored->key_id, row, __ATOMIC_RELEASE);
        return row;
    }
    while (key_id == LOCKED) key_id = __atomic_load_n(&stored->key_id, __ATOMIC_ACQUIRE);
    return key_id;
}

/* add_to_line() and find_in_line() return whether the lane must probe the next line. */
TN_INLINE bool add_to_line(probe_state *state, size_t lane, const tn_key_batch *batch) {
    slot *stored = state->lines[lane];
    const slot *signature = &state->signatures[lane];
    uint32_t row = batch->rows[lane], *key_id = &batch->key_ids[lane];
    *key_id = claim_slot(stored, signature, batch->keys[lane], row);
    if (stored->tag != signature->tag)
        *key_id = claim_slot(++stored, signature, batch->keys[lane], row);
    return *key_id != row && !matches_key(stored, signature, batch->keys[lane]);
}

TN_INLINE slot *select_slot(slot *line, const slot *signature) {
    return line + (line->tag != signature->tag);
}

TN_INLINE bool find_in_line(probe_state *state, size_t lane, bool any_long, uint32_t *key_ids) {
    const slot *stored = select_slot(state->lines[lane], &state->signatures[lane]);
    bool is_match = matches_signature(stored, &state->signatures[lane], any_long);
    uint32_t stored_id = stored->key_id, key_id = stored_id | (is_match - 1U);
    key_ids[lane] = key_id;
    return key_id != stored_id;
}

/* Probes the current line of `lane`, and returns the new number of pending lanes. */
TN_INLINE size_t probe_line(probe_state *state, size_t lane, const tn_key_batch *batch,
                            probe_mode mode, size_t pending_count) {
    bool continues = mode == ADD ? add_to_line(state, lane, batch)
                                 : find_in_line(state, lane, mode == FIND_ANY, batch->key_ids);
    __builtin_prefetch(state->lines[lane] + (size_t)continues * SLOTS_PER_LINE);
    state->pending_lanes[pending_count] = (uint16_t)lane;
    return pending_count + continues;
}

/* Prefetches in a separate loop, so that their TLB misses overlap. */
static void hash_and_prefetch(const tn_key_set *set, probe_state *restrict state,
                              const tn_string_view *keys, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        __builtin_prefetch(keys[i].bytes + PREFETCH_BYTES);
        state->lines[i] = get_first_line(set, make_signature(set, keys[i], &state->signatures[i]));
    }
#pragma GCC unroll 8
    for (size_t i = first; i < end; i++) __builtin_prefetch(state->lines[i], 0, 2);
}

/* Group prefetching: hashing the next group of lanes hides the latency of this group's lines. The
 * lanes that need another line then advance in lockstep, so that their misses overlap too. */
TN_INLINE void probe_batch(const tn_key_set *set, probe_state *restrict state, tn_key_batch batch,
                           probe_mode mode) {
    size_t lane_count = batch.count, pending_count = 0;
    hash_and_prefetch(set, state, batch.keys, 0, tn_min(GROUP_LANES, lane_count));
    for (size_t lane = 0; lane < lane_count;) {
        size_t end = tn_min(lane + GROUP_LANES, lane_count);
        hash_and_prefetch(set, state, batch.keys, end, tn_min(end + GROUP_LANES, lane_count));
        for (; lane < end; lane++)
            pending_count = probe_line(state, lane, &batch, mode, pending_count);
    }
    while ((lane_count = pending_count)) {
        for (size_t i = 0; i < lane_count; i++) {
            slot **line = &state->lines[state->pending_lanes[i]];
            *line = get_next_line(set, *line);
            __builtin_prefetch(get_next_line(set, *line));
        }
        pending_count = 0;
        for (size_t i = 0; i < lane_count; i++)
            pending_count = probe_line(state, state->pending_lanes[i], &batch, mode, pending_count);
    }
}

void tn_key_set_add(tn_key_set *set, tn_key_batch batch) {
    probe_state state;
    probe_batch(set, &state, batch, ADD);
    for (size_t i = 0; i < batch.count && !set->has_long_keys; i++)
        if (state.signatures[i].tail == LONG_KEY) set->has_long_keys = true;
}

/* Compares the bytes of long keys whose signatures matched, and resumes probing on a mismatch. */
/* NOLINTBEGIN(clang-analyzer-core.*): it assumes that copies of `batch` differ in `count` */
static void verify_long_keys(const tn_key_set *set, const probe_state *state, tn_key_batch batch) {
    for (size_t i = 0; i < batch.count; i++) {
        if (state->signatures[i].tail != LONG_KEY || batch.key_ids[i] == EMPTY) continue;
        const char *bytes = select_slot(state->lines[i], &state->signatures[i])->long_bytes;
        __builtin_prefetch(bytes, 0, 2);
        __builtin_prefetch(bytes + batch.keys[i].length - 1, 0, 2);
    }
    for (size_t i = 0; i < batch.count; i++) {
        if (state->signatures[i].tail != LONG_KEY || batch.key_ids[i] == EMPTY) continue;
        for (slot *line = state->lines[i];; line = get_next_line(set, line)) {
            const slot *stored = select_slot(line, &state->signatures[i]);
            batch.key_ids[i] = stored->key_id;
            if (stored->key_id == EMPTY) break;
            if (matches_key(stored, &state->signatures[i], batch.keys[i])) break;
        }
    }
}
/* NOLINTEND(clang-analyzer-core.*) */

void tn_key_set_find(const tn_key_set *set, tn_key_batch batch) {
    probe_state state;
    if (set->has_long_keys) {
        probe_batch(set, &state, batch, FIND_ANY);
        verify_long_keys(set, &state, batch);
    } else {
        probe_batch(set, &state, batch, FIND_INLINE);
    }
}

static void clear_slots(void *state, tn_worker *, tn_span range) {
    const tn_key_set *set = state;
    memset(set->slots + range.first, 0xff, range.count * sizeof(slot));
    tn_count_written_bytes(range.count * sizeof(slot));
}

bool tn_key_set_create(tn_job *job, size_t max_key_count, size_t lookup_count, tn_key_set *set) {
    /* There are more lines than keys, so that every probe sequence ends. A small set with many
     * lookups gets a lower load factor. */
    size_t line_count =
        tn_clamp(tn_min(MAX_SPARSE_LINES, lookup_count / 8), max_key_count, 4 * max_key_count) + 1;
    *set = (tn_key_set){tn_allocate_scratch(job, line_count * TN_CACHE_LINE_BYTES),
                        .line_count = line_count};
    for (size_t i = 0; i < TN_COUNT_OF(set->seeds); i++)
        set->seeds[i] = XXH3_64bits_withSeed(&i, sizeof i, job->context->hash_seed);
    return set->slots && tn_parallel_for(job, TENON_PHASE_KEYS, line_count * SLOTS_PER_LINE,
                                         2 * TN_MIB / sizeof(slot), clear_slots, set);
}
