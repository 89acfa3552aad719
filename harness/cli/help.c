/* Usage text. The file-reading options come from the table that all programs share. */
#include "harness/cli/commands.h"

#include <stdio.h>
#include <string.h>

const char cli_help[] =
    "Usage: tenon COMMAND [ARGUMENT]...\n"
    "\n"
    "  join        join two CSV files\n"
    "  union       concatenate the rows of CSV files\n"
    "  generate    write two CSV files to join\n"
    "\n"
    "Examples:\n"
    "  tenon join customers.csv orders.csv --on customer_id --how left\n"
    "  tenon union january.csv february.csv --by-name -o both.csv\n"
    "  tenon generate --left-rows 1M --right-rows 100K --out data/\n"
    "\n"
    "`tenon COMMAND --help` lists the options; `tenon --version` the version.\n";

static const char join_usage[] =
    "Usage: tenon join LEFT RIGHT --on KEYS [OPTION]...\n"
    "\n"
    "The join:\n"
    "  --on KEYS               key columns separated by commas, or a condition in\n"
    "                          Spark SQL's syntax over left.x, right.y and bare names\n"
    "  --how TYPE              inner (default), left, right, full, semi, anti, cross\n"
    "  --select COLUMNS        such as 'name, left.*, right.id AS other_id'\n"
    "  --keep-order            keep LEFT's row order (default: any order)\n"
    "  --strategy NAME         auto (default), radix, broadcast, sort_merge,\n"
    "                          nested_loop, range, direct or or_split\n"
    "  --count                 print the row count instead of the rows\n"
    "  --explain               print the inferred types and the plan instead\n"
    "\n"
    "Comparing:\n";

static const char join_examples[] =
    "Examples:\n"
    "  tenon join customers.csv orders.csv --on customer_id --how left -o out.csv\n"
    "  tenon join regions.csv countries.csv --on 'iso_country = right.code' --count\n"
    "  tenon join sessions.csv events.csv --explain \\\n"
    "      --on 'left.user = right.user AND ts >= start AND ts < stop'\n"
    "  zcat routes.gz | tenon join - airports.dat --no-header --null '\\N' \\\n"
    "      --on 'left._c3 = right._c0'\n";

static const char union_usage[] =
    "Usage: tenon union FILE FILE... [OPTION]...\n"
    "\n"
    "Prints every file's rows in order, duplicates kept, under the first file's\n"
    "header. Columns are matched by position, unless a name has moved.\n"
    "  --by-name               match columns by name\n"
    "  --allow-missing-columns the same, with empty fields for missing columns\n"
    "  --by-position           match by position even if a name has moved\n";

static const char union_examples[] =
    "Examples:\n"
    "  tenon union january.csv february.csv -o both.csv\n"
    "  tenon union exports/*.csv --by-name --allow-missing-columns\n";

static const char file_help[] =
    "\nFiles:\n"
    "  A file may be a pipe, or - for standard input. Commas, semicolons, tabs and\n"
    "  pipes are recognised. Fields are written unchanged, in UTF-8.\n"
    "  -o, --output FILE       write FILE, once it is complete; it may be an input\n"
    "  --output-delimiter D    comma, semicolon, tab or pipe (default: as FILE's\n"
    "                          extension implies, or else the first input's)\n"
    "  --threads N             (default: every available CPU)\n";

/* Prints the file-reading options whose `affects_types` matches, wrapped at 80 columns. */
static void print_file_options(bool affects_types) {
    constexpr int INDENT = 26;
    constexpr size_t MAX_WIDTH = 80 - INDENT;
    const tenon_file_option *option;
    for (size_t i = 0; (option = tenon_get_file_option(i)); i++) {
        if (option->affects_types != affects_types) continue;
        int column = printf("  %s %s", option->name, option->value_name ? option->value_name : "");
        for (const char *line = option->help; *line; column = 0) {
            size_t width = strnlen(line, MAX_WIDTH);
            while (line[width] && line[width] != ' ') width--;
            printf("%*s%.*s\n", INDENT - column, "", (int)width, line);
            line += width + (line[width] == ' ');
        }
    }
}

void cli_print_command_help(cli_command command) {
    (void)fputs(command == CLI_JOIN ? join_usage : union_usage, stdout);
    if (command == CLI_JOIN) print_file_options(true);
    (void)fputs(file_help, stdout);
    print_file_options(false);
    printf("\n%s", command == CLI_JOIN ? join_examples : union_examples);
}
