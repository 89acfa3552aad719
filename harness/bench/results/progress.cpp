// Formats the progress lines and the estimate of the remaining time.
#include "harness/bench/results/terminal.h"

#include <cmath>
#include <unistd.h>

ProgressPrinter::ProgressPrinter(std::span<const Case> cases)
    : format_label_(make_case_labeler(cases)), is_terminal_(isatty(STDERR_FILENO)) {}

void ProgressPrinter::print_status(double fraction_done) {
    fraction_done_ = fraction_done;
    if (!is_terminal_) return;
    erase_status();
    fprintf(stderr, "%s measuring", format_progress().c_str());
}

void ProgressPrinter::print_result(const Measurement &measurement) const {
    std::string result = measurement.status == Status::ok
                             ? format_duration(measurement.get_median_seconds())
                             : get_status_name(measurement.status);
    if (!measurement.reason.empty()) result += " (" + measurement.reason + ")";
    erase_status();
    fprintf(stderr, "%s %s: %s\n", format_progress().c_str(),
            format_label_(measurement.config).c_str(), result.c_str());
}

void ProgressPrinter::erase_status() const {
    if (is_terminal_) fputs("\r\033[K", stderr);
}

std::string ProgressPrinter::format_progress() const {
    if (fraction_done_ == 0) return "[  0%, -:-- left]";
    const long seconds = std::lround(stopwatch_.get_seconds() * (1 / fraction_done_ - 1));
    return format_string("[{:3.0f}%, {}:{:02} left]", 100 * fraction_done_, seconds / 60,
                         seconds % 60);
}
