/* Computes partition ids, and writes tuples to partitions; see layout/write_combining.h. */
#include "primitives/partition.h"

#include "primitives/filtered_batch.h"
#include "primitives/hash_table.h"

constexpr size_t MORSELS_PER_GROUP = 16;
/* A hot partition is striped over this many extra buffers, which breaks the store-to-load
 * dependency on its next slot. */
constexpr uint32_t STRIPE_COUNT = 8;

/* A multiple of this keeps a block's columns aligned to cache lines. */
constexpr size_t MIN_BLOCK_ROWS = TN_CACHE_LINE_BYTES / sizeof(uint32_t);

constexpr size_t HEAVY_HITTER_BUCKETS = 128;

typedef struct block_list {
    tn_partition_block *first, *last;
    size_t row_count;
} block_list;

/* One thread's state in a partitioning pass. */
typedef struct tn_partition_writer {
    /* First, so that replace_block can cast its argument to the writer. */
    alignas(TN_CACHE_LINE_BYTES) tn_write_combining_buffers buffers;
    tn_job *job;
    const tn_partitions *out;
    const tn_partitioner *partitioner;
    size_t fanout, code_bytes, block_rows;
    tn_buffer buffer_memory;
    block_list *block_lists; /* closed blocks, by buffer */
    tn_arena tuples[TN_MAX_GROUPS], blocks;
} tn_partition_writer;

typedef struct partition_pass {
    tn_job *job;
    const tn_partitioner *partitioner;
    tn_cursor source;                  /* first pass only */
    const tn_partition_filter *filter; /* first pass only; may be null */
    const tn_partitions *coarse;       /* later passes only */
    tn_partitions *out;
} partition_pass;

unsigned tn_get_max_bits_per_pass(const tn_job *job, size_t code_bytes) {
    size_t buffer_bytes = TN_WRITE_BUFFER_ROWS * (code_bytes + sizeof(uint32_t));
    size_t max_fanout = job->context->cache_share.l2_bytes / 2 / buffer_bytes;
    return (unsigned)tn_clamp(tn_ceil_log2(max_fanout + 1) - 1, 8, 12);
}

unsigned tn_get_load_balancing_bits(const tn_job *job, size_t row_count,
                                    size_t partitions_per_thread) {
    size_t thread_count = job->thread_count, fanout = partitions_per_thread * thread_count;
    if (thread_count <= TN_MAX_SMALL_TEAM_SIZE) return tn_ceil_log2(fanout);
    size_t filled_buffer_count = row_count / thread_count / (2 * TN_WRITE_BUFFER_ROWS);
    return tn_ceil_log2(tn_clamp(filled_buffer_count, 2 * thread_count, fanout));
}

/* Branchless binary searches, run in lockstep over the batch so that their loads overlap. */
TN_INLINE void search_splitters(const tn_partitioner *partitioner, const void *codes, size_t count,
                                uint32_t *partitions, size_t code_bytes) {
    memset(partitions, 0, count * sizeof *partitions);
    for (uint32_t step = (uint32_t)partitioner->range_count / 2; step > 0; step /= 2)
        for (size_t i = 0; i < count; i++)
            partitions[i] += step & -(uint32_t)(tn_load_code(codes, i, code_bytes) >=
                                                partitioner->splitters[partitions[i] + step]);
}

/* Order-preserving codes are not uniform enough for a hash table, so all codes are rehashed. */
static tn_batch hash_batch(const tn_code_loops *loops, const void *codes, size_t count,
                           tn_batch_buffer *buffer) {
    loops->hash(codes, count, 0, buffer->codes);
    return (tn_batch){buffer->codes, buffer->rows, count, buffer->codes, buffer->rows};
}

void tn_add_heavy_hitter_partition(tn_job *job, tn_partitioner *partitioner, uint64_t code,
                                   size_t code_bytes) {
    assert(partitioner->heavy_hitter_count < 2 * HEAVY_HITTER_BUCKETS);
    tn_hash_table *table = &partitioner->heavy_hitter_ids;
    if (!table->buckets && !tn_allocate_buckets(job, HEAVY_HITTER_BUCKETS, table)) return;
    const tn_code_loops *loops = tn_get_loops(job->simd, code_bytes);
    tn_batch_buffer buffer;
    tn_batch batch = hash_batch(loops, &code, 1, &buffer);
    buffer.rows[0] = (uint32_t)(partitioner->range_count + partitioner->heavy_hitter_count++);
    loops->insert(table, &batch, &(uint32_t){});
}

