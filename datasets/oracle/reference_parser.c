/* Parses a condition by precedence climbing, and infers the type of each node. */
#include "datasets/oracle/reference.h"
#include "datasets/support/array.h"

#include <ctype.h>
#include <locale.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

constexpr size_t MAX_DEPTH = 4000; /* of the recursion, to stay within the stack */

typedef enum precedence { OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN } precedence;

typedef struct parser {
    const char *next;
    const tenon_frame *const *tables;
    tenon_reference *reference;
    size_t capacity, depth;
    char *unused_strings;
    const char *error_cause; /* once it is set, node indices are 0 */
} parser;

static size_t fail(parser *self, const char *cause) {
    if (!self->error_cause) self->error_cause = cause;
    self->next = "";
    return 0;
}

static bool is_name_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static void skip_space(parser *self) {
    while (tenon_is_space(*self->next) || strncmp(self->next, "--", 2) == 0)
        self->next += *self->next == '-' ? strcspn(self->next, "\r\n") : 1;
}

static bool accept_token(parser *self, const char *token) {
    skip_space(self);
    const size_t length = strlen(token);
    if (strncasecmp(self->next, token, length) != 0) return false;
    const char next = self->next[length];
    if (is_name_byte(*token) && (is_name_byte(next) || next == '.' || next == '`')) return false;
    self->next += length;
    skip_space(self);
    return true;
}

static void expect_token(parser *self, const char *token) {
    if (!accept_token(self, token)) fail(self, "its syntax is not supported");
}

static size_t add_node(parser *self, tenon_node node) {
    tenon_reference *reference = self->reference;
    tenon_node *nodes = tenon_reserve_capacity(reference->nodes, &self->capacity,
                                               reference->node_count + 1, sizeof node);
    if (!nodes) return fail(self, "out of memory");
    reference->nodes = nodes;
    nodes[reference->node_count] = node;
    return reference->node_count++;
}

static size_t add_exact_literal(parser *self, __int128 value) {
    return add_node(self, (tenon_node){.literal.exact = value});
}

/* Converts a string literal such as '2025-03-01 12:00:00.5+01:00' in place. */
static void convert_to_instant(tenon_node *node, bool is_date) {
    static const char *const fields[] = {"%Y-%m-%d", "T%H", " %H", ":%M", ":%S"};
    const char *next = node->literal.string.bytes;
    struct tm time = {};
    for (size_t i = 0; i < (is_date ? 1 : sizeof fields / sizeof *fields); i++) {
        const char *end = strptime(next, fields[i], &time);
        if (end) next = end;
    }
    __int128 instant = (__int128)timegm(&time) * TENON_SECOND_NANOSECONDS;
    if (*next == '.')
        for (int64_t unit = TENON_SECOND_NANOSECONDS; isdigit((unsigned char)*++next);)
            instant += (__int128)(*next - '0') * (unit /= 10);
    if (!is_date && (*next == '+' || *next == '-')) {
        const char *end = strptime(next + 1, "%H", &time);
        time.tm_min = 0;
        if (end) (void)strptime(end + (*end == ':'), "%M", &time);
        const __int128 offset_seconds = time.tm_hour * 3600 + time.tm_min * 60;
        instant -= (*next == '-' ? -offset_seconds : offset_seconds) * TENON_SECOND_NANOSECONDS;
    }
    node->type = (tenon_value_type){TENON_INSTANT, .is_whole_days = is_date};
    node->literal.exact = instant;
}

static tenon_value_type infer_arithmetic_type(tenon_operation operation, tenon_value_type a,
                                              tenon_value_type b) {
    if (a.kind == TENON_FLOAT64 || b.kind == TENON_FLOAT64)
        return (tenon_value_type){.kind = TENON_FLOAT64};
    if (a.kind == TENON_EXACT && b.kind == TENON_EXACT) {
        const int max_scale = a.scale > b.scale ? a.scale : b.scale;
        return (tenon_value_type){.scale = operation == TENON_OP_MULTIPLY ? a.scale + b.scale
                                                                          : max_scale};
    }
    const bool is_instant = (a.kind == TENON_INSTANT) != (b.kind == TENON_INSTANT);
    return (tenon_value_type){is_instant ? TENON_INSTANT : TENON_DURATION,
                              .is_whole_days = (a.is_whole_days || a.kind == TENON_EXACT) &&
                                               (b.is_whole_days || b.kind == TENON_EXACT)};
}

