/* An Arrow producer for tests, independent of the library's own export code. */
#include "tables.h"

#include "arrow/table.h"

#include <stdio.h>

constexpr size_t MAX_ALLOCATIONS = 12;

/* The allocations of one Arrow structure, each of exact size so that ASan sees overruns. */
typedef struct allocations {
    void *pointers[MAX_ALLOCATIONS];
    size_t count, misalignment;
} allocations;

static atomic_size_t live_count;

size_t count_live_arrow_structures(void) {
    return live_count;
}

static allocations *create_allocations(size_t misalignment) {
    allocations *owner = allocate_or_abort(1, sizeof *owner);
    owner->misalignment = misalignment;
    live_count++;
    return owner;
}

static void *allocate(allocations *owner, size_t bytes) {
    return owner->pointers[owner->count++] = allocate_or_abort(bytes, 1);
}

static char *allocate_buffer(allocations *owner, size_t bytes) {
    return (char *)allocate(owner, bytes + owner->misalignment) + owner->misalignment;
}

static void free_allocations(allocations *owner) {
    for (size_t i = 0; i < owner->count; i++) free(owner->pointers[i]);
    free(owner);
    live_count--;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) release_array(array->children[i]);
    if (array->dictionary) release_array(array->dictionary);
    array->release = nullptr;
    free_allocations(array->private_data);
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) release_schema(schema->children[i]);
    if (schema->dictionary) release_schema(schema->dictionary);
    schema->release = nullptr;
    free_allocations(schema->private_data);
}

static struct ArrowSchema create_field(const char *name, const char *format) {
    allocations *owner = create_allocations(0);
    return (struct ArrowSchema){memcpy(allocate(owner, strlen(format) + 1), format, strlen(format)),
                                memcpy(allocate(owner, strlen(name) + 1), name, strlen(name)),
                                .flags = ARROW_FLAG_NULLABLE, .release = release_schema,
                                .private_data = owner};
}

static size_t get_byte_width(const char *format) {
    if (format[0] == 'w') return strtoul(format + 2, nullptr, 10);
    if (format[0] == 'd') {
        const char *bits = strchr(strchr(format, ',') + 1, ',');
        return bits ? strtoul(bits + 1, nullptr, 10) / 8 : 16;
    }
    if (format[0] == 't') return strstr("tdD tts ttm", format) ? 4 : 8;
    return strchr("cC", *format)      ? 1
           : strchr("sSe", *format)   ? 2
           : strchr("iIfuz", *format) ? 4
                                      : 8;
}

static void write_number(char *out, const char *format, const char *value) {
    double float64 = strtod(value, nullptr);
    float float32 = (float)float64;
    __int128 integer[2] = {0, 0};
    for (const char *digit = value + (*value == '-'); *digit >= '0' && *digit <= '9'; digit++)
        integer[0] = integer[0] * 10 + (*value == '-' ? '0' - *digit : *digit - '0');
    integer[1] = -(integer[0] < 0);
    const void *source = *format == 'g'   ? (void *)&float64
                         : *format == 'f' ? (void *)&float32
                                          : integer;
    memcpy(out, *format == 'w' ? value : source, get_byte_width(format));
}

static void write_strings(struct ArrowArray *array, const char *format, char *const *values) {
    size_t data_bytes = 0, end = 0, slot_count = array->offset + array->length,
           width = get_byte_width(format);
    for (int64_t i = 0; i < array->length; i++) data_bytes += values[i] ? strlen(values[i]) : 0;
    bool has_views = *format == 'v';
    char *buffer = allocate_buffer(array->private_data,
                                   has_views ? slot_count * 16 : (slot_count + 1) * width);
    char *bytes = allocate_buffer(array->private_data, data_bytes);
    for (size_t slot = array->offset; slot < slot_count; slot++) {
        const char *value = values[slot - array->offset] ? values[slot - array->offset] : "";
        uint32_t view[4] = {strlen(value)};
        memcpy(view + 1, value, view[0] <= 12 ? view[0] : 4);
        if (view[0] > 12) view[3] = end;
        memcpy(bytes + end, value, view[0]);
        end += view[0];
        if (has_views) memcpy(buffer + slot * 16, view, 16);
        if (!has_views) memcpy(buffer + (slot + 1) * width, &end, width);
    }
    array->n_buffers = has_views ? 4 : 3;
    array->buffers[1] = buffer;
    array->buffers[2] = bytes;
    array->buffers[3] = memcpy(allocate(array->private_data, 8), &data_bytes, 8);
}

