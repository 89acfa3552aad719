#include "datasets/workload_options.h"

#include "kernels/text/string_writer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/join.h>

/* Each in the order of its enum. */
static const char *const workload_kinds[] = {
    "equi",   "points",    "sessions", "long_interval", "band",        "overlap", "inequality",
    "or",     "few_users", "never",    "never_left",    "never_right", "h2o_q1",  "h2o_q2",
    "h2o_q3", "h2o_q4",    "h2o_q5",   "star",          nullptr};
static const char *const key_kinds[] = {"dense32",     "dense64",     "sparse32",   "sparse64",
                                        "tpch32",      "tpch64",      "string",     "composite",
                                        "high32",      "high64",      "low64",      "stepped64",
                                        "colliding64", "long_string", "equal_pair", nullptr};
static const char *const overlaps[] = {"independent", "same", nullptr};
static const char *const hot_rows[] = {"anywhere", "unsampled", nullptr};
static const char *const references[] = {"random", "even", "lineitem", nullptr};
static const char *const orders[] = {"shuffled", "sorted",        "clustered",
                                     "reversed", "nearly_sorted", nullptr};

#define MEMBER(member, option_kind)                                                                \
    .offset = offsetof(tenon_workload, member), .kind = (option_kind)
#define COUNT(member, minimum, maximum)                                                            \
    MEMBER(member, TENON_OPTION_UINT64), .min_value = (minimum), .max_value = (maximum)
#define ROWS(member) COUNT(member, 0, TENON_MAX_ROWS)
#define EXPONENT(member) MEMBER(member, TENON_OPTION_FLOAT64)
#define SHARE(member) MEMBER(member, TENON_OPTION_FLOAT64), .max_value = 1
#define NAME(member, value_names) MEMBER(member, TENON_OPTION_ENUM), .names = (value_names)
#define LIST(member, maximum) MEMBER(member, TENON_OPTION_LIST), .max_value = (maximum)
#define PATH(member) MEMBER(member, TENON_OPTION_PATH)

static const tenon_workload_option options[] = {
    {"--workload", "workload", "the tables and their condition", NAME(shape, workload_kinds),
     .scope = TENON_SCOPE_TABLES},
    {"--left-rows", "left_rows", "rows that refer to keys", ROWS(left_rows),
     .scope = TENON_SCOPE_TABLES},
    {"--right-rows", "right_rows", "rows that hold the key domain", ROWS(right_rows),
     .scope = TENON_SCOPE_TABLES},
    {"--keys", "keys", "the keys' type, spread and width", NAME(keys, key_kinds),
     .scope = TENON_SCOPE_FOREIGN_KEYS},
    {"--skew", "skew", "Zipf exponent of the left keys", EXPONENT(skew),
     .scope = TENON_SCOPE_FOREIGN_KEYS},
    {"--right-skew", "right_skew", "Zipf exponent of the right keys", EXPONENT(right_skew)},
    {"--hot-overlap", "hot_overlap", "whether the sides share their hot keys",
     NAME(hot_overlap, overlaps)},
    {"--hot-keys", "hot_keys", "hot keys to plant", ROWS(hot_keys)},
    {"--hot-share", "hot_share", "share of left rows that those keys take", SHARE(hot_share)},
    {"--right-hot-share", "right_hot_share", "share of right rows that those keys take",
     SHARE(right_hot_share)},
    {"--hot-rows", "hot_rows", "which rows those keys may take", NAME(hot_rows, hot_rows)},
    {"--left-histogram", "left_histogram", "left rows per key, scaled to --left-rows",
     PATH(left_histogram)},
    {"--right-histogram", "right_histogram", "right rows per key, scaled to --right-rows",
     PATH(right_histogram)},
    {"--references", "references", "how the left rows refer to the keys",
     NAME(references, references)},
    {"--duplicates", "duplicates", "right rows per key", COUNT(duplicates, 1, TENON_MAX_ROWS)},
    {"--hit-rate", "hit_rate", "share of left rows with a key in the domain", SHARE(hit_rate)},
    {"--nulls", "nulls", "share of null keys on each side", SHARE(nulls)},
    {"--order", "order", "row order of both sides", NAME(order, orders)},
    {"--dimensions", "dimensions", "dimension tables of --workload star",
     COUNT(dimension_count, 1, TENON_MAX_DIMENSIONS), .scope = TENON_SCOPE_STAR},
    {"--dimension-sizes", "dimension_sizes", "the ratio in which they divide --right-rows",
     LIST(dimension_sizes, 0), .scope = TENON_SCOPE_STAR},
    {"--selectivity", "selectivity", "share of each dimension's rows that pass its filter",
     LIST(selectivities, 1), .scope = TENON_SCOPE_STAR},
    {"--payload", "payload", "further bytes in each whole row, 8 to a column",
     COUNT(payload, 0, TENON_MAX_PAYLOAD), .scope = TENON_SCOPE_TABLES},
    {"--chunk-rows", "chunk_rows", "rows in each Arrow chunk; 0 leaves a table whole",
     ROWS(chunk_rows), .scope = TENON_SCOPE_LAYOUT},
    {"--seed", "seed", "the generator's seed", COUNT(seed, 0, UINT64_MAX),
     .scope = TENON_SCOPE_TABLES},
};
static_assert(sizeof options / sizeof *options == TENON_WORKLOAD_OPTION_COUNT);

