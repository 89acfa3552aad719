#include "runtime/caches.h"

#include <pthread.h>

static tn_cache_topology machine_topology;

static void read_machine_topology(void) {
    machine_topology = tn_os_read_cache_topology("");
}

static const tn_cache_topology *get_machine_topology(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_machine_topology);
    return &machine_topology;
}

tenon_caches tenon_cache_sizes(void) {
    const tn_cache *levels = get_machine_topology()->levels;
    return (tenon_caches){levels[0].bytes, levels[1].bytes, levels[2].bytes};
}

static size_t divide_cache(tn_cache cache, size_t cpu_count, unsigned thread_count) {
    size_t sharing_thread_count = tn_ceil_divide(thread_count * cache.cpu_count, cpu_count);
    return cache.bytes /
           tn_max(tn_min(sharing_thread_count, tn_min(cache.cpu_count, thread_count)), 1);
}

tn_cache_share tn_compute_cache_share(const tn_cache_topology *topology, unsigned thread_count) {
    return (tn_cache_share){divide_cache(topology->levels[1], topology->cpu_count, thread_count),
                            divide_cache(topology->levels[2], topology->cpu_count, thread_count)};
}

tn_cache_share tn_get_cache_share(unsigned thread_count) {
    return tn_compute_cache_share(get_machine_topology(), thread_count);
}
