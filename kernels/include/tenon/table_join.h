/* Joins over tables, with Apache Spark's semantics. */
#ifndef TENON_TABLE_JOIN_H
#define TENON_TABLE_JOIN_H

#include <tenon/join.h>
#include <tenon/table.h>

/* A further condition on pairs that have passed `on`. keep[i] starts as true; set it to false to
 * drop pair i. Threads call it at the same time, each with its own `thread` below the context's
 * thread count. Returning false cancels the join. */
typedef bool (*tenon_predicate)(void *state, unsigned thread, const tenon_batch *pairs, bool *keep);

/* All zeros is the cross product, with every column. */
typedef struct tenon_query {
    /* The names of key columns, which then come first and once in the result. Or one condition in
     * Spark SQL's syntax, such as "left.id = right.id AND ts >= start". */
    const char *const *on;
    size_t on_count;
    /* The result's columns, such as "name", "left.*" or "right.id AS dept_id". With none, all. */
    const char *const *select;
    size_t select_count;
    tenon_predicate predicate;
    void *predicate_state;
    tenon_join_options options;
} tenon_query;

typedef enum tenon_result_kind {
    TENON_RESULT_TABLE,       /* the selected columns, in `stream` */
    TENON_RESULT_INDICES,     /* row numbers in `stream`: uint32 columns `left` and `right`, null
                                 if unmatched; semi and anti joins have only `left` */
    TENON_RESULT_PAIRS,       /* row numbers in `pairs` */
    TENON_RESULT_BATCHES,     /* row numbers passed to `callback`, in bounded memory */
    TENON_RESULT_COUNT,       /* only `rows`; nothing is stored */
    TENON_RESULT_EXPLANATION, /* the plan, in `explanation`; the join is not run */
} tenon_result_kind;

/* The caller sets `kind`, and for batches the callback. The join sets the rest: on failure, to
 * zeros. Rows come in no particular order. */
typedef struct tenon_result {
    tenon_result_kind kind;
    tenon_batch_callback callback;
    void *callback_state;

    uint64_t rows;
    struct ArrowArrayStream stream; /* the caller releases it; it may outlive context and tables */
    tenon_pairs *pairs;             /* the caller frees it */
    const char *explanation;        /* valid until the context's next call */
} tenon_result;

/* `query` may be NULL. A stored result that cannot fit in memory is rejected with
 * TENON_ERROR_MEMORY, and a message that gives its size and the cause. */
TENON_API tenon_status tenon_join(tenon_context *context, const tenon_table *left,
                                  const tenon_table *right, const tenon_query *query,
                                  tenon_result *result);

/* One side of a join, indexed once. Threads may probe it at once, each with its own context. */
typedef struct tenon_prepared tenon_prepared;

/* Indexes `right`, or `left` if the query's build side says so. The other table only gives the
 * names and types of the columns that probes will have, and may be empty. The query is copied and
 * the tables are kept alive. `radix` and `sort_merge` cannot be prepared. On failure *prepared is
 * NULL. */
TENON_API tenon_status tenon_prepare(tenon_context *context, const tenon_table *left,
                                     const tenon_table *right, const tenon_query *query,
                                     tenon_prepared **prepared);

/* A whole join of `table` with the prepared side: an outer join that keeps the prepared side's
 * unmatched rows does so in every call. */
TENON_API tenon_status tenon_probe(tenon_context *context, const tenon_prepared *prepared,
                                   const tenon_table *table, tenon_result *result);

/* NULL is ignored. */
TENON_API void tenon_prepared_free(tenon_prepared *prepared);

/* A column of one of the two inputs. */
typedef struct tenon_column_use {
    bool right;
    size_t index;
} tenon_column_use;

/* One comparison or null test of a condition. */
typedef struct tenon_comparison {
    const tenon_column_use *columns;
    size_t column_count;
    bool orders;   /* it is <, <=, >, >= or half of a BETWEEN */
    bool computes; /* it has +, - or * */
    /* The types of its operands that are not columns. */
    bool has_number, has_text, has_time, has_boolean;
    /* It is `a = b` or `a <=> b` of one column of each side, and every match must satisfy it. Both
     * sides can therefore be partitioned by these columns. */
    bool is_key;
    bool is_null_safe; /* it is <=> */
    bool is_by_name;   /* `on` lists key names, so the result has each key once */
} tenon_comparison;

/* Calls `visit` for each comparison in `query`, using only the tables' column names. A reader of
 * untyped text can then parse only those columns, and infer one type for each compared group. */
TENON_API tenon_status tenon_comparisons(tenon_context *context, const tenon_table *left,
                                         const tenon_table *right, const tenon_query *query,
                                         void (*visit)(void *state,
                                                       const tenon_comparison *comparison),
                                         void *state);

typedef struct tenon_column_names {
    const char *const *names;
    size_t count;
} tenon_column_names;

/* Returns NULL unless `index` is less than the table's column count. The table owns the name. */
TENON_API const char *tenon_table_get_column_name(const tenon_table *table, size_t index);

typedef enum tenon_node_kind {
    TENON_NODE_COLUMN,
    TENON_NODE_LITERAL,
    TENON_NODE_IS_NULL, /* has one operand; the kinds below have two */
    TENON_NODE_ADD,
    TENON_NODE_SUBTRACT,
    TENON_NODE_MULTIPLY,
    TENON_NODE_EQUAL,
    TENON_NODE_NULL_SAFE_EQUAL,
    TENON_NODE_LESS,
    TENON_NODE_GREATER,
    TENON_NODE_AND,
    TENON_NODE_OR,
} tenon_node_kind;

/* A node of a condition's syntax tree. `a <= b` is represented as NOT (a > b), `-a` as a * -1,
 * BETWEEN as two comparisons, and a key name as `left.name = right.name`. */
typedef struct tenon_condition_node {
    tenon_node_kind kind;
    bool is_negated;
    bool is_key;             /* as in tenon_comparison */
    size_t operands[2];      /* indices of earlier nodes */
    tenon_column_use column; /* for TENON_NODE_COLUMN */
    /* The node's bytes in on[0], with any enclosing parentheses. Zeros if `is_by_name`. */
    size_t source_offset, source_length;
} tenon_condition_node;

#define TENON_NO_COLUMN SIZE_MAX

typedef struct tenon_result_column {
    const char *name;
    /* The column's index in the left and in the right input, or TENON_NO_COLUMN. Only the key of a
     * full join on key names has both. */
    size_t source_indices[2];
} tenon_result_column;

typedef struct tenon_query_description {
    const tenon_condition_node *nodes; /* in postfix order, so the root is last */
    size_t node_count;                 /* 0 without a condition */
    bool is_by_name;                   /* as in tenon_comparison */
    const tenon_result_column *result_columns;
    size_t result_column_count;
} tenon_query_description;

/* Parses `query` and resolves its names, for inputs with these column names. Types are not checked.
 * On success, calls `visit` once; the description is valid only during that call. */
TENON_API tenon_status tenon_describe_query(
    tenon_context *context, tenon_column_names left, tenon_column_names right,
    const tenon_query *query,
    void (*visit)(void *state, const tenon_query_description *description), void *state);

#endif
