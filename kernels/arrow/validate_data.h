/* Bounds checks of offsets, views and dictionary indices. They run just before the data is read,
 * not on import, so unused columns and rows cost nothing. Errors name the column. */
#pragma once

#include "arrow/table.h"

/* Whether chunks of `type` contain anything to validate. */
static inline bool tn_has_indirect_buffers(tn_type type) {
    return type.index_bytes || type.layout == TN_LAYOUT_OFFSETS || type.layout == TN_LAYOUT_VIEWS;
}

/* Whether the offsets, views or indices in `span` are in bounds. Ignores dictionary entries. */
bool tn_has_valid_offsets(const tn_column *column, const tn_array *chunk, tn_span span);

/* Fails the job unless tn_has_valid_offsets(). */
bool tn_validate_span(tn_job *job, const tn_column *column, const tn_array *chunk, tn_span span);

/* tn_validate_span() for every row, in parallel. */
bool tn_validate_rows(tn_job *job, const tenon_table *table, const tn_column *column);

/* Validates a dictionary column's entries, but not its indices; or any other column's rows. */
bool tn_validate_values(tn_job *job, const tenon_table *table, const tn_column *column);

/* Always returns false. */
bool tn_fail_dictionary_index(tn_job *job, const char *column_name);

/* Whether `column` has dictionaries, each with so many entries per row of `table` that a check
 * should read only the entries that rows use. No join reads the others without validating them. */
bool tn_has_sparse_dictionaries(const tenon_table *table, const tn_column *column);

/* Checks the index and the entry of each non-null row of a dictionary column. */
bool tn_are_used_entries_valid(const tenon_table *table, const tn_column *column);
