/* A row's matches are the rows of the other side that start before its end, minus those that end at
 * or before its start. */
#include "datasets/oracle/row_matches.h"

#include "datasets/oracle/sort.h"
#include "datasets/support/team.h"

static tenon_sort_entry *sort_endpoints(const tenon_frame *table, tenon_span_getter get_span,
                                        bool ends) {
    tenon_sort_entry *entries = tenon_allocate_array(table->rows, sizeof *entries);
    if (!entries) return nullptr;
#pragma omp parallel for num_threads(tenon_reserve_team())
    for (size_t row = 0; row < table->rows; row++) {
        const tenon_span span = get_span(table, row);
        entries[row] = (tenon_sort_entry){ends ? span.end : span.start, row};
    }
    return tenon_sort_entries(entries, table->rows);
}

/* Merges the ends of the `early` side with the starts of the `late` side. */
static bool sweep_endpoints(const tenon_oracle_side *early, tenon_span_getter early_span,
                            const tenon_oracle_side *late, tenon_span_getter late_span,
                            uint64_t sign) {
    tenon_sort_entry *ends = sort_endpoints(early->table, early_span, true);
    tenon_sort_entry *starts = sort_endpoints(late->table, late_span, false);
    const bool ok = ends && starts;
    tenon_row_aggregate started = 0, ended = 0;
    for (size_t e = 0, s = 0; ok && (e < early->table->rows || s < late->table->rows);) {
        if (s == late->table->rows || (e < early->table->rows && ends[e].key <= starts[s].key)) {
            early->row_matches[ends[e].item] += sign * started;
            ended += tenon_aggregate_row(early->labels, ends[e++].item);
        } else {
            late->row_matches[starts[s].item] -= sign * ended;
            started += tenon_aggregate_row(late->labels, starts[s++].item);
        }
    }
    free(ends);
    free(starts);
    return ok;
}

bool tenon_add_overlaps(const tenon_overlap_term *term, const tenon_oracle_side *left,
                        const tenon_oracle_side *right) {
    const uint64_t sign = term->subtracts ? UINT64_MAX : 1;
    return sweep_endpoints(left, term->left, right, term->right, sign) &&
           sweep_endpoints(right, term->right, left, term->left, sign);
}
