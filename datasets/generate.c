/* Generates a dataset and estimates its memory. For an equi-join it samples key ids, orders them,
 * maps them to key values and computes the expected result. */
#include "datasets/generator/key_sampling.h"
#include "datasets/generator/key_values.h"
#include "datasets/generator/tables.h"
#include "datasets/oracle/oracle.h"

static bool generate_equi(const tenon_workload *workload, tenon_dataset *dataset) {
    tenon_key_ids sides[2], *left = &sides[0], *right = &sides[1];
    const bool ok = tenon_sample_keys(workload, sides) && tenon_order_rows(workload, left, right) &&
                    tenon_build_equi_tables(workload, left, right, dataset) &&
                    tenon_compute_equi_result(left, right, workload->whole_rows, dataset);
    free(left->ids);
    free(right->ids);
    return ok;
}

static bool generate_tables(const tenon_workload *workload, tenon_dataset *dataset) {
    if (workload->shape == TENON_WORKLOAD_EQUI) return generate_equi(workload, dataset);
    if (workload->shape == TENON_WORKLOAD_STAR) return tenon_generate_star(workload, dataset);
    if (tenon_is_h2o_workload(workload->shape)) return tenon_generate_h2o(workload, dataset);
    return tenon_generate_ranges(workload, dataset);
}

bool tenon_dataset_generate(const tenon_workload *workload, tenon_dataset *dataset,
                            tenon_error *error) {
    *dataset = (tenon_dataset){};
    if (!tenon_workload_validate(workload, error)) return false;

    if (generate_tables(workload, dataset)) return true;
    tenon_dataset_free(dataset);
    return tenon_error_set(error, "out of memory: generating this workload takes %.0f MB",
                           (double)tenon_dataset_estimate_memory(workload).peak_bytes / 1e6);
}

static tenon_dataset_memory estimate_equi(const tenon_workload *workload, uint64_t row_count) {
    const uint64_t validity_bytes =
        workload->nulls > 0 || workload->histograms ? row_count / 8 + 2 : 0;
    const uint64_t kept_bytes =
        row_count * tenon_get_max_key_bytes(workload->keys) + validity_bytes;

    /* The ids are live throughout; the other allocations belong to one stage at a time. */
    const uint64_t oracle_bytes =
        2 * sizeof(tenon_row_aggregate) * (tenon_workload_get_id_count(workload) + UINT64_C(1));
    const uint64_t reorder_bytes =
        tenon_max(tenon_estimate_sampling_bytes(workload), tenon_estimate_ordering_bytes(workload));
    return (tenon_dataset_memory){row_count * sizeof(uint32_t) +
                                      tenon_max(reorder_bytes, kept_bytes + oracle_bytes),
                                  kept_bytes};
}

static tenon_dataset_memory estimate_star(const tenon_workload *workload) {
    /* Bytes per row of the key ids, the fingerprints and the oracle's arrays. */
    enum { FACT_SCRATCH = 9, DIMENSION_SCRATCH = 16 };
    const uint64_t key_bytes = tenon_get_max_key_bytes(workload->keys);
    const uint64_t dimension_rows = workload->right_rows + workload->dimension_count;
    const uint64_t kept_bytes = workload->left_rows * workload->dimension_count * key_bytes +
                                dimension_rows * (key_bytes + sizeof(int64_t));
    return (tenon_dataset_memory){kept_bytes + workload->left_rows * FACT_SCRATCH +
                                      dimension_rows * DIMENSION_SCRATCH,
                                  kept_bytes};
}

tenon_dataset_memory tenon_dataset_estimate_memory(const tenon_workload *workload) {
    /* Bytes per row: of the widest table of each kind, and of the oracle's scratch space. */
    enum { RANGE_KEPT = 20, RANGE_SCRATCH = 40, H2O_KEPT = 53, H2O_SCRATCH = 18 };
    const uint64_t row_count = workload->left_rows + tenon_workload_get_right_row_count(workload);
    tenon_dataset_memory memory = {row_count * (RANGE_KEPT + RANGE_SCRATCH),
                                   row_count * RANGE_KEPT};
    if (workload->shape == TENON_WORKLOAD_EQUI) memory = estimate_equi(workload, row_count);
    if (workload->shape == TENON_WORKLOAD_STAR) memory = estimate_star(workload);
    if (tenon_is_h2o_workload(workload->shape))
        memory = (tenon_dataset_memory){row_count * (H2O_KEPT + H2O_SCRATCH), row_count * H2O_KEPT};
    memory.kept_bytes += row_count * workload->payload;
    memory.peak_bytes +=
        row_count * (workload->payload + (workload->whole_rows ? sizeof(uint32_t) : 0));
    return memory;
}

bool tenon_dataset_check_memory(const tenon_workload *workload, tenon_error *error) {
    const double required_bytes = (double)tenon_dataset_estimate_memory(workload).peak_bytes;
    const double available_bytes = (double)tenon_available_memory();
    return required_bytes <= available_bytes ||
           tenon_error_set(error, "generating the tables needs %.1f GB, and %.1f GB is available",
                           required_bytes / 1e9, available_bytes / 1e9);
}

void tenon_dataset_free(tenon_dataset *dataset) {
    tenon_frame_release(dataset->left_table);
    tenon_frame_release(dataset->right_table);
    for (size_t i = 0; i < dataset->dimension_count; i++)
        tenon_frame_release(dataset->dimensions[i].table);
    free(dataset->on);
    *dataset = (tenon_dataset){};
}
