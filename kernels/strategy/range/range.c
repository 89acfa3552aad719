/* The range join. For each probe row, a hash lookup finds its group, and searches for the
 * primary bounds narrow that to a run of positions. With a secondary bound, the interval index
 * then finds the run's matches in constant time each. */
#include "primitives/hash_table.h"
#include "strategy/range/range_index.h"

/* After this many blocks, a block without a match switches a probe to the range maximum table. */
constexpr size_t MAX_BACKWARD_BLOCKS = 4;
/* Candidates after which a search that needs only one match tests them against the residual. */
constexpr size_t EARLY_FLUSH_COUNT = 32;
constexpr unsigned ALL_LANES = (1U << TN_WINDOW_SIZE) - 1;

typedef struct range_probe {
    const tn_range_index *index;
    tn_matcher *matcher;
    size_t count;
    tn_position_ranges groups, runs;
    tn_mask grouped;                   /* the rows that have a group */
    uint64_t min_codes[TN_BATCH_ROWS]; /* for the bound being searched, of its code size */
} range_probe;

static void find_groups(range_probe *self, const tn_key_column *keys, const tn_batch *batch) {
    const tn_range_index *index = self->index;
    size_t count = self->count;
    if (!keys->key_bytes && !keys->validity) {
        uint32_t end = (uint32_t)index->base.build.row_count;
        memset(self->groups.firsts, 0, count * sizeof end);
        for (size_t i = 0; i < count; i++) self->groups.ends[i] = end;
        self->grouped = (tn_mask){};
        tn_set_bits(self->grouped.words, 0, end ? count : 0);
        return;
    }
    uint32_t group_ids[TN_PADDED_BATCH_ROWS];
    if (keys->key_bytes)
        tn_look_up_batch(tn_get_loops(self->matcher->simd, keys->key_bytes), &index->groups.table,
                         TN_SHARED, batch, group_ids);
    else
        memset(group_ids, 0, count * sizeof *group_ids);
    tn_mask_null_rows(keys, batch, group_ids);
    /* A row without a group gets the empty range at position 0. */
    for (size_t i = 0; i < count; i++) {
        uint32_t next = group_ids[i] + 1;
        self->groups.firsts[i] = index->group_starts[next - (next > 0)];
        self->groups.ends[i] = index->group_starts[next];
    }
    memset(self->groups.ends + count, 0, (TN_BATCH_ROWS - count) * sizeof *group_ids);
    self->matcher->simd->condition.compare_with(self->groups.ends, 0, TN_BATCH_ROWS, TN_EQUAL,
                                                self->grouped.words, sizeof *group_ids);
    for (size_t w = 0; w < TN_MASK_WORDS; w++) self->grouped.words[w] = ~self->grouped.words[w];
}

/* Sets self->min_codes[i] to the smallest code >= probe value i (> if `strict`). Lists the rows
 * for which no such code exists in `saturated_rows`, and returns their number. */
static size_t compute_min_codes(range_probe *self, const tn_ordering *order, const tn_bound *bound,
                                bool strict, uint32_t *saturated_rows) {
    uint64_t codes[TN_BATCH_ROWS];
    bool can_increment = order->span < UINT64_MAX;
    tn_encode_probe_order(order, self->matcher->evaluator, bound, self->count, &self->grouped,
                          codes);
    self->matcher->simd->condition.rebase(codes, self->count, order->low,
                                          order->span + (can_increment && !strict), strict,
                                          self->min_codes, order->code_bytes);
    size_t count = 0;
    for (uint32_t row = 0; strict && !can_increment && row < self->count; row++)
        if (codes[row] == UINT64_MAX) saturated_rows[count++] = row;
    return count;
}

static void narrow_runs(range_probe *self, const tn_bound *bound) {
    const tn_range_index *index = self->index;
    const tn_simd *simd = self->matcher->simd;
    size_t count = self->count, code_bytes = index->order.code_bytes;
    uint32_t saturated_rows[TN_BATCH_ROWS], fractions[TN_BATCH_ROWS];
    size_t saturated_count = compute_min_codes(self, &index->order, bound,
                                               bound->is_lower == bound->is_strict, saturated_rows);
    tn_position_ranges bounds;
    if (index->directory) {
        tn_get_loops(simd, code_bytes)->scale(self->min_codes, count, &index->scale, fractions);
        simd->condition.narrow_to_cells(index->directory, fractions, count, &self->groups, &bounds);
    } else {
        bounds = self->groups;
    }
    simd->condition.find_lower_bounds(index->sorted, self->min_codes, count, &bounds, code_bytes);
    /* A second bound usually ends in the cache line of the first. */
    if (bound == self->matcher->join->plan->bounds.sorted)
        tn_count_indexed_accesses(bounds.firsts, count, 8 * code_bytes, index->base.build.row_count,
                                  TN_SHARED);
    for (size_t i = 0; i < saturated_count; i++)
        bounds.firsts[saturated_rows[i]] = self->groups.ends[saturated_rows[i]];
    memcpy(bound->is_lower ? self->runs.firsts : self->runs.ends, bounds.firsts,
           count * sizeof *bounds.firsts);
}

