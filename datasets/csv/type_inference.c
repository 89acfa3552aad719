/* The rules that choose a type from the value statistics and the operators of the condition. */
#include "datasets/csv/type_inference.h"

#include "datasets/csv/convert.h"

#include <stdio.h>

constexpr int INT32_DIGITS = 9;
constexpr int FLOAT64_DIGITS = 17;
constexpr int FLOAT64_MAX_EXPONENT = 308;

/* The uses that depend on the numeric value of a field, not only on its identity. */
constexpr unsigned NUMERIC_USES =
    TENON_USED_IN_ORDERING | TENON_USED_IN_ARITHMETIC | TENON_USED_WITH_NUMBER;
constexpr unsigned TIME_OR_BOOLEAN_USES = TENON_USED_WITH_TIME | TENON_USED_WITH_BOOLEAN;

typedef struct inference {
    tenon_value_statistics statistics;
    unsigned operator_flags;
    tenon_csv_type type; /* initially string */
    tenon_error *error;
} inference;

static size_t get_count(const inference *self, tenon_value_class class) {
    return self->statistics.classes[class].count;
}

static size_t count_numbers_and_codes(const inference *self) {
    return get_count(self, TENON_VALUE_NUMBER) + get_count(self, TENON_VALUE_CODE);
}

static bool has_only(const inference *self, tenon_value_class class) {
    return get_count(self, class) == self->statistics.value_count;
}

/* Reports the first value of `class`. */
static bool reject_value(const inference *self, tenon_value_class class, const char *cause,
                         const char *remedy) {
    const tenon_occurrences *first = &self->statistics.classes[class];
    const tenon_csv_file *file = first->column->file;
    const tenon_string_view field = tenon_get_compared_field(first->column, first->row);
    return tenon_error_set(self->error,
                           "%s, line %zu, column \"%s\": \"%.*s\" %s; %s, or compare the column as "
                           "text with --as-text",
                           file->source.path, tenon_csv_find_row_line(file, first->row),
                           first->column->data->name, tenon_get_display_length(field), field.bytes,
                           cause, remedy);
}

static bool reject_ambiguous_mark(const inference *self, tenon_value_class class) {
    return reject_value(self, class,
                        "is ambiguous: it could have a decimal mark or a thousands separator",
                        "give --decimal-mark point or comma, and remove thousands separators");
}

static bool reject_quantity(const inference *self) {
    return reject_value(self, TENON_VALUE_QUANTITY,
                        "looks like a number or date, but cannot be read as one",
                        "write it as 1234.5 or 2024-05-31");
}

/* Reports a value whose primary class is not `expected`. There must be one. */
static bool reject_other_class(const inference *self, tenon_value_class expected) {
    static const char *const causes[] = {
        [TENON_VALUE_NUMBER] = "is not a number, but is compared with numbers",
        [TENON_VALUE_DATE] = "is not a date, but is compared with dates",
        [TENON_VALUE_TIME] = "is not a time of day, but is compared with times of day",
        [TENON_VALUE_BOOLEAN] = "is compared with true or false, but is neither"};
    if (expected == TENON_VALUE_NUMBER && get_count(self, TENON_VALUE_OTHER_MARK))
        return reject_ambiguous_mark(self, TENON_VALUE_OTHER_MARK);
    tenon_value_class actual = TENON_VALUE_WORD;
    while (actual > 0 && (actual == expected || get_count(self, actual) == 0)) actual--;
    if (actual == TENON_VALUE_CODE && expected == TENON_VALUE_NUMBER)
        return reject_value(self, actual, "has a leading zero, so it is a code and not a number",
                            "remove the zeros");
    return reject_value(self, actual, causes[expected], "correct it, or name it with --null");
}

static bool set_type(inference *self, tenon_conversion conversion, const char *format, size_t width,
                     int scale) {
    self->type = (tenon_csv_type){.conversion = conversion, .width = width, .scale = scale};
    (void)snprintf(self->type.format, sizeof self->type.format, "%s", format);
    return true;
}