/* A unary operation has the same index as `a` and `b`. */
static size_t add_operation(parser *self, tenon_operation operation, unsigned outcomes, size_t a,
                            size_t b) {
    if (self->error_cause) return 0;
    tenon_node node = {.operation = operation, .operands = {a, b}, .outcomes = outcomes};
    tenon_node *operands[] = {&self->reference->nodes[a], &self->reference->nodes[b]};
    if (operation == TENON_OP_AND || operation == TENON_OP_OR)
        operands[0]->short_circuit = self->reference->node_count;
    if (operation >= TENON_OP_ADD && operation <= TENON_OP_MULTIPLY)
        node.type = infer_arithmetic_type(operation, operands[0]->type, operands[1]->type);
    for (int i = 0; operation == TENON_OP_COMPARE && i < 2; i++)
        if (operands[i]->operation == TENON_OP_LITERAL && operands[i]->type.kind == TENON_STRING &&
            operands[!i]->type.kind == TENON_INSTANT)
            convert_to_instant(operands[i], operands[!i]->type.is_whole_days);
    return add_node(self, node);
}

static size_t negate_if(parser *self, bool negated, size_t node) {
    return negated ? add_operation(self, TENON_OP_NOT, 0, node, node) : node;
}

static tenon_node read_string(parser *self) {
    static const char escapes[] = "nrtbZ0", replacements[] = "\n\r\t\b\x1a";
    const char quote = *self->next++, *start = self->unused_strings;
    while (*self->next && (*self->next != quote || *++self->next == quote)) {
        char byte = *self->next++;
        if (byte == '\\' && !strchr("%_", *self->next)) {
            const char *escape = strchr(escapes, *self->next);
            byte = *(escape ? replacements + (escape - escapes) : self->next);
            self->next++;
        }
        *self->unused_strings++ = byte;
    }
    const tenon_string_view string = {start, (size_t)(self->unused_strings - start)};
    *self->unused_strings++ = '\0';
    return (tenon_node){.type.kind = TENON_STRING, .literal.string = string};
}

static tenon_node read_number(parser *self) {
    const char *end = self->next + strspn(self->next, "0123456789.");
    tenon_node node = {};
    if (*end && strchr("eEdD", *end)) {
        char *float_end;
        node = (tenon_node){.type.kind = TENON_FLOAT64,
                            .literal.float64 = strtod(self->next, &float_end)};
        self->next = float_end;
    }
    for (; self->next < end; self->next++)
        if (*self->next == '.')
            node.type.scale = (int)(end - self->next - 1);
        else
            node.literal.exact = node.literal.exact * 10 + (*self->next - '0');
    if (*self->next && strchr("lLdD", *self->next)) self->next++;
    return node;
}

/* Reads 5 MINUTES, '5' MINUTES or '5 minutes'. */
static size_t parse_interval(parser *self) {
    static const struct {
        const char *name;
        int64_t microseconds;
    } units[] = {{"MICROSECOND", 1},       {"MILLISECOND", 1000},   {"SECOND", 1'000'000},
                 {"MINUTE", 60'000'000},   {"HOUR", 3'600'000'000}, {"DAY", 86'400'000'000},
                 {"WEEK", 604'800'000'000}};
    accept_token(self, "'");
    const int sign = !accept_token(self, "+") && accept_token(self, "-") ? -1 : 1;
    tenon_node node = read_number(self);
    accept_token(self, "'");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strncasecmp(self->next, units[i].name, strlen(units[i].name)) != 0) continue;
        while (is_name_byte(*self->next)) self->next++;
        accept_token(self, "'");
        node.literal.exact *= (__int128)sign * units[i].microseconds * 1000;
        node.type = (tenon_value_type){
            TENON_DURATION, .is_whole_days = node.literal.exact % TENON_DAY_NANOSECONDS == 0};
        return add_node(self, node);
    }
    return fail(self, "an interval's unit is not supported");
}

