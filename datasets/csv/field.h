/* Parses the value of one CSV field as a number, a date or a time. */
#pragma once

#include "datasets/support/string_view.h"
#include "kernels/text/decimal.h"

#include <stdint.h>

typedef struct tenon_number {
    tn_decimal decimal; /* its scale includes the exponent */
    bool has_exponent;
    bool is_irregular;           /* it has a form such as +1, .5, 5., 1e3 or -0 */
    bool is_code;                /* it has a leading zero, as in 007 */
    bool may_be_thousands;       /* its decimal mark could be a thousands separator, as in 1.500 */
    tenon_string_view canonical; /* without a plus sign or trailing fractional zeros */
} tenon_number;

/* Returns false if `field` is not a number. */
bool tenon_parse_number(tenon_string_view field, char decimal_mark, tenon_number *number);

/* Returns false if `decimal` has a fraction or is out of range. */
bool tenon_convert_to_int64(const tn_decimal *decimal, int64_t *value);

/* Parses 4 to 8 digits with SWAR arithmetic, without branching on `digit_count`. Returns -1 if a
 * byte is not a digit. */
static inline int64_t tenon_parse_digits(const char *digits, size_t digit_count) {
    const uint64_t ones = 0x0101010101010101;
    uint32_t head, tail;
    memcpy(&head, digits, sizeof head);
    memcpy(&tail, digits + digit_count - sizeof tail, sizeof tail);
    /* One digit per byte, with the last digit in the top byte and zeros before the first. */
    uint64_t word = (uint64_t)(tail ^ (uint32_t)(ones * '0')) << 32 |
                    (uint64_t)(head ^ (uint32_t)(ones * '0')) << (64 - 8 * digit_count);
    if ((word | (word + ones * 6)) & ones * 0xf0) return -1;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (int64_t)((word * 10000 + (word >> 32)) & 0xffffffff);
}

/* The fast path for keys: an optional minus and up to 18 digits, in canonical form. */
static inline bool tenon_parse_canonical_integer(tenon_string_view field, int64_t *value) {
    const size_t sign_bytes = field.size > 0 && field.bytes[0] == '-';
    const size_t digit_count = field.size - sign_bytes;
    if (digit_count == 0 || digit_count > 18 || (field.bytes[sign_bytes] == '0' && field.size > 1))
        return false;
    const size_t swar_count = digit_count < 4 ? 0 : digit_count < 8 ? digit_count : 8;
    int64_t magnitude = swar_count ? tenon_parse_digits(field.bytes + sign_bytes, swar_count) : 0;
    if (magnitude < 0) return false;
    for (size_t i = sign_bytes + swar_count; i < field.size; i++) {
        if (field.bytes[i] < '0' || field.bytes[i] > '9') return false;
        magnitude = magnitude * 10 + (field.bytes[i] - '0');
    }
    *value = sign_bytes ? -magnitude : magnitude;
    return true;
}

/* Accepts 12, -12 and 12.0, but not 007 or 1.000. */
bool tenon_parse_integer(tenon_string_view field, int64_t *value);

typedef struct tenon_time {
    int64_t seconds; /* since 1970, in UTC if it has a zone; since midnight if it has no date */
    int32_t nanoseconds;
    bool has_date, has_time_of_day, has_zone;
} tenon_time;

/* Parses a date, a time of day or both, with an optional UTC offset. The year comes first or last;
 * if last, `is_month_first` orders the day and month. Returns false if the date does not exist. */
bool tenon_parse_time(tenon_string_view field, bool is_month_first, tenon_time *time);

/* Detects numbers and dates in unsupported formats, such as $5, 1 000 and 3 May 2024. */
bool tenon_resembles_number_or_date(tenon_string_view field);

/* Whether `field` is empty or equals `null_text`, which is optional. */
static inline bool tenon_is_null_field(tenon_string_view field, const char *null_text) {
    return field.size == 0 ||
           (null_text && tenon_are_views_equal(field, tenon_make_view(null_text)));
}
