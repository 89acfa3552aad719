/* Statistical tests. The seeds are fixed, and the bounds are five standard deviations. */
#include "checks.h"

#include "datasets/generator/zipf.h"

#include <math.h>

enum { SAMPLE_COUNT = 1000000, DOMAIN_SIZE = 3000 };

static void assert_binomial(double observed, double trials, double probability) {
    const double deviation = sqrt(trials * probability * (1 - probability));
    if (fabs(observed - trials * probability) > 5 * deviation + 1e-6)
        fail_msg("saw %g, expected %g", observed, trials * probability);
}

static double compute_harmonic_number(uint32_t ranks, double exponent) {
    double sum = 0;
    for (uint32_t rank = 1; rank <= ranks; rank++) sum += pow(rank, -exponent);
    return sum;
}

/* Pearson's test, with rare ranks pooled. */
static void assert_zipf(const uint32_t *counts, double exponent) {
    const double scale = SAMPLE_COUNT / compute_harmonic_number(DOMAIN_SIZE, exponent);
    double chi_square = 0;
    double bins = 0;
    double observed = 0;
    double expected = 0;
    for (uint32_t rank = DOMAIN_SIZE; rank > 0; rank--) {
        observed += counts[rank - 1];
        expected += scale * pow(rank, -exponent);
        if (expected < 20) continue;
        chi_square += (observed - expected) * (observed - expected) / expected;
        bins++;
        observed = expected = 0;
    }
    if (fabs(chi_square - (bins - 1)) > 5 * sqrt(2 * bins))
        fail_msg("exponent %g: chi-square %g over %g bins", exponent, chi_square, bins);
}

static const uint32_t *sample_ranks(uint32_t ranks, double exponent) {
    static tenon_zipf zipf;
    static uint32_t samples[SAMPLE_COUNT];
    tenon_zipf_init(&zipf, ranks, exponent);
    tenon_zipf_sample(&zipf, (tenon_random){7}, samples, SAMPLE_COUNT);
    return samples;
}

TEST(test_ranks_follow_zipf) {
    const double exponents[] = {0, 1e-9, 0.5, 0.999999, 1, 1.5, 2, 4, 1e300};
    for (size_t i = 0; i < LENGTH(exponents); i++) {
        const uint32_t *samples = sample_ranks(DOMAIN_SIZE, exponents[i]);
        uint32_t counts[DOMAIN_SIZE] = {};
        for (size_t sample = 0; sample < SAMPLE_COUNT; sample++) counts[samples[sample]]++;
        assert_zipf(counts, exponents[i]);
    }
}

TEST(test_largest_domain_has_the_expected_tail) {
    const uint32_t *samples = sample_ranks(TENON_MAX_ROWS, 1);
    size_t head = 0;
    size_t upper_half = 0;
    for (size_t sample = 0; sample < SAMPLE_COUNT; sample++) {
        head += samples[sample] < 128;
        upper_half += samples[sample] >= TENON_MAX_ROWS / 2;
    }
    const double total = log(TENON_MAX_ROWS) + 0.5772156649; /* Euler's constant */
    assert_binomial((double)head, SAMPLE_COUNT, compute_harmonic_number(128, 1) / total);
    assert_binomial((double)upper_half, SAMPLE_COUNT, log(2) / total);
}

/* The envelope is so tight that an error in the rejection step shows only in a large sample. */
TEST(test_rejection_corrects_the_envelope) {
    enum { RANKS = 1000000, ROUNDS = 12 };
    static tenon_zipf zipf;
    static uint32_t samples[SAMPLE_COUNT];
    tenon_zipf_init(&zipf, RANKS, 1);
    double head = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        tenon_zipf_sample(&zipf, tenon_random_fork((tenon_random){7}, round), samples,
                          SAMPLE_COUNT);
        for (size_t sample = 0; sample < SAMPLE_COUNT; sample++) head += samples[sample] < 128;
    }
    assert_binomial(head, (double)ROUNDS * SAMPLE_COUNT,
                    compute_harmonic_number(128, 1) / compute_harmonic_number(RANKS, 1));
}

