// Publishes measurements in Google Benchmark's formats, for its tools such as compare.py.
#pragma once

#include "harness/bench/runner/measurement.h"

// What the --benchmark_* flags request, which Google Benchmark has no getters for.
struct GoogleBenchmarkOutput {
    bool prints = false, writes_file = false; // --benchmark_format and --benchmark_out
    bool prints_json = false, writes_json = true;
};

// Reports each case as a benchmark, and each of its samples as a repetition.
void publish_measurements(std::span<const Measurement> measurements, GoogleBenchmarkOutput output,
                          const std::string &machine_label);
