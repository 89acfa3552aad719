/* Times are compared as logarithms, so that noise and effects are both relative. */
#include "harness/common/statistics.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr double ERROR_RATE = 0.05;
/* With fewer samples, not even their range covers the median with 95% confidence. */
constexpr size_t MIN_SIGN_TEST_SAMPLES = 6;
/* The standard deviation of a case's log change between runs that is assumed, with the weight of
 * PRIOR_FREEDOM observations, before the other cases show the actual one. */
constexpr double PRIOR_DEVIATION = 0.04;
constexpr double PRIOR_FREEDOM = 4;
/* More scatter than this is taken for real differences between the cases. */
constexpr double MAX_DEVIATION = 0.1;
/* Changes have heavy tails, so a single case gets this multiple of its standard deviations. */
constexpr double TAIL_FACTOR = 1.6;
/* The standard deviation of the drift that remains in all cases of a run. */
constexpr double CALIBRATED_DRIFT = 0.02;
constexpr double UNCALIBRATED_DRIFT = 0.04;

/* A mean of logarithms, with the variance of that mean and its degrees of freedom. */
typedef struct location {
    double mean, variance, freedom;
} location;

/* Returns P(|T| < t) under Student's t distribution, by Simpson's rule after substituting
 * t = sqrt(freedom) * tan(angle). */
static double get_t_coverage(double t, double freedom) {
    constexpr int step_count = 256;
    const double step = atan(t / sqrt(freedom)) / step_count;
    double sum = 0;
    for (int i = 0; i <= step_count; i++)
        sum += (i % step_count == 0 ? 1 : 2 + 2 * (i % 2)) * pow(cos(i * step), freedom - 1);
    return sum * step / 3 * M_2_SQRTPI * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2));
}

/* Inverts get_t_coverage() by bisection. */
static double get_t_quantile(double error_rate, double freedom) {
    double lower = 1, upper = 1e4;
    while (upper > 1.0001 * lower) {
        const double middle = sqrt(lower * upper);
        *(get_t_coverage(middle, freedom) < 1 - error_rate ? &lower : &upper) = middle;
    }
    return upper;
}

static tenon_estimate make_estimate(location logarithm, double error_rate) {
    if (logarithm.freedom < 1) return (tenon_estimate){exp(logarithm.mean), 0, INFINITY};
    const double radius = get_t_quantile(error_rate, logarithm.freedom) * sqrt(logarithm.variance);
    return (tenon_estimate){exp(logarithm.mean), exp(logarithm.mean - radius),
                            exp(logarithm.mean + radius)};
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns the 20% trimmed mean, with the variance that Tukey and McLaughlin derive from the
 * winsorised values. One preempted join in five thus changes neither. Sorts `values`. */
static location compute_trimmed_mean(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    const size_t trimmed_count = count / 5;
    const double kept_count = (double)(count - 2 * trimmed_count);
    const double min = values[trimmed_count], max = values[count - 1 - trimmed_count];
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) sum += fmin(fmax(values[i], min), max);
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(values[i], min), max) - sum / (double)count, 2);
    return (location){(sum - (double)trimmed_count * (min + max)) / kept_count,
                      squares / (kept_count * fmax(kept_count - 1, 1)), kept_count - 1};
}

/* Locates the logarithms of `samples`, each divided by its element of `divisors` if there are any.
 */
static location locate_logarithms(tenon_samples samples, const double *divisors) {
    assert(samples.count > 0 && samples.count <= TENON_MAX_SAMPLES);
    double logarithms[samples.count];
    for (size_t i = 0; i < samples.count; i++)
        logarithms[i] = log(samples.seconds[i] / (divisors ? divisors[i] : 1));
    return compute_trimmed_mean(logarithms, samples.count);
}

/* Returns how many samples the sign test's interval excludes at each end. */
static size_t count_excluded_samples(size_t count) {
    const double n = (double)count;
    double tail = 0;
    for (size_t excluded = 0;; excluded++) {
        const double k = (double)excluded;
        tail += exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
        if (2 * tail > ERROR_RATE) return excluded - 1;
    }
}