static void scan_positions(const range_probe *self, size_t row, size_t first, size_t end,
                           uint64_t min_code) {
    for (size_t position = first; position < end; position++)
        if (tn_load_secondary_code(&self->index->intervals, position) >= min_code)
            tn_candidates_append(self->matcher, row, position, true);
}

/* Reports the matches in segments [first, end) by repeated range maximum queries, so every
 * scanned segment has a match. Recursing into the shorter half bounds the depth. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void search_maxima(const range_probe *self, size_t row, size_t first, size_t end,
                          uint64_t min_code) {
    const tn_range_max_table *maxima = &self->index->intervals.maxima;
    while (first < end && !tn_is_probe_row_done(self->matcher, row)) {
        size_t max_segment = tn_find_max_block(maxima, first, end);
        if (maxima->values[max_segment] < min_code) return;
        scan_positions(self, row, max_segment * TN_SEGMENT_SIZE,
                       (max_segment + 1) * TN_SEGMENT_SIZE, min_code);
        const tn_candidates *candidates = &self->matcher->candidates;
        if (candidates->stops_at_first_match && candidates->count >= EARLY_FLUSH_COUNT)
            tn_candidates_flush(self->matcher);
        if (max_segment - first < end - max_segment) {
            search_maxima(self, row, first, max_segment, min_code);
            first = max_segment + 1;
        } else {
            search_maxima(self, row, max_segment + 1, end, min_code);
            end = max_segment;
        }
    }
}

static uint64_t load_min_code(const range_probe *self, size_t row) {
    return tn_load_code(self->min_codes, row, self->index->intervals.order.code_bytes);
}

static void search_run(const range_probe *self, size_t row, size_t first, size_t end) {
    uint64_t min_code = load_min_code(self, row);
    size_t inner_first = tn_min(tn_round_up(first, TN_SEGMENT_SIZE), end);
    size_t inner_end = tn_max(end - end % TN_SEGMENT_SIZE, inner_first);
    scan_positions(self, row, first, inner_first, min_code);
    scan_positions(self, row, inner_end, end, min_code);
    search_maxima(self, row, inner_first / TN_SEGMENT_SIZE, inner_end / TN_SEGMENT_SIZE, min_code);
}

static bool scan_for_match(const range_probe *self, size_t first, size_t end, uint64_t min_code) {
    for (size_t position = first; position < end; position++)
        if (tn_load_secondary_code(&self->index->intervals, position) >= min_code) return true;
    return false;
}

/* Whether positions [first, end) hold a match of `row`, in constant time. */
static bool contains_match(const range_probe *self, size_t row, size_t first, size_t end) {
    const tn_range_max_table *maxima = &self->index->intervals.maxima;
    uint64_t min_code = load_min_code(self, row);
    size_t first_segment = tn_ceil_divide(first, TN_SEGMENT_SIZE),
           end_segment = end / TN_SEGMENT_SIZE;
    if (first_segment >= end_segment) return scan_for_match(self, first, end, min_code);
    return maxima->values[tn_find_max_block(maxima, first_segment, end_segment)] >= min_code ||
           scan_for_match(self, first, first_segment * TN_SEGMENT_SIZE, min_code) ||
           scan_for_match(self, end_segment * TN_SEGMENT_SIZE, end, min_code);
}

/* For a semi or anti join without a residual, which needs no list of the matches before `end`. */
static void mark_matches(const range_probe *self, size_t row, size_t end) {
    tn_matcher *matcher = self->matcher;
    size_t first = self->runs.firsts[row];
    if (matcher->match_bitmap)
        tn_mark_range(self->index, matcher, first, end, load_min_code(self, row));
    else if (contains_match(self, row, first, end))
        matcher->candidates.match_positions[row] = 0;
}

static void append_block_matches(tn_matcher *matcher, const tn_block_probes *probes) {
    tn_candidates *candidates = &matcher->candidates;
    for (size_t next = 0; next < probes->count;) {
        size_t count = candidates->count;
        candidates->count += matcher->simd->condition.list_block_matches(
            probes, &next, TN_BATCH_ROWS - 1 - count, candidates->indices + count,
            candidates->positions + count);
        if (next < probes->count) tn_candidates_flush(matcher);
    }
}

static void append_top_k_matches(const range_probe *self, size_t row, size_t block,
                                 unsigned lanes) {
    const uint32_t *positions = self->index->intervals.top_k_positions + block * TN_WINDOW_SIZE;
    for (; lanes; lanes &= lanes - 1) {
        uint32_t position = positions[__builtin_ctz(lanes)];
        tn_candidates_append(self->matcher, row, position,
                             position >= self->runs.firsts[row] && position != TENON_NO_ROW);
    }
}

