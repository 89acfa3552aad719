#include "datasets/oracle/star_oracle.h"

#include "datasets/oracle/fingerprint.h"
#include "datasets/support/team.h"

bool tenon_star_oracle_init(tenon_star_oracle *oracle, size_t fact_row_count) {
    *oracle = (tenon_star_oracle){calloc(fact_row_count + 1, sizeof *oracle->hash_sums),
                                  calloc(fact_row_count + 1, sizeof *oracle->match_counts)};
    return oracle->hash_sums && oracle->match_counts;
}

void tenon_star_oracle_free(tenon_star_oracle *oracle) {
    free(oracle->hash_sums);
    free(oracle->match_counts);
}

/* What a key adds to each fact row that references it. All zeros if the filter rejects its row. */
typedef struct key_match {
    uint32_t hash_sum;
    uint8_t match_count;
} key_match;

/* Returns a new array that is indexed by key id. */
static key_match *find_key_matches(const tenon_dataset *dataset, size_t index,
                                   const tenon_key_ids *keys) {
    const tenon_dimension *dimension = &dataset->dimensions[index];
    tenon_frame *table = dimension->table;
    const int64_t *attributes = table->columns[dataset->key_column_count].values;
    const size_t first_payload = tenon_get_first_dimension_payload(dataset);
    uint32_t *fingerprints = tenon_fingerprint_trailing_columns(
        table, first_payload, index * (table->column_count - first_payload));
    key_match *matches = fingerprints ? calloc(keys->null_id + 1UL, sizeof *matches) : nullptr;
    if (matches) {
#pragma omp parallel for num_threads(tenon_reserve_team())
        for (size_t row = 0; row < table->rows; row++)
            if ((uint64_t)attributes[row] < dimension->selected_row_count)
                matches[keys->ids[row]] = (key_match){fingerprints[row] - TENON_NO_ROW, 1};
    }
    free(fingerprints);
    return matches;
}

bool tenon_star_oracle_add_dimension(tenon_star_oracle *oracle, const tenon_dataset *dataset,
                                     size_t index, const tenon_key_ids ids[2]) {
    key_match *matches = find_key_matches(dataset, index, &ids[1]);
    if (!matches) return false;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < ids[0].row_count; row++) {
        const key_match match = matches[ids[0].ids[row]];
        oracle->hash_sums[row] += match.hash_sum;
        oracle->match_counts[row] += match.match_count;
    }
    free(matches);
    return true;
}

/* Returns the digest of the fact rows whose match count is from `min_count` to `max_count`. */
static tenon_digest digest_fact_rows(const tenon_star_oracle *oracle, const uint32_t *fingerprints,
                                     size_t fact_row_count, size_t min_count, size_t max_count,
                                     bool has_dimension_columns) {
    uint64_t row_count = 0;
    uint32_t checksum = 0;
#pragma omp parallel for num_threads(tenon_reserve_team()) reduction(+ : row_count, checksum)
    for (size_t row = 0; row < fact_row_count; row++) {
        const uint32_t is_included =
            oracle->match_counts[row] >= min_count && oracle->match_counts[row] <= max_count;
        const uint32_t right = TENON_NO_ROW + (has_dimension_columns ? oracle->hash_sums[row] : 0);
        row_count += is_included;
        checksum += is_included * tenon_get_row_weight(TENON_SIDE_LEFT, fingerprints[row]) *
                    tenon_get_row_weight(TENON_SIDE_RIGHT, right);
    }
    return (tenon_digest){row_count, checksum};
}

bool tenon_star_oracle_set_results(const tenon_star_oracle *oracle, tenon_dataset *dataset) {
    const size_t row_count = dataset->left_table->rows, all = dataset->dimension_count;
    uint32_t *fingerprints = tenon_fingerprint_trailing_columns(
        dataset->left_table, tenon_get_first_fact_payload(dataset), 0);
    if (!fingerprints) return false;
    tenon_digest *expected = dataset->expected;
    expected[TENON_JOIN_INNER] = digest_fact_rows(oracle, fingerprints, row_count, all, all, true);
    expected[TENON_JOIN_LEFT] = digest_fact_rows(oracle, fingerprints, row_count, 0, all, true);
    expected[TENON_JOIN_LEFT_SEMI] =
        digest_fact_rows(oracle, fingerprints, row_count, all, all, false);
    expected[TENON_JOIN_LEFT_ANTI] = digest_fact_rows(oracle, fingerprints, row_count, 0, 0, false);
    free(fingerprints);
    return dataset->has_expected_result = true;
}
