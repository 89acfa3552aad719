// From arguments to cases: parsing, expansion of lists, plugins, deduplication and grouping.
#pragma once

#include "harness/bench/options/options.h"

#include <map>
#include <stdexcept>

// An invalid option, value or combination of options.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

using Arguments = std::map<std::string, std::string>; // unparsed values by option name

// Parses "--name value" and "--name=value". Each name must be in get_options(), `extra_options` or
// `extra_flags`. A flag takes no value.
Arguments parse_arguments(std::span<const std::string> tokens, const Strings &extra_options = {},
                          const Strings &extra_flags = {});

// Returns one case for each combination of the values of the arguments in get_options().
std::vector<Case> expand_cases(const Arguments &arguments);

// Returns the case's workload with its histograms, which are cached. Throws if it is invalid.
tenon_workload load_workload(const Case &config);

// Appends a copy of every case for each library. The libraries are never unloaded.
void add_plugin_cases(std::vector<Case> &cases, const Strings &paths);

// Cases that compute the same join of the same dataset by different methods.
using ComparisonGroup = std::vector<Case>;

// Merges equal cases. A merged case has all their suites and the largest measurement settings.
std::vector<Case> merge_duplicate_cases(std::span<const Case> cases);

// Groups distinct cases. Groups that share a dataset are adjacent, so that it is loaded once.
std::vector<ComparisonGroup> make_comparison_groups(std::span<const Case> cases);
