// Runs comparison groups with their samples interleaved, or estimates the cost of doing so.
#pragma once

#include "harness/bench/options/expansion.h"
#include "harness/bench/runner/measurement.h"

// Receives the measurements of each finished group, and the fraction of the run that is done.
using RunListener = std::function<void(std::span<const Measurement>, double)>;

void run_groups(std::span<const ComparisonGroup> groups, const RunListener &listener);

// Prints each case with its estimated memory and time, then the totals. It times a few small joins
// for calibration, and reads the input files of the cases that have them.
void print_dry_run(std::span<const ComparisonGroup> groups);
