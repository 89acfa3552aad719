/* The statistics of tenon-bench and tenon-report. docs/statistics.md gives the reasons. */
#pragma once

#include "datasets/support/error.h"

#include <stddef.h>

/* Two times whose ratio is within 1 + TENON_MARGIN, either way, are equivalent. */
static constexpr double TENON_MARGIN = 0.05;

/* Samples and pairs are sorted on the stack. */
static constexpr size_t TENON_MAX_SAMPLES = 100'000;
static constexpr size_t TENON_MAX_PAIRS = 20'000;

/* Positive times, in the order of their rounds. */
typedef struct tenon_samples {
    const double *seconds;
    size_t count;
} tenon_samples;

/* A value and its 95% confidence interval, which is [0, infinity] for a single sample. */
typedef struct tenon_estimate {
    double value, lower, upper;
} tenon_estimate;

typedef enum tenon_outcome {
    TENON_OUTCOME_INCONCLUSIVE,
    TENON_OUTCOME_EQUIVALENT,
    TENON_OUTCOME_FASTER,
    TENON_OUTCOME_SLOWER,
} tenon_outcome;

TENON_DATASETS_API const char *tenon_get_outcome_name(tenon_outcome outcome);

typedef struct tenon_verdict {
    tenon_estimate speedup; /* the reference's time over the candidate's */
    tenon_outcome outcome;  /* of the candidate */
    char description[96];   /* such as "2.05x faster (1.98 to 2.11)" */
} tenon_verdict;

TENON_DATASETS_API tenon_estimate tenon_estimate_median(tenon_samples samples);

/* Compares two cases of one run by the rounds that both have. */
TENON_DATASETS_API tenon_verdict tenon_compare_rounds(tenon_samples candidate,
                                                      tenon_samples reference);

/* One case, measured in two runs. */
typedef struct tenon_run_pair {
    tenon_samples candidate, reference;
    size_t series;   /* the strategy's index, below the series count */
    size_t workload; /* equal for cases whose rounds were interleaved */
    bool is_same_machine;
    double calibration_speedup; /* of the calibration workload; 0 if it was not measured */
    double lost_share;          /* of the CPU time, to other processes and to the hypervisor */
} tenon_run_pair;

/* Writes a verdict for each pair, followed by one for each series. Their intervals hold together
 * with 95% confidence. A change within `margin` is never faster or slower. There are at most
 * TENON_MAX_PAIRS pairs. */
TENON_DATASETS_API void tenon_compare_runs(const tenon_run_pair *pairs, size_t pair_count,
                                           size_t series_count, double margin,
                                           tenon_verdict *verdicts);

/* Whether other processes or virtual machines took enough CPU time to change the results. */
TENON_DATASETS_API bool tenon_is_machine_busy(double background_load, double steal_share,
                                              double core_count);
