/* Matches that a strategy reports as single pairs. They are candidates until the residual, which is
 * evaluated a batch at a time, has passed them. */
#include "match/matcher.h"

static void write_row_numbers(const tn_matcher *matcher, uint32_t *restrict probe_out,
                              uint32_t *restrict build_out) {
    const tn_candidates *candidates = &matcher->candidates;
    const uint32_t *rows = matcher->build.rows;
    size_t count = candidates->count;
    for (size_t i = 0; i < count; i++)
        probe_out[i] = candidates->probe_rows[candidates->indices[i]];
    if (!rows) memcpy(build_out, candidates->positions, count * sizeof *build_out);
    for (size_t i = 0; rows && i < count; i++) build_out[i] = rows[candidates->positions[i]];
}

static void compact_candidates(tn_candidates *candidates, const tn_mask *passed) {
    size_t count = 0;
    for (size_t w = 0; w < TN_MASK_WORDS; w++) {
        for (uint64_t word = passed->words[w]; word; word &= word - 1, count++) {
            size_t source = 64 * w + (size_t)__builtin_ctzll(word);
            candidates->indices[count] = candidates->indices[source];
            candidates->positions[count] = candidates->positions[source];
        }
    }
    candidates->count = count;
}

static void call_predicate(const tn_matcher *matcher, const tenon_batch *pairs, tn_mask *passed) {
    const tn_join_plan *plan = matcher->join->plan;
    bool keep[TN_BATCH_ROWS];
    memset(keep, true, pairs->rows);
    *passed = (tn_mask){};
    if (!plan->predicate(plan->predicate_state, matcher->sink.worker->index, pairs, keep))
        tn_fail(matcher->join->job, TENON_ERROR_CANCELLED, "the predicate cancelled the join");
    for (size_t i = 0; i < pairs->rows; i++) passed->words[i / 64] |= (uint64_t)keep[i] << i % 64;
}

static void apply_residual(tn_matcher *matcher) {
    const tn_join_plan *plan = matcher->join->plan;
    tn_candidates *candidates = &matcher->candidates;
    tn_side build_side = matcher->build.side;
    uint32_t rows[2][TN_BATCH_ROWS];
    tn_mask passed;
    if (plan->residual.count > 0 || plan->excluded_branches.count > 0) {
        write_row_numbers(matcher, rows[tn_get_probe_side(matcher)], rows[build_side]);
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            matcher->evaluator->rows[side] = (tn_rows){.indices = rows[side]};
        tn_test_terms(matcher->evaluator, plan->residual, plan->excluded_branches,
                      candidates->count, &passed);
        compact_candidates(candidates, &passed);
    }
    if (plan->predicate && candidates->count > 0 && tn_is_job_ok(matcher->join->job)) {
        write_row_numbers(matcher, rows[tn_get_probe_side(matcher)], rows[build_side]);
        call_predicate(matcher, &(tenon_batch){rows[TN_LEFT], rows[TN_RIGHT], candidates->count},
                       &passed);
        compact_candidates(candidates, &passed);
    }
    tn_poll_job(matcher->join->job);
}

void tn_candidates_flush(tn_matcher *matcher) {
    tn_candidates *candidates = &matcher->candidates;
    /* A nested loop counts the pairs that it tests itself. */
    if (!matcher->join->plan->nested_loop_predicate.count)
        matcher->tasks.examined_pairs += candidates->count;
    if (candidates->count > 0 && tn_has_residual(matcher->join->plan)) apply_residual(matcher);
    bool tracks_probe = tn_tracks_matches(&matcher->semantics, tn_get_probe_side(matcher));
    for (size_t i = 0; tracks_probe && i < candidates->count; i++)
        candidates->match_positions[candidates->indices[i]] = 0;
    for (size_t i = 0; matcher->match_bitmap && i < candidates->count; i++)
        tn_set_bit(matcher->match_bitmap, candidates->positions[i]);
    if (matcher->semantics.emits_pairs) {
        tn_sink *sink = &matcher->sink;
        tn_sink_reserve(sink);
        if (!tn_sink_counts_only(sink))
            write_row_numbers(matcher, tn_sink_get_tail(sink, tn_get_probe_side(matcher)),
                              tn_sink_get_tail(sink, matcher->build.side));
        tn_sink_commit(sink, candidates->count);
    }
    candidates->count = 0;
}

