/* Attaches data buffers to gathered views. A consumer's cost is linear in each batch's buffers, so
 * listing all input buffers in every batch would be quadratic: long lists are shortened. */
#include "gather/gather.h"

/* One buffer costs a consumer about as much as scanning this many views, or as copying this many
 * strings or bytes. */
constexpr size_t BUFFER_COST_IN_VIEWS = 64;
constexpr size_t BUFFER_COST_IN_STRINGS = 8;
constexpr size_t BUFFER_COST_IN_BYTES = 1024;
/* A list of this length is never shortened. */
constexpr size_t SHORT_LIST_LENGTH = 8;

/* All ones for an out-of-line string, and 0 for an inline one. */
TN_INLINE uint32_t get_out_of_line_mask(const tn_arrow_view *view) {
    return -(uint32_t)(view->length > TN_VIEW_INLINE_BYTES);
}

bool tn_concatenate_view_buffers(tn_builder *builder, tn_source *source) {
    const tn_array *chunks = source->column.chunks;
    size_t chunk_count = source->chunk_count, capacity = 0, listed_count = 0;
    if (chunk_count == 1) return true;
    for (size_t i = 0; i < chunk_count; i++) capacity += tn_count_data_buffers(&chunks[i]);
    int64_t *sizes = tn_builder_allocate(builder, capacity * (sizeof *sizes + sizeof(void *)) +
                                                      chunk_count * sizeof(uint32_t));
    if (!sizes) return false;
    const void **buffers = (const void **)(sizes + capacity);
    uint32_t *chunk_starts = (uint32_t *)(buffers + capacity);
    for (size_t i = 0; i < chunk_count; i++) {
        size_t count = tn_count_data_buffers(&chunks[i]), bytes = count * sizeof(void *);
        const void *chunk_sizes = chunks[i].buffers[count];
        /* Slices of one array repeat its buffers. */
        bool is_repeated =
            count == 0 ||
            (count <= listed_count &&
             !memcmp(buffers + listed_count - count, chunks[i].buffers, bytes) &&
             !memcmp(sizes + listed_count - count, chunk_sizes, count * sizeof *sizes));
        if (!is_repeated) {
            memcpy(buffers + listed_count, chunks[i].buffers, bytes);
            memcpy(sizes + listed_count, chunk_sizes, count * sizeof *sizes);
            listed_count += count;
        }
        chunk_starts[i] = listed_count - count;
    }
    source->view_buffers = (tn_view_buffers){buffers, sizes, chunk_starts, listed_count};
    return true;
}

/* The out-of-line strings of an array, and the range of buffers that holds them. */
typedef struct buffer_usage {
    size_t string_count, bytes;
    tn_span buffers;
} buffer_usage;

/* Also zeroes the views of null rows, whose contents are arbitrary. */
static buffer_usage measure_usage(tn_arrow_view *views, size_t count, const void *validity) {
    for (size_t i = 0; validity && i < count; i++)
        if (!tn_test_bit(validity, i)) views[i] = (tn_arrow_view){};
    buffer_usage usage = {};
    uint32_t min_index = UINT32_MAX, max_index = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t mask = get_out_of_line_mask(&views[i]);
        usage.string_count += mask & 1;
        usage.bytes += views[i].length & mask;
        min_index = tn_min(min_index, views[i].buffer_index | ~mask);
        max_index = tn_max(max_index, views[i].buffer_index & mask);
    }
    if (usage.string_count) usage.buffers = (tn_span){min_index, max_index - min_index + 1};
    return usage;
}

static const char *get_string(const tn_arrow_view *view, const tn_view_buffers *list) {
    return (const char *)list->buffers[view->buffer_index] + view->offset;
}

