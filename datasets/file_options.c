#include "datasets/file_options.h"

#include <string.h>
#include <strings.h>

/* Each list is in the order of its enum. */
static const char *const decimal_marks[] = {"auto", "point", "comma", nullptr};
static const char *const date_orders[] = {"auto", "dmy", "mdy", nullptr};
static const char *const extra_row_actions[] = {"keep", "skip", nullptr};

#define MEMBER(member) .offset = offsetof(tenon_file_options, member)
#define TYPE_MEMBER(member) MEMBER(types.member), .affects_types = true

static const tenon_file_option file_options[] = {
    {"--no-header", "no_header", nullptr, "the files have no header; columns are _c0, _c1, ...",
     MEMBER(csv.no_header)},
    {"--null", "null_text", "TEXT", "a value that means null, besides the empty field",
     TYPE_MEMBER(null_text)},
    {"--as-text", "as_text", "COLUMNS", "compare these as text, whatever they hold",
     TYPE_MEMBER(as_text)},
    {"--decimal-mark", "decimal_mark", "MARK",
     "point or comma, if the values are ambiguous; also declares that 1.1 and 1.10 in one key are "
     "numbers",
     TYPE_MEMBER(decimal_mark), .names = decimal_marks},
    {"--date-order", "date_order", "ORDER", "dmy or mdy, if the dates are ambiguous",
     TYPE_MEMBER(date_order), .names = date_orders},
    {"--encoding", "encoding", "NAME", "the files' encoding, such as windows-1252 or utf-16",
     MEMBER(csv.encoding)},
    {"--extra-rows", nullptr, "WHAT", "skip or keep rows that look like units or totals",
     MEMBER(csv.extra_rows), .names = extra_row_actions},
};
static_assert(sizeof file_options / sizeof *file_options == TENON_FILE_OPTION_COUNT);

const tenon_file_option *tenon_get_file_option(size_t index) {
    return index < TENON_FILE_OPTION_COUNT ? &file_options[index] : nullptr;
}

static bool parse_enum(const tenon_file_option *option, const char *value, unsigned *member,
                       tenon_error *error) {
    const char *const *names = option->names;
    if (names == decimal_marks && strcmp(value, ".") == 0) value = "point";
    if (names == decimal_marks && strcmp(value, ",") == 0) value = "comma";
    for (*member = 0; names[*member]; ++*member)
        if (strcasecmp(value, names[*member]) == 0) return true;
    /* Every enum has two values besides "auto". */
    return tenon_error_set(error, "%s cannot be \"%s\"; it takes %s or %s", option->name, value,
                           names[1], names[names[2] ? 2 : 0]);
}

bool tenon_set_file_option(tenon_file_options *options, const tenon_file_option *option,
                           const char *value, tenon_error *error) {
    void *member = (char *)options + option->offset;
    if (option->names) return parse_enum(option, value, member, error);
    if (option->value_name)
        *(const char **)member = value;
    else
        *(bool *)member = true;
    return true;
}

const char *tenon_format_file_option(const tenon_file_options *options,
                                     const tenon_file_option *option) {
    const void *member = (const char *)options + option->offset;
    if (!option->value_name) return *(const bool *)member ? "yes" : "no";
    const char *value =
        option->names ? option->names[*(const unsigned *)member] : *(const char *const *)member;
    return value ? value : "";
}
