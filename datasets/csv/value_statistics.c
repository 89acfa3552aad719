/* Threads classify fixed ranges of rows. Their statistics are merged in row order, so the first
 * occurrence of each class does not depend on the thread count. */
#include "datasets/csv/value_statistics.h"

#include "datasets/csv/column_reader.h"
#include "datasets/support/array.h"
#include "datasets/support/team.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

constexpr size_t RANGE_COUNT = 64;
constexpr size_t MIN_RANGE_ROWS = 1 << 12;

/* The state for one range of a column's rows. */
typedef struct classifier {
    const tenon_csv_column *column;
    tenon_value_statistics statistics;
    size_t row;
    tenon_date_order date_order;     /* known before the rows are read */
    tenon_date_order detected_order; /* from the first date that is valid in only one order */
    tenon_occurrences thousands;     /* ignored if `has_decimal_evidence` */
    bool has_decimal_evidence;
    /* Two regular numbers are equal only if one is the other with trailing zeros. So a column in
     * one format (canonical, fixed decimals, or 1.0 beside 1.25) has max_padded_decimals <=
     * min_decimals. */
    int min_decimals, max_padded_decimals;
    bool has_irregular_number;
} classifier;

static void add_occurrences(tenon_occurrences *total, tenon_occurrences later) {
    if (total->count == 0)
        *total = later;
    else
        total->count += later.count;
}

static void count_value(classifier *self, tenon_value_class class) {
    add_occurrences(&self->statistics.classes[class],
                    (tenon_occurrences){1, self->column, self->row});
}

static void update_max(int *maximum, int value) {
    if (value > *maximum) *maximum = value;
}

static void update_min(int *minimum, int value) {
    if (value < *minimum) *minimum = value;
}

static void record_width(tenon_value_statistics *statistics, size_t width, bool has_only_digits) {
    if (statistics->code_width == 0) statistics->code_width = width;
    statistics->has_other_width |= width != statistics->code_width || !has_only_digits;
}

static void record_canonical_integer(classifier *self, tenon_string_view field, int64_t value) {
    count_value(self, TENON_VALUE_NUMBER);
    self->min_decimals = 0;
    record_width(&self->statistics, field.size, value >= 0);
    update_max(&self->statistics.max_integer_digits, (int)field.size - (value <= 0));
}

/* In a comma-separated file 1.234 is a fraction, but 1.000 is ambiguous with any delimiter. */
static void record_decimal_mark(classifier *self, const tenon_number *number) {
    const char delimiter = self->column->file->source.delimiter;
    if (!number->may_be_thousands)
        self->has_decimal_evidence |= number->decimal.has_decimal_mark;
    else if (number->decimal.scale <= 0 || delimiter == ';')
        add_occurrences(&self->thousands, (tenon_occurrences){1, self->column, self->row});
    else
        self->has_decimal_evidence |= delimiter == ',';
}

static void record_number(classifier *self, tenon_string_view field, const tenon_number *number) {
    const tn_decimal *decimal = &number->decimal;
    tenon_value_statistics *statistics = &self->statistics;
    count_value(self, number->is_code ? TENON_VALUE_CODE : TENON_VALUE_NUMBER);
    record_width(statistics, field.size, (size_t)decimal->integer_digit_count == field.size);
    if (number->is_code) return;
    self->has_irregular_number |= number->is_irregular;
    update_min(&self->min_decimals, decimal->fraction_digit_count);
    if (field.bytes[field.size - 1] == '0')
        update_max(&self->max_padded_decimals, decimal->fraction_digit_count);
    if (number->canonical.size != field.size) count_value(self, TENON_VALUE_NON_CANONICAL);
    if (number->has_exponent) count_value(self, TENON_VALUE_EXPONENT);
    statistics->exceeds_int64 |= !tenon_convert_to_int64(decimal, &(int64_t){});
    update_max(&statistics->max_integer_digits, decimal->precision - decimal->scale);
    update_max(&statistics->max_scale, decimal->scale);
    update_max(&statistics->max_precision, decimal->precision);
    record_decimal_mark(self, number);
}

/* Whether two dates have digits and separators at the same offsets. */
static bool is_same_date_format(tenon_string_view a, tenon_string_view b) {
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        if (a.bytes[i] != b.bytes[i] &&
            !(isdigit((unsigned char)a.bytes[i]) && isdigit((unsigned char)b.bytes[i])))
            return false;
    return a.size == b.size;
}

