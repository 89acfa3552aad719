#include "arrow/types.h"

#include <stdlib.h>

constexpr int64_t SECOND = TN_NANOSECONDS_PER_SECOND;
constexpr int64_t MILLISECOND = SECOND / 1000;
constexpr int64_t MICROSECOND = MILLISECOND / 1000;

/* A format that ends in a colon is a prefix, followed by parameters or a time zone. */
static const struct format_info {
    const char *format, *name;
    tn_type_kind kind;
    tn_layout layout;
    size_t byte_width;
    int64_t unit_nanoseconds;
} supported_formats[] = {
    {"l", "int64", TN_KIND_SIGNED, TN_LAYOUT_FIXED, 8, 0},
    {"i", "int32", TN_KIND_SIGNED, TN_LAYOUT_FIXED, 4, 0},
    {"s", "int16", TN_KIND_SIGNED, TN_LAYOUT_FIXED, 2, 0},
    {"c", "int8", TN_KIND_SIGNED, TN_LAYOUT_FIXED, 1, 0},
    {"g", "double", TN_KIND_FLOAT, TN_LAYOUT_FIXED, 8, 0},
    {"f", "float", TN_KIND_FLOAT, TN_LAYOUT_FIXED, 4, 0},
    {"e", "half float", TN_KIND_FLOAT, TN_LAYOUT_FIXED, 2, 0},
    {"u", "string", TN_KIND_STRING, TN_LAYOUT_OFFSETS, 4, 0},
    {"U", "string", TN_KIND_STRING, TN_LAYOUT_OFFSETS, 8, 0},
    {"vu", "string", TN_KIND_STRING, TN_LAYOUT_VIEWS, TN_VIEW_BYTES, 0},
    {"z", "binary", TN_KIND_BINARY, TN_LAYOUT_OFFSETS, 4, 0},
    {"Z", "binary", TN_KIND_BINARY, TN_LAYOUT_OFFSETS, 8, 0},
    {"vz", "binary", TN_KIND_BINARY, TN_LAYOUT_VIEWS, TN_VIEW_BYTES, 0},
    {"w:", "binary", TN_KIND_BINARY, TN_LAYOUT_FIXED, 0, 0},
    {"b", "boolean", TN_KIND_BOOLEAN, TN_LAYOUT_BITS, 0, 0},
    {"n", "null", TN_KIND_NULL, TN_LAYOUT_NONE, 0, 0},
    {"L", "uint64", TN_KIND_UNSIGNED, TN_LAYOUT_FIXED, 8, 0},
    {"I", "uint32", TN_KIND_UNSIGNED, TN_LAYOUT_FIXED, 4, 0},
    {"S", "uint16", TN_KIND_UNSIGNED, TN_LAYOUT_FIXED, 2, 0},
    {"C", "uint8", TN_KIND_UNSIGNED, TN_LAYOUT_FIXED, 1, 0},
    {"d:", "decimal", TN_KIND_DECIMAL, TN_LAYOUT_FIXED, 16, 0},
    {"tdD", "date", TN_KIND_DATE, TN_LAYOUT_FIXED, 4, TN_NANOSECONDS_PER_DAY},
    {"tdm", "date", TN_KIND_DATE, TN_LAYOUT_FIXED, 8, MILLISECOND},
    {"tss:", "timestamp[s]", TN_KIND_TIMESTAMP, TN_LAYOUT_FIXED, 8, SECOND},
    {"tsm:", "timestamp[ms]", TN_KIND_TIMESTAMP, TN_LAYOUT_FIXED, 8, MILLISECOND},
    {"tsu:", "timestamp[us]", TN_KIND_TIMESTAMP, TN_LAYOUT_FIXED, 8, MICROSECOND},
    {"tsn:", "timestamp[ns]", TN_KIND_TIMESTAMP, TN_LAYOUT_FIXED, 8, 1},
    {"tts", "time[s]", TN_KIND_TIME, TN_LAYOUT_FIXED, 4, SECOND},
    {"ttm", "time[ms]", TN_KIND_TIME, TN_LAYOUT_FIXED, 4, MILLISECOND},
    {"ttu", "time[us]", TN_KIND_TIME, TN_LAYOUT_FIXED, 8, MICROSECOND},
    {"ttn", "time[ns]", TN_KIND_TIME, TN_LAYOUT_FIXED, 8, 1},
    {"tDs", "duration[s]", TN_KIND_DURATION, TN_LAYOUT_FIXED, 8, SECOND},
    {"tDm", "duration[ms]", TN_KIND_DURATION, TN_LAYOUT_FIXED, 8, MILLISECOND},
    {"tDu", "duration[us]", TN_KIND_DURATION, TN_LAYOUT_FIXED, 8, MICROSECOND},
    {"tDn", "duration[ns]", TN_KIND_DURATION, TN_LAYOUT_FIXED, 8, 1},
};

