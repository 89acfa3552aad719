/* The parameters of a generated join. The left side references the right side's key domain. */
#pragma once

#include "datasets/workload/histogram.h"
#include "datasets/workload/number_list.h"

#include <stddef.h>

/* Dense keys count up from 0. Sparse keys are scattered over the non-negative integers.
 * TPC-H's order keys count up from 1 and use the first 8 of every 32 integers. */
typedef enum tenon_key_kind {
    TENON_KEYS_DENSE32,
    TENON_KEYS_DENSE64,
    TENON_KEYS_SPARSE32,
    TENON_KEYS_SPARSE64,
    TENON_KEYS_TPCH32,
    TENON_KEYS_TPCH64,
    TENON_KEYS_STRING,    /* 18 to 22 bytes */
    TENON_KEYS_COMPOSITE, /* a 32-bit and a 64-bit integer, neither of them unique */
    TENON_KEYS_HIGH32,    /* dense keys, shifted as far up as they go */
    TENON_KEYS_HIGH64,
    TENON_KEYS_LOW64,       /* scattered in the low half, under one high half */
    TENON_KEYS_STEPPED64,   /* multiples of 10^9 */
    TENON_KEYS_COLLIDING64, /* the kernels' hash would put them in one bucket if its seed were 0 */
    TENON_KEYS_LONG_STRING, /* as strings, after a prefix of 100 bytes */
    TENON_KEYS_EQUAL_PAIR,  /* two columns that hold the same sparse 64-bit integer */
} tenon_key_kind;

/* The tables and their condition (--workload). Most key options apply only to EQUI. */
typedef enum tenon_workload_kind {
    TENON_WORKLOAD_EQUI,
    TENON_WORKLOAD_POINTS,
    TENON_WORKLOAD_SESSIONS,
    TENON_WORKLOAD_LONG_INTERVAL,
    TENON_WORKLOAD_BAND,
    TENON_WORKLOAD_OVERLAP,
    TENON_WORKLOAD_INEQUALITY,
    TENON_WORKLOAD_OR,
    TENON_WORKLOAD_FEW_USERS,
    TENON_WORKLOAD_NEVER,
    TENON_WORKLOAD_NEVER_LEFT,
    TENON_WORKLOAD_NEVER_RIGHT,
    TENON_WORKLOAD_H2O_Q1,
    TENON_WORKLOAD_H2O_Q2,
    TENON_WORKLOAD_H2O_Q3, /* the tables of Q2, in a left join */
    TENON_WORKLOAD_H2O_Q4,
    TENON_WORKLOAD_H2O_Q5,
    TENON_WORKLOAD_STAR, /* the left side is a fact table, and the right side all its dimensions */
} tenon_workload_kind;

static inline bool tenon_is_h2o_workload(tenon_workload_kind shape) {
    return shape >= TENON_WORKLOAD_H2O_Q1 && shape <= TENON_WORKLOAD_H2O_Q5;
}

constexpr int TENON_MAX_PAYLOAD = 8192;
constexpr int TENON_MAX_LINEITEMS = 7; /* per order, as in TPC-H */

typedef enum tenon_row_order {
    TENON_ORDER_SHUFFLED,
    TENON_ORDER_SORTED,        /* ascending, nulls first */
    TENON_ORDER_CLUSTERED,     /* equal keys are adjacent, and the groups are in random order */
    TENON_ORDER_REVERSED,      /* descending, nulls last */
    TENON_ORDER_NEARLY_SORTED, /* sorted, then 1% of the rows are swapped at random */
} tenon_row_order;

/* Whether the most frequent keys of two skewed sides are the same ones. */
typedef enum tenon_hot_overlap { TENON_HOT_INDEPENDENT, TENON_HOT_SAME } tenon_hot_overlap;

/* The rows that may get a hot key: any, or only those that the kernels do not sample. */
typedef enum tenon_hot_rows { TENON_HOT_ANYWHERE, TENON_HOT_UNSAMPLED } tenon_hot_rows;

