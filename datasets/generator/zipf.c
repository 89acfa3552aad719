/* Builds the envelope and the alias table of a Zipf sampler, and samples from them. */
#include "datasets/generator/zipf.h"

#include <math.h>

enum { STEPS = TENON_ZIPF_STEPS, STEP_GROWTH = 64 };

/* One random word picks a column with its remainder, and a height in it with its quotient. */
static const uint64_t column_height = UINT64_MAX / STEPS + 1;

/* The probability of `rank` over that of `first`. */
static double get_density_ratio(double exponent, uint32_t first, uint32_t rank) {
    return pow((first + 1.0) / (rank + 1.0), exponent);
}

/* Divides the ranks into steps, and computes their areas, scaled to a mean of 1. */
static void build_steps(tenon_zipf *zipf, uint32_t ranks, double *areas) {
    double total = 0;
    for (uint32_t step = 0, first = 0; first < ranks; step++) {
        uint32_t width = first < STEP_GROWTH ? 1 : first / STEP_GROWTH;
        if (width > ranks - first) width = ranks - first;
        zipf->steps[step] = (tenon_zipf_step){
            first, width, get_density_ratio(zipf->exponent, first, first + width - 1)};
        areas[step] = width * get_density_ratio(zipf->exponent, 0, first);
        total += areas[step];
        first += width;
    }
    for (int step = 0; step < STEPS; step++) areas[step] *= STEPS / total;
}

/* Vose's alias method: each small column is filled up from a large one. */
static void build_aliases(tenon_zipf *zipf, double *areas) {
    uint16_t small[STEPS];
    uint16_t large[STEPS];
    size_t small_count = 0;
    size_t large_count = 0;
    for (int step = 0; step < STEPS; step++) {
        zipf->aliases[step] = (uint16_t)step;
        *(areas[step] < 1 ? &small[small_count++] : &large[large_count++]) = (uint16_t)step;
    }
    while (small_count > 0 && large_count > 0) {
        const uint16_t column = small[--small_count];
        const uint16_t donor = large[large_count - 1];
        zipf->thresholds[column] = (uint64_t)(areas[column] * (double)column_height);
        zipf->aliases[column] = donor;
        areas[donor] -= 1 - areas[column];
        if (areas[donor] < 1) small[small_count++] = large[--large_count];
    }
}

void tenon_zipf_init(tenon_zipf *zipf, uint32_t ranks, double exponent) {
    double areas[STEPS] = {};
    *zipf = (tenon_zipf){.exponent = exponent};
    build_steps(zipf, ranks, areas);
    build_aliases(zipf, areas);
}

static inline uint32_t sample_rank(const tenon_zipf *zipf, tenon_random *random) {
    for (;;) {
        const uint64_t word = tenon_random_next(random);
        const size_t column = word % STEPS;
        const size_t choices[] = {zipf->aliases[column], column}; /* an index, not a branch */
        const tenon_zipf_step *step =
            &zipf->steps[choices[word / STEPS < zipf->thresholds[column]]];

        const uint32_t rank = step->first + tenon_random_below(random, step->width);
        const double height = tenon_random_fraction(random);
        if (height < step->min_ratio ||
            height < get_density_ratio(zipf->exponent, step->first, rank))
            return rank;
    }
}

void tenon_zipf_sample(const tenon_zipf *zipf, tenon_random random, uint32_t *ranks, size_t count) {
    for (size_t i = 0; i < count; i++) ranks[i] = sample_rank(zipf, &random);
}
