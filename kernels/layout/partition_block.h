/* A partition is an unrolled linked list of blocks, each with a column of codes and one of row
 * numbers. It grows block by block, so partitioning needs no histogram pass.
 *
 *     block ----next----> block ----next----> nullptr
 *       |codes                   |rows
 *       v                        v
 *       | code * count | unused  | row * count | unused |
 *       |<----- capacity ------->|<----- capacity ----->|
 */
#pragma once

#include <stdint.h>

typedef struct tn_partition_block {
    void *codes;
    uint32_t *rows;
    struct tn_partition_block *next;
    uint32_t count, capacity;
} tn_partition_block;
