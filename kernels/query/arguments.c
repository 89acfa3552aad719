#include "query/arguments.h"

#include "simd/simd.h"

#include <inttypes.h>

static bool validate_enum(tn_job *job, const char *name, tenon_vocabulary vocabulary, int value) {
    return tenon_name(vocabulary, value) ||
           tn_fail(job, TENON_ERROR_INVALID, "%d is not a valid %s", value, name);
}

static bool validate_maximum(tn_job *job, const char *name, unsigned value, unsigned max_value) {
    return value <= max_value || tn_fail(job, TENON_ERROR_INVALID, "`%s` is %u; the maximum is %u",
                                         name, value, max_value);
}

bool tn_validate_options(tn_job *job, const tenon_join_options *options) {
    /* The job keeps the first failure. */
    validate_enum(job, "join type", TENON_NAMES_JOIN_TYPE, (int)options->type);
    validate_enum(job, "strategy", TENON_NAMES_STRATEGY, (int)options->strategy);
    validate_enum(job, "build side", TENON_NAMES_BUILD_SIDE, (int)options->build_side);
    validate_enum(job, "instruction set", TENON_NAMES_ISA, (int)options->isa);
    validate_enum(job, "skew handling", TENON_NAMES_SKEW_HANDLING, (int)options->skew_handling);
    validate_maximum(job, "salt", options->salt, TENON_MAX_SALT);
    validate_maximum(job, "radix_bits", options->radix_bits, TENON_MAX_RADIX_BITS);
    validate_maximum(job, "radix_passes", options->radix_passes, TENON_MAX_RADIX_PASSES);
    if (!tn_is_job_ok(job)) return false;
    job->simd = tn_get_simd(options->isa);
    if (!job->simd)
        return tn_fail(job, TENON_ERROR_UNSUPPORTED, "this CPU does not have %s",
                       tenon_name(TENON_NAMES_ISA, (int)options->isa));
    job->report->isa = job->simd->isa;
    return true;
}

bool tn_validate_row_count(tn_job *job, tn_side side, uint64_t row_count) {
    return row_count <= TENON_MAX_ROWS ||
           tn_fail(job, TENON_ERROR_INVALID, "the %s side has %" PRIu64 " rows; the maximum is %u",
                   tn_get_side_name(side), row_count, TENON_MAX_ROWS);
}
