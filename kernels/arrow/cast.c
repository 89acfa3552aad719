#include "arrow/cast.h"

#include <stdckdint.h>

constexpr size_t LIMB_COUNT = 4; /* for a 256-bit decimal */

/* An integer or an unscaled decimal, in sign-magnitude form. */
typedef struct big_integer {
    uint64_t limbs[LIMB_COUNT]; /* least significant first */
    bool is_negative;
} big_integer;

typedef struct array_cast {
    tn_builder *builder;
    const tn_column *from, *to;
    const tn_array *chunk;
    const tn_array *values; /* the chunk's dictionary if it has one, otherwise the chunk */
    tn_span span;
    const uint64_t *validity; /* of the output */
} array_cast;

/* The index in `values` of the span's row i. */
static inline size_t get_value_index(const array_cast *cast, size_t i) {
    size_t index_bytes = cast->from->type.index_bytes;
    i += cast->span.first;
    return index_bytes ? tn_load_dictionary_index(cast->chunk, i, index_bytes) : i;
}

static inline tn_string_view get_value(const array_cast *cast, size_t i) {
    const tn_type *type = &cast->from->type;
    return tn_get_bytes(cast->values, get_value_index(cast, i), type->layout, type->byte_width);
}

/* A row is also null if its dictionary entry is. Validates the dictionary indices. */
static bool cast_validity(array_cast *cast) {
    const tn_array *chunk = cast->chunk;
    size_t row_count = cast->span.count, offset = chunk->offset + cast->span.first;
    uint64_t *words = tn_allocate_bitmap(cast->builder, row_count);
    if (!words) return false;
    for (size_t i = 0; i < row_count; i += 64) {
        size_t bit_count = tn_min(64, row_count - i);
        words[i / 64] = chunk->validity ? tn_load_bits(chunk->validity, offset + i, bit_count)
                                        : tn_make_low_mask(bit_count);
    }
    for (size_t i = 0; chunk->dictionary && i < row_count; i++) {
        if (!tn_test_bit(words, i)) continue;
        size_t index = get_value_index(cast, i);
        if (index >= cast->values->length)
            return tn_fail_dictionary_index(cast->builder->job, cast->from->name);
        if (!tn_is_valid(cast->values, index)) words[i / 64] ^= (uint64_t)1 << i % 64;
    }
    cast->validity = words;
    return true;
}

static void negate_limbs(uint64_t limbs[LIMB_COUNT]) {
    bool carry = true;
    for (size_t i = 0; i < LIMB_COUNT; i++) carry = ckd_add(&limbs[i], ~limbs[i], (uint64_t)carry);
}

static big_integer load_big_integer(tn_string_view value, bool is_signed) {
    big_integer number = {.is_negative = is_signed && (int8_t)value.bytes[value.length - 1] < 0};
    memset(number.limbs, number.is_negative ? 0xff : 0, sizeof number.limbs);
    memcpy(number.limbs, value.bytes, value.length);
    if (number.is_negative) negate_limbs(number.limbs);
    return number;
}

/* Returns false on overflow. */
static bool multiply_by_power_of_ten(big_integer *number, int exponent) {
    for (; exponent > 0; exponent--) {
        unsigned __int128 carry = 0;
        for (size_t i = 0; i < LIMB_COUNT; i++, carry >>= 64) {
            carry += (unsigned __int128)number->limbs[i] * 10;
            number->limbs[i] = (uint64_t)carry;
        }
        if (carry) return false;
    }
    return true;
}

static bool is_magnitude_less(const big_integer *a, const big_integer *b) {
    size_t i = LIMB_COUNT - 1;
    while (i > 0 && a->limbs[i] == b->limbs[i]) i--;
    return a->limbs[i] < b->limbs[i];
}

static bool convert_to_decimal(tn_string_view value, const tn_type *from, const tn_type *to,
                               const big_integer *limit, void *out) {
    big_integer number = load_big_integer(value, from->kind != TN_KIND_UNSIGNED);
    if (!multiply_by_power_of_ten(&number, to->scale - from->scale)) return false;
    if (!is_magnitude_less(&number, limit)) return false;
    if (number.is_negative) negate_limbs(number.limbs);
    memcpy(out, number.limbs, to->byte_width);
    return true;
}

