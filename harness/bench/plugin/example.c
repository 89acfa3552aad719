/* An example plugin: a textbook chained hash join, on one thread, for inner joins. */
#include "tenon_plugin.h"

#include <stdlib.h>
#include <string.h>

typedef struct buffer {
    uint32_t *items;
    size_t capacity;
} buffer;

/* Retained between joins, so that a warm join takes no page faults. */
typedef struct scratch {
    buffer heads, next, left, right;
    tenon_batch batch;
} scratch;

static bool reserve_capacity(buffer *b, size_t count) {
    if (b->items && count <= b->capacity) return true;
    const size_t capacity = count > 2 * b->capacity ? count : 2 * b->capacity + 1;
    uint32_t *items = realloc(b->items, capacity * sizeof *items);
    if (items) *b = (buffer){items, capacity};
    return items != NULL;
}

static bool is_null(const tenon_keys *keys, size_t row) {
    return keys->validity && !(keys->validity[row / 8] >> row % 8 & 1);
}

static uint64_t get_key(const tenon_keys *keys, size_t row) {
    return keys->bits == 32 ? ((const uint32_t *)keys->values)[row]
                            : ((const uint64_t *)keys->values)[row];
}

/* Returns the head of a key's chain. The table has right->rows + 1 buckets. */
static uint32_t *get_chain_head(const scratch *s, const tenon_keys *right, uint64_t key) {
    return &s->heads.items[(key * 0x9E3779B97F4A7C15U >> 32) * (right->rows + 1) >> 32];
}

static bool build_table(scratch *s, const tenon_keys *right) {
    if (!reserve_capacity(&s->heads, right->rows + 1) ||
        !reserve_capacity(&s->next, right->rows + 1))
        return false;
    memset(s->heads.items, 0xFF, (right->rows + 1) * sizeof(uint32_t)); /* TENON_NO_ROW */
    for (uint32_t row = 0; row < right->rows; row++) {
        if (is_null(right, row)) continue;
        uint32_t *head = get_chain_head(s, right, get_key(right, row));
        s->next.items[row] = *head;
        *head = row;
    }
    return true;
}

static bool probe_table(scratch *s, const tenon_plugin_job *job, uint64_t *row_count) {
    for (uint32_t l = 0; l < job->left.rows; l++) {
        if (is_null(&job->left, l)) continue;
        const uint64_t key = get_key(&job->left, l);
        for (uint32_t r = *get_chain_head(s, &job->right, key); r != TENON_NO_ROW;
             r = s->next.items[r]) {
            if (get_key(&job->right, r) != key) continue;
            ++*row_count;
            if (job->output == TENON_PLUGIN_COUNT) continue;
            if (!reserve_capacity(&s->left, *row_count) || !reserve_capacity(&s->right, *row_count))
                return false;
            s->left.items[*row_count - 1] = l;
            s->right.items[*row_count - 1] = r;
        }
    }
    return true;
}

static tenon_status join(void **state, const tenon_plugin_job *job, tenon_plugin_result *result) {
    result->message = "the example only stores or counts inner joins";
    if (job->type != TENON_JOIN_INNER || job->output == TENON_PLUGIN_CALLBACK)
        return TENON_ERROR_UNSUPPORTED;
    result->message = "out of memory";
    if (!*state) *state = calloc(1, sizeof(scratch));
    scratch *s = *state;
    if (!s || !build_table(s, &job->right) || !probe_table(s, job, &result->rows))
        return TENON_ERROR_MEMORY;
    s->batch = (tenon_batch){s->left.items, s->right.items, result->rows};
    result->batches = &s->batch;
    result->batch_count = 1;
    result->peak_bytes =
        sizeof(uint32_t) * (s->heads.capacity + s->next.capacity + 2 * s->left.capacity);
    return TENON_OK;
}

static void release(void *state) {
    scratch *s = state;
    free(s->heads.items);
    free(s->next.items);
    free(s->left.items);
    free(s->right.items);
    free(s);
}

const tenon_plugin *tenon_plugin_describe(void) {
    static const tenon_plugin plugin = {TENON_PLUGIN_ABI, "chained", "1.0", join, release, false};
    return &plugin;
}
