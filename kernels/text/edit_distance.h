/* Levenshtein distance by the Wagner-Fischer algorithm, for suggesting similar names. C and C++. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr size_t TN_MAX_COMPARED_CHARACTERS = 64;

/* The first characters of a name, case-folded. */
typedef struct tn_folded_name {
    uint32_t characters[TN_MAX_COMPARED_CHARACTERS];
    size_t length;
} tn_folded_name;

/* Treats each byte as a character, and folds only ASCII letters. */
static inline tn_folded_name tn_fold_ascii_name(const char *bytes, size_t length) {
    tn_folded_name name = {};
    for (; name.length < length && name.length < TN_MAX_COMPARED_CHARACTERS; name.length++) {
        const uint32_t byte = (unsigned char)bytes[name.length];
        name.characters[name.length] = byte - 'A' < 26 ? byte + ('a' - 'A') : byte;
    }
    return name;
}

static inline size_t tn_compute_edit_distance(tn_folded_name a, tn_folded_name b) {
    size_t costs[TN_MAX_COMPARED_CHARACTERS + 1];
    for (size_t j = 0; j <= TN_MAX_COMPARED_CHARACTERS; j++) costs[j] = j;
    for (size_t i = 0; i < a.length; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < b.length; j++) {
            const size_t substitution = diagonal + (a.characters[i] != b.characters[j]);
            const size_t gap = (costs[j] < costs[j + 1] ? costs[j] : costs[j + 1]) + 1;
            diagonal = costs[j + 1];
            costs[j + 1] = substitution < gap ? substitution : gap;
        }
    }
    return costs[b.length];
}
