/* Maps key ids to the key columns of a workload. */
#pragma once

#include "datasets/dataset.h"
#include "datasets/generator/permutation.h"
#include "datasets/table/key_ids.h"

/* Every mapping from ids to integers is injective, and those before SPARSE are monotonic. */
typedef enum tenon_key_mapping {
    TENON_MAP_DENSE,
    TENON_MAP_TPCH,
    TENON_MAP_HIGH,
    TENON_MAP_STEPPED,
    TENON_MAP_SPARSE,
    TENON_MAP_LOW,
    TENON_MAP_COLLIDING,
} tenon_key_mapping;

typedef struct tenon_key_map {
    tenon_key_mapping mapping;
    unsigned bits;
    uint64_t step; /* of monotonic mappings */
    tenon_bit_mixer mixer;
    uint64_t flipped_bits; /* of mixed keys */
} tenon_key_map;

tenon_key_map tenon_make_key_map(const tenon_workload *workload);

static inline bool tenon_is_key_map_monotonic(const tenon_key_map *map) {
    return map->mapping < TENON_MAP_SPARSE;
}

/* A non-negative key whose hash, in the kernels and with a seed of 0, is below 256 * (id + 1). */
uint64_t tenon_get_colliding_key(uint32_t id);

static inline uint64_t tenon_map_id_to_key(const tenon_key_map *map, uint32_t id) {
    const uint64_t order = id + UINT64_C(1);
    if (map->mapping == TENON_MAP_TPCH) return order / 8 * 32 + order % 8;
    if (map->mapping == TENON_MAP_COLLIDING) return tenon_get_colliding_key(id);
    if (tenon_is_key_map_monotonic(map)) return id * map->step;
    return tenon_mix_bits(&map->mixer, id) ^ map->flipped_bits;
}

/* An upper bound on the bytes per row of the key columns. */
uint64_t tenon_get_max_key_bytes(tenon_key_kind kind);

/* Appends the column `name`, or for a two-column key `name`1 and `name`2. False if out of memory.
 */
bool tenon_add_keys(const tenon_workload *workload, const tenon_key_ids *side, const char *name,
                    tenon_frame *table);

/* Creates both tables, with their key and payload columns. False if out of memory. */
bool tenon_build_equi_tables(const tenon_workload *workload, const tenon_key_ids *left,
                             const tenon_key_ids *right, tenon_dataset *dataset);
