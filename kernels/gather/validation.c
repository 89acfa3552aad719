/* Validates the offsets, views or indices that a gather reads. How many rows it will read is not
 * known in advance, so it validates only those until that has cost as much as the whole column. */
#include "arrow/validate_data.h"
#include "gather/gather.h"

/* Validating one isolated row costs as much as half this many consecutive rows. The charge is
 * doubled because more isolated rows are likely to follow. */
constexpr size_t ISOLATED_ROW_COST = 32;

bool tn_is_source_validated(const tn_source *source) {
    return !source->table || !tn_has_indirect_buffers(source->column.type) ||
           source->validation.row_count == source->table->row_count;
}

/* Threads share the work by claiming morsels. Another thread may be at its last one on return. */
static bool validate_unclaimed_morsels(tn_job *job, tn_source *source) {
    size_t row_count = source->table->row_count;
    while (tn_poll_job(job)) {
        size_t first = atomic_fetch_add(&source->validation.next_row, TN_MORSEL_ROWS);
        if (first >= row_count) return true;
        size_t end = tn_min(first + TN_MORSEL_ROWS, row_count);
        for (size_t row = first; row < end;) {
            size_t chunk = tn_find_chunk(source->table, row);
            tn_span span = tn_get_span_in_chunk(source->table, chunk, row, end);
            if (!tn_validate_span(job, &source->column, &source->column.chunks[chunk], span))
                return false;
            row += span.count;
        }
        source->validation.row_count += end - first;
    }
    return false;
}

static void run_validation_task(void *source, tn_worker *worker, size_t) {
    validate_unclaimed_morsels(worker->job, source);
}

bool tn_validate_source(tn_job *job, tn_source *source) {
    return tn_is_source_validated(source) ||
           tn_run_tasks(job, TENON_PHASE_GATHER, job->thread_count, run_validation_task, source);
}

/* Dense rows are validated as one span, which is faster and also loads them into the cache. */
bool tn_validate_locations(tn_job *job, tn_source *source, const tn_row_locations *locations) {
    if (tn_is_source_validated(source)) return true;
    size_t cost = locations->extent.count, table_rows = source->table->row_count;
    if (cost == 0) cost = locations->row_count * ISOLATED_ROW_COST;
    /* The margin lets one sequential pass end without a second one. */
    if ((source->validation.cost += cost) > table_rows + table_rows / 4) {
        if (!validate_unclaimed_morsels(job, source)) return false;
        if (tn_is_source_validated(source)) return true;
    }
    const tn_column *column = &source->column;
    if (locations->extent.count)
        return tn_validate_span(job, column, &column->chunks[locations->chunk], locations->extent);
    for (size_t i = 0; i < locations->row_count; i++)
        if (!tn_validate_span(job, column, &column->chunks[tn_get_row_chunk(locations, i)],
                              (tn_span){tn_get_row_index(locations, i), 1}))
            return false;
    return true;
}
