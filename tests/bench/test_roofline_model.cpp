// The roofline model on a synthetic machine, and the key reuse that it derives from a column.
#include "harness/bench/roofline/model.h"

#include <cmath>
#include <csetjmp>
#include <cstdarg>

extern "C" {
#include <cmocka.h>
}

namespace {

constexpr size_t cache_bytes = 1 << 20, gib = 1 << 30;

LevelProfile make_level(const char *name, size_t bytes, size_t shared_bytes, double rate) {
    const Spread spread{rate / 2, rate / 4, rate};
    return {name, bytes, shared_bytes, spread, spread, spread, spread, spread};
}

// Private caches scale with the 8 threads, and memory saturates at 3.
MachineProfile make_machine() {
    return {{1,
             {make_level("L1", cache_bytes, cache_bytes, 1e11),
              make_level("memory", SIZE_MAX, SIZE_MAX, 1e9)}},
            {8,
             {make_level("L1", 8 * cache_bytes, cache_bytes, 8e11),
              make_level("memory", SIZE_MAX, SIZE_MAX, 3e9)}},
            8};
}

void assert_near(double actual, double expected, double tolerance = 1e-6) {
    if (!(std::abs(actual - expected) <= tolerance * expected))
        fail_msg("%g differs from %g", actual, expected);
}

KeyReuse measure_keys(auto get_key) {
    std::vector<uint64_t> keys(1 << 19);
    for (size_t row = 0; row < keys.size(); row++) keys[row] = get_key(row);
    return measure_key_reuse({keys.data(), nullptr, keys.size(), 64});
}

double compute_lookup_seconds(tenon_accesses accesses, const AccessPattern &pattern = {}) {
    return compute_random_access_seconds(compute_roofs(make_machine(), 8), {0, 0, {accesses}},
                                         pattern);
}

void test_rates_grow_with_threads_until_they_saturate(void **) {
    for (const auto &[thread_count, expected] :
         {std::pair{1U, 1e9}, {2U, 2e9}, {5U, 3e9}, {8U, 3e9}, {64U, 6e9}})
        assert_near(compute_roofs(make_machine(), thread_count).back().read_bandwidth, expected);
    assert_near(compute_roofs(make_machine(), 4).front().total_bytes, 4 * cache_bytes);
}

void test_only_uncached_bytes_reach_memory(void **) {
    const std::vector<Roof> roofs = compute_roofs(make_machine(), 1);
    assert_near(compute_streaming_seconds(roofs, {cache_bytes, 0, {}}, gib), cache_bytes / 1e11);
    assert_near(compute_streaming_seconds(roofs, {gib, gib, {}}, 2.0 * gib),
                2.0 * (gib - cache_bytes) / 1e9);
    // Repeated scans of a small footprint.
    assert_near(compute_streaming_seconds(roofs, {gib, 0, {}}, cache_bytes), gib / 1e11);
}

void test_random_accesses_miss_in_proportion_to_the_working_set(void **) {
    assert_near(compute_lookup_seconds({1000, cache_bytes, true}), 1000 / 8e11);
    assert_near(compute_lookup_seconds({1000, 4 * cache_bytes, true}), 750 / 3e9);
    assert_near(compute_lookup_seconds({1000, 2 * cache_bytes, false}), 500 / 3e9);
}

void test_hot_keys_stay_cached(void **) {
    const KeyReuse distinct = measure_keys([](size_t row) { return row; });
    const KeyReuse skewed = measure_keys([](size_t row) { return row % 10 ? row % 100 : row; });
    const KeyReuse sorted = measure_keys([](size_t row) { return row / 8; });
    const KeyReuse few = measure_keys([](size_t row) { return row % 1000; });
    const tenon_accesses lookups{3000, gib, true};
    assert_near(compute_lookup_seconds(lookups, {{&distinct}, 0}), 1e-6, 0.05);
    assert_near(compute_lookup_seconds(lookups, {{&skewed}, 0}), 1e-7, 0.05);
    assert_near(compute_lookup_seconds(lookups, {{&distinct, &sorted}, 0}), 1e-6 / 8, 0.05);
    assert_near(compute_lookup_seconds(lookups, {{&few}, 0}), 3000 / 8e11);
}

void test_a_late_run_limits_the_new_key_share(void **) {
    const KeyReuse reuse = measure_keys([](size_t row) { return std::min<size_t>(row, 1 << 15); });
    assert_near(reuse.get_new_key_share(100), 1.0 / 16, 0.01);
    assert_near(measure_key_reuse({nullptr, nullptr, 0, 64}).get_new_key_share(1), 0);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(test_rates_grow_with_threads_until_they_saturate),
        cmocka_unit_test(test_only_uncached_bytes_reach_memory),
        cmocka_unit_test(test_random_accesses_miss_in_proportion_to_the_working_set),
        cmocka_unit_test(test_hot_keys_stay_cached),
        cmocka_unit_test(test_a_late_run_limits_the_new_key_share),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
