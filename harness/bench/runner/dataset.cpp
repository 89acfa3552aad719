#include "harness/bench/runner/dataset.h"

#include "harness/bench/options/expansion.h"
#include "harness/bench/support/stopwatch.h"

namespace {

void interleave_column(const tenon_column &column) {
    if (column.offsets) interleave_memory(column.offsets, column.rows * sizeof *column.offsets);
    interleave_memory(column.values, column.offsets ? size_t(column.offsets[column.rows])
                                                    : column.rows * column.width);
    if (column.dictionary) interleave_column(*column.dictionary);
}

std::vector<const tenon_frame *> list_tables(const tenon_dataset &dataset) {
    if (!dataset.dimension_count) return {dataset.left_table, dataset.right_table};
    std::vector<const tenon_frame *> tables{dataset.left_table};
    for (size_t i = 0; i < dataset.dimension_count; i++)
        tables.push_back(dataset.dimensions[i].table);
    return tables;
}

// The case is skipped rather than rejected, so that an option can override a whole suite.
void check_star_job(const Case &config) {
    if (config.output != Output::rows && config.output != Output::count)
        throw JoinFailure(TENON_ERROR_INVALID, "--workload star requires --output rows or count");
    if (config.type != TENON_JOIN_INNER && config.type != TENON_JOIN_LEFT &&
        !config.is_semi_or_anti())
        throw JoinFailure(TENON_ERROR_INVALID,
                          "--workload star requires --type inner, left, left_semi or left_anti");
}

tenon_dataset read_or_generate_dataset(const Case &config) {
    tenon_dataset dataset;
    tenon_error error;
    if (config.reads_files()) {
        const char *right_on = config.right_on.empty() ? nullptr : config.right_on.c_str();
        const tenon_file_join files{config.left_file.c_str(), config.right_file.c_str(),
                                    config.on.c_str(),        right_on,
                                    config.whole_rows,        config.file_options};
        if (tenon_dataset_load(&files, &dataset, &error)) return dataset;
    } else {
        const tenon_workload workload = load_workload(config);
        check_available_memory(double(tenon_dataset_estimate_memory(&workload).peak_bytes),
                               "generating the keys");
        if (tenon_dataset_generate(&workload, &dataset, &error)) return dataset;
    }
    throw std::runtime_error(error.message);
}

} // namespace

void check_available_memory(double bytes, const std::string &purpose) {
    const auto available_bytes = double(tenon_available_memory());
    if (bytes <= available_bytes) return;
    throw JoinFailure(TENON_ERROR_MEMORY,
                      format_string("{} needs {} of memory and {} is available", purpose,
                                    format_bytes(bytes), format_bytes(available_bytes)));
}

Dataset::Dataset(const Case &config) {
    const Stopwatch stopwatch;
    data_ = read_or_generate_dataset(config);
    const std::vector<const tenon_frame *> tables = list_tables(data_);
    for (const tenon_frame *table : tables | std::views::drop(1)) right_row_count_ += table->rows;
    if (config.numa == Numa::interleave)
        for (const tenon_frame *table : tables)
            std::ranges::for_each(std::span(table->columns, table->column_count),
                                  interleave_column);
    locality_ = measure_locality(data_, tables);
    load_seconds_ = stopwatch.get_seconds();
}

JoinInputs Dataset::get_inputs(const Case &config) const {
    if (config.is_star()) check_star_job(config);
    const bool needs_tables = config.output == Output::rows || config.chunk_rows;
    if (!needs_tables && config.has_condition() && data_.left.bits)
        return {data_.left, data_.right};
    JoinInputs inputs = make_keyless_inputs(data_.left_table->rows, right_row_count_);
    if (needs_tables || config.has_condition()) inputs.tables = &data_;
    if (!get_oracle_digest(config)) inputs.row_sample = &data_.sample;
    return inputs;
}

DatasetStatistics Dataset::get_statistics(const Case &config) const {
    return {.left_row_count = data_.left_table->rows,
            .right_row_count = right_row_count_,
            .key_bits = data_.left.bits,
            .has_key_statistics = data_.has_statistics,
            .left_keys = data_.left_statistics,
            .right_keys = data_.right_statistics,
            .expected_row_count =
                get_oracle_digest(config).transform([](auto d) { return d.rows; }),
            .row_sample = data_.sample,
            .locality = locality_};
}

std::optional<tenon_digest> Dataset::get_oracle_digest(const Case &config) const {
    if (!config.has_condition()) return data_.expected_unconditional[config.type];
    if (!data_.has_expected_result) return std::nullopt;
    return data_.expected[config.type];
}

Dataset::ExpectedResult Dataset::get_expected_result(const Case &config, const Sample &actual) {
    if (const auto digest = get_oracle_digest(config)) return {digest->rows, digest->checksum, ""};
    const ExpectedResult current{actual.row_count, actual.checksum,
                                 tenon_name(TENON_NAMES_STRATEGY, config.strategy)};
    ExpectedResult &first = first_results_.try_emplace(config.type, current).first->second;
    if (!first.checksum && current.checksum && first.row_count == current.row_count)
        first = current;
    return first;
}

std::optional<std::string> Dataset::find_mismatch(const Case &config, const Sample &actual) {
    // The row sample comes first, so that a wrong result does not become the expected one.
    const tenon_sample_digest &sampled = actual.sampled_rows_digest;
    for (int side = 0; sampled.sample && side < 2; side++) {
        const tenon_digest expected = data_.expected_samples[side][config.type];
        if (tenon_digest_equal(sampled.sides[side], expected)) continue;
        return format_string("the {} sampled {} rows are in {} result rows with checksum {:08x}, "
                             "but the reference has {} with checksum {:08x}",
                             sampled.sample->row_counts[side], side ? "right" : "left",
                             sampled.sides[side].rows, sampled.sides[side].checksum, expected.rows,
                             expected.checksum);
    }
    const auto [row_count, checksum, strategy] = get_expected_result(config, actual);
    const std::string source = strategy.empty() ? "" : ", which " + strategy + " gave";
    if (actual.row_count != row_count)
        return format_string("{} rows instead of {}{}", actual.row_count, row_count, source);
    if (actual.checksum && checksum && *actual.checksum != *checksum)
        return format_string("the right number of rows, but checksum {:08x} instead of {:08x}{}",
                             *actual.checksum, *checksum, source);
    return std::nullopt;
}

Dataset &DatasetCache::load_dataset(const Case &config) {
    const std::string key = format_string("{}/{}/{}", make_case_key(config, Category::generator),
                                          int(config.numa), config.whole_rows);
    if (dataset_ && key == key_) return *dataset_;
    key_ = key;
    return dataset_.emplace(config); // frees the previous dataset first
}
