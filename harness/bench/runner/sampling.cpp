// The stopping rules of docs/statistics.md.
#include "harness/bench/runner/sampling.h"

#include "harness/common/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

constexpr double steady_ratio = 0.97;
// An interval from fewer samples is often narrow by chance.
constexpr size_t min_narrow_sample_count = 8;
// From this many rounds on, the trimmed mean ignores an outlier, so they may exceed the budget.
constexpr size_t robust_round_count = 6;

tenon_samples view_samples(const Times &times) {
    return {times.data(), times.size()};
}

double get_median(const Times &times) {
    return times.empty() ? INFINITY : tenon_estimate_median(view_samples(times)).value;
}

bool has_narrow_interval(const Times &times) {
    const tenon_estimate median = tenon_estimate_median(view_samples(times));
    return times.size() >= min_narrow_sample_count &&
           median.upper - median.lower <= TENON_MARGIN * median.value;
}

// The race is decided only once the interval lies wholly inside or outside the margin. Stopping at
// the first interval that excludes 1 would often find a winner among equal cases.
bool is_close_race(const Times &times, const Times &fastest) {
    const tenon_verdict verdict = tenon_compare_rounds(view_samples(fastest), view_samples(times));
    if (verdict.speedup.lower > 1 + TENON_MARGIN) return false;
    return verdict.outcome != TENON_OUTCOME_EQUIVALENT || times.size() < min_narrow_sample_count;
}

} // namespace

bool is_steady(std::span<const double> warm_up_seconds) {
    const size_t count = warm_up_seconds.size();
    return count >= max_warm_up_count ||
           (count >= 2 && warm_up_seconds.back() >=
                              steady_ratio * std::ranges::min(warm_up_seconds.first(count - 1)));
}

std::vector<size_t> select_cases(std::span<const Times> cases, size_t round_index,
                                 double elapsed_seconds, double budget_seconds) {
    std::vector<size_t> selected;
    for (size_t i = 0; i < cases.size(); i++)
        if (cases[i].size() == round_index) selected.push_back(i);
    if (round_index < min_round_count || selected.empty()) return selected;
    const double max_seconds = (round_index < robust_round_count ? 2 : 1) * budget_seconds;
    if (round_index >= max_round_count || elapsed_seconds >= max_seconds) return {};

    const Times &fastest = *std::ranges::min_element(cases, {}, get_median);
    // Narrowing its own interval gets a case an equal share of half of the budget.
    const auto needs_precision = [&](const Times &times) {
        const double seconds = std::reduce(times.begin(), times.end());
        return elapsed_seconds < budget_seconds && !has_narrow_interval(times) &&
               2 * seconds * double(cases.size()) < budget_seconds;
    };
    std::erase_if(selected, [&](size_t i) {
        return &cases[i] != &fastest && !needs_precision(cases[i]) &&
               !is_close_race(cases[i], fastest);
    });
    // The fastest case runs as long as any other, because each is compared with it.
    if (selected.size() == 1 && &cases[selected[0]] == &fastest && !needs_precision(fastest))
        return {};
    return selected;
}