/* How the left rows refer to the domain's keys: --references. */
typedef enum tenon_references {
    TENON_REFERENCES_RANDOM,   /* independent samples */
    TENON_REFERENCES_EVEN,     /* every key equally often, as in Balkesen et al. */
    TENON_REFERENCES_LINEITEM, /* every key 1 to 7 times; TPC-H has 4 left rows to a key */
} tenon_references;

/* Start from tenon_get_default_workload(). workload_options.h sets the members from text. */
typedef struct tenon_workload {
    tenon_workload_kind shape;
    uint64_t left_rows;
    uint64_t right_rows;
    double skew;       /* Zipf exponent of the left keys; 0 is uniform */
    double right_skew; /* Zipf exponent; at 0 all right keys are equally frequent */
    tenon_hot_overlap hot_overlap;
    uint64_t seed;
    uint64_t duplicates; /* right rows per key: the domain is the non-null right rows over this */
    double hit_rate;     /* share of the non-null left rows whose key is in the domain */
    double nulls;        /* share of each side's rows whose key is null */
    tenon_key_kind keys;
    tenon_row_order order; /* of both sides */
    uint64_t hot_keys;     /* injected in addition to any skew */
    double hot_share;      /* share of the non-null left rows that the hot keys divide evenly */
    double right_hot_share;
    tenon_hot_rows hot_rows;
    tenon_references references;
    const char *left_histogram, *right_histogram; /* paths: borrowed, or null */
    const tenon_histograms *histograms; /* borrowed, or null; scaled to each side's rows */
    uint64_t dimension_count;
    const char *dimension_sizes, *selectivities; /* borrowed; see number_list.h */
    uint64_t payload;                            /* extra bytes per row, as 8-byte columns */
    uint64_t chunk_rows;                         /* the batch size for export; 0 for one batch */
    bool whole_rows;                             /* verify gathered rows instead of row numbers */
} tenon_workload;

/* 4M left rows, each matching one of 1M right rows: uniform, sparse64, shuffled, seed 1. */
TENON_DATASETS_API tenon_workload tenon_get_default_workload(void);

/* Loads the workload's histogram files, if any, and sets `workload->histograms`. The caller frees
 * `*histograms`, also after a failure. */
TENON_DATASETS_API bool tenon_workload_load_histograms(tenon_workload *workload,
                                                       tenon_histograms *histograms,
                                                       tenon_error *error);

/* Returns `right_rows`, unless the workload derives it from `left_rows`. */
TENON_DATASETS_API uint64_t tenon_workload_get_right_row_count(const tenon_workload *workload);

/* Each returns that side's histogram, or null. */
const tenon_histogram *tenon_get_left_histogram(const tenon_workload *workload);
const tenon_histogram *tenon_get_right_histogram(const tenon_workload *workload);

/* The number of keys that the right side can hold. It is at least 1, so that the left side has a
 * key to sample. */
uint32_t tenon_workload_get_domain_size(const tenon_workload *workload);

/* The number of key ids, which is also the null id. The ids of misses follow the domain's. */
uint32_t tenon_workload_get_id_count(const tenon_workload *workload);

uint32_t tenon_count_non_null_right_rows(const tenon_workload *workload);

/* The key levels of a db-benchmark question's right table, and the distinct keys of a level. */
size_t tenon_get_h2o_level_count(const tenon_workload *workload);
uint32_t tenon_get_h2o_key_count(const tenon_workload *workload, size_t level);

/* The rows of a star workload's dimension: its share of `right_rows`, rounded up. */
uint64_t tenon_get_dimension_row_count(const tenon_workload *workload, size_t index);

TENON_DATASETS_API tenon_number_list tenon_get_selectivities(const tenon_workload *workload);

/* The rows of a dimension that pass its filter, rounded up. */
uint64_t tenon_count_selected_rows(const tenon_workload *workload, size_t index);

/* Checks the constraints between options. Each option must be valid by itself. */
bool tenon_workload_check_consistency(const tenon_workload *workload, tenon_error *error);