static tenon_string_view get_first_date(const tenon_value_statistics *statistics) {
    const tenon_occurrences *dates = &statistics->classes[TENON_VALUE_DATE];
    return tenon_get_compared_field(dates->column, dates->row);
}

static void record_time(classifier *self, tenon_string_view field, const tenon_time *time) {
    count_value(self, time->has_date ? TENON_VALUE_DATE : TENON_VALUE_TIME);
    count_value(self, time->has_zone ? TENON_VALUE_ZONED : TENON_VALUE_UNZONED);
    if (time->has_time_of_day) count_value(self, TENON_VALUE_WITH_TIME);
    if (time->nanoseconds % 1000 != 0) count_value(self, TENON_VALUE_NANOSECONDS);
    if (imaxabs(time->seconds) >= INT64_MAX / 1'000'000'000)
        count_value(self, TENON_VALUE_OUT_OF_RANGE);
    if (!time->has_date) return;
    if (field.bytes[4] == '.' && !memchr(field.bytes, '.', 4))
        count_value(self, TENON_VALUE_DOTTED_DATE);
    if (!is_same_date_format(field, get_first_date(&self->statistics)))
        count_value(self, TENON_VALUE_OTHER_DATE_FORMAT);
}

/* If the date order is unknown, tries both orders. */
static bool parse_time(classifier *self, tenon_string_view field, tenon_time *time) {
    const bool is_valid = tenon_parse_time(field, self->date_order == TENON_DATES_MDY, time);
    if (self->date_order != TENON_DATES_AUTO) return is_valid;
    tenon_time month_first_time;
    if (tenon_parse_time(field, true, &month_first_time) != is_valid)
        self->detected_order = is_valid ? TENON_DATES_DMY : TENON_DATES_MDY;
    else if (is_valid && month_first_time.seconds != time->seconds)
        count_value(self, TENON_VALUE_DAY_OR_MONTH);
    return is_valid;
}

/* Detects 1,5 and 1,000.5 if the decimal mark is a point, and 1.5 and 1.000,5 if it is a comma. */
static bool has_other_mark(tenon_string_view field, char decimal_mark) {
    for (size_t i = 0; i < field.size; i++)
        if (!strchr(i == 0 ? "0123456789+-" : "0123456789.,", field.bytes[i])) return false;
    return memchr(field.bytes, decimal_mark == '.' ? ',' : '.', field.size);
}

static void record_word(classifier *self, tenon_string_view field) {
    const bool is_boolean = (field.size == 4 && strncasecmp(field.bytes, "true", 4) == 0) ||
                            (field.size == 5 && strncasecmp(field.bytes, "false", 5) == 0);
    const tenon_occurrences *classes = self->statistics.classes;
    const bool has_only_quantities =
        classes[TENON_VALUE_QUANTITY].count == classes[TENON_VALUE_WORD].count;
    if ((self->statistics.is_ordered || has_only_quantities) &&
        tenon_resembles_number_or_date(field))
        count_value(self, TENON_VALUE_QUANTITY);
    count_value(self, is_boolean ? TENON_VALUE_BOOLEAN : TENON_VALUE_WORD);
}

static void classify_field(classifier *self, tenon_string_view field) {
    const char decimal_mark = tenon_get_decimal_mark(self->column->options);
    int64_t integer;
    tenon_number number;
    tenon_time time;
    self->statistics.value_count++;
    if ((unsigned char)field.bytes[0] > '9') { /* no number or time starts with a letter */
        record_word(self, field);
    } else if (tenon_parse_canonical_integer(field, &integer)) {
        record_canonical_integer(self, field, integer);
    } else if (tenon_parse_number(field, decimal_mark, &number)) {
        record_number(self, field, &number);
    } else if (parse_time(self, field, &time)) {
        record_time(self, field, &time);
    } else {
        record_word(self, field);
        if (has_other_mark(field, decimal_mark)) count_value(self, TENON_VALUE_OTHER_MARK);
    }
}

/* Stops at a date that determines the date order; all rows must then be reclassified. */
static classifier classify_range(classifier self, size_t start, size_t end) {
    for (self.row = start; self.row < end && self.detected_order == TENON_DATES_AUTO; self.row++) {
        const tenon_string_view field = tenon_get_compared_field(self.column, self.row);
        if (field.size > 0) classify_field(&self, field);
    }
    return self;
}

static void merge_statistics(tenon_value_statistics *total, const tenon_value_statistics *later) {
    const tenon_occurrences dates = later->classes[TENON_VALUE_DATE];
    if (dates.count && total->classes[TENON_VALUE_DATE].count &&
        !is_same_date_format(get_first_date(total), get_first_date(later)))
        add_occurrences(&total->classes[TENON_VALUE_OTHER_DATE_FORMAT], dates);
    for (int class = 0; class < TENON_VALUE_CLASS_COUNT; class++)
        add_occurrences(&total->classes[class], later->classes[class]);
    total->value_count += later->value_count;
    update_max(&total->max_integer_digits, later->max_integer_digits);
    update_max(&total->max_scale, later->max_scale);
    update_max(&total->max_precision, later->max_precision);
    total->exceeds_int64 |= later->exceeds_int64;
    if (later->code_width) record_width(total, later->code_width, !later->has_other_width);
}

static classifier classify_column(const tenon_csv_column *column, bool is_ordered,
                                  tenon_date_order date_order) {
    classifier total = {column, .statistics.is_ordered = is_ordered, .date_order = date_order,
                        .min_decimals = INT_MAX};
    const size_t row_count = column->data->rows;
    const size_t step = row_count / RANGE_COUNT + MIN_RANGE_ROWS;
    classifier ranges[RANGE_COUNT];
#pragma omp parallel for num_threads(tenon_reserve_team()) schedule(dynamic) if (row_count > step)
    for (size_t i = 0; i < RANGE_COUNT; i++)
        ranges[i] = classify_range(total, i * step, tenon_min((i + 1) * step, row_count));
    for (size_t i = 0; i < RANGE_COUNT && total.detected_order == TENON_DATES_AUTO; i++) {
        merge_statistics(&total.statistics, &ranges[i].statistics);
        add_occurrences(&total.thousands, ranges[i].thousands);
        total.has_decimal_evidence |= ranges[i].has_decimal_evidence;
        total.has_irregular_number |= ranges[i].has_irregular_number;
        update_min(&total.min_decimals, ranges[i].min_decimals);
        update_max(&total.max_padded_decimals, ranges[i].max_padded_decimals);
        total.detected_order = ranges[i].detected_order;
    }
    return total;
}

void tenon_collect_value_statistics(tenon_csv_column *column, tenon_value_statistics *statistics) {
    classifier result =
        classify_column(column, statistics->is_ordered, column->options->date_order);
    if (result.detected_order != TENON_DATES_AUTO)
        result = classify_column(column, statistics->is_ordered, result.detected_order);
    tenon_occurrences *classes = result.statistics.classes;
    if (column->options->decimal_mark == TENON_MARK_AUTO && !result.has_decimal_evidence)
        classes[TENON_VALUE_THOUSANDS] = result.thousands;
    const size_t parsed_count = classes[TENON_VALUE_NUMBER].count + classes[TENON_VALUE_DATE].count;
    statistics->has_parsable_column |=
        parsed_count > 0 && parsed_count == result.statistics.value_count;
    merge_statistics(statistics, &result.statistics);
    column->is_month_first = result.date_order == TENON_DATES_MDY;
    column->has_mixed_formats =
        result.has_irregular_number || result.max_padded_decimals > result.min_decimals ||
        (classes[TENON_VALUE_DOTTED_DATE].count && classes[TENON_VALUE_OTHER_DATE_FORMAT].count);
}

void tenon_collect_integer_statistics(const tenon_column *column,
                                      tenon_value_statistics *statistics) {
    const int64_t *values = column->values;
    int64_t max_magnitude = 0;
#pragma omp parallel for num_threads(tenon_reserve_team())                                         \
    reduction(max : max_magnitude) if (column->rows > MIN_RANGE_ROWS)
    for (size_t row = 0; row < column->rows; row++)
        if (values[row] != TENON_CSV_EMPTY && imaxabs(values[row]) > max_magnitude)
            max_magnitude = imaxabs(values[row]);
    int digit_count = 0;
    for (; max_magnitude > 0; max_magnitude /= 10) digit_count++;
    update_max(&statistics->max_integer_digits, digit_count);
}
