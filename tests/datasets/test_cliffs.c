/* Tests the keys, row orders and batches of the cliffs suite. Some target kernel internals. */
#include "checks.h"

#include "primitives/key_column.h"

static tenon_dataset generate_with_keys(tenon_key_kind keys, tenon_row_order order) {
    tenon_workload workload = make_workload(300, 1000);
    workload.keys = keys;
    workload.order = order;
    return generate_dataset(workload);
}

static uint64_t get_varying_bits(const tenon_keys *keys) {
    uint64_t bits = 0;
    for (size_t row = 0; row < keys->rows; row++) bits |= get_key(keys, row) ^ get_key(keys, 0);
    return bits;
}

static size_t count_descents(const tenon_keys *keys) {
    size_t count = 0;
    for (size_t row = 1; row < keys->rows; row++)
        count += get_key(keys, row) < get_key(keys, row - 1);
    return count;
}

TEST(test_oracle_is_correct_for_every_integer_kind_and_order) {
    tenon_workload workload = make_workload(300, 250);
    workload.hit_rate = 0.6;
    workload.nulls = 0.1;
    workload.hot_keys = 2;
    workload.right_hot_share = 0.2;
    for (workload.keys = TENON_KEYS_HIGH32; workload.keys <= TENON_KEYS_COLLIDING64;
         workload.keys++)
        for (int order = TENON_ORDER_SHUFFLED; order <= TENON_ORDER_NEARLY_SORTED; order++) {
            workload.order = order;
            tenon_dataset dataset = generate_dataset(workload);
            assert_equi_oracle(&dataset);
            assert_int_equal(dataset.right_statistics.null_rows, 25);
            tenon_dataset_free(&dataset);
        }
}

TEST(test_key_kinds_vary_only_their_documented_bits) {
    const uint64_t cases[][2] = {{TENON_KEYS_HIGH32, UINT64_C(1023) << 21},
                                 {TENON_KEYS_HIGH64, UINT64_C(1023) << 53},
                                 {TENON_KEYS_LOW64, UINT32_MAX}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        tenon_dataset dataset = generate_with_keys((tenon_key_kind)cases[i][0], TENON_ORDER_SORTED);
        assert_int_equal(get_varying_bits(&dataset.right), cases[i][1]);
        assert_int_equal(count_descents(&dataset.right), 0);
        tenon_dataset_free(&dataset);
    }
    tenon_dataset stepped = generate_with_keys(TENON_KEYS_STEPPED64, TENON_ORDER_REVERSED);
    for (size_t row = 0; row < 1000; row++)
        assert_int_equal(get_key(&stepped.right, row), (999 - row) * 1000000000);
    tenon_dataset_free(&stepped);
}

TEST(test_colliding_keys_invert_the_kernel_hash) {
    tenon_dataset dataset = generate_with_keys(TENON_KEYS_COLLIDING64, TENON_ORDER_SHUFFLED);
    uint64_t hashes[TN_BATCH_ROWS];
    tn_get_simd(TENON_ISA_SCALAR)->u64.hash(dataset.right.values, TN_BATCH_ROWS, 0, hashes);
    for (size_t i = 0; i < TN_BATCH_ROWS; i++) assert_in_range(hashes[i], 0, 256 * 1000);
    assert_int_equal(get_varying_bits(&dataset.right), INT64_MAX);
    tenon_dataset_free(&dataset);
}

TEST(test_pairs_are_equal_and_long_strings_share_a_prefix) {
    tenon_dataset pairs = generate_with_keys(TENON_KEYS_EQUAL_PAIR, TENON_ORDER_SHUFFLED);
    const tenon_column *columns = pairs.right_table->columns;
    assert_memory_equal(columns[0].values, columns[1].values, 1000 * sizeof(uint64_t));
    tenon_dataset_free(&pairs);
    tenon_dataset strings = generate_with_keys(TENON_KEYS_LONG_STRING, TENON_ORDER_SHUFFLED);
    const tenon_string_view first = tenon_column_get_bytes(strings.left_table->columns, 0);
    for (size_t row = 0; row < 1000; row++) {
        const tenon_string_view key = tenon_column_get_bytes(strings.right_table->columns, row);
        assert_in_range(key.size, 118, 122);
        assert_memory_equal(key.bytes, first.bytes, 100);
    }
    tenon_dataset_free(&strings);
}

TEST(test_nearly_sorted_order_moves_one_percent_of_rows) {
    tenon_workload workload = make_workload(0, 100000);
    workload.order = TENON_ORDER_NEARLY_SORTED;
    tenon_dataset dataset = generate_dataset(workload);
    assert_in_range(count_descents(&dataset.right), 950, 1000);
    tenon_dataset_free(&dataset);
}

static size_t count_in_sample(const tenon_keys *keys, size_t sample_size, uint64_t key) {
    size_t count = 0;
    for (size_t i = 0; i < sample_size; i++)
        count += get_key(keys, tn_get_sample_row(keys->rows, sample_size, i)) == key;
    return count;
}

TEST(test_unsampled_hot_key_is_absent_from_kernel_samples) {
    tenon_workload workload = make_workload(0, 300000);
    workload.keys = TENON_KEYS_DENSE32;
    workload.hot_keys = 1;
    workload.right_hot_share = 1;
    tenon_dataset sampled = generate_dataset(workload);
    const uint64_t hot_key = get_key(&sampled.right, 0);
    assert_int_equal(count_in_sample(&sampled.right, 4096, hot_key), 4096);
    workload.hot_rows = TENON_HOT_UNSAMPLED;
    tenon_dataset unsampled = generate_dataset(workload);
    assert_true(unsampled.right_statistics.top_key_share > 0.95);
    for (size_t sample_size = 64; sample_size <= 4096; sample_size *= 2)
        assert_in_range(count_in_sample(&unsampled.right, sample_size, hot_key), 0, 1);
    tenon_dataset_free(&sampled);
    tenon_dataset_free(&unsampled);
}

TEST(test_stream_slices_and_retains_its_frame) {
    tenon_dataset dataset = generate_with_keys(TENON_KEYS_DENSE32, TENON_ORDER_SORTED);
    struct ArrowArrayStream stream;
    assert_true(tenon_frame_stream(dataset.right_table, 7, 3, &stream));
    tenon_dataset_free(&dataset);
    struct ArrowArray batch;
    for (int first = 0; first < 7; first += 3) {
        assert_int_equal(stream.get_next(&stream, &batch), 0);
        assert_int_equal(batch.length, first < 6 ? 3 : 1);
        const struct ArrowArray *keys = batch.children[0];
        assert_int_equal(((const int32_t *)keys->buffers[1])[keys->offset], first);
        batch.release(&batch);
    }
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_null(batch.release);
    stream.release(&stream);
}
