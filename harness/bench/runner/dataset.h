// A case's input tables, generated or read from files, and the verification of join results.
#pragma once

#include "harness/bench/runner/implementation.h"

#include <map>

class Dataset {
public:
    // Throws JoinFailure if generating it would not fit in memory, and std::runtime_error if a file
    // cannot be read.
    explicit Dataset(const Case &config);
    ~Dataset() { tenon_dataset_free(&data_); }
    Dataset(const Dataset &) = delete;
    Dataset &operator=(const Dataset &) = delete;

    // Throws JoinFailure if the workload lacks the case's output or join type.
    JoinInputs get_inputs(const Case &config) const;
    DatasetStatistics get_statistics(const Case &config) const;
    double get_load_seconds() const { return load_seconds_; }

    // Compares a result with the oracle's, and describes any mismatch. If the oracle covers only a
    // row sample, the whole result must also equal the first one of its join type.
    std::optional<std::string> find_mismatch(const Case &config, const Sample &actual);

private:
    struct ExpectedResult {
        uint64_t row_count;
        std::optional<uint32_t> checksum;
        std::string strategy; // that produced it; empty for the oracle
    };

    std::optional<tenon_digest> get_oracle_digest(const Case &config) const;
    ExpectedResult get_expected_result(const Case &config, const Sample &actual);

    tenon_dataset data_{};
    uint64_t right_row_count_ = 0; // of a star, over all dimensions
    DatasetLocality locality_;
    double load_seconds_ = 0;
    std::map<tenon_join_type, ExpectedResult> first_results_;
};

// Holds the most recently used dataset.
class DatasetCache {
public:
    Dataset &load_dataset(const Case &config);

private:
    std::optional<Dataset> dataset_;
    std::string key_;
};

// Throws JoinFailure, naming `purpose`, unless `bytes` of memory are available.
void check_available_memory(double bytes, const std::string &purpose);
