/* The input is a CSV file whose first column is compared with its last. The tables, or the error,
 * must not depend on the chunk size or thread count. The tables must also stay the same when the
 * file is rewritten with every field quoted and a space after every compared value. */
#include "datasets/csv/join_inputs.h"
#include "datasets/support/team.h"
#include "files.h"

typedef struct test_case {
    tenon_csv_options options;
    tenon_type_options types;
    const char *relation;
} test_case;

static void write_quoted(FILE *stream, char quote, tenon_string_view text, const char *suffix) {
    (void)fputc(quote, stream);
    for (size_t i = 0; i < text.size; i++)
        for (int times = text.bytes[i] == quote; times >= 0; times--)
            (void)fputc(text.bytes[i], stream);
    (void)fprintf(stream, "%s%c", suffix, quote);
}

static void record_column(const tenon_column *column, record *output) {
    (void)fprintf(output->stream, "%s:%s", column->name, column->format);
    for (size_t row = 0; row < column->rows; row++) {
        const tenon_string_view value = tenon_column_get_value(column, row);
        if (tenon_column_is_null(column, row))
            (void)fputs("null", output->stream);
        else
            record_add(output, value.bytes, value.size);
    }
}

static bool record_tables(const tenon_csv_file *file, const test_case *parameters, record *output,
                          tenon_error *error) {
    record on;
    record_open(&on);
    (void)fputs("left.", on.stream);
    write_quoted(on.stream, '`', tenon_make_view(file->names[0]), "");
    (void)fprintf(on.stream, " %s right.", parameters->relation);
    write_quoted(on.stream, '`', tenon_make_view(file->names[file->column_count - 1]), "");
    REQUIRE(fflush(on.stream) == 0);
    tenon_frame *tables[2];
    const tenon_query query = {.on = (const char *[]){on.bytes}, .on_count = 1};
    const bool ok =
        tenon_csv_read_for_join((tenon_csv_file[]){*file, *file}, &query, true, &parameters->types,
                                (tenon_csv_sink[2]){}, tables, error);
    for (size_t side = 0; ok && side < 2; side++) {
        record_column(&tables[side]->columns[side ? file->column_count - 1 : 0], output);
        for (size_t i = 1; i + 1 < file->column_count; i++)
            record_column(&tables[side]->columns[i], output);
    }
    tenon_frame_release(tables[0]);
    tenon_frame_release(tables[1]);
    record_close(&on);
    return ok;
}

typedef struct rewriter {
    FILE *stream;
    char delimiter;
} rewriter;

static tenon_csv_action rewrite_row(void *state, const tenon_csv_row *row) {
    const rewriter *self = state;
    for (size_t i = 0; i < row->field_count; i++) {
        tenon_string_view value;
        REQUIRE(tenon_csv_get_value(row, i, &value));
        const bool is_last = i + 1 == row->field_count;
        write_quoted(self->stream, '"', value, value.size && (i == 0 || is_last) ? " " : "");
        (void)fputc(is_last ? '\n' : self->delimiter, self->stream);
    }
    return TENON_CSV_CONTINUE;
}

static void rewrite_file(const tenon_csv_file *file, FILE *stream) {
    rewriter self = {stream, file->source.delimiter};
    for (size_t i = 0; i < file->column_count; i++) {
        write_quoted(stream, '"', tenon_make_view(file->names[i]), "");
        (void)fputc(i + 1 == file->column_count ? '\n' : self.delimiter, stream);
    }
    tenon_error error;
    REQUIRE(tenon_csv_read_rows(file, rewrite_row, &self, &error) && fflush(stream) == 0);
}

/* Records the tables or the error. With a `copy`, returns whether it wrote the file there. */
static bool read_and_record(tenon_string_view text, const test_case *parameters, record *output,
                            record *copy) {
    const memory_file source = create_memory_file(text.bytes, text.size);
    tenon_csv_file file;
    tenon_error error = {""};
    record_open(output);
    const bool ok = tenon_csv_open(source.path, parameters->options, &file, &error) &&
                    record_tables(&file, parameters, output, &error);
    REQUIRE(ok || *error.message);
    if (!ok) (void)fputs(error.message, output->stream);
    /* A file of one column does not show its delimiter, which bears on what 1.234 is. */
    const bool is_copied = ok && copy && (file.column_count > 1 || file.source.delimiter == ',');
    if (is_copied) rewrite_file(&file, copy->stream);
    tenon_csv_close(&file);
    close(source.descriptor);
    return is_copied;
}

static size_t take_choice(size_t *choices, size_t count) {
    const size_t choice = *choices % count;
    *choices /= count;
    return choice;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const relations[] = {"=", "=", "<", "+ 1 >"};
    size_t choices = hash_input(data, size);
    test_case parameters = {.relation = relations[take_choice(&choices, 4)]};
    parameters.options.no_header = take_choice(&choices, 5) == 0;
    parameters.options.known_column = take_choice(&choices, 2) ? "k" : nullptr;
    parameters.options.extra_rows = (tenon_extra_rows)take_choice(&choices, 3);
    parameters.types.decimal_mark = (tenon_decimal_mark)take_choice(&choices, 3);
    parameters.types.date_order = (tenon_date_order)take_choice(&choices, 3);
    parameters.types.null_text = (const char *[]){nullptr, "NA", "0"}[take_choice(&choices, 3)];

    const tenon_string_view text = {(const char *)data, size};
    record whole, chunked, copy, copied;
    record_open(&copy);
    tenon_set_team_size(1);
    if (read_and_record(text, &parameters, &whole, &copy)) {
        const test_case default_case = {.types = parameters.types, .relation = parameters.relation};
        read_and_record((tenon_string_view){copy.bytes, copy.size}, &default_case, &copied,
                        nullptr);
        require_equal_records(&whole, &copied);
        record_close(&copied);
    }
    parameters.options.chunk_bytes = 4 + take_choice(&choices, 60);
    tenon_set_team_size(take_choice(&choices, 8) ? 1 : 3);
    read_and_record(text, &parameters, &chunked, nullptr);
    require_equal_records(&whole, &chunked);
    record_close(&whole);
    record_close(&chunked);
    record_close(&copy);
    return 0;
}