const tenon_workload_option *tenon_get_workload_option(size_t index) {
    return index < TENON_WORKLOAD_OPTION_COUNT ? &options[index] : nullptr;
}

bool tenon_is_in_scope(tenon_option_scope scope, tenon_workload_kind shape) {
    switch (scope) {
    case TENON_SCOPE_KEYS: return shape == TENON_WORKLOAD_EQUI;
    case TENON_SCOPE_FOREIGN_KEYS:
        return shape == TENON_WORKLOAD_EQUI || shape == TENON_WORKLOAD_STAR;
    case TENON_SCOPE_STAR: return shape == TENON_WORKLOAD_STAR;
    default: return true;
    }
}

static const char *get_enum_name(const tenon_workload_option *option, unsigned value) {
    for (unsigned i = 0; option->names[i]; i++)
        if (i == value) return option->names[i];
    return "";
}

tenon_option_value tenon_workload_get_value(const tenon_workload *workload,
                                            const tenon_workload_option *option) {
    const void *member = (const char *)workload + option->offset;
    tenon_option_value value = {.text = ""};
    switch (option->kind) {
    case TENON_OPTION_UINT64: value.count = *(const uint64_t *)member; break;
    case TENON_OPTION_FLOAT64: value.float64 = *(const double *)member; break;
    case TENON_OPTION_ENUM: value.text = get_enum_name(option, *(const unsigned *)member); break;
    case TENON_OPTION_PATH:
    case TENON_OPTION_LIST:
        if (*(const char *const *)member) value.text = *(const char *const *)member;
    }
    return value;
}

static bool is_valid_float64(const tenon_workload_option *option, double value) {
    return isfinite(value) && value >= 0 &&
           (!option->max_value || value <= (double)option->max_value);
}

static bool is_valid_list(const tenon_workload_option *option, const char *text) {
    tenon_number_list list;
    bool ok = tenon_parse_number_list(text, &list);
    for (size_t i = 0; ok && i < TENON_MAX_DIMENSIONS; i++)
        ok = is_valid_float64(option, list.values[i]);
    return ok;
}

static bool is_valid(const tenon_workload *workload, const tenon_workload_option *option) {
    const tenon_option_value value = tenon_workload_get_value(workload, option);
    switch (option->kind) {
    case TENON_OPTION_UINT64:
        return value.count >= option->min_value && value.count <= option->max_value;
    case TENON_OPTION_FLOAT64: return is_valid_float64(option, value.float64);
    case TENON_OPTION_LIST: return is_valid_list(option, value.text);
    case TENON_OPTION_ENUM: return *value.text;
    default: return true;
    }
}

static bool parse_name(const char *const *names, const char *text, unsigned *value) {
    for (*value = 0; names[*value]; ++*value)
        if (strcasecmp(text, names[*value]) == 0) return true;
    return false;
}

static bool parse_value(const tenon_workload_option *option, const char *text, void *member) {
    switch (option->kind) {
    case TENON_OPTION_UINT64: return tenon_parse_count(text, member);
    case TENON_OPTION_FLOAT64: return tenon_parse_float64(text, member);
    case TENON_OPTION_ENUM: return parse_name(option->names, text, member);
    default: *(const char **)member = text; return *text;
    }
}

