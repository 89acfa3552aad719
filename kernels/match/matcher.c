#include "match/matcher.h"

tn_matcher *tn_get_matcher(tn_join_state *join, tn_worker *worker) {
    if (join->matchers[worker->index]) return join->matchers[worker->index];
    const tn_join_plan *plan = join->plan;
    tn_matcher *matcher = tn_allocate_scratch(join->job, sizeof *matcher);
    if (!matcher) return nullptr;
    /* Field by field, because the buffers are large and need no initial value. */
    tn_sink_init(&matcher->sink, worker, join->sink_options, plan->semantics.emits_pairs ? 2 : 1);
    matcher->join = join;
    matcher->simd = join->job->simd;
    matcher->semantics = plan->semantics;
    matcher->build = (tn_build_rows){.side = plan->build_side};
    matcher->build_sharing = TN_PRIVATE;
    matcher->match_bitmap = nullptr;
    matcher->bitmap_buffer = (tn_buffer){};
    bool needs_evaluator = plan->residual.count || plan->excluded_branches.count ||
                           plan->nested_loop_predicate.count || plan->bounds.sorted[0].is_present;
    matcher->evaluator = needs_evaluator ? tn_get_evaluator(join->evaluation, worker) : nullptr;
    if (needs_evaluator && !matcher->evaluator) return nullptr;
    memset(&matcher->tasks, 0, sizeof matcher->tasks);
    return join->matchers[worker->index] = matcher;
}

bool tn_set_build_rows(tn_matcher *matcher, const tn_build_rows *build) {
    matcher->build = *build;
    matcher->marked_range = (tn_span){};
    matcher->match_bitmap = nullptr;
    if (!tn_tracks_matches(&matcher->semantics, build->side)) return true;
    size_t bytes = tn_count_words(build->row_count) * sizeof *matcher->match_bitmap;
    matcher->match_bitmap = tn_buffer_reserve(matcher->join->job, &matcher->bitmap_buffer, bytes);
    return matcher->match_bitmap && memset(matcher->match_bitmap, 0, bytes);
}

tn_matcher *tn_get_shared_matcher(tn_join_state *join, tn_worker *worker,
                                  const tn_build_rows *build) {
    tn_matcher *matcher = tn_get_matcher(join, worker);
    if (!matcher || matcher->match_bitmap) return matcher;
    matcher->build_sharing = TN_SHARED;
    return tn_set_build_rows(matcher, build) ? matcher : nullptr;
}

void tn_emit_pairs(tn_matcher *matcher, const uint32_t *left, const uint32_t *right,
                   size_t row_count) {
    tn_sink *sink = &matcher->sink;
    assert(row_count <= TN_BATCH_ROWS);
    tn_sink_reserve(sink);
    memcpy(tn_sink_get_tail(sink, TN_LEFT), left, row_count * sizeof *left);
    memcpy(tn_sink_get_tail(sink, TN_RIGHT), right, row_count * sizeof *right);
    tn_sink_commit(sink, row_count);
}

/* Counts the reads of one array that is indexed by position. */
static void count_position_accesses(const tn_matcher *matcher, const uint32_t *positions,
                                    size_t count) {
    tn_count_indexed_accesses(positions, count, 32, matcher->build.row_count,
                              matcher->build_sharing);
}

static void match_unique_keys(tn_matcher *matcher, const uint32_t *probe_rows,
                              const uint32_t *positions, size_t row_count) {
    const tn_build_rows *build = &matcher->build;
    tn_sink *sink = &matcher->sink;
    tn_sink_reserve(sink);
    uint32_t *hits = tn_sink_get_tail(sink, build->side);
    row_count = matcher->simd->select_hits(
        probe_rows, positions, row_count, tn_sink_get_tail(sink, tn_get_probe_side(matcher)), hits);
    uint64_t *bitmap = matcher->match_bitmap;
    for (size_t i = 0; bitmap && i < row_count; i++) {
        assert(hits[i] < build->row_count);
        tn_set_bit(bitmap, hits[i]);
    }
    if (!matcher->semantics.emits_pairs) return;
    const uint32_t *rows = tn_sink_counts_only(sink) ? nullptr : build->rows;
    if (rows) count_position_accesses(matcher, hits, row_count);
    for (size_t i = 0; rows && i < row_count; i++) hits[i] = rows[hits[i]];
    tn_sink_commit(sink, row_count);
}

