// Combines the reports of a chain of joins, each of which reads the stored result of the last.
#pragma once

#include <tenon/tenon.h>

class ReportSum {
public:
    void add_join(const tenon_report &join);

    // Times and traffic are sums. Peaks include the intermediate result that a join reads. The
    // choices, such as the strategy, are those of the slowest join.
    const tenon_report &get_report() const { return sum_; }

private:
    tenon_report sum_{};
    double max_join_seconds_ = 0;
};
