/* Tables: Arrow data, imported without a copy. */
#ifndef TENON_TABLE_H
#define TENON_TABLE_H

#include <tenon/arrow.h>
#include <tenon/context.h>

/* A table never changes. Any context and any number of threads may use it at once. */
typedef struct tenon_table tenon_table;

/* Both take ownership of their Arrow arguments, and release them even on failure, when *table is
 * NULL. The data is a struct array, whose children are the columns. */
TENON_API tenon_status tenon_table_from_stream(tenon_context *context,
                                               struct ArrowArrayStream *stream,
                                               tenon_table **table);
TENON_API tenon_status tenon_table_from_batch(tenon_context *context, struct ArrowSchema *schema,
                                              struct ArrowArray *array, tenon_table **table);

TENON_API uint64_t tenon_table_rows(const tenon_table *table);

/* The Arrow data is released once no result shares it. Any thread may call it. NULL is ignored. */
TENON_API void tenon_table_free(tenon_table *table);

typedef enum tenon_union_mode {
    TENON_UNION_BY_POSITION,
    TENON_UNION_BY_NAME,
    TENON_UNION_BY_NAME_ALLOW_MISSING, /* a column that one table lacks is null in its rows */
} tenon_union_mode;

/* The rows of `first`, then those of `second`, duplicates kept. Columns take the names of `first`
 * and the wider of the two types. On failure out->release is NULL. */
TENON_API tenon_status tenon_union(tenon_context *context, const tenon_table *first,
                                   const tenon_table *second, tenon_union_mode mode,
                                   struct ArrowArrayStream *out);

#endif
