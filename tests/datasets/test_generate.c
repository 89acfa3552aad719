/* Tests the workload options: row orders, key kinds, seeds and validation. */
#include "checks.h"

#include "datasets/support/team.h"
#include "datasets/workload_options.h"

#include <math.h>

static tenon_workload make_mixed_workload(int keys, int order) {
    return (tenon_workload){.left_rows = 50001,
                            .right_rows = 40003,
                            .skew = 0.8,
                            .seed = 3,
                            .duplicates = 2,
                            .hit_rate = 0.7,
                            .nulls = 0.1,
                            .keys = keys,
                            .order = order};
}

static bool are_keys_equal(const tenon_keys *a, const tenon_keys *b) {
    return memcmp(a->values, b->values, a->rows * a->bits / 8) == 0 &&
           memcmp(a->validity, b->validity, (a->rows + 7) / 8) == 0;
}

TEST(test_keys_depend_on_seed_but_not_on_thread_count) {
    for (int variant = 0; variant < 12; variant++) {
        tenon_workload workload = make_mixed_workload(variant % 4, variant / 4);
        tenon_set_team_size(1);
        tenon_dataset serial = generate_dataset(workload);
        tenon_set_team_size(5);
        tenon_dataset parallel = generate_dataset(workload);
        workload.seed++;
        tenon_dataset reseeded = generate_dataset(workload);
        assert_true(are_keys_equal(&serial.left, &parallel.left) &&
                    are_keys_equal(&serial.right, &parallel.right));
        assert_true(tenon_digest_equal(serial.expected[TENON_JOIN_FULL],
                                       parallel.expected[TENON_JOIN_FULL]));
        assert_false(are_keys_equal(&serial.left, &reseeded.left));
        tenon_dataset_free(&serial);
        tenon_dataset_free(&parallel);
        tenon_dataset_free(&reseeded);
    }
}

static void assert_order(const tenon_keys *keys, const tenon_key_statistics *statistics,
                         int order) {
    size_t run_count = 1;
    size_t descent_count = 0;
    for (size_t row = statistics->null_rows + 1; row < keys->rows; row++) {
        run_count += get_key(keys, row) != get_key(keys, row - 1);
        descent_count += get_key(keys, row) < get_key(keys, row - 1);
        assert_int_equal(get_key(keys, row) >> (keys->bits - 1), 0);
    }
    assert_int_equal(run_count == statistics->distinct_keys, order != TENON_ORDER_SHUFFLED);
    if (order == TENON_ORDER_SORTED)
        assert_int_equal(descent_count, 0);
    else
        assert_in_range(descent_count, run_count * 45 / 100, run_count * 55 / 100);
}

TEST(test_orders_permute_the_same_rows) {
    for (int variant = 0; variant < 12; variant++) {
        const tenon_workload workload = make_mixed_workload(variant % 4, variant / 4);
        tenon_dataset shuffled =
            generate_dataset(make_mixed_workload(TENON_KEYS_DENSE32, TENON_ORDER_SHUFFLED));
        tenon_dataset dataset = generate_dataset(workload);
        assert_order(&dataset.left, &dataset.left_statistics, workload.order);
        assert_order(&dataset.right, &dataset.right_statistics, workload.order);
        for (int type = 0; type < TENON_JOIN_TYPE_COUNT; type++)
            assert_int_equal(dataset.expected[type].rows, shuffled.expected[type].rows);
        tenon_dataset_free(&dataset);
        tenon_dataset_free(&shuffled);
    }
}

TEST(test_sparse_misses_interleave_with_the_keys) {
    for (int keys = TENON_KEYS_SPARSE32; keys <= TENON_KEYS_SPARSE64; keys++) {
        tenon_workload workload = make_mixed_workload(keys, TENON_ORDER_SORTED);
        workload.hit_rate = workload.nulls = workload.skew = 0;
        tenon_dataset dataset = generate_dataset(workload);
        const uint64_t median_miss = get_key(&dataset.left, dataset.left.rows / 2);
        assert_int_equal(dataset.expected[TENON_JOIN_INNER].rows, 0);
        assert_in_range(median_miss, get_key(&dataset.right, dataset.right.rows * 45 / 100),
                        get_key(&dataset.right, dataset.right.rows * 55 / 100));
        tenon_dataset_free(&dataset);
    }
}

TEST(test_memory_estimate_includes_keys_and_scratch) {
    tenon_workload workload = tenon_get_default_workload();
    const tenon_dataset_memory shuffled = tenon_dataset_estimate_memory(&workload);
    assert_int_equal(shuffled.kept_bytes, 5000000 * 8);
    assert_int_equal(shuffled.peak_bytes, 5000000 * 12 + 1000001 * 16);
    workload.order = TENON_ORDER_SORTED;
    workload.hit_rate = 0.5;
    assert_true(tenon_dataset_estimate_memory(&workload).peak_bytes > shuffled.peak_bytes);
}

static void assert_rejected(tenon_workload workload, const char *option) {
    tenon_dataset dataset;
    tenon_error error;
    assert_false(tenon_dataset_generate(&workload, &dataset, &error));
    assert_contains(error.message, option);
}

TEST(test_invalid_option_reports_its_name) {
    assert_rejected((tenon_workload){.duplicates = 0}, "--duplicates");
    assert_rejected((tenon_workload){.duplicates = 1, .left_rows = UINT32_MAX}, "--left-rows");
    assert_rejected((tenon_workload){.duplicates = 1, .skew = -1}, "--skew");
    assert_rejected((tenon_workload){.duplicates = 1, .right_skew = INFINITY}, "--right-skew");
    assert_rejected((tenon_workload){.duplicates = 1, .hit_rate = NAN}, "--hit-rate");
    assert_rejected((tenon_workload){.duplicates = 1, .nulls = 10}, "--nulls");
    assert_rejected((tenon_workload){.duplicates = 1, .order = 5}, "--order");
}

TEST(test_setting_an_option_changes_only_that_option) {
    const tenon_workload defaults = tenon_get_default_workload();
    for (size_t changed = 0; changed < TENON_WORKLOAD_OPTION_COUNT; changed++) {
        const tenon_workload_option *option = tenon_get_workload_option(changed);
        const bool float64 =
            option->kind == TENON_OPTION_FLOAT64 || option->kind == TENON_OPTION_LIST;
        const char *text = option->names ? option->names[1] : float64 ? "0.25" : "0.016K";
        tenon_workload workload = defaults;
        tenon_error error;
        assert_false(tenon_workload_set_value(&workload, option, "", &error));
        assert_contains(error.message, option->name);
        assert_true(tenon_workload_set_value(&workload, option, text, &error));
        for (size_t i = 0; i < TENON_WORKLOAD_OPTION_COUNT; i++) {
            const tenon_option_value value =
                tenon_workload_get_value(&workload, tenon_get_workload_option(i));
            assert_int_equal(value.count == 16 || value.float64 == 0.25 ||
                                 !strcmp(value.text, text),
                             i == changed);
        }
    }
}

TEST(test_number_parsers_accept_only_decimals) {
    const char *const invalid[] = {"", " 1", "1 ", "0x10", "0x10K", "1e3K", "inf", "nan", "1e999"};
    uint64_t count;
    double float64;
    for (size_t i = 0; i < LENGTH(invalid); i++)
        assert_false(tenon_parse_count(invalid[i], &count) ||
                     tenon_parse_float64(invalid[i], &float64));
}
