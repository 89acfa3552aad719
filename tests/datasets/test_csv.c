/* Tests loading keys from CSV files in various dialects, and writing CSV fields. */
#include "checks.h"

#include "datasets/csv/writer.h"

#include <unistd.h>

static tenon_dataset dataset;
static tenon_error error;

#define RIGHT_KEYS "1\n1\n\"\"\n-3\n8\n"

/* Joins `text` with a fixed right side. */
static bool load_csv_with(const char *text, tenon_file_join files) {
    char paths[][20] = {"left-XXXXXX", "right-XXXXXX"};
    const char *texts[] = {text, files.options.csv.no_header ? RIGHT_KEYS : "key\n" RIGHT_KEYS};
    files.left = write_temporary_file(paths[0], texts[0]);
    files.right = write_temporary_file(paths[1], texts[1]);
    if (!strstr(files.on, "right.") && !strstr(files.on, "left."))
        files.right_on = files.options.csv.no_header ? "_c0" : "key";
    tenon_dataset_free(&dataset);
    const bool loaded = tenon_dataset_load(&files, &dataset, &error);
    for (int side = 0; side < 2; side++) unlink(paths[side]);
    return loaded;
}

static bool load_csv(const char *text) {
    return load_csv_with(text, (tenon_file_join){.on = "user id"});
}

static void assert_left_keys_are_one_null_minus_three(void) {
    assert_int_equal(dataset.left.rows, 3);
    assert_int_equal(dataset.left.bits, 32);
    assert_int_equal(get_key(&dataset.left, 0), 1);
    assert_true(is_null_key(&dataset.left, 1));
    assert_int_equal(get_key(&dataset.left, 2), (uint32_t)-3);
    assert_int_equal(dataset.expected[TENON_JOIN_FULL].rows, 6);
    assert_equi_oracle(&dataset);
}

TEST(test_common_dialects_load_the_same_keys) {
    const char *const files[] = {
        "name,user id\na,1\nb,\nc,-3\n",
        "\xef\xbb\xbf\"user id\",name\r\n1,a\r\n,b\r\n-3,c",
        "name,user id\ra,1\rb,\rc,-3\r",
        "price, net;user id\n1,5;1\n2,5;\n3,5;-3\n",
        "name\tuser id\na\t1\nb\t\nc\t-3\n",
        "sep=|\nname|user id\na|1\nb|\nc|-3\n",
        "Users, May\n\nname,user id\na,1\nb,\nc,-3\n",
        "Users,,\nSaved,May 5,\n,,\nname,user id,age\na,1,5\nb,,5\nc,-3,5\n",
        "\n\nname, User ID \na, 1 \n\n,\n  \nb, \nc,\"-3\"\n\n",
        "name,user id\n\"a\n\"\"x\"\",7\",+1\nb,\"\"\nc,-3.0\n",
        ",user id\n0,1.0\n1,\n2,-3.0\n",
        "user id\n1\n\"\"\n-3\n",
        "user id,note\n1\n,b\n-3\n",
        "name,user id,\na,1,\nb,,\nc,-3",
        "name,user id\r\na,1\r\nb,\r\nc,-3\r\n\x1a",
    };
    for (size_t i = 0; i < LENGTH(files); i++) {
        if (!load_csv(files[i])) fail_msg("file %zu: %s", i, error.message);
        assert_left_keys_are_one_null_minus_three();
    }
    assert_true(
        load_csv_with("a,1\nb,\\N\nc,-3\n", (tenon_file_join){.on = "_c1",
                                                              .options.types.null_text = "\\N",
                                                              .options.csv.no_header = true}));
    assert_left_keys_are_one_null_minus_three();
}

TEST(test_int64_keys_and_empty_tables_load) {
    assert_true(load_csv("user id\n9223372036854775807\n-9223372036854775808\n4294967293\n-3\n"));
    assert_int_equal(dataset.right.bits, 64);
    assert_int_equal(get_key(&dataset.left, 0), INT64_MAX);
    assert_int_equal(dataset.expected[TENON_JOIN_INNER].rows, 1);
    assert_equi_oracle(&dataset);
    assert_true(load_csv("name,user id\n"));
    assert_int_equal(dataset.left.rows, 0);
    assert_equi_oracle(&dataset);
}

