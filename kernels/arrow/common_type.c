/* Chooses the storage type, time zone and category order of the common type. */
#include "arrow/cast.h"
#include "arrow/categories.h"
#include "arrow/logical.h"

#include <stdio.h>

constexpr size_t MAX_FORMAT_BYTES = 32; /* without the time zone */

static bool is_numeric(tn_type type) {
    return tn_is_integer_type(type) || type.kind == TN_KIND_FLOAT || type.kind == TN_KIND_DECIMAL;
}

static bool is_date_or_timestamp(tn_type type) {
    return type.kind == TN_KIND_DATE || type.kind == TN_KIND_TIMESTAMP;
}

static int count_integer_digits(tn_type type) {
    static const int by_byte_width[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 20};
    return tn_is_integer_type(type) ? by_byte_width[type.byte_width] : type.precision - type.scale;
}

/* At the maximum precision Spark reduces the scale and rounds. This keeps the scale, so the cast
 * fails on a value that does not fit. */
static tn_type widen_to_decimal(tn_type a, tn_type b) {
    size_t byte_width = tn_max(tn_max(a.byte_width, b.byte_width), 16);
    int a_digits = count_integer_digits(a), b_digits = count_integer_digits(b);
    int scale = a.scale > b.scale ? a.scale : b.scale;
    int precision = (a_digits > b_digits ? a_digits : b_digits) + scale;
    return (tn_type){TN_KIND_DECIMAL, TN_LAYOUT_FIXED, byte_width,
                     (int)tn_min(precision, byte_width == 16 ? 38 : 76), .scale = scale};
}

static tn_type widen_numeric(tn_type a, tn_type b) {
    tn_type common = {a.kind, TN_LAYOUT_FIXED, .byte_width = tn_max(a.byte_width, b.byte_width)};
    if (a.kind == b.kind && a.kind != TN_KIND_DECIMAL) return common;
    if (a.kind == TN_KIND_FLOAT || b.kind == TN_KIND_FLOAT)
        return (tn_type){TN_KIND_FLOAT, TN_LAYOUT_FIXED, .byte_width = 8};
    if (!tn_is_integer_type(a) || !tn_is_integer_type(b)) return widen_to_decimal(a, b);
    size_t unsigned_bytes = (a.kind == TN_KIND_UNSIGNED ? a : b).byte_width;
    common.kind = TN_KIND_SIGNED;
    common.byte_width = tn_max(common.byte_width, 2 * unsigned_bytes);
    return common.byte_width <= 8 ? common : widen_to_decimal(a, b);
}

/* Whether every chunk of a string column is certain to fit 32-bit offsets once decoded. */
static bool fits_32_bit_offsets(const tenon_table *table, const tn_column *column) {
    if (column->type.layout != TN_LAYOUT_OFFSETS || column->type.byte_width != 4) return false;
    size_t max_length = 0;
    for (size_t chunk = 0; column->type.index_bytes && chunk < table->chunk_count; chunk++) {
        const tn_array *entries = column->chunks[chunk].dictionary;
        size_t new_count = tn_has_new_dictionary(column->chunks, chunk) ? entries->length : 0;
        for (size_t i = 0; i < new_count; i++)
            max_length = tn_max(max_length, tn_get_bytes(entries, i, TN_LAYOUT_OFFSETS, 4).length);
        if (max_length * column->chunks[chunk].length > INT32_MAX) return false;
    }
    return true;
}

/* Returns TN_KIND_UNSUPPORTED if there is no common type. */
static tn_type widen_type(const tenon_table *const tables[2], const tn_column *const columns[2]) {
    tn_type a = tn_get_value_type(columns[0]->type), b = tn_get_value_type(columns[1]->type);
    if (a.kind == TN_KIND_BOOLEAN && b.kind == TN_KIND_BOOLEAN)
        return (tn_type){.kind = TN_KIND_BOOLEAN, .layout = TN_LAYOUT_BITS};
    if (is_numeric(a) && is_numeric(b)) return widen_numeric(a, b);
    if (tn_is_string_or_binary(a) && tn_is_string_or_binary(b)) {
        bool is_32_bit = fits_32_bit_offsets(tables[0], columns[0]) &&
                         fits_32_bit_offsets(tables[1], columns[1]);
        return (tn_type){a.kind == b.kind ? a.kind : TN_KIND_BINARY, TN_LAYOUT_OFFSETS,
                         .byte_width = is_32_bit ? 4 : 8};
    }
    if (a.kind != b.kind && !(is_date_or_timestamp(a) && is_date_or_timestamp(b)))
        return (tn_type){};
    tn_type common = a.unit_nanoseconds <= b.unit_nanoseconds ? a : b;
    if (a.kind != b.kind) common.kind = TN_KIND_TIMESTAMP;
    return common;
}

/* The column whose time zone the common type takes: the first with a zone other than UTC, so that
 * comparisons with naive timestamps remain errors, or else the first with any zone. */
static const tn_column *choose_zone_column(const tn_column *a, const tn_column *b) {
    if (tn_has_non_utc_zone(a) != tn_has_non_utc_zone(b)) return tn_has_non_utc_zone(a) ? a : b;
    return !*tn_get_time_zone(a) && *tn_get_time_zone(b) ? b : a;
}

