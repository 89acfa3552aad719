/* A push-based pipeline. Each thread takes morsels of the input, and passes them through every
 * stage and the gather while they are in its cache:
 *
 *     input --> | buffer | stage 0 | --> | buffer | stage 1 | --> ... --> | buffer | output |
 *
 * A buffer is a row set. A stage runs when its buffer is full or the task ends, so a selective
 * stage does not starve the next one, and one that multiplies rows needs no more memory. */
#pragma once

#include "gather/gatherer.h"
#include "graph/stage.h"

typedef struct tn_pipeline {
    const tn_row_set *input;
    tn_stage *const *stages; /* none is a breaker */
    size_t stage_count;
    tn_table_set output_tables; /* whose row numbers the output needs */
    /* The output; if both are null, rows are only counted. */
    tn_gatherer *gatherer;
    tn_row_set *stored;
} tn_pipeline;

/* Sets the report's `result_rows`. */
bool tn_run_pipeline(tn_job *job, const tn_pipeline *pipeline);
