// Estimates the time and the result size of a join, from smaller joins timed on this machine.
#pragma once

#include "harness/bench/runner/implementation.h"

// Accurate to a small factor, and biased low because small inputs have fewer cache misses. Throws
// JoinFailure if the case cannot run at all.
double estimate_seconds(const Case &config, const JoinInputs &inputs, uint64_t result_row_count);

// Returns a quantity to which the time for finding the matches is proportional.
double estimate_work(const Case &config, const JoinInputs &inputs);

// Returns a lower bound on the size of the stored result; 0 if the case stores none.
double estimate_result_bytes(const Case &config, double row_count);

// Returns the faster of two joins: the first takes page faults, and either may be preempted.
Sample run_best_of_two(JoinImplementation &implementation, const JoinInputs &inputs);

// Returns the first max_row_count rows of each side.
JoinInputs take_prefix(JoinInputs inputs, uint64_t max_row_count);

// Times a cross join, whose only work is writing its output.
double measure_seconds_per_result_row(const Case &config);
