#include "expression/parser.h"

#include "expression/tree.h"

#include <ctype.h>
#include <strings.h>

void tn_advance_parser(tn_parser *parser, size_t length) {
    parser->token_end = parser->cursor + length;
    for (parser->cursor = parser->token_end;; parser->cursor += strcspn(parser->cursor, "\r\n")) {
        parser->cursor += strspn(parser->cursor, " \t\r\n");
        if (strncmp(parser->cursor, "--", 2) != 0) return;
    }
}

static bool continues_identifier(char next) {
    return tn_is_name_start(next) || isdigit((unsigned char)next) || next == '.';
}

bool tn_accept_token(tn_parser *parser, const char *token) {
    size_t length = strlen(token);
    if (strncasecmp(parser->cursor, token, length) != 0 ||
        (isalpha((unsigned char)*token) && continues_identifier(parser->cursor[length])))
        return false;
    tn_advance_parser(parser, length);
    return true;
}

bool tn_fail_expected(tn_parser *parser, const char *expected) {
    if (!*parser->cursor)
        return tn_fail(parser->job, TENON_ERROR_INVALID, "expected %s at the end of the condition",
                       expected);
    return tn_fail(parser->job, TENON_ERROR_INVALID,
                   "expected %s at position %zu of the condition, before \"%.40s\"", expected,
                   (size_t)(parser->cursor - parser->out->source) + 1, parser->cursor);
}

bool tn_push_node(tn_parser *parser, tn_node node, const char *start) {
    tn_expression *out = parser->out;
    if (out->node_count == TN_MAX_NODES)
        return tn_fail(parser->job, TENON_ERROR_INVALID,
                       "the condition has more than %d names, values and operators", TN_MAX_NODES);
    node.first = (uint32_t)out->node_count;
    for (unsigned i = tn_count_operands(&node); i-- > 0;) {
        node.operands[i] = node.first - 1;
        node.first = out->nodes[node.operands[i]].first;
    }
    if (start) node.source = (tn_string_view){start, (size_t)(parser->token_end - start)};
    tn_append_node(parser->job, out, node);
    return tn_is_job_ok(parser->job);
}
