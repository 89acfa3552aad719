/* Literals of the condition language. Parsing does not depend on the locale. */
#include "expression/parser.h"

#include "expression/exact.h"
#include "text/datetime.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

bool tn_starts_number(const char *text) {
    text += *text == '-' || *text == '+';
    return isdigit((unsigned char)text[*text == '.']);
}

static tn_node make_literal(tn_value_type type, tn_int128 value) {
    return (tn_node){.operation = TN_LITERAL, .type = type, .literal.exact = value};
}

tn_node tn_make_integer_literal(int64_t value, unsigned bits) {
    tn_value_type type = tn_make_exact_type(TN_CATEGORY_NUMBER, bits);
    type.is_integer = true;
    return make_literal(type, value);
}

/* Parses the exponent and the suffix after the mantissa [start, cursor). The mantissa is copied
 * without its decimal point, which strtod() would read according to the locale. */
static bool parse_float64(tn_parser *parser, const char *start, int scale, tn_node *node) {
    constexpr size_t MAX_EXPONENT_BYTES = 24;
    char *digits = tn_arena_allocate(parser->job, &parser->arena,
                                     (size_t)(parser->cursor - start) + MAX_EXPONENT_BYTES);
    if (!digits) return false;
    size_t length = 0;
    for (; start < parser->cursor; start++)
        if (*start != '.') digits[length++] = *start;
    long exponent = 0;
    if (tolower((unsigned char)*parser->cursor) == 'e' && tn_starts_number(parser->cursor + 1)) {
        char *end;
        exponent = strtol(parser->cursor + 1, &end, 10);
        exponent = exponent < -INT32_MAX ? -INT32_MAX : exponent;
        parser->cursor = end;
    }
    parser->cursor += tolower((unsigned char)*parser->cursor) == 'd';
    (void)snprintf(digits + length, MAX_EXPONENT_BYTES, "e%ld", exponent - scale);
    *node =
        (tn_node){TN_LITERAL, .type = TN_FLOAT64_TYPE, .literal.float64 = strtod(digits, nullptr)};
    return true;
}

/* The literal is an int32, an int64 (also with the suffix L), or a decimal. */
static bool parse_exact_number(tn_parser *parser, const tn_decimal *decimal, tn_node *node) {
    int scale = decimal->fraction_digit_count;
    if (scale > TN_MAX_DECIMAL_DIGITS ||
        decimal->precision - decimal->scale + scale > TN_MAX_DECIMAL_DIGITS)
        return tn_fail(parser->job, TENON_ERROR_INVALID,
                       "a number in the condition has more than %d digits", TN_MAX_DECIMAL_DIGITS);
    tn_int128 value = tn_rescale_decimal(decimal, scale);
    unsigned bits = tn_count_signed_bits(value);
    if (!decimal->has_decimal_mark && bits <= 64) {
        bool is_long = tolower((unsigned char)*parser->cursor) == 'l';
        parser->cursor += is_long;
        *node = tn_make_integer_literal((int64_t)value, bits > 32 || is_long ? 64 : 32);
    } else {
        *node = make_literal(tn_make_exact_type(TN_CATEGORY_NUMBER, bits), value);
        node->type.scale = scale;
    }
    return true;
}

static bool parse_number(tn_parser *parser, tn_node *node) {
    const char *start = parser->cursor;
    tn_scanner scanner = {start, start + 1 + strspn(start + 1, ".0123456789")};
    tn_decimal decimal;
    tn_scan_decimal(&scanner, '.', &decimal);
    parser->cursor = scanner.next;
    bool is_float = *parser->cursor && strchr("eEdD", *parser->cursor);
    if (is_float ? !parse_float64(parser, start, decimal.fraction_digit_count, node)
                 : !parse_exact_number(parser, &decimal, node))
        return false;
    if (tn_is_name_start(*parser->cursor))
        return tn_fail_expected(parser, "the end of a number (write such a name in `backquotes`)");
    tn_advance_parser(parser, 0);
    return true;
}

static bool starts_string(const char *text) {
    return *text == '\'' || *text == '"';
}

static char decode_escape(char letter) {
    static const char letters[] = "nrtbZ0", replacements[] = "\n\r\t\b\x1a";
    const char *match = strchr(letters, letter);
    return *(match ? replacements + (match - letters) : &letter);
}

