#include "gather/selection.h"

#include "arrow/cast.h"
#include "arrow/logical.h"

#include <strings.h>

#define WHITESPACE " \t\r\n"

typedef struct selector {
    tn_job *job;
    const tn_selection_request *request;
    tenon_join_type type;
    tn_arena arena;
    tn_selection *selection;
} selector;

static bool reject_right_column(selector *self, const char *name) {
    return tn_fail(self->job, TENON_ERROR_INVALID,
                   "cannot select right.%s: a %s join has only the left table's columns", name,
                   self->type == TENON_JOIN_LEFT_SEMI ? "left_semi" : "left_anti");
}

static const tn_column *get_key_column(const selector *self, size_t key, tn_side side) {
    return &self->request->tables[side]->columns[self->request->using_keys[key][side]];
}

static bool add_column(selector *self, tn_side side, const tn_column *column) {
    tn_selected_column *added = &self->selection->columns[self->selection->column_count++];
    *added = (tn_selected_column){*column, .table_indices = {TN_LEFT, TN_RIGHT}};
    added->from[side] = column;
    return tn_require_supported(self->job, column, "leave it out with `select`");
}

static bool add_key(selector *self, size_t key) {
    tn_side side = self->type == TENON_JOIN_RIGHT ? TN_RIGHT : TN_LEFT;
    if (!add_column(self, side, get_key_column(self, key, side))) return false;
    if (self->type != TENON_JOIN_FULL) return true;
    tn_selected_column *added = &self->selection->columns[self->selection->column_count - 1];
    added->from[TN_RIGHT] = get_key_column(self, key, TN_RIGHT);
    return tn_require_supported(self->job, added->from[TN_RIGHT], "it cannot be a key") &&
           tn_find_common_type(self->job, &self->arena, self->request->tables, added->from,
                               &added->column);
}

/* Adds the columns of `side`, except for the first `key_count` USING keys. */
static bool add_side(selector *self, tn_side side, size_t key_count) {
    const tenon_table *table = self->request->tables[side];
    for (size_t i = 0; i < table->column_count; i++) {
        bool is_key = false;
        for (size_t key = 0; key < key_count; key++)
            is_key |= self->request->using_keys[key][side] == i;
        if (!is_key && !add_column(self, side, &table->columns[i])) return false;
    }
    return true;
}

static bool add_all_columns(selector *self) {
    size_t key_count = self->request->using_key_count;
    for (size_t key = 0; key < key_count; key++)
        if (!add_key(self, key)) return false;
    return add_side(self, TN_LEFT, key_count) &&
           (!tn_has_right_columns(self->type) || add_side(self, TN_RIGHT, key_count));
}

static bool add_named_column(selector *self, tn_name name) {
    const tenon_table *const *tables = self->request->tables;
    for (size_t key = 0; !name.is_qualified && key < self->request->using_key_count; key++)
        if (tn_is_same_name(get_key_column(self, key, TN_LEFT)->name, name.identifier))
            return add_key(self, key);
    if (!tn_has_right_columns(self->type)) {
        bool is_right = name.is_qualified ? name.side == TN_RIGHT
                                          : !tn_has_column(tables[TN_LEFT], name.identifier) &&
                                                tn_has_column(tables[TN_RIGHT], name.identifier);
        if (is_right) return reject_right_column(self, name.identifier);
        name = (tn_name){true, TN_LEFT, name.identifier};
    }
    tn_column_ref column;
    return tn_resolve_column(self->job, tables, name, &column) &&
           add_column(self, column.side, &tables[column.side]->columns[column.index]);
}

static const char *skip_whitespace(const char *cursor) {
    return cursor + strspn(cursor, WHITESPACE);
}

/* Returns the position after `token`, ignoring case; NULL if it is not at `cursor`. */
static const char *skip_prefix(const char *cursor, const char *token) {
    return strncasecmp(cursor, token, strlen(token)) == 0 ? cursor + strlen(token) : nullptr;
}

static bool is_token(const char *cursor, const char *token) {
    const char *suffix = skip_prefix(skip_whitespace(cursor), token);
    return suffix && !*skip_whitespace(suffix);
}

