/* The number, date and time grammars of CSV fields. docs/csv.md lists the accepted formats. */
#include "datasets/csv/field.h"

#include "kernels/text/datetime.h"

#include <ctype.h>
#include <stdckdint.h>
#include <strings.h>

static tenon_string_view get_canonical_form(tenon_string_view field, const tenon_number *number,
                                            char decimal_mark) {
    if (number->has_exponent || number->is_code) return field;
    if (number->decimal.precision == 0) return tenon_make_view("0");
    if (field.bytes[0] == '+') field = (tenon_string_view){field.bytes + 1, field.size - 1};
    while (number->decimal.has_decimal_mark && field.bytes[field.size - 1] == '0') field.size--;
    field.size -= field.bytes[field.size - 1] == decimal_mark;
    return field;
}

bool tenon_parse_number(tenon_string_view field, char decimal_mark, tenon_number *number) {
    *number = (tenon_number){};
    tn_decimal *decimal = &number->decimal;
    tn_scanner scanner = {field.bytes, field.bytes + field.size};
    if (!tn_scan_decimal(&scanner, decimal_mark, decimal)) return false;
    number->has_exponent = tn_scan_one_of(&scanner, "eE");
    if (number->has_exponent) {
        const int sign = tn_scan_one_of(&scanner, "+-") == '-' ? -1 : 1;
        int exponent;
        if (!tn_scan_digits(&scanner, 3, &exponent)) return false;
        if (decimal->precision > 0) decimal->scale -= sign * exponent;
    }
    if (scanner.next < scanner.end) return false;

    const int integer_digit_count = decimal->integer_digit_count;
    const bool has_plus = field.bytes[0] == '+';
    const bool starts_with_zero = field.bytes[has_plus || decimal->is_negative] == '0';
    number->is_irregular = has_plus || integer_digit_count == 0 || number->has_exponent ||
                           (decimal->has_decimal_mark && decimal->fraction_digit_count == 0) ||
                           (decimal->is_negative && decimal->precision == 0);
    number->is_code = starts_with_zero && integer_digit_count > 1;
    number->may_be_thousands = decimal->fraction_digit_count == 3 && integer_digit_count >= 1 &&
                               integer_digit_count <= 3 && !starts_with_zero &&
                               !number->has_exponent;
    number->canonical = get_canonical_form(field, number, decimal_mark);
    return true;
}

bool tenon_convert_to_int64(const tn_decimal *decimal, int64_t *value) {
    return decimal->scale <= 0 && decimal->precision - decimal->scale <= TN_MAX_DECIMAL_DIGITS &&
           !ckd_add(value, tn_rescale_decimal(decimal, 0), 0);
}

bool tenon_parse_integer(tenon_string_view field, int64_t *value) {
    tenon_number number;
    return tenon_parse_number(field, '.', &number) && !number.is_code && !number.may_be_thousands &&
           !number.has_exponent && tenon_convert_to_int64(&number.decimal, value);
}

static bool scan_date(tn_scanner *scanner, bool is_month_first, int64_t *epoch_days) {
    int first, second, third;
    const int first_digit_count = tn_scan_digits(scanner, 4, &first);
    const char separator[] = {tn_scan_one_of(scanner, "-/."), 0};
    if (!*separator || !tn_scan_digits(scanner, 2, &second) || !tn_scan_one_of(scanner, separator))
        return false;
    const int third_digit_count = tn_scan_digits(scanner, 4, &third);
    if (first_digit_count == 4)
        return third_digit_count <= 2 && tn_convert_to_epoch_days(first, second, third, epoch_days);
    if (first_digit_count > 2 || third_digit_count != 4) return false;
    return is_month_first ? tn_convert_to_epoch_days(third, first, second, epoch_days)
                          : tn_convert_to_epoch_days(third, second, first, epoch_days);
}

static bool scan_time_of_day(tn_scanner *scanner, tenon_time *time) {
    int hours, minutes, seconds = 0;
    if (!tn_scan_digits(scanner, 2, &hours) || !tn_scan_one_of(scanner, ":") ||
        tn_scan_digits(scanner, 2, &minutes) != 2)
        return false;
    if (tn_scan_one_of(scanner, ":") && tn_scan_digits(scanner, 2, &seconds) != 2) return false;
    if (tn_scan_one_of(scanner, ".,")) tn_scan_nanoseconds(scanner, &time->nanoseconds);
    tn_scan_one_of(scanner, " ");
    const char meridiem = tn_scan_one_of(scanner, "AaPp");
    if (meridiem && (!tn_scan_one_of(scanner, "Mm") || hours < 1 || hours > 12)) return false;
    if (meridiem) hours = hours % 12 + (toupper(meridiem) == 'P' ? 12 : 0);
    time->seconds += hours * 3600 + minutes * 60 + seconds;
    time->has_time_of_day = true;
    return hours < 24 && minutes < 60 && seconds < 60;
}

static bool scan_utc_offset(tn_scanner *scanner, tenon_time *time) {
    const char sign = tn_scan_one_of(scanner, "Z+-");
    time->has_zone = sign;
    if (!sign || sign == 'Z') return true;
    int hours, minutes;
    if (tn_scan_digits(scanner, 2, &hours) != 2) return false;
    tn_scan_one_of(scanner, ":");
    if (tn_scan_digits(scanner, 2, &minutes) == 1) return false;
    time->seconds -= (sign == '-' ? -1 : 1) * (int64_t)(hours * 3600 + minutes * 60);
    return true;
}

bool tenon_parse_time(tenon_string_view field, bool is_month_first, tenon_time *time) {
    *time = (tenon_time){.has_date =
                             field.size < 4 || (field.bytes[1] != ':' && field.bytes[2] != ':')};
    tn_scanner scanner = {field.bytes, field.bytes + field.size};
    if (time->has_date) {
        int64_t epoch_days = 0;
        if (!scan_date(&scanner, is_month_first, &epoch_days)) return false;
        time->seconds = epoch_days * 86400;
        if (!tn_scan_one_of(&scanner, "T ")) return scanner.next == scanner.end;
    }
    return scan_time_of_day(&scanner, time) && scan_utc_offset(&scanner, time) &&
           scanner.next == scanner.end;
}

static bool is_month_name(const char *word, size_t length) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t i = 0; length >= 3 && i < sizeof months / sizeof *months; i++)
        if (strncasecmp(word, months[i], length) == 0) return true;
    return false;
}

bool tenon_resembles_number_or_date(tenon_string_view field) {
    bool has_digit = false, has_word = false, has_month = false;
    for (size_t i = 0; i < field.size; i++) {
        has_digit |= isdigit((unsigned char)field.bytes[i]) != 0;
        size_t length = 0;
        while (i + length < field.size && isalpha((unsigned char)field.bytes[i + length])) length++;
        has_word |= length > 0;
        has_month |= is_month_name(field.bytes + i, length);
        if (length > 0) i += length - 1;
    }
    /* A leading digit and a space indicate a unit or a zone name: 5 kg, 2024-05-03 09:00 CET. */
    const bool has_unit =
        has_digit && isdigit((unsigned char)field.bytes[0]) && memchr(field.bytes, ' ', field.size);
    return has_digit && (!has_word || has_month || has_unit);
}
