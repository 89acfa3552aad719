/* Assembles result lines from stored row segments into per-thread buffers. */
#include "harness/cli/printer.h"

#include "datasets/csv/writer.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"
#include "harness/cli/progress.h"
#include "harness/cli/row_store.h"

#include <assert.h>
#include <omp.h>
#include <stdatomic.h>
#include <string.h>

/* The size of a write: large enough to amortize the system call, small enough to stay in cache. */
constexpr size_t FLUSH_BYTES = 512 << 10;
constexpr size_t PREFETCH_GROUP_ROWS = 64;
constexpr size_t ORDERED_MORSEL_ROWS = 4096;

/* Columns that are adjacent in the result and in their file, and so are copied at once. */
typedef struct column_run {
    size_t column_count;
    size_t first[2], end[2]; /* by side; column indices, until split_rows() makes them segments */
} column_run;

typedef struct output_buffer {
    alignas(64) char *bytes;
    size_t size, capacity;
} output_buffer;

struct cli_printer {
    const cli_layout *layout;
    tenon_output *output;
    char delimiter;
    int side_count;
    cli_row_store rows[2];
    column_run *runs;
    size_t run_count;
    unsigned thread_count;
    output_buffer header;    /* until it is written */
    output_buffer buffers[]; /* one for each thread */
};

static bool extends_run(const column_run *last, const cli_column *column) {
    for (int side = 0; side < 2; side++)
        if (column->source_indices[side] != (last->end[side] ? last->end[side] : TENON_NO_COLUMN))
            return false;
    return true;
}

static void find_runs(cli_printer *self) {
    for (size_t i = 0; i < self->layout->count; i++) {
        const cli_column *column = &self->layout->columns[i];
        if (i == 0 || !extends_run(&self->runs[self->run_count - 1], column)) self->run_count++;
        column_run *last = &self->runs[self->run_count - 1];
        for (int side = 0; side < 2; side++) {
            if (column->source_indices[side] == TENON_NO_COLUMN) continue;
            last->first[side] = column->source_indices[side] - last->column_count;
            last->end[side] = column->source_indices[side] + 1;
        }
        last->column_count++;
    }
}

static bool split_rows(cli_printer *self, const tenon_csv_file *file, int side) {
    bool *is_boundary = calloc(file->column_count + 1, sizeof *is_boundary);
    if (!is_boundary) return false;
    column_run *const end = self->runs + self->run_count;
    for (const column_run *run = self->runs; run < end; run++)
        is_boundary[run->first[side]] = is_boundary[run->end[side]] = true;
    const bool ok = cli_row_store_init(&self->rows[side], file, self->delimiter, is_boundary);
    free(is_boundary);
    for (column_run *run = self->runs; ok && run < end; run++) {
        run->first[side] = self->rows[side].segment_indices[run->first[side]];
        run->end[side] = self->rows[side].segment_indices[run->end[side]];
    }
    return ok;
}

cli_printer *cli_printer_create(const cli_layout *layout, const tenon_csv_file *files,
                                int file_count, char delimiter, unsigned thread_count,
                                tenon_output *output) {
    const size_t bytes = sizeof(cli_printer) + thread_count * sizeof(output_buffer);
    cli_printer *self = aligned_alloc(alignof(cli_printer), bytes);
    if (!self) return nullptr;
    *self = (cli_printer){layout, output, delimiter, file_count, .thread_count = thread_count};
    memset(self->buffers, 0, thread_count * sizeof(output_buffer));
    self->runs = calloc(layout->count, sizeof *self->runs);
    bool ok = self->runs;
    if (ok) find_runs(self);
    for (int side = 0; ok && side < file_count; side++) ok = split_rows(self, &files[side], side);
    if (ok) return self;
    cli_printer_free(self);
    return nullptr;
}

