#include "arrow/logical.h"

#include "arrow/types.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

constexpr char EXTENSION_NAME[] = "ARROW:extension:name";
constexpr char EXTENSION_METADATA[] = "ARROW:extension:metadata";
/* Set by the Python binding on columns that must return to pandas with a nullable dtype. */
constexpr char PANDAS_DTYPE[] = "tenon:pandas_dtype";

static tn_string_view wrap_string(const char *string) {
    return (tn_string_view){string, strlen(string)};
}

static tn_string_view read_metadata_string(const char **cursor) {
    tn_string_view string = {*cursor + 4, tn_load_code(*cursor, 0, 4)};
    *cursor = string.bytes + string.length;
    return string;
}

/* Empty if `key` is absent. */
static tn_string_view find_metadata_value(const struct ArrowSchema *schema, const char *key) {
    if (!schema->metadata) return wrap_string("");
    const char *cursor = schema->metadata + 4;
    for (size_t pair_count = tn_load_code(schema->metadata, 0, 4); pair_count > 0; pair_count--) {
        tn_string_view pair_key = read_metadata_string(&cursor);
        tn_string_view value = read_metadata_string(&cursor);
        if (tn_are_equal_strings(pair_key, wrap_string(key))) return value;
    }
    return wrap_string("");
}

static tn_string_view find_extension_value(const struct ArrowSchema *schema, const char *key) {
    bool is_on_values = schema->dictionary && !find_metadata_value(schema, EXTENSION_NAME).length;
    return find_metadata_value(is_on_values ? schema->dictionary : schema, key);
}

static bool has_extension(const struct ArrowSchema *schema, const char *name) {
    return tn_are_equal_strings(find_extension_value(schema, EXTENSION_NAME), wrap_string(name));
}

tn_type tn_decode_type(const struct ArrowSchema *schema) {
    tn_type type = tn_decode_storage_type(schema);
    if (type.kind == TN_KIND_SIGNED && type.byte_width == 1 && has_extension(schema, "arrow.bool8"))
        type.kind = TN_KIND_BOOLEAN;
    return type;
}

tn_extension_kind tn_get_extension_kind(const tn_column *column) {
    const struct ArrowSchema *schema = column->schema;
    const char *format = tn_get_value_format(column);
    if (has_extension(schema, "") ||
        (has_extension(schema, "arrow.json") && column->type.kind == TN_KIND_STRING) ||
        (has_extension(schema, "arrow.bool8") && column->type.kind == TN_KIND_BOOLEAN))
        return TN_EXTENSION_NONE;
    if (has_extension(schema, "arrow.uuid") && strcmp(format, "w:16") == 0)
        return TN_EXTENSION_UUID;
    if (has_extension(schema, "pandas.period") && strcmp(format, "l") == 0)
        return TN_EXTENSION_PERIOD;
    return TN_EXTENSION_UNKNOWN;
}

static bool have_same_value(const tn_column *a, const tn_column *b, const char *key) {
    return tn_are_equal_strings(find_extension_value(a->schema, key),
                                find_extension_value(b->schema, key));
}

bool tn_has_same_extension(const tn_column *a, const tn_column *b) {
    tn_extension_kind kind = tn_get_extension_kind(a);
    if (kind != tn_get_extension_kind(b)) return false;
    return kind == TN_EXTENSION_NONE ||
           (have_same_value(a, b, EXTENSION_NAME) && have_same_value(a, b, EXTENSION_METADATA));
}

bool tn_has_unit_frequency(const tn_column *period) {
    /* For example, {"freq": "M"}. */
    tn_string_view metadata = find_extension_value(period->schema, EXTENSION_METADATA);
    for (size_t i = 0; i < metadata.length; i++)
        if (isdigit((unsigned char)metadata.bytes[i])) return false;
    return true;
}

const char *tn_get_time_zone(const tn_column *column) {
    if (column->type.kind != TN_KIND_TIMESTAMP) return "";
    return tn_get_value_format(column) + strlen("tsu:");
}

