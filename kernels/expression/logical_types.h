/* Type rules for extension types, time zones and ordered dictionaries in conditions. */
#pragma once

#include "expression/expression.h"

typedef struct tn_binder {
    tn_job *job;
    const tenon_table *const *tables;
    const tenon_table *const *prepared_tables; /* those that were bound, in a probe; else null */
} tn_binder;

typedef struct tn_node_description {
    char text[400];
} tn_node_description;

/* A bound node and its type, for error messages. */
tn_node_description tn_describe_node(const tn_binder *self, const tn_node *node);

/* Retypes the operands of a comparison that is not on stored values: to 128-bit integers for a UUID
 * against a string, and to ranks for an inequality on an ordered dictionary. */
bool tn_choose_decoding(const tn_binder *self, tn_relation relation, tn_node *a, tn_node *b);

/* Fails, naming both operands, on an operation that their logical types do not define. Time zones
 * and dictionaries may differ between probes, so a prepared join checks each probe table. */
bool tn_check_logical_types(tn_job *job, const tenon_table *const tables[2],
                            const tenon_table *const *prepared_tables,
                            const tn_expression *expression);

/* Converts 16 bytes to an integer with the same sort order. */
tn_int128 tn_decode_uuid(const char *bytes);

/* Reads 32 hexadecimal digits in either case, with any hyphens and optional braces. */
bool tn_parse_uuid(tn_string_view string, tn_int128 *uuid);
