// The table of the options that define a case. It drives parsing, help, benchmark names, grouping
// and the option columns of the result file.
#pragma once

#include "harness/bench/options/case.h"
#include "harness/bench/support/strings.h"

#include <functional>
#include <span>

// Converts one member of a Case from and to strings.
struct Codec {
    std::string valid_values; // for the help and for error messages
    std::function<bool(Case &, const std::string &)> parse;
    std::function<std::string(const Case &)> format;
    std::function<std::string(const Case &)> format_short = format; // "1.5M" for 1500000
    bool accepts_list = true;
    bool is_flag = false; // takes no value
    // Returns the values that a list item such as "all" stands for; none if it is a plain value.
    std::function<Strings(const std::string &)> expand_shorthand = nullptr;
};

// What an option controls, from the outermost loop of a run to the innermost.
enum class Category {
    files,       // the tables to read
    generator,   // the tables to generate
    job,         // the join to compute
    method,      // how to compute it: cases that differ only here are compared with each other
    measurement, // how to time it
};

struct Option {
    std::string name;
    std::string column; // empty if the result file does not record the option
    Category category;
    std::string help;
    Codec codec;
    tenon_option_scope scope = TENON_SCOPE_TABLES; // the generated workloads that have the option

    bool applies_to(const Case &config) const;
};

using OptionList = std::vector<const Option *>;

// Returns all options, ordered by category.
const std::vector<Option> &get_options();

// Returns nullptr if there is no such option.
const Option *find_option(const std::string &name);

// Returns the name of the case's strategy or plugin.
std::string get_strategy_name(const Case &config);

// Returns all names of a library enumeration, indexed by value.
Strings list_enum_names(tenon_vocabulary enumeration);

// Returns "column:value/..." for the categories up to `last`. It identifies the case in those.
std::string make_case_key(const Case &config, Category last);

// Returns the options of the categories `first` to `last` whose values differ among `cases`.
OptionList find_varying_options(std::span<const Case> cases, Category first, Category last);
