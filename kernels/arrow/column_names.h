/* Parsing and case-insensitive resolution of column names. */
#pragma once

#include "arrow/table.h"

typedef struct tn_name {
    bool is_qualified; /* has the prefix `left.` or `right.`, which gives `side` */
    tn_side side;
    const char *identifier; /* without the prefix and backquotes */
} tn_name;

typedef struct tn_column_ref {
    tn_side side;
    size_t index;
} tn_column_ref;

/* True for a letter, `_`, a backquote, or any non-ASCII byte. */
bool tn_is_name_start(char character);

/* Parses `name`, `left.name` or `right.name`, any part backquoted, and advances `*cursor`. */
bool tn_parse_column_name(tn_job *job, tn_arena *arena, const char **cursor, tn_name *name);

bool tn_is_same_name(const char *a, const char *b);

/* The name index is a chained hash table: one link per column, then as many bucket heads. Each
 * entry is a column index plus 1, or 0 at the end of a chain. */
static inline size_t tn_get_name_index_size(size_t column_count) {
    return 2 * column_count;
}

void tn_fill_name_index(tenon_table *table, uint32_t *entries);

/* Makes a table of null-typed columns and no rows, in scratch memory, to resolve names against. */
bool tn_make_name_table(tn_job *job, tenon_column_names names, tenon_table *table);

/* Returns the number of columns named `name`. If there is any, `*index` is one of them. */
size_t tn_find_column(const tenon_table *table, const char *name, size_t *index);
bool tn_has_column(const tenon_table *table, const char *name);

/* The end of an error message, which lists the column names closest to an unknown one. */
typedef struct tn_suggestions {
    char text[sizeof((tenon_context *)nullptr)->message];
} tn_suggestions;

/* Either table may be NULL. */
tn_suggestions tn_suggest_names(const tenon_table *const tables[2], const char *name);

/* Fails, suggesting alternatives, unless `name` matches exactly one column. */
bool tn_resolve_column(tn_job *job, const tenon_table *const tables[2], tn_name name,
                       tn_column_ref *column);
