/* The names of the public enumerations. */
#include "strategy/strategy.h"

#include <ctype.h>

/* The other names of strategies and instruction sets come from their registries. */
static const char *const auto_name[] = {"auto", nullptr};

/* Each list is in the order of its enumeration, and ends with NULL. */
static const char *const *const name_lists[] = {
    [TENON_NAMES_JOIN_TYPE] = (const char *const[]){"inner", "left", "right", "full", "left_semi",
                                                    "left_anti", "cross", nullptr},
    [TENON_NAMES_STRATEGY] = auto_name,
    [TENON_NAMES_BUILD_SIDE] = (const char *const[]){"auto", "left", "right", nullptr},
    [TENON_NAMES_ISA] = auto_name,
    [TENON_NAMES_PHASE] = (const char *const[]){"plan", "keys", "partition", "build", "sort",
                                                "probe", "gather", nullptr},
    [TENON_NAMES_SKEW_HANDLING] = (const char *const[]){"auto", "none", "salt", nullptr},
};

static const struct {
    const char *name;
    tenon_join_type type;
} join_type_aliases[] = {
    {"outer", TENON_JOIN_FULL},      {"full_outer", TENON_JOIN_FULL},
    {"left_outer", TENON_JOIN_LEFT}, {"right_outer", TENON_JOIN_RIGHT},
    {"semi", TENON_JOIN_LEFT_SEMI},  {"anti", TENON_JOIN_LEFT_ANTI},
};

const char *tenon_name(tenon_vocabulary vocabulary, int value) {
    if ((size_t)vocabulary >= TN_COUNT_OF(name_lists) || value < 0) return nullptr;
    if (vocabulary == TENON_NAMES_ISA && value > 0) return tn_get_isa_name((tenon_isa)value);
    if (vocabulary == TENON_NAMES_STRATEGY && tn_get_strategy((tenon_strategy)value))
        return tn_get_strategy((tenon_strategy)value)->name;
    const char *const *name = name_lists[vocabulary];
    for (; *name && value > 0; value--) name++;
    return *name;
}

/* Ignores case and underscores, as Spark does. */
static bool is_same_name(const char *actual, const char *expected) {
    for (;; actual++, expected++) {
        actual += strspn(actual, "_");
        expected += strspn(expected, "_");
        if (tolower((unsigned char)*actual) != *expected) return false;
        if (!*expected) return true;
    }
}

int tenon_parse_name(tenon_vocabulary vocabulary, const char *name) {
    if (!name) return -1;
    const char *expected;
    for (int value = 0; (expected = tenon_name(vocabulary, value)); value++)
        if (is_same_name(name, expected)) return value;
    if (vocabulary != TENON_NAMES_JOIN_TYPE) return -1;
    for (size_t i = 0; i < TN_COUNT_OF(join_type_aliases); i++)
        if (is_same_name(name, join_type_aliases[i].name)) return (int)join_type_aliases[i].type;
    return -1;
}
