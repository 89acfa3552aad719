/* Key encoding: maps the equality keys of each row to one code, so that rows have equal codes
 * exactly if they have equal keys.
 *
 * The encoding depends only on the build side, so a prepared join can reuse it. The validity bit is
 * cleared for a row that cannot match because of a null, a filter, or a key outside the build
 * side's domain. */
#pragma once

#include "expression/split.h"
#include "primitives/key_column.h"

typedef enum tn_encoding_kind {
    TN_NO_KEYS,
    TN_KEYS_IN_PLACE, /* one column of 32- or 64-bit integers, not copied */
    TN_KEYS_PACKED,   /* each key's offset in its range, as a mixed-radix number */
    TN_KEYS_INTERNED, /* the index of one build row that has the same key */
} tn_encoding_kind;

/* A dictionary whose entries are interned, so that a probe that shares it hashes no string. */
typedef struct tn_interned_dictionary {
    tn_categories categories; /* null if there is none */
    const uint32_t *key_ids;  /* by entry */
} tn_interned_dictionary;

typedef struct tn_encoding {
    tn_encoding_kind kind;
    size_t code_bytes;
    const tn_split *split;
    tn_conjunction keys;
    const struct tn_key_range *ranges;      /* by key, if packed */
    struct tn_key_set *key_set;             /* if interned */
    struct tn_encoding *components;         /* by key, for those that are interned separately */
    tn_interned_dictionary dictionaries[2]; /* by side */
} tn_encoding;

/* If `encodes_keys` is false, only filters are applied, and the strategy tests the equalities. */
tn_encoding tn_begin_encoding(const tn_evaluation *evaluation, const tn_split *split,
                              bool encodes_keys);

/* Step 1 for each side: makes a column without codes, with its filters applied to its validity. */
bool tn_filter_side(const tn_evaluation *evaluation, tn_encoding *encoding, tn_side side,
                    tn_key_column *out);

/* Step 2: adds the codes to `keys`. Encode the build side first: only it modifies `encoding`. */
bool tn_encode_side(const tn_evaluation *evaluation, tn_encoding *encoding, tn_side side,
                    bool is_build, tn_key_column *keys);

/* For a prepared join, after encoding the build side: interns the first dictionary of each key
 * column of `side`, since its probes are likely to share it. */
bool tn_intern_probe_dictionaries(const tn_evaluation *evaluation, tn_encoding *encoding,
                                  tn_side side);
