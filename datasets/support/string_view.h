/* Non-owning strings, and the comparison of column names. */
#pragma once

#include <string.h>

/* The bytes need not be NUL-terminated. */
typedef struct tenon_string_view {
    const char *bytes;
    size_t size;
} tenon_string_view;

static inline tenon_string_view tenon_make_view(const char *string) {
    const tenon_string_view view = {string, strlen(string)};
    return view;
}

static inline bool tenon_are_views_equal(tenon_string_view a, tenon_string_view b) {
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

/* ASCII whitespace, independent of the locale. */
static inline bool tenon_is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Removes leading and trailing whitespace. */
static inline tenon_string_view tenon_trim_view(tenon_string_view view) {
    while (view.size > 0 && tenon_is_space(view.bytes[view.size - 1])) view.size--;
    for (; view.size > 0 && tenon_is_space(view.bytes[0]); view.size--) view.bytes++;
    return view;
}

/* Removes the first item from a comma-separated list and returns it, trimmed. After the last item,
 * `list->bytes` is null. */
tenon_string_view tenon_split_next_item(tenon_string_view *list);

/* Compares names, ignoring ASCII case and surrounding whitespace. */
bool tenon_is_same_name(tenon_string_view a, tenon_string_view b);

/* Whether tenon_is_same_name() holds for an item of the comma-separated `list`. */
bool tenon_list_contains(const char *list, tenon_string_view name);

/* Returns the "%.*s" precision with which an error message quotes `view`. */
static inline int tenon_get_display_length(tenon_string_view view) {
    return view.size < 60 ? (int)view.size : 60;
}
