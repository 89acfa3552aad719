/* The table generators of tenon_dataset_generate(). They return false if out of memory, and leave
 * their partial output in `dataset` for the caller to free. */
#pragma once

#include "datasets/dataset.h"
#include "datasets/generator/random.h"

bool tenon_generate_ranges(const tenon_workload *workload, tenon_dataset *dataset);
bool tenon_generate_h2o(const tenon_workload *workload, tenon_dataset *dataset);
bool tenon_generate_star(const tenon_workload *workload, tenon_dataset *dataset);

/* Gives the dataset its condition and two tables with no columns yet. */
bool tenon_create_tables(const tenon_workload *workload, const char *on, tenon_dataset *dataset);

/* As tenon_frame_add_column(), with `prefix` and `number` as the name. */
tenon_column *tenon_add_numbered_column(tenon_frame *table, const char *prefix, size_t number);

/* Appends `bytes` of random 64-bit columns, numbered from 1. */
bool tenon_add_payload(tenon_frame *table, const char *prefix, size_t bytes, tenon_random random);

/* Appends the workload's payload columns to both tables. */
bool tenon_add_payloads(const tenon_workload *workload, tenon_dataset *dataset);
