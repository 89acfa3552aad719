/* The matcher applies the join type. A strategy only finds matches, and reports them to its
 * thread's matcher, which tests the residual, records matched rows and emits result rows.
 *
 * A *position* is a build row's index in the strategy's own order. A *run* is a range of positions
 * that all match one probe row.
 *
 * Call order: tn_set_build_rows; then for each probe batch, one of tn_match_positions,
 * tn_match_runs and tn_candidates_begin/append/end; then tn_emit_build_rows_by_match. */
#pragma once

#include "match/join_plan.h"
#include "match/sink.h"

typedef struct tn_matcher tn_matcher;

/* One execution of a plan. */
typedef struct tn_join_state {
    tn_job *job;
    const tn_join_plan *plan;
    const tn_key_column *keys[2];
    const tn_evaluation *evaluation;              /* null in a join of key arrays */
    const struct tn_index *prepared_index;        /* null unless the build side is prepared */
    const struct tn_branch_runner *branch_runner; /* null in a join of key arrays */
    tn_sink_options sink_options;
    bool prefers_whole_morsels;  /* to smaller tasks, since each task ends a result batch */
    tn_matcher **matchers;       /* by thread; each thread creates its own on first use */
    uint64_t critical_path_work; /* the sum, over rounds of tasks, of the largest task's work */
} tn_join_state;

/* Candidate pairs of the current probe batch, which the residual has not tested yet. */
typedef struct tn_candidates {
    const uint32_t *probe_rows;
    size_t probe_count, count;
    bool stops_at_first_match;
    uint32_t match_positions[TN_BATCH_ROWS]; /* by probe index: TENON_NO_ROW until it matches */
    uint32_t indices[TN_PADDED_BATCH_ROWS];  /* into probe_rows */
    uint32_t positions[TN_PADDED_BATCH_ROWS];
} tn_candidates;

struct tn_matcher {
    tn_sink sink;
    tn_join_state *join;
    const tn_simd *simd;
    tn_join_semantics semantics;
    tn_build_rows build;
    tn_sharing build_sharing;
    uint64_t *match_bitmap; /* thread-local, by position; null if the build side is not tracked */
    tn_buffer bitmap_buffer;
    tn_span marked_range;    /* positions known to be set in the bitmap, if runs overlap */
    tn_evaluator *evaluator; /* null if the keys are the whole condition */
    struct {
        uint64_t total_work, max_work; /* work is rows read plus rows written */
        uint64_t written_row_count, examined_pairs;
        void *strategy_state; /* kept from task to task; initially null */
    } tasks;
    tn_candidates candidates;
};

static inline tn_side tn_get_probe_side(const tn_matcher *matcher) {
    return tn_get_opposite_side(matcher->build.side);
}

tn_matcher *tn_get_matcher(tn_join_state *join, tn_worker *worker);

/* Starts matching against `build`, with an empty match bitmap. */
bool tn_set_build_rows(tn_matcher *matcher, const tn_build_rows *build);

/* The thread's matcher, set to build rows that all threads share. */
tn_matcher *tn_get_shared_matcher(tn_join_state *join, tn_worker *worker,
                                  const tn_build_rows *build);

/* Whether the join's work grows with the number of matching pairs. */
bool tn_enumerates_pairs(const tn_join_state *join);

/* tn_parallel_for over one round of a strategy's tasks. Each task ends with tn_match_end_task(). */
bool tn_run_match_tasks(tn_join_state *join, size_t item_count, size_t grain_size,
                        tn_range_task *run, void *state);
void tn_match_end_task(tn_matcher *matcher, size_t read_row_count);

/* Reports a probe batch: positions[i] is the first position of row i's key, or TENON_NO_ROW. */
void tn_match_positions(tn_matcher *matcher, const uint32_t *probe_rows, const uint32_t *positions,
                        size_t row_count);

/* Reports a probe batch as one run for each row. */
void tn_match_runs(tn_matcher *matcher, tn_runs runs);

/* Report a probe batch as single pairs, appended in any order between these two calls. */
void tn_candidates_begin(tn_matcher *matcher, const uint32_t *probe_rows, size_t row_count);
void tn_candidates_end(tn_matcher *matcher);

/* Tests and emits the pending candidates. */
void tn_candidates_flush(tn_matcher *matcher);