static tenon_workload make_dense_workload(void) {
    return (tenon_workload){
        .left_rows = SAMPLE_COUNT, .right_rows = DOMAIN_SIZE, .duplicates = 1, .hit_rate = 1};
}

/* Counts the rows of each dense key, and returns the commonest. */
static size_t count_keys(const tenon_keys *keys, uint32_t *counts) {
    size_t top_key = 0;
    memset(counts, 0, DOMAIN_SIZE * sizeof *counts);
    for (size_t row = 0; row < keys->rows; row++) {
        const size_t key = get_key(keys, row);
        if (++counts[key] > counts[top_key]) top_key = key;
    }
    return top_key;
}

TEST(test_unskewed_keys_are_uniform) {
    uint32_t counts[DOMAIN_SIZE];
    tenon_dataset dataset = generate_dataset(make_dense_workload());
    count_keys(&dataset.left, counts);
    assert_zipf(counts, 0);
    tenon_dataset_free(&dataset);
}

TEST(test_hot_keys_are_scattered_and_keep_their_share) {
    uint32_t counts[DOMAIN_SIZE];
    tenon_workload workload = make_dense_workload();
    workload.skew = 1;
    tenon_dataset dataset = generate_dataset(workload);
    assert_binomial(counts[count_keys(&dataset.left, counts)], SAMPLE_COUNT,
                    1 / compute_harmonic_number(DOMAIN_SIZE, 1));
    assert_int_equal(dataset.left_statistics.distinct_keys, DOMAIN_SIZE);
    double hot_count = 0;
    double low_hot_count = 0;
    for (size_t key = 0; key < DOMAIN_SIZE; key++) {
        hot_count += counts[key] > 500;
        low_hot_count += counts[key] > 500 && key < DOMAIN_SIZE / 2;
    }
    assert_binomial(low_hot_count, hot_count, 0.5);
    tenon_dataset_free(&dataset);
}

TEST(test_hot_overlap_controls_shared_hot_keys) {
    uint32_t counts[DOMAIN_SIZE];
    tenon_workload workload = make_dense_workload();
    workload.skew = workload.right_skew = 1.5;
    for (int overlap = TENON_HOT_INDEPENDENT; overlap <= TENON_HOT_SAME; overlap++) {
        workload.hot_overlap = overlap;
        tenon_dataset dataset = generate_dataset(workload);
        const size_t left_top = count_keys(&dataset.left, counts);
        assert_int_equal(left_top == count_keys(&dataset.right, counts), overlap == TENON_HOT_SAME);
        assert_binomial(dataset.right_statistics.top_key_share * DOMAIN_SIZE, DOMAIN_SIZE,
                        1 / compute_harmonic_number(DOMAIN_SIZE, 1.5));
        tenon_dataset_free(&dataset);
    }
}

TEST(test_null_and_hit_rates_match_the_workload) {
    tenon_workload workload = make_dense_workload();
    workload.skew = 1.5;
    workload.hit_rate = 0.25;
    workload.nulls = 0.2;
    workload.duplicates = 4;
    tenon_dataset dataset = generate_dataset(workload);
    const uint64_t hits = dataset.expected[TENON_JOIN_LEFT_SEMI].rows;
    assert_binomial((double)dataset.left_statistics.null_rows, SAMPLE_COUNT, 0.2);
    assert_binomial((double)hits, SAMPLE_COUNT, 0.8 * 0.25);
    assert_int_equal(dataset.right_statistics.null_rows, 600);
    assert_int_equal(dataset.right_statistics.distinct_keys, 600);
    assert_int_equal(dataset.expected[TENON_JOIN_INNER].rows, 4 * hits);
    tenon_dataset_free(&dataset);
}