static bool compact_strings(tn_builder *builder, tn_arrow_view *views, size_t count, size_t bytes,
                            tn_view_buffers *list) {
    struct {
        const void *buffer;
        int64_t size;
    } *compacted = tn_builder_allocate(builder, sizeof *compacted);
    char *data = compacted ? tn_builder_allocate(builder, bytes) : nullptr;
    if (!data) return false;
    for (size_t i = 0, offset = 0; i < count; i++) {
        const tn_arrow_view *later = &views[tn_min(i + TN_GATHER_PREFETCH_ROWS, count - 1)];
        if (later->length > TN_VIEW_INLINE_BYTES) __builtin_prefetch(get_string(later, list));
        if (views[i].length <= TN_VIEW_INLINE_BYTES) continue;
        memcpy(data + offset, get_string(&views[i], list), views[i].length);
        views[i].buffer_index = 0;
        views[i].offset = offset;
        offset += views[i].length;
    }
    compacted->buffer = data;
    compacted->size = (int64_t)bytes;
    *list = (tn_view_buffers){&compacted->buffer, &compacted->size, .count = 1};
    return true;
}

/* Trims `list` to the range in use or, if that is cheaper or `prefers_copy`, copies the strings
 * into one new buffer. */
static bool trim_buffer_list(tn_builder *builder, const struct ArrowArray *out, bool prefers_copy,
                             tn_view_buffers *list) {
    tn_arrow_view *views = (tn_arrow_view *)out->buffers[1];
    size_t count = (size_t)out->length;
    buffer_usage usage = measure_usage(views, count, out->buffers[0]);
    size_t copy_cost = SHORT_LIST_LENGTH + usage.string_count / BUFFER_COST_IN_STRINGS +
                       usage.bytes / BUFFER_COST_IN_BYTES;
    if ((prefers_copy || copy_cost < usage.buffers.count) && usage.bytes <= INT32_MAX)
        return compact_strings(builder, views, count, usage.bytes, list);
    tn_mark_input_shared(builder, TN_BOTH_INPUTS);
    for (size_t i = 0; usage.buffers.first > 0 && i < count; i++)
        views[i].buffer_index -= usage.buffers.first & get_out_of_line_mask(&views[i]);
    list->buffers += usage.buffers.first;
    list->sizes = tn_offset_pointer(list->sizes, usage.buffers.first, sizeof(int64_t));
    list->count = usage.buffers.count;
    return true;
}

bool tn_attach_view_buffers(tn_builder *builder, const tn_source *source,
                            const tn_row_locations *locations, struct ArrowArray *out) {
    tn_view_buffers attached = source->view_buffers;
    tn_arrow_view *views = (tn_arrow_view *)out->buffers[1];
    if (locations->chunks && attached.chunk_starts) {
        const uint32_t *chunk_indices = locations->chunks;
        for (size_t i = 0, count = attached.count ? locations->row_count : 0; i < count; i++)
            views[i].buffer_index +=
                attached.chunk_starts[chunk_indices[i]] & get_out_of_line_mask(&views[i]);
    } else {
        const tn_array *chunk = &source->column.chunks[tn_get_row_chunk(locations, 0)];
        size_t count = tn_count_data_buffers(chunk);
        attached = (tn_view_buffers){chunk->buffers, chunk->buffers[count], .count = count};
    }
    bool may_share = tn_may_share_input(builder, source, locations->row_count);
    if (may_share &&
        attached.count <= SHORT_LIST_LENGTH + locations->row_count / BUFFER_COST_IN_VIEWS)
        tn_mark_input_shared(builder, TN_BOTH_INPUTS);
    else if (!trim_buffer_list(builder, out, !may_share, &attached))
        return false;
    const void **buffers = tn_allocate_metadata(builder, (attached.count + 3) * sizeof *buffers);
    if (!buffers) return false;
    memcpy(buffers, out->buffers, 2 * sizeof *buffers);
    memcpy(buffers + 2, attached.buffers, attached.count * sizeof *buffers);
    buffers[2 + attached.count] = attached.sizes;
    out->buffers = buffers;
    out->n_buffers = (int64_t)attached.count + 3;
    return true;
}