static const char *const unsupported_names[][2] = {
    {"+l", "list"},     {"+L", "list"}, {"+v", "list"},  {"+w", "list"},
    {"+s", "struct"},   {"+m", "map"},  {"+u", "union"}, {"+r", "run-end encoded"},
    {"ti", "interval"},
};

static const struct format_info *find_format(const char *format) {
    for (size_t i = 0; i < TN_COUNT_OF(supported_formats); i++) {
        const char *pattern = supported_formats[i].format;
        for (size_t j = 0; pattern[j] == format[j]; j++)
            if (pattern[j] == '\0' || pattern[j] == ':') return &supported_formats[i];
    }
    return nullptr;
}

/* Parses up to `capacity` comma-separated integers. Returns their count, or 0 if malformed. */
static size_t parse_parameters(const char *cursor, long *values, size_t capacity) {
    for (size_t count = 0; count < capacity;) {
        char *end;
        values[count++] = strtol(cursor, &end, 10);
        if (end == cursor || (*end && *end != ',')) return 0;
        if (!*end) return count;
        cursor = end + 1;
    }
    return 0;
}

static bool decode_decimal(const char *parameters, tn_type *type) {
    long values[3] = {0, 0, 128};
    if (parse_parameters(parameters, values, 3) < 2) return false;
    long precision = values[0], scale = values[1], bits = values[2];
    long max_precision = bits == 32 ? 9 : bits == 64 ? 18 : bits == 128 ? 38 : bits == 256 ? 76 : 0;
    type->precision = (int)precision;
    type->scale = (int)scale;
    type->byte_width = (size_t)bits / 8;
    return precision >= 1 && precision <= max_precision && scale >= INT8_MIN && scale <= INT8_MAX;
}

static tn_type decode_format(const char *format) {
    const struct format_info *info = find_format(format);
    if (!info) return (tn_type){};
    tn_type type = {info->kind, info->layout, info->byte_width,
                    .unit_nanoseconds = info->unit_nanoseconds};
    if (format[0] == 'd' && !decode_decimal(format + 2, &type)) return (tn_type){};
    if (format[0] == 'w') {
        long width;
        if (!parse_parameters(format + 2, &width, 1) || width < 1 || width > INT32_MAX)
            return (tn_type){};
        type.byte_width = (size_t)width;
    }
    return type;
}

tn_type tn_decode_storage_type(const struct ArrowSchema *schema) {
    tn_type type = decode_format((schema->dictionary ? schema->dictionary : schema)->format);
    if (!schema->dictionary || type.kind == TN_KIND_UNSUPPORTED) return type;
    tn_type index_type = decode_format(schema->format);
    type.index_bytes = index_type.byte_width;
    return tn_is_integer_type(index_type) && !schema->dictionary->dictionary ? type : (tn_type){};
}

const char *tn_get_format(tn_type type) {
    for (size_t i = 0; i < TN_COUNT_OF(supported_formats); i++) {
        const struct format_info *info = &supported_formats[i];
        if (info->kind == type.kind && info->layout == type.layout &&
            info->byte_width == type.byte_width && info->unit_nanoseconds == type.unit_nanoseconds)
            return info->format;
    }
    return nullptr;
}

const char *tn_get_type_name(const tn_column *column) {
    const char *format = tn_get_value_format(column);
    if (column->type.kind != TN_KIND_UNSUPPORTED) return find_format(format)->name;
    for (size_t i = 0; i < TN_COUNT_OF(unsupported_names); i++)
        if (strncmp(format, unsupported_names[i][0], 2) == 0) return unsupported_names[i][1];
    return column->schema->dictionary ? "dictionary" : format;
}

/* Metadata is a pair count and then length-prefixed keys and values. All numbers are int32. */
size_t tn_get_metadata_bytes(const char *metadata) {
    if (!metadata) return 0;
    size_t bytes = 4, pair_count = tn_load_code(metadata, 0, 4);
    if (pair_count > INT32_MAX) return SIZE_MAX;
    for (size_t i = 0; i < 2 * pair_count; i++) {
        size_t length = tn_load_code(metadata + bytes, 0, 4);
        if (length > INT32_MAX) return SIZE_MAX;
        bytes += 4 + length;
    }
    return bytes;
}

bool tn_is_same_type(const tn_column *a, const tn_column *b) {
    tn_type x = a->type, y = b->type;
    return x.kind == y.kind && x.layout == y.layout && x.byte_width == y.byte_width &&
           x.unit_nanoseconds == y.unit_nanoseconds && x.precision == y.precision &&
           x.scale == y.scale && x.index_bytes == y.index_bytes &&
           (!x.index_bytes || a->schema->format[0] == b->schema->format[0]);
}