void cli_printer_free(cli_printer *printer) {
    if (!printer) return;
    for (int side = 0; side < printer->side_count; side++) cli_row_store_free(&printer->rows[side]);
    for (unsigned i = 0; i < printer->thread_count; i++) free(printer->buffers[i].bytes);
    free(printer->header.bytes);
    free(printer->runs);
    free(printer);
}

tenon_csv_sink cli_printer_get_sink(cli_printer *printer, int side) {
    cli_row_store *rows = &printer->rows[side];
    return rows->segment_count ? (tenon_csv_sink){cli_row_store_append, rows} : (tenon_csv_sink){};
}

bool cli_printer_finish_reading(cli_printer *printer) {
    for (int side = 0; side < printer->side_count; side++)
        if (!cli_row_store_finish(&printer->rows[side])) return false;
    return true;
}

/* Reserves `bytes` plus padding. Returns the write position, or NULL if memory runs out. */
static inline char *reserve_bytes(output_buffer *buffer, size_t bytes) {
    if (buffer->size + bytes + CLI_PADDING_BYTES > buffer->capacity) {
        const size_t capacity = 2 * (buffer->size + bytes + CLI_PADDING_BYTES);
        char *reallocated = realloc(buffer->bytes, capacity);
        if (!reallocated) return nullptr;
        buffer->bytes = reallocated;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->size;
}

static bool write_buffer(tenon_output *output, output_buffer *buffer) {
    const size_t size = buffer->size;
    buffer->size = 0;
    return tenon_output_write(output, buffer->bytes, size);
}

static bool flush_buffer(cli_printer *self, output_buffer *buffer) {
#pragma omp critical(header)
    if (self->header.size) write_buffer(self->output, &self->header); /* errors are sticky */
    return write_buffer(self->output, buffer);
}

bool cli_printer_add_header(cli_printer *printer) {
    output_buffer *buffer = &printer->header;
    for (size_t i = 0; i < printer->layout->count; i++) {
        const tenon_string_view name = tenon_make_view(printer->layout->columns[i].name);
        char *end = reserve_bytes(buffer, tenon_csv_get_max_field_bytes(name));
        if (!end) return false;
        end = tenon_csv_encode_field(end, name, printer->delimiter);
        *end++ = (char)(i + 1 < printer->layout->count ? printer->delimiter : '\n');
        buffer->size = (size_t)(end - buffer->bytes);
    }
    return true;
}

/* Copies in fixed-size steps, which avoids a call and a size branch for typical short runs. */
static inline void copy_padded(char *target, const char *source, size_t size) {
    size_t offset = 0;
    do memcpy(target + offset, source + offset, CLI_PADDING_BYTES);
    while ((offset += CLI_PADDING_BYTES) < size);
}

static inline bool print_row(const column_run *runs, size_t run_count, char delimiter,
                             const cli_row *const rows[2], output_buffer *buffer) {
    const size_t start = buffer->size;
    char *end = nullptr;
    for (const column_run *run = runs; run < runs + run_count; run++) {
        const int side = !rows[0] || !run->end[0];
        const cli_row *row = rows[side];
        size_t size = run->column_count;
        if (row && run->end[side]) {
            const size_t offset = run->first[side] ? row->ends[run->first[side] - 1] : 0;
            size = row->ends[run->end[side] - 1] - offset;
            if (!(end = reserve_bytes(buffer, size))) return false;
            copy_padded(end, row->bytes + offset, size);
        } else {
            if (!(end = reserve_bytes(buffer, size))) return false;
            memset(end, delimiter, size);
        }
        end += size - 1;
        *end = delimiter;
        buffer->size += size;
    }
    if (!end) return true;
    if (buffer->size == start + 1) { /* readers skip an empty line */
        *end++ = '"';
        *end++ = '"';
        buffer->size += 2;
    }
    *end = '\n';
    return true;
}

/* A range of a batch's pairs. If row_indices[0] is NULL, positions are left row indices. */
typedef struct batch_cursor {
    const uint32_t *row_indices[2];
    size_t next, end;
} batch_cursor;

static void prefetch_rows(const cli_printer *self, const batch_cursor *cursor, size_t count,
                          const cli_row *group[][2]) {
    for (int side = 0; side < 2; side++) {
        const cli_row_store *rows = &self->rows[side];
        const uint32_t *row_indices = cursor->row_indices[side];
        for (size_t i = 0; i < count; i++) {
            const size_t row_index = row_indices ? row_indices[cursor->next + i] : cursor->next + i;
            group[i][side] = nullptr;
            if (!rows->segment_count || (row_indices && row_index == TENON_NO_ROW)) continue;
            __builtin_prefetch(group[i][side] = cli_row_store_get_row(rows, row_index));
        }
    }
    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < 2; side++) {
            if (!group[i][side]) continue;
            __builtin_prefetch(group[i][side]->bytes);
            __builtin_prefetch(group[i][side]->bytes + group[i][side]->ends[0] + CLI_PADDING_BYTES);
        }
}