static void assign_heavy_hitters(const tn_partitioner *partitioner, const tn_code_loops *loops,
                                 const void *codes, size_t count, uint32_t *partitions) {
    tn_batch_buffer buffer;
    uint32_t heavy_ids[TN_BATCH_ROWS];
    tn_batch batch = hash_batch(loops, codes, count, &buffer);
    loops->lookup(&partitioner->heavy_hitter_ids, &batch, heavy_ids);
    for (size_t i = 0; i < count; i++)
        partitions[i] = heavy_ids[i] == TENON_NO_ROW ? partitions[i] : heavy_ids[i];
}

void tn_compute_partition_ids(const tn_partitioner *partitioner, const tn_simd *simd,
                              const void *codes, size_t count, size_t code_bytes,
                              uint32_t *partitions) {
    const tn_code_loops *loops = tn_get_loops(simd, code_bytes);
    if (partitioner->splitters)
        TN_SPECIALIZE(search_splitters, code_bytes, partitioner, codes, count, partitions);
    else
        loops->scale(codes, count, &partitioner->scale, partitions);
    if (partitioner->heavy_hitter_count)
        assign_heavy_hitters(partitioner, loops, codes, count, partitions);
}

static size_t get_partition(const tn_partition_writer *writer, size_t buffer) {
    return buffer < tn_get_fanout(writer->partitioner) ? buffer
                                                       : writer->partitioner->hot_partition;
}

static void stripe_hot_partition(const tn_partitioner *partitioner, uint32_t *partitions) {
    uint32_t hot = partitioner->hot_partition, first_stripe = (uint32_t)tn_get_fanout(partitioner);
    for (uint32_t i = 0; i < TN_BATCH_ROWS; i++)
        partitions[i] = partitions[i] == hot ? first_stripe + i % STRIPE_COUNT : partitions[i];
}

/* Appends the open block, unless it is empty, to its buffer's list. */
static bool close_block(tn_partition_writer *writer, uint32_t buffer) {
    tn_partition_block *block = &writer->buffers.open_blocks[buffer];
    block_list *blocks = &writer->block_lists[buffer];
    assert(block->count <= block->capacity);
    if (block->count == 0) return true;
    tn_partition_block *closed = tn_arena_allocate(writer->job, &writer->blocks, sizeof *closed);
    if (!closed) return false;
    *closed = *block;
    *block = (tn_partition_block){};
    *(blocks->last ? &blocks->last->next : &blocks->first) = closed;
    blocks->last = closed;
    blocks->row_count += closed->count;
    return true;
}

static bool open_block(tn_partition_writer *writer, uint32_t partition, size_t capacity) {
    tn_partition_block *block = &writer->buffers.open_blocks[partition];
    if (!tn_is_job_ok(writer->job) || !close_block(writer, partition)) return false;
    size_t group = tn_get_partition_group(writer->out, get_partition(writer, partition));
    block->codes =
        tn_arena_allocate(writer->job, &writer->tuples[group], capacity * (writer->code_bytes + 4));
    if (!block->codes) return false;
    block->rows = tn_offset_pointer(block->codes, capacity, writer->code_bytes);
    block->capacity = (uint32_t)capacity;
    return true;
}

static bool replace_block(tn_write_combining_buffers *buffers, uint32_t partition) {
    tn_partition_writer *writer = (tn_partition_writer *)buffers;
    return open_block(writer, partition, writer->block_rows);
}

static size_t get_buffer_bytes(size_t fanout, size_t code_bytes) {
    size_t slot_bytes = sizeof(uint64_t) + (code_bytes == 8 ? sizeof(uint32_t) : 0);
    return fanout * (TN_WRITE_BUFFER_ROWS * slot_bytes + sizeof(tn_partition_block) +
                     sizeof(block_list) + sizeof(uint32_t));
}