tenon_estimate tenon_estimate_median(tenon_samples samples) {
    const size_t count = samples.count;
    assert(count > 0 && count <= TENON_MAX_SAMPLES);
    double sorted[count];
    qsort(memcpy(sorted, samples.seconds, sizeof sorted), count, sizeof *sorted, compare_doubles);
    const double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    if (count >= MIN_SIGN_TEST_SAMPLES) {
        const size_t excluded = count_excluded_samples(count);
        return (tenon_estimate){median, sorted[excluded], sorted[count - 1 - excluded]};
    }
    const tenon_estimate mean = make_estimate(locate_logarithms(samples, nullptr), ERROR_RATE);
    return (tenon_estimate){median, fmin(mean.lower, median), fmax(mean.upper, median)};
}

const char *tenon_get_outcome_name(tenon_outcome outcome) {
    return (const char *[]){"inconclusive", "equivalent", "faster", "slower"}[outcome];
}

static void describe_verdict(tenon_verdict *verdict, double margin) {
    tenon_estimate ratio = verdict->speedup;
    const bool is_slower = ratio.value < 1;
    if (is_slower) ratio = (tenon_estimate){1 / ratio.value, 1 / ratio.upper, 1 / ratio.lower};
    char prefix[32] = "", interval[40] = "one sample";
    if (verdict->outcome == TENON_OUTCOME_INCONCLUSIVE) (void)strcpy(prefix, "inconclusive: ");
    if (verdict->outcome == TENON_OUTCOME_EQUIVALENT)
        (void)snprintf(prefix, sizeof prefix, "equivalent within %.3g%%: ", 100 * margin);
    if (isfinite(ratio.upper))
        (void)snprintf(interval, sizeof interval, "%.2f to %.2f", ratio.lower, ratio.upper);
    (void)snprintf(verdict->description, sizeof verdict->description, "%s%.2fx %s (%s)", prefix,
                   ratio.value, is_slower ? "slower" : "faster", interval);
}

/* A difference needs an interval that excludes 1, and a ratio above `min_ratio`. */
static tenon_verdict make_verdict(tenon_estimate speedup, double margin, double min_ratio) {
    tenon_verdict verdict = {.speedup = speedup};
    if (speedup.lower >= 1 / (1 + margin) && speedup.upper <= 1 + margin)
        verdict.outcome = TENON_OUTCOME_EQUIVALENT;
    else if (speedup.lower > 1 && speedup.value > min_ratio)
        verdict.outcome = TENON_OUTCOME_FASTER;
    else if (speedup.upper < 1 && speedup.value < 1 / min_ratio)
        verdict.outcome = TENON_OUTCOME_SLOWER;
    describe_verdict(&verdict, margin);
    return verdict;
}

tenon_verdict tenon_compare_rounds(tenon_samples candidate, tenon_samples reference) {
    if (candidate.count < reference.count) reference.count = candidate.count;
    const location logarithm = locate_logarithms(reference, candidate.seconds);
    return make_verdict(make_estimate(logarithm, ERROR_RATE), TENON_MARGIN, 1);
}

typedef struct run_comparison {
    const tenon_run_pair *pairs;
    size_t pair_count, series_count;
    double margin;
    const location *changes; /* by pair: the log speedup, as measured */
} run_comparison;

/* Removes the part of the change that the machine explains: what the calibration workload shares,
 * and the CPU time that was lost. This can remove a change, but never creates one. */
static double discount_drift(const run_comparison *self, size_t index) {
    const tenon_run_pair *pair = &self->pairs[index];
    const double change = self->changes[index].mean;
    if (!pair->is_same_machine || pair->calibration_speedup == 0) return change;
    const double drift = fmax(0, copysign(1, change) * log(pair->calibration_speedup));
    return copysign(fmax(0, fabs(change) - drift - pair->lost_share), change);
}

/* The other strategies of the workload and the calibration ran in the same seconds, so their median
 * change is a control. Returns the pair's change relative to it; 0 if there is none. */
static double subtract_control(const run_comparison *self, size_t index) {
    const tenon_run_pair *pair = &self->pairs[index];
    double controls[self->pair_count];
    size_t count = 0;
    for (size_t i = 0; i < self->pair_count; i++)
        if (self->pairs[i].workload == pair->workload && self->pairs[i].series != pair->series)
            controls[count++] = self->changes[i].mean;
    if (count == 0 || !pair->is_same_machine) return 0;
    if (pair->calibration_speedup > 0) controls[count++] = log(pair->calibration_speedup);
    qsort(controls, count, sizeof *controls, compare_doubles);
    return self->changes[index].mean - (controls[(count - 1) / 2] + controls[count / 2]) / 2;
}

static double get_measured_change(const run_comparison *self, size_t index) {
    return self->changes[index].mean;
}

typedef double change_function(const run_comparison *self, size_t index);