/* Prints until the buffer is full or the cursor is exhausted. */
static bool fill_buffer(const cli_printer *self, batch_cursor *cursor, output_buffer *target) {
    /* Local copies, which the char stores cannot alias. */
    output_buffer buffer = *target;
    const column_run *const runs = self->runs;
    const size_t run_count = self->run_count, first = cursor->next;
    const char delimiter = self->delimiter;
    bool ok = true;
    while (ok && cursor->next < cursor->end && buffer.size < FLUSH_BYTES) {
        const cli_row *rows[PREFETCH_GROUP_ROWS][2];
        const size_t count = tenon_min(cursor->end - cursor->next, PREFETCH_GROUP_ROWS);
        prefetch_rows(self, cursor, count, rows);
        size_t i = 0;
        for (; ok && i < count && buffer.size < FLUSH_BYTES; i++)
            ok = print_row(runs, run_count, delimiter, rows[i], &buffer);
        cursor->next += i;
    }
    *target = buffer;
    cli_progress_add_rows(cursor->next - first);
    return ok;
}

static bool print_remaining_rows(cli_printer *self, batch_cursor *cursor, output_buffer *buffer) {
    while (cursor->next < cursor->end)
        if ((buffer->size >= FLUSH_BYTES && !flush_buffer(self, buffer)) ||
            !fill_buffer(self, cursor, buffer))
            return false;
    return true;
}

bool cli_print_batch(void *printer, unsigned thread, const tenon_batch *batch) {
    cli_printer *self = printer;
    batch_cursor cursor = {{batch->left, batch->right}, 0, batch->rows};
    return print_remaining_rows(self, &cursor, &self->buffers[thread]);
}

bool cli_printer_flush(cli_printer *printer) {
    for (unsigned i = 0; i < printer->thread_count; i++)
        if (!flush_buffer(printer, &printer->buffers[i])) return false;
    return true;
}

bool cli_print_in_order(cli_printer *printer, const tenon_batch *batch) {
    atomic_bool failed = false;
#pragma omp parallel for num_threads(tenon_reserve_team()) ordered schedule(dynamic)
    for (size_t first = 0; first < batch->rows; first += ORDERED_MORSEL_ROWS) {
        assert((unsigned)omp_get_thread_num() < printer->thread_count);
        output_buffer *buffer = &printer->buffers[omp_get_thread_num()];
        const size_t end = tenon_min(first + ORDERED_MORSEL_ROWS, batch->rows);
        batch_cursor cursor = {{batch->left, batch->right}, first, end};
        const bool filled = !failed && fill_buffer(printer, &cursor, buffer);
#pragma omp ordered
        if (!filled || failed || !print_remaining_rows(printer, &cursor, buffer) ||
            !flush_buffer(printer, buffer))
            failed = true;
    }
    return !failed;
}

bool cli_print_file(cli_printer *printer) {
    return cli_print_in_order(printer, &(tenon_batch){.rows = printer->rows[0].row_count});
}
