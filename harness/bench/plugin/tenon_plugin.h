/* The interface of a join that `tenon-bench --plugin` measures. A plugin is a shared library that
 * defines tenon_plugin_describe(). It uses Tenon's types, but need not link to Tenon. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <tenon/join.h>

/* Version 2 appends fields to tenon_plugin_result. Plugins of version 1 still load. */
#define TENON_PLUGIN_ABI 2

typedef enum tenon_plugin_output {
    TENON_PLUGIN_PAIRS,    /* store the result, and set `batches` */
    TENON_PLUGIN_COUNT,    /* set `rows`; required, because run times are estimated with it */
    TENON_PLUGIN_CALLBACK, /* pass the result to `callback` */
} tenon_plugin_output;

typedef struct tenon_plugin_job {
    tenon_keys left, right;
    tenon_join_type type;
    tenon_plugin_output output;
    unsigned threads; /* the maximum thread count */
    tenon_batch_callback callback;
    void *callback_state;
} tenon_plugin_job;

/* All zeros on entry. Its pointers must stay valid until the next call with the same state. */
typedef struct tenon_plugin_result {
    uint64_t rows;
    const tenon_batch *batches;
    size_t batch_count;
    size_t peak_bytes;   /* optional: peak memory use, including the result but not the inputs */
    const char *message; /* why the join failed */

    /* Optional, as in tenon_report. A plugin that reports its traffic gets a roofline. */
    tenon_traffic phase_traffic[TENON_PHASE_COUNT];
    double phase_seconds[TENON_PHASE_COUNT];
    tenon_build_side build_side; /* its keys drive the build's accesses, the other's the probe's */
    bool has_uniform_accesses;   /* their addresses do not depend on the keys, so skew is no help */
    size_t table_bytes;
} tenon_plugin_result;

typedef struct tenon_plugin {
    unsigned abi;     /* TENON_PLUGIN_ABI */
    const char *name; /* letters, digits, _ and - */
    const char *version;
    /* The timed call. *state starts as NULL and may keep memory for later joins, but nothing that
     * was computed from the keys. Any status but TENON_OK skips the case. */
    tenon_status (*join)(void **state, const tenon_plugin_job *job, tenon_plugin_result *result);
    /* Frees a state that is not NULL. */
    void (*release)(void *state);
    /* True if the join starts threads other than OpenMP's. They would inherit the caller's one CPU,
     * so it is not pinned, and its hardware events are not counted. */
    bool own_threads;
} tenon_plugin;

TENON_API const tenon_plugin *tenon_plugin_describe(void);

#endif