/* Large blocks are faster to read, but each partition's last block is half empty on average. */
static size_t get_block_rows(size_t expected_rows, size_t fanout) {
    return tn_clamp(tn_round_up(expected_rows / tn_max(4 * fanout, 1), TN_WRITE_BUFFER_ROWS),
                    TN_WRITE_BUFFER_ROWS, TN_BATCH_ROWS);
}

static bool start_writer(tn_partition_writer *writer, const partition_pass *pass,
                         size_t expected_rows) {
    size_t fanout = tn_get_fanout(pass->partitioner);
    if (pass->partitioner->has_hot_partition) fanout += STRIPE_COUNT;
    size_t code_bytes = pass->out->code_bytes, slot_count = fanout * TN_WRITE_BUFFER_ROWS;
    size_t row_slot_count = code_bytes == 8 ? slot_count : 0;
    uint64_t *words =
        tn_buffer_reserve(pass->job, &writer->buffer_memory, get_buffer_bytes(fanout, code_bytes));
    if (!words) return false;
    uint32_t *rows = (uint32_t *)(words + slot_count);
    tn_partition_block *blocks = (tn_partition_block *)(rows + row_slot_count);
    writer->block_lists = memset(blocks + fanout, 0, fanout * sizeof(block_list));
    uint32_t *next_slots = (uint32_t *)(writer->block_lists + fanout);
    writer->buffers = (tn_write_combining_buffers){words, rows, next_slots, blocks, replace_block};
    for (size_t i = 0; i < fanout; i++) {
        next_slots[i] = (uint32_t)(i * TN_WRITE_BUFFER_ROWS);
        blocks[i] = (tn_partition_block){};
    }
    writer->job = pass->job;
    writer->out = pass->out;
    writer->partitioner = pass->partitioner;
    writer->fanout = fanout;
    writer->code_bytes = code_bytes;
    writer->block_rows = get_block_rows(expected_rows, fanout);
    writer->tuples[0].max_slab_bytes = writer->blocks.max_slab_bytes =
        pass->partitioner->max_slab_bytes;
    return true;
}

static void apply_filter(const tn_partition_filter *filter, tn_worker *worker, tn_batch *batch,
                         uint32_t *partitions, size_t code_bytes, tn_filtered_batch *filtered) {
    tn_batch passed = tn_probe_bloom_filter(&filter->filter, worker->job->simd, batch, partitions,
                                            code_bytes, filtered);
    filter->report(filter->state, worker, batch, filtered->match_positions);
    for (size_t i = 0; i < passed.row_count; i++) partitions[i] = partitions[filtered->indices[i]];
    *batch = passed;
}

static void write_rows(const partition_pass *pass, tn_worker *worker, tn_cursor source) {
    const tn_simd *simd = pass->job->simd;
    tn_write_combining_buffers *buffers = &pass->out->writers[worker->index].buffers;
    tn_batch_buffer buffer;
    tn_filtered_batch filtered;
    uint32_t partitions[TN_BATCH_ROWS] = {};
    size_t open_line_bytes = tn_get_fanout(pass->partitioner) * TN_CACHE_LINE_BYTES;
    for (tn_batch batch; tn_cursor_next(&source, simd, &buffer, &batch);) {
        tn_compute_partition_ids(pass->partitioner, simd, batch.codes, batch.row_count,
                                 source.code_bytes, partitions);
        for (size_t i = 0; i < batch.row_count; i++)
            assert(partitions[i] < tn_get_fanout(pass->partitioner));
        if (pass->partitioner->kept_partitions.count)
            batch = tn_filter_partition_range(pass->partitioner->kept_partitions, simd, &batch,
                                              partitions, source.code_bytes, &filtered);
        else if (pass->filter)
            apply_filter(pass->filter, worker, &batch, partitions, source.code_bytes, &filtered);
        if (pass->partitioner->has_hot_partition)
            stripe_hot_partition(pass->partitioner, partitions);
        tn_get_loops(simd, source.code_bytes)->scatter(buffers, &batch, partitions);
        tn_count_written_bytes(batch.row_count * (source.code_bytes + sizeof(uint32_t)));
        tn_count_random_accesses(batch.row_count, open_line_bytes, TN_PRIVATE);
    }
}