/* A uint64 keeps its bit pattern. */
TN_INLINE int64_t load_integer(tn_string_view value, bool is_signed) {
    int64_t bits = (int64_t)tn_load_unsigned(value.bytes, value.length);
    if (!is_signed || value.length == 8) return bits;
    return value.length == 4 ? (int32_t)bits : value.length == 2 ? (int16_t)bits : (int8_t)bits;
}

static double convert_decimal_to_double(tn_string_view value, int scale) {
    big_integer number = load_big_integer(value, true);
    long double digits = 0, power = 1;
    for (size_t i = LIMB_COUNT; i-- > 0;) digits = digits * 0x1p64L + number.limbs[i];
    for (int i = 0; i < (scale < 0 ? -scale : scale); i++) power *= 10;
    if (number.is_negative) digits = -digits;
    if (scale < 0) return (double)(digits * power);
    /* If both operands are exact as doubles, dividing those avoids double rounding. */
    if ((double)digits == digits && (double)power == power) return (double)digits / (double)power;
    return (double)(digits / power);
}

TN_INLINE double convert_to_double(tn_string_view value, const tn_type *from) {
    if (from->kind == TN_KIND_DECIMAL) return convert_decimal_to_double(value, from->scale);
    int64_t bits = load_integer(value, from->kind == TN_KIND_SIGNED);
    if (from->kind == TN_KIND_SIGNED) return (double)bits;
    if (from->kind == TN_KIND_UNSIGNED) return (double)(uint64_t)bits;
    return tn_decode_float((uint64_t)bits, from->byte_width);
}

/* `limit` is 10^precision for a decimal; `factor` converts time units. False on overflow. */
static inline bool convert_value(tn_string_view value, const tn_type *from, const tn_type *to,
                                 const big_integer *limit, int64_t factor, void *out) {
    if (to->kind == TN_KIND_DECIMAL) return convert_to_decimal(value, from, to, limit, out);
    if (to->kind == TN_KIND_FLOAT &&
        (from->kind != to->kind || from->byte_width != to->byte_width)) {
        if (to->byte_width == 4)
            *(float *)out = (float)convert_to_double(value, from);
        else
            *(double *)out = convert_to_double(value, from);
        return true;
    }
    int64_t integer = load_integer(value, from->kind != TN_KIND_UNSIGNED);
    if (ckd_mul(&integer, integer, factor)) return false;
    tn_store_integer(out, 0, to->byte_width, (uint64_t)integer);
    return true;
}

static bool fail_overflow(const array_cast *cast) {
    return tn_fail(cast->builder->job, TENON_ERROR_INVALID,
                   "a value of column `%s` (%s) does not fit the common type, %s", cast->from->name,
                   tn_get_type_name(cast->from), tn_get_type_name(cast->to));
}

/* The general path, for any fixed-width types. */
static bool convert_row_by_row(const array_cast *cast, char *out) {
    const tn_type from = cast->from->type, to = cast->to->type;
    big_integer limit = {.limbs = {1}};
    multiply_by_power_of_ten(&limit, to.precision);
    int64_t factor = to.unit_nanoseconds ? from.unit_nanoseconds / to.unit_nanoseconds : 1;
    for (size_t i = 0; i < cast->span.count; i++, out += to.byte_width) {
        if (!tn_test_bit(cast->validity, i))
            memset(out, 0, to.byte_width);
        else if (!convert_value(get_value(cast, i), &from, &to, &limit, factor, out))
            return fail_overflow(cast);
    }
    return true;
}

