/* Validates the structure of Arrow schemas and arrays, without reading each row's data. */
#pragma once

#include "arrow/types.h"

bool tn_validate_schema(tn_job *job, const struct ArrowSchema *schema);
bool tn_validate_batch(tn_job *job, const struct ArrowArray *batch, int64_t column_count);

/* Validates one child of a valid batch, and its dictionary. The column's type must be supported. */
bool tn_validate_child(tn_job *job, const struct ArrowArray *batch, const struct ArrowArray *child,
                       const tn_column *column);