/* After a backslash: \u00e9, \U000000e9 or \101, each of which Spark reads as one character. */
static bool is_numeric_escape(const char *text) {
    if (*text == 'u' || *text == 'U')
        return strspn(text + 1, "0123456789abcdefABCDEF") >= (*text == 'u' ? 4U : 8U);
    return *text <= '1' && strspn(text, "01234567") >= 3;
}

static bool parse_string(tn_parser *parser, tn_node *node) {
    const char quote = *parser->cursor, *end = parser->cursor + 1;
    for (; *end && (*end != quote || end[1] == quote); end++)
        end += (*end == '\\' || *end == quote) && end[1];
    if (!*end) return tn_fail_expected(parser, "a string with its closing quote");
    char *bytes = tn_arena_allocate(parser->job, &parser->arena, (size_t)(end - parser->cursor));
    if (!bytes) return false;
    size_t length = 0;
    for (const char *cursor = parser->cursor + 1; cursor < end; cursor++) {
        char byte = *cursor;
        if (byte == '\\' && is_numeric_escape(cursor + 1)) {
            parser->cursor = cursor;
            return tn_fail_expected(parser, "the character itself, not its number,");
        }
        /* As in Spark, \% and \_ keep their backslash. */
        if ((byte == '\\' && !strchr("%_", cursor[1])) || byte == quote)
            byte = decode_escape(*++cursor);
        bytes[length++] = byte;
    }
    bytes[length] = '\0';
    *node = (tn_node){TN_LITERAL, .type = TN_STRING_TYPE, .literal.string = {bytes, length}};
    tn_advance_parser(parser, (size_t)(end + 1 - parser->cursor));
    return true;
}

/* Uses the coarsest exact unit, so that the other operand seldom needs a conversion. */
static void set_temporal_value(tn_node *node, tn_type_category category, tn_int128 nanoseconds,
                               int64_t max_unit) {
    int64_t unit = nanoseconds % max_unit == 0 ? max_unit : TN_NANOSECONDS_PER_SECOND;
    while (nanoseconds % unit != 0) unit /= 1000;
    node->literal.exact = nanoseconds / unit;
    node->type = tn_make_exact_type(category, tn_count_signed_bits(node->literal.exact));
    node->type.unit_nanoseconds = unit;
}

/* Consumes one of `separators` and one or two digits, or nothing. */
static bool scan_field(tn_scanner *scanner, const char *separators, int *value) {
    tn_scanner lookahead = *scanner;
    if (!tn_scan_one_of(&lookahead, separators) || !tn_scan_digits(&lookahead, 2, value))
        return false;
    *scanner = lookahead;
    return true;
}

/* Consumes Z, +hh, +hhmm or +hh:mm, if present, and returns the offset in seconds. */
static int scan_utc_offset(tn_scanner *scanner) {
    int sign = *scanner->next == '-' ? -1 : 1, hours = 0, minutes = 0;
    if (tn_scan_one_of(scanner, "Z") || !scan_field(scanner, "+-", &hours)) return 0;
    if (!scan_field(scanner, ":", &minutes)) tn_scan_digits(scanner, 2, &minutes);
    return sign * (hours * 3600 + minutes * 60);
}

/* Consumes the optional time and UTC offset after a date, and sets `nanoseconds` to the time since
 * that date's midnight in UTC. Returns false if a field is out of range. */
static bool scan_time(tn_scanner *scanner, int64_t *nanoseconds, bool *has_utc_offset) {
    int hour = 0, minute = 0, second = 0, fraction = 0;
    if (!scan_field(scanner, " T", &hour)) return true;
    if (scan_field(scanner, ":", &minute)) scan_field(scanner, ":", &second);
    if (tn_scan_one_of(scanner, ".") && !tn_scan_nanoseconds(scanner, &fraction)) return false;
    *has_utc_offset = scanner->next < scanner->end;
    int offset = scan_utc_offset(scanner);
    *nanoseconds =
        (hour * 3600 + minute * 60 + second - offset) * TN_NANOSECONDS_PER_SECOND + fraction;
    return hour < 24 && minute < 60 && second < 60 && abs(offset) <= 18 * 3600;
}

static bool scan_date(tn_scanner *scanner, int64_t *epoch_days) {
    int year, month, day;
    return tn_scan_digits(scanner, 4, &year) == 4 && scan_field(scanner, "-", &month) &&
           scan_field(scanner, "-", &day) && tn_convert_to_epoch_days(year, month, day, epoch_days);
}