/* Widening an integer or a float cannot overflow, so these loops also convert null rows. */
TN_INLINE void widen_values(const char *values, size_t count, tn_type_kind kind, size_t width,
                            const tn_type *to, void *restrict out) {
    const tn_type from = {kind, .byte_width = width};
    bool is_signed = kind == TN_KIND_SIGNED;
    tn_string_view value = {values, width};
    if (to->kind == TN_KIND_FLOAT)
        for (size_t i = 0; i < count; i++, value.bytes += width)
            ((double *)out)[i] = convert_to_double(value, &from);
    else if (to->byte_width == 2)
        for (size_t i = 0; i < count; i++, value.bytes += width)
            ((int16_t *)out)[i] = (int16_t)load_integer(value, is_signed);
    else if (to->byte_width == 4)
        for (size_t i = 0; i < count; i++, value.bytes += width)
            ((int32_t *)out)[i] = (int32_t)load_integer(value, is_signed);
    else
        for (size_t i = 0; i < count; i++, value.bytes += width)
            ((int64_t *)out)[i] = load_integer(value, is_signed);
}

TN_INLINE void widen_integers(const char *values, size_t count, tn_type_kind kind, size_t width,
                              const tn_type *to, void *out) {
    switch (width) {
    case 1: widen_values(values, count, kind, 1, to, out); break;
    case 2: widen_values(values, count, kind, 2, to, out); break;
    case 4: widen_values(values, count, kind, 4, to, out); break;
    default: widen_values(values, count, kind, 8, to, out);
    }
}

/* A value fits after rescaling if its magnitude is less than `limit`. */
static bool rescale_decimal128(const array_cast *cast, const char *values, char *out) {
    int added_digits = cast->to->type.scale - cast->from->type.scale;
    unsigned __int128 factor = 1, limit = 1, value;
    for (int i = 0; i < added_digits; i++) factor *= 10;
    for (int i = added_digits; i < cast->to->type.precision; i++) limit *= 10;
    for (size_t i = 0, row_count = cast->span.count; i < row_count; i++) {
        memcpy(&value, values + i * sizeof value, sizeof value);
        if (TN_UNLIKELY(value + (limit - 1) > 2 * (limit - 1)) && tn_test_bit(cast->validity, i))
            return fail_overflow(cast);
        value *= factor;
        memcpy(out + i * sizeof value, &value, sizeof value);
    }
    return true;
}

/* Dispatches the most common conversions to specialised loops. */
static bool cast_fixed_width(const array_cast *cast, char *buffer) {
    const tn_type *from = &cast->from->type, *to = &cast->to->type;
    size_t row_count = cast->span.count;
    if (from->index_bytes) return convert_row_by_row(cast, buffer);
    const char *values = get_value(cast, 0).bytes;
    if (to->kind == TN_KIND_DECIMAL)
        return from->byte_width == 16 && to->byte_width == 16
                   ? rescale_decimal128(cast, values, buffer)
                   : convert_row_by_row(cast, buffer);
    if (from->kind == TN_KIND_SIGNED)
        widen_integers(values, row_count, TN_KIND_SIGNED, from->byte_width, to, buffer);
    else if (from->kind == TN_KIND_UNSIGNED)
        widen_integers(values, row_count, TN_KIND_UNSIGNED, from->byte_width, to, buffer);
    else if (from->kind == TN_KIND_FLOAT && from->byte_width == 4)
        widen_values(values, row_count, TN_KIND_FLOAT, 4, to, buffer);
    else
        return convert_row_by_row(cast, buffer);
    return true;
}

static bool get_boolean(const array_cast *cast, size_t i) {
    if (cast->from->type.layout == TN_LAYOUT_FIXED) return *get_value(cast, i).bytes != 0;
    return tn_test_bit(cast->values->values, cast->values->offset + get_value_index(cast, i));
}

static bool cast_booleans(const array_cast *cast, struct ArrowArray *out) {
    uint64_t *words = tn_allocate_bitmap(cast->builder, cast->span.count);
    if (!words) return false;
    out->buffers[1] = memset(words, 0, tn_count_words(cast->span.count) * sizeof *words);
    for (size_t i = 0; i < cast->span.count; i++)
        if (tn_test_bit(cast->validity, i) && get_boolean(cast, i)) tn_set_bit(words, i);
    return true;
}

