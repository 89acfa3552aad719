// Terminal output: progress on the standard error, and the table at the end of a run.
#pragma once

#include "harness/bench/options/names.h"
#include "harness/bench/runner/measurement.h"
#include "harness/bench/support/stopwatch.h"

// Prints a line for each finished case and, on a terminal, a status line below them.
class ProgressPrinter {
public:
    explicit ProgressPrinter(std::span<const Case> cases);
    ~ProgressPrinter() { erase_status(); }

    void print_status(double fraction_done);
    void print_result(const Measurement &measurement) const;
    void erase_status() const;

private:
    std::string format_progress() const;

    std::function<std::string(const Case &)> format_label_;
    bool is_terminal_;
    Stopwatch stopwatch_;
    double fraction_done_ = 0;
};

// The measurements of each comparison group must be adjacent.
void print_summary(FILE *stream, std::span<const Measurement> measurements);
