/* The input is CSV text. The tokenizer must find the same rows, fields and errors as a byte-wise
 * reference parser, and must return each field as the writer would encode it. */
#include "datasets/csv/tokenizer.h"
#include "datasets/csv/writer.h"
#include "files.h"

typedef struct parse_result {
    record fields;
    long complete_row_bytes; /* the prefix of `fields` that holds complete rows */
    tenon_string_view text;
    char delimiter;
} parse_result;

static void end_row(parse_result *self) {
    record_add(&self->fields, "end", 3);
    self->complete_row_bytes = ftell(self->fields.stream);
}

/* Returns false if the text is malformed. */
static bool parse_with_reference(parse_result *self) {
    enum { ROW_START, FIELD_START, UNQUOTED, QUOTED, AFTER_QUOTE } state = ROW_START;
    for (size_t i = 0; i <= self->text.size; i++) {
        const char byte = i < self->text.size ? self->text.bytes[i] : '\n';
        const bool is_line_end = byte == '\n' || byte == '\r';
        if (byte == '"') {
            if (state == UNQUOTED) return false;
            if (state == AFTER_QUOTE) (void)fputc(byte, self->fields.stream);
            state = state == QUOTED ? AFTER_QUOTE : QUOTED;
        } else if (state == QUOTED || (!is_line_end && byte != self->delimiter)) {
            if (state == AFTER_QUOTE) return false;
            (void)fputc(byte, self->fields.stream);
            if (state != QUOTED) state = UNQUOTED;
        } else if (!is_line_end || state != ROW_START) {
            record_add(&self->fields, "", 0);
            if (is_line_end) end_row(self);
            state = is_line_end ? ROW_START : FIELD_START;
        }
    }
    return state == ROW_START;
}

static void check_encoding(tenon_string_view field, tenon_string_view value, char delimiter) {
    char *encoded = malloc(tenon_csv_get_max_field_bytes(value));
    REQUIRE(tenon_csv_encode_field(encoded, value, delimiter) == encoded + field.size);
    REQUIRE(memcmp(encoded, field.bytes, field.size) == 0);
    free(encoded);
}

static tenon_csv_action record_row(void *state, const tenon_csv_row *row) {
    parse_result *self = state;
    const size_t start = (size_t)(row->fields[0].bytes - self->text.bytes);
    REQUIRE(row->line == tenon_count_lines(self->text, 0, start) + 1);
    size_t size = 0;
    for (size_t i = 0; i < row->field_count; i++) {
        tenon_string_view value;
        REQUIRE(tenon_csv_get_value(row, i, &value));
        check_encoding(row->fields[i], value, self->delimiter);
        record_add(&self->fields, value.bytes, value.size);
        REQUIRE(!row->raw.bytes || row->fields[i].bytes == row->raw.bytes + size);
        size += row->fields[i].size + 1;
    }
    REQUIRE(!row->raw.bytes || row->raw.size + 1 == size);
    end_row(self);
    return TENON_CSV_CONTINUE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (const char *delimiter = ",\t"; *delimiter; delimiter++) {
        parse_result actual = {.text = {(const char *)data, size}, .delimiter = *delimiter};
        parse_result expected = actual;
        record_open(&actual.fields);
        record_open(&expected.fields);
        const tenon_csv_source source = {.path = "", .text = actual.text, .delimiter = *delimiter};
        tenon_error error = {};
        const bool ok = tenon_csv_tokenize(&source, record_row, &actual, &error);
        REQUIRE(ok == parse_with_reference(&expected));
        REQUIRE(ok || strstr(error.message, "quote"));
        REQUIRE(fseek(expected.fields.stream, expected.complete_row_bytes, SEEK_SET) == 0);
        require_equal_records(&actual.fields, &expected.fields);
        record_close(&actual.fields);
        record_close(&expected.fields);
    }
    return 0;
}