/* Shares the input's data buffer, and its offsets unless they must be widened. */
static bool share_strings(const array_cast *cast, struct ArrowArray *out) {
    size_t width = cast->from->type.byte_width, offset_count = cast->span.count + 1;
    out->buffers[1] = tn_get_element(cast->chunk, cast->span.first, width);
    out->buffers[2] = cast->chunk->bytes;
    if (width == cast->to->type.byte_width) return true;
    void *offsets = tn_builder_allocate(cast->builder, offset_count * sizeof(int64_t));
    if (!offsets) return false;
    widen_values(out->buffers[1], offset_count, TN_KIND_UNSIGNED, 4, &cast->to->type, offsets);
    out->buffers[1] = offsets;
    return true;
}

TN_INLINE tn_string_view get_string(const array_cast *cast, size_t i, tn_layout layout) {
    if (!tn_test_bit(cast->validity, i)) return (tn_string_view){"", 0};
    size_t width = cast->from->type.byte_width;
    return tn_get_bytes(cast->values, get_value_index(cast, i), layout, width);
}

TN_INLINE bool copy_strings(const array_cast cast, tn_layout layout, struct ArrowArray *out) {
    size_t width = cast.to->type.byte_width, total_bytes = 0;
    void *offsets = tn_builder_allocate(cast.builder, (cast.span.count + 1) * width);
    if (!offsets) return false;
    tn_store_code(offsets, 0, width, 0);
    for (size_t i = 0; i < cast.span.count; i++)
        tn_store_code(offsets, i + 1, width, total_bytes += get_string(&cast, i, layout).length);
    char *data = tn_builder_allocate(cast.builder, total_bytes);
    if (!data) return false;
    out->buffers[1] = offsets;
    out->buffers[2] = data;
    for (size_t i = 0; i < cast.span.count; i++) {
        tn_string_view string = get_string(&cast, i, layout);
        data = (char *)memcpy(data, string.bytes, string.length) + string.length;
    }
    return true;
}

static bool cast_strings(const array_cast *cast, struct ArrowArray *out) {
    if (tn_has_offsets(cast->from->type)) return share_strings(cast, out);
    switch (cast->from->type.layout) {
    case TN_LAYOUT_FIXED: return copy_strings(*cast, TN_LAYOUT_FIXED, out);
    case TN_LAYOUT_VIEWS: return copy_strings(*cast, TN_LAYOUT_VIEWS, out);
    default: return copy_strings(*cast, TN_LAYOUT_OFFSETS, out);
    }
}

bool tn_cast_array(tn_builder *builder, const tn_column *from, size_t chunk, tn_span span,
                   const tn_column *to, struct ArrowArray *out) {
    const tn_array *array = &from->chunks[chunk];
    if (tn_is_same_type(from, to)) return tn_share_array(builder, array, span, out);
    if (from->type.kind == TN_KIND_NULL)
        return tn_init_null_array(builder, to->type, nullptr, span.count, out);
    const tn_array *values = array->dictionary ? array->dictionary : array;
    array_cast cast = {builder, from, to, array, values, .span = span};
    if (!cast_validity(&cast)) return false;
    if (!tn_init_array(builder, span.count, tn_count_buffers(to->type), out)) return false;
    tn_set_validity(out, cast.validity);
    if (tn_has_offsets(to->type)) return cast_strings(&cast, out);
    if (tn_get_chunk_layout(to->type) == TN_LAYOUT_BITS) return cast_booleans(&cast, out);
    size_t width = tn_get_element_bytes(to->type);
    void *buffer = tn_builder_allocate(builder, span.count * width);
    if (!buffer) return false;
    out->buffers[1] = buffer;
    if (!to->type.index_bytes) return cast_fixed_width(&cast, buffer);
    /* Ordered dictionaries with the same categories differ only in their index type. */
    for (size_t i = 0; i < span.count; i++) {
        size_t index = tn_test_bit(cast.validity, i) ? get_value_index(&cast, i) : 0;
        tn_store_integer(buffer, i, width, index);
    }
    return tn_share_dictionary(builder, to->chunks->dictionary, out);
}
