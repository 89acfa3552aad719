/* Each thread collects the distinct keys of its morsels in a private hash table. */
#include "primitives/deduplicate.h"

#include "primitives/hash_table.h"

/* Each thread keeps at most one key for this many of its rows. */
constexpr size_t MIN_ROWS_PER_KEY = 64;

typedef struct key_set {
    alignas(TN_CACHE_LINE_BYTES) tn_hash_table table;
    void *keys;
    size_t count;
} key_set;

typedef struct key_scan {
    const tn_key_column *column;
    size_t max_keys; /* per thread */
    key_set *by_thread;
    atomic_bool is_full;
} key_scan;

static bool create_key_set(tn_job *job, const key_scan *scan, key_set *set) {
    size_t key_bytes = scan->column->key_bytes, capacity = scan->max_keys + TN_BATCH_ROWS;
    return tn_allocate_buckets(job, tn_get_bucket_count(capacity, key_bytes), &set->table) &&
           (set->keys = tn_allocate_scratch(job, capacity * key_bytes));
}

/* A lookup is faster than an insert, and after the first batches it finds every key. */
static void add_new_keys(const tn_simd *simd, const tn_key_column *column, const tn_batch *batch,
                         key_set *set) {
    const tn_code_loops *loops = tn_get_loops(simd, column->key_bytes);
    uint32_t matches[TN_PADDED_BATCH_ROWS], missed[TN_PADDED_BATCH_ROWS];
    tn_look_up_batch(loops, &set->table, TN_PRIVATE, batch, matches);
    if (simd->select_misses(batch->rows, matches, batch->row_count, missed) == 0) return;
    loops->insert(&set->table, batch, matches);
    for (size_t i = 0; i < batch->row_count; i++)
        if (matches[i] == batch->rows[i])
            tn_store_code(set->keys, set->count++, column->key_bytes,
                          tn_load_key(column, matches[i]));
}

static void scan_morsel(void *state, tn_worker *worker, tn_span rows) {
    key_scan *scan = state;
    tn_job *job = worker->job;
    key_set *set = &scan->by_thread[worker->index];
    if (scan->is_full || (!set->keys && !create_key_set(job, scan, set))) return;
    tn_cursor cursor = tn_open_column_cursor(scan->column, tn_make_hash_transform(job), rows);
    tn_batch_buffer buffer;
    for (tn_batch batch; !scan->is_full && tn_cursor_next(&cursor, job->simd, &buffer, &batch);) {
        add_new_keys(job->simd, scan->column, &batch, set);
        if (set->count > scan->max_keys) scan->is_full = true;
    }
}

bool tn_deduplicate_keys(tn_job *job, tn_key_column *keys) {
    if (keys->row_count < 2 * TN_MORSEL_ROWS) return false;
    key_scan scan = {keys, keys->row_count / job->thread_count / MIN_ROWS_PER_KEY,
                     tn_allocate_zeroed(job, job->thread_count * sizeof(key_set)), false};
    if (!tn_scan_morsels(job, TENON_PHASE_BUILD, keys->row_count, scan_morsel, &scan)) return false;
    for (unsigned i = 0; i < job->thread_count; i++) {
        tn_free(scan.by_thread[i].table.buckets);
        if (scan.is_full) tn_free(scan.by_thread[i].keys);
    }
    if (scan.is_full) return false;
    tn_key_chunk *chunks = tn_allocate_scratch(job, job->thread_count * sizeof *chunks);
    if (!chunks) return false;
    *keys = (tn_key_column){.key_bytes = keys->key_bytes, .chunks = chunks};
    for (unsigned i = 0; i < job->thread_count; i++) {
        const key_set *set = &scan.by_thread[i];
        if (set->count > 0)
            chunks[keys->chunk_count++] = (tn_key_chunk){set->keys, {keys->row_count, set->count}};
        keys->row_count += set->count;
    }
    return true;
}
