// Decides when a warm-up ends, and which cases of a comparison group get another sample.
#pragma once

#include <span>
#include <vector>

inline constexpr size_t min_round_count = 3, max_round_count = 100, max_warm_up_count = 10;

using Times = std::vector<double>; // in seconds, in chronological order

// Whether the last warm-up join was no longer faster than the earlier ones.
bool is_steady(std::span<const double> warm_up_seconds);

// Returns the indices of the cases that take part in round `round_index`. `cases` has the samples
// so far; a case that has missed a round stays out, so that equal indices mean equal rounds.
std::vector<size_t> select_cases(std::span<const Times> cases, size_t round_index,
                                 double elapsed_seconds, double budget_seconds);