static const char *write_format(tn_job *job, tn_arena *arena, tn_type type, const char *zone) {
    size_t capacity = MAX_FORMAT_BYTES + strlen(zone);
    char *format = tn_arena_allocate(job, arena, capacity);
    if (!format) return nullptr;
    if (type.kind == TN_KIND_DECIMAL)
        (void)snprintf(format, capacity, "d:%d,%d%s", type.precision, type.scale,
                       type.byte_width == 16 ? "" : ",256");
    else
        (void)snprintf(format, capacity, "%s%s", tn_get_format(type), zone);
    return format;
}

static bool is_naive(const tn_column *column) {
    return column->type.kind == TN_KIND_DATE ||
           (column->type.kind == TN_KIND_TIMESTAMP && !*tn_get_time_zone(column));
}

static bool is_uuid_with_storage(const tn_column *uuid, const tn_column *storage) {
    return tn_get_extension_kind(uuid) == TN_EXTENSION_UUID && !uuid->type.index_bytes &&
           tn_get_extension_kind(storage) == TN_EXTENSION_NONE && tn_is_same_type(uuid, storage);
}

static bool fail_no_common_type(tn_job *job, const tn_column *a, const tn_column *b,
                                const char *advice) {
    return tn_fail(job, TENON_ERROR_INVALID,
                   "columns `%s` (%s) and `%s` (%s) have no common type; %s", a->name,
                   tn_describe_type(a).text, b->name, tn_describe_type(b).text, advice);
}

/* Fails, naming both columns, if their logical types cannot share one column. */
static bool check_mergeable(tn_job *job, const tn_column *a, const tn_column *b) {
    if (is_uuid_with_storage(a, b) || is_uuid_with_storage(b, a)) return true;
    if (!tn_has_same_extension(a, b))
        return fail_no_common_type(job, a, b, "cast one to the type of the other");
    if ((is_naive(a) && tn_has_non_utc_zone(b)) || (is_naive(b) && tn_has_non_utc_zone(a)))
        return fail_no_common_type(job, a, b, "give both a time zone, or neither");
    return true;
}

/* For columns whose storage differs. An extension type permits only dictionary decoding. */
static bool widen_schema(tn_job *job, tn_arena *arena, const tenon_table *const tables[2],
                         const tn_column *const columns[2], struct ArrowSchema *schema) {
    const tn_column *a = columns[0], *b = columns[1];
    tn_type type = widen_type(tables, columns);
    if (type.kind == TN_KIND_UNSUPPORTED)
        return fail_no_common_type(job, a, b, "cast one to the type of the other");
    const char *format = write_format(job, arena, type, tn_get_time_zone(choose_zone_column(a, b)));
    if (!format) return false;
    *schema = (struct ArrowSchema){.format = format};
    if (tn_get_extension_kind(a) == TN_EXTENSION_NONE) return true;
    return (!strcmp(format, tn_get_value_format(a)) && !strcmp(format, tn_get_value_format(b))) ||
           fail_no_common_type(job, a, b, "give both the same storage type");
}

/* If both columns are ordered dictionaries that differ in storage but agree in their categories,
 * returns the column with the most categories, its `chunks` advanced to the chunk that has them.
 * Otherwise the result's `schema` is NULL. */
static tn_column find_common_order(tn_job *job, const tenon_table *const tables[2],
                                   const tn_column *const columns[2]) {
    const tn_column *a = columns[0], *b = columns[1];
    if (!tn_is_ordered_dictionary(a) || !tn_is_ordered_dictionary(b) || tn_is_same_type(a, b) ||
        a->type.kind != b->type.kind || strcmp(tn_get_time_zone(a), tn_get_time_zone(b)) != 0)
        return (tn_column){};
    tn_categories longest = {.type = &a->type};
    for (size_t i = 0; i < 2; i++) {
        if (!tn_validate_values(job, tables[i], columns[i])) return (tn_column){};
        longest = tn_find_longest_categories(columns[i], tables[i]->chunk_count, longest);
    }
    for (size_t i = 0; i < 2; i++)
        if (!tn_are_indices_ranks(columns[i], tables[i]->chunk_count, longest))
            return (tn_column){};
    tn_column common = longest.type == &a->type ? *a : *b;
    if (!longest.entries) return common;
    while (common.chunks->dictionary != longest.entries) common.chunks++;
    size_t max_rank = tn_max(longest.entries->length, 1) - 1;
    return max_rank <= tn_get_max_index(&common) ? common : (tn_column){};
}

bool tn_find_common_type(tn_job *job, tn_arena *arena, const tenon_table *const tables[2],
                         const tn_column *const columns[2], tn_column *common) {
    const tn_column *a = columns[0], *b = columns[1];
    struct ArrowSchema *schema = tn_arena_allocate(job, arena, sizeof *schema);
    if (!schema) return false;
    tn_column ordered = {};
    if (a->type.kind == TN_KIND_NULL || b->type.kind == TN_KIND_NULL) {
        *schema = *(b->type.kind == TN_KIND_NULL ? a : b)->schema;
    } else {
        if (check_mergeable(job, a, b)) ordered = find_common_order(job, tables, columns);
        if (!tn_is_job_ok(job)) return false;
        if (ordered.schema) {
            *schema = *ordered.schema;
        } else if (tn_is_same_type(a, b)) {
            *schema = *choose_zone_column(a, b)->schema;
            schema->flags = a->schema->flags & b->schema->flags;
        } else if (!widen_schema(job, arena, tables, columns, schema)) {
            return false;
        }
        if (!tn_merge_metadata(job, arena, a, b, schema)) return false;
    }
    bool may_be_null = a->may_be_null || b->may_be_null;
    *common =
        (tn_column){a->name, tn_decode_type(schema), may_be_null, ordered.chunks, .schema = schema};
    return true;
}
