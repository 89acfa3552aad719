#include "harness/cli/options.h"

#include "datasets/csv/writer.h"
#include "kernels/text/string_writer.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Ordered by command: `join` only, both, `union` only, and then the file-reading options. */
typedef enum option_id {
    ON,
    HOW,
    SELECT,
    STRATEGY,
    COUNT,
    EXPLAIN,
    KEEP_ORDER,
    HELP,
    OUTPUT,
    OUTPUT_DELIMITER,
    THREADS,
    BY_NAME,
    BY_POSITION,
    ALLOW_MISSING,
    FIRST_FILE_OPTION,
    OPTION_COUNT = FIRST_FILE_OPTION + TENON_FILE_OPTION_COUNT,
} option_id;

/* Indexed by option_id. collect_arguments() adds the file-reading options. */
static struct option long_options[OPTION_COUNT + 1] = {
    {"on", required_argument, nullptr, ON},
    {"how", required_argument, nullptr, HOW},
    {"select", required_argument, nullptr, SELECT},
    {"strategy", required_argument, nullptr, STRATEGY},
    {"count", no_argument, nullptr, COUNT},
    {"explain", no_argument, nullptr, EXPLAIN},
    {"keep-order", no_argument, nullptr, KEEP_ORDER},
    {"help", no_argument, nullptr, HELP},
    {"output", required_argument, nullptr, OUTPUT},
    {"output-delimiter", required_argument, nullptr, OUTPUT_DELIMITER},
    {"threads", required_argument, nullptr, THREADS},
    {"by-name", no_argument, nullptr, BY_NAME},
    {"by-position", no_argument, nullptr, BY_POSITION},
    {"allow-missing-columns", no_argument, nullptr, ALLOW_MISSING},
};

typedef struct raw_arguments {
    const char *values[OPTION_COUNT]; /* NULL if the option is absent, and "" for a flag */
    tenon_error *error;
} raw_arguments;

static bool is_option_of(cli_command command, int id) {
    if (id >= FIRST_FILE_OPTION)
        return command == CLI_JOIN ||
               !tenon_get_file_option((size_t)(id - FIRST_FILE_OPTION))->affects_types;
    return command == CLI_JOIN ? id < BY_NAME : id >= HELP;
}

static bool collect_arguments(cli_command command, int argc, char **argv,
                              raw_arguments *arguments) {
    for (int id = FIRST_FILE_OPTION; id < OPTION_COUNT; id++) {
        const tenon_file_option *option = tenon_get_file_option((size_t)(id - FIRST_FILE_OPTION));
        const int has_arg = option->value_name ? required_argument : no_argument;
        long_options[id] = (struct option){option->name + strlen("--"), has_arg, nullptr, id};
    }
    optind = 0; /* resets getopt's state */
    for (int id; (id = getopt_long(argc, argv, ":ho:", long_options, nullptr)) != -1;) {
        if (id == ':')
            return tenon_error_set(arguments->error, "%s needs a value", argv[optind - 1]);
        if (id == '?' && optopt > OPTION_COUNT)
            return tenon_error_set(arguments->error, "there is no option -%c", optopt);
        if (id == '?')
            return tenon_error_set(arguments->error, "there is no option %s", argv[optind - 1]);
        id = id == 'h' ? HELP : id == 'o' ? OUTPUT : id;
        if (!is_option_of(command, id))
            return tenon_error_set(arguments->error, "--%s is not an option of `tenon %s`",
                                   long_options[id].name, argv[0]);
        if (long_options[id].has_arg && arguments->values[id])
            return tenon_error_set(arguments->error, "--%s is given twice", long_options[id].name);
        arguments->values[id] = long_options[id].has_arg ? optarg : "";
    }
    return true;
}

static bool report_invalid_value(const raw_arguments *arguments, option_id id,
                                 const char *choices) {
    return tenon_error_set(arguments->error, "--%s cannot be \"%s\"; it takes %s",
                           long_options[id].name, arguments->values[id], choices);
}

