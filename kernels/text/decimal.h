/* Exact parsing of fixed-point decimals such as -12.50, for SQL literals and CSV fields. */
#pragma once

#include "scanner.h"

constexpr int TN_MAX_DECIMAL_DIGITS = 38;

/* The value significand * 10^-scale. The significand has no trailing zeros; zero has scale 0. */
typedef struct tn_decimal {
    __int128 significand; /* undefined if `precision` exceeds TN_MAX_DECIMAL_DIGITS */
    int precision, scale;
    int integer_digit_count, fraction_digit_count; /* as written, with all zeros */
    bool is_negative, has_decimal_mark;
} tn_decimal;

/* Appends digits to the significand, deferring zeros until a nonzero digit follows them. */
static inline int tn_scan_significand(tn_scanner *scanner, tn_decimal *decimal, int *zero_count) {
    int digit_count = 0;
    for (; tn_is_at_digit(scanner); scanner->next++, digit_count++) {
        if (*scanner->next == '0') {
            *zero_count += decimal->precision > 0;
            continue;
        }
        decimal->precision += *zero_count + 1;
        if (decimal->precision <= TN_MAX_DECIMAL_DIGITS) {
            for (int i = 0; i <= *zero_count; i++) decimal->significand *= 10;
            decimal->significand += *scanner->next - '0';
        }
        *zero_count = 0;
    }
    return digit_count;
}

/* Consumes [+-][digits][decimal_mark[digits]], but no exponent. False if there is no digit. */
static inline bool tn_scan_decimal(tn_scanner *scanner, char decimal_mark, tn_decimal *decimal) {
    const char decimal_marks[] = {decimal_mark, 0};
    int zero_count = 0;
    *decimal = (tn_decimal){};
    decimal->is_negative = tn_scan_one_of(scanner, "+-") == '-';
    decimal->integer_digit_count = tn_scan_significand(scanner, decimal, &zero_count);
    decimal->has_decimal_mark = tn_scan_one_of(scanner, decimal_marks);
    if (decimal->has_decimal_mark)
        decimal->fraction_digit_count = tn_scan_significand(scanner, decimal, &zero_count);
    if (decimal->is_negative) decimal->significand = -decimal->significand;
    if (decimal->precision) decimal->scale = decimal->fraction_digit_count - zero_count;
    return decimal->integer_digit_count + decimal->fraction_digit_count > 0;
}

/* Returns the value times 10^scale. Requires scale >= decimal->scale, and that the result's
 * precision - decimal->scale + scale digits are at most TN_MAX_DECIMAL_DIGITS. */
static inline __int128 tn_rescale_decimal(const tn_decimal *decimal, int scale) {
    __int128 value = decimal->significand;
    for (int i = decimal->scale; i < scale; i++) value *= 10;
    return value;
}