static bool infer_number_type(inference *self) {
    const tenon_value_statistics *statistics = &self->statistics;
    if (!has_only(self, TENON_VALUE_NUMBER)) return reject_other_class(self, TENON_VALUE_NUMBER);
    if (get_count(self, TENON_VALUE_THOUSANDS))
        return reject_ambiguous_mark(self, TENON_VALUE_THOUSANDS);
    const int scale = statistics->max_scale, precision = statistics->max_integer_digits + scale;
    if (scale == 0 && precision <= INT32_DIGITS &&
        !(self->operator_flags & TENON_USED_IN_ARITHMETIC))
        return set_type(self, TENON_TO_DECIMAL, "i", 4, 0);
    if (!statistics->exceeds_int64) return set_type(self, TENON_TO_DECIMAL, "l", 8, 0);
    if (precision <= TN_MAX_DECIMAL_DIGITS) {
        char format[sizeof self->type.format];
        (void)snprintf(format, sizeof format, "d:%hhu,%hhu", (uint8_t)precision, (uint8_t)scale);
        return set_type(self, TENON_TO_DECIMAL, format, 16, scale);
    }
    if (get_count(self, TENON_VALUE_EXPONENT) && statistics->max_precision <= FLOAT64_DIGITS &&
        statistics->max_integer_digits <= FLOAT64_MAX_EXPONENT && scale <= FLOAT64_MAX_EXPONENT)
        return set_type(self, TENON_TO_FLOAT64, "g", 8, 0);
    if (!(self->operator_flags & NUMERIC_USES))
        return set_type(self, TENON_TO_CANONICAL, "U", 0, 0);
    return reject_value(self, TENON_VALUE_NUMBER, "is among numbers that need more than 38 digits",
                        "round them");
}

static bool infer_time_type(inference *self, tenon_value_class class) {
    if (!has_only(self, class)) return reject_other_class(self, class);
    if (get_count(self, TENON_VALUE_DAY_OR_MONTH))
        return reject_value(self, TENON_VALUE_DAY_OR_MONTH, "could start with the day or the month",
                            "give --date-order dmy or mdy");
    const bool has_zone = get_count(self, TENON_VALUE_ZONED);
    if (has_zone && get_count(self, TENON_VALUE_UNZONED))
        return reject_value(self, TENON_VALUE_UNZONED, "has no time zone, but others have",
                            "add its zone");
    if (class == TENON_VALUE_TIME) return set_type(self, TENON_TO_TIME, "ttn", 8, 9);
    if (!get_count(self, TENON_VALUE_WITH_TIME)) return set_type(self, TENON_TO_DATE, "tdD", 4, 0);
    if (!get_count(self, TENON_VALUE_NANOSECONDS))
        return set_type(self, TENON_TO_TIME, has_zone ? "tsu:UTC" : "tsu:", 8, 6);
    if (get_count(self, TENON_VALUE_OUT_OF_RANGE))
        return reject_value(self, TENON_VALUE_OUT_OF_RANGE,
                            "is too far from 1970 to compare in nanoseconds",
                            "round the times to microseconds");
    return set_type(self, TENON_TO_TIME, has_zone ? "tsn:UTC" : "tsn:", 8, 9);
}

/* Returns the most frequent of numbers, dates and times of day. */
static tenon_value_class get_dominant_class(const inference *self) {
    const size_t number_count = count_numbers_and_codes(self);
    const size_t date_count = get_count(self, TENON_VALUE_DATE);
    if (get_count(self, TENON_VALUE_TIME) > number_count + date_count) return TENON_VALUE_TIME;
    return date_count > number_count ? TENON_VALUE_DATE : TENON_VALUE_NUMBER;
}

static bool infer_dominant_type(inference *self) {
    const tenon_value_class class = get_dominant_class(self);
    return class == TENON_VALUE_NUMBER ? infer_number_type(self) : infer_time_type(self, class);
}

static bool infer_boolean_type(inference *self) {
    if (!has_only(self, TENON_VALUE_BOOLEAN)) return reject_other_class(self, TENON_VALUE_BOOLEAN);
    return set_type(self, TENON_TO_BOOLEAN, "b", 0, 0);
}

/* Strings may be ordered only if none resembles a number or date, or if all are digit strings of
 * one width, such as postal codes. */
static bool check_ordered_strings(const inference *self) {
    const size_t value_count = self->statistics.value_count;
    if (count_numbers_and_codes(self) == value_count && !self->statistics.has_other_width)
        return true;
    if (get_count(self, TENON_VALUE_WORD) + get_count(self, TENON_VALUE_BOOLEAN) < value_count)
        return reject_other_class(self, get_dominant_class(self));
    if (get_count(self, TENON_VALUE_OTHER_MARK))
        return reject_ambiguous_mark(self, TENON_VALUE_OTHER_MARK);
    return !get_count(self, TENON_VALUE_QUANTITY) || reject_quantity(self);
}

/* Values of mixed classes are compared as strings, unless that could miss a match between two
 * notations of one value. */
