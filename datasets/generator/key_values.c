/* Integer, string and two-column keys, each derived from one integer per key id. */
#include "datasets/generator/key_values.h"

#include "datasets/generator/key_sampling.h"
#include "datasets/generator/tables.h"
#include "datasets/support/team.h"

#include <string.h>

typedef enum key_layout { INTEGER, STRING, LONG_STRING, SPLIT, DOUBLED } key_layout;

static const struct {
    tenon_key_mapping mapping;
    unsigned bits; /* of the integer that a key is, or is made from */
    key_layout layout;
} kinds[] = {
    [TENON_KEYS_DENSE32] = {TENON_MAP_DENSE, 32, INTEGER},
    [TENON_KEYS_DENSE64] = {TENON_MAP_DENSE, 64, INTEGER},
    [TENON_KEYS_SPARSE32] = {TENON_MAP_SPARSE, 32, INTEGER},
    [TENON_KEYS_SPARSE64] = {TENON_MAP_SPARSE, 64, INTEGER},
    [TENON_KEYS_TPCH32] = {TENON_MAP_TPCH, 32, INTEGER},
    [TENON_KEYS_TPCH64] = {TENON_MAP_TPCH, 64, INTEGER},
    [TENON_KEYS_STRING] = {TENON_MAP_SPARSE, 64, STRING},
    [TENON_KEYS_COMPOSITE] = {TENON_MAP_DENSE, 64, SPLIT},
    [TENON_KEYS_HIGH32] = {TENON_MAP_HIGH, 32, INTEGER},
    [TENON_KEYS_HIGH64] = {TENON_MAP_HIGH, 64, INTEGER},
    [TENON_KEYS_LOW64] = {TENON_MAP_LOW, 64, INTEGER},
    [TENON_KEYS_STEPPED64] = {TENON_MAP_STEPPED, 64, INTEGER},
    [TENON_KEYS_COLLIDING64] = {TENON_MAP_COLLIDING, 64, INTEGER},
    [TENON_KEYS_LONG_STRING] = {TENON_MAP_SPARSE, 64, LONG_STRING},
    [TENON_KEYS_EQUAL_PAIR] = {TENON_MAP_SPARSE, 64, DOUBLED},
};

#define SHORTEST_KEY "id0123456789abcdef"
#define LONGEST_KEY SHORTEST_KEY "wxyz"
#define KEY_PREFIX                                                                                 \
    "warehouse/production/europe-west/customer-events/schema=7/year=2024/month=01/day=31/"         \
    "part-0000000042/"
static_assert(sizeof KEY_PREFIX == 100 + 1);
static_assert(sizeof KEY_PREFIX LONGEST_KEY <= TENON_FORMAT_BUFFER_BYTES);

uint64_t tenon_get_max_key_bytes(tenon_key_kind kind) {
    switch (kinds[kind].layout) {
    case STRING: return strlen(LONGEST_KEY) + sizeof(int64_t);
    case LONG_STRING: return strlen(KEY_PREFIX LONGEST_KEY) + sizeof(int64_t);
    case SPLIT: return sizeof(uint32_t) + sizeof(uint64_t);
    case DOUBLED: return 2 * sizeof(uint64_t);
    default: return kinds[kind].bits / 8;
    }
}

/* Inverts the kernels' 64-bit hash: the multipliers are the modular inverses of its multipliers. */
uint64_t tenon_get_colliding_key(uint32_t id) {
    for (uint64_t hash = (uint64_t)id << 8;; hash++) {
        const uint64_t mixed = hash * 0xcfee444d8b59a89b;
        const uint64_t key = (mixed ^ mixed >> 32) * 0xf1de83e19937733d;
        if (key <= INT64_MAX) return key;
    }
}

tenon_key_map tenon_make_key_map(const tenon_workload *workload) {
    tenon_key_map map = {kinds[workload->keys].mapping, kinds[workload->keys].bits, .step = 1};
    const uint64_t id_count = tenon_workload_get_id_count(workload);
    /* With the sign bit clear, sorted keys are sorted whether they are read as signed or not. */
    const unsigned bits = id_count > UINT64_C(1) << (map.bits - 1) ? map.bits : map.bits - 1;
    if (map.mapping == TENON_MAP_STEPPED) map.step = 1000000000;
    while (map.mapping == TENON_MAP_HIGH && id_count * map.step <= UINT64_C(1) << (bits - 1))
        map.step *= 2;
    const bool is_low = map.mapping == TENON_MAP_LOW;
    map.mixer = tenon_make_bit_mixer(is_low ? 32 : bits,
                                     tenon_get_random_stream(workload, TENON_STREAM_KEY_VALUES));
    map.flipped_bits = tenon_mix_bits(&map.mixer, 0) | (is_low ? 0x5eed1e55ULL << 32 : 0);
    return map;
}

/* A null row holds the key of id 0, in the domain, so a kernel that ignores validity is caught. */
static inline uint64_t get_row_key(const tenon_key_map *map, const tenon_key_ids *side,
                                   size_t row) {
    return tenon_map_id_to_key(map, side->ids[row] == side->null_id ? 0 : side->ids[row]);
}

