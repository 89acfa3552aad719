#include "harness/bench/runner/key_reuse.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <string_view>
#include <unordered_set>

namespace {

constexpr size_t first_interval_rows = 64, max_sample_size = 8192;

// SplitMix64's finalizer.
uint64_t mix_bits(uint64_t value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

// Wegman's adaptive sampling: keeps the hashes whose low bits are zero, and halves its sampling
// rate whenever it is full.
class DistinctSample {
public:
    // Returns the number of new keys that `hash` stands for.
    double add_hash(uint64_t hash) {
        if (hash & mask_ || !hashes_.insert(hash).second) return 0;
        const auto weight = double(mask_ + 1);
        if (hashes_.size() > max_sample_size) {
            mask_ = 2 * mask_ + 1;
            std::erase_if(hashes_, [this](uint64_t kept) { return kept & mask_; });
        }
        return weight;
    }

private:
    std::unordered_set<uint64_t> hashes_;
    uint64_t mask_ = 0;
};

KeyReuse scan_keys(size_t row_count, auto get_key) {
    KeyReuse reuse;
    DistinctSample sample;
    double distinct_count = 0;
    size_t run_count = 0;
    uint64_t previous_key = 0;
    for (size_t first = 0, end = 0; first < row_count; first = end) {
        end = std::min(std::max(2 * first, first_interval_rows), row_count);
        double new_count = 0;
        for (size_t row = first; row < end; row++) {
            const uint64_t key = get_key(row);
            if (row > 0 && key == previous_key) continue;
            previous_key = key;
            run_count++;
            new_count += sample.add_hash(mix_bits(key));
        }
        reuse.intervals.push_back({distinct_count, new_count / double(end - first)});
        distinct_count += new_count;
    }
    // The first rows of a sorted side are not typical, because its long runs may come later.
    for (KeyReuse::Interval &interval : reuse.intervals)
        interval.new_key_share =
            std::min(interval.new_key_share, double(run_count) / double(row_count));
    return reuse;
}

bool mentions_name(std::string_view condition, std::string_view name) {
    const auto is_boundary = [&](size_t index) {
        return index >= condition.size() ||
               !(std::isalnum(static_cast<unsigned char>(condition[index])) ||
                 condition[index] == '_');
    };
    for (size_t start = condition.find(name); start != std::string_view::npos;
         start = condition.find(name, start + 1))
        if (is_boundary(start - 1) && is_boundary(start + name.size())) return true;
    return false;
}

// A row's key is the hash of all columns that the condition names.
KeyReuse measure_table_reuse(const tenon_frame &table, std::string_view condition) {
    std::vector<const tenon_column *> columns;
    for (const tenon_column &column : std::span(table.columns, table.column_count))
        if (mentions_name(condition, column.name)) columns.push_back(&column);
    return scan_keys(table.rows, [&](size_t row) {
        uint64_t key = 0;
        for (const tenon_column *column : columns) {
            if (tenon_column_is_null(column, row)) continue;
            const auto [bytes, length] = tenon_column_get_value(column, row);
            key = mix_bits(key) + std::hash<std::string_view>()({bytes, length});
        }
        return key;
    });
}

double count_table_bytes(const tenon_frame &table) {
    size_t bytes = 0;
    for (const tenon_column &column : std::span(table.columns, table.column_count))
        bytes += column.offsets
                     ? size_t(column.offsets[column.rows]) + column.rows * sizeof *column.offsets
                     : column.rows * column.width;
    return double(bytes);
}

} // namespace

double KeyReuse::get_new_key_share(double distinct_count) const {
    const auto next =
        std::ranges::lower_bound(intervals, distinct_count, {}, &Interval::distinct_count);
    return next == intervals.end() ? 0 : next->new_key_share;
}

KeyReuse measure_key_reuse(const tenon_keys &keys) {
    return scan_keys(keys.rows, [&](size_t row) -> uint64_t {
        if (keys.validity && !tenon_test_bit(keys.validity, row)) return 0;
        return keys.bits == 32 ? static_cast<const uint32_t *>(keys.values)[row]
                               : static_cast<const uint64_t *>(keys.values)[row];
    });
}

DatasetLocality measure_locality(const tenon_dataset &dataset,
                                 std::span<const tenon_frame *const> tables) {
    const auto measure_side = [&](const tenon_keys &keys, const tenon_frame &table) {
        return keys.bits ? measure_key_reuse(keys)
                         : measure_table_reuse(table, dataset.on ? dataset.on : "");
    };
    double input_bytes = 0;
    for (const tenon_frame *table : tables) input_bytes += count_table_bytes(*table);
    return {input_bytes,
            {measure_side(dataset.left, *dataset.left_table),
             measure_side(dataset.right, *dataset.right_table)}};
}