/* Flushes a partly filled write-combining buffer, and closes its block. */
static bool drain_buffer(tn_partition_writer *writer, uint32_t partition) {
    tn_write_combining_buffers *buffers = &writer->buffers;
    tn_partition_block *block = &buffers->open_blocks[partition];
    size_t first = partition * TN_WRITE_BUFFER_ROWS, count = buffers->next_slots[partition] - first;
    assert(count < TN_WRITE_BUFFER_ROWS && "a full buffer is flushed at once");
    if (count > 0) {
        if (block->count == block->capacity &&
            !open_block(writer, partition, tn_round_up(count, MIN_BLOCK_ROWS)))
            return false;
        void *codes = tn_offset_pointer(block->codes, block->count, writer->code_bytes);
        if (writer->code_bytes == 4) {
            tn_unpack_tuples(buffers->words + first, count, codes, block->rows + block->count);
        } else {
            memcpy(codes, buffers->words + first, count * writer->code_bytes);
            memcpy(block->rows + block->count, buffers->rows + first, count * sizeof *block->rows);
        }
        block->count += (uint32_t)count;
    }
    return close_block(writer, partition);
}

/* Prepends the blocks to their partitions, without a lock. Each writer starts at a different
 * partition, to avoid contention. */
static void finish_writer(tn_partition_writer *writer, size_t start, tn_partition *partitions) {
    for (size_t i = 0; i < writer->fanout; i++) {
        uint32_t buffer = (uint32_t)((start + i) % writer->fanout);
        if (!drain_buffer(writer, buffer)) return;
        block_list blocks = writer->block_lists[buffer];
        if (!blocks.first) continue;
        tn_partition *partition = &partitions[get_partition(writer, buffer)];
        blocks.last->next = atomic_exchange(&partition->blocks, blocks.first);
        partition->row_count += blocks.row_count;
    }
}

static void partition_morsel(void *state, tn_worker *worker, tn_span rows) {
    const partition_pass *pass = state;
    tn_partition_writer *writer = &pass->out->writers[worker->index];
    tn_cursor morsel = pass->source;
    if (!writer->job && !start_writer(writer, pass, morsel.span.count / pass->job->thread_count))
        return;
    morsel.span = (tn_span){morsel.span.first + rows.first, rows.count};
    write_rows(pass, worker, morsel);
}

static void free_buffers(tn_partition_writer *writer) {
    tn_free(writer->buffer_memory.data);
    writer->buffer_memory = (tn_buffer){};
}

static void drain_writer(void *state, tn_worker *worker, size_t task) {
    const partition_pass *pass = state;
    tn_partition_writer *writer = &pass->out->writers[task];
    finish_writer(writer, task * writer->fanout / worker->job->thread_count, pass->out->list);
    free_buffers(writer);
}

static void refine_partition(void *state, tn_worker *worker, size_t task) {
    const partition_pass *pass = state;
    tn_partition_writer *writer = &pass->out->writers[worker->index];
    tn_cursor source = tn_open_partition_cursor(pass->coarse, task);
    if (source.span.count == 0 || !start_writer(writer, pass, source.span.count)) return;
    write_rows(pass, worker, source);
    finish_writer(writer, 0, pass->out->list + task * writer->fanout);
}

static bool create_partitions(tn_job *job, size_t count, size_t code_bytes, size_t group_count,
                              tn_partitions *out) {
    *out = (tn_partitions){
        count, code_bytes, group_count, tn_allocate_zeroed(job, count * sizeof(tn_partition)),
        tn_allocate_zeroed(job, job->thread_count * sizeof(tn_partition_writer))};
    return out->list && out->writers;
}

/* Each group wastes a partly used slab per thread, so small inputs get few groups. */
static size_t count_groups(const tn_job *job, const tn_partitioner *partitioner, size_t row_count) {
    if (partitioner->max_slab_bytes) return 1;
    size_t morsel_count = tn_ceil_divide(row_count, TN_MORSEL_ROWS);
    return tn_clamp(morsel_count / job->thread_count / MORSELS_PER_GROUP, 1, TN_MAX_GROUPS);
}