/* Finishes the probes whose earlier matches are all in the top k; the others step back a block. */
static void step_back(const range_probe *self, tn_block_probes *probes, bool keep_scanning) {
    uint32_t unfinished[TN_BATCH_ROWS];
    size_t count = 0, total_count = probes->count, next_count = 0;
    for (size_t probe = 0; probe < total_count; probe++) {
        unfinished[count] = (uint32_t)probe;
        count += probes->lanes[probe] > ALL_LANES;
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(self->index->intervals.top_k_positions +
                           probes->blocks[unfinished[i]] * TN_WINDOW_SIZE);
    for (size_t i = 0; i < count; i++) {
        uint32_t probe = unfinished[i], row = probes->rows[probe], block = probes->blocks[probe];
        unsigned lanes = probes->lanes[probe];
        if (tn_is_probe_row_done(self->matcher, row)) continue;
        if (lanes >> TN_WINDOW_SIZE != ALL_LANES) {
            append_top_k_matches(self, row, block, lanes >> TN_WINDOW_SIZE);
        } else if (!self->matcher->semantics.emits_pairs &&
                   !tn_has_residual(self->matcher->join->plan)) {
            mark_matches(self, row, block * TN_WINDOW_SIZE);
        } else if (keep_scanning || lanes & ALL_LANES) {
            probes->rows[next_count] = row;
            probes->blocks[next_count++] = block - 1;
        } else if (tn_is_job_ok(self->matcher->join->job)) {
            search_run(self, row, self->runs.firsts[row], block * TN_WINDOW_SIZE);
        }
    }
    probes->count = next_count;
}

/* Scans each run backwards, since most intervals that contain a point start shortly before it. */
static void probe_secondary_bound(range_probe *self, const tn_bound *bound) {
    tn_matcher *matcher = self->matcher;
    const tn_secondary_bound_index *intervals = &self->index->intervals;
    uint32_t saturated_rows[TN_BATCH_ROWS];
    size_t saturated_count =
        compute_min_codes(self, &intervals->order, bound, bound->is_strict, saturated_rows);
    for (size_t i = 0; i < saturated_count; i++) self->runs.ends[saturated_rows[i]] = 0;
    tn_block_probes probes;
    size_t count = 0, total_count = self->count;
    for (size_t row = 0; row < total_count; row++) {
        probes.rows[count] = (uint32_t)row;
        probes.blocks[count] = (self->runs.ends[row] - 1) / TN_WINDOW_SIZE;
        count += self->runs.firsts[row] < self->runs.ends[row];
    }
    probes.count = count;
    tn_count_indexed_accesses(probes.blocks, count,
                              8 * 2 * TN_WINDOW_SIZE * intervals->order.code_bytes,
                              self->index->base.build.row_count / TN_WINDOW_SIZE, TN_SHARED);
    for (size_t round = 0; probes.count > 0 && tn_is_job_ok(matcher->join->job); round++) {
        matcher->simd->condition.compare_blocks(intervals->blocks, self->min_codes, &self->runs,
                                                &probes, intervals->order.code_bytes);
        append_block_matches(matcher, &probes);
        if (matcher->candidates.stops_at_first_match) tn_candidates_flush(matcher);
        step_back(self, &probes, round < MAX_BACKWARD_BLOCKS);
    }
}

static void emit_runs(const range_probe *self, const uint32_t *rows) {
    const tn_position_ranges *runs = &self->runs;
    uint32_t lengths[TN_BATCH_ROWS];
    for (size_t i = 0; i < self->count; i++)
        lengths[i] = runs->ends[i] > runs->firsts[i] ? runs->ends[i] - runs->firsts[i] : 0;
    tn_match_runs(self->matcher, (tn_runs){rows, runs->firsts, lengths, self->count});
}

static void probe_range_index(const tn_index *index, tn_matcher *matcher, const tn_batch *batch) {
    const tn_join_state *join = matcher->join;
    tn_side side = join->plan->probe_side;
    range_probe self;
    self.index = (const tn_range_index *)index;
    self.matcher = matcher;
    self.count = batch->row_count;
    matcher->evaluator->rows[side] = (tn_rows){.first = batch->rows[0]};
    find_groups(&self, join->keys[side], batch);
    self.runs = self.groups;
    for (int i = 0; i < 2 && join->plan->bounds.sorted[i].is_present; i++)
        narrow_runs(&self, &join->plan->bounds.sorted[i]);
    if (!join->plan->bounds.secondary.is_present) {
        emit_runs(&self, batch->rows);
        return;
    }
    tn_candidates_begin(matcher, batch->rows, batch->row_count);
    probe_secondary_bound(&self, &join->plan->bounds.secondary);
    tn_candidates_end(matcher);
}

const tn_strategy tn_range = {"range", TN_REQUIRES_INEQUALITY, .build_index = tn_build_range_index,
                              .probe_index = probe_range_index};
