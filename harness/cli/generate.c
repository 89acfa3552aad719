/* `tenon generate`: writes a benchmark workload as one CSV file per table. */
#include "datasets/dataset.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"
#include "datasets/workload_options.h"
#include "harness/cli/commands.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help_header[] =
    "usage: tenon generate --out DIRECTORY [options]\n"
    "\n"
    "Writes a workload of tenon-bench as left.csv and right.csv in DIRECTORY. The right side\n"
    "holds the keys and the left side refers to them. K, M and G are powers of ten. By default,\n"
    "4M left rows match 1M right rows on sparse64 keys, with 8 bytes of payload.\n"
    "--workload star writes fact.csv, dimension1.csv and so on.\n"
    "\n"
    "  --overwrite        replace existing files\n";

typedef struct generate_options {
    tenon_workload workload;
    const char *output_directory;
    bool overwrite, help;
} generate_options;

/* Results of getopt_long(). A workload option returns FIRST_WORKLOAD_OPTION plus its index. */
enum { OUT = UCHAR_MAX + 1, OVERWRITE, FIRST_WORKLOAD_OPTION };
constexpr size_t FIXED_OPTION_COUNT = 3;

/* Not a multiple of 8, so it cannot be a valid --payload. */
constexpr uint64_t PAYLOAD_UNSET = UINT64_MAX;

static void print_help(void) {
    (void)fputs(help_header, stdout);
    const tenon_workload_option *option;
    for (size_t i = 0; (option = tenon_get_workload_option(i)); i++)
        if (option->scope != TENON_SCOPE_LAYOUT)
            printf("  %-19s%s\n%21s%s\n", option->name, option->help, "",
                   tenon_describe_valid_values(option).text);
    puts("\nexample:\n  tenon generate --left-rows 1M --right-rows 100K --skew 1.2 --out data/");
}

static bool parse_options(int argc, char **argv, generate_options *options, tenon_error *error) {
    struct option long_options[FIXED_OPTION_COUNT + TENON_WORKLOAD_OPTION_COUNT + 1] = {
        {"help", no_argument, nullptr, 'h'},
        {"overwrite", no_argument, nullptr, OVERWRITE},
        {"out", required_argument, nullptr, OUT}};
    const tenon_workload_option *option;
    for (size_t i = 0, count = FIXED_OPTION_COUNT; (option = tenon_get_workload_option(i)); i++)
        if (option->scope != TENON_SCOPE_LAYOUT)
            long_options[count++] = (struct option){option->name + strlen("--"), required_argument,
                                                    nullptr, FIRST_WORKLOAD_OPTION + (int)i};
    for (int code; (code = getopt_long(argc, argv, ":h", long_options, nullptr)) != -1;) {
        const char *argument = argv[optind - 1];
        switch (code) {
        case 'h': options->help = true; break;
        case OVERWRITE: options->overwrite = true; break;
        case OUT: options->output_directory = optarg; break;
        case ':': return tenon_error_set(error, "%s needs a value", argument);
        case '?':
            return tenon_error_set(error, "unknown option %s; see tenon generate --help", argument);
        default:
            option = tenon_get_workload_option((size_t)(code - FIRST_WORKLOAD_OPTION));
            if (!tenon_workload_set_value(&options->workload, option, optarg, error)) return false;
        }
    }
    if (options->workload.payload == PAYLOAD_UNSET)
        options->workload.payload = tenon_is_h2o_workload(options->workload.shape) ? 0 : 8;
    if (optind < argc)
        return tenon_error_set(
            error, "generate takes no file, but was given %s; use --out DIRECTORY", argv[optind]);
    return options->help || (options->output_directory && *options->output_directory) ||
           tenon_error_set(error, "generate needs --out DIRECTORY");
}

/* Builds the path of one table's file, and creates its missing parent directories. */
static bool prepare_path(const generate_options *options, const char *name, char path[PATH_MAX],
                         tenon_error *error) {
    const char *directory = options->output_directory;
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    if (snprintf(path, PATH_MAX, "%s%s%s.csv", directory, slash, name) >= PATH_MAX)
        return tenon_error_set(error, "--out is too long");
    for (char *end = path; (end = strchr(end + 1, '/')); *end = '/') {
        *end = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return tenon_error_set(error, "cannot create the directory %s: %s", path,
                                   strerror(errno));
    }
    return options->overwrite || access(path, F_OK) != 0 ||
           tenon_error_set(error, "%s exists; --overwrite replaces it", path);
}

constexpr size_t BLOCK_BYTES = 1 << 20;
constexpr size_t MAX_FIELD_BYTES = TENON_FORMAT_BUFFER_BYTES + 1;

/* The generator's doubles have at most 15 digits. */
static size_t format_field(const tenon_column *column, size_t row, char *out) {
    if (tenon_column_is_null(column, row)) return 0;
    if (column->dictionary) {
        row = ((const uint32_t *)column->values)[row];
        column = column->dictionary;
    }
    if (column->offsets) {
        const tenon_string_view string = tenon_column_get_bytes(column, row);
        memcpy(out, string.bytes, string.size);
        return string.size;
    }
    if (column->format[0] == 'g')
        return (size_t)snprintf(out, MAX_FIELD_BYTES, "%.15g",
                                ((const double *)column->values)[row]);
    const int64_t value = column->width == 4 ? ((const int32_t *)column->values)[row]
                                             : ((const int64_t *)column->values)[row];
    return (size_t)snprintf(out, MAX_FIELD_BYTES, "%" PRId64, value);
}

