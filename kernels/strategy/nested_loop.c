/* The block nested loop join: each batch of probe rows is compared with the build side, one tile at
 * a time. A tile is a block of build rows that fits in L1. */
#include "strategy/strategy.h"

static constexpr size_t KEY_TILE_ROWS = 1024;
/* An equality prefilter that rejected few rows is tried again after this many tiles. */
static constexpr size_t PREFILTER_RETRY_TILES = 32;
/* A tile of at most this many rows would leave most SIMD lanes idle. */
static constexpr size_t MAX_SHORT_TILE_ROWS = 32;

typedef struct nested_loop {
    tn_index base;
    const void *codes; /* by position, in a join of key arrays */
} nested_loop;

/* The rows of a probe batch for which further matches can change the result. */
typedef struct active_rows {
    size_t count;
    bool uses_prefilter; /* it rejected most rows for the previous tile */
    uint32_t indices[TN_PADDED_BATCH_ROWS];
} active_rows;

static const tn_index *collect_rows(tn_join_state *join) {
    const tn_key_column *keys = join->keys[join->plan->build_side];
    tn_cursor cursor = tn_open_full_scan(keys, (tn_key_transform){});
    tn_tuples tuples;
    nested_loop *self = tn_allocate_scratch(join->job, sizeof *self);
    if (!self || !tn_cursor_collect(join->job, cursor, &(tn_buffer){}, &tuples)) return nullptr;
    *self = (nested_loop){{.build = {.row_count = tuples.count, .rows = tuples.rows},
                           .work_per_row = tuples.count,
                           .skips_nulls = true,
                           .bytes = tuples.count * (keys->key_bytes + sizeof(uint32_t))},
                          tuples.codes};
    return &self->base;
}

static void compare_keys(const nested_loop *self, tn_matcher *matcher, const tn_batch *batch,
                         tn_span tile, const active_rows *rows) {
    size_t code_bytes = matcher->join->keys[TN_LEFT]->key_bytes;
    const tn_code_loops *loops = tn_get_loops(matcher->simd, code_bytes);
    const void *codes = tn_offset_pointer(self->codes, tile.first, code_bytes);
    uint32_t indices[KEY_TILE_ROWS + TN_PADDING_ELEMENTS];
    tn_count_read_bytes(tile.count * code_bytes); /* once: the tile then stays in L1 */
    for (size_t r = 0; r < rows->count; r++) {
        size_t i = rows->indices[r];
        size_t count =
            loops->find_all(codes, tile.count, tn_load_code(batch->codes, i, code_bytes), indices);
        for (size_t j = 0; j < count; j++)
            tn_candidates_append(matcher, i, tile.first + indices[j], true);
    }
}

/* Vectorised over the tile. */
static void test_by_probe_row(tn_matcher *matcher, size_t batch_row_count, tn_span tile,
                              active_rows *rows) {
    tn_evaluator *evaluator = matcher->evaluator;
    tn_conjunction terms = matcher->join->plan->nested_loop_predicate;
    tn_side build_side = matcher->build.side, side = tn_get_opposite_side(build_side);
    size_t row_counts[2], rejected_count = 0;
    row_counts[build_side] = tile.count;
    row_counts[side] = batch_row_count;
    tn_mask candidate_mask, passed;
    memset(&candidate_mask, 0xFF, sizeof candidate_mask);
    if (rows->uses_prefilter)
        tn_prefilter_equalities(evaluator, terms, side, row_counts, &candidate_mask);
    for (size_t r = 0; r < rows->count; r++) {
        size_t i = rows->indices[r];
        if (!tn_test_bit(&candidate_mask, i)) {
            rejected_count++;
            continue;
        }
        tn_test_row(evaluator, terms, side, i, tile.count, &passed);
        tn_candidates_append_mask(matcher, i, tile.first, &passed);
    }
    rows->uses_prefilter = 2 * rejected_count > batch_row_count;
}

