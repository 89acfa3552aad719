/* Interns keys in a linear-probing hash table. */
#include "datasets/oracle/oracle.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Rows are numbered through both sides, the left first. */
typedef struct keyed_rows {
    const tenon_key_pair *keys;
    size_t key_count, left_row_count;
} keyed_rows;

/* One part of a key; its bytes are null if it is null. */
static tenon_string_view get_key_part(const keyed_rows *self, size_t key, size_t row) {
    const bool is_right = row >= self->left_row_count;
    const tenon_column *column = self->keys[key].columns[is_right];
    if (is_right) row -= self->left_row_count;
    if (tenon_column_is_null(column, row)) return (tenon_string_view){nullptr, 0};
    return tenon_column_get_value(column, row);
}

static bool are_keys_equal(const keyed_rows *self, size_t a, size_t b) {
    for (size_t key = 0; key < self->key_count; key++) {
        const tenon_string_view x = get_key_part(self, key, a);
        const tenon_string_view y = get_key_part(self, key, b);
        if (!x.bytes || !y.bytes || !tenon_are_views_equal(x, y)) return false;
    }
    return true;
}

/* A key's id is the first row that holds it. Slots hold that plus 1. */
static uint32_t intern_key(const keyed_rows *self, size_t row, uint32_t *slots, size_t slot_count,
                           uint32_t null_id) {
    uint64_t hash = 0;
    for (size_t key = 0; key < self->key_count; key++) {
        const tenon_string_view part = get_key_part(self, key, row);
        if (!part.bytes) return null_id;
        hash = XXH3_64bits_withSeed(part.bytes, part.size, hash);
    }
    size_t slot = hash % slot_count;
    while (slots[slot] && !are_keys_equal(self, slots[slot] - 1, row))
        slot = (slot + 1) % slot_count;
    if (!slots[slot]) slots[slot] = (uint32_t)row + 1;
    return slots[slot] - 1;
}

bool tenon_assign_key_ids(const tenon_key_pair *keys, size_t key_count, tenon_key_ids sides[2]) {
    const keyed_rows self = {keys, key_count, keys->columns[0]->rows};
    const size_t row_count = self.left_row_count + keys->columns[1]->rows;
    for (int side = 0; side < 2; side++) {
        const size_t side_row_count = keys->columns[side]->rows;
        sides[side] = (tenon_key_ids){tenon_allocate_array(side_row_count, sizeof(uint32_t)),
                                      side_row_count, (uint32_t)row_count};
    }
    const size_t slot_count = 2 * row_count + 1;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    const bool ok = slots && sides[0].ids && sides[1].ids && row_count <= UINT32_MAX;
    for (size_t side = 0, row = 0; ok && side < 2; side++)
        for (size_t i = 0; i < sides[side].row_count; i++)
            sides[side].ids[i] = intern_key(&self, row++, slots, slot_count, (uint32_t)row_count);
    free(slots);
    return ok;
}