bool tn_parse_timestamp_literal(tn_job *job, tn_node *node, bool as_date) {
    tn_string_view string = node->literal.string;
    tn_scanner scanner = {string.bytes, string.bytes + string.length};
    int64_t epoch_days, nanoseconds = 0;
    bool has_utc_offset = false;
    if (!scan_date(&scanner, &epoch_days) || !scan_time(&scanner, &nanoseconds, &has_utc_offset) ||
        scanner.next < scanner.end)
        return tn_fail(job, TENON_ERROR_INVALID,
                       "'%.60s' is not a date or a timestamp, such as '2024-12-31 23:59:00'",
                       string.bytes);
    node->has_utc_offset = has_utc_offset && !as_date;
    set_temporal_value(node, TN_CATEGORY_TIMESTAMP,
                       (tn_int128)epoch_days * TN_NANOSECONDS_PER_DAY + (as_date ? 0 : nanoseconds),
                       as_date ? TN_NANOSECONDS_PER_DAY : TN_NANOSECONDS_PER_SECOND);
    return true;
}

static bool parse_interval(tn_parser *parser, tn_node *node) {
    static const struct {
        const char *singular, *plural;
        int64_t nanoseconds;
    } units[] = {{"MICROSECOND", "MICROSECONDS", 1000},
                 {"MILLISECOND", "MILLISECONDS", 1000000},
                 {"SECOND", "SECONDS", TN_NANOSECONDS_PER_SECOND},
                 {"MINUTE", "MINUTES", 60 * TN_NANOSECONDS_PER_SECOND},
                 {"HOUR", "HOURS", 3600 * TN_NANOSECONDS_PER_SECOND},
                 {"DAY", "DAYS", TN_NANOSECONDS_PER_DAY},
                 {"WEEK", "WEEKS", 7 * TN_NANOSECONDS_PER_DAY}};
    /* Spark accepts 5 MINUTES, '5' MINUTES and '5 minutes'. */
    bool quoted = tn_accept_token(parser, "'");
    if (!tn_starts_number(parser->cursor)) return tn_fail_expected(parser, "the interval's length");
    if (!parse_number(parser, node)) return false;
    if (!node->type.is_integer) return tn_fail_expected(parser, "a whole number of a smaller unit");
    quoted = quoted && !tn_accept_token(parser, "'");
    for (size_t i = 0; i < TN_COUNT_OF(units); i++) {
        if (!tn_accept_token(parser, units[i].singular) &&
            !tn_accept_token(parser, units[i].plural))
            continue;
        set_temporal_value(node, TN_CATEGORY_DURATION, node->literal.exact * units[i].nanoseconds,
                           TN_NANOSECONDS_PER_DAY);
        return !quoted || tn_accept_token(parser, "'") ||
               tn_fail_expected(parser, "a closing quote");
    }
    return tn_fail_expected(parser, "a unit from MICROSECONDS to WEEKS");
}

/* DATE, TIMESTAMP and INTERVAL are column names unless a value follows. */
static bool parse_temporal_literal(tn_parser *parser, tn_node *node) {
    tn_parser saved_parser = *parser;
    bool is_date = tn_accept_token(parser, "DATE");
    if (is_date || tn_accept_token(parser, "TIMESTAMP")) {
        if (starts_string(parser->cursor))
            return parse_string(parser, node) &&
                   tn_parse_timestamp_literal(parser->job, node, is_date);
    } else if (tn_accept_token(parser, "INTERVAL")) {
        if (starts_string(parser->cursor) || tn_starts_number(parser->cursor))
            return parse_interval(parser, node);
    }
    *parser = saved_parser;
    return false;
}

bool tn_parse_literal(tn_parser *parser, tn_node *node) {
    if (tn_starts_number(parser->cursor)) return parse_number(parser, node);
    if (starts_string(parser->cursor)) return parse_string(parser, node);
    bool is_true = tn_accept_token(parser, "TRUE");
    if (is_true || tn_accept_token(parser, "FALSE"))
        *node = make_literal(TN_BOOLEAN_TYPE, is_true);
    else if (tn_accept_token(parser, "NULL"))
        *node = make_literal((tn_value_type){.category = TN_CATEGORY_NULL}, 0);
    else
        return parse_temporal_literal(parser, node);
    return true;
}
