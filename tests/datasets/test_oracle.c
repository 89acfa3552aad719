/* Tests the oracle against a nested-loop join, and the checksum against incorrect results. */
#include "checks.h"

#include "datasets/generator/random.h"

TEST(test_oracle_matches_a_nested_loop_join) {
    const uint64_t sizes[] = {0, 1, 2, 9, 64, 101};
    const double shares[] = {0, 0.3, 1};
    tenon_random random = {1};
    for (uint64_t seed = 0; seed < 400; seed++) {
        tenon_workload workload = {.seed = seed};
        workload.left_rows = sizes[tenon_random_below(&random, 6)];
        workload.right_rows = sizes[tenon_random_below(&random, 6)];
        workload.skew = tenon_random_below(&random, 3);
        workload.right_skew = tenon_random_below(&random, 2);
        workload.duplicates = 1 + tenon_random_below(&random, 4);
        workload.hit_rate = shares[tenon_random_below(&random, 3)];
        workload.nulls = seed % 2 ? 0 : shares[tenon_random_below(&random, 3)];
        workload.keys = tenon_random_below(&random, 4);
        workload.order = tenon_random_below(&random, 3);
        tenon_dataset dataset = generate_dataset(workload);
        assert_equi_oracle(&dataset);
        tenon_dataset_free(&dataset);
    }
}

/* There are enough rows and keys for every thread's pre-aggregation cache to evict entries. */
TEST(test_oracle_is_correct_across_blocks) {
    enum { LEFT = 100000, RIGHT = 30000 };
    static uint32_t row_of_key[RIGHT];
    static uint32_t left[LEFT];
    static uint32_t right[LEFT];
    tenon_dataset dataset = generate_dataset((tenon_workload){
        .left_rows = LEFT, .right_rows = RIGHT, .skew = 1, .duplicates = 1, .hit_rate = 1});
    for (uint32_t row = 0; row < RIGHT; row++) row_of_key[get_key(&dataset.right, row)] = row;
    for (uint32_t row = 0; row < LEFT; row++) {
        left[row] = row;
        right[row] = row_of_key[get_key(&dataset.left, row)];
    }
    const tenon_batch batches[] = {{left + 7, right + 7, LEFT - 7}, {left, right, 7}};
    assert_true(
        tenon_digest_equal(tenon_digest_batches(batches, 2), dataset.expected[TENON_JOIN_INNER]));
    tenon_dataset_free(&dataset);
}

TEST(test_row_counts_may_exceed_32_bits) {
    tenon_dataset dataset = generate_dataset((tenon_workload){
        .left_rows = 100000, .right_rows = 100000, .duplicates = 100000, .hit_rate = 1});
    assert_int_equal(dataset.expected[TENON_JOIN_INNER].rows, 10000000000);
    tenon_dataset_free(&dataset);
}

TEST(test_checksum_detects_incorrect_pairs) {
    for (uint32_t row = 0; row < 10000; row++) {
        const uint32_t left[] = {row, row + 1};
        const uint32_t right[] = {row + 2, row + 3};
        const uint32_t incorrect[][2] = {
            {row + 3, row + 2}, {row + 2, row + 2}, {row + 2, TENON_NO_ROW}};
        const tenon_digest expected = tenon_digest_batch(&(tenon_batch){left, right, 2});
        for (size_t i = 0; i < 3; i++)
            assert_false(tenon_digest_equal(
                expected, tenon_digest_batch(&(tenon_batch){left, incorrect[i], 2})));
        assert_false(
            tenon_digest_equal(expected, tenon_digest_batch(&(tenon_batch){right, left, 2})));
    }
}
