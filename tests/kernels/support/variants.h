/* Runs one pair of inputs under every variant of the options, and checks each against the
 * reference. */
#pragma once

#include "reference.h"
#include "sides.h"

typedef struct join_case {
    tenon_keys left, right;
    reference expected;
    uint64_t seed; /* selects the random variants */
} join_case;

join_case make_case(side_shape left, side_shape right, unsigned bits, uint64_t seed);
void free_case(join_case *join);

typedef enum output_kind { OUTPUT_COUNT, OUTPUT_PAIRS, OUTPUT_CALLBACK, OUTPUT_KINDS } output_kind;

/* How many values an enumeration has, so that a new one is tested without a change here. */
int value_count(tenon_vocabulary vocabulary);

/* cmocka group fixtures for the contexts, one for each thread count, that the checks below share.
 * Sharing them means that every join runs on scratch memory left dirty by the one before. */
int create_contexts(void **state);
int destroy_contexts(void **state);

/* Runs one join and returns its status. Fails the test if it succeeds with a wrong result. */
tenon_status run_checked(tenon_context *context, const join_case *join, tenon_join_options options,
                         output_kind output);

/* Every strategy x type x instruction set x build side x thread count x output. */
void check_every_variant(const join_case *join);

/* These options, with a random instruction set, thread count, output and, unless set, build side.
 */
void check_random_variant(join_case *join, tenon_join_options options);

/* A random variant of every strategy x type. Large inputs leave out `nested_loop`. */
void check_every_strategy_and_type(join_case *join);

enum { MAX_TEST_THREADS = 64 };

/* Key arrays are compared for equality only. */
static inline bool joins_key_arrays(tenon_strategy strategy) {
    return strategy != TENON_STRATEGY_RANGE && strategy != TENON_STRATEGY_OR_SPLIT;
}
