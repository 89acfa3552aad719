/* The library's interface to the operating system. */
#pragma once

#include "runtime/base.h"

constexpr size_t TN_HUGE_PAGE_BYTES = 2 * TN_MIB;

/* `root` is a prefix for /proc and /sys: "" in production, a directory in tests. */

/* Returns the cgroup's CPU quota, rounded up to whole CPUs; SIZE_MAX if there is none. */
size_t tn_os_read_cpu_quota(const char *root);
size_t tn_os_read_available_memory(const char *root);

typedef struct tn_cache {
    size_t bytes, cpu_count; /* of one instance; `cpu_count` logical CPUs share it */
} tn_cache;

typedef struct tn_cache_topology {
    tn_cache levels[3]; /* the data caches, L1 first */
    size_t cpu_count;   /* online logical CPUs */
} tn_cache_topology;

/* Where cores differ, returns the cache with less capacity per CPU. A level that the system does
 * not report gets a default. */
tn_cache_topology tn_os_read_cache_topology(const char *root);

/* Returns the node on which the calling thread is running; 0 if that is unknown. */
unsigned tn_os_get_numa_node(void);

void tn_os_advise_huge_pages(void *memory, size_t bytes);

/* Whether `thread_count` more threads, at most TENON_MAX_THREADS, can be created now. */
bool tn_os_can_start_threads(unsigned thread_count);

/* Sleeps for about 0.1 ms. */
void tn_sleep_briefly(void);

uint64_t tn_os_get_random_seed(void);