/* Returns the mean change of one series, with the variance of a single case. */
static location locate_series(const run_comparison *self, change_function *get_change,
                              size_t series, double *member_count) {
    double changes[self->pair_count];
    size_t count = 0;
    for (size_t i = 0; i < self->pair_count; i++)
        if (self->pairs[i].series == series) changes[count++] = get_change(self, i);
    assert(count > 0);
    location result = compute_trimmed_mean(changes, count);
    result.variance *= *member_count = (double)count;
    return result;
}

/* A case's time varies more between runs than its samples show, because memory layout, hash seeds
 * and neighbours change. The scatter of the cases around their series' change measures that. */
static location estimate_noise(const run_comparison *self, change_function *get_change) {
    location noise = {.variance = PRIOR_FREEDOM * pow(PRIOR_DEVIATION, 2),
                      .freedom = PRIOR_FREEDOM};
    double member_count;
    for (size_t series = 0; series < self->series_count; series++) {
        const location change = locate_series(self, get_change, series, &member_count);
        noise.variance += change.freedom * change.variance;
        noise.freedom += change.freedom;
    }
    noise.variance = fmin(noise.variance / noise.freedom, pow(MAX_DEVIATION, 2));
    return noise;
}

/* Bonferroni's correction, with half of the error rate for the cases and half for the series. */
static tenon_verdict judge_change(const run_comparison *self, location change, size_t test_count) {
    return make_verdict(make_estimate(change, ERROR_RATE / 2 / (double)test_count), self->margin,
                        1 + self->margin);
}

/* Noisy samples widen the interval even if the cases happen to agree. */
static tenon_verdict judge_series(const run_comparison *self, change_function *get_change,
                                  size_t series, location noise, double drift_variance) {
    double member_count, sampling_variance = 0;
    noise.mean = locate_series(self, get_change, series, &member_count).mean;
    for (size_t i = 0; i < self->pair_count; i++)
        if (self->pairs[i].series == series)
            sampling_variance += self->changes[i].variance / member_count;
    noise.variance = fmax(noise.variance, sampling_variance) / member_count + drift_variance;
    return judge_change(self, noise, self->series_count);
}

void tenon_compare_runs(const tenon_run_pair *pairs, size_t pair_count, size_t series_count,
                        double margin, tenon_verdict *verdicts) {
    assert(pair_count > 0 && pair_count <= TENON_MAX_PAIRS);
    location changes[pair_count];
    double drift_variance = pow(CALIBRATED_DRIFT, 2), member_count;
    for (size_t i = 0; i < pair_count; i++) {
        const location candidate = locate_logarithms(pairs[i].candidate, nullptr);
        const location reference = locate_logarithms(pairs[i].reference, nullptr);
        changes[i] =
            (location){reference.mean - candidate.mean, candidate.variance + reference.variance,
                       fmin(candidate.freedom, reference.freedom)};
        if (pairs[i].calibration_speedup == 0) drift_variance = pow(UNCALIBRATED_DRIFT, 2);
    }
    const run_comparison self = {pairs, pair_count, series_count, margin, changes};
    const location noise = estimate_noise(&self, get_measured_change);
    for (size_t i = 0; i < pair_count; i++) {
        const double variance = pow(TAIL_FACTOR, 2) * (changes[i].variance + noise.variance);
        const location change = {discount_drift(&self, i), variance + drift_variance,
                                 changes[i].freedom > 0 ? noise.freedom : 0};
        *verdicts++ = judge_change(&self, change, pair_count);
    }
    /* The control finds a small change of one series, but not one that all share. It counts only if
     * the series' own times moved the same way. */
    const location control_noise = estimate_noise(&self, subtract_control);
    for (size_t series = 0; series < series_count; series++) {
        const double measured =
            locate_series(&self, get_measured_change, series, &member_count).mean;
        const tenon_verdict controlled =
            judge_series(&self, subtract_control, series, control_noise, 0);
        const bool is_confirmed =
            fabs(measured) > log1p(margin) / 2 &&
            controlled.outcome == (measured > 0 ? TENON_OUTCOME_FASTER : TENON_OUTCOME_SLOWER);
        *verdicts++ = is_confirmed
                          ? controlled
                          : judge_series(&self, discount_drift, series, noise, drift_variance);
    }
}

bool tenon_is_machine_busy(double background_load, double steal_share, double core_count) {
    return background_load > 0.1 * core_count || steal_share > 0.03;
}
