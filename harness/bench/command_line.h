// The command line of tenon-bench.
#pragma once

#include "harness/bench/results/google_benchmark.h"

#include <optional>

struct Command {
    std::vector<Case> cases; // without duplicates
    std::optional<std::string> csv_path, machine_label;
    bool prints_version = false, list_suites = false, dry_run = false, resume = false;
    bool list_cases = false; // --benchmark_list_tests
    GoogleBenchmarkOutput google_benchmark_output;
};

// Passes the --benchmark_* flags to Google Benchmark. Exits after --help; throws UsageError.
Command parse_command_line(int argc, char **argv);