/* Vectorised over the probe batch. */
static void test_by_tile_row(tn_matcher *matcher, size_t batch_row_count, tn_span tile) {
    for (size_t j = 0; j < tile.count; j++) {
        tn_mask passed;
        tn_test_row(matcher->evaluator, matcher->join->plan->nested_loop_predicate,
                    matcher->build.side, j, batch_row_count, &passed);
        for (size_t w = 0; w < TN_MASK_WORDS; w++)
            for (uint64_t word = passed.words[w]; word; word &= word - 1)
                tn_candidates_append(matcher, 64 * w + (size_t)__builtin_ctzll(word),
                                     tile.first + j, true);
    }
}

static void test_condition(const nested_loop *self, tn_matcher *matcher, const tn_batch *batch,
                           tn_span tile, active_rows *rows) {
    tn_side side = matcher->build.side;
    const uint32_t *tile_rows = self->base.build.rows + tile.first;
    bool is_consecutive = tile_rows[tile.count - 1] - tile_rows[0] == tile.count - 1;
    matcher->evaluator->rows[side] = (tn_rows){is_consecutive ? nullptr : tile_rows, tile_rows[0]};
    tn_evaluate_side(matcher->evaluator, matcher->join->plan->nested_loop_predicate, side,
                     tile.count);
    matcher->tasks.examined_pairs += tile.count * rows->count;
    if (tile.count <= MAX_SHORT_TILE_ROWS && tile.count < rows->count)
        test_by_tile_row(matcher, batch->row_count, tile);
    else
        test_by_probe_row(matcher, batch->row_count, tile, rows);
}

static void remove_done_rows(const tn_matcher *matcher, active_rows *rows) {
    size_t kept_count = 0;
    for (size_t r = 0; r < rows->count; r++) {
        uint32_t i = rows->indices[kept_count] = rows->indices[r];
        kept_count += !tn_is_probe_row_done(matcher, i);
    }
    rows->count = kept_count;
}

static void probe_tiles(const nested_loop *self, tn_matcher *matcher, const tn_batch *batch) {
    tn_conjunction terms = matcher->join->plan->nested_loop_predicate;
    size_t tile_size = terms.count ? TN_BATCH_ROWS : KEY_TILE_ROWS,
           count = self->base.build.row_count;
    if (terms.count) {
        tn_side side = tn_get_probe_side(matcher);
        matcher->evaluator->rows[side] = (tn_rows){.indices = batch->rows};
        tn_evaluate_side(matcher->evaluator, terms, side, batch->row_count);
    }
    active_rows rows = {.count = batch->row_count};
    matcher->simd->fill_sequence(0, rows.count, rows.indices);
    tn_candidates_begin(matcher, batch->rows, batch->row_count);
    for (size_t tile = 0;
         tile * tile_size < count && rows.count > 0 && tn_poll_job(matcher->join->job); tile++) {
        rows.uses_prefilter |= tile % PREFILTER_RETRY_TILES == 0;
        if (terms.count)
            test_condition(self, matcher, batch, tn_get_subrange(count, tile_size, tile), &rows);
        else
            compare_keys(self, matcher, batch, tn_get_subrange(count, tile_size, tile), &rows);
        if (matcher->candidates.stops_at_first_match) remove_done_rows(matcher, &rows);
    }
    tn_candidates_end(matcher);
}

static void probe_batch(const tn_index *index, tn_matcher *matcher, const tn_batch *batch) {
    if (matcher->join->plan->nested_loop_predicate.count ||
        matcher->join->keys[TN_LEFT]->key_bytes) {
        probe_tiles((const nested_loop *)index, matcher, batch);
        return;
    }
    /* With no condition, every probe row matches one run: the whole build side. */
    uint32_t starts[TN_BATCH_ROWS] = {}, lengths[TN_BATCH_ROWS];
    for (size_t i = 0; i < batch->row_count; i++) lengths[i] = (uint32_t)index->build.row_count;
    tn_match_runs(matcher, (tn_runs){batch->rows, starts, lengths, batch->row_count});
}

const tn_strategy tn_nested_loop = {"nested_loop",
                                    TN_REQUIRES_NOTHING,
                                    {.is_quadratic = true},
                                    .evaluates_condition = true,
                                    .build_index = collect_rows,
                                    .probe_index = probe_batch};
