/* A workload's defaults, derived sizes and the constraints between its options. */
#include "datasets/workload/workload.h"

#include <inttypes.h>
#include <math.h>

tenon_workload tenon_get_default_workload(void) {
    return (tenon_workload){.left_rows = 4000000,
                            .right_rows = 1000000,
                            .seed = 1,
                            .duplicates = 1,
                            .hit_rate = 1,
                            .keys = TENON_KEYS_SPARSE64,
                            .dimension_count = 4,
                            .dimension_sizes = "1000:100:10:1",
                            .selectivities = "0.5"};
}

const tenon_histogram *tenon_get_left_histogram(const tenon_workload *workload) {
    const tenon_histograms *histograms = workload->histograms;
    return histograms && histograms->left.counts ? &histograms->left : nullptr;
}

const tenon_histogram *tenon_get_right_histogram(const tenon_workload *workload) {
    const tenon_histograms *histograms = workload->histograms;
    return histograms && histograms->right.counts ? &histograms->right : nullptr;
}

uint32_t tenon_count_non_null_right_rows(const tenon_workload *workload) {
    return (uint32_t)llround((double)workload->right_rows * (1 - workload->nulls));
}

uint32_t tenon_workload_get_domain_size(const tenon_workload *workload) {
    if (tenon_get_right_histogram(workload))
        return workload->histograms->key_count ? workload->histograms->key_count : 1;
    const uint32_t row_count = tenon_count_non_null_right_rows(workload);
    return row_count == 0 ? 1 : (uint32_t)((row_count - 1) / workload->duplicates + 1);
}

uint32_t tenon_workload_get_id_count(const tenon_workload *workload) {
    const uint64_t id_count =
        (uint64_t)tenon_workload_get_domain_size(workload) * (workload->hit_rate < 1 ? 2 : 1);
    if (workload->histograms && workload->histograms->key_count > id_count)
        return workload->histograms->key_count;
    return id_count < UINT32_MAX ? (uint32_t)id_count : UINT32_MAX;
}

size_t tenon_get_h2o_level_count(const tenon_workload *workload) {
    if (workload->shape == TENON_WORKLOAD_H2O_Q1) return 1;
    return workload->shape == TENON_WORKLOAD_H2O_Q5 ? 3 : 2;
}

uint32_t tenon_get_h2o_key_count(const tenon_workload *workload, size_t level) {
    static const uint64_t rows_per_key[] = {1'000'000, 1000, 1};
    const uint64_t key_count = workload->left_rows / rows_per_key[level];
    return key_count > 0 ? (uint32_t)key_count : 1;
}

uint64_t tenon_workload_get_right_row_count(const tenon_workload *workload) {
    if (!tenon_is_h2o_workload(workload->shape)) return workload->right_rows;
    return tenon_get_h2o_key_count(workload, tenon_get_h2o_level_count(workload) - 1);
}

/* Rounds up, but ignores the rounding error of a product such as 0.07 * 100. */
static uint64_t scale_row_count(uint64_t row_count, double share) {
    return (uint64_t)ceil((double)row_count * share * (1 - 1e-12));
}

static double sum_dimension_sizes(const tenon_workload *workload) {
    tenon_number_list sizes;
    tenon_parse_number_list(workload->dimension_sizes, &sizes);
    double sum = 0;
    for (size_t i = 0; i < workload->dimension_count; i++) sum += sizes.values[i];
    return sum;
}

uint64_t tenon_get_dimension_row_count(const tenon_workload *workload, size_t index) {
    tenon_number_list sizes;
    tenon_parse_number_list(workload->dimension_sizes, &sizes);
    return scale_row_count(workload->right_rows,
                           sizes.values[index] / sum_dimension_sizes(workload));
}

tenon_number_list tenon_get_selectivities(const tenon_workload *workload) {
    tenon_number_list selectivities;
    tenon_parse_number_list(workload->selectivities, &selectivities);
    return selectivities;
}

uint64_t tenon_count_selected_rows(const tenon_workload *workload, size_t index) {
    return scale_row_count(tenon_get_dimension_row_count(workload, index),
                           tenon_get_selectivities(workload).values[index]);
}

bool tenon_workload_load_histograms(tenon_workload *workload, tenon_histograms *histograms,
                                    tenon_error *error) {
    *histograms = (tenon_histograms){};
    if (!workload->left_histogram && !workload->right_histogram) return true;
    workload->histograms = histograms;
    return tenon_histograms_load(workload->left_histogram, workload->right_histogram, nullptr,
                                 histograms, error);
}