bool tenon_workload_set_value(tenon_workload *workload, const tenon_workload_option *option,
                              const char *text, tenon_error *error) {
    if (parse_value(option, text, (char *)workload + option->offset) && is_valid(workload, option))
        return true;
    return tenon_error_set(error, "%s: '%.200s' is not %s", option->name, text,
                           tenon_describe_valid_values(option).text);
}

tenon_option_description tenon_describe_valid_values(const tenon_workload_option *option) {
    tenon_option_description description = {"a key,count CSV file"};
    tn_string_writer writer = {description.text, sizeof description.text};
    if (option->kind == TENON_OPTION_UINT64)
        tn_append_format(&writer, "a whole number from %" PRIu64 " to %" PRIu64, option->min_value,
                         option->max_value);
    const bool is_list = option->kind == TENON_OPTION_LIST;
    const bool has_float64 = is_list || option->kind == TENON_OPTION_FLOAT64;
    if (has_float64 && option->max_value)
        tn_append_format(&writer, "a number from 0 to %" PRIu64, option->max_value);
    else if (has_float64)
        tn_append_format(&writer, "a number, 0 or more");
    if (is_list) tn_append_format(&writer, ", or one per dimension, as in 1:0.5:0.1");
    for (size_t i = 0; option->names && option->names[i]; i++)
        tn_append_format(&writer, "%s%s", i ? ", " : "one of ", option->names[i]);
    return description;
}

static bool is_default(const tenon_workload *workload, const tenon_workload_option *option) {
    const tenon_workload defaults = tenon_get_default_workload();
    const tenon_option_value a = tenon_workload_get_value(workload, option);
    const tenon_option_value b = tenon_workload_get_value(&defaults, option);
    return a.count == b.count && a.float64 == b.float64 && strcmp(a.text, b.text) == 0;
}

/* A workload of another kind may leave the options of a star zero-initialized. */
static bool is_omitted(const tenon_workload *workload, const tenon_workload_option *option) {
    const tenon_option_value value = tenon_workload_get_value(workload, option);
    return option->scope == TENON_SCOPE_STAR && workload->shape != TENON_WORKLOAD_STAR &&
           value.count == 0 && !*value.text;
}

bool tenon_workload_validate(const tenon_workload *workload, tenon_error *error) {
    static const char *const scope_names[] = {[TENON_SCOPE_KEYS] = "equi",
                                              [TENON_SCOPE_FOREIGN_KEYS] = "equi or star",
                                              [TENON_SCOPE_STAR] = "star"};
    for (auto option = options; option < options + TENON_WORKLOAD_OPTION_COUNT; option++) {
        if (is_omitted(workload, option)) continue;
        if (!is_valid(workload, option))
            return tenon_error_set(error, "%s must be %s", option->name,
                                   tenon_describe_valid_values(option).text);
        if (!tenon_is_in_scope(option->scope, workload->shape) && !is_default(workload, option))
            return tenon_error_set(
                error, "%s cannot be used with this --workload (%s); it requires --workload %s",
                option->name, workload_kinds[workload->shape], scope_names[option->scope]);
    }
    return tenon_workload_check_consistency(workload, error);
}

bool tenon_parse_count(const char *text, uint64_t *count) {
    static const char suffixes[] = "KMG";
    if (!isdigit((unsigned char)text[*text == '.'])) return false;
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (!*end) return errno == 0;
    double scaled = strtod(text, &end);
    const char *suffix = *end && !end[1] ? strchr(suffixes, toupper((unsigned char)*end)) : nullptr;
    if (!suffix || end != text + strspn(text, "0123456789.")) return false;
    scaled *= pow(1000, (double)(suffix - suffixes + 1));
    if (scaled > 1e15 || fabs(scaled - round(scaled)) > 1e-4) return false;
    *count = (uint64_t)round(scaled);
    return true;
}

bool tenon_parse_float64(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end) + 0.0; /* turns -0 into 0 */
    return *text && !*end && !text[strspn(text, "0123456789.eE+-")] && isfinite(*number);
}
