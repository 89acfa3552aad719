/* Divides the CPU's caches among the threads that share them. */
#pragma once

#include "runtime/os.h"

/* The capacity for one thread's private data, such as a partition's hash table. Data that all
 * threads read is instead limited by one whole cache, tenon_cache_sizes(), because each cache
 * instance holds its own copy. */
typedef struct tn_cache_share {
    size_t l2_bytes, l3_bytes;
} tn_cache_share;

/* Assumes that the threads are spread evenly over the online CPUs. */
tn_cache_share tn_compute_cache_share(const tn_cache_topology *topology, unsigned thread_count);

/* tn_compute_cache_share for this machine. */
tn_cache_share tn_get_cache_share(unsigned thread_count);
