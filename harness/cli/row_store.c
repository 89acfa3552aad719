#include "harness/cli/row_store.h"

#include "datasets/csv/writer.h"
#include "harness/cli/progress.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t PAGE_BYTES = 64 << 10;
constexpr size_t PROGRESS_ROWS = 1024;

/* An arena page of re-encoded rows. */
typedef struct cli_page {
    struct cli_page *next;
    char *end;
    char bytes[];
} cli_page;

bool cli_row_store_init(cli_row_store *rows, const tenon_csv_file *file, char delimiter,
                        const bool *is_boundary) {
    *rows = (cli_row_store){.file = file, .delimiter = delimiter};
    rows->segment_indices = calloc(file->column_count + 1, sizeof *rows->segment_indices);
    rows->segment_ends = calloc(file->column_count, sizeof *rows->segment_ends);
    const size_t bytes = (file->chunk_count + 1) * sizeof *rows->chunks;
    rows->chunks = aligned_alloc(alignof(cli_chunk), bytes);
    if (rows->chunks) memset(rows->chunks, 0, bytes);
    if (!rows->segment_indices || !rows->segment_ends || !rows->chunks) return false;
    for (size_t column = 1; column <= file->column_count; column++) {
        if (is_boundary[column]) rows->segment_ends[rows->segment_count++] = column;
        rows->segment_indices[column] = rows->segment_count;
    }
    rows->stride = sizeof(cli_row) + rows->segment_count * sizeof(uint32_t);
    return true;
}

static bool can_reference_input(const cli_row_store *rows, const tenon_csv_row *row) {
    const tenon_csv_source *source = &rows->file->source;
    return row->raw.bytes && source->delimiter == rows->delimiter && row->raw.size < UINT32_MAX &&
           (size_t)(source->text.bytes + source->text.size - row->raw.bytes) >=
               row->raw.size + CLI_PADDING_BYTES;
}

static void reference_input(const cli_row_store *rows, const tenon_csv_row *row, cli_row *stored) {
    stored->bytes = row->raw.bytes;
    size_t end = 0;
    for (size_t segment = 0, column = 0; segment < rows->segment_count; segment++) {
        if (rows->segment_ends[segment] == row->field_count)
            end = row->raw.size + 1;
        else
            while (column < rows->segment_ends[segment]) end += row->fields[column++].size + 1;
        stored->ends[segment] = (uint32_t)end;
    }
}

static bool reserve_capacity(cli_chunk *chunk, size_t bytes) {
    if (chunk->free_bytes >= bytes) return true;
    const size_t capacity = bytes + PAGE_BYTES;
    cli_page *page = malloc(sizeof *page + capacity + CLI_PADDING_BYTES);
    if (!page) return false;
    *page = (cli_page){chunk->pages, page->bytes};
    chunk->pages = page;
    chunk->free_bytes = capacity;
    return true;
}

static tenon_csv_action report_row_error(const cli_row_store *rows, const tenon_csv_row *row,
                                         const char *reason) {
    tenon_error_set(row->error, "%s, line %zu: %s", rows->file->source.path, row->line, reason);
    return TENON_CSV_FAIL;
}

/* A different delimiter changes which fields need quotes, unless a field contains a quote. */
static inline char *encode_field(const cli_row_store *rows, char *output, tenon_string_view field) {
    const tenon_string_view unquoted = tenon_csv_strip_quotes(field);
    if (rows->delimiter != rows->file->source.delimiter &&
        !memchr(unquoted.bytes, '"', unquoted.size))
        return tenon_csv_encode_field(output, unquoted, rows->delimiter);
    return (char *)memcpy(output, field.bytes, field.size) + field.size;
}

static tenon_csv_action encode_row(const cli_row_store *rows, const tenon_csv_row *row,
                                   cli_chunk *chunk, cli_row *stored) {
    size_t max_bytes = rows->file->column_count;
    for (size_t i = 0; i < row->field_count; i++) max_bytes += row->fields[i].size + 2;
    if (!reserve_capacity(chunk, max_bytes)) return report_row_error(rows, row, "out of memory");
    char *const start = chunk->pages->end, *end = start;
    for (size_t segment = 0, column = 0; segment < rows->segment_count; segment++) {
        for (; column < rows->segment_ends[segment]; column++) {
            end = encode_field(rows, end, row->fields[column]);
            *end++ = rows->delimiter;
        }
        stored->ends[segment] = (uint32_t)(end - start);
    }
    stored->bytes = start;
    chunk->pages->end = end;
    chunk->free_bytes -= (size_t)(end - start);
    return (size_t)(end - start) > UINT32_MAX
               ? report_row_error(rows, row, "the row is longer than 4 GiB")
               : TENON_CSV_CONTINUE;
}

tenon_csv_action cli_row_store_append(void *state, const tenon_csv_row *row) {
    const cli_row_store *rows = state;
    cli_chunk *chunk = &rows->chunks[row->chunk];
    if (!chunk->rows) {
        auto start = &rows->file->boundaries[row->chunk];
        chunk->rows = malloc((start[1].lines_before - start->lines_before + 1) * rows->stride);
        if (!chunk->rows) return report_row_error(rows, row, "out of memory");
    }
    cli_row *stored = (cli_row *)(chunk->rows + chunk->row_count++ * rows->stride);
    if (chunk->row_count % PROGRESS_ROWS == 0) cli_progress_add_rows(PROGRESS_ROWS);
    if (!can_reference_input(rows, row)) return encode_row(rows, row, chunk, stored);
    reference_input(rows, row, stored);
    return TENON_CSV_CONTINUE;
}

bool cli_row_store_finish(cli_row_store *rows) {
    for (size_t i = 0; i < rows->file->chunk_count; i++) {
        rows->chunks[i].first_row = rows->row_count;
        rows->row_count += rows->chunks[i].row_count;
    }
    rows->directory = malloc(((rows->row_count >> CLI_DIRECTORY_SHIFT) + 1) * sizeof(cli_chunk *));
    if (!rows->directory) return false;
    const cli_chunk *chunk = rows->chunks;
    for (size_t row_index = 0; row_index < rows->row_count; row_index += 1 << CLI_DIRECTORY_SHIFT) {
        while (row_index - chunk->first_row >= chunk->row_count) chunk++;
        rows->directory[row_index >> CLI_DIRECTORY_SHIFT] = chunk;
    }
    return true;
}

void cli_row_store_free(cli_row_store *rows) {
    for (size_t i = 0; rows->chunks && i < rows->file->chunk_count; i++) {
        free(rows->chunks[i].rows);
        for (cli_page *page = rows->chunks[i].pages, *next; page; page = next) {
            next = page->next;
            free(page);
        }
    }
    free(rows->chunks);
    free(rows->directory);
    free(rows->segment_indices);
    free(rows->segment_ends);
}
