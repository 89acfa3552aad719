#include "datasets/generator/tables.h"

#include "datasets/generator/key_sampling.h"
#include "datasets/support/team.h"

#include <stdio.h>
#include <string.h>

constexpr int MAX_NON_PAYLOAD_COLUMNS = 7;

bool tenon_create_tables(const tenon_workload *workload, const char *on, tenon_dataset *dataset) {
    const size_t capacity = MAX_NON_PAYLOAD_COLUMNS + workload->payload / sizeof(uint64_t);
    dataset->left_table = tenon_frame_create(workload->left_rows, capacity);
    dataset->right_table =
        tenon_frame_create(tenon_workload_get_right_row_count(workload), capacity);
    dataset->on = strdup(on);
    return dataset->left_table && dataset->right_table && dataset->on;
}

tenon_column *tenon_add_numbered_column(tenon_frame *table, const char *prefix, size_t number) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s%zu", prefix, number);
    return tenon_frame_add_column(table, name);
}

bool tenon_add_payload(tenon_frame *table, const char *prefix, size_t bytes, tenon_random random) {
    for (size_t column = 0; column < bytes / sizeof(uint64_t); column++) {
        uint64_t *values = tenon_column_allocate(
            tenon_add_numbered_column(table, prefix, column + 1), "l", sizeof *values);
        if (!values) return false;
        const tenon_random column_random = tenon_random_fork(random, column);
#pragma omp parallel for num_threads(tenon_reserve_team())
        for (size_t row = 0; row < table->rows; row++)
            values[row] = tenon_random_fork(column_random, row).state;
    }
    return true;
}

bool tenon_add_payloads(const tenon_workload *workload, tenon_dataset *dataset) {
    const tenon_random random = tenon_get_random_stream(workload, TENON_STREAM_PAYLOAD);
    return tenon_add_payload(dataset->left_table, "l", workload->payload,
                             tenon_random_fork(random, 0)) &&
           tenon_add_payload(dataset->right_table, "r", workload->payload,
                             tenon_random_fork(random, 1));
}
