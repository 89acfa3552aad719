// How soon a side repeats its keys. Skewed or sorted keys keep part of a large table in the cache.
#pragma once

#include "datasets/dataset.h"

#include <array>
#include <span>
#include <vector>

// The slope of the footprint curve: distinct keys as a function of rows read. Where the footprint
// fills an LRU cache, its slope is that cache's miss ratio.
struct KeyReuse {
    struct Interval {
        double distinct_count; // before the interval
        double new_key_share;  // of its rows
    };
    std::vector<Interval> intervals; // each has as many rows as all earlier ones together

    // Returns the share of rows whose key is not among the last `distinct_count` distinct keys.
    // It errs on the low side, and is 0 for a side that has no more keys than that.
    double get_new_key_share(double distinct_count) const;
};

// What the roofline needs to know about a dataset.
struct DatasetLocality {
    double input_bytes = 0;
    std::array<KeyReuse, 2> key_reuse; // left, right
};

KeyReuse measure_key_reuse(const tenon_keys &keys);
// `tables` are all of the dataset's tables. A star has the key reuse of its largest dimension.
DatasetLocality measure_locality(const tenon_dataset &dataset,
                                 std::span<const tenon_frame *const> tables);
