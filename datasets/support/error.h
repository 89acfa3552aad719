/* Error reporting: a failing function frees its allocations, sets a message and returns false. */
#pragma once

#ifdef __cplusplus
#define TENON_DATASETS_API extern "C"
#else
#define TENON_DATASETS_API
#endif

typedef struct tenon_error {
    char message[1024];
} tenon_error;

/* Sets the message and returns false. */
TENON_DATASETS_API bool tenon_error_set(tenon_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool tenon_report_out_of_memory(tenon_error *error, const char *path) {
    return tenon_error_set(error, "out of memory reading %s", path);
}
