// A benchmark case: one value for every option.
#pragma once

#include "datasets/dataset.h"
#include "harness/bench/machine/placement.h"
#include "harness/bench/plugin/tenon_plugin.h"

#include <set>
#include <string>
#include <tenon/tenon.h>

enum class Output { pairs, count, callback, rows }; // the first three are tenon_plugin_output
enum class Memory { warm, cold };
enum class Execution { pipelined, stepwise }; // of the joins of a star workload

// The base classes are the option structs of the generator and of the kernels.
struct Case : tenon_workload, tenon_join_options {
    Case() : tenon_workload(tenon_get_default_workload()), tenon_join_options() {}

    std::string left_file, right_file, on, right_on;
    tenon_file_options file_options{};
    Output output = Output::pairs;
    Memory memory = Memory::warm;
    size_t memory_limit = 0; // in bytes; 0 for the available memory
    Execution execution = Execution::pipelined;
    unsigned thread_count = 0;
    Pin pin = Pin::compact;
    Numa numa = Numa::local;
    const tenon_plugin *plugin = nullptr; // if set, it runs instead of Tenon's kernels
    std::string plugin_path;
    std::set<std::string> suites;
    unsigned repetition_count = 0; // 0 samples adaptively
    double budget_seconds = 5, max_seconds = 10;
    bool is_strategy_explicit = false; // if false, an inapplicable strategy gets no result row

    bool reads_files() const { return !left_file.empty(); }
    bool is_star() const { return shape == TENON_WORKLOAD_STAR; }
    bool has_condition() const { return type != TENON_JOIN_CROSS; }
    bool is_semi_or_anti() const {
        return type == TENON_JOIN_LEFT_SEMI || type == TENON_JOIN_LEFT_ANTI;
    }
    bool has_payload() const {
        return output == Output::rows && !reads_files() && !tenon_is_h2o_workload(shape);
    }
};