/* Ignores case, under a UTF-8 locale. */
static bool is_same_name(const char *a, const char *b) {
    while (*a && *b) {
        wchar_t letters[2];
        const size_t a_size = mbrtowc(&letters[0], a, strlen(a), &(mbstate_t){});
        const size_t b_size = mbrtowc(&letters[1], b, strlen(b), &(mbstate_t){});
        if (a_size > MB_CUR_MAX || b_size > MB_CUR_MAX) return strcasecmp(a, b) == 0;
        if (towlower(towupper((wint_t)letters[0])) != towlower(towupper((wint_t)letters[1])))
            return false;
        a += a_size;
        b += b_size;
    }
    return *a == *b;
}

static size_t add_column(parser *self, const tenon_column *column, int side) {
    const char *format = column->format;
    tenon_node node = {TENON_OP_COLUMN, .column = column, .side = side, .multiplier = 1};
    if (format[0] == 'd') node.type.scale = (int)strtol(strchr(format, ',') + 1, nullptr, 10);
    if (format[0] == 'g') node.type.kind = TENON_FLOAT64;
    if (format[0] == 'U') node.type.kind = TENON_STRING;
    if (format[0] == 't') { /* tdD, tsu, tsn or ttn */
        const bool is_date = format[1] == 'd';
        node.type = (tenon_value_type){format[1] == 't' ? TENON_DURATION : TENON_INSTANT,
                                       .is_whole_days = is_date};
        node.multiplier = is_date ? TENON_DAY_NANOSECONDS : format[2] == 'u' ? 1000 : 1;
    }
    return add_node(self, node);
}

/* Appends one part of a dotted name at `end`, and returns the new end. */
static char *read_name_part(parser *self, char *end) {
    if (*self->next == '`')
        for (self->next++; *self->next && (*self->next != '`' || *++self->next == '`');)
            *end++ = *self->next++;
    else
        while (is_name_byte(*self->next)) *end++ = *self->next++;
    *end = '\0';
    return end;
}

static size_t parse_column(parser *self) {
    char *name = self->unused_strings, *end = read_name_part(self, name);
    const bool is_left = *self->next == '.' && strcasecmp(name, "left") == 0;
    const bool is_right = *self->next == '.' && strcasecmp(name, "right") == 0;
    if (is_left || is_right) name = end + 1;
    while (*self->next == '.') {
        *end++ = *self->next++;
        end = read_name_part(self, end);
    }
    for (int side = is_right; side <= !is_left; side++)
        for (size_t i = 0; i < self->tables[side]->column_count; i++)
            if (is_same_name(self->tables[side]->columns[i].name, name))
                return add_column(self, &self->tables[side]->columns[i], side);
    return fail(self, "a column was not found");
}

static bool starts_string(const char *text) {
    return *text == '\'' || *text == '"';
}

static bool starts_number(const char *text) {
    return isdigit((unsigned char)text[*text == '.']);
}

static size_t parse_value(parser *self) {
    if (starts_number(self->next)) return add_node(self, read_number(self));
    if (starts_string(self->next)) return add_node(self, read_string(self));
    if (accept_token(self, "TRUE")) return add_exact_literal(self, 1);
    if (accept_token(self, "FALSE")) return add_exact_literal(self, 0);
    if (accept_token(self, "NULL")) return add_node(self, (tenon_node){.literal.is_null = true});
    const char *start = self->next;
    const bool is_date = accept_token(self, "DATE");
    if ((is_date || accept_token(self, "TIMESTAMP")) && starts_string(self->next)) {
        tenon_node node = read_string(self);
        convert_to_instant(&node, is_date);
        return add_node(self, node);
    }
    self->next = start;
    if (accept_token(self, "INTERVAL") &&
        (starts_string(self->next) ||
         starts_number(self->next + (*self->next == '-' || *self->next == '+'))))
        return parse_interval(self);
    self->next = start;
    return parse_column(self);
}

static size_t parse_expression(parser *self, precedence min_precedence);

static size_t parse_operand(parser *self) {
    if (accept_token(self, "NOT") || accept_token(self, "!"))
        return negate_if(self, true, parse_expression(self, NOT));
    if (accept_token(self, "+")) return parse_expression(self, SIGN);
    if (accept_token(self, "-")) {
        const size_t operand = parse_expression(self, SIGN);
        return add_operation(self, TENON_OP_MULTIPLY, 0, operand, add_exact_literal(self, -1));
    }
    if (!accept_token(self, "(")) return parse_value(self);
    const size_t node = parse_expression(self, OR);
    expect_token(self, ")");
    return node;
}

