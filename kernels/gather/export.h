/* Exports a join's row pairs as an Arrow stream. Both exports take ownership of `pairs`, even on
 * failure, and write `out` only on success. */
#pragma once

#include "gather/gatherer.h"

/* Gathers the selected columns, by table region where that is faster. Adds them to `gatherer` and
 * finishes it or, if that is NULL, creates one. */
bool tn_export_rows(tn_job *job, const tn_selection *selection, tn_gatherer *gatherer,
                    tenon_pairs *pairs, struct ArrowArrayStream *out);

/* For which sides a result's pairs are worth storing, so that tn_export_rows() can gather them. */
typedef struct tn_region_plan {
    bool may_cluster[2], may_reorder[2];
    bool is_order_useful[2]; /* the side is gathered, and too large for the cache */
} tn_region_plan;

tn_region_plan tn_plan_regions(tn_job *job, const tn_selection *selection, double result_rows);
bool tn_prefers_regions(const tn_region_plan *plan, const tenon_batch *morsel);

/* Exports the row numbers themselves, without copying. */
bool tn_export_indices(tn_job *job, tenon_join_type type, tenon_pairs *pairs,
                       struct ArrowArrayStream *out);
