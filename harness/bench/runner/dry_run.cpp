// The cost model and the output of --dry-run.
#include "harness/bench/runner/runner.h"

#include "harness/bench/options/names.h"
#include "harness/bench/runner/dataset.h"
#include "harness/bench/runner/estimate.h"
#include "harness/bench/runner/sampling.h"
#include "harness/bench/runner/star_query.h"

#include <cmath>

namespace {

// Roughly the time that estimate_seconds() spends on a case that is then skipped.
constexpr double seconds_per_skipped_case = 0.5;

struct JoinCost {
    double seconds = 0, bytes = 0;
    std::string skip_reason{}; // empty if the case would run
    bool is_reported = true;
};

struct DatasetCost {
    JoinInputs row_counts;
    double seconds, peak_bytes, retained_bytes;
};

// Returns the case that calibrates the estimate: the same method on small, uniform tables of the
// same kind. Files and small tables keep their size. A result that may be huge is only counted.
Case make_calibration_case(Case config) {
    tenon_workload workload = tenon_get_default_workload();
    workload.shape = config.shape;
    workload.keys = config.keys;
    workload.payload = config.payload;
    workload.dimension_count = config.dimension_count;
    workload.dimension_sizes = config.dimension_sizes;
    workload.selectivities = config.selectivities;
    // A non-equi join may take quadratic time, and a wide row costs as much as several narrow ones.
    const bool is_equi = config.shape == TENON_WORKLOAD_EQUI || config.is_star() ||
                         tenon_is_h2o_workload(config.shape);
    const uint64_t row_weight = 1 + config.payload / 32;
    workload.left_rows = (is_equi ? 2'000'000 : 50'000) / row_weight;
    workload.right_rows = (is_equi ? 500'000 : 2'500) / row_weight;
    if (!config.reads_files() && config.left_rows + config.right_rows <= workload.left_rows / 8) {
        workload.left_rows = config.left_rows;
        workload.right_rows = config.right_rows;
    }
    static_cast<tenon_workload &>(config) = workload;
    if (config.reads_files() || config.shape == TENON_WORKLOAD_INEQUALITY)
        config.output = Output::count;
    config.memory = Memory::warm;
    return config;
}

double estimate_star_result_share(const Case &config) {
    double share = 1;
    for (size_t i = 0; i < config.dimension_count; i++) share *= estimate_returned_share(config, i);
    return share;
}

double estimate_matches_per_row(const Case &config, double right_row_count) {
    if (config.is_star()) return estimate_star_result_share(config);
    if (!config.has_condition()) return right_row_count;
    if (config.shape == TENON_WORKLOAD_INEQUALITY && !config.is_semi_or_anti())
        return right_row_count / 2;
    return double(config.duplicates);
}

// Typically three joins warm a case up, and adaptive sampling gives it a fifth of the budget.
double estimate_case_seconds(const Case &config, double join_seconds) {
    const double sampling_seconds = std::clamp(
        config.budget_seconds / 5, min_round_count * join_seconds, max_round_count * join_seconds);
    return 3 * join_seconds +
           (config.repetition_count ? config.repetition_count * join_seconds : sampling_seconds);
}

// Extrapolates from one calibration join for each method.
class CostModel {
public:
    DatasetCost estimate_dataset(const Case &config) {
        const Case calibration = make_calibration_case(config);
        const Dataset &dataset = datasets_.load_dataset(calibration);
        const DatasetStatistics statistics = dataset.get_statistics(calibration);
        if (config.reads_files()) {
            const double bytes = statistics.count_input_rows() * sizeof(uint64_t);
            return {make_keyless_inputs(statistics.left_row_count, statistics.right_row_count),
                    dataset.get_load_seconds(), bytes, bytes};
        }
        const tenon_workload workload = load_workload(config);
        const auto [peak_bytes, retained_bytes] = tenon_dataset_estimate_memory(&workload);
        const double scale = double(config.left_rows + config.right_rows) /
                             std::max(1.0, statistics.count_input_rows());
        return {make_keyless_inputs(config.left_rows, config.right_rows),
                dataset.get_load_seconds() * scale, double(peak_bytes), double(retained_bytes)};
    }

    JoinCost estimate_join(const Case &config, const DatasetCost &dataset) {
        const Case calibration = make_calibration_case(config);
        const std::string key = make_case_key(calibration, Category::method);
        if (!unit_costs_.contains(key)) unit_costs_[key] = measure_unit_cost(calibration);
        JoinCost cost = unit_costs_[key];

        cost.seconds *= estimate_work(config, dataset.row_counts);
        const auto left_rows = double(dataset.row_counts.left.rows);
        const auto right_rows = double(dataset.row_counts.right.rows);
        const double result_rows = left_rows * estimate_matches_per_row(config, right_rows);
        cost.bytes = std::max(dataset.peak_bytes, dataset.retained_bytes +
                                                      cost.bytes * (left_rows + right_rows) +
                                                      estimate_result_bytes(config, result_rows));
        if (!cost.skip_reason.empty()) return cost;
        if (config.output != Output::count && result_rows > left_rows)
            cost.seconds += (result_rows - left_rows) * measure_seconds_per_result_row(config);
        if (cost.bytes > double(tenon_available_memory()))
            cost.skip_reason = "may not fit in memory";
        if (cost.seconds > config.max_seconds) cost.skip_reason = "above --max-seconds";
        return cost;
    }

private:
    // Returns the seconds per unit of estimate_work(), and the working bytes per input row.
    JoinCost measure_unit_cost(const Case &config) {
        try {
            const auto implementation = make_implementation(config);
            JoinInputs inputs =
                take_prefix(datasets_.load_dataset(config).get_inputs(config), 2'000'000);
            const double row_count = std::max(1.0, double(inputs.left.rows + inputs.right.rows));
            if (estimate_work(config, inputs) > row_count || !config.has_condition())
                inputs = take_prefix(inputs, config.has_condition() ? 16'000 : 100);
            const Sample best = run_best_of_two(*implementation, inputs);
            const double work = std::max(1.0, estimate_work(config, inputs));
            return {.seconds = config.has_condition() ? best.seconds / work : 0,
                    .bytes = double(best.report.peak_working_bytes) / row_count};
        } catch (const JoinFailure &failure) {
            return {.skip_reason = failure.what(), .is_reported = should_report(config, failure)};
        }
    }

    DatasetCache datasets_;
    std::map<std::string, JoinCost> unit_costs_;
};

} // namespace

void print_dry_run(std::span<const ComparisonGroup> groups) {
    std::vector<Case> cases;
    for (const ComparisonGroup &group : groups) cases.append_range(group);
    const auto format_label = make_case_labeler(cases);

    CostModel model;
    DatasetCost dataset{};
    std::string dataset_key;
    size_t case_count = 0, skipped_count = 0;
    double total_seconds = 0, max_bytes = 0;
    printf("%10s %10s  case\n", "memory", "time");
    for (const Case &config : cases) {
        if (const std::string key = make_case_key(config, Category::generator);
            key != dataset_key) {
            dataset_key = key;
            dataset = model.estimate_dataset(config);
            if (dataset.peak_bytes <= double(tenon_available_memory()))
                total_seconds += dataset.seconds;
        }
        const JoinCost cost = model.estimate_join(config, dataset);
        if (!cost.is_reported) continue;
        const bool is_skipped = !cost.skip_reason.empty();
        const double seconds = estimate_case_seconds(config, cost.seconds);
        puts(format_string("{:>10} {:>10}  {}{}", format_bytes(cost.bytes),
                           is_skipped ? "skip" : format_duration(seconds), format_label(config),
                           is_skipped ? " (" + cost.skip_reason + ")" : "")
                 .c_str());
        case_count++;
        skipped_count += is_skipped;
        total_seconds += is_skipped ? seconds_per_skipped_case : seconds;
        if (!is_skipped) max_bytes = std::max(max_bytes, cost.bytes);
    }
    const long rounded_seconds = std::lround(std::ceil(total_seconds));
    printf("\n%zu cases, %zu likely to be skipped; about %ld min %ld s and %s of memory (%s "
           "available)\n",
           case_count, skipped_count, rounded_seconds / 60, rounded_seconds % 60,
           format_bytes(max_bytes).c_str(), format_bytes(double(tenon_available_memory())).c_str());
}
