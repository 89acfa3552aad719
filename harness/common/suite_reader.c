#include "harness/common/suite_reader.h"

#include <string.h>

static const char whitespace[] = " \t\r\v\f";

/* Removes the quotes and the backslash escapes in place. Returns nullptr if it is unterminated. */
static char *unquote_token(char **line) {
    char *token = *line, *end = token, *next = token + 1;
    for (; *next != '"'; *end++ = *next++)
        if (!*(next += *next == '\\')) return nullptr;
    *end = '\0';
    *line = next + 1;
    return token;
}

static bool tokenize_line(tenon_suite_reader *reader, char *line, tenon_error *error) {
    while (line && *(line += strspn(line, whitespace)) && *line != '#') {
        const char *token = *line == '"' ? unquote_token(&line) : strsep(&line, whitespace);
        if (!token) return tenon_error_set(error, "unterminated quote");
        if (reader->token_count == TENON_MAX_SUITE_TOKENS)
            return tenon_error_set(error, "more than %d words", TENON_MAX_SUITE_TOKENS);
        reader->tokens[reader->token_count++] = token;
    }
    reader->comment = line ? line + strspn(line, "# ") : "";
    return true;
}

bool tenon_read_suite_line(tenon_suite_reader *reader, tenon_error *error) {
    reader->line_number++;
    reader->token_count = reader->default_count;
    if (!tokenize_line(reader, strsep(&reader->cursor, "\n"), error)) return false;
    const char **tokens = reader->tokens + reader->default_count;
    const size_t count = reader->token_count - reader->default_count;
    if (count > 0 && !reader->has_version) {
        if (count != 2 || strcmp(tokens[0], "--format-version") != 0 || strcmp(tokens[1], "1") != 0)
            return tenon_error_set(error,
                                   "this release reads suites that start with --format-version 1");
        reader->has_version = true;
        reader->token_count = 0;
    } else if (count > 0 && strcmp(tokens[0], "--defaults") == 0) {
        reader->token_count = reader->default_count = count - 1;
        memmove((void *)reader->tokens, (const void *)(tokens + 1), (count - 1) * sizeof *tokens);
    }
    return true;
}
