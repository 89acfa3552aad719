#include "strategy/partitioned_join.h"

#include "primitives/bloom_filter.h"
#include "strategy/task_split.h"

static constexpr size_t DEFAULT_SALT = 16;

/* One partition's match bitmap, into which its tasks merge theirs, over all probe chunks. */
typedef struct shared_bitmap {
    _Atomic(uint64_t) *words;
    atomic_uint pending_task_count;
} shared_bitmap;

typedef struct partitioned_join {
    tn_join_state *join;
    const tn_partitioning *plan;
    size_t partition_count;
    tn_span key_range; /* the partitions of the first pass that are being joined */
    tn_partitions sides[2];
    tn_partition_split *splits; /* by partition */
    shared_bitmap *bitmaps;     /* likewise */
    size_t *index_bytes;        /* likewise */
    tn_partition_worker *workers;
    tn_partition_filter probe_filter; /* unused if its Bloom filter has no words */
    tn_buffer tasks;
    bool is_only_chunk, is_last_chunk;
    atomic_size_t reader_counts[2][TN_MAX_GROUPS]; /* by side and group: unfinished tasks */
} partitioned_join;

bool tn_plan_for_skew(const tn_join_state *join, tn_partitioning *plan) {
    tn_job *job = join->job;
    tenon_skew_handling handling = join->plan->options.skew_handling;
    if (handling == TENON_SKEW_NONE) return true;
    size_t part_count =
        tn_max(TN_MAX_HEAVY_HITTERS, (size_t)job->thread_count * TN_TASKS_PER_THREAD);
    if (!tn_find_heavy_hitters(join, plan->transform, part_count, &plan->heavy_hitters))
        return false;
    job->report->hot_keys = (unsigned)plan->heavy_hitters.count;
    const tn_heavy_hitter *keys = plan->heavy_hitters.keys;
    size_t code_bytes = tn_get_code_bytes(join->keys[TN_LEFT], plan->transform);
    tn_partitioner *partitioner = &plan->passes[0];
    if (handling == TENON_SKEW_SALT) {
        for (size_t i = 0; i < plan->heavy_hitters.count && tn_is_job_ok(job); i++)
            tn_add_heavy_hitter_partition(job, partitioner, keys[i].code, code_bytes);
        return tn_is_job_ok(job);
    }
    for (tn_side side = TN_LEFT; side <= TN_RIGHT && plan->heavy_hitters.count; side++)
        partitioner->has_hot_partition |=
            4 * keys[0].row_counts[side] > join->keys[side]->row_count;
    if (partitioner->has_hot_partition)
        tn_compute_partition_ids(partitioner, job->simd, &keys[0].code, 1, code_bytes,
                                 &partitioner->hot_partition);
    return tn_is_job_ok(job);
}

static size_t find_partition(const partitioned_join *self, uint64_t code) {
    size_t partition = 0,
           code_bytes = tn_get_code_bytes(self->join->keys[TN_LEFT], self->plan->transform);
    uint32_t part;
    for (unsigned pass = 0; pass < self->plan->pass_count; pass++) {
        const tn_partitioner *partitioner = &self->plan->passes[pass];
        tn_compute_partition_ids(partitioner, self->join->job->simd, &code, 1, code_bytes, &part);
        partition = partition * tn_get_fanout(partitioner) + part;
    }
    return partition;
}

static tn_cursor read_partition(const partitioned_join *self, tn_side side, size_t partition) {
    const size_t *bounds = self->plan->bounds[side];
    if (self->sides[side].list) return tn_open_partition_cursor(&self->sides[side], partition);
    tn_span rows = {bounds[partition], bounds[partition + 1] - bounds[partition]};
    if (partition - self->key_range.first >= self->key_range.count) rows.count = 0;
    return tn_open_column_cursor(self->join->keys[side], self->plan->transform, rows);
}