static bool is_wildcard(const char *item) {
    return is_token(item, "*") || is_token(item, "left.*") || is_token(item, "right.*");
}

/* Whether `item`, without parsing but with an optional side prefix, is a column's name. */
static bool match_exact_name(const selector *self, const char *item, tn_name *name) {
    const tenon_table *const *tables = self->request->tables;
    *name = (tn_name){.identifier = item};
    if (tn_has_column(tables[TN_LEFT], item) || tn_has_column(tables[TN_RIGHT], item)) return true;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        const char *suffix = skip_prefix(item, side == TN_LEFT ? "left." : "right.");
        if (!suffix || !tn_has_column(tables[side], suffix)) continue;
        *name = (tn_name){true, side, suffix};
        return true;
    }
    return false;
}

/* Parses `name` or `name AS alias`. Any other item becomes a name that will not resolve. */
static bool parse_item(selector *self, const char *item, tn_name *name, tn_name *alias) {
    const char *cursor = skip_whitespace(item);
    if (tn_is_name_start(*cursor)) {
        if (!tn_parse_column_name(self->job, &self->arena, &cursor, name)) return false;
        cursor = skip_whitespace(cursor);
        if (!*cursor) return true;
        cursor = skip_prefix(cursor, "as");
        if (cursor && *cursor && strchr(WHITESPACE "`", *cursor)) {
            cursor = skip_whitespace(cursor);
            if (!tn_parse_column_name(self->job, &self->arena, &cursor, alias)) return false;
            return (!alias->is_qualified && !*skip_whitespace(cursor)) ||
                   tn_fail(self->job, TENON_ERROR_INVALID,
                           "cannot select \"%s\": AS takes one name, backquoted if necessary",
                           item);
        }
    }
    *name = (tn_name){.identifier = item};
    return true;
}

static bool add_item(selector *self, const char *item) {
    if (is_token(item, "*")) return add_all_columns(self);
    if (is_token(item, "left.*")) return add_side(self, TN_LEFT, 0);
    if (is_wildcard(item))
        return tn_has_right_columns(self->type) ? add_side(self, TN_RIGHT, 0)
                                                : reject_right_column(self, "*");
    tn_name name, alias = {};
    if (!match_exact_name(self, item, &name) && !parse_item(self, item, &name, &alias))
        return false;
    if (!add_named_column(self, name)) return false;
    /* As in Spark, the result's name has the letter case of the `select` item. */
    self->selection->columns[self->selection->column_count - 1].column.name =
        alias.identifier ? alias.identifier : name.identifier;
    return true;
}

tn_selection *tn_allocate_selection(tn_job *job, const tenon_table *const *tables,
                                    size_t table_count, size_t column_capacity) {
    assert(table_count <= TN_MAX_TABLES);
    tn_selection *selection =
        tn_allocate_scratch(job, sizeof *selection + column_capacity * sizeof(tn_selected_column));
    if (selection) *selection = (tn_selection){tables, .table_count = table_count};
    return selection;
}

const tn_selection *tn_select_columns(tn_job *job, const tn_selection_request *request) {
    const tenon_query *query = request->query;
    size_t wildcard_count = request->tables[TN_LEFT]->column_count +
                            request->tables[TN_RIGHT]->column_count + request->using_key_count;
    size_t capacity = query->select_count ? 0 : wildcard_count;
    for (size_t i = 0; i < query->select_count; i++) {
        if (!query->select || !query->select[i]) {
            tn_fail(job, TENON_ERROR_INVALID, "item %zu of `select` is NULL", i);
            return nullptr;
        }
        capacity += is_wildcard(query->select[i]) ? wildcard_count : 1;
    }
    const tenon_table **tables = tn_allocate_scratch(job, sizeof request->tables);
    tn_selection *selection = tables ? tn_allocate_selection(job, tables, 2, capacity) : nullptr;
    if (!selection) return nullptr;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) tables[side] = request->tables[side];
    selector self = {job, request, query->options.type, .selection = selection};
    if (query->select_count == 0) return add_all_columns(&self) ? selection : nullptr;
    for (size_t i = 0; i < query->select_count; i++)
        if (!add_item(&self, query->select[i])) return nullptr;
    return selection;
}
