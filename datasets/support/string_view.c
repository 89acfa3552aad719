#include "datasets/support/string_view.h"

#include <strings.h>

tenon_string_view tenon_split_next_item(tenon_string_view *list) {
    const char *comma = memchr(list->bytes, ',', list->size);
    const tenon_string_view item = {list->bytes,
                                    comma ? (size_t)(comma - list->bytes) : list->size};
    *list =
        comma ? (tenon_string_view){comma + 1, list->size - item.size - 1} : (tenon_string_view){};
    return tenon_trim_view(item);
}

bool tenon_is_same_name(tenon_string_view a, tenon_string_view b) {
    a = tenon_trim_view(a);
    b = tenon_trim_view(b);
    return a.size == b.size && strncasecmp(a.bytes, b.bytes, a.size) == 0;
}

bool tenon_list_contains(const char *list, tenon_string_view name) {
    for (tenon_string_view rest = tenon_make_view(list); rest.bytes;)
        if (tenon_is_same_name(tenon_split_next_item(&rest), name)) return true;
    return false;
}
