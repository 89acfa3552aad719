/* The `tenon` program. It exits with 0, with 1 after a failure, or with 2 for bad arguments. */
#include "datasets/support/team.h"
#include "harness/cli/commands.h"
#include "harness/cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int EXIT_USAGE = 2;

static int flush_standard_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_SUCCESS;
    perror("tenon: cannot write standard output");
    return EXIT_FAILURE;
}

static bool open_files_and_run(cli_command command, cli_job *job) {
    const cli_options *options = job->options;
    job->files = calloc(options->path_count, sizeof *job->files);
    if (!job->files) return tenon_error_set(job->error, "out of memory");
    size_t open_count = 0;
    while (open_count < options->path_count &&
           tenon_csv_open(options->paths[open_count], options->file_options.csv,
                          &job->files[open_count], job->error))
        open_count++;
    const bool ok = open_count == options->path_count &&
                    (command == CLI_JOIN ? cli_run_join(job) : cli_run_union(job));
    while (open_count > 0) tenon_csv_close(&job->files[--open_count]);
    free(job->files);
    return ok;
}

/* The progress line would garble rows that reach the terminal, possibly through a pipe. */
static bool rows_may_reach_terminal(const char *path) {
    struct stat file;
    const bool is_standard_output = !path || strcmp(path, "-") == 0;
    return (is_standard_output ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) == 0 &&
           !S_ISREG(file.st_mode);
}

static bool execute_command(cli_command command, const cli_options *options, tenon_error *error) {
    const bool prints_rows = !options->count && !options->explain;
    cli_job job = {.options = options, .error = error};
    job.output = tenon_output_open(prints_rows ? options->output : nullptr, error);
    if (!job.output) return false;
    tenon_set_team_size(options->thread_count);
    if (!prints_rows || !rows_may_reach_terminal(options->output)) cli_progress_start();
    const tenon_context_options context_options = {.threads = options->thread_count};
    const bool is_complete = tenon_context_create(&context_options, &job.context) == TENON_OK
                                 ? open_files_and_run(command, &job)
                                 : tenon_error_set(error, "out of memory");
    cli_progress_stop();
    tenon_context_destroy(job.context);
    return tenon_output_close(job.output, is_complete, error);
}

static int parse_and_execute(cli_command command, int argc, char **argv) {
    cli_options options;
    tenon_error error = {""};
    int status = EXIT_SUCCESS;
    if (!cli_parse_options(command, argc, argv, &options, &error)) {
        (void)fprintf(stderr, "tenon: %s\nSee `tenon %s --help`.\n", error.message, argv[0]);
        status = EXIT_USAGE;
    } else if (options.help) {
        cli_print_command_help(command);
        status = flush_standard_output();
    } else if (!execute_command(command, &options, &error)) {
        (void)fprintf(stderr, "tenon: %s\n", error.message);
        status = EXIT_FAILURE;
    }
    cli_free_options(&options);
    return status;
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "join") == 0) return parse_and_execute(CLI_JOIN, argc - 1, argv + 1);
    if (strcmp(command, "union") == 0) return parse_and_execute(CLI_UNION, argc - 1, argv + 1);
    if (strcmp(command, "generate") == 0) return cli_generate(argc - 1, argv + 1);
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0) {
        (void)fputs(cli_help, stdout);
        return flush_standard_output();
    }
    if (strcmp(command, "--version") == 0) {
        printf("tenon %s\n", tenon_version());
        return flush_standard_output();
    }
    if (argc > 1) (void)fprintf(stderr, "tenon: there is no command \"%s\"\n\n", command);
    (void)fputs(cli_help, stderr);
    return EXIT_USAGE;
}