/* A NULL value is null. A nested type gets no buffers, because the library must not read them. */
static struct ArrowArray create_array(const char *format, char *const *values, size_t row_count,
                                      size_t offset) {
    allocations *owner = create_allocations(offset % 8);
    struct ArrowArray array = {(int64_t)row_count, .offset = (int64_t)offset,
                               .buffers = allocate(owner, 4 * sizeof(void *)),
                               .release = release_array, .private_data = owner};
    if (*format == 'n' || *format == '+') return array;
    size_t slot_count = offset + row_count, width = get_byte_width(format);
    uint8_t *validity = (uint8_t *)allocate_buffer(owner, (slot_count + 7) / 8);
    uint8_t *buffer = (uint8_t *)allocate_buffer(owner, *format == 'b' ? (slot_count + 7) / 8
                                                                       : slot_count * width);
    bool is_string = strchr("uUzZv", *format);
    for (size_t slot = offset; slot < slot_count; slot++) {
        const char *value = values[slot - offset];
        array.null_count += !value;
        if (!value) continue;
        validity[slot / 8] |= 1 << slot % 8;
        if (*format == 'b')
            buffer[slot / 8] |= (*value == '1') << slot % 8;
        else if (!is_string)
            write_number((char *)buffer + slot * width, format, value);
    }
    array.n_buffers = 2;
    array.buffers[0] = array.null_count ? validity : nullptr;
    array.buffers[1] = buffer;
    if (offset) array.null_count = -1;
    if (is_string) write_strings(&array, format, values);
    return array;
}

static struct ArrowArray create_dictionary_array(const column_spec *column, char *const *values,
                                                 size_t row_count, size_t offset) {
    char **entries = allocate_or_abort(2 * row_count, sizeof *entries),
         **indices = entries + row_count;
    char (*digits)[24] = allocate_or_abort(row_count, sizeof *digits);
    size_t count = 0;
    for (size_t i = 0; i < row_count; i++) {
        if (!values[i]) continue;
        size_t entry = 0;
        while (entry < count && strcmp(entries[entry], values[i]) != 0) entry++;
        if (entry == count) entries[count++] = values[i];
        (void)snprintf(indices[i] = digits[i], sizeof *digits, "%zu", entry);
    }
    struct ArrowArray array = create_array(column->index_format, indices, row_count, offset);
    array.dictionary = allocate(array.private_data, sizeof array);
    *array.dictionary = create_array(column->format, entries, count, offset);
    free(digits);
    free(entries);
    return array;
}

typedef struct stream_state {
    struct ArrowSchema schema; /* moved out by the first get_schema() */
    size_t next, count;
    struct ArrowArray batches[];
} stream_state;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    stream_state *state = stream->private_data;
    *out = state->schema;
    state->schema.release = nullptr;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *state = stream->private_data;
    *out = state->next < state->count ? state->batches[state->next++] : (struct ArrowArray){};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *) {
    return nullptr;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    if (state->schema.release) release_schema(&state->schema);
    while (state->next < state->count) release_array(&state->batches[state->next++]);
    free(state);
    stream->release = nullptr;
}

static size_t count_values(const char *values) {
    size_t count = values != nullptr;
    for (; values && *values; values++) count += *values == '|';
    return count;
}

static void add_field(struct ArrowSchema *schema, const column_spec *column) {
    struct ArrowSchema *field = schema->children[schema->n_children++];
    *field =
        create_field(column->name, column->index_format ? column->index_format : column->format);
    if (!column->index_format) return;
    field->dictionary = allocate(field->private_data, sizeof *field);
    *field->dictionary = create_field("", column->format);
}

/* The rows that the struct's offset skips repeat the chunk's first. */
static void add_chunks(stream_state *state, const column_spec *column, size_t row_count,
                       size_t offset) {
    assert_int_equal(count_values(column->values), row_count);
    char *string = strdup(column->values ? column->values : ""), *rest = string;
    for (struct ArrowArray *batch = state->batches; batch < state->batches + state->count;
         batch++) {
        size_t length = offset + batch->length;
        char **values = allocate_or_abort(length, sizeof *values);
        for (size_t i = offset; i < length; i++) {
            char *value = strsep(&rest, "|");
            values[i] = strcmp(value, "null") == 0 ? nullptr : value;
        }
        for (size_t i = 0; i < offset; i++) values[i] = values[offset];
        *batch->children[batch->n_children++] =
            column->index_format ? create_dictionary_array(column, values, length, offset)
                                 : create_array(column->format, values, length, offset);
        free(values);
    }
    free(string);
}

static void *allocate_children(allocations *owner, size_t count, size_t size) {
    void **pointers = allocate(owner, count * sizeof *pointers);
    char *children = allocate(owner, count * size);
    for (size_t i = 0; i < count; i++) pointers[i] = children + i * size;
    return pointers;
}

void create_stream(const column_spec *columns, batch_layout layout,
                   struct ArrowArrayStream *stream) {
    size_t count = 0, row_count = count_values(columns[0].values);
    while (columns[count].name) count++;
    size_t chunk_rows = layout.chunk_rows ? layout.chunk_rows : tn_max(row_count, 1);
    size_t chunk_count = tn_ceil_divide(row_count, chunk_rows);
    stream_state *state =
        allocate_or_abort(1, sizeof *state + chunk_count * sizeof *state->batches);
    state->count = chunk_count;
    state->schema = create_field("", "+s");
    state->schema.children =
        allocate_children(state->schema.private_data, count, sizeof state->schema);
    for (size_t i = 0; i < chunk_count; i++) {
        struct ArrowArray *batch = &state->batches[i];
        *batch = create_array("+s", nullptr, tn_get_subrange(row_count, chunk_rows, i).count,
                              layout.offset);
        batch->n_buffers = 1;
        batch->children = allocate_children(batch->private_data, count, sizeof *batch);
    }
    for (size_t i = 0; i < count; i++) {
        add_field(&state->schema, &columns[i]);
        add_chunks(state, &columns[i], row_count, layout.offset);
    }
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
}

