/* A set of column names that ignores ASCII case, with logarithmic lookup for wide files. */
#pragma once

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct cli_name_set {
    void *tree; /* a tsearch() tree of owned strings; NULL is empty */
} cli_name_set;

static inline int cli_compare_names(const void *a, const void *b) {
    return strcasecmp(a, b);
}

/* Adds a copy of `name`. Returns false if memory runs out. */
static inline bool cli_name_set_add(cli_name_set *names, const char *name) {
    char *copy = strdup(name);
    char **node = copy ? tsearch(copy, &names->tree, cli_compare_names) : nullptr;
    if (!node || *node != copy) free(copy);
    return node;
}

static inline bool cli_name_set_contains(const cli_name_set *names, const char *name) {
    return tfind(name, &names->tree, cli_compare_names);
}

static inline void cli_name_set_free(cli_name_set *names) {
    tdestroy(names->tree, free);
}
