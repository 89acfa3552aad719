/* A matrix of calls over every interface, kind of key and strategy. Tests vary the conditions of a
 * call, such as threads or injected faults, and compare its result with the expected one. */
#pragma once

#include "reference.h"

typedef struct call call;

/* The status of a call, and an order-independent digest of its rows. */
typedef struct call_result {
    tenon_status status;
    digest rows;
    bool has_output_after_failure;
    bool stream_failed; /* so the stream, not the context, gave the cause */
} call_result;

struct call {
    char name[200];
    call_result (*run)(tenon_context *context, const call *self); /* on any thread */
    const tenon_keys *keys[2];
    const tenon_table *tables[2];
    tenon_query query;
    tenon_many_query chain; /* with tables[0] and the options of `query` */
    tenon_result_kind kind;
    tenon_union_mode union_mode;
    size_t memory_limit;  /* for its context */
    call_result expected; /* on one thread, with no fault */
};

typedef struct test_matrix {
    size_t left_row_count, right_row_count;
    /* Each round picks a random join type, kind of result and build side. */
    unsigned round_count;
    const char *name_filter; /* if set, only calls whose name contains it run */
} test_matrix;

/* Large inputs leave out the calls that would take quadratic time. Small ones fail the test unless
 * every strategy that has a name gets a call. */
void check_every_call(test_matrix matrix, void (*check)(const call *));

bool matches_expected(const call *test_call, call_result actual);
