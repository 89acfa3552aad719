/* Logical types: what extension metadata, a time zone or a dictionary's order adds to storage. */
#pragma once

#include "arrow/table.h"

typedef enum tn_extension_kind {
    TN_EXTENSION_NONE, /* also arrow.json and arrow.bool8, which are a string and a boolean */
    TN_EXTENSION_UUID,
    TN_EXTENSION_PERIOD,
    TN_EXTENSION_UNKNOWN,
} tn_extension_kind;

typedef struct tn_type_description {
    char text[160];
} tn_type_description;

/* tn_decode_storage_type(), except that arrow.bool8 is a boolean. */
tn_type tn_decode_type(const struct ArrowSchema *schema);

/* Fails, naming the column, if its type is unsupported. `advice` ends the message. */
bool tn_require_supported(tn_job *job, const tn_column *column, const char *advice);

tn_extension_kind tn_get_extension_kind(const tn_column *column);

/* Whether both are TN_EXTENSION_NONE, or both have the same extension name and metadata. */
bool tn_has_same_extension(const tn_column *a, const tn_column *b);

/* Whether adjacent periods differ by 1 in storage, which is false for a frequency such as 2M. */
bool tn_has_unit_frequency(const tn_column *period);

/* Empty unless the column is a timestamp with a time zone. */
const char *tn_get_time_zone(const tn_column *column);
bool tn_has_non_utc_zone(const tn_column *column);

/* The type for error messages, with its extension, time zone or order. */
tn_type_description tn_describe_type(const tn_column *column);

/* Sets the metadata of `merged`, the schema of a column that holds the values of `a` and `b`. */
bool tn_merge_metadata(tn_job *job, tn_arena *arena, const tn_column *a, const tn_column *b,
                       struct ArrowSchema *merged);
