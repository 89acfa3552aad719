/* Selects a function table at run time. Compiled for the baseline CPU. */
#include "simd/simd.h"

extern const tn_simd tn_simd_scalar, tn_simd_avx2, tn_simd_avx512, tn_simd_neon;

#ifdef __x86_64__
/* A caller may run before the constructor that detects the CPU, hence __builtin_cpu_init(). */
static bool has_avx2(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
}

#define ON_X86(...) __VA_ARGS__
#else
#define ON_X86(...) nullptr
#endif

#ifdef __aarch64__
#define ON_ARM(...) __VA_ARGS__
#else
#define ON_ARM(...) nullptr
#endif

typedef struct instruction_set {
    const char *name;
    const tn_simd *functions;   /* nullptr on another architecture */
    bool (*is_supported)(void); /* nullptr if every CPU of the architecture supports it */
} instruction_set;

/* In ascending order of preference. ON_X86 initialises both `functions` and `is_supported`. */
static const instruction_set isas[] = {
    [TENON_ISA_SCALAR] = {"scalar", .functions = &tn_simd_scalar},
    [TENON_ISA_AVX2] = {"avx2", .functions = ON_X86(&tn_simd_avx2, has_avx2)},
    [TENON_ISA_AVX512] = {"avx512", .functions = ON_X86(&tn_simd_avx512, has_avx512)},
    [TENON_ISA_NEON] = {"neon", .functions = ON_ARM(&tn_simd_neon)},
};

const char *tn_get_isa_name(tenon_isa isa) {
    return (size_t)isa < TN_COUNT_OF(isas) ? isas[isa].name : nullptr;
}

static const tn_simd *get_functions(const instruction_set *set) {
    return !set->is_supported || set->is_supported() ? set->functions : nullptr;
}

const tn_simd *tn_get_simd(tenon_isa isa) {
    if (isa != TENON_ISA_AUTO) return tn_get_isa_name(isa) ? get_functions(&isas[isa]) : nullptr;
    const instruction_set *best = isas + TN_COUNT_OF(isas) - 1;
    while (!get_functions(best)) best--;
    return best->functions;
}

bool tenon_isa_available(tenon_isa isa) {
    return tn_get_simd(isa) != nullptr;
}
