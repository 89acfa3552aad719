// Short names of cases, for people to read. make_case_key() gives the complete one.
#pragma once

#include "harness/bench/options/options.h"

// Returns a function that formats a case as "name=value ...", with the options that vary.
std::function<std::string(const Case &)> make_case_labeler(std::span<const Case> cases);

// Returns the case's key without its defaults. It does not depend on the run's other cases.
std::string make_short_name(const Case &config);

// Returns "column=value" for the inputs, the join type and those of `varying_options` that differ
// from their default. If few options vary, all of them are listed.
Strings list_workload_settings(const Case &config, const OptionList &varying_options);

// Returns the strategy, and "column=value" for those of `varying_options` that tune it.
Strings list_method_settings(const Case &config, const OptionList &varying_options);