static bool partition_side(partitioned_join *self, tn_side side, tn_span rows) {
    const tn_partitioning *plan = self->plan;
    tn_job *job = self->join->job;
    if (plan->bounds[side]) return true;
    tn_partitions_free(job, &self->sides[side]);
    tn_cursor source = tn_open_column_cursor(self->join->keys[side], plan->transform, rows);
    tn_partitioner partitioner =
        tn_make_pass_partitioner(self->join, plan, side, 0, self->key_range);
    bool is_ok = tn_partition_rows(job, source, &partitioner,
                                   self->probe_filter.filter.words ? &self->probe_filter : nullptr,
                                   &self->sides[side]);
    for (unsigned pass = 1; is_ok && pass < plan->pass_count; pass++) {
        partitioner = tn_make_pass_partitioner(self->join, plan, side, pass, self->key_range);
        is_ok = tn_refine_partitions(job, &partitioner, &self->sides[side]);
    }
    return is_ok;
}

static void emit_filtered_rows(void *state, tn_worker *worker, const tn_batch *batch,
                               const uint32_t *positions) {
    tn_join_state *join = state;
    tn_side side = join->plan->probe_side;
    if (!join->plan->semantics.emits_unmatched[side]) return;
    tn_matcher *matcher = tn_get_matcher(join, worker);
    uint32_t rows[TN_PADDED_BATCH_ROWS];
    size_t row_count =
        join->job->simd->select_misses(batch->rows, positions, batch->row_count, rows);
    if (matcher) tn_emit_single_side_rows(matcher, side, rows, row_count, false);
}

static bool build_probe_filter(partitioned_join *self) {
    const tn_partitioning *plan = self->plan;
    tn_join_state *join = self->join;
    const tn_key_column *probe = join->keys[join->plan->probe_side];
    self->probe_filter = (tn_partition_filter){.report = emit_filtered_rows, .state = join};
    if (join->plan->memory.key_range_count) return true;
    if (plan->pass_count > 1 || plan->bounds[TN_LEFT] || plan->bounds[TN_RIGHT]) return true;
    return tn_build_bloom_filter_if_selective(
        join->job, &self->sides[join->plan->build_side], plan->passes,
        tn_open_full_scan(probe, plan->transform), &self->probe_filter.filter);
}

static tn_partition_worker *get_worker_state(partitioned_join *self, tn_worker *worker) {
    tn_partition_worker *state = &self->workers[worker->index];
    if (!state->state)
        *state = (tn_partition_worker){
            worker, tn_get_matcher(self->join, worker), self->plan,
            .state = tn_allocate_zeroed(worker->job, self->plan->state_bytes)};
    return state->matcher && state->state ? state : nullptr;
}

/* The last task of a partition's last chunk emits its build rows, from the merged bitmap. */
static void merge_and_emit_build_rows(const partitioned_join *self, size_t partition,
                                      tn_matcher *matcher) {
    shared_bitmap *shared = &self->bitmaps[partition];
    size_t word_count = tn_count_words(matcher->build.row_count);
    if (!self->is_only_chunk || self->splits[partition].task_count > 1) {
        for (size_t i = 0; i < word_count; i++)
            tn_merge_bitmap_word(&shared->words[i], matcher->match_bitmap[i]);
        if (--shared->pending_task_count > 0 || !self->is_last_chunk) return;
        for (size_t i = 0; i < word_count; i++) matcher->match_bitmap[i] = shared->words[i];
    }
    tn_emit_build_rows_by_match(matcher, (tn_span){0, matcher->build.row_count});
}

static void emit_unmatched_rows(tn_matcher *matcher, tn_side side, tn_cursor source) {
    tn_batch_buffer buffer;
    if (!matcher->semantics.emits_unmatched[side]) return;
    for (tn_batch batch; tn_cursor_next(&source, matcher->simd, &buffer, &batch);)
        tn_emit_single_side_rows(matcher, side, batch.rows, batch.row_count, false);
}

/* Freeing each group of partitions once it is joined lets the result reuse its memory. */
static bool frees_groups_early(const partitioned_join *self, tn_side side) {
    return self->sides[side].group_count > 1 &&
           (self->is_last_chunk || side != self->join->plan->build_side);
}

