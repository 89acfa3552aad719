/* The value of an option that has one number for each dimension table, such as "1:0.5:0.1". */
#pragma once

#include <stddef.h>

constexpr size_t TENON_MAX_DIMENSIONS = 31;

typedef struct tenon_number_list {
    double values[TENON_MAX_DIMENSIONS];
} tenon_number_list;

/* Parses up to TENON_MAX_DIMENSIONS non-negative decimal numbers, and repeats the last one to fill
 * the list. False if `text` is anything else, or null. */
bool tenon_parse_number_list(const char *text, tenon_number_list *list);
