/* Tests hot keys, histograms and the key patterns of published workloads. */
#include "checks.h"

#include <unistd.h>

static tenon_histograms histograms;
static tenon_error error;

static size_t count_rows_with_key(const tenon_keys *keys, uint64_t key) {
    size_t row_count = 0;
    for (size_t row = 0; row < keys->rows; row++) row_count += get_key(keys, row) == key;
    return row_count;
}

static void assert_rejected(tenon_workload workload, const char *cause) {
    assert_false(tenon_workload_validate(&workload, &error));
    assert_contains(error.message, cause);
}

TEST(test_hot_keys_divide_their_share_evenly) {
    tenon_workload workload = make_workload(100000, 500);
    workload.hot_keys = 4;
    workload.hot_share = 0.6;
    tenon_dataset dataset = generate_dataset(workload);
    size_t hot_key_count = 0;
    for (size_t row = 0; row < dataset.right.rows; row++) {
        const size_t row_count = count_rows_with_key(&dataset.left, get_key(&dataset.right, row));
        if (row_count < 200) continue;
        assert_in_range(row_count, 14500, 15700);
        hot_key_count++;
    }
    assert_int_equal(hot_key_count, 4);
    tenon_dataset_free(&dataset);
    workload.hot_keys = 501;
    assert_rejected(workload, "--hot-keys is 501");
}

TEST(test_even_references_have_equal_counts) {
    tenon_workload workload = make_workload(1600, 100);
    workload.references = TENON_REFERENCES_EVEN;
    tenon_dataset dataset = generate_dataset(workload);
    for (size_t row = 0; row < dataset.right.rows; row++)
        assert_int_equal(count_rows_with_key(&dataset.left, get_key(&dataset.right, row)), 16);
    assert_equi_oracle(&dataset);
    tenon_dataset_free(&dataset);
}

TEST(test_lineitem_has_one_to_seven_rows_per_order) {
    tenon_workload workload = make_workload(2800, 700);
    workload.references = TENON_REFERENCES_LINEITEM;
    workload.keys = TENON_KEYS_TPCH32;
    workload.order = TENON_ORDER_SORTED;
    tenon_dataset dataset = generate_dataset(workload);
    const uint64_t first_keys[] = {1, 2, 3, 4, 5, 6, 7, 32, 33, 34, 35, 36, 37, 38, 39, 64};
    for (size_t row = 0; row < 16; row++)
        assert_int_equal(get_key(&dataset.right, row), first_keys[row]);
    size_t order_counts[8] = {};
    size_t line = 0;
    for (size_t order = 0; order < 700; order++) {
        const size_t first = line;
        while (line < 2800 && get_key(&dataset.left, line) == get_key(&dataset.right, order))
            line++;
        assert_in_range(line - first, 1, 7);
        order_counts[line - first]++;
    }
    assert_int_equal(line, 2800);
    for (int lines = 1; lines <= 7; lines++) assert_in_range(order_counts[lines], 60, 140);
    tenon_dataset_free(&dataset);
    workload.left_rows = 4901;
    assert_rejected(workload, "1 to 7 times");
}

static bool load_histograms(const char *left, const char *right) {
    char left_path[] = "histogram-XXXXXX";
    char right_path[] = "histogram-XXXXXX";
    tenon_histograms_free(&histograms);
    const bool loaded = tenon_histograms_load(
        left ? write_temporary_file(left_path, left) : nullptr,
        right ? write_temporary_file(right_path, right) : nullptr, "\\N", &histograms, &error);
    unlink(left_path);
    unlink(right_path);
    return loaded;
}

static tenon_workload make_histogram_workload(uint64_t left_rows, uint64_t right_rows) {
    tenon_workload workload = make_workload(left_rows, right_rows);
    workload.histograms = &histograms;
    return workload;
}

/* Checks the inner row count and the oracle in three row orders. */
static void assert_inner_rows(tenon_workload workload, uint64_t row_count, uint64_t left_nulls) {
    for (int order = TENON_ORDER_SHUFFLED; order <= TENON_ORDER_CLUSTERED; order++) {
        workload.order = order;
        tenon_dataset dataset = generate_dataset(workload);
        assert_int_equal(dataset.expected[TENON_JOIN_INNER].rows, row_count);
        assert_int_equal(dataset.left_statistics.null_rows, left_nulls);
        assert_equi_oracle(&dataset);
        tenon_dataset_free(&dataset);
    }
}

TEST(test_histogram_merges_equal_keys) {
    assert_true(
        load_histograms("city,count\n\"Rome, IT\",3\n7,2\n,1\n\\N,1\nOslo,1\n\"Rome, IT\",2\n",
                        "Count;name\r\n1;oslo\r\n2; Rome, IT\r\n1;7.0\r\n1;\r\n"));
    assert_inner_rows(make_histogram_workload(100, 10), 50 * 4 + 20 * 2, 20);
    tenon_workload workload = make_histogram_workload(100, 10);
    workload.skew = 1;
    assert_rejected(workload, "--skew cannot be used with --left-histogram");
}

TEST(test_histogram_applies_to_a_single_side) {
    const char *text = "key,count\nc,1\na,6\nb,3\n";
    assert_true(load_histograms(",city,count,\n0,c,1,\n1,a,6,\n2,b,3,\n", nullptr));
    assert_inner_rows(make_histogram_workload(100, 50), 100, 0);
    assert_inner_rows(make_histogram_workload(100, 2), 90, 0);
    assert_inner_rows(make_histogram_workload(0, 0), 0, 0);
    assert_true(load_histograms(nullptr, text));
    tenon_workload workload = make_histogram_workload(30, 20);
    workload.references = TENON_REFERENCES_EVEN;
    assert_inner_rows(workload, 200, 0);
    assert_true(load_histograms("key,count\n,5\n", "key,count\n,5\n"));
    assert_inner_rows(make_histogram_workload(9, 9), 0, 9);
}

TEST(test_invalid_histogram_reports_the_cause) {
    const char *const cases[][2] = {
        {"key,count\na,-1\n", "line 2: the count \"-1\""},
        {"key,count\na,1.000\n", "line 2: the count \"1.000\""},
        {"key,count\na,\n", "line 2: the count \"\""},
        {"key,count\na,1\nb\n", "line 3"},
        {"key,count\na,0\n", "no count above 0"},
        {"key,count\na,1\nb,2\nTotal,3\n", "line 4: this row sums"},
        {"a,1\nb,2\n", "count"},
        {"a,b,count\n1,2,3\n", "2 columns beside"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_false(load_histograms("key,count\na,1\n", cases[i][0]));
        assert_contains(error.message, cases[i][1]);
        assert_null(histograms.left.counts);
    }
}
