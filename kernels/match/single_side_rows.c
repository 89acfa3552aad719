/* Emits result rows that have only one side: the matched rows of a semi join, and the unmatched
 * rows of an outer or anti join. */
#include "match/matcher.h"

/* Commits rows that are written on `side`, with TENON_NO_ROW for the other side. */
static void commit_single_side(tn_sink *sink, tn_side side, size_t row_count) {
    if (sink->side_count == 2)
        memset(tn_sink_get_tail(sink, tn_get_opposite_side(side)), 0xFF,
               row_count * sizeof(uint32_t));
    tn_sink_commit(sink, row_count);
}

void tn_emit_single_side_rows(tn_matcher *matcher, tn_side side, const uint32_t *rows,
                              size_t row_count, bool is_matched) {
    assert(row_count <= TN_BATCH_ROWS);
    if (!(is_matched ? matcher->semantics.emits_matched : matcher->semantics.emits_unmatched)[side])
        return;
    tn_sink_reserve(&matcher->sink);
    memcpy(tn_sink_get_tail(&matcher->sink, side), rows, row_count * sizeof *rows);
    commit_single_side(&matcher->sink, side, row_count);
}

void tn_emit_probe_rows_by_match(tn_matcher *matcher, const uint32_t *probe_rows,
                                 const uint32_t *positions, size_t row_count) {
    tn_side side = tn_get_probe_side(matcher);
    assert(row_count <= TN_BATCH_ROWS);
    matcher->sink.probed_row_count += row_count;
    if (!tn_tracks_matches(&matcher->semantics, side)) return;
    tn_sink *sink = &matcher->sink;
    tn_sink_reserve(sink);
    uint32_t *out = tn_sink_get_tail(sink, side),
             *unused = tn_sink_get_tail(sink, tn_get_opposite_side(side));
    if (matcher->semantics.emits_matched[side])
        row_count = matcher->simd->select_hits(probe_rows, positions, row_count, out, unused);
    else
        row_count = matcher->simd->select_misses(probe_rows, positions, row_count, out);
    commit_single_side(sink, side, row_count);
}

/* Emits the positions in `range` whose bit equals `is_matched`. A null `bitmap` is all zeros.
 * `rows` maps positions to row numbers, unless it is null. */
static void emit_by_bitmap(tn_matcher *matcher, tn_side side, const uint32_t *rows,
                           const void *bitmap, tn_span range) {
    bool is_matched = matcher->semantics.emits_matched[side];
    size_t end = range.first + range.count;
    for (size_t start = range.first; start < end; start += TN_BATCH_ROWS) {
        uint32_t selected[TN_BATCH_ROWS];
        size_t row_count = 0;
        for (size_t first = start; first < tn_min(start + TN_BATCH_ROWS, end); first += 64) {
            size_t bit_count = tn_min(64, end - first);
            uint64_t word = bitmap ? tn_load_bits(bitmap, first, bit_count) : 0;
            if (!is_matched) word = ~word & tn_make_low_mask(bit_count);
            row_count += tn_list_set_bits(word, first, selected + row_count);
        }
        for (size_t i = 0; rows && i < row_count; i++) selected[i] = rows[selected[i]];
        tn_emit_single_side_rows(matcher, side, selected, row_count, is_matched);
    }
}

void tn_emit_build_rows_by_match(tn_matcher *matcher, tn_span positions) {
    const tn_build_rows *build = &matcher->build;
    assert(positions.first % 64 == 0 && positions.first + positions.count <= build->row_count);
    if (matcher->match_bitmap)
        emit_by_bitmap(matcher, build->side, build->rows, matcher->match_bitmap, positions);
}

typedef struct shared_build_scan {
    tn_join_state *join;
    const tn_build_rows *build;
    const uint64_t **bitmaps; /* of the threads that probed */
    size_t bitmap_count;
} shared_build_scan;

static void merge_and_emit_morsel(void *state, tn_worker *worker, tn_span range) {
    const shared_build_scan *scan = state;
    tn_matcher *matcher = tn_get_shared_matcher(scan->join, worker, scan->build);
    if (!matcher) return;
    for (size_t i = 0; i < scan->bitmap_count; i++)
        for (size_t word = range.first / 64; word < tn_count_words(range.first + range.count);
             word++)
            matcher->match_bitmap[word] |= scan->bitmaps[i][word];
    tn_emit_build_rows_by_match(matcher, range);
}

bool tn_emit_shared_build_rows(tn_join_state *join, const tn_build_rows *build) {
    tn_job *job = join->job;
    if (!tn_tracks_matches(&join->plan->semantics, build->side)) return tn_is_job_ok(job);
    shared_build_scan scan = {.join = join, .build = build};
    scan.bitmaps = tn_allocate_scratch(job, job->thread_count * sizeof *scan.bitmaps);
    if (!scan.bitmaps) return false;
    for (unsigned i = 0; i < job->thread_count; i++)
        if (join->matchers[i] && join->matchers[i]->match_bitmap)
            scan.bitmaps[scan.bitmap_count++] = join->matchers[i]->match_bitmap;
    return tn_scan_morsels(job, TENON_PHASE_PROBE, build->row_count, merge_and_emit_morsel, &scan);
}

typedef struct side_scan {
    tn_join_state *join;
    tn_side side;
    const void *match_bitmap;
} side_scan;

static void emit_morsel(void *state, tn_worker *worker, tn_span range) {
    const side_scan *scan = state;
    tn_matcher *matcher = tn_get_matcher(scan->join, worker);
    if (!matcher) return;
    emit_by_bitmap(matcher, scan->side, nullptr, scan->match_bitmap, range);
    tn_sink_end_segment(&matcher->sink);
}

bool tn_emit_side_by_match(tn_join_state *join, tn_side side, const void *match_bitmap) {
    const tn_join_semantics *semantics = &join->plan->semantics;
    if (!semantics->emits_unmatched[side] && !(semantics->emits_matched[side] && match_bitmap))
        return tn_is_job_ok(join->job);
    return tn_scan_morsels(join->job, TENON_PHASE_PROBE, join->keys[side]->row_count, emit_morsel,
                           &(side_scan){join, side, match_bitmap});
}

bool tn_emit_null_key_rows(tn_join_state *join, tn_side side) {
    const void *validity = join->keys[side]->validity;
    if (!validity || !join->plan->semantics.emits_unmatched[side]) return tn_is_job_ok(join->job);
    return tn_emit_side_by_match(join, side, validity);
}
