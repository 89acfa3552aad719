/* The columns of a result, and the input column that each is copied from. The library resolves
 * the names. */
#pragma once

#include "datasets/csv/reader.h"
#include "datasets/table/frame.h"

#include <tenon/tenon.h>

typedef struct cli_column {
    char *name;
    size_t source_indices[2]; /* in the left and the right file, or TENON_NO_COLUMN */
} cli_column;

typedef struct cli_layout {
    cli_column *columns;
    size_t count, capacity;
} cli_layout;

/* Adds a suffix to a right column named like a left one. Free `layout` even on failure. */
bool cli_compute_join_layout(tenon_context *context, const tenon_csv_file files[2],
                             tenon_query query, cli_layout *layout);

/* layouts[i] has all the union's columns, with files[i] as the left file. Free them even on
 * failure. */
bool cli_compute_union_layouts(tenon_context *context, const tenon_csv_file *files, size_t count,
                               tenon_union_mode mode, cli_layout *layouts, tenon_error *error);

void cli_layout_free(cli_layout *layout);