static bool infer_mixed_equality_type(inference *self) {
    const size_t value_count = self->statistics.value_count;
    const size_t number_count = count_numbers_and_codes(self);
    const size_t other_mark_count = get_count(self, TENON_VALUE_OTHER_MARK);
    if (other_mark_count && number_count + other_mark_count == value_count)
        return reject_ambiguous_mark(self, TENON_VALUE_OTHER_MARK);
    if (number_count == value_count)
        return get_count(self, TENON_VALUE_THOUSANDS)
                   ? reject_ambiguous_mark(self, TENON_VALUE_THOUSANDS)
                   : set_type(self, TENON_TO_CANONICAL, "U", 0, 0);
    const size_t quantity_count = get_count(self, TENON_VALUE_QUANTITY);
    if (self->statistics.has_parsable_column && quantity_count &&
        quantity_count == get_count(self, TENON_VALUE_WORD))
        return reject_quantity(self);
    if (get_count(self, TENON_VALUE_NON_CANONICAL))
        return reject_other_class(self, TENON_VALUE_NUMBER);
    if (get_count(self, TENON_VALUE_OTHER_DATE_FORMAT) ||
        number_count + get_count(self, TENON_VALUE_DATE) == value_count)
        return reject_other_class(self, TENON_VALUE_DATE);
    return true;
}

static bool infer_from_statistics(inference *self) {
    const unsigned flags = self->operator_flags;
    const bool is_ordered = flags & TENON_USED_IN_ORDERING;
    if (flags & TENON_USED_WITH_BOOLEAN) return infer_boolean_type(self);
    if (flags & TENON_USED_IN_ARITHMETIC) return infer_dominant_type(self);
    if (flags & TENON_USED_WITH_TIME) return infer_time_type(self, TENON_VALUE_DATE);
    if (flags & TENON_USED_WITH_NUMBER) return infer_number_type(self);
    if (flags & TENON_USED_WITH_STRING && (!is_ordered || self->statistics.value_count == 0))
        return true;
    if (has_only(self, get_dominant_class(self))) return infer_dominant_type(self);
    if (has_only(self, TENON_VALUE_BOOLEAN) && !(flags & TENON_USED_WITH_STRING))
        return infer_boolean_type(self);
    return is_ordered ? check_ordered_strings(self) : infer_mixed_equality_type(self);
}

/* True if --as-text names a column, or if a single column is only tested for null or a string. */
static bool skips_inference(const tenon_csv_column *columns, size_t column_count, unsigned flags) {
    const char *as_text = columns->options->as_text;
    for (size_t i = 0; as_text && i < column_count; i++)
        if (tenon_list_contains(as_text, tenon_make_view(columns[i].data->name))) return true;
    return column_count == 1 && !(flags & (NUMERIC_USES | TIME_OR_BOOLEAN_USES));
}

/* True if all columns were read as integers, and no literal or --null needs their strings. */
static bool can_keep_integers(const tenon_csv_column *columns, size_t column_count,
                              unsigned flags) {
    for (size_t i = 0; i < column_count; i++)
        if (columns[i].data->offsets) return false;
    const char *null_text = columns->options->null_text;
    return !(flags & (TENON_USED_WITH_STRING | TIME_OR_BOOLEAN_USES)) &&
           !(null_text && tenon_parse_canonical_integer(tenon_make_view(null_text), &(int64_t){}));
}

static bool infer_type(inference *self, tenon_csv_column *columns, size_t column_count) {
    const bool is_string = skips_inference(columns, column_count, self->operator_flags);
    if (!is_string && can_keep_integers(columns, column_count, self->operator_flags)) {
        for (size_t i = 0; i < column_count; i++)
            tenon_collect_integer_statistics(columns[i].data, &self->statistics);
        return infer_number_type(self);
    }
    for (size_t i = 0; i < column_count; i++) {
        if (!tenon_convert_to_strings(columns[i].data))
            return tenon_report_out_of_memory(self->error, columns[i].file->source.path);
        if (!is_string) tenon_collect_value_statistics(&columns[i], &self->statistics);
    }
    return is_string || infer_from_statistics(self);
}

bool tenon_infer_and_convert(tenon_csv_column *columns, size_t column_count,
                             unsigned operator_flags, tenon_error *error) {
    inference self = {.statistics.is_ordered = operator_flags & TENON_USED_IN_ORDERING,
                      .operator_flags = operator_flags,
                      .error = error};
    if (!infer_type(&self, columns, column_count)) return false;
    for (size_t i = 0; operator_flags & TENON_USED_IN_COLUMN_EQUALITY && i < column_count; i++)
        if (!tenon_check_collisions(&columns[i], &self.type, error)) return false;
    for (size_t i = 0; i < column_count; i++)
        if (!tenon_convert_column(&columns[i], &self.type))
            return tenon_report_out_of_memory(error, columns[i].file->source.path);
    return true;
}
