/* Conversion between Arrow string arrays and string slots. */
#include "gather/gather.h"
#include "gather/write_buffer.h"

constexpr size_t MAX_INLINE_BYTES = 15;
/* Overlaps `length`, to mark a slot that points to its string. */
constexpr uint64_t POINTER_TAG = (uint64_t)0xff << 56;

typedef union string_slot {
    struct {
        char bytes[MAX_INLINE_BYTES];
        uint8_t length;
    };
    struct {
        const char *start;
        uint64_t tagged_length;
    };
} string_slot;

size_t tn_get_slot_bytes(tn_type type) {
    return tn_has_offsets(type) ? sizeof(string_slot) : tn_get_element_bytes(type);
}

TN_INLINE void pack_strings(tn_array array, tn_span span, string_slot *slots, size_t width) {
    const char *end = tn_get_data_end(&array, width);
    for (size_t i = 0; i < span.count; i++) {
        tn_string_view string = tn_get_bytes(&array, span.first + i, TN_LAYOUT_OFFSETS, width);
        if (!tn_is_valid(&array, span.first + i)) string.length = 0;
        if (string.length > MAX_INLINE_BYTES) {
            slots[i] =
                (string_slot){.start = string.bytes, .tagged_length = string.length | POINTER_TAG};
            continue;
        }
        if ((size_t)(end - string.bytes) >= sizeof *slots)
            memcpy(&slots[i], string.bytes, sizeof *slots);
        else
            memcpy(&slots[i], string.bytes, string.length);
        slots[i].length = (uint8_t)string.length;
    }
}

void tn_read_slots(const tn_array *array, tn_type type, tn_span span, void *slots) {
    size_t width = tn_get_slot_bytes(type);
    if (!tn_has_offsets(type))
        memcpy(slots, tn_get_element(array, span.first, width), span.count * width);
    else
        TN_SPECIALIZE(pack_strings, type.byte_width, *array, span, slots);
}

static inline size_t get_length(const string_slot *slot) {
    return slot->length <= MAX_INLINE_BYTES ? slot->length : slot->tagged_length ^ POINTER_TAG;
}

/* Returns the strings' total length. */
TN_INLINE size_t unpack_offsets(const string_slot *slots, size_t slot_count,
                                tn_write_buffer *buffer, size_t width) {
    size_t data_bytes = 0, size = 0;
    for (size_t i = 0; i < slot_count; i++) {
        tn_store_code(buffer->bytes + size, 0, width, data_bytes);
        data_bytes += get_length(&slots[i]);
        if ((size += width) == TN_WRITE_BUFFER_BYTES) size = tn_flush_lines(buffer, size);
    }
    tn_store_code(buffer->bytes + size, 0, width, data_bytes);
    tn_end_writing(buffer, size + width);
    return data_bytes;
}

static void unpack_data(const string_slot *slots, size_t slot_count, tn_write_buffer *buffer) {
    size_t size = 0;
    for (const string_slot *slot = slots, *end = slots + slot_count; slot < end; slot++) {
        if (slot->length <= MAX_INLINE_BYTES) {
            tn_string_view string = {(const char *)slot, slot->length};
            size = tn_write_short_bytes(buffer, size, string, (char *)(slot + 1), sizeof *slot);
        } else {
            __builtin_prefetch(slot[tn_min(TN_GATHER_PREFETCH_ROWS, end - slot - 1)].start);
            size = tn_write_bytes(buffer, size, (tn_string_view){slot->start, get_length(slot)});
        }
    }
    tn_end_writing(buffer, size);
}

bool tn_unpack_strings(tn_builder *builder, const void *slots, size_t offset_bytes,
                       struct ArrowArray *out) {
    size_t slot_count = (size_t)out->length;
    tn_write_buffer buffer;
    if (!tn_begin_writing(&buffer, builder, (slot_count + 1) * offset_bytes)) return false;
    size_t data_bytes = TN_SPECIALIZE(unpack_offsets, offset_bytes, slots, slot_count, &buffer);
    if (!tn_begin_string_data(&buffer, data_bytes, offset_bytes, out)) return false;
    unpack_data(slots, slot_count, &buffer);
    return true;
}