static void release_partition(partitioned_join *self, size_t partition) {
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        if (!frees_groups_early(self, side)) continue;
        size_t group = tn_get_partition_group(&self->sides[side], partition);
        assert(self->reader_counts[side][group] > 0);
        if (--self->reader_counts[side][group] == 0)
            tn_free_group(self->join->job, &self->sides[side], group);
    }
}

static void count_readers(partitioned_join *self) {
    for (size_t i = 0; i < self->partition_count; i++) {
        uint32_t task_count = self->splits[i].task_count;
        atomic_store_explicit(&self->bitmaps[i].pending_task_count, task_count,
                              memory_order_relaxed);
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            if (frees_groups_early(self, side))
                self->reader_counts[side][tn_get_partition_group(&self->sides[side], i)] +=
                    task_count;
    }
}

static void run_task(void *state, tn_worker *worker, tn_span tasks) {
    partitioned_join *self = state;
    const tn_partition_task *task = (const tn_partition_task *)self->tasks.data + tasks.first;
    const tn_partition_split *split = &self->splits[task->partition];
    assert(task->partition < self->partition_count && task->index < split->task_count);
    tn_partition_worker *local = get_worker_state(self, worker);
    if (!local) return;
    local->partition = task->partition;

    tn_build_rows build = {.side = split->build_side};
    tn_cursor build_rows = read_partition(self, build.side, task->partition);
    tn_cursor probe_rows = read_partition(self, tn_get_opposite_side(build.side), task->partition);
    size_t begin = probe_rows.span.count * task->index / split->task_count;
    size_t end = probe_rows.span.count * (task->index + 1) / split->task_count;
    probe_rows.span = (tn_span){probe_rows.span.first + begin, end - begin};

    if (build_rows.span.count == 0) {
        emit_unmatched_rows(local->matcher, tn_get_opposite_side(build.side), probe_rows);
    } else if (self->plan->build(local, build_rows, &build) &&
               tn_set_build_rows(local->matcher, &build)) {
        if (task->index == 0) self->index_bytes[task->partition] = local->index_bytes;
        tn_enter_phase(worker, TENON_PHASE_PROBE);
        self->plan->probe(local, probe_rows);
        if (local->matcher->match_bitmap)
            merge_and_emit_build_rows(self, task->partition, local->matcher);
    }
    tn_match_end_task(local->matcher, build_rows.span.count + probe_rows.span.count);
    release_partition(self, task->partition);
}

static void describe_partitions(partitioned_join *self, size_t chunk_count) {
    const tn_join_state *join = self->join;
    tn_side build_side = join->plan->build_side;
    bool emits_build_rows =
        self->is_last_chunk && tn_tracks_matches(&join->plan->semantics, build_side);
    for (size_t i = 0; i < self->partition_count; i++) {
        tn_partition_split *split = &self->splits[i];
        *split = (tn_partition_split){.build_side = build_side};
        for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
            split->row_counts[side] = read_partition(self, side, i).span.count;
        split->is_skipped = !split->row_counts[tn_get_opposite_side(build_side)] &&
                            !(emits_build_rows && split->row_counts[build_side]);
    }
    for (size_t i = 0; i < self->plan->heavy_hitters.count; i++) {
        const tn_heavy_hitter *key = &self->plan->heavy_hitters.keys[i];
        tn_partition_split *split = &self->splits[find_partition(self, key->code)];
        if (!split->row_counts[TN_LEFT] && !split->row_counts[TN_RIGHT]) continue;
        if (tn_enumerates_pairs(join))
            split->heavy_hitter_pairs +=
                key->row_counts[TN_LEFT] * key->row_counts[TN_RIGHT] / chunk_count;
        if (join->plan->options.skew_handling == TENON_SKEW_SALT)
            split->salt = join->plan->options.salt ? join->plan->options.salt : DEFAULT_SALT;
    }
}

