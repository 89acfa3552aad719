#include "harness/bench/runner/report_sum.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace {

double get_total_seconds(const tenon_report &report) {
    return std::ranges::fold_left(report.phase_seconds, 0.0, std::plus());
}

double compute_weighted_mean(double a, double a_weight, double b, double b_weight) {
    return a_weight + b_weight > 0 ? (a * a_weight + b * b_weight) / (a_weight + b_weight) : 0;
}

// The largest working sets keep their groups, because they dominate the time. The others share the
// last group at the smallest size, so that the roofline remains a lower bound.
tenon_traffic add_traffic(const tenon_traffic &a, const tenon_traffic &b) {
    std::vector<tenon_accesses> groups(std::from_range, a.random_accesses);
    groups.append_range(b.random_accesses);
    std::erase_if(groups, [](const tenon_accesses &group) { return group.count == 0; });
    std::ranges::sort(groups, std::greater(), &tenon_accesses::working_set_bytes);
    tenon_traffic sum{a.read_bytes + b.read_bytes, a.written_bytes + b.written_bytes, {}};
    for (size_t i = 0; i < groups.size(); i++) {
        tenon_accesses &group = sum.random_accesses[std::min<size_t>(i, TENON_ACCESS_GROUPS - 1)];
        group = {group.count + groups[i].count, groups[i].working_set_bytes,
                 group.is_shared || groups[i].is_shared};
    }
    return sum;
}

} // namespace

void ReportSum::add_join(const tenon_report &join) {
    const tenon_report earlier = sum_;
    const double seconds = get_total_seconds(join);
    if (seconds >= max_join_seconds_) sum_ = join;
    max_join_seconds_ = std::max(max_join_seconds_, seconds);

    for (int phase = 0; phase < TENON_PHASE_COUNT; phase++) {
        sum_.phase_seconds[phase] = earlier.phase_seconds[phase] + join.phase_seconds[phase];
        sum_.phase_traffic[phase] =
            add_traffic(earlier.phase_traffic[phase], join.phase_traffic[phase]);
        sum_.phase_imbalance[phase] =
            compute_weighted_mean(earlier.phase_imbalance[phase], earlier.phase_seconds[phase],
                                  join.phase_imbalance[phase], join.phase_seconds[phase]);
    }
    sum_.serial_share = compute_weighted_mean(earlier.serial_share, get_total_seconds(earlier),
                                              join.serial_share, seconds);
    sum_.examined_pairs = earlier.examined_pairs + join.examined_pairs;
    sum_.result_rows = join.result_rows;
    sum_.output_bytes = join.output_bytes;
    sum_.peak_bytes = std::max(earlier.peak_bytes, earlier.output_bytes + join.peak_bytes);
    // The results of all earlier joins have now turned out to be working memory.
    sum_.peak_working_bytes =
        std::max(earlier.peak_bytes, earlier.output_bytes + join.peak_working_bytes);
}
