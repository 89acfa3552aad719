/* Parses conditions by the shunting-yard algorithm, with Spark SQL's operator precedence. The
 * operator stack is explicit because generated conditions can nest thousands of levels deep. */
#include "expression/parser.h"

/* In ascending order. Only `)` ends a PARENTHESIS, and only AND ends the LOWER_BOUND of BETWEEN. */
typedef enum precedence {
    PARENTHESIS,
    LOWER_BOUND,
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    UPPER_BOUND,
    COMPARISON,
    SUM,
    PRODUCT,
    SIGN,
} precedence;

typedef struct infix {
    const char *token;
    precedence precedence;
    tn_node node;
} infix;

/* A token precedes the tokens that are its prefixes. */
static const infix infix_operators[] = {
    {"*", PRODUCT, {.operation = TN_MULTIPLY}},
    {"+", SUM, {.operation = TN_ADD}},
    {"-", SUM, {.operation = TN_SUBTRACT}},
    {"<=>", COMPARISON, {TN_COMPARE, TN_EQUAL, .null_safe = true}},
    {"<=", COMPARISON, {TN_COMPARE, TN_GREATER, .negated = true}},
    {"<>", COMPARISON, {TN_COMPARE, TN_EQUAL, .negated = true}},
    {"<", COMPARISON, {TN_COMPARE, .relation = TN_LESS}},
    {">=", COMPARISON, {TN_COMPARE, TN_LESS, .negated = true}},
    {">", COMPARISON, {TN_COMPARE, .relation = TN_GREATER}},
    {"==", COMPARISON, {TN_COMPARE, .relation = TN_EQUAL}},
    {"=", COMPARISON, {TN_COMPARE, .relation = TN_EQUAL}},
    {"!=", COMPARISON, {TN_COMPARE, TN_EQUAL, .negated = true}},
    {"AND", CONJUNCTION, {.operation = TN_AND}},
    {"OR", DISJUNCTION, {.operation = TN_OR}},
};

typedef struct stack_entry {
    precedence precedence;
    bool negated;      /* of a sign, a run of NOTs or a BETWEEN */
    const char *start; /* of its source, first operand included */
    const infix *infix;
} stack_entry;

typedef struct operator_stack {
    tn_parser *parser;
    stack_entry *entries;
    size_t depth;
    const char *start; /* of the last complete operand */
} operator_stack;

static tn_node *get_last_node(const tn_parser *parser) {
    return &parser->out->nodes[parser->out->node_count - 1];
}

static bool is_pending(const operator_stack *self, precedence expected) {
    return self->depth > 0 && self->entries[self->depth - 1].precedence == expected;
}

static bool push_operator(operator_stack *self, stack_entry entry) {
    if (self->depth == TN_MAX_NESTING)
        return tn_fail(self->parser->job, TENON_ERROR_INVALID,
                       "the condition nests more than %d parentheses and operators",
                       TN_MAX_NESTING);
    self->entries[self->depth++] = entry;
    return true;
}

static bool apply_operator(tn_parser *parser, stack_entry entry) {
    if (entry.infix) return tn_push_node(parser, entry.infix->node, entry.start);
    if (entry.precedence == UPPER_BOUND) {
        tn_node at_most = {.operation = TN_COMPARE, .relation = TN_GREATER, .negated = true};
        tn_node conjunction = {.operation = TN_AND, .negated = entry.negated};
        return tn_push_node(parser, at_most, entry.start) &&
               tn_push_node(parser, conjunction, entry.start);
    }
    /* A minus sign is a product with an 8-bit -1, which keeps the other operand's type. */
    if (entry.precedence == SIGN)
        return !entry.negated ||
               (tn_push_node(parser, tn_make_integer_literal(-1, 8), entry.start) &&
                tn_push_node(parser, (tn_node){.operation = TN_MULTIPLY}, entry.start));
    if (entry.negated) tn_negate_node(get_last_node(parser));
    get_last_node(parser)->has_not_prefix = true;
    return true;
}

/* Pops and applies the pending operators whose precedence is at least `min_precedence`. */
static bool reduce_operators(operator_stack *self, precedence min_precedence) {
    while (tn_is_job_ok(self->parser->job) && self->depth > 0 &&
           self->entries[self->depth - 1].precedence >= min_precedence) {
        self->start = self->entries[--self->depth].start;
        apply_operator(self->parser, self->entries[self->depth]);
    }
    return tn_is_job_ok(self->parser->job);
}

/* accept_*() returns false if the next token does not match, or if the job has failed. */

static bool accept_negation(operator_stack *self) {
    if (self->depth > 0 &&
        (is_pending(self, LOWER_BOUND) || self->entries[self->depth - 1].precedence > NEGATION))
        return false;
    const char *start = self->parser->cursor;
    size_t not_count = 0;
    while (tn_accept_token(self->parser, "NOT") || tn_accept_token(self->parser, "!")) not_count++;
    return not_count > 0 &&
           push_operator(self, (stack_entry){NEGATION, not_count % 2, start, nullptr});
}

static bool accept_signs(operator_stack *self) {
    tn_parser *parser = self->parser;
    stack_entry signs = {SIGN, .start = parser->cursor};
    while (!tn_starts_number(parser->cursor) &&
           (*parser->cursor == '-' || *parser->cursor == '+')) {
        signs.negated ^= *parser->cursor == '-';
        tn_advance_parser(parser, 1);
    }
    return parser->cursor > signs.start && push_operator(self, signs);
}

