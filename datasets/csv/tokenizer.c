/* A strict RFC 4180 tokenizer. It finds the structural characters (delimiters, quotes, CR and LF)
 * of 64 bytes at a time as a bitmask, and visits only those. */
#include "datasets/csv/tokenizer.h"

#include "datasets/support/array.h"

#include <stdint.h>
#include <string.h>

constexpr size_t WINDOW_BYTES = 64;

/* An iterator over the structural characters of `text`. */
typedef struct scanner {
    tenon_string_view text;
    char delimiter;
    size_t window_offset;
    uint64_t structural_bits; /* those of the window that have not been visited */
} scanner;

typedef char u8x16 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));

static inline uint64_t find_structural_bits(const char *window, char delimiter) {
    constexpr uint64_t BYTE_ONES = 0x0101010101010101;
    uint64_t bits = 0;
    for (size_t i = 0; i < WINDOW_BYTES; i += sizeof(u8x16)) {
        u8x16 bytes;
        memcpy(&bytes, window + i, sizeof bytes);
        const u64x2 matches =
            (u64x2)((bytes == delimiter) | (bytes == '"') | (bytes == '\n') | (bytes == '\r')) &
            0x8040201008040201;
        /* A portable movemask: byte k keeps bit k, and the product sums them in the top byte. */
        bits |= (matches[0] * BYTE_ONES >> 56 | matches[1] * BYTE_ONES >> 56 << 8) << i;
    }
    return bits;
}

static inline void load_window(scanner *self, size_t offset) {
    self->window_offset = offset;
    if (self->text.size - offset >= WINDOW_BYTES) {
        self->structural_bits = find_structural_bits(self->text.bytes + offset, self->delimiter);
        return;
    }
    char padded[WINDOW_BYTES] = {};
    memcpy(padded, self->text.bytes + offset, self->text.size - offset);
    self->structural_bits = find_structural_bits(padded, self->delimiter);
}

/* Returns the next structural character and its `offset`. The end of the text counts as LF. */
[[gnu::always_inline]] static inline char scan_next(scanner *self, size_t *offset) {
    while (self->structural_bits == 0) {
        if (self->text.size - self->window_offset <= WINDOW_BYTES) {
            *offset = self->text.size;
            return '\n';
        }
        load_window(self, self->window_offset + WINDOW_BYTES);
    }
    *offset = self->window_offset + (size_t)__builtin_ctzll(self->structural_bits);
    self->structural_bits &= self->structural_bits - 1;
    return self->text.bytes[*offset];
}

typedef struct tenon_csv_tokenizer {
    const tenon_csv_source *source;
    tenon_csv_row row;
    tenon_string_view *fields;
    char *unquoted; /* the last value that had doubled quotes */
    size_t field_capacity, unquoted_capacity;
} tokenizer;

static bool report_error(const tokenizer *self, const char *cause) {
    return tenon_error_set(self->row.error, "%s, line %zu: %s", self->source->path, self->row.line,
                           cause);
}

static bool reserve_fields(tokenizer *self, size_t field_count) {
    tenon_string_view *fields =
        tenon_reserve_capacity(self->fields, &self->field_capacity, field_count, sizeof *fields);
    if (!fields) return report_error(self, "out of memory");
    self->row.fields = self->fields = fields;
    return true;
}

/* Scans the field whose opening quote is at `*end`. Returns the character after the field and moves
 * `*end` to it. If the field is malformed, returns '"' and moves `*end` to the stray quote, or to
 * the end of the text if the field is unclosed. */
[[gnu::always_inline]] static inline char
scan_quoted_field(scanner *self, size_t *end, tenon_string_view *field, size_t *line_count) {
    const size_t start = *end;
    for (bool needs_quotes = false;; needs_quotes = true) {
        size_t offset;
        char character = scan_next(self, &offset);
        if (character == self->delimiter) continue;
        if (character != '"' && offset < self->text.size) {
            *line_count += tenon_is_line_end(self->text, offset);
            continue;
        }
        character = scan_next(self, end);
        if (*end != offset + 1) {
            *end = offset;
            return '"';
        }
        if (character == '"') continue;
        const size_t quote_bytes = !needs_quotes;
        *field = (tenon_string_view){self->text.bytes + start + quote_bytes,
                                     *end - start - 2 * quote_bytes};
        return character;
    }
}

typedef enum split_status { COMPLETE, MALFORMED, CAPACITY_EXCEEDED } split_status;

/* Splits the row at `start` into fields, sets `*end` to its line end, and adds the line ends inside
 * its fields to `*line_count`. */
