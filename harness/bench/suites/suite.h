// Suites: lists of cases, written as lines of options in a built-in file or in a user's file.
#pragma once

#include "harness/bench/options/expansion.h"

// Maps the name of each built-in suite to the comment on its first line.
std::map<std::string, std::string> describe_builtin_suites();

// `name` is a built-in suite, or else a path. `overrides` replace the same options on every line.
std::vector<Case> load_suite(const std::string &name, const Arguments &overrides);
