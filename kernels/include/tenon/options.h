/* The options of a join, and its report. */
#ifndef TENON_OPTIONS_H
#define TENON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TENON_API extern "C" __attribute__((visibility("default")))
#else
#define TENON_API __attribute__((visibility("default")))
#endif

typedef enum tenon_join_type {
    TENON_JOIN_INNER,
    TENON_JOIN_LEFT,
    TENON_JOIN_RIGHT,
    TENON_JOIN_FULL,
    TENON_JOIN_LEFT_SEMI,
    TENON_JOIN_LEFT_ANTI,
    TENON_JOIN_CROSS, /* with a condition it is an inner join, as in Spark */
} tenon_join_type;

/* A named strategy runs or fails with TENON_ERROR_UNSUPPORTED; it never becomes another one. */
typedef enum tenon_strategy {
    TENON_STRATEGY_AUTO,
    TENON_STRATEGY_RADIX,       /* radix-partitioned hash join */
    TENON_STRATEGY_BROADCAST,   /* one hash table shared by all threads */
    TENON_STRATEGY_SORT_MERGE,  /* sort both sides, merge */
    TENON_STRATEGY_NESTED_LOOP, /* compare every pair; takes any condition, or none */
    TENON_STRATEGY_RANGE,       /* sort one side and search it, for inequalities */
    TENON_STRATEGY_DIRECT,      /* an array or a bitmap indexed by dense keys */
    TENON_STRATEGY_OR_SPLIT,    /* one join for each branch of an OR */
} tenon_strategy;

/* What a program that sweeps or schedules strategies needs to know of one. */
typedef struct tenon_strategy_traits {
    bool is_partitioned;       /* it may partition both sides, so `skew_handling` applies */
    bool uses_radix_bits;      /* and `radix_passes` */
    bool uses_broadcast_bytes; /* to choose between one shared table and partitions */
    bool is_quadratic;         /* it compares every pair of rows */
    bool requires_dense_keys;
} tenon_strategy_traits;

/* For `auto`, the options that any strategy uses. All false for an invalid value. */
TENON_API tenon_strategy_traits tenon_get_strategy_traits(tenon_strategy strategy);

/* The side that is indexed; the other one probes it. Either works for every join type. */
typedef enum tenon_build_side {
    TENON_BUILD_AUTO,
    TENON_BUILD_LEFT,
    TENON_BUILD_RIGHT,
} tenon_build_side;

typedef enum tenon_isa {
    TENON_ISA_AUTO, /* the best that this CPU has */
    TENON_ISA_SCALAR,
    TENON_ISA_AVX2,
    TENON_ISA_AVX512,
    TENON_ISA_NEON,
} tenon_isa;

/* How `radix` and `sort_merge` handle heavy hitters: keys that account for much of the work. */
typedef enum tenon_skew_handling {
    TENON_SKEW_AUTO, /* split large partitions by their work, on the larger side */
    TENON_SKEW_NONE, /* one task for each partition */
    TENON_SKEW_SALT, /* spread each heavy hitter over `salt` tasks, and replicate its matches */
} tenon_skew_handling;

typedef enum tenon_phase {
    TENON_PHASE_PLAN,      /* validating and sampling the inputs */
    TENON_PHASE_KEYS,      /* filtering rows, and encoding the keys of tables */
    TENON_PHASE_PARTITION, /* scattering rows by hash or by key range */
    TENON_PHASE_BUILD,     /* filling hash tables */
    TENON_PHASE_SORT,
    TENON_PHASE_PROBE,  /* finding matches and writing the output */
    TENON_PHASE_GATHER, /* copying the result's columns */
    TENON_PHASE_COUNT,
} tenon_phase;

#define TENON_MAX_RADIX_BITS 20
#define TENON_MAX_RADIX_PASSES 3
#define TENON_MAX_SALT 4096