/* Replaces *node by its IS [NOT] NULL or [NOT] BETWEEN test, if one follows. */
static bool accept_predicate(parser *self, size_t *node) {
    const bool is_null_test = accept_token(self, "IS"), negated = accept_token(self, "NOT");
    if (is_null_test) {
        expect_token(self, "NULL");
        *node = negate_if(self, negated, add_operation(self, TENON_OP_IS_NULL, 0, *node, *node));
        return true;
    }
    if (!accept_token(self, "BETWEEN")) return false;
    const size_t lower = add_operation(self, TENON_OP_COMPARE, TENON_ABOVE | TENON_EQUAL, *node,
                                       parse_expression(self, SUM));
    expect_token(self, "AND");
    const size_t upper = add_operation(self, TENON_OP_COMPARE, TENON_BELOW | TENON_EQUAL, *node,
                                       parse_expression(self, SUM));
    *node = negate_if(self, negated, add_operation(self, TENON_OP_AND, 0, lower, upper));
    return true;
}

/* Replaces *node by the binary operation whose first operand it is, if one follows. */
static bool accept_infix(parser *self, precedence min_precedence, size_t *node) {
    static const struct {
        const char *token; /* before any that is its prefix */
        precedence precedence;
        tenon_operation operation;
        unsigned outcomes;
    } infixes[] = {{"OR", OR, TENON_OP_OR, 0},
                   {"AND", AND, TENON_OP_AND, 0},
                   {"<=>", COMPARISON, TENON_OP_COMPARE, TENON_EQUAL | TENON_BOTH_NULL},
                   {"<=", COMPARISON, TENON_OP_COMPARE, TENON_BELOW | TENON_EQUAL},
                   {"<>", COMPARISON, TENON_OP_COMPARE, TENON_BELOW | TENON_ABOVE},
                   {"!=", COMPARISON, TENON_OP_COMPARE, TENON_BELOW | TENON_ABOVE},
                   {">=", COMPARISON, TENON_OP_COMPARE, TENON_ABOVE | TENON_EQUAL},
                   {"==", COMPARISON, TENON_OP_COMPARE, TENON_EQUAL},
                   {"=", COMPARISON, TENON_OP_COMPARE, TENON_EQUAL},
                   {"<", COMPARISON, TENON_OP_COMPARE, TENON_BELOW},
                   {">", COMPARISON, TENON_OP_COMPARE, TENON_ABOVE},
                   {"+", SUM, TENON_OP_ADD, 0},
                   {"-", SUM, TENON_OP_SUBTRACT, 0},
                   {"*", PRODUCT, TENON_OP_MULTIPLY, 0}};
    for (auto infix = infixes; infix < infixes + sizeof infixes / sizeof *infixes; infix++) {
        if (infix->precedence < min_precedence || !accept_token(self, infix->token)) continue;
        *node = add_operation(self, infix->operation, infix->outcomes, *node,
                              parse_expression(self, infix->precedence + 1));
        return true;
    }
    return false;
}

static size_t parse_expression(parser *self, precedence min_precedence) {
    if (++self->depth > MAX_DEPTH) return fail(self, "it nests too deeply; remove parentheses");
    size_t node = parse_operand(self);
    while (accept_infix(self, min_precedence, &node) ||
           (min_precedence <= COMPARISON && accept_predicate(self, &node)))
        continue;
    self->depth--;
    return node;
}

bool tenon_parse_reference(const char *condition, const tenon_frame *const tables[2],
                           tenon_reference *reference, tenon_error *error) {
    *reference = (tenon_reference){.strings = malloc(strlen(condition) + 1)};
    if (!reference->strings) return tenon_error_set(error, "out of memory");
    parser self = {condition, tables, reference, .unused_strings = reference->strings};
    /* The C locale's numbers, and Unicode's letter cases. */
    const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous_locale = uselocale(locale);
    parse_expression(&self, OR);
    uselocale(previous_locale);
    if (locale) freelocale(locale);
    if (*self.next) fail(&self, "its syntax is not supported");
    return !self.error_cause ||
           tenon_error_set(error, "cannot compute the expected result of --on: %s",
                           self.error_cause);
}

void tenon_free_reference(tenon_reference *reference) {
    free(reference->nodes);
    free(reference->strings);
}
