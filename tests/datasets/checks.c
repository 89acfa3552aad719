/* The shared test support that checks.h declares. */
#include "checks.h"

#include <stdio.h>

tenon_workload make_workload(uint64_t left_rows, uint64_t right_rows) {
    tenon_workload workload = tenon_get_default_workload();
    workload.left_rows = left_rows;
    workload.right_rows = right_rows;
    return workload;
}

const char *write_temporary_file(char *path, const char *contents) {
    FILE *file = fdopen(mkstemp(path), "w");
    assert_true(fputs(contents, file) != EOF && fclose(file) == 0);
    return path;
}

uint64_t get_key(const tenon_keys *keys, size_t row) {
    return keys->bits == 32 ? ((const uint32_t *)keys->values)[row]
                            : ((const uint64_t *)keys->values)[row];
}

bool is_null_key(const tenon_keys *keys, size_t row) {
    return keys->validity && !tenon_test_bit(keys->validity, row);
}

tenon_dataset generate_dataset(tenon_workload workload) {
    tenon_dataset dataset;
    tenon_error error;
    if (!tenon_dataset_generate(&workload, &dataset, &error)) fail_msg("%s", error.message);
    return dataset;
}

static bool are_keys_equal(const tenon_keys *a, size_t a_row, const tenon_keys *b, size_t b_row) {
    return !is_null_key(a, a_row) && !is_null_key(b, b_row) &&
           get_key(a, a_row) == get_key(b, b_row);
}

static void add_result_row(tenon_digest *digest, uint32_t left, const uint32_t *right) {
    *digest = tenon_digest_add(*digest, tenon_digest_batch(&(tenon_batch){&left, right, 1}));
}

static tenon_digest run_nested_loop_join(const tenon_dataset *dataset, int type,
                                         row_predicate predicate) {
    const bool lists_pairs = type != TENON_JOIN_LEFT_SEMI && type != TENON_JOIN_LEFT_ANTI;
    const bool keeps_left = type == TENON_JOIN_LEFT || type == TENON_JOIN_FULL;
    const bool keeps_right = type == TENON_JOIN_RIGHT || type == TENON_JOIN_FULL;
    tenon_digest digest = {};
    bool *right_matched = test_calloc(dataset->right_table->rows + 1, sizeof *right_matched);
    for (uint32_t left = 0; left < dataset->left_table->rows; left++) {
        bool matched = false;
        for (uint32_t right = 0; right < dataset->right_table->rows; right++) {
            if (predicate && !predicate(dataset, left, right)) continue;
            matched = right_matched[right] = true;
            if (lists_pairs) add_result_row(&digest, left, &right);
        }
        if (keeps_left && !matched) add_result_row(&digest, left, &(uint32_t){TENON_NO_ROW});
        if (type == (matched ? TENON_JOIN_LEFT_SEMI : TENON_JOIN_LEFT_ANTI))
            add_result_row(&digest, left, nullptr);
    }
    for (uint32_t right = 0; keeps_right && right < dataset->right_table->rows; right++)
        if (!right_matched[right]) add_result_row(&digest, TENON_NO_ROW, &right);
    test_free(right_matched);
    return digest;
}

static void assert_statistics(const tenon_keys *keys, const tenon_key_statistics *statistics) {
    size_t distinct_count = 0;
    size_t null_count = 0;
    size_t max_count = 0;
    for (size_t row = 0; row < keys->rows; row++) {
        size_t occurrence_count = 0;
        for (size_t other = 0; other <= row; other++)
            occurrence_count += are_keys_equal(keys, row, keys, other);
        null_count += occurrence_count == 0;
        distinct_count += occurrence_count == 1;
        if (occurrence_count > max_count) max_count = occurrence_count;
    }
    assert_int_equal(statistics->distinct_keys, distinct_count);
    assert_int_equal(statistics->null_rows, null_count);
    assert_float_equal(statistics->top_key_share,
                       (max_count ? (double)max_count / (double)keys->rows : 0), 1e-6);
}

void assert_oracle(const tenon_dataset *dataset, row_predicate predicate) {
    for (int type = 0; type < TENON_JOIN_TYPE_COUNT; type++) {
        assert_true(tenon_digest_equal(dataset->expected[type],
                                       run_nested_loop_join(dataset, type, predicate)));
        assert_true(tenon_digest_equal(dataset->expected_unconditional[type],
                                       run_nested_loop_join(dataset, type, nullptr)));
    }
}

static bool match_equal_keys(const tenon_dataset *dataset, size_t left, size_t right) {
    return are_keys_equal(&dataset->left, left, &dataset->right, right);
}

void assert_equi_oracle(const tenon_dataset *dataset) {
    assert_oracle(dataset, match_equal_keys);
    assert_statistics(&dataset->left, &dataset->left_statistics);
    assert_statistics(&dataset->right, &dataset->right_statistics);
}
