/* Tests the CSV reader's input sources, encodings, and files of several chunks. */
#include "checks.h"

#include "datasets/csv/field.h"
#include "datasets/csv/join_inputs.h"
#include "datasets/support/team.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static tenon_csv_file file;
static tenon_error error;
static FILE *stream;
static char path[32];

static void create_file(const char *text) {
    (void)snprintf(path, sizeof path, "chunks-XXXXXX");
    stream = fdopen(mkstemp(path), "w");
    assert_true(fputs(text, stream) != EOF);
}

static bool open_file(const char *encoding) {
    assert_int_equal(fclose(stream), 0);
    tenon_csv_close(&file);
    const bool opened =
        tenon_csv_open(path, (tenon_csv_options){.encoding = encoding}, &file, &error);
    unlink(path);
    return opened;
}

static void append_repeated(const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) assert_true(fputs(text, stream) != EOF);
}

/* Prints a row as line:field|field; with a * if `row->raw` covers it. */
static tenon_csv_action print_row(void *state, const tenon_csv_row *row) {
    (void)fprintf(state, "%zu:", row->line);
    for (size_t i = 0; i < row->field_count; i++) {
        tenon_string_view value;
        if (!tenon_csv_get_value(row, i, &value)) return TENON_CSV_FAIL;
        (void)fprintf(state, "%s%.*s", i ? "|" : "", (int)value.size, value.bytes);
    }
    const tenon_string_view last = row->fields[row->field_count - 1];
    const bool has_raw = row->raw.bytes == row->fields[0].bytes &&
                         row->raw.bytes + row->raw.size == last.bytes + last.size;
    (void)fputs(has_raw ? "*;" : ";", state);
    return TENON_CSV_CONTINUE;
}

static void assert_rows(const char *expected) {
    char printed[256] = "";
    FILE *output = fmemopen(printed, sizeof printed, "w");
    assert_true(tenon_csv_read_parallel(&file, (tenon_csv_sink){print_row, output}, &error));
    assert_int_equal(fclose(output), 0);
    assert_string_equal(printed, expected);
}

TEST(test_field_values_are_unchanged) {
    const char *const cases[][2] = {
        {"a,b\n007, 1.50 \r\nNA,\r\r,x", "2:007| 1.50 *;3:NA|*;5:|x*;"},
        {"a,b\n\"1,2\",\"\"\n\"x\"\"\",\"y\r\nz\"\r\n3,\"4\"", "2:1,2|;3:x\"|y\r\nz*;5:3|4;"},
        {"a,b,c\n1,2,3\n4,5\n6,7,8\n\"\"\"\"", "2:1|2|3*;3:4|5|;4:6|7|8*;5:\"||;"},
        {"Sales, May\n\na,b,c\n1,2,3", "4:1|2|3*;"},
        {"a,b", ""},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        create_file(cases[i][0]);
        assert_true(open_file(nullptr));
        assert_rows(cases[i][1]);
    }
}

TEST(test_standard_input_may_be_a_pipe) {
    int pipe_ends[2];
    assert_int_equal(pipe(pipe_ends), 0);
    assert_int_equal(write(pipe_ends[1], "a;b\n1;2\n", 8), 8);
    assert_int_equal(dup2(pipe_ends[0], STDIN_FILENO), STDIN_FILENO);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
    tenon_csv_close(&file);
    assert_true(tenon_csv_open("-", (tenon_csv_options){0}, &file, &error));
    assert_string_equal(file.source.path, "standard input");
    assert_rows("2:1|2*;");
}

static bool open_ucs2_file(const char *encoding) {
    static const char text[] = "\xff\xfe"
                               "a\0\t\0b\0\n\0\xe9\0\t\0\xac\x20";
    create_file("");
    assert_int_equal(fwrite(text, sizeof text - 1, 1, stream), 1);
    return open_file(encoding);
}