/* All zeros is an inner join with every choice left to the library. */
typedef struct tenon_join_options {
    tenon_join_type type;
    tenon_strategy strategy;
    tenon_build_side build_side;
    tenon_isa isa;
    unsigned radix_bits;   /* `radix` makes 2^bits partitions; 0 chooses from the cache sizes */
    unsigned radix_passes; /* passes that share those bits; 0 chooses from the cache sizes */
    tenon_skew_handling skew_handling;
    unsigned salt; /* buckets for each hot key under TENON_SKEW_SALT; 0 is 16 */
    /* The largest table that threads share rather than partition, under `auto` and `direct`; 0
     * leaves it to the size of L3 and a sample of the keys. */
    size_t broadcast_bytes;
} tenon_join_options;

/* Accesses at addresses that a hardware prefetcher cannot predict. */
typedef struct tenon_accesses {
    uint64_t count;           /* over all threads */
    size_t working_set_bytes; /* the size of the structure that one thread accesses */
    bool is_shared;           /* all threads access one structure, rather than one each */
} tenon_accesses;

#define TENON_ACCESS_GROUPS 4

/* The memory traffic of one phase, over all threads. Buffers that a thread reuses from batch to
 * batch are not counted as streamed. */
typedef struct tenon_traffic {
    uint64_t read_bytes, written_bytes;                  /* streamed sequentially */
    tenon_accesses random_accesses[TENON_ACCESS_GROUPS]; /* by working set; unused: count is 0 */
} tenon_traffic;

/* What a join chose and what it cost. No choice is left as AUTO. */
typedef struct tenon_report {
    tenon_strategy strategy;
    tenon_build_side build_side;
    tenon_isa isa;
    unsigned threads;    /* the context's, or as many as OpenMP and the system granted */
    unsigned radix_bits; /* 0 where nothing was partitioned */
    unsigned radix_passes;
    char fast_paths[96]; /* separated by spaces, such as "left_sorted" */
    unsigned hot_keys;   /* heavy hitters that the skew handling found */
    /* Rows that the largest task read and wrote, over those of all tasks. No number of threads can
     * speed up the matching by more than its inverse. */
    double largest_task_share;
    uint64_t result_rows;
    double phase_seconds[TENON_PHASE_COUNT]; /* wall time */
    size_t peak_bytes;         /* most memory in use at once, reused scratch included */
    size_t peak_working_bytes; /* the same, without the stored result */
    size_t output_bytes;       /* the stored result */
    /* In a join of tables: pairs of rows that were tested or listed one by one. Far more than
     * `result_rows` shows a condition that no index answers. */
    uint64_t examined_pairs;
    tenon_traffic phase_traffic[TENON_PHASE_COUNT];
    /* The share of a phase's thread time in which threads had no task, from 0 to 1. */
    double phase_imbalance[TENON_PHASE_COUNT];
    double serial_share; /* of the call's wall time, in which one thread worked alone */
    size_t table_bytes;  /* the index of the build side, summed over its partitions */
} tenon_report;

/* The enumerations above, for programs that print or parse their values. */
typedef enum tenon_vocabulary {
    TENON_NAMES_JOIN_TYPE,
    TENON_NAMES_STRATEGY,
    TENON_NAMES_BUILD_SIDE,
    TENON_NAMES_ISA,
    TENON_NAMES_PHASE,
    TENON_NAMES_SKEW_HANDLING,
} tenon_vocabulary;

/* The name of a value, such as "left_semi". NULL past the last value, so a loop can list them. */
TENON_API const char *tenon_name(tenon_vocabulary vocabulary, int value);

/* The value of a name, or -1. As in Spark, case and underscores do not count, and join types have
 * the aliases "outer", "full_outer", "left_outer", "right_outer", "semi" and "anti". */
TENON_API int tenon_parse_name(tenon_vocabulary vocabulary, const char *name);

/* Whether this build and this CPU can run an instruction set. */
TENON_API bool tenon_isa_available(tenon_isa isa);

/* The library's version, such as "0.1.0". */
TENON_API const char *tenon_version(void);

#endif