void tn_candidates_begin(tn_matcher *matcher, const uint32_t *probe_rows, size_t row_count) {
    tn_candidates *candidates = &matcher->candidates;
    candidates->probe_rows = probe_rows;
    candidates->probe_count = row_count;
    candidates->count = 0;
    candidates->stops_at_first_match = !matcher->semantics.emits_pairs && !matcher->match_bitmap;
    memset(candidates->match_positions, 0xFF, row_count * sizeof *candidates->match_positions);
}

void tn_candidates_append_word(tn_matcher *matcher, size_t index, size_t first, uint64_t word) {
    if (tn_enumerates_pairs(matcher->join)) {
        for (; word; word &= word - 1)
            tn_candidates_append(matcher, index, first + (size_t)__builtin_ctzll(word), true);
        return;
    }
    matcher->candidates.match_positions[index] = 0;
    if (matcher->match_bitmap) matcher->match_bitmap[first / 64] |= word;
    if (matcher->semantics.emits_pairs)
        tn_sink_commit(&matcher->sink, (uint64_t)__builtin_popcountll(word));
}

void tn_candidates_end(tn_matcher *matcher) {
    const tn_candidates *candidates = &matcher->candidates;
    tn_candidates_flush(matcher);
    tn_emit_probe_rows_by_match(matcher, candidates->probe_rows, candidates->match_positions,
                                candidates->probe_count);
}

static void append_range(tn_matcher *matcher, size_t index, size_t first, size_t end) {
    tn_candidates *candidates = &matcher->candidates;
    while (first < end && tn_is_job_ok(matcher->join->job)) {
        size_t length = tn_min(end - first, TN_BATCH_ROWS - candidates->count);
        for (size_t i = 0; i < length; i++) {
            candidates->indices[candidates->count + i] = (uint32_t)index;
            candidates->positions[candidates->count + i] = (uint32_t)(first + i);
        }
        first += length;
        if ((candidates->count += length) == TN_BATCH_ROWS) tn_candidates_flush(matcher);
    }
}

/* A run is written in whole steps, past its end if need be, so that short runs take no branch. */
static void append_runs(tn_matcher *matcher, tn_runs runs) {
    constexpr uint32_t STEP = 8;
    tn_candidates *candidates = &matcher->candidates;
    const uint32_t *rows = matcher->build.rows;
    size_t count = candidates->count;
    for (uint32_t i = 0; i < runs.count; i++) {
        uint32_t start = runs.starts[i], length = runs.lengths[i], offset = 0;
        if (rows) __builtin_prefetch(rows + (start & -(uint32_t)(length > 0)));
        if (TN_UNLIKELY(count + length >= TN_BATCH_ROWS)) {
            candidates->count = count;
            append_range(matcher, i, start, (size_t)start + length);
            count = candidates->count;
            continue;
        }
        do {
            uint32_t *indices = candidates->indices + count + offset;
            uint32_t *positions = candidates->positions + count + offset;
            for (uint32_t lane = 0; lane < STEP; lane++) indices[lane] = i;
            for (uint32_t lane = 0; lane < STEP; lane++) positions[lane] = start + offset + lane;
        } while ((offset += STEP) < length);
        count += length;
    }
    candidates->count = count;
}

/* For a semi or anti join. Each round tests a prefix of every run that is four times as long, so a
 * row tests at most about four times the pairs up to its first match. */
static void append_runs_in_rounds(tn_matcher *matcher, tn_runs runs) {
    uint32_t starts[TN_BATCH_ROWS], lengths[TN_BATCH_ROWS];
    bool has_remaining = true;
    for (size_t tested_count = 0, limit = 1; has_remaining && tn_is_job_ok(matcher->join->job);
         tested_count = limit, limit *= 4) {
        has_remaining = false;
        for (size_t i = 0; i < runs.count; i++) {
            uint32_t length = runs.lengths[i] & -(uint32_t)!tn_is_probe_row_done(matcher, i);
            starts[i] = runs.starts[i] + (uint32_t)tested_count;
            lengths[i] = (uint32_t)(tn_clamp(length, tested_count, limit) - tested_count);
            has_remaining |= length > limit;
        }
        append_runs(matcher, (tn_runs){runs.probe_rows, starts, lengths, runs.count});
        tn_candidates_flush(matcher);
    }
}

void tn_match_candidate_runs(tn_matcher *matcher, tn_runs runs) {
    tn_candidates_begin(matcher, runs.probe_rows, runs.count);
    (matcher->candidates.stops_at_first_match ? append_runs_in_rounds : append_runs)(matcher, runs);
    tn_candidates_end(matcher);
}
