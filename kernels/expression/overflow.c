/* Bounds the results of arithmetic by interval arithmetic on the operands' ranges. */
#include "expression/evaluate.h"
#include "expression/exact.h"

typedef struct interval {
    alignas(TN_CACHE_LINE_BYTES) tn_int128 min;
    tn_int128 max;
} interval;

typedef struct interval_scan {
    uint32_t root;
    interval *intervals; /* by thread */
} interval_scan;

static void extend_interval(interval *range, tn_int128 value) {
    if (value < range->min) range->min = value;
    if (value > range->max) range->max = value;
}

static void scan_batch(void *state, tn_evaluator *evaluator, tn_span rows) {
    const interval_scan *scan = state;
    const tn_vector *values = tn_evaluate(evaluator, scan->root, rows.count);
    int64_t min = 0, max = 0;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t value = values->all_valid || tn_test_bit(&values->valid, i) ? values->int64s[i] : 0;
        min = value < min ? value : min;
        max = value > max ? value : max;
    }
    extend_interval(&scan->intervals[evaluator->worker->index], min);
    extend_interval(&scan->intervals[evaluator->worker->index], max);
}

/* Extends `range` by the values of an operand that reads at most one side. */
static bool scan_interval(const tn_evaluation *evaluation, uint32_t root, interval *range) {
    tn_job *job = evaluation->job;
    interval_scan scan = {root, tn_allocate_zeroed(job, job->thread_count * sizeof(interval))};
    tn_side side = tn_get_node_side(&evaluation->expression->nodes[root]);
    if (!scan.intervals || !tn_scan_side(evaluation, side, scan_batch, &scan)) return false;
    for (unsigned i = 0; i < job->thread_count; i++) {
        extend_interval(range, scan.intervals[i].min);
        extend_interval(range, scan.intervals[i].max);
    }
    tn_free(scan.intervals);
    return true;
}

static interval combine_intervals(tn_operation operation, const interval *a, const interval *b) {
    if (operation == TN_ADD) return (interval){a->min + b->min, a->max + b->max};
    if (operation == TN_SUBTRACT) return (interval){a->min - b->max, a->max - b->min};
    interval product = {};
    for (int i = 0; i < 4; i++)
        extend_interval(&product, (i & 1 ? a->min : a->max) * (i & 2 ? b->min : b->max));
    return product;
}

/* `intervals` starts at node `first`. Every interval includes 0. */
static bool fits_in_result_type(const tn_evaluation *evaluation, uint32_t index,
                                interval *intervals, uint32_t first) {
    const tn_node *nodes = evaluation->expression->nodes, *node = &nodes[index];
    for (int i = 0; i < 2; i++) {
        uint32_t operand = node->operands[i];
        if (nodes[operand].sides != TN_BOTH_SIDES &&
            !scan_interval(evaluation, operand, &intervals[operand - first]))
            return false;
    }
    interval result = combine_intervals(node->operation, &intervals[node->operands[0] - first],
                                        &intervals[node->operands[1] - first]);
    tn_int128 limit = (tn_int128)1 << (node->type.bits - 1);
    if (result.min < -limit || result.max >= limit) return false;
    if (node->target_type == TN_INT64)
        intervals[index - first] = (interval){result.min * node->factor, result.max * node->factor};
    return true;
}

/* Whether the operands' types guarantee that the result fits in 128 bits. */
static bool fits_in_int128(const tn_node *nodes, const tn_node *node) {
    unsigned bits[2];
    for (int i = 0; i < 2; i++)
        bits[i] = nodes[node->operands[i]].type.bits +
                  tn_count_signed_bits(nodes[node->operands[i]].factor);
    return (node->operation == TN_MULTIPLY ? bits[0] + bits[1] : tn_max(bits[0], bits[1])) < 128;
}

bool tn_may_overflow(const tn_evaluation *evaluation, uint32_t term, bool scans_rows) {
    const tn_node *nodes = evaluation->expression->nodes;
    uint32_t first = nodes[term].first;
    interval *intervals = nullptr;
    for (uint32_t index = first; index < term; index++) {
        const tn_node *node = &nodes[index];
        if (node->sides != TN_BOTH_SIDES || node->operation < TN_ADD ||
            node->operation > TN_MULTIPLY)
            continue;
        if (node->type.physical_type == TN_INT128 && fits_in_int128(nodes, node)) continue;
        if (node->type.physical_type != TN_INT64 || !scans_rows) return true;
        if (!intervals)
            intervals = tn_allocate_zeroed(evaluation->job, (term - first) * sizeof *intervals);
        if (!intervals || !fits_in_result_type(evaluation, index, intervals, first)) return true;
    }
    return false;
}