TEST(test_invalid_file_reports_the_cause) {
    const char *const cases[][2] = {
        {"", "is empty"},
        {"a,user id\r\n\"x\r\ny\",1.0\r\n\r\nz,NA\r\n",
         "line 5, column \"user id\": \"NA\" is not a number"},
        {"user id\n1.000\n", "ambiguous"},
        {"user id\n1\n1 200\n$8\n", "line 3, column \"user id\": \"1 200\" looks like a number"},
        {"a,user id\nx,1\n\"y,2\nz,3\n", "line 3: a quote in this row is never closed"},
        {"a,user id\nx,1\ny\"y,2\n", "line 3: stray quote"},
        {"a,user id\nx,1\ny,5,2\n", "line 3: 3 fields"},
        {"a,user id\nx,1\ny\n", "line 3: the row ends before"},
        {"user id,User ID\n1,2\n", "columns 1 and 2"},
        {"Title\nname;user_id;age\na;1;2\n", "the nearest: \"user_id\", "},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_false(load_csv(cases[i][0]));
        assert_contains(error.message, "left-");
        assert_contains(error.message, cases[i][1]);
    }
    const tenon_file_join missing = {.left = "missing.csv", .right = "missing.csv", .on = "key"};
    assert_false(tenon_dataset_load(&missing, &dataset, &error));
    assert_contains(error.message, "cannot read missing.csv");
}

TEST(test_two_notations_of_one_value_are_rejected) {
    const char *const cases[][3] = {
        {"k\n1.1\n1.10\n", "left.k BETWEEN right.key AND right.key", "equal as numbers"},
        {"k\n1.1\n1.10\n", "left.k <= right.key AND right.key <= left.k", "equal as numbers"},
        {"k,j\n2024.1.1,2024.1.1\n2024.01.1,\n", "left.k = left.j", "equal as dates"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        tenon_file_join files = {.on = cases[i][1]};
        assert_false(load_csv_with(cases[i][0], files));
        assert_contains(error.message, cases[i][2]);
        files.options.types =
            (tenon_type_options){.decimal_mark = TENON_MARK_POINT, .date_order = TENON_DATES_DMY};
        assert_true(load_csv_with(cases[i][0], files));
    }
    assert_true(load_csv_with("k,j\n1.1,2\n1.10,2\n",
                              (tenon_file_join){.on = "right.key BETWEEN left.k AND left.j"}));
}

TEST(test_key_count_is_limited_to_64) {
    char on[2 * 65] = "", *end = on;
    for (int key = 0; key < 65; key++) end = stpcpy(end, key ? ",k" : "k");
    char path[] = "keys-XXXXXX";
    write_temporary_file(path, "k\n1\n");
    tenon_dataset_free(&dataset);
    assert_false(tenon_dataset_load(&(tenon_file_join){.left = path, .right = path, .on = on},
                                    &dataset, &error));
    assert_contains(error.message, "more than 64 columns");
    assert_true(tenon_dataset_load(&(tenon_file_join){.left = path, .right = path, .on = on + 2},
                                   &dataset, &error));
    unlink(path);
}

TEST(test_csv_writer_escapes_formulas) {
    const char *const cases[][2] = {
        {"plain", "plain"},
        {"a,b", "\"a,b\""},
        {"a\"b\n", "\"a\"\"b\n\""},
        {"=1+1", "\"'=1+1\""},
        {"\t@x", "\"'\t@x\""},
        {"-O3", "\"'-O3\""},
        {"", ""},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char written[32] = "";
        FILE *file = fmemopen(written, sizeof written, "w");
        assert_true(tenon_csv_write_text(file, cases[i][0]) && fclose(file) == 0);
        assert_string_equal(written, cases[i][1]);
    }
}
