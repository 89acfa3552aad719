/* The parts of timestamp parsing that SQL literals and CSV fields have in common. Field order,
 * separators and UTC offsets differ between the two grammars, so each parser scans those itself. */
#pragma once

#include "scanner.h"

#include <stdint.h>

/* The days from 0001-01-01 to the first day of `month` (1 to 13) in `year`. */
static inline int64_t tn_count_days_before(int year, int month) {
    static const int month_starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    /* Adding one 400-year cycle, which has 97 leap days, keeps the dividend positive in year 0. */
    const int february_count = year + 400 - (month <= 2);
    const int leap_days = february_count / 4 - february_count / 100 + february_count / 400 - 97;
    return (year - 1) * 365 + leap_days + month_starts[month - 1];
}

/* Converts a proleptic Gregorian date, with `year` from 0 to 9999, to days since 1970-01-01.
 * Returns false if the date does not exist. Unlike timegm(), it takes no lock. */
static inline bool tn_convert_to_epoch_days(int year, int month, int day, int64_t *epoch_days) {
    if (month < 1 || month > 12 || day < 1) return false;
    const int64_t day_number = tn_count_days_before(year, month) + day - 1;
    *epoch_days = day_number - tn_count_days_before(1970, 1);
    return day_number < tn_count_days_before(year, month + 1);
}

/* Consumes up to 9 digits that follow the decimal mark of a seconds field. Returns their count. */
static inline int tn_scan_nanoseconds(tn_scanner *scanner, int *nanoseconds) {
    const int digit_count = tn_scan_digits(scanner, 9, nanoseconds);
    for (int i = digit_count; i < 9; i++) *nanoseconds *= 10;
    return digit_count;
}