/* Appends position `first` + b for each set bit b of `word`. `index` is into `probe_rows`. */
void tn_candidates_append_word(tn_matcher *matcher, size_t index, size_t first, uint64_t word);

/* Reports a whole probe batch, with every pair of `runs` as a candidate. */
void tn_match_candidate_runs(tn_matcher *matcher, tn_runs runs);

/* Appends the pair if `is_match`, without a branch on it. */
static inline void tn_candidates_append(tn_matcher *matcher, size_t index, size_t position,
                                        bool is_match) {
    tn_candidates *candidates = &matcher->candidates;
    candidates->indices[candidates->count] = (uint32_t)index;
    candidates->positions[candidates->count] = (uint32_t)position;
    if (TN_UNLIKELY((candidates->count += is_match) == TN_BATCH_ROWS)) tn_candidates_flush(matcher);
}

/* Appends position `first` + b for each set bit b of `mask`. `first` is a multiple of 64. */
static inline void tn_candidates_append_mask(tn_matcher *matcher, size_t index, size_t first,
                                             const tn_mask *mask) {
    uint64_t any = 0;
    for (size_t w = 0; w < TN_MASK_WORDS; w++) any |= mask->words[w];
    for (size_t w = 0; any && w < TN_MASK_WORDS; w++)
        if (mask->words[w])
            tn_candidates_append_word(matcher, index, first + 64 * w, mask->words[w]);
}

/* Sets `bits` in a match bitmap that threads share, without writing if they are already set. */
static inline void tn_merge_bitmap_word(_Atomic(uint64_t) *word, uint64_t bits) {
    if (bits & ~atomic_load_explicit(word, memory_order_relaxed))
        atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
}

/* Sets the bit of each row but TENON_NO_ROW. Adjacent rows in one word take one atomic operation.
 */
static inline void tn_mark_rows(_Atomic(uint64_t) *bitmap, const uint32_t *rows, size_t row_count) {
    for (size_t i = 0; i < row_count;) {
        if (rows[i] == TENON_NO_ROW) {
            i++;
            continue;
        }
        uint32_t word = rows[i] / 64;
        uint64_t bits = 0;
        for (; i < row_count && rows[i] / 64 == word && rows[i] != TENON_NO_ROW; i++)
            bits |= (uint64_t)1 << rows[i] % 64;
        tn_merge_bitmap_word(&bitmap[word], bits);
    }
}

/* Whether further matches of this probe row cannot change the result. */
static inline bool tn_is_probe_row_done(const tn_matcher *matcher, size_t index) {
    return matcher->candidates.stops_at_first_match &&
           matcher->candidates.match_positions[index] != TENON_NO_ROW;
}

/* Emits up to TN_BATCH_ROWS pairs as they are, and records no match. */
void tn_emit_pairs(tn_matcher *matcher, const uint32_t *left, const uint32_t *right,
                   size_t row_count);

/* The functions below emit single-side rows, as far as the join type keeps them: the matched rows
 * of a semi join, and the unmatched rows of an outer or anti join. */

/* Up to TN_BATCH_ROWS rows that are all matched, or all unmatched. */
void tn_emit_single_side_rows(tn_matcher *matcher, tn_side side, const uint32_t *rows,
                              size_t row_count, bool is_matched);

/* A probe batch. Row i is unmatched if positions[i] is TENON_NO_ROW. */
void tn_emit_probe_rows_by_match(tn_matcher *matcher, const uint32_t *probe_rows,
                                 const uint32_t *positions, size_t row_count);

/* The build rows at `positions`, which start at a multiple of 64. The matcher's bitmap must hold
 * every match. */
void tn_emit_build_rows_by_match(tn_matcher *matcher, tn_span positions);

/* All rows of a shared build side, after merging the bitmaps of all threads. */
bool tn_emit_shared_build_rows(tn_join_state *join, const tn_build_rows *build);

/* A whole side. `match_bitmap` has a bit for each row, or is null if no row is matched. */
bool tn_emit_side_by_match(tn_join_state *join, tn_side side, const void *match_bitmap);

/* The rows of `side` whose key is null. Cursors skip them, so no strategy reports them. */
bool tn_emit_null_key_rows(tn_join_state *join, tn_side side);

/* Flushes the sinks and reports the row count. For a stored join, *pairs takes over the rows; if
 * the job has failed, they are freed. */
bool tn_finish_sinks(tn_join_state *join, tenon_pairs **pairs);
