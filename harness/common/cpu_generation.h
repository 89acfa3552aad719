/* Maps the numbers that identify a CPU to the name of its microarchitecture. */
#pragma once

#include "datasets/support/error.h"

typedef enum tenon_cpu_vendor {
    TENON_CPU_UNKNOWN,
    TENON_CPU_AMD,
    TENON_CPU_INTEL,
    TENON_CPU_ARM, /* any implementer of the architecture */
} tenon_cpu_vendor;

/* On Arm, `family` is the implementer and `model` is the part number. */
typedef struct tenon_cpu_id {
    tenon_cpu_vendor vendor;
    unsigned family, model, stepping;
} tenon_cpu_id;

/* Returns a name such as "Zen 3", or null for an unknown CPU. */
TENON_DATASETS_API const char *tenon_find_cpu_generation(tenon_cpu_id cpu);
