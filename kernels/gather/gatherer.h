/* Late materialisation: turns morsels of row numbers into batches of the selected columns. */
#pragma once

#include "gather/gather.h"
#include "gather/selection.h"

typedef struct tn_gatherer tn_gatherer;

/* What is known about a result before its rows are. */
typedef struct tn_gather_hints {
    double row_count;  /* an estimate, unless `is_exact` */
    bool is_exact;     /* no more than `row_count` rows will be gathered */
    bool is_temporary; /* the result will not outlive its inputs, so it may share any of them */
    uint64_t sequential_tables; /* has bit i if the rows of table i are expected to ascend */
} tn_gather_hints;

/* Whether a wrong estimate would be costly: it decides whether large dictionaries are unified. */
bool tn_needs_exact_row_count(const tn_selection *selection);

/* Must not be called from a task. Returns NULL on failure. Scratch memory that is allocated later
 * may be freed while the gatherer is in use. */
tn_gatherer *tn_create_hinted_gatherer(tn_job *job, const tn_selection *selection,
                                       tn_gather_hints hints);

static inline tn_gatherer *tn_create_gatherer(tn_job *job, const tn_selection *selection,
                                              double expected_row_count) {
    return tn_create_hinted_gatherer(job, selection,
                                     (tn_gather_hints){.row_count = expected_row_count});
}

/* Copies or shares up to TN_MORSEL_ROWS rows; any task may call it. The result's batches are sorted
 * by `order`, and those of one thread with equal `order` stay in the order of the calls. */
void tn_gather_rows(tn_gatherer *self, tn_worker *worker, size_t order, tn_row_tuples tuples);

/* Must end every gatherer. If the job has failed, frees the batches and does not write `out`. */
bool tn_finish_gatherer(tn_gatherer *self, struct ArrowArrayStream *out);

/* Gathers any number of rows, in order and in parallel, into a table that tenon_table_free() frees.
 * Returns NULL on failure. */
tenon_table *tn_gather_table(tn_job *job, const tn_selection *selection, tn_row_tuples tuples);

/* The functions below serve the gather of stored pairs. */

/* One source per selected column. */
tn_source *tn_get_sources(const tn_gatherer *self);
tn_result_stream *tn_get_result_stream(const tn_gatherer *self);

/* tn_gather_rows(), where `slots[i]` holds the slots of column i already, unless it is NULL. */
void tn_gather_rows_from_slots(tn_gatherer *self, tn_worker *worker, size_t order,
                               tn_row_tuples tuples, char *const *slots);

/* The morsels per task for a result of `row_count` rows: all of them, if it is small. */
size_t tn_get_gather_grain_size(const tn_selection *selection, double row_count);
