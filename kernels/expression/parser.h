/* The condition parser: tokens (parser.c), literals (literal.c) and operators (grammar.c). */
#pragma once

#include "expression/expression.h"

typedef struct tn_parser {
    tn_job *job;
    tn_arena arena;
    const char *cursor;    /* points into out->source */
    const char *token_end; /* the end of the last token, before any whitespace */
    tn_expression *out;
} tn_parser;

/* Consumes `length` bytes, and the whitespace and `--` comments after them. */
void tn_advance_parser(tn_parser *parser, size_t length);

/* Consumes `token`, a symbol or a case-insensitive keyword, if it is next. */
bool tn_accept_token(tn_parser *parser, const char *token);

/* Fails the job with a syntax error at the cursor. */
bool tn_fail_expected(tn_parser *parser, const char *expected);

/* Appends `node`, with the last subtrees as operands. Its source is [start, token_end), unless
 * `start` is nullptr. */
bool tn_push_node(tn_parser *parser, tn_node node, const char *start);

/* Whether `text` starts with a number, which may have a sign. */
bool tn_starts_number(const char *text);

/* Returns false if the next token is not a literal, or is malformed, which also fails the job. */
bool tn_parse_literal(tn_parser *parser, tn_node *node);

tn_node tn_make_integer_literal(int64_t value, unsigned bits);

/* Converts a string literal to a timestamp. With `as_date`, discards the time, as Spark does. */
bool tn_parse_timestamp_literal(tn_job *job, tn_node *node, bool as_date);

bool tn_parse_condition(tn_parser *parser);