/* Emits the leading runs that fit in `capacity` pairs, and removes them from `runs`. */
static void expand_runs(tn_matcher *matcher, tn_runs *runs, size_t capacity) {
    tn_sink *sink = &matcher->sink;
    uint32_t *probe_out = tn_sink_get_tail(sink, tn_get_probe_side(matcher));
    uint32_t *build_out = tn_sink_get_tail(sink, matcher->build.side);
    tn_sink_commit(sink, matcher->simd->expand_runs(runs, matcher->build.rows, capacity, probe_out,
                                                    build_out));
}

/* Emits a run that exceeds the sink's capacity, part by part. */
static void emit_long_run(tn_matcher *matcher, uint32_t probe_row, tn_span run) {
    while (run.count > 0 && tn_is_job_ok(matcher->join->job)) {
        size_t capacity = tn_sink_reserve(&matcher->sink);
        uint32_t start = (uint32_t)run.first, length = (uint32_t)tn_min(run.count, capacity);
        expand_runs(matcher, &(tn_runs){&probe_row, &start, &length, 1}, capacity);
        run = (tn_span){run.first + length, run.count - length};
    }
}

static void emit_runs(tn_matcher *matcher, tn_runs runs) {
    tn_sink *sink = &matcher->sink;
    if (tn_sink_counts_only(sink)) {
        uint64_t pair_count = 0;
        for (size_t i = 0; i < runs.count; i++) pair_count += runs.lengths[i];
        tn_sink_commit(sink, pair_count);
        return;
    }
    while (runs.count > 0 && tn_is_job_ok(sink->worker->job)) {
        size_t capacity = tn_sink_reserve(sink);
        if (runs.lengths[0] <= capacity) {
            expand_runs(matcher, &runs, capacity);
            continue;
        }
        emit_long_run(matcher, *runs.probe_rows++, (tn_span){*runs.starts++, *runs.lengths++});
        runs.count--;
    }
}

/* Overlapping runs mostly extend the previous one, so only the part outside it is marked. */
static void mark_overlapping_run(tn_matcher *matcher, size_t first, size_t end) {
    size_t marked_first = matcher->marked_range.first,
           marked_end = marked_first + matcher->marked_range.count;
    if (end < marked_first || first > marked_end) marked_first = marked_end = first;
    first = tn_min(first, marked_first);
    end = tn_max(end, marked_end);
    tn_set_bits(matcher->match_bitmap, first, marked_first - first);
    tn_set_bits(matcher->match_bitmap, marked_end, end - marked_end);
    matcher->marked_range = (tn_span){first, end - first};
}

/* Runs that do not overlap are equal or disjoint, so a run whose first bit is set is marked. */
static void mark_runs(tn_matcher *matcher, tn_runs runs) {
    for (size_t i = 0; matcher->match_bitmap && i < runs.count; i++) {
        if (runs.lengths[i] == 0) continue;
        assert((size_t)runs.starts[i] + runs.lengths[i] <= matcher->build.row_count);
        if (matcher->build.runs_overlap)
            mark_overlapping_run(matcher, runs.starts[i], (size_t)runs.starts[i] + runs.lengths[i]);
        else if (!tn_test_bit(matcher->match_bitmap, runs.starts[i]))
            tn_set_bits(matcher->match_bitmap, runs.starts[i], runs.lengths[i]);
    }
}

void tn_match_runs(tn_matcher *matcher, tn_runs runs) {
    if (tn_has_residual(matcher->join->plan)) {
        tn_match_candidate_runs(matcher, runs);
        return;
    }
    mark_runs(matcher, runs);
    if (matcher->semantics.emits_pairs) emit_runs(matcher, runs);
    uint32_t positions[TN_BATCH_ROWS];
    for (size_t i = 0; i < runs.count; i++) positions[i] = runs.lengths[i] ? 0 : TENON_NO_ROW;
    tn_emit_probe_rows_by_match(matcher, runs.probe_rows, positions, runs.count);
}

static void emit_unit_runs(tn_matcher *matcher, tn_runs runs, size_t first, size_t end) {
    tn_sink *sink = &matcher->sink;
    tn_sink_reserve(sink);
    memcpy(tn_sink_get_tail(sink, tn_get_probe_side(matcher)), runs.probe_rows + first,
           (end - first) * sizeof(uint32_t));
    uint32_t *restrict out = tn_sink_get_tail(sink, matcher->build.side);
    const uint32_t *rows = matcher->build.rows;
    for (size_t i = first; i < end; i++) *out++ = rows[runs.starts[i]];
    tn_sink_commit(sink, end - first);
}