size_t tn_get_compact_slab_bytes(const tn_job *job, size_t row_count) {
    size_t bytes = (size_t)1 << tn_ceil_log2(row_count / job->thread_count / 2 + 1);
    /* The allocator's header must not raise a slab to the next size class. */
    return tn_clamp(bytes, 32 * TN_KIB, TN_HUGE_PAGE_BYTES) - 4 * TN_CACHE_LINE_BYTES;
}

size_t tn_estimate_partition_bytes(const tn_job *job, const tn_partitioner *partitioner,
                                   size_t row_count, size_t kept_row_count, size_t code_bytes) {
    size_t thread_count = row_count > TN_MORSEL_ROWS ? job->thread_count : 1;
    size_t fanout = tn_get_fanout(partitioner);
    size_t block_rows = get_block_rows(row_count / job->thread_count, fanout);
    size_t open_block_count =
        thread_count *
        (partitioner->kept_partitions.count ? partitioner->kept_partitions.count : fanout);
    size_t block_count = kept_row_count / block_rows + open_block_count;
    size_t bytes =
        block_count * (block_rows * (code_bytes + sizeof(uint32_t)) + sizeof(tn_partition_block));
    size_t group_count = count_groups(job, partitioner, row_count);
    size_t slab_bytes =
        partitioner->max_slab_bytes
            ? partitioner->max_slab_bytes
            : tn_get_next_slab_bytes(bytes / thread_count / group_count, job->thread_count);
    return bytes +
           thread_count * ((group_count + 1) * slab_bytes + get_buffer_bytes(fanout, code_bytes));
}

bool tn_partition_rows(tn_job *job, tn_cursor source, const tn_partitioner *partitioner,
                       const tn_partition_filter *filter, tn_partitions *out) {
    partition_pass pass = {job, partitioner, .source = source, .filter = filter, .out = out};
    size_t morsel_count = tn_ceil_divide(source.span.count, TN_MORSEL_ROWS);
    size_t group_count = count_groups(job, partitioner, source.span.count);
    assert(!filter || !partitioner->kept_partitions.count);
    return create_partitions(job, tn_get_fanout(partitioner), source.code_bytes, group_count,
                             out) &&
           tn_scan_morsels(job, TENON_PHASE_PARTITION, source.span.count, partition_morsel,
                           &pass) &&
           tn_run_tasks(job, TENON_PHASE_PARTITION, morsel_count > 1 ? job->thread_count : 1,
                        drain_writer, &pass);
}

bool tn_refine_partitions(tn_job *job, const tn_partitioner *partitioner,
                          tn_partitions *partitions) {
    tn_partitions coarse = *partitions;
    partition_pass pass = {job, partitioner, .coarse = &coarse, .out = partitions};
    if (!create_partitions(job, coarse.count * tn_get_fanout(partitioner), coarse.code_bytes, 1,
                           partitions) ||
        !tn_run_tasks(job, TENON_PHASE_PARTITION, coarse.count, refine_partition, &pass))
        return false;
    for (unsigned i = 0; i < job->thread_count; i++) free_buffers(&partitions->writers[i]);
    tn_partitions_free(job, &coarse);
    return true;
}

void tn_free_group(const tn_job *job, const tn_partitions *partitions, size_t group) {
    assert(group < partitions->group_count);
    for (unsigned i = 0; i < job->thread_count; i++)
        tn_arena_free(&partitions->writers[i].tuples[group]);
}

static void free_writers(void *state, tn_worker *, tn_span threads) {
    tn_partition_writer *writers = state;
    for (size_t i = threads.first; i < threads.first + threads.count; i++) {
        for (size_t group = 0; group < TN_MAX_GROUPS; group++)
            tn_arena_free(&writers[i].tuples[group]);
        tn_arena_free(&writers[i].blocks);
    }
}

void tn_partitions_free(tn_job *job, tn_partitions *partitions) {
    if (!partitions->writers) return;
    tn_parallel_for(job, TENON_PHASE_PARTITION, job->thread_count, TN_MAX_SMALL_TEAM_SIZE,
                    free_writers, partitions->writers);
    tn_free(partitions->writers);
    tn_free(partitions->list);
    *partitions = (tn_partitions){};
}