TEST(test_encodings_are_converted_and_validated) {
    assert_true(open_ucs2_file("UCS-2LE"));
    assert_string_equal(file.names[0], "a");
    assert_rows("2:é|€*;");
    assert_false(open_ucs2_file(nullptr));
    assert_contains(error.message, "--encoding");
    assert_false(open_ucs2_file("Klingon"));
    assert_contains(error.message, "\"Klingon\" is unknown");
    create_file("a\r\nb\r\né");
    assert_false(open_file("ASCII"));
    assert_contains(error.message, "line 3: the bytes are not ASCII");
    create_file("a\n");
    append_repeated("€€€€€€€€€€\n", 100000);
    append_repeated("caf\xe9\n", 100);
    assert_false(open_file(nullptr));
    assert_contains(error.message, "line 100002: the byte 0xE9");
}

/* The first block ends before each byte of these rows in turn. */
TEST(test_block_may_end_at_any_byte) {
    static const char rows[] = "1,\"\n2,\"\"€\r\n\"\r\n3,4\r5,6\n";
    static char filler[TENON_CSV_CHUNK_BYTES];
    for (size_t overlap = 0; overlap <= sizeof rows; overlap++) {
        const size_t size = sizeof filler - strlen("a,b\n0,0\n\n") - overlap;
        memset(filler, ' ', size);
        filler[size] = 0;
        create_file("a,b\n0,0\n");
        append_repeated(filler, 1);
        append_repeated("\n", 1);
        append_repeated(rows, 1);
        append_repeated("7,8\n9,0", 1);
        assert_true(open_file(nullptr));
        assert_int_equal(file.chunk_count, 2);
        tenon_set_team_size(1);
        assert_rows("2:0|0*;4:1|\n2,\"€\r\n*;7:3|4*;8:5|6*;9:7|8*;10:9|0*;");
    }
}

static tenon_csv_action count_row(void *state, const tenon_csv_row *row) {
    ((size_t *)state)[row->chunk]++;
    return TENON_CSV_CONTINUE;
}

/* Joins the file with itself, and returns the left table or NULL. */
static tenon_frame *read_keys(const char *on, int thread_count) {
    tenon_set_team_size((unsigned)thread_count);
    size_t counts[8] = {};
    tenon_frame *tables[2];
    const bool ok = tenon_csv_read_for_join(
        (tenon_csv_file[]){file, file}, &(tenon_query){.on = &on, .on_count = on ? 1 : 0}, false,
        &(tenon_type_options){0}, (tenon_csv_sink[]){{count_row, counts}, {nullptr, nullptr}},
        tables, &error);
    for (size_t i = 1; i < file.chunk_count; i++) counts[0] += counts[i];
    if (ok) assert_int_equal(counts[0], tables[0]->rows);
    tenon_frame_release(tables[1]);
    if (!ok) tenon_frame_release(tables[0]);
    return ok ? tables[0] : nullptr;
}

enum { ROW_COUNT = 20000 };

/* Two lines for each row, and a chunk or more in all. */
static void add_numbered_rows(void) {
    for (int row = 0; row < ROW_COUNT; row++)
        assert_true(fprintf(stream, "\"%110s\n\",%d\n", "", row - 5) > 0);
}

TEST(test_row_order_is_independent_of_thread_count) {
    create_file("note,id\n\"");
    append_repeated("a field that is longer than a chunk,\n", 120000);
    append_repeated("\",\n", 1);
    add_numbered_rows();
    assert_true(open_file(nullptr));
    assert_int_equal(file.chunk_count, 3);
    for (int thread_count = 1; thread_count <= 3; thread_count += 2) {
        tenon_frame *table = read_keys("ID", thread_count);
        assert_non_null(table);
        assert_int_equal(table->rows, ROW_COUNT + 1);
        assert_int_equal(table->column_count, 1);
        assert_string_equal(tenon_csv_get_type_name(table->columns), "integer");
        for (int row = 0; row <= ROW_COUNT; row++) {
            assert_int_equal(tenon_column_is_null(table->columns, (size_t)row), row == 0);
            if (row > 0) assert_int_equal(((int32_t *)table->columns->values)[row], row - 6);
        }
        tenon_frame_release(table);
    }
    tenon_frame *table = read_keys(nullptr, 2);
    assert_int_equal(table->column_count, 0);
    assert_int_equal(table->rows, ROW_COUNT + 1);
    tenon_frame_release(table);
    assert_null(read_keys("idd", 2));
    assert_contains(error.message, "nearest");
}