/* Leaves *value unchanged if the option is absent. */
static bool parse_enum(const raw_arguments *arguments, option_id id, tenon_vocabulary names,
                       int *value) {
    if (!arguments->values[id] || (*value = tenon_parse_name(names, arguments->values[id])) >= 0)
        return true;
    char choices[256] = "";
    tn_string_writer writer = {choices, sizeof choices};
    for (int i = 0; tenon_name(names, i); i++)
        tn_append_format(&writer, "%s%s", i ? ", " : "", tenon_name(names, i));
    return report_invalid_value(arguments, id, choices);
}

static bool parse_file_options(const raw_arguments *arguments, tenon_file_options *options) {
    for (size_t i = 0; i < TENON_FILE_OPTION_COUNT; i++) {
        const char *value = arguments->values[FIRST_FILE_OPTION + i];
        if (value &&
            !tenon_set_file_option(options, tenon_get_file_option(i), value, arguments->error))
            return false;
    }
    return true;
}

static bool parse_delimiter(const raw_arguments *arguments, char *delimiter) {
    static const char *const aliases[][2] = {
        {",", "comma"}, {";", "semicolon"}, {"\t", "tab"}, {"\t", "\\t"}, {"|", "pipe"}};
    const char *value = arguments->values[OUTPUT_DELIMITER];
    for (size_t i = 0; value && i < sizeof aliases / sizeof *aliases; i++)
        if (strcmp(value, aliases[i][0]) == 0 || strcasecmp(value, aliases[i][1]) == 0)
            *delimiter = *aliases[i][0];
    return !value || *delimiter ||
           report_invalid_value(arguments, OUTPUT_DELIMITER, "comma, semicolon, tab or pipe");
}

static bool parse_thread_count(const raw_arguments *arguments, unsigned *thread_count) {
    const char *value = arguments->values[THREADS];
    if (!value) return true;
    char *end;
    const long number = strtol(value, &end, 10);
    *thread_count = (unsigned)number;
    return (!*end && number >= 1 && number <= TENON_MAX_THREADS) ||
           tenon_error_set(arguments->error, "--threads cannot be \"%s\"; it takes 1 to %d", value,
                           TENON_MAX_THREADS);
}

/* Splits the option's value at commas outside backquotes, unless it `is_single_item`. */
static bool parse_list(const raw_arguments *arguments, option_id id, bool is_single_item,
                       cli_list *list) {
    const char *cursor = arguments->values[id];
    if (!cursor) return true;
    list->items = calloc(strlen(cursor) + 2, sizeof *list->items);
    if (!list->items) return tenon_error_set(arguments->error, "out of memory");
    do {
        const char *start = cursor;
        for (bool is_quoted = false; *cursor && (is_single_item || is_quoted || *cursor != ',');
             cursor++)
            is_quoted ^= *cursor == '`';
        const tenon_string_view item =
            tenon_trim_view((tenon_string_view){start, (size_t)(cursor - start)});
        if (item.size == 0 && (is_single_item || id != ON)) /* a condition may contain ',,' */
            return tenon_error_set(arguments->error, "--%s \"%s\" has an empty name",
                                   long_options[id].name, arguments->values[id]);
        char *copy = strndup(item.bytes, item.size);
        if (!copy) return tenon_error_set(arguments->error, "out of memory");
        list->items[list->count++] = copy;
    } while (*cursor++);
    return true;
}

static void remove_backquotes(char *name) {
    char *output = name;
    for (const char *cursor = name + 1; *cursor && (*cursor != '`' || *++cursor); cursor++)
        *output++ = *cursor;
    *output = '\0';
}

static bool parse_on(const raw_arguments *arguments, cli_options *options) {
    const char *on = arguments->values[ON];
    if (!on)
        return options->join.type == TENON_JOIN_CROSS ||
               tenon_error_set(arguments->error,
                               "name the key columns or a condition with --on, or give --how cross "
                               "to pair every row with every row");
    if (!parse_list(arguments, ON, true, &options->on) ||
        !parse_list(arguments, ON, false, &options->key_names))
        return false;
    char **names = options->key_names.items;
    for (char **name = names; name && *name; name++)
        if (**name == '`') remove_backquotes(*name);
    options->file_options.csv.known_column = names ? names[0] : nullptr;
    return true;
}

