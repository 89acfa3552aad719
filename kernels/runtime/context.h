/* The state that persists between calls: the memory pool, the settings and the last report. */
#pragma once

#include "runtime/caches.h"
#include "runtime/memory.h"

struct tenon_context {
    tn_memory *memory;
    unsigned thread_count;
    tn_cache_share cache_share;
    uint64_t hash_seed; /* random, to prevent hash flooding */
    bool (*poll)(void *state);
    void *poll_state;
    double poll_seconds;
    tenon_phase_hook phase_hook;
    void *phase_hook_state;
    tenon_report report;
    char message[1024], explanation[8192];
};
