/* The checksum is bilinear (see digest.h), so the digest of a cross product is the product of two
 * row aggregates. Every join's digest is a sum of such products. */
#include "datasets/oracle/oracle.h"

#include "datasets/oracle/fingerprint.h"
#include "datasets/support/team.h"

/* The sums from which the digest of every join type follows. */
typedef struct match_summary {
    tenon_digest pairs;
    tenon_row_aggregate all[2], matched[2]; /* index 0 is the left side */
} match_summary;

/* Returns the digest of all pairs of the two row sets. */
static tenon_digest digest_cross_product(tenon_row_aggregate left, tenon_row_aggregate right) {
    return (tenon_digest){(uint64_t)tenon_get_row_count(left) * tenon_get_row_count(right),
                          tenon_get_weight_sum(left) * tenon_get_weight_sum(right)};
}

static match_summary match_all(tenon_row_aggregate left, tenon_row_aggregate right) {
    return (match_summary){
        digest_cross_product(left, right), {left, right}, {right ? left : 0, left ? right : 0}};
}

/* Leaves `all` unset. */
static match_summary match_equal(const tenon_row_aggregate *left, const tenon_row_aggregate *right,
                                 uint32_t null_id) {
    uint64_t row_count = 0;
    uint32_t checksum = 0;
    tenon_row_aggregate matched_left = 0, matched_right = 0;
#pragma omp parallel for num_threads(tenon_reserve_team())                                         \
    reduction(+ : row_count, checksum, matched_left, matched_right)
    for (size_t id = 0; id < null_id; id++) {
        const match_summary key = match_all(left[id], right[id]);
        row_count += key.pairs.rows;
        checksum += key.pairs.checksum;
        matched_left += key.matched[0];
        matched_right += key.matched[1];
    }
    return (match_summary){{row_count, checksum}, .matched = {matched_left, matched_right}};
}

static void apply_join_types(match_summary result, tenon_digest *expected) {
    const tenon_row_aggregate null_left = tenon_aggregate_label(TENON_SIDE_LEFT, TENON_NO_ROW);
    const tenon_row_aggregate null_right = tenon_aggregate_label(TENON_SIDE_RIGHT, TENON_NO_ROW);
    const tenon_digest unmatched_left =
        digest_cross_product(result.all[0] - result.matched[0], null_right);
    const tenon_digest unmatched_right =
        digest_cross_product(null_left, result.all[1] - result.matched[1]);

    expected[TENON_JOIN_INNER] = expected[TENON_JOIN_CROSS] = result.pairs;
    expected[TENON_JOIN_LEFT] = tenon_digest_add(result.pairs, unmatched_left);
    expected[TENON_JOIN_RIGHT] = tenon_digest_add(result.pairs, unmatched_right);
    expected[TENON_JOIN_FULL] = tenon_digest_add(expected[TENON_JOIN_LEFT], unmatched_right);
    expected[TENON_JOIN_LEFT_SEMI] = digest_cross_product(result.matched[0], null_right);
    expected[TENON_JOIN_LEFT_ANTI] = unmatched_left;
}

/* Sets a side's statistics, and returns the aggregate of all its rows. */
static tenon_row_aggregate compute_statistics(const tenon_row_aggregate *aggregates,
                                              uint32_t null_id, tenon_key_statistics *statistics) {
    tenon_row_aggregate all = aggregates[null_id];
    uint64_t distinct_count = 0;
    uint32_t max_row_count = 0;
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(+ : all, distinct_count)      \
    reduction(max : max_row_count)
    for (size_t id = 0; id < null_id; id++) {
        const uint32_t row_count = tenon_get_row_count(aggregates[id]);
        all += aggregates[id];
        distinct_count += row_count > 0;
        max_row_count = row_count > max_row_count ? row_count : max_row_count;
    }
    statistics->distinct_keys = distinct_count;
    statistics->null_rows = tenon_get_row_count(aggregates[null_id]);
    statistics->top_key_share =
        max_row_count ? (double)max_row_count / tenon_get_row_count(all) : 0;
    return all;
}

static void set_expected_results(match_summary result, tenon_dataset *dataset) {
    apply_join_types(result, dataset->expected);
    apply_join_types(match_all(result.all[0], result.all[1]), dataset->expected_unconditional);
}

/* The caller frees the fingerprints, also after a failure. */
static bool label_rows(const tenon_dataset *dataset, bool whole_rows, tenon_oracle_side sides[2]) {
    sides[0] = (tenon_oracle_side){dataset->left_table, .labels.side = TENON_SIDE_LEFT};
    sides[1] = (tenon_oracle_side){dataset->right_table, .labels.side = TENON_SIDE_RIGHT};
    if (!whole_rows) return true;
    sides[0].labels.fingerprints = tenon_fingerprint_rows(dataset->left_table, 0, 0);
    sides[1].labels.fingerprints =
        tenon_fingerprint_rows(dataset->right_table, dataset->first_omitted, dataset->omitted);
    return sides[0].labels.fingerprints && sides[1].labels.fingerprints;
}