static bool parse_join(const raw_arguments *arguments, cli_options *options) {
    if (options->path_count != 2)
        return tenon_error_set(arguments->error, "a join takes two files, not %zu",
                               options->path_count);
    int type = TENON_JOIN_INNER, strategy = TENON_STRATEGY_AUTO;
    if (!parse_enum(arguments, HOW, TENON_NAMES_JOIN_TYPE, &type) ||
        !parse_enum(arguments, STRATEGY, TENON_NAMES_STRATEGY, &strategy))
        return false;
    options->join.type = (tenon_join_type)type;
    options->join.strategy = (tenon_strategy)strategy;
    return parse_on(arguments, options) && parse_list(arguments, SELECT, false, &options->select);
}

static bool check_union(const cli_options *options, tenon_error *error) {
    if (options->path_count < 2)
        return tenon_error_set(error, "a union takes two files or more, not %zu",
                               options->path_count);
    return options->union_mode == TENON_UNION_BY_POSITION || !options->by_position ||
           tenon_error_set(error,
                           "--by-position cannot go with --by-name or --allow-missing-columns");
}

bool cli_parse_options(cli_command command, int argc, char **argv, cli_options *options,
                       tenon_error *error) {
    *options = (cli_options){};
    raw_arguments arguments = {.error = error};
    if (!collect_arguments(command, argc, argv, &arguments)) return false;
    const char *const *values = arguments.values;
    *options = (cli_options){
        .help = values[HELP],
        .paths = argv + optind,
        .path_count = (size_t)(argc - optind),
        .file_options.csv.extra_rows = TENON_EXTRA_REJECT,
        .output = values[OUTPUT],
        .thread_count = tenon_default_threads(),
        .count = values[COUNT],
        .explain = values[EXPLAIN],
        .keep_order = values[KEEP_ORDER],
        .union_mode = values[ALLOW_MISSING] ? TENON_UNION_BY_NAME_ALLOW_MISSING
                      : values[BY_NAME]     ? TENON_UNION_BY_NAME
                                            : TENON_UNION_BY_POSITION,
        .by_position = values[BY_POSITION],
    };
    if (options->help) return true;
    if (options->output && !*options->output)
        return report_invalid_value(&arguments, OUTPUT, "a file name");
    if (options->output && !options->count && !options->explain &&
        !tenon_csv_check_output_path(options->output, false, error))
        return false;
    if (!parse_thread_count(&arguments, &options->thread_count)) return false;
    if (!parse_delimiter(&arguments, &options->output_delimiter)) return false;
    if (!parse_file_options(&arguments, &options->file_options)) return false;
    size_t stdin_count = 0;
    for (int i = optind; i < argc; i++) stdin_count += strcmp(argv[i], "-") == 0;
    if (stdin_count > 1)
        return tenon_error_set(error, "only one file can be -, the standard input");
    return command == CLI_JOIN ? parse_join(&arguments, options) : check_union(options, error);
}

static void free_list(cli_list *list) {
    for (size_t i = 0; i < list->count; i++) free(list->items[i]);
    free(list->items);
}

void cli_free_options(cli_options *options) {
    free_list(&options->on);
    free_list(&options->key_names);
    free_list(&options->select);
}

char cli_choose_output_delimiter(const cli_options *options, const tenon_csv_file *first) {
    if (options->output_delimiter) return options->output_delimiter;
    const char implied = options->output ? tenon_csv_get_implied_delimiter(options->output) : 0;
    /* Where the comma is the decimal mark, spreadsheets expect semicolons in a .csv file. */
    if (!implied || (implied == ',' && first->source.delimiter == ';'))
        return first->source.delimiter;
    return implied;
}