TEST(test_first_error_is_reported_for_any_thread_count) {
    const char *const cases[][2] = {
        {"a\"b,1\n", "line 40002: stray quote"},
        {"\"a,1\n", "line 40002: a quote in this row is stray or never closed"},
        {"a,1,2\n", "line 40002: 3 fields"},
        {"a\n", "line 40002: the row ends before column \"id\""},
        {"a,NA\n", "line 40002, column \"id\": \"NA\" is not a number"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        create_file("note,id\n");
        for (int half = 0; half < 2; half++) {
            add_numbered_rows();
            append_repeated(cases[i][0], 1);
        }
        assert_true(open_file(nullptr));
        for (int thread_count = 1; thread_count <= 3; thread_count += 2) {
            assert_null(read_keys("left.id < right.id", thread_count));
            assert_contains(error.message, cases[i][1]);
        }
    }
}

TEST(test_last_value_can_determine_the_type) {
    const char *const cases[][3] = {
        {"1\n", "1.5\n", "decimal"},
        {"1\n", "007\n", "text"},
        {"1.000\n", "1.5\n", "decimal"},
        {"01/02/2024\n", "01/13/2024\n", "date"},
        {"2024-01-02\n", "2024-01-02 09:00\n", "timestamp"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        create_file("id\n");
        append_repeated(cases[i][0], ROW_COUNT);
        append_repeated(cases[i][1], 1);
        assert_true(open_file(nullptr));
        tenon_frame *table = read_keys("id", 3);
        assert_non_null(table);
        assert_string_equal(tenon_csv_get_type_name(table->columns), cases[i][2]);
        if (strcmp(cases[i][2], "date") == 0)
            assert_int_equal(*(int32_t *)table->columns->values, 19724); /* 2 January */
        tenon_frame_release(table);
    }
}

TEST(test_date_parser_matches_timegm) {
    const int years[] = {0, 1, 1900, 1969, 2000, 2023, 2024, 9999};
    for (size_t i = 0; i < LENGTH(years); i++)
        for (int month = 0; month <= 13; month++)
            for (int day = 0; day <= 32; day++) {
                char text[48];
                (void)snprintf(text, sizeof text, "%04d-%d-%d", years[i], month, day);
                struct tm date = {.tm_year = years[i] - 1900, .tm_mon = month - 1, .tm_mday = day};
                const int64_t seconds = timegm(&date);
                const bool exists = date.tm_mon == month - 1 && date.tm_mday == day;
                tenon_time time;
                assert_int_equal(tenon_parse_time(tenon_make_view(text), false, &time), exists);
                if (exists) assert_int_equal(time.seconds, seconds);
            }
}

TEST(test_integer_parser_matches_strtoll) {
    for (size_t size = 1; size <= 18; size++)
        for (size_t at = 1; at <= size; at++)
            for (int byte = 1; byte < 256; byte++) {
                char text[] = "-918273645509876543";
                text[at] = (char)byte;
                text[size + 1] = '\0';
                int64_t value;
                const bool is_canonical = byte >= (at == 1 ? '1' : '0') && byte <= '9';
                assert_int_equal(tenon_parse_canonical_integer(tenon_make_view(text), &value),
                                 is_canonical);
                if (is_canonical) assert_int_equal(value, strtoll(text, nullptr, 10));
            }
}
