// The joins of a star workload: one call of tenon_join_many(), or one tenon_join() per dimension.
#pragma once

#include "harness/bench/options/case.h"
#include "harness/bench/support/strings.h"

#include <memory>
#include <span>

using Table = std::unique_ptr<tenon_table, decltype(&tenon_table_free)>;

// Returns the share of its input rows that the join with dimension `index` returns.
double estimate_returned_share(const Case &config, size_t index);

// The constructor prepares the queries, so that only the library's work is timed.
class StarQuery {
public:
    // Borrows the dataset's strings and `dimensions`, which are its imported dimension tables.
    StarQuery(const Case &config, const tenon_dataset &dataset, std::span<const Table> dimensions);

    // Sets `report` to the sum over all library calls.
    tenon_status run_joins(tenon_context *context, const tenon_table *fact, tenon_result &result,
                           tenon_report &report) const;

private:
    struct Step {
        const tenon_table *table;
        const char *on;
        std::vector<const char *> select;
    };

    tenon_status run_pipelined(tenon_context *context, const tenon_table *fact,
                               tenon_result &result, tenon_report &report) const;
    tenon_status run_stepwise(tenon_context *context, const tenon_table *fact, tenon_result &result,
                              tenon_report &report) const;

    tenon_join_options options_;
    Execution execution_;
    std::vector<Step> steps_; // in the order in which they are passed to the library
};
