/* A cursor for parsing a string that need not end in NUL. Independent of the locale. */
#pragma once

typedef struct tn_scanner {
    const char *next, *end;
} tn_scanner;

static inline bool tn_is_at_digit(const tn_scanner *scanner) {
    return scanner->next < scanner->end && *scanner->next >= '0' && *scanner->next <= '9';
}

/* Consumes and returns the next character if `characters` contains it; otherwise returns 0. */
static inline char tn_scan_one_of(tn_scanner *scanner, const char *characters) {
    for (; scanner->next < scanner->end && *characters; characters++)
        if (*scanner->next == *characters) return *scanner->next++;
    return 0;
}

/* Consumes up to `max_digits` (at most 9) digits into `*value`. Returns the digit count. */
static inline int tn_scan_digits(tn_scanner *scanner, int max_digits, int *value) {
    int digit_count = 0;
    for (*value = 0; digit_count < max_digits && tn_is_at_digit(scanner); digit_count++)
        *value = *value * 10 + (*scanner->next++ - '0');
    return digit_count;
}
