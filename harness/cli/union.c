/* `tenon union`: checks that the headers agree, and prints each file in turn. */
#include "datasets/csv/field.h"
#include "harness/cli/commands.h"
#include "harness/cli/name_set.h"
#include "harness/cli/progress.h"

#include <stdlib.h>

static bool is_same_name(const char *a, const char *b) {
    return tenon_is_same_name(tenon_make_view(a), tenon_make_view(b));
}

/* Rejects a name at different indices, which a positional union would silently misalign. */
static bool check_positions(const tenon_csv_file *first, const cli_name_set *names,
                            const tenon_csv_file *file, tenon_error *error) {
    for (size_t i = 0; i < file->column_count; i++) {
        if (is_same_name(first->names[i], file->names[i]) ||
            !cli_name_set_contains(names, file->names[i]))
            continue;
        size_t first_index = 0;
        while (!is_same_name(first->names[first_index], file->names[i])) first_index++;
        return tenon_error_set(
            error,
            "\"%s\" is column %zu of %s but column %zu of %s; give --by-name to match "
            "columns by their names, or --by-position if this order is meant",
            file->names[i], first_index + 1, first->source.path, i + 1, file->source.path);
    }
    return true;
}

/* Only the first file's header is printed, so a data row mistaken for a header would be lost. */
static bool check_header_is_not_data(const tenon_csv_file *first, const tenon_csv_file *file,
                                     tenon_error *error) {
    for (size_t i = 0; i < file->column_count; i++)
        if (!is_same_name(first->names[i], file->names[i]) &&
            tenon_resembles_number_or_date(tenon_make_view(file->names[i])))
            return tenon_error_set(error,
                                   "%s, line %zu: \"%.60s\" looks like data, not a column's name; "
                                   "give --no-header if the files have none, or else --by-position",
                                   file->source.path, file->header_line, file->names[i]);
    return true;
}

/* Data rows mistaken for a title would be lost too. A name in both headers rules that out. */
static bool check_title(const tenon_csv_file *first, const cli_name_set *names,
                        const tenon_csv_file *file, tenon_error *error) {
    if (!first->has_title && !file->has_title) return true;
    for (size_t i = 0; i < file->column_count; i++)
        if (cli_name_set_contains(names, file->names[i])) return true;
    const tenon_csv_file *file_with_title = file->has_title ? file : first;
    return tenon_error_set(error,
                           "%s: the rows above line %zu look like a title, but that line shares no "
                           "name with the header of %s; delete the title, or name every column",
                           file_with_title->source.path, file_with_title->header_line,
                           (file_with_title == file ? first : file)->source.path);
}

static bool check_headers(const cli_job *job) {
    const cli_options *options = job->options;
    const tenon_csv_file *first = job->files;
    cli_name_set names = {};
    bool ok = true;
    for (size_t i = 0; ok && i < first->column_count; i++)
        ok = cli_name_set_add(&names, first->names[i]) ||
             tenon_error_set(job->error, "out of memory");
    for (const tenon_csv_file *file = first + 1; ok && file < first + options->path_count; file++)
        ok = check_title(first, &names, file, job->error) &&
             (options->union_mode != TENON_UNION_BY_POSITION || options->by_position ||
              (check_header_is_not_data(first, file, job->error) &&
               check_positions(first, &names, file, job->error)));
    cli_name_set_free(&names);
    return ok;
}

/* Every file is read before any is printed, so that a bad row leaves no partial result. */
static bool read_and_print(const cli_job *job, const cli_layout *layouts, cli_printer **printers) {
    const cli_options *options = job->options;
    const char delimiter = cli_choose_output_delimiter(options, job->files);
    for (size_t i = 0; i < options->path_count; i++) {
        const tenon_csv_file *file = &job->files[i];
        printers[i] =
            cli_printer_create(&layouts[i], file, 1, delimiter, options->thread_count, job->output);
        if (!printers[i]) return tenon_error_set(job->error, "out of memory");
        if (!tenon_csv_read_parallel(file, cli_printer_get_sink(printers[i], 0), job->error))
            return false;
    }
    cli_progress_set_stage("writing");
    bool ok = options->file_options.csv.no_header || cli_printer_add_header(printers[0]);
    for (size_t i = 0; ok && i < options->path_count; i++) {
        ok = cli_printer_finish_reading(printers[i]) && cli_print_file(printers[i]) &&
             cli_printer_flush(printers[i]);
        cli_printer_free(printers[i]); /* frees this file's per-thread buffers early */
        printers[i] = nullptr;
    }
    return ok || tenon_error_set(job->error, "out of memory");
}

bool cli_run_union(const cli_job *job) {
    const size_t file_count = job->options->path_count;
    cli_layout *layouts = calloc(file_count, sizeof *layouts);
    cli_printer **printers = calloc(file_count, sizeof(cli_printer *));
    bool ok = layouts && printers;
    if (!ok) tenon_error_set(job->error, "out of memory");
    ok = ok && cli_compute_union_layouts(job->context, job->files, file_count,
                                         job->options->union_mode, layouts, job->error);
    ok = ok && check_headers(job) && read_and_print(job, layouts, printers);
    for (size_t i = 0; layouts && printers && i < file_count; i++) {
        cli_printer_free(printers[i]);
        cli_layout_free(&layouts[i]);
    }
    free(layouts);
    free(printers);
    return ok;
}
