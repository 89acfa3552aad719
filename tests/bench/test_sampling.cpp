// The stopping rules, on synthetic times, and the load figures, on a synthetic /proc/stat.
#include "harness/bench/machine/conditions.h"
#include "harness/bench/runner/sampling.h"

#include <cmath>
#include <csetjmp>
#include <cstdarg>
#include <sstream>

extern "C" {
#include <cmocka.h>
}

namespace {

struct SyntheticCase {
    double seconds, relative_noise;
};

// Returns the samples of each case once select_cases() selects none.
std::vector<Times> simulate_group(const std::vector<SyntheticCase> &cases, double budget_seconds) {
    std::vector<Times> times(cases.size());
    double elapsed_seconds = 0;
    for (size_t round = 0;; round++) {
        const auto indices = select_cases(times, round, elapsed_seconds, budget_seconds);
        if (indices.empty()) return times;
        for (const size_t i : indices) {
            const double noise = cases[i].relative_noise * std::sin(double(round * (2 * i + 5)));
            elapsed_seconds += times[i].emplace_back(cases[i].seconds * (1 + noise));
        }
    }
}

void test_warm_up_ends_when_joins_stop_getting_faster(void **) {
    assert_false(is_steady(Times{5}));
    assert_false(is_steady(Times{5, 4, 3}));
    assert_true(is_steady(Times{5, 4, 3, 2.95}));
    assert_true(is_steady(Times{10, 9, 8, 7, 6, 5, 4, 3, 2, 1}));
}

void test_steady_cases_stop_long_before_the_budget(void **) {
    for (const Times &times : simulate_group({{0.01, 0.005}, {0.01, 0.005}, {0.03, 0.005}}, 100))
        assert_int_equal(times.size(), 8);
}

void test_close_race_gets_the_budget(void **) {
    const auto times = simulate_group({{0.1, 0.2}, {0.105, 0.2}, {1, 0.1}}, 10);
    assert_int_equal(times[2].size(), 3);
    assert_int_equal(times[0].size(), times[1].size());
    assert_in_range(times[0].size(), 30, 36);
}

void test_close_race_may_exceed_the_budget_for_six_rounds(void **) {
    const auto times = simulate_group({{1, 0.2}, {1.05, 0.2}, {3, 0.01}}, 12);
    assert_int_equal(times[1].size(), 6);
    assert_int_equal(times[2].size(), 3);
}

void test_sampling_has_minimum_and_maximum_round_count(void **) {
    assert_int_equal(simulate_group({{1, 0.3}}, 0)[0].size(), 3);
    assert_int_equal(simulate_group({{1, 0.3}}, 1e6)[0].size(), 100);
}

void test_load_excludes_own_cpu_time(void **) {
    std::istringstream first("cpu  100 0 0 100 0 0 0 0 0 0\ncpu0 1\ncpu1 1\nintr 5\n");
    std::istringstream second("cpu  700 0 200 1000 100 0 0 200 0 0\ncpu0 1\ncpu1 1\nintr 9\n");
    const CpuTimes start = parse_cpu_times(first);
    CpuTimes end = parse_cpu_times(second);
    end.own_seconds = 3; // of 8 busy seconds, in 10 seconds on 2 CPUs
    const Load load = compute_load(start, end).value_or(Load{});
    assert_float_equal(load.background_load, 0.5, 1e-6);
    assert_float_equal(load.steal_share, 0.2, 1e-6);
    assert_false(compute_load(start, start).has_value());
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(test_warm_up_ends_when_joins_stop_getting_faster),
        cmocka_unit_test(test_steady_cases_stop_long_before_the_budget),
        cmocka_unit_test(test_close_race_gets_the_budget),
        cmocka_unit_test(test_close_race_may_exceed_the_budget_for_six_rounds),
        cmocka_unit_test(test_sampling_has_minimum_and_maximum_round_count),
        cmocka_unit_test(test_load_excludes_own_cpu_time)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