/* Rejects an option that another option would override. */
static bool check_conflicts(const tenon_workload *workload, tenon_error *error) {
    const bool left = tenon_get_left_histogram(workload);
    const bool right = tenon_get_right_histogram(workload);
    const bool has_fixed_references = workload->references != TENON_REFERENCES_RANDOM;
    const struct {
        bool is_violated;
        const char *option, *other;
    } conflicts[] = {
        {has_fixed_references && workload->skew > 0, "--skew", "--references"},
        {workload->hot_rows == TENON_HOT_UNSAMPLED && workload->order != TENON_ORDER_SHUFFLED,
         "--hot-rows", "--order"},
        {tenon_is_h2o_workload(workload->shape) && workload->payload > 0, "--payload",
         "this --workload"},
        {left && workload->skew > 0, "--skew", "--left-histogram"},
        {left && workload->hot_share > 0, "--hot-share", "--left-histogram"},
        {left && workload->hit_rate < 1, "--hit-rate", "--left-histogram"},
        {left && has_fixed_references, "--references", "--left-histogram"},
        {right && workload->right_skew > 0, "--right-skew", "--right-histogram"},
        {right && workload->right_hot_share > 0, "--right-hot-share", "--right-histogram"},
        {right && workload->duplicates > 1, "--duplicates", "--right-histogram"},
        {left && right && workload->nulls > 0, "--nulls", "a histogram for each side"},
    };
    for (size_t i = 0; i < sizeof conflicts / sizeof *conflicts; i++)
        if (conflicts[i].is_violated)
            return tenon_error_set(error, "%s cannot be used with %s, which overrides it",
                                   conflicts[i].option, conflicts[i].other);
    return true;
}

static bool check_domain(const tenon_workload *workload, tenon_error *error) {
    const uint64_t domain_size = tenon_workload_get_domain_size(workload);
    const bool has_hot_keys = workload->hot_share > 0 || workload->right_hot_share > 0;
    if (has_hot_keys && (workload->hot_keys == 0 || workload->hot_keys > domain_size))
        return tenon_error_set(error,
                               "--hot-keys is %" PRIu64
                               "; with %s it must be from 1 to the right side's %" PRIu64 " keys",
                               workload->hot_keys,
                               workload->hot_share > 0 ? "--hot-share" : "--right-hot-share",
                               domain_size);
    if (workload->references == TENON_REFERENCES_LINEITEM &&
        (workload->left_rows < domain_size ||
         workload->left_rows > TENON_MAX_LINEITEMS * domain_size))
        return tenon_error_set(
            error,
            "--left-rows is %" PRIu64
            "; with --references lineitem it must be 1 to %d times the right side's %" PRIu64
            " keys",
            workload->left_rows, TENON_MAX_LINEITEMS, domain_size);
    if (workload->keys == TENON_KEYS_TPCH32 && tenon_workload_get_id_count(workload) >= 1U << 29)
        return tenon_error_set(error, "--keys tpch32 supports fewer than 2^29 keys; use tpch64");
    return true;
}

static bool check_star(const tenon_workload *workload, tenon_error *error) {
    if (workload->shape != TENON_WORKLOAD_STAR) return true;
    if (!isnormal(sum_dimension_sizes(workload)))
        return tenon_error_set(error,
                               "--dimension-sizes is %.200s; the sum over the %" PRIu64
                               " dimensions must be above 0 and finite",
                               workload->dimension_sizes, workload->dimension_count);
    if (workload->whole_rows && workload->payload == 0)
        return tenon_error_set(
            error,
            "--payload is 0, so the result of --workload star has no columns; use --output count");
    return true;
}

bool tenon_workload_check_consistency(const tenon_workload *workload, tenon_error *error) {
    if (workload->payload % 8)
        return tenon_error_set(error, "--payload is %" PRIu64 "; it must be a multiple of 8",
                               workload->payload);
    /* The largest key is 1.1 times the row count, and must fit in 31 bits. */
    if (tenon_is_h2o_workload(workload->shape) && workload->left_rows > 1900000000)
        return tenon_error_set(error, "--left-rows must be at most 1.9G for this --workload");
    return check_conflicts(workload, error) && check_domain(workload, error) &&
           check_star(workload, error);
}
