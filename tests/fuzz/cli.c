/* The input is a command line of `tenon`, one token per line, and then two files, each after a
 * form feed. A command must fail with a message and print nothing, or else print a table that has
 * as many rows as --count says, all of one width. */
#include "datasets/support/team.h"
#include "files.h"
#include "harness/cli/commands.h"

constexpr int MAX_TOKENS = 32;

typedef struct table_dimensions {
    size_t row_count, column_count;
} table_dimensions;

static tenon_csv_action measure_row(void *state, const tenon_csv_row *row) {
    table_dimensions *self = state;
    if (self->row_count++ == 0) self->column_count = row->field_count;
    REQUIRE(row->field_count == self->column_count && (row->raw.bytes || row->field_count == 1));
    return TENON_CSV_CONTINUE;
}

/* On success, the caller closes `printed`. */
static bool run_command(cli_command command, const cli_options *options, tenon_csv_file files[2],
                        tenon_text_file *printed) {
    const memory_file output = create_memory_file("", 0);
    REQUIRE(dup2(output.descriptor, STDOUT_FILENO) == STDOUT_FILENO);
    tenon_error error = {""};
    cli_job job = {options, files, .output = tenon_output_open(nullptr, &error), .error = &error};
    REQUIRE(tenon_context_create(&(tenon_context_options){.threads = 1}, &job.context) == TENON_OK);
    const bool succeeded = command == CLI_JOIN ? cli_run_join(&job) : cli_run_union(&job);
    tenon_context_destroy(job.context);
    REQUIRE(tenon_output_close(job.output, succeeded, &error) == succeeded);
    if (succeeded)
        REQUIRE(tenon_text_file_open(output.path, nullptr, printed, &error));
    else
        REQUIRE(*error.message && lseek(output.descriptor, 0, SEEK_END) == 0);
    close(output.descriptor);
    return succeeded;
}

static void check_command(cli_command command, cli_options options, tenon_csv_file files[2]) {
    tenon_text_file printed;
    if (!run_command(command, &options, files, &printed)) return;
    const tenon_csv_source source = {.path = "",
                                     .text = printed.text,
                                     .delimiter = cli_choose_output_delimiter(&options, files)};
    const bool has_rows = !options.count && !options.explain;
    table_dimensions table = {};
    tenon_error error;
    REQUIRE(!has_rows || tenon_csv_tokenize(&source, measure_row, &table, &error));
    tenon_text_file_close(&printed);

    options.count = true;
    if (command != CLI_JOIN || !has_rows || !run_command(command, &options, files, &printed))
        return;
    char expected[32];
    const int size = snprintf(expected, sizeof expected, "%zu\n",
                              table.row_count - !options.file_options.csv.no_header);
    REQUIRE(printed.text.size == (size_t)size && memcmp(printed.text.bytes, expected, size) == 0);
    tenon_text_file_close(&printed);
}

/* `contents` replaces the files that the command line names. */
static void check_on_files(cli_command command, cli_options options, char *contents) {
    options.path_count = 2;
    options.thread_count = 1;
    tenon_csv_file files[2] = {};
    bool opened = true;
    for (int side = 0; opened && side < 2; side++) {
        const char *text = contents ? strsep(&contents, "\f") : "k,b\n1,x\n2,y\n";
        const memory_file file = create_memory_file(text, strlen(text));
        tenon_error error;
        opened = tenon_csv_open(file.path, options.file_options.csv, &files[side], &error);
        files[side].source.path = "file";
        close(file.descriptor);
    }
    if (opened) check_command(command, options, files);
    tenon_csv_close(&files[0]);
    tenon_csv_close(&files[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tenon_set_team_size(1);
    char *const input = strndup((const char *)data, size), *contents = input;
    REQUIRE(input);
    char *tokens[MAX_TOKENS + 1] = {}, *line = strsep(&contents, "\f");
    int token_count = 0;
    while (line && token_count < MAX_TOKENS) tokens[token_count++] = strsep(&line, "\n");
    const cli_command command = *input == 'u' ? CLI_UNION : CLI_JOIN;
    cli_options options;
    tenon_error error = {""};
    if (!cli_parse_options(command, token_count, tokens, &options, &error))
        REQUIRE(*error.message);
    else if (!options.help)
        check_on_files(command, options, contents);
    cli_free_options(&options);
    free(input);
    return 0;
}