tenon_table *import_result(tenon_context *context, struct ArrowArrayStream *stream) {
    tenon_table *table;
    if (tenon_table_from_stream(context, stream, &table))
        fail_msg("%s", tenon_context_message(context));
    return table;
}

tenon_table *create_table(tenon_context *context, const column_spec *columns, batch_layout layout) {
    struct ArrowArrayStream stream;
    create_stream(columns, layout, &stream);
    return import_result(context, &stream);
}

static FILE *reopen_string(char **string) {
    static size_t length;
    free(*string);
    FILE *out = open_memstream(string, &length);
    if (!out) abort();
    return out;
}

const char *format_schema(const tenon_table *table) {
    static char *string;
    FILE *out = reopen_string(&string);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ArrowSchema *field = table->columns[i].schema;
        fprintf(out, "%s%s:%s", i ? " " : "", field->name, field->format);
        if (field->dictionary) fprintf(out, ">%s", field->dictionary->format);
    }
    fclose(out);
    return string;
}

static void print_digits(FILE *out, unsigned __int128 number) {
    if (number >= 10) print_digits(out, number / 10);
    fputc('0' + (int)(number % 10), out);
}

static void print_value(FILE *out, tn_string_view value, tn_type_kind kind) {
    bool is_negative =
        kind != TN_KIND_UNSIGNED && value.length && value.bytes[value.length - 1] & 128;
    unsigned __int128 bits = -(unsigned __int128)is_negative;
    memcpy(&bits, value.bytes, tn_min(value.length, sizeof bits));
    if (kind == TN_KIND_STRING || kind == TN_KIND_BINARY) {
        fwrite(value.bytes, 1, value.length, out);
    } else if (kind == TN_KIND_FLOAT) {
        fprintf(out, "%.15g", tn_decode_float((uint64_t)bits, value.length));
    } else {
        if (is_negative) fputc('-', out);
        print_digits(out, is_negative ? -bits : bits);
    }
}

static void print_row_value(FILE *out, const tenon_table *table, size_t column, size_t row) {
    size_t chunk = tn_find_chunk(table, row), index = row - table->chunk_starts[chunk];
    tn_type type = table->columns[column].type;
    const tn_array *array = &table->columns[column].chunks[chunk];
    if (type.index_bytes && tn_is_valid(array, index)) {
        index = tn_load_dictionary_index(array, index, type.index_bytes);
        array = array->dictionary;
        assert_true(index < array->length);
    }
    if (type.kind == TN_KIND_NULL || !tn_is_valid(array, index))
        fputs("null", out);
    else if (type.kind == TN_KIND_BOOLEAN)
        fputc('0' + tn_test_bit(array->values, array->offset + index), out);
    else
        print_value(out, tn_get_bytes(array, index, type.layout, type.byte_width), type.kind);
}

const char *format_value_at(const tenon_table *table, size_t column, size_t row) {
    static char string[256];
    static FILE *out;
    if (!out) out = fmemopen(string, sizeof string - 1, "w");
    if (!out || fseek(out, 0, SEEK_SET) != 0) abort();
    print_row_value(out, table, column, row);
    fputc('\0', out);
    fflush(out);
    return string;
}

const char *format_rows(const tenon_table *table) {
    static char *string;
    FILE *out = reopen_string(&string);
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            if (row || column) fputc(column ? ',' : '|', out);
            print_row_value(out, table, column, row);
        }
    }
    fclose(out);
    return string;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *format_sorted_rows(const tenon_table *table) {
    static char *string;
    char *copy = strdup(format_rows(table)), *rest = copy;
    size_t count = count_values(copy);
    char **rows = allocate_or_abort(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) rows[i] = strsep(&rest, "|");
    qsort(rows, count, sizeof *rows, compare_strings);
    FILE *out = reopen_string(&string);
    for (size_t i = 0; i < count; i++) fprintf(out, "%s%s", i ? "|" : "", rows[i]);
    fclose(out);
    free(rows);
    free(copy);
    return string;
}

tenon_table *create_equal_keys(tenon_context *context, size_t row_count) {
    char *cells = allocate_or_abort(row_count, 2);
    for (size_t i = 0; i < 2 * row_count - 1; i++) cells[i] = "7|"[i % 2];
    tenon_table *table = CREATE_TABLE(context, {"k", "i", cells});
    free(cells);
    return table;
}

int set_up_context(void **state) {
    return tenon_context_create(&(tenon_context_options){.threads = 3}, (tenon_context **)state);
}

int tear_down_context(void **state) {
    tenon_context_destroy(*state);
    return live_count != 0;
}