bool tn_has_non_utc_zone(const tn_column *column) {
    static const char *const utc_names[] = {"",          "UTC",       "UCT",  "GMT",
                                            "Universal", "Greenwich", "Zulu", "Z"};
    const char *zone = tn_get_time_zone(column);
    if (strncasecmp(zone, "Etc/", 4) == 0) zone += 4;
    for (size_t i = 0; i < TN_COUNT_OF(utc_names); i++) {
        size_t length = strlen(utc_names[i]);
        if (strncasecmp(zone, utc_names[i], length) != 0) continue;
        const char *offset = zone + length;
        if (offset[strspn(offset, "+-0:")] == '\0') return false;
    }
    return true;
}

tn_type_description tn_describe_type(const tn_column *column) {
    tn_type_description out;
    tn_string_view name = find_extension_value(column->schema, EXTENSION_NAME);
    tn_string_view metadata = find_extension_value(column->schema, EXTENSION_METADATA);
    const char *zone = tn_get_time_zone(column);
    if (name.length)
        (void)snprintf(out.text, sizeof out.text, "%.*s%s%.*s", (int)tn_min(name.length, 60),
                       name.bytes, metadata.length ? " " : "", (int)tn_min(metadata.length, 80),
                       metadata.bytes);
    else
        (void)snprintf(out.text, sizeof out.text, "%s%.60s%s%.60s",
                       tn_is_ordered_dictionary(column) ? "ordered dictionary of " : "",
                       tn_get_type_name(column), *zone ? " in " : "", zone);
    /* Extension metadata may be binary. */
    for (char *byte = out.text; *byte; byte++)
        if (*byte < ' ' || *byte > '~') *byte = '?';
    return out;
}

bool tn_require_supported(tn_job *job, const tn_column *column, const char *advice) {
    return column->type.kind != TN_KIND_UNSUPPORTED ||
           tn_fail(job, TENON_ERROR_UNSUPPORTED,
                   "column `%s` has type %s, which is not supported; %s", column->name,
                   tn_describe_type(column).text, advice);
}

/* `pairs` alternates keys and values. */
static const char *write_metadata(tn_job *job, tn_arena *arena, const tn_string_view *pairs,
                                  uint32_t pair_count) {
    size_t byte_count = 4, string_count = 2 * (size_t)pair_count;
    for (size_t i = 0; i < string_count; i++) byte_count += 4 + pairs[i].length;
    char *metadata = tn_arena_allocate(job, arena, byte_count);
    if (!metadata) return nullptr;
    char *cursor = (char *)memcpy(metadata, &pair_count, 4) + 4;
    for (size_t i = 0; i < string_count; i++) {
        memcpy(cursor, &(uint32_t){pairs[i].length}, 4);
        cursor = (char *)memcpy(cursor + 4, pairs[i].bytes, pairs[i].length) + pairs[i].length;
    }
    return metadata;
}

static tn_string_view get_metadata(const struct ArrowSchema *schema) {
    return (tn_string_view){schema->metadata ? schema->metadata : "",
                            tn_get_metadata_bytes(schema->metadata)};
}

bool tn_merge_metadata(tn_job *job, tn_arena *arena, const tn_column *a, const tn_column *b,
                       struct ArrowSchema *merged) {
    bool is_identical = tn_is_same_type(a, b) &&
                        tn_are_equal_strings(get_metadata(a->schema), get_metadata(b->schema));
    merged->metadata = is_identical ? a->schema->metadata : nullptr;
    if (is_identical) return true;
    tn_string_view name = find_extension_value(a->schema, EXTENSION_NAME);
    tn_string_view dtype = find_metadata_value(a->schema, PANDAS_DTYPE);
    if (!dtype.length) dtype = find_metadata_value(b->schema, PANDAS_DTYPE);
    bool is_on_values = merged->dictionary && !has_extension(merged, "");
    bool is_bit_packed = a->type.kind == TN_KIND_BOOLEAN && !tn_is_same_type(a, b); /* from bool8 */
    if (name.length && have_same_value(a, b, EXTENSION_NAME) && !is_on_values && !is_bit_packed) {
        tn_string_view pairs[] = {wrap_string(EXTENSION_NAME), name,
                                  wrap_string(EXTENSION_METADATA),
                                  find_extension_value(a->schema, EXTENSION_METADATA)};
        merged->metadata = write_metadata(job, arena, pairs, 2);
    } else if (dtype.length) {
        tn_string_view pair[] = {wrap_string(PANDAS_DTYPE), dtype};
        merged->metadata = write_metadata(job, arena, pair, 1);
    }
    return tn_is_job_ok(job);
}