/* `map` and `side` are passed by value, so that the stores cannot alias them. */
static bool fill_integers(tenon_key_map map, tenon_key_ids side, tenon_column *column) {
    void *values = tenon_column_allocate(column, map.bits == 32 ? "i" : "l", map.bits / 8);
    if (!values) return false;
#pragma omp parallel for num_threads(tenon_reserve_team()) firstprivate(map, side)
    for (size_t row = 0; row < side.row_count; row++) {
        if (map.bits == 32)
            ((uint32_t *)values)[row] = (uint32_t)get_row_key(&map, &side, row);
        else
            ((uint64_t *)values)[row] = get_row_key(&map, &side, row);
    }
    return true;
}

typedef struct mapped_side {
    tenon_key_map map;
    const tenon_key_ids *side;
} mapped_side;

/* "id", a sparse key in 16 hexadecimal digits, and up to four letters. They sort as the keys do. */
static tenon_string_view format_key(const void *state, size_t row, char *buffer) {
    const mapped_side *self = state;
    const uint64_t key = get_row_key(&self->map, self->side, row);
    memcpy(buffer, LONGEST_KEY, sizeof LONGEST_KEY);
    for (int digit = 0; digit < 16; digit++)
        buffer[2 + digit] = "0123456789abcdef"[key >> (60 - 4 * digit) & 15];
    return (tenon_string_view){buffer, strlen(SHORTEST_KEY) + key % 5};
}

static tenon_string_view format_long_key(const void *state, size_t row, char *buffer) {
    const size_t prefix_length = strlen(KEY_PREFIX);
    memcpy(buffer, KEY_PREFIX, sizeof KEY_PREFIX);
    return (tenon_string_view){buffer,
                               prefix_length + format_key(state, row, buffer + prefix_length).size};
}

/* Splits a dense key in two, scaling the second part so that the pair exceeds 64 bits. */
static bool fill_composite(const mapped_side *self, const char *name, tenon_frame *table) {
    enum { MINOR_KEY_COUNT = 256 };
    uint32_t *major =
        tenon_column_allocate(tenon_add_numbered_column(table, name, 1), "i", sizeof *major);
    uint64_t *minor =
        tenon_column_allocate(tenon_add_numbered_column(table, name, 2), "l", sizeof *minor);
    if (!major || !minor) return false;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < table->rows; row++) {
        const uint64_t key = get_row_key(&self->map, self->side, row);
        major[row] = (uint32_t)(key / MINOR_KEY_COUNT);
        minor[row] = key % MINOR_KEY_COUNT * (INT64_MAX / MINOR_KEY_COUNT);
    }
    return true;
}

static bool build_validity(const tenon_key_ids *side, tenon_column *column) {
    const size_t bytes = (side->row_count + 7) / 8;
    uint8_t *validity = tenon_allocate_array(bytes, 1);
    if (!validity) return false;
    bool has_null = false;
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(|| : has_null)
    for (size_t byte = 0; byte < bytes; byte++) {
        unsigned null_bits = 0;
        for (size_t row = byte * 8; row < byte * 8 + 8 && row < side->row_count; row++)
            null_bits |= (unsigned)(side->ids[row] == side->null_id) << (row % 8);
        validity[byte] = (uint8_t)~null_bits;
        has_null = has_null || null_bits;
    }
    if (has_null)
        column->validity = validity;
    else
        free(validity);
    return true;
}

static bool fill_keys(key_layout layout, const mapped_side *self, const char *name,
                      tenon_frame *table) {
    if (layout == SPLIT) return fill_composite(self, name, table);
    if (layout == DOUBLED)
        return fill_integers(self->map, *self->side, tenon_add_numbered_column(table, name, 1)) &&
               fill_integers(self->map, *self->side, tenon_add_numbered_column(table, name, 2));
    tenon_column *column = tenon_frame_add_column(table, name);
    if (layout == INTEGER) return fill_integers(self->map, *self->side, column);
    return tenon_column_fill_strings(column, layout == STRING ? format_key : format_long_key, self);
}

bool tenon_add_keys(const tenon_workload *workload, const tenon_key_ids *side, const char *name,
                    tenon_frame *table) {
    const mapped_side self = {tenon_make_key_map(workload), side};
    const bool may_have_nulls = workload->nulls > 0 || workload->histograms;
    return fill_keys(kinds[workload->keys].layout, &self, name, table) &&
           (!may_have_nulls || build_validity(side, &table->columns[table->column_count - 1]));
}

bool tenon_build_equi_tables(const tenon_workload *workload, const tenon_key_ids *left,
                             const tenon_key_ids *right, tenon_dataset *dataset) {
    const key_layout layout = kinds[workload->keys].layout;
    const char *on = layout == SPLIT || layout == DOUBLED
                         ? "left.key1 = right.key1 AND left.key2 = right.key2"
                         : "left.key = right.key";
    if (!tenon_create_tables(workload, on, dataset) ||
        !tenon_add_keys(workload, left, "key", dataset->left_table) ||
        !tenon_add_keys(workload, right, "key", dataset->right_table))
        return false;
    dataset->omitted = dataset->right_table->column_count;
    if (layout == INTEGER) {
        dataset->left = tenon_column_get_keys(dataset->left_table->columns);
        dataset->right = tenon_column_get_keys(dataset->right_table->columns);
    }
    return tenon_add_payloads(workload, dataset);
}