static inline split_status split_row(tokenizer *self, scanner *input, size_t start, size_t *end,
                                     size_t *line_count) {
    const char *bytes = input->text.bytes;
    tenon_string_view *field = self->fields;
    const tenon_string_view *limit = field + self->field_capacity;
    bool has_redundant_quotes = false;
    for (size_t field_start = start;; field_start = *end + 1) {
        if (field == limit) return CAPACITY_EXCEEDED;
        char character = scan_next(input, end);
        *field++ = (tenon_string_view){bytes + field_start, *end - field_start};
        if (character == input->delimiter) continue;
        if (character != '"') break;
        if (*end != field_start) return MALFORMED;
        character = scan_quoted_field(input, end, field - 1, line_count);
        if (character == '"') return MALFORMED;
        has_redundant_quotes |= field[-1].bytes != bytes + field_start;
        if (character != input->delimiter) break;
    }
    self->row.field_count = (size_t)(field - self->fields);
    self->row.raw = has_redundant_quotes ? (tenon_string_view){}
                                         : (tenon_string_view){bytes + start, *end - start};
    return COMPLETE;
}

static const char *describe_quote_error(bool is_at_end_of_text, size_t line_count) {
    if (is_at_end_of_text)
        return "a quote in this row is never closed; close it, or check whether the file is "
               "truncated";
    if (line_count > 1) return "a quote in this row is stray or never closed";
    return "stray quote; a field that contains a quote must be quoted, with that quote doubled";
}

bool tenon_csv_unquote(const tenon_csv_row *row, tenon_string_view *field) {
    tokenizer *self = row->tokenizer;
    const tenon_string_view content = *field = tenon_csv_strip_quotes(*field);
    if (!memchr(content.bytes, '"', content.size)) return true;
    char *value = tenon_reserve_capacity(self->unquoted, &self->unquoted_capacity, content.size, 1);
    if (!value) return report_error(self, "out of memory");
    self->unquoted = value;
    size_t size = 0;
    for (size_t i = 0; i < content.size; i += content.bytes[i] == '"' ? 2 : 1)
        value[size++] = content.bytes[i];
    *field = (tenon_string_view){value, size};
    return true;
}

static void pad_row(tokenizer *self) {
    tenon_csv_row *row = &self->row;
    for (row->padding = 0; row->field_count < self->source->min_field_count; row->padding++) {
        self->fields[row->field_count++] = (tenon_string_view){"", 0};
        row->raw = (tenon_string_view){};
    }
}

static bool emit_rows(tokenizer *self, tenon_csv_callback callback, void *state) {
    const tenon_string_view text = self->source->text;
    scanner input = {.text = text, .delimiter = self->source->delimiter};
    load_window(&input, 0);
    for (size_t start = 0, end; start < text.size;) {
        size_t line_count = 1;
        const split_status status = split_row(self, &input, start, &end, &line_count);
        if (status == MALFORMED)
            return report_error(self, describe_quote_error(end == text.size, line_count));
        if (status == CAPACITY_EXCEEDED) {
            if (!reserve_fields(self, self->field_capacity + 1)) return false;
            load_window(&input, start);
            continue;
        }
        if (end > start) {
            pad_row(self);
            self->row.is_unterminated = end == text.size;
            const tenon_csv_action action = callback(state, &self->row);
            if (action != TENON_CSV_CONTINUE) return action == TENON_CSV_STOP;
        }
        if (end < text.size && !tenon_is_line_end(text, end)) scan_next(&input, &end); /* CRLF */
        self->row.line += line_count;
        start = end + 1;
    }
    return true;
}

bool tenon_csv_tokenize(const tenon_csv_source *source, tenon_csv_callback callback, void *state,
                        tenon_error *error) {
    tokenizer self = {.source = source,
                      .row = {.line = source->lines_before + 1,
                              .chunk = source->chunk,
                              .error = error,
                              .tokenizer = &self}};
    const bool ok =
        reserve_fields(&self, source->min_field_count) && emit_rows(&self, callback, state);
    free(self.fields);
    free(self.unquoted);
    return ok;
}

size_t tenon_csv_count_nonblank_fields(const tenon_csv_row *row) {
    size_t field_count = 0;
    for (size_t i = 0; i < row->field_count; i++)
        field_count += tenon_trim_view(row->fields[i]).size > 0;
    return field_count;
}

size_t tenon_csv_get_trimmed_field_count(const tenon_csv_row *row) {
    size_t field_count = row->field_count;
    while (field_count > 0 && tenon_trim_view(row->fields[field_count - 1]).size == 0)
        field_count--;
    return field_count;
}

size_t tenon_count_lines(tenon_string_view text, size_t start, size_t end) {
    size_t line_count = 0;
    for (size_t offset = start; offset < end; offset++)
        line_count += tenon_is_line_end(text, offset);
    return line_count;
}
