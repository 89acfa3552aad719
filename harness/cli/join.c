/* `tenon join`: reads the compared columns, joins them, and prints the rows, count or plan. */
#include "datasets/csv/join_inputs.h"
#include "harness/cli/commands.h"
#include "harness/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool report_join_error(const cli_job *job) {
    return tenon_error_set(job->error, "joining %s with %s: %s", job->files[0].source.path,
                           job->files[1].source.path, cli_get_error_message(job->context));
}

static bool run_join(const cli_join *join, tenon_result *result) {
    return cli_join_slice(join, 0, join->frames[0]->rows, result) == TENON_OK;
}

static void print_column_types(FILE *stream, const char *side, const tenon_frame *frame) {
    for (size_t i = 0; i < frame->column_count; i++)
        (void)fprintf(stream, "%s.%s is compared as %s\n", side, frame->columns[i].name,
                      tenon_csv_get_type_name(&frame->columns[i]));
}

/* Prints the output of --explain and --count. */
static bool print_plan_and_count(const cli_job *job, const cli_join *join) {
    char *bytes = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream) return false;
    tenon_result plan = {.kind = TENON_RESULT_EXPLANATION}, count = {.kind = TENON_RESULT_COUNT};
    bool ok = true;
    if (job->options->explain && (ok = run_join(join, &plan))) {
        print_column_types(stream, "left", join->frames[0]);
        print_column_types(stream, "right", join->frames[1]);
        (void)fputs(plan.explanation, stream);
    }
    if (ok && job->options->count && (ok = run_join(join, &count)))
        (void)fprintf(stream, "%" PRIu64 "\n", count.rows);
    if (fclose(stream) != 0) ok = false;
    cli_progress_stop();
    ok = ok && tenon_output_write(job->output, bytes, size);
    free(bytes);
    return ok;
}

static bool print_rows(const cli_options *options, const cli_join *join, cli_printer *printer) {
    if (!cli_printer_finish_reading(printer)) return false;
    if (!options->file_options.csv.no_header && !cli_printer_add_header(printer)) return false;
    tenon_result result = {
        .kind = TENON_RESULT_BATCHES, .callback = cli_print_batch, .callback_state = printer};
    const bool ok =
        options->keep_order ? cli_join_in_order(*join, printer) : run_join(join, &result);
    return ok && cli_printer_flush(printer);
}

/* If `printer` is NULL, prints the plan or the count instead of the rows. */
static bool read_and_join(const cli_job *job, tenon_query query, cli_printer *printer) {
    tenon_csv_sink sinks[2] = {};
    for (int side = 0; printer && side < 2; side++)
        sinks[side] = cli_printer_get_sink(printer, side);
    /* The library joins only the compared columns, so `select` applies only to the layout. */
    cli_join join = {
        job->context,
        .query = {.on = query.on, .on_count = query.on_count, .options = query.options}};
    bool ok =
        tenon_csv_read_for_join(job->files, &join.query, false, &job->options->file_options.types,
                                sinks, join.frames, job->error);
    cli_progress_set_stage("joining");
    if (ok &&
        !(printer ? print_rows(job->options, &join, printer) : print_plan_and_count(job, &join)))
        ok = report_join_error(job);
    tenon_frame_release(join.frames[0]);
    tenon_frame_release(join.frames[1]);
    return ok;
}

/* Returns --on as the library takes it: several key names, or one name or condition. */
static cli_list get_on_items(const cli_job *job) {
    const cli_list on = job->options->on, names = job->options->key_names;
    if (names.count < 2) return on;
    const bool has_key_name =
        tenon_csv_has_column(job->files, tenon_make_view(names.items[0])) ||
        tenon_csv_has_column(job->files, tenon_make_view(names.items[names.count - 1]));
    return tenon_csv_is_key_list(job->files, on.items[0], has_key_name) ? names : on;
}

bool cli_run_join(const cli_job *job) {
    const cli_options *options = job->options;
    const cli_list on = get_on_items(job);
    const tenon_query query = {.on = (const char *const *)on.items,
                               .on_count = on.count,
                               .select = (const char *const *)options->select.items,
                               .select_count = options->select.count,
                               .options = options->join};
    cli_layout layout = {};
    cli_printer *printer = nullptr;
    bool ok = cli_compute_join_layout(job->context, job->files, query, &layout);
    if (ok && !options->count && !options->explain) {
        const char delimiter = cli_choose_output_delimiter(options, job->files);
        printer = cli_printer_create(&layout, job->files, 2, delimiter, options->thread_count,
                                     job->output);
        ok = printer;
    }
    ok = ok ? read_and_join(job, query, printer) : report_join_error(job);
    cli_printer_free(printer);
    cli_layout_free(&layout);
    return ok;
}
