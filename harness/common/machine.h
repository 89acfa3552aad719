/* The machine description that tenon-bench and tenon-peers write to their result files. */
#pragma once

#include "harness/common/cpu_generation.h"

#include <stddef.h>
#include <stdint.h>

enum { TENON_MAX_CPUS = 8192, TENON_CPU_NAME_BYTES = 128, TENON_LABEL_BYTES = 224 };

/* A string that Linux does not report is empty. */
typedef struct tenon_machine_description {
    char label[TENON_LABEL_BYTES]; /* see tenon_format_machine_label(); never the host name */
    char cpu[TENON_CPU_NAME_BYTES], architecture[72], governor[32], huge_pages[32];
    unsigned cpu_count, core_count; /* only those that tenon_list_allowed_cpus() returns */
    uint64_t memory_bytes;
    tenon_cpu_id cpu_id;
} tenon_machine_description;

TENON_DATASETS_API tenon_machine_description tenon_describe_machine(void);

/* Writes up to `capacity` CPUs of the calling thread's affinity mask and of OpenMP's places, and
 * returns their count. The first CPU of each physical core precedes all SMT siblings. */
TENON_DATASETS_API size_t tenon_list_allowed_cpus(unsigned *cpus, size_t capacity);

/* Reads the model name, without trademarks and clock rate, from a file like /proc/cpuinfo. For Arm,
 * which has no model name, it uses the part number. */
TENON_DATASETS_API void tenon_read_cpu_name(const char *path, char name[TENON_CPU_NAME_BYTES]);

/* Identifies the first CPU in a file like /proc/cpuinfo. */
TENON_DATASETS_API tenon_cpu_id tenon_read_cpu_id(const char *path);

/* Sets `label` from the other fields, as in "AMD EPYC (Zen 3, 4 cores, 8 threads)". */
TENON_DATASETS_API void tenon_format_machine_label(tenon_machine_description *machine);
