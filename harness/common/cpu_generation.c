#include "harness/common/cpu_generation.h"

#include <stddef.h>

typedef struct generation {
    tenon_cpu_vendor vendor;
    unsigned family, first_model, last_model, first_stepping;
    const char *name;
} generation;

/* The first match wins. */
static const generation generations[] = {
    {TENON_CPU_AMD, 0x17, 0x00, 0x2f, 0, "Zen"},
    {TENON_CPU_AMD, 0x17, 0x50, 0x5f, 0, "Zen"},
    {TENON_CPU_AMD, 0x17, 0x30, 0xaf, 0, "Zen 2"},
    {TENON_CPU_AMD, 0x19, 0x00, 0x0f, 0, "Zen 3"},
    {TENON_CPU_AMD, 0x19, 0x20, 0x5f, 0, "Zen 3"},
    {TENON_CPU_AMD, 0x19, 0x10, 0xaf, 0, "Zen 4"},
    {TENON_CPU_AMD, 0x1a, 0x50, 0x5f, 0, "Zen 6"},
    {TENON_CPU_AMD, 0x1a, 0x00, 0x7f, 0, "Zen 5"},
    {TENON_CPU_AMD, 0x1a, 0xd0, 0xd7, 0, "Zen 5"},
    {TENON_CPU_AMD, 0x1a, 0x80, 0xef, 0, "Zen 6"},
    {TENON_CPU_INTEL, 6, 0x2d, 0x2d, 0, "Sandy Bridge"},
    {TENON_CPU_INTEL, 6, 0x3e, 0x3e, 0, "Ivy Bridge"},
    {TENON_CPU_INTEL, 6, 0x3c, 0x3c, 0, "Haswell"},
    {TENON_CPU_INTEL, 6, 0x3f, 0x3f, 0, "Haswell"},
    {TENON_CPU_INTEL, 6, 0x4f, 0x4f, 0, "Broadwell"},
    {TENON_CPU_INTEL, 6, 0x56, 0x56, 0, "Broadwell"},
    {TENON_CPU_INTEL, 6, 0x55, 0x55, 10, "Cooper Lake"},
    {TENON_CPU_INTEL, 6, 0x55, 0x55, 5, "Cascade Lake"},
    {TENON_CPU_INTEL, 6, 0x55, 0x55, 0, "Skylake"},
    {TENON_CPU_INTEL, 6, 0x5e, 0x5e, 0, "Skylake"},
    {TENON_CPU_INTEL, 6, 0x6a, 0x6a, 0, "Ice Lake"},
    {TENON_CPU_INTEL, 6, 0x6c, 0x6c, 0, "Ice Lake"},
    {TENON_CPU_INTEL, 6, 0x8c, 0x8c, 0, "Tiger Lake"},
    {TENON_CPU_INTEL, 6, 0x8f, 0x8f, 0, "Sapphire Rapids"},
    {TENON_CPU_INTEL, 6, 0x97, 0x97, 0, "Alder Lake"},
    {TENON_CPU_INTEL, 6, 0x9a, 0x9a, 0, "Alder Lake"},
    {TENON_CPU_INTEL, 6, 0xaa, 0xaa, 0, "Meteor Lake"},
    {TENON_CPU_INTEL, 6, 0xad, 0xad, 0, "Granite Rapids"},
    {TENON_CPU_INTEL, 6, 0xae, 0xae, 0, "Granite Rapids"},
    {TENON_CPU_INTEL, 6, 0xaf, 0xaf, 0, "Sierra Forest"},
    {TENON_CPU_INTEL, 6, 0xb7, 0xb7, 0, "Raptor Lake"},
    {TENON_CPU_INTEL, 6, 0xba, 0xba, 0, "Raptor Lake"},
    {TENON_CPU_INTEL, 6, 0xbd, 0xbd, 0, "Lunar Lake"},
    {TENON_CPU_INTEL, 6, 0xc6, 0xc6, 0, "Arrow Lake"},
    {TENON_CPU_INTEL, 6, 0xcf, 0xcf, 0, "Emerald Rapids"},
    {TENON_CPU_INTEL, 6, 0xdd, 0xdd, 0, "Clearwater Forest"},
    {TENON_CPU_ARM, 0x41, 0xd08, 0xd08, 0, "Cortex-A72"},
    {TENON_CPU_ARM, 0x41, 0xd0b, 0xd0b, 0, "Cortex-A76"},
    {TENON_CPU_ARM, 0x41, 0xd0c, 0xd0c, 0, "Neoverse N1"},
    {TENON_CPU_ARM, 0x41, 0xd49, 0xd49, 0, "Neoverse N2"},
    {TENON_CPU_ARM, 0x41, 0xd8e, 0xd8e, 0, "Neoverse N3"},
    {TENON_CPU_ARM, 0x41, 0xd40, 0xd40, 0, "Neoverse V1"},
    {TENON_CPU_ARM, 0x41, 0xd4f, 0xd4f, 0, "Neoverse V2"},
    {TENON_CPU_ARM, 0x41, 0xd84, 0xd84, 0, "Neoverse V3"},
    {TENON_CPU_ARM, 0x46, 0x001, 0x001, 0, "A64FX"},
    {TENON_CPU_ARM, 0x48, 0xd01, 0xd01, 0, "TaiShan V110"},
    {TENON_CPU_ARM, 0x6d, 0xd49, 0xd49, 0, "Neoverse N2"},
    {TENON_CPU_ARM, 0xc0, 0xac3, 0xac3, 0, "AmpereOne"},
    {TENON_CPU_ARM, 0xc0, 0xac4, 0xac4, 0, "AmpereOne"},
};

const char *tenon_find_cpu_generation(tenon_cpu_id cpu) {
    for (size_t i = 0; i < sizeof generations / sizeof *generations; i++) {
        const generation *entry = &generations[i];
        if (cpu.vendor == entry->vendor && cpu.family == entry->family &&
            cpu.model >= entry->first_model && cpu.model <= entry->last_model &&
            cpu.stepping >= entry->first_stepping)
            return entry->name;
    }
    return nullptr;
}
