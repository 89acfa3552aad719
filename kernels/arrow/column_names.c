/* Parses and resolves column names. The name index is a chained hash table of 1-based column
 * indices (0 ends a chain): a next pointer for each column, then as many bucket heads. */
#include "arrow/column_names.h"

#include "text/edit_distance.h"
#include "text/string_writer.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

constexpr size_t MAX_SUGGESTIONS = 5;

static locale_t unicode_locale; /* the process's locale may be "C", which maps only ASCII letters */

static void load_unicode_locale(void) {
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Consumes one UTF-8 character. Returns its code point, folded as in Java's equalsIgnoreCase. */
static uint32_t read_folded_character(const char **cursor) {
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    uint32_t code = bytes[0];
    if (code < 0x80) return code - 'A' < 26 ? code + ('a' - 'A') : code;
    size_t length = (size_t)__builtin_clz(~(code << 24)), i = 1;
    for (code &= 0xffU >> length; i < length && (bytes[i] & 0xc0) == 0x80; i++)
        code = code << 6 | (bytes[i] & 0x3f);
    if (length < 2 || length > 4 || i < length || code < 0x80)
        return ~(uint32_t)bytes[0]; /* an invalid byte equals only itself */
    *cursor += length - 1;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode_locale);
    return unicode_locale ? towlower_l(towupper_l(code, unicode_locale), unicode_locale) : code;
}

bool tn_is_same_name(const char *a, const char *b) {
    while (*a && *b)
        if (read_folded_character(&a) != read_folded_character(&b)) return false;
    return *a == *b;
}

bool tn_is_name_start(char character) {
    unsigned byte = (unsigned char)character;
    return (byte | 0x20) - 'a' < 26 || byte == '_' || byte == '`' || byte >= 0x80;
}

static bool is_identifier_byte(char byte) {
    return byte != '`' && (tn_is_name_start(byte) || (byte >= '0' && byte <= '9'));
}

/* Copies one identifier to `*out`, advancing both pointers. False if a backquote is unclosed. */
static bool copy_identifier(const char **cursor, char **out) {
    const char *next = *cursor;
    if (*next == '`') {
        for (next++; *next != '`' || *++next == '`'; *(*out)++ = *next++)
            if (!*next) return false;
    } else {
        while (is_identifier_byte(*next)) *(*out)++ = *next++;
    }
    **out = '\0';
    *cursor = next;
    return true;
}

/* An upper bound on the length of the name at `start`. */
static size_t get_max_name_length(const char *start) {
    const char *next = start;
    for (bool is_quoted = false; *next; is_quoted ^= *next++ == '`')
        if (!is_quoted && *next != '`' && *next != '.' && !is_identifier_byte(*next)) break;
    return (size_t)(next - start);
}

bool tn_parse_column_name(tn_job *job, tn_arena *arena, const char **cursor, tn_name *name) {
    const char *start = *cursor;
    if (!tn_is_name_start(*start))
        return tn_fail(job, TENON_ERROR_INVALID, "expected a column name at \"%s\"", start);
    char *copy = tn_arena_allocate(job, arena, get_max_name_length(start) + 1), *end = copy;
    if (!copy) return false;
    *name = (tn_name){.identifier = copy};
    for (bool is_first = true;; is_first = false, ++*cursor) {
        if (!copy_identifier(cursor, &end))
            return tn_fail(job, TENON_ERROR_INVALID, "a backquote is not closed in \"%s\"", start);
        const char *next = *cursor;
        if (*next != '.' || !(is_identifier_byte(next[1]) || next[1] == '`')) return true;
        if (is_first && (tn_is_same_name(copy, "left") || tn_is_same_name(copy, "right"))) {
            *name = (tn_name){true, tn_is_same_name(copy, "left") ? TN_LEFT : TN_RIGHT, copy};
            end = copy;
        } else {
            *end++ = '.';
        }
    }
}

static size_t get_bucket(const char *name, size_t column_count) {
    uint64_t hash = 0;
    while (*name) hash = (hash ^ hash >> 32 ^ read_folded_character(&name)) * 0x9e3779b97f4a7c15;
    return column_count + ((hash >> 32) * column_count >> 32);
}

void tn_fill_name_index(tenon_table *table, uint32_t *entries) {
    memset(entries + table->column_count, 0, table->column_count * sizeof *entries);
    for (size_t i = 0; i < table->column_count; i++) {
        size_t bucket = get_bucket(table->columns[i].name, table->column_count);
        entries[i] = entries[bucket];
        entries[bucket] = i + 1;
    }
    table->name_index = entries;
}

bool tn_make_name_table(tn_job *job, tenon_column_names names, tenon_table *table) {
    static const struct ArrowSchema null_schema = {.format = "n", .name = ""};
    tn_column *columns = tn_allocate_scratch(job, names.count * sizeof *columns);
    uint32_t *index = tn_allocate_scratch(job, tn_get_name_index_size(names.count) * sizeof *index);
    *table = (tenon_table){.columns = columns, .column_count = names.count};
    if (!columns || !index) return false;
    for (size_t i = 0; i < names.count; i++)
        columns[i] =
            (tn_column){.name = names.names[i], .type.kind = TN_KIND_NULL, .schema = &null_schema};
    tn_fill_name_index(table, index);
    return true;
}