static bool join_probe_chunk(partitioned_join *self, size_t chunk, size_t chunk_count) {
    tn_join_state *join = self->join;
    tn_side side = join->plan->probe_side;
    size_t first = join->keys[side]->row_count * chunk / chunk_count,
           end = join->keys[side]->row_count * (chunk + 1) / chunk_count;
    self->is_only_chunk = chunk_count == 1;
    self->is_last_chunk = chunk == chunk_count - 1;
    if (!partition_side(self, side, (tn_span){first, end - first})) return false;

    describe_partitions(self, chunk_count);
    bool may_swap_sides = self->is_only_chunk && !tn_stops_at_first_match(join->plan);
    size_t task_count =
        tn_split_partitions(join->job, self->splits, self->partition_count,
                            join->plan->options.skew_handling, may_swap_sides, &self->tasks);
    count_readers(self);
    return tn_run_match_tasks(join, task_count, 1, run_task, self);
}

/* The build side bounds the size: a partition swaps its sides only for a smaller probe side. */
static bool allocate_bitmaps(partitioned_join *self) {
    const tn_join_state *join = self->join;
    if (!tn_tracks_matches(&join->plan->semantics, TN_LEFT) &&
        !tn_tracks_matches(&join->plan->semantics, TN_RIGHT))
        return true;
    size_t count = 0;
    for (size_t i = 0; i < self->partition_count; i++)
        count += tn_count_words(read_partition(self, join->plan->build_side, i).span.count);
    _Atomic(uint64_t) *words = tn_allocate_zeroed(join->job, count * sizeof *words);
    for (size_t i = 0; words && i < self->partition_count; i++) {
        self->bitmaps[i].words = words;
        words += tn_count_words(read_partition(self, join->plan->build_side, i).span.count);
    }
    return words;
}

static bool join_key_range(partitioned_join *self) {
    tn_join_state *join = self->join;
    tn_side build_side = join->plan->build_side;
    if (!partition_side(self, build_side, (tn_span){0, join->keys[build_side]->row_count}) ||
        !allocate_bitmaps(self) || !build_probe_filter(self))
        return false;
    size_t chunk_count =
        tn_count_probe_chunks(join, self->plan, self->key_range, self->probe_filter.filter.words);
    for (size_t chunk = 0; chunk < chunk_count; chunk++)
        if (!join_probe_chunk(self, chunk, chunk_count)) return false;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++)
        tn_partitions_free(join->job, &self->sides[side]);
    tn_free((void *)self->bitmaps[0].words);
    return true;
}

bool tn_run_partitioned_join(tn_join_state *join, const tn_partitioning *plan) {
    tn_job *job = join->job;
    size_t partition_count = 1;
    for (unsigned pass = 0; pass < plan->pass_count; pass++)
        partition_count *= tn_get_fanout(&plan->passes[pass]);
    partitioned_join self = {
        .join = join,
        .plan = plan,
        .partition_count = partition_count,
        .splits = tn_allocate_scratch(job, partition_count * sizeof *self.splits),
        .bitmaps = tn_allocate_zeroed(job, partition_count * sizeof *self.bitmaps),
        .index_bytes = tn_allocate_zeroed(job, partition_count * sizeof *self.index_bytes),
        .workers = tn_allocate_zeroed(job, job->thread_count * sizeof *self.workers),
    };
    job->report->radix_bits = plan->bits;
    job->report->radix_passes = plan->pass_count;
    if (!self.splits || !self.bitmaps || !self.index_bytes || !self.workers) return false;
    if (join->plan->memory.key_range_count) tn_record_fast_path(job, "low_memory");
    for (size_t i = 0; i < tn_count_key_ranges(join, plan); i++) {
        self.key_range = tn_get_key_range(join, plan, i);
        if (!join_key_range(&self)) return false;
    }
    for (size_t i = 0; i < partition_count; i++) job->report->table_bytes += self.index_bytes[i];
    return tn_emit_null_key_rows(join, TN_LEFT) && tn_emit_null_key_rows(join, TN_RIGHT);
}