static size_t format_rows(const tenon_frame *table, size_t first, size_t end, char *out) {
    size_t size = 0;
    for (size_t row = first; row < end; row++) {
        /* Readers skip an empty line, so write an empty quoted field. */
        if (table->column_count == 1 && tenon_column_is_null(table->columns, row))
            for (int i = 0; i < 2; i++) out[size++] = '"';
        for (size_t i = 0; i < table->column_count; i++) {
            size += format_field(&table->columns[i], row, out + size);
            out[size++] = i + 1 < table->column_count ? ',' : '\n';
        }
    }
    return size;
}

static bool write_header(const tenon_frame *table, tenon_output *output) {
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        if (!tenon_output_write(output, name, strlen(name)) ||
            !tenon_output_write(output, i + 1 < table->column_count ? "," : "\n", 1))
            return false;
    }
    return true;
}

/* Formats blocks of rows in parallel and writes them in order. Generated strings need no quotes. */
static bool write_table(const tenon_frame *table, tenon_output *output) {
    const size_t block_rows = BLOCK_BYTES / MAX_FIELD_BYTES / table->column_count;
    _Atomic bool ok = write_header(table, output);
#pragma omp parallel num_threads(tenon_reserve_team())
    {
        char *block = malloc(BLOCK_BYTES);
        if (!block) ok = false;
#pragma omp for ordered schedule(static, 1)
        for (size_t first = 0; first < table->rows; first += block_rows) {
            const size_t end = tenon_min(first + block_rows, table->rows);
            const size_t size = ok && block ? format_rows(table, first, end, block) : 0;
#pragma omp ordered
            if (ok && !tenon_output_write(output, block, size)) ok = false;
        }
        free(block);
    }
    return ok;
}

static bool write_file(const tenon_frame *table, const char *path, tenon_error *error) {
    tenon_output *output = tenon_output_open(path, error);
    if (!output) return false;
    tenon_error_set(error, "out of memory writing %s", path); /* a write error overwrites it */
    return tenon_output_close(output, write_table(table, output), error);
}

/* Table 0 is the fact table. */
static bool prepare_star_path(const generate_options *options, size_t table_index,
                              char path[PATH_MAX], tenon_error *error) {
    char name[32] = "fact";
    if (table_index > 0) (void)snprintf(name, sizeof name, "dimension%zu", table_index);
    return prepare_path(options, name, path, error);
}

static bool generate_star_files(const generate_options *options, tenon_error *error) {
    char path[PATH_MAX];
    /* Every path is checked before the first file is written. */
    for (size_t i = 0; i <= options->workload.dimension_count; i++)
        if (!prepare_star_path(options, i, path, error)) return false;
    tenon_dataset dataset;
    bool ok = tenon_dataset_generate(&options->workload, &dataset, error) &&
              prepare_star_path(options, 0, path, error) &&
              write_file(dataset.left_table, path, error);
    if (ok) printf("Wrote %s\n", path);
    for (size_t i = 0; ok && i < dataset.dimension_count; i++) {
        const tenon_dimension *dimension = &dataset.dimensions[i];
        ok = prepare_star_path(options, i + 1, path, error) &&
             write_file(dimension->table, path, error);
        if (ok) printf("Wrote %s. Join it with --on '%s'\n", path, dimension->on);
    }
    tenon_dataset_free(&dataset);
    return ok;
}

static bool generate_files(const generate_options *options, tenon_error *error) {
    if (!tenon_dataset_check_memory(&options->workload, error)) return false;
    if (options->workload.shape == TENON_WORKLOAD_STAR) return generate_star_files(options, error);
    char left[PATH_MAX], right[PATH_MAX];
    tenon_dataset dataset;
    if (!prepare_path(options, "left", left, error) ||
        !prepare_path(options, "right", right, error) ||
        !tenon_dataset_generate(&options->workload, &dataset, error))
        return false;
    const bool written = write_file(dataset.left_table, left, error) &&
                         write_file(dataset.right_table, right, error);
    if (written) printf("Wrote %s and %s. Join them with --on '%s'\n", left, right, dataset.on);
    tenon_dataset_free(&dataset);
    return written;
}

int cli_generate(int argc, char **argv) {
    generate_options options = {.workload = tenon_get_default_workload()};
    options.workload.payload = PAYLOAD_UNSET;
    tenon_histograms histograms = {};
    tenon_error error;
    int status = 0;
    if (!parse_options(argc, argv, &options, &error) ||
        !tenon_workload_load_histograms(&options.workload, &histograms, &error) ||
        !tenon_workload_validate(&options.workload, &error))
        status = 2;
    else if (options.help)
        print_help();
    else if (!generate_files(&options, &error))
        status = 1;
    if (status) (void)fprintf(stderr, "tenon: %s\n", error.message);
    tenon_histograms_free(&histograms);
    return status;
}