static void free_sides(const tenon_oracle_side sides[2]) {
    for (int side = 0; side < 2; side++) {
        free(sides[side].row_matches);
        free(sides[side].labels.fingerprints);
    }
}

bool tenon_compute_equi_result(const tenon_key_ids *left_ids, const tenon_key_ids *right_ids,
                               bool whole_rows, tenon_dataset *dataset) {
    tenon_oracle_side sides[2];
    bool ok = label_rows(dataset, whole_rows, sides);
    tenon_row_aggregate *left = ok ? tenon_aggregate_by_id(left_ids, sides[0].labels) : nullptr;
    tenon_row_aggregate *right = ok ? tenon_aggregate_by_id(right_ids, sides[1].labels) : nullptr;
    ok = left && right;
    if (ok) {
        match_summary result = match_equal(left, right, left_ids->null_id);
        result.all[0] = compute_statistics(left, left_ids->null_id, &dataset->left_statistics);
        result.all[1] = compute_statistics(right, right_ids->null_id, &dataset->right_statistics);
        set_expected_results(result, dataset);
    }
    free(left);
    free(right);
    free_sides(sides);
    return dataset->has_expected_result = dataset->has_statistics = ok;
}

/* Summarizes the matches of one side's rows: those in `sample`, or all if it is null. */
static match_summary sum_row_matches(const tenon_oracle_side sides[2], int side,
                                     const tenon_row_sample *sample) {
    const tenon_oracle_side *input = &sides[side];
    match_summary result = {};
    for (size_t row = 0; row < input->table->rows; row++) {
        if (sample && !tenon_is_sampled(sample, side, tenon_get_label(input->labels, row)))
            continue;
        const tenon_row_aggregate aggregate = tenon_aggregate_row(input->labels, row);
        const tenon_row_aggregate matches = input->row_matches[row];
        result.pairs = tenon_digest_add(result.pairs, digest_cross_product(aggregate, matches));
        result.all[side] += aggregate;
        if (matches) result.matched[side] += aggregate;
    }
    return result;
}

/* Call free_sides() even after a failure. */
static bool allocate_sides(const tenon_dataset *dataset, bool whole_rows,
                           tenon_oracle_side sides[2]) {
    const bool ok = label_rows(dataset, whole_rows, sides);
    for (int side = 0; side < 2; side++)
        sides[side].row_matches = calloc(sides[side].table->rows + 1, sizeof(tenon_row_aggregate));
    return ok && sides[0].row_matches && sides[1].row_matches;
}

static void set_results_from_matches(const tenon_oracle_side sides[2], tenon_dataset *dataset) {
    const match_summary left = sum_row_matches(sides, 0, nullptr);
    const match_summary right = sum_row_matches(sides, 1, nullptr);
    const match_summary both = {
        left.pairs, {left.all[0], right.all[1]}, {left.matched[0], right.matched[1]}};
    set_expected_results(both, dataset);
}

bool tenon_compute_overlap_result(const tenon_overlap_term *terms, size_t term_count,
                                  bool whole_rows, tenon_dataset *dataset) {
    tenon_oracle_side sides[2];
    bool ok = allocate_sides(dataset, whole_rows, sides);
    for (size_t i = 0; ok && i < term_count; i++)
        ok = tenon_add_overlaps(&terms[i], &sides[0], &sides[1]);
    if (ok) set_results_from_matches(sides, dataset);
    free_sides(sides);
    return dataset->has_expected_result = ok;
}

bool tenon_compute_reference_result(bool whole_rows, tenon_dataset *dataset, tenon_error *error) {
    const tenon_frame *const tables[] = {dataset->left_table, dataset->right_table};
    tenon_reference reference;
    tenon_oracle_side sides[2] = {{.labels.side = TENON_SIDE_LEFT},
                                  {.labels.side = TENON_SIDE_RIGHT}};
    bool ok = tenon_parse_reference(dataset->on, tables, &reference, error);
    if (ok && !(allocate_sides(dataset, whole_rows, sides) &&
                tenon_find_reference_matches(&reference, sides, &dataset->sample,
                                             &dataset->has_expected_result)))
        ok = tenon_error_set(error, "out of memory computing the expected result of --on");
    if (ok) set_results_from_matches(sides, dataset);
    /* The result rows that contain a sampled row are the join of only the sampled rows, minus the
     * other side's unmatched rows. */
    for (int side = 0; ok && !dataset->has_expected_result && side < 2; side++) {
        const match_summary sampled = sum_row_matches(sides, side, &dataset->sample);
        dataset->sample.row_counts[side] = tenon_get_row_count(sampled.all[side]);
        apply_join_types(sampled, dataset->expected_samples[side]);
    }
    free_sides(sides);
    tenon_free_reference(&reference);
    return ok;
}