/* If few runs are longer than one row, the others are copied rather than expanded. */
static void emit_mostly_unit_runs(tn_matcher *matcher, tn_runs runs) {
    uint32_t long_runs[TN_PADDED_BATCH_ROWS], flags[TN_BATCH_ROWS], unused[TN_PADDED_BATCH_ROWS];
    /* A length of 1 wraps around to TENON_NO_ROW, which select_hits drops. */
    for (size_t i = 0; i < runs.count; i++) flags[i] = runs.lengths[i] - 2;
    size_t long_run_count =
        matcher->simd->select_hits(tn_batch_indices, flags, runs.count, long_runs, unused);
    if (8 * long_run_count > runs.count || tn_sink_counts_only(&matcher->sink)) {
        emit_runs(matcher, runs);
        return;
    }
    size_t next = 0;
    for (const uint32_t *i = long_runs; i < long_runs + long_run_count; next = *i++ + 1) {
        emit_unit_runs(matcher, runs, next, *i);
        emit_runs(matcher, (tn_runs){runs.probe_rows + *i, runs.starts + *i, runs.lengths + *i, 1});
    }
    emit_unit_runs(matcher, runs, next, runs.count);
}

static void match_duplicate_keys(tn_matcher *matcher, const uint32_t *probe_rows,
                                 const uint32_t *positions, size_t row_count) {
    uint32_t rows[TN_PADDED_BATCH_ROWS], starts[TN_PADDED_BATCH_ROWS], lengths[TN_BATCH_ROWS];
    row_count = matcher->simd->select_hits(probe_rows, positions, row_count, rows, starts);
    for (size_t i = 0; matcher->build.row_count > TN_MORSEL_ROWS && i < row_count; i++) {
        __builtin_prefetch(matcher->build.run_lengths + starts[i], 0, 2);
        __builtin_prefetch(matcher->build.rows + starts[i], 0, 2);
        __builtin_prefetch(matcher->build.rows + starts[i] + TN_RUN_STEP - 1, 0, 2);
    }
    for (size_t i = 0; i < row_count; i++) lengths[i] = matcher->build.run_lengths[starts[i]];
    count_position_accesses(matcher, starts, row_count);
    tn_runs runs = {rows, starts, lengths, row_count};
    mark_runs(matcher, runs);
    if (matcher->semantics.emits_pairs) emit_mostly_unit_runs(matcher, runs);
}

static void match_with_residual(tn_matcher *matcher, const uint32_t *probe_rows,
                                const uint32_t *positions, size_t row_count) {
    const uint32_t *run_lengths = matcher->build.run_lengths;
    if (!run_lengths) {
        tn_candidates_begin(matcher, probe_rows, row_count);
        for (size_t i = 0; i < row_count; i++)
            tn_candidates_append(matcher, i, positions[i], positions[i] != TENON_NO_ROW);
        tn_candidates_end(matcher);
        return;
    }
    uint32_t lengths[TN_BATCH_ROWS];
    for (size_t i = 0; i < row_count; i++)
        lengths[i] = positions[i] == TENON_NO_ROW ? 0 : run_lengths[positions[i]];
    tn_match_candidate_runs(matcher, (tn_runs){probe_rows, positions, lengths, row_count});
}

void tn_match_positions(tn_matcher *matcher, const uint32_t *probe_rows, const uint32_t *positions,
                        size_t row_count) {
    const tn_build_rows *build = &matcher->build;
    if (tn_has_residual(matcher->join->plan)) {
        match_with_residual(matcher, probe_rows, positions, row_count);
        return;
    }
    /* In an outer join on unique keys, if positions are row numbers, the lookups are the result. */
    if (matcher->semantics.emits_pairs &&
        matcher->semantics.emits_unmatched[tn_get_probe_side(matcher)] && !build->rows &&
        !matcher->match_bitmap) {
        bool builds_left = build->side == TN_LEFT;
        tn_emit_pairs(matcher, builds_left ? positions : probe_rows,
                      builds_left ? probe_rows : positions, row_count);
        return;
    }
    if (tn_needs_all_matches(matcher->join->plan, build->side))
        (build->run_lengths ? match_duplicate_keys : match_unique_keys)(matcher, probe_rows,
                                                                        positions, row_count);
    tn_emit_probe_rows_by_match(matcher, probe_rows, positions, row_count);
}
