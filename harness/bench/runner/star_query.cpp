#include "harness/bench/runner/star_query.h"

#include "harness/bench/runner/report_sum.h"

#include <algorithm>
#include <ranges>

namespace {

using Indices = std::span<const size_t>;

// Stepwise execution gets the order that a user who knows the data would write: the join that
// returns the fewest rows first, and among equal ones the smallest table.
std::vector<size_t> choose_join_order(const Case &config, const tenon_dataset &dataset) {
    std::vector order(std::from_range, std::views::iota(0UZ, dataset.dimension_count));
    if (config.execution == Execution::pipelined) return order;
    std::ranges::stable_sort(order, {}, [&](size_t index) {
        return std::pair(estimate_returned_share(config, index),
                         dataset.dimensions[index].table->rows);
    });
    return order;
}

// Returns the foreign keys of the `remaining` dimensions, then the result's columns so far.
std::vector<const char *> list_live_columns(const Case &config, const tenon_dataset &dataset,
                                            Indices remaining) {
    std::vector<const char *> names;
    const auto append_names = [&](const tenon_frame &table, size_t first, size_t end) {
        for (size_t i = first; i < end; i++) names.push_back(table.columns[i].name);
    };
    const tenon_frame &fact = *dataset.left_table;
    const size_t key_count = dataset.key_column_count;
    for (const size_t index : remaining)
        append_names(fact, index * key_count, (index + 1) * key_count);
    if (config.output != Output::rows) return names;
    append_names(fact, tenon_get_first_fact_payload(&dataset), fact.column_count);
    for (size_t index = 0; !config.is_semi_or_anti() && index < dataset.dimension_count; index++)
        if (const tenon_frame &table = *dataset.dimensions[index].table;
            !std::ranges::contains(remaining, index))
            append_names(table, tenon_get_first_dimension_payload(&dataset), table.column_count);
    return names;
}

} // namespace

double estimate_returned_share(const Case &config, size_t index) {
    if (config.type == TENON_JOIN_LEFT) return 1;
    const double selectivity = tenon_get_selectivities(&config).values[index];
    return config.type == TENON_JOIN_LEFT_ANTI ? 1 - selectivity : selectivity;
}

StarQuery::StarQuery(const Case &config, const tenon_dataset &dataset,
                     std::span<const Table> dimensions)
    : options_(static_cast<const tenon_join_options &>(config)), execution_(config.execution) {
    const std::vector<size_t> order = choose_join_order(config, dataset);
    for (const size_t index : order)
        steps_.push_back(
            {dimensions[index].get(), dataset.dimensions[index].on,
             list_live_columns(config, dataset, Indices(order).subspan(steps_.size() + 1))});
}

tenon_status StarQuery::run_joins(tenon_context *context, const tenon_table *fact,
                                  tenon_result &result, tenon_report &report) const {
    return execution_ == Execution::pipelined ? run_pipelined(context, fact, result, report)
                                              : run_stepwise(context, fact, result, report);
}

tenon_status StarQuery::run_pipelined(tenon_context *context, const tenon_table *fact,
                                      tenon_result &result, tenon_report &report) const {
    static_assert(TENON_MAX_DIMENSIONS <= TENON_MAX_JOIN_STEPS);
    tenon_join_step steps[TENON_MAX_DIMENSIONS];
    std::ranges::transform(steps_, steps, [&](const Step &step) {
        return tenon_join_step{step.table, &step.on, 1, options_.type};
    });
    const std::vector<const char *> &select = steps_.back().select;
    const tenon_many_query query{steps, steps_.size(), select.data(), select.size(), options_};
    const tenon_status status = tenon_join_many(context, fact, &query, &result);
    report = *tenon_context_report(context);
    return status;
}

tenon_status StarQuery::run_stepwise(tenon_context *context, const tenon_table *fact,
                                     tenon_result &result, tenon_report &report) const {
    ReportSum reports;
    Table intermediate(nullptr, tenon_table_free);
    for (const Step &step : steps_) {
        const bool is_last = &step == &steps_.back();
        tenon_query query{};
        query.on = &step.on;
        query.on_count = 1;
        query.select = step.select.data();
        query.select_count = step.select.size();
        query.options = options_;
        tenon_result step_result{};
        tenon_status status = tenon_join(context, intermediate ? intermediate.get() : fact,
                                         step.table, &query, is_last ? &result : &step_result);
        if (status != TENON_OK) return status;
        reports.add_join(*tenon_context_report(context));
        if (is_last) break;
        status = tenon_table_from_stream(context, &step_result.stream, std::out_ptr(intermediate));
        if (status != TENON_OK) return status;
    }
    report = reports.get_report();
    return TENON_OK;
}