size_t tn_find_column(const tenon_table *table, const char *name, size_t *index) {
    if (table->column_count == 0) return 0;
    const uint32_t *entries = table->name_index;
    size_t match_count = 0, bucket = get_bucket(name, table->column_count);
    for (size_t link = entries[bucket]; link; link = entries[link - 1]) {
        if (!tn_is_same_name(table->columns[link - 1].name, name)) continue;
        *index = link - 1;
        match_count++;
    }
    return match_count;
}

bool tn_has_column(const tenon_table *table, const char *name) {
    return tn_find_column(table, name, &(size_t){}) > 0;
}

/* Appends `name`, backquoted if the parser requires that. */
static void append_name(tn_string_writer *writer, const char *name) {
    const char *quote = tn_is_name_start(*name) ? "" : "`";
    for (const char *next = name; *next; next++)
        if (!is_identifier_byte(*next)) quote = "`";
    tn_append_format(writer, "%s", quote);
    for (; *name; name++) tn_append_format(writer, *name == '`' ? "`%c" : "%c", *name);
    tn_append_format(writer, "%s", quote);
}

static tn_folded_name fold_name(const char *name) {
    tn_folded_name folded = {};
    while (*name && folded.length < TN_MAX_COMPARED_CHARACTERS)
        folded.characters[folded.length++] = read_folded_character(&name);
    return folded;
}

tn_suggestions tn_suggest_names(const tenon_table *const tables[2], const char *name) {
    struct suggestion {
        size_t distance;
        tn_side side;
        const char *name;
    } best[MAX_SUGGESTIONS + 1]; /* insertion-sorted by distance */
    size_t best_count = 0;
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        for (size_t i = 0; tables[side] && i < tables[side]->column_count; i++) {
            const char *candidate = tables[side]->columns[i].name;
            size_t distance = tn_compute_edit_distance(fold_name(name), fold_name(candidate));
            size_t rank = best_count;
            for (; rank > 0 && best[rank - 1].distance > distance; rank--)
                best[rank] = best[rank - 1];
            best[rank] = (struct suggestion){distance, side, candidate};
            best_count += best_count < MAX_SUGGESTIONS;
        }
    }
    tn_suggestions out = {};
    tn_string_writer *writer = &(tn_string_writer){out.text, sizeof out.text};
    for (size_t i = 0; i < best_count; i++) {
        tn_append_format(writer, i ? ", " : "; the nearest names are ");
        if (tables[TN_LEFT] && tables[TN_RIGHT])
            tn_append_format(writer, "%s.", tn_get_side_name(best[i].side));
        append_name(writer, best[i].name);
    }
    return out;
}

static bool fail_ambiguous(tn_job *job, const char *name, const size_t match_counts[2]) {
    tn_side side = match_counts[TN_LEFT] ? TN_LEFT : TN_RIGHT;
    if (!match_counts[tn_get_opposite_side(side)])
        return tn_fail(job, TENON_ERROR_INVALID,
                       "`%s` is ambiguous: the %s table has %zu columns of that name (ignoring "
                       "case); rename them",
                       name, tn_get_side_name(side), match_counts[side]);
    char quoted[sizeof job->context->message] = "";
    append_name(&(tn_string_writer){quoted, sizeof quoted}, name);
    return tn_fail(job, TENON_ERROR_INVALID, "`%s` is ambiguous: write left.%s or right.%s", name,
                   quoted, quoted);
}

bool tn_resolve_column(tn_job *job, const tenon_table *const tables[2], tn_name name,
                       tn_column_ref *column) {
    const tenon_table *scope[2] = {tables[TN_LEFT], tables[TN_RIGHT]};
    if (name.is_qualified) scope[tn_get_opposite_side(name.side)] = nullptr;
    size_t match_counts[2] = {};
    for (tn_side side = TN_LEFT; side <= TN_RIGHT; side++) {
        if (scope[side])
            match_counts[side] = tn_find_column(scope[side], name.identifier, &column->index);
        if (match_counts[side]) column->side = side;
    }
    size_t total_count = match_counts[TN_LEFT] + match_counts[TN_RIGHT];
    if (total_count == 1) return true;
    if (total_count > 1) return fail_ambiguous(job, name.identifier, match_counts);
    tn_suggestions suggestions = tn_suggest_names(scope, name.identifier);
    if (!name.is_qualified)
        return tn_fail(job, TENON_ERROR_INVALID, "neither table has a column `%s`%s",
                       name.identifier, suggestions.text);
    return tn_fail(job, TENON_ERROR_INVALID, "the %s table has no column `%s`%s",
                   tn_get_side_name(name.side), name.identifier, suggestions.text);
}