static bool accept_open_parenthesis(operator_stack *self) {
    const char *start = self->parser->cursor;
    return tn_accept_token(self->parser, "(") &&
           push_operator(self, (stack_entry){PARENTHESIS, .start = start});
}

static bool accept_infix(operator_stack *self, precedence expected) {
    if (!reduce_operators(self, expected)) return false;
    for (size_t i = 0; i < TN_COUNT_OF(infix_operators); i++) {
        const infix *next = &infix_operators[i];
        if (next->precedence == expected && tn_accept_token(self->parser, next->token))
            return push_operator(self, (stack_entry){expected, false, self->start, next});
    }
    return false;
}

/* Rewrites `x BETWEEN a AND b` as `x >= a AND x <= b`. The cursor is after `a`. */
static bool accept_upper_bound(operator_stack *self) {
    tn_parser *parser = self->parser;
    stack_entry *between = &self->entries[self->depth - 1];
    between->precedence = UPPER_BOUND;
    tn_node at_least = {.operation = TN_COMPARE, .relation = TN_LESS, .negated = true};
    if (!tn_push_node(parser, at_least, between->start)) return false;
    if (!tn_accept_token(parser, "AND")) return tn_fail_expected(parser, "AND");
    size_t operand = get_last_node(parser)->operands[0];
    for (size_t i = parser->out->nodes[operand].first; i <= operand; i++)
        if (!tn_push_node(parser, parser->out->nodes[i], nullptr)) return false;
    return true;
}

/* Returns true for BETWEEN, which needs more operands. IS NULL is applied immediately. */
static bool accept_predicate(operator_stack *self) {
    tn_parser *parser = self->parser;
    bool tests_null = tn_accept_token(parser, "IS"), negated = tn_accept_token(parser, "NOT");
    if (!tests_null && tn_accept_token(parser, "BETWEEN"))
        return push_operator(self, (stack_entry){LOWER_BOUND, negated, self->start, nullptr});
    if (tests_null && tn_accept_token(parser, "NULL"))
        tn_push_node(parser, (tn_node){.operation = TN_IS_NULL, .negated = negated}, self->start);
    else if (tests_null || negated)
        tn_fail_expected(parser, tests_null ? "NULL" : "BETWEEN");
    return false;
}

/* Accepts any operator that needs a following operand. */
static bool accept_operator(operator_stack *self) {
    if (accept_infix(self, PRODUCT) || accept_infix(self, SUM)) return true;
    if (is_pending(self, LOWER_BOUND)) return accept_upper_bound(self);
    if (!is_pending(self, UPPER_BOUND) &&
        (accept_infix(self, COMPARISON) || accept_predicate(self)))
        return true;
    return accept_infix(self, CONJUNCTION) || accept_infix(self, DISJUNCTION);
}

static bool parse_column(tn_parser *parser) {
    const char *start = parser->cursor, *end = start;
    tn_node node = {.operation = TN_COLUMN};
    if (!tn_parse_column_name(parser->job, &parser->arena, &end, &node.name)) return false;
    tn_advance_parser(parser, (size_t)(end - start));
    if (*parser->cursor == '(')
        return tn_fail(parser->job, TENON_ERROR_INVALID,
                       "a condition cannot call functions such as %.40s(); compute a column first",
                       node.name.identifier);
    return tn_push_node(parser, node, start);
}

static bool parse_operand(operator_stack *self) {
    tn_parser *parser = self->parser;
    while (accept_negation(self) || accept_signs(self) || accept_open_parenthesis(self)) continue;
    self->start = parser->cursor;
    tn_node literal;
    if (tn_parse_literal(parser, &literal)) return tn_push_node(parser, literal, self->start);
    if (!tn_is_job_ok(parser->job)) return false;
    return tn_is_name_start(*parser->cursor) ? parse_column(parser)
                                             : tn_fail_expected(parser, "a column or a value");
}

static bool parse_close_parenthesis(operator_stack *self) {
    tn_parser *parser = self->parser;
    if (self->depth == 0)
        return tn_fail_expected(parser,
                                "AND, OR, IS, BETWEEN, a comparison, +, - or * (write a name "
                                "with spaces in `backquotes`)");
    if (!tn_accept_token(parser, ")")) return tn_fail_expected(parser, "an operator or )");
    self->start = self->entries[--self->depth].start;
    tn_node *node = get_last_node(parser);
    node->source = (tn_string_view){self->start, (size_t)(parser->token_end - self->start)};
    node->source_is_negated = false;
    return true;
}

bool tn_parse_condition(tn_parser *parser) {
    /* Each stack entry consumes at least one byte of the text. */
    size_t max_depth = tn_min(strlen(parser->cursor), TN_MAX_NESTING);
    operator_stack self = {
        parser, .entries = tn_allocate_scratch(parser->job, max_depth * sizeof(stack_entry))};
    tn_advance_parser(parser, 0);
    while (self.entries && parse_operand(&self))
        while (!accept_operator(&self)) {
            if (!tn_is_job_ok(parser->job)) return false;
            if (self.depth == 0 && !*parser->cursor) return true;
            if (!parse_close_parenthesis(&self)) return false;
        }
    return false;
}
