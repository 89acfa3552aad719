// Groups cases by their keys.
#include "harness/bench/options/expansion.h"

#include <algorithm>

namespace {

// Groups by the key up to the category `last`, in order of first appearance.
std::vector<std::vector<Case>> group_cases(std::span<const Case> cases, Category last) {
    std::map<std::string, size_t> group_indices;
    std::vector<std::vector<Case>> groups;
    for (const Case &config : cases) {
        const auto [entry, is_new] =
            group_indices.emplace(make_case_key(config, last), groups.size());
        if (is_new) groups.emplace_back();
        groups[entry->second].push_back(config);
    }
    return groups;
}

// Gives `config` at least the sampling of `other`. A fixed count prevails over auto.
void extend_sampling(Case &config, const Case &other) {
    config.repetition_count = std::max(config.repetition_count, other.repetition_count);
    config.budget_seconds = std::max(config.budget_seconds, other.budget_seconds);
}

} // namespace

std::vector<Case> merge_duplicate_cases(std::span<const Case> cases) {
    std::vector<Case> distinct;
    for (const std::vector<Case> &duplicates : group_cases(cases, Category::method)) {
        Case &merged = distinct.emplace_back(duplicates.front());
        for (const Case &duplicate : duplicates) {
            merged.suites.insert_range(duplicate.suites);
            extend_sampling(merged, duplicate);
            merged.max_seconds = std::max(merged.max_seconds, duplicate.max_seconds);
            merged.is_strategy_explicit |= duplicate.is_strategy_explicit;
        }
    }
    return distinct;
}

std::vector<ComparisonGroup> make_comparison_groups(std::span<const Case> cases) {
    std::vector<ComparisonGroup> groups;
    for (std::vector<Case> &same_dataset : group_cases(cases, Category::generator)) {
        // Whole rows require reloading the files and rerunning the oracle, so they come last.
        if (same_dataset.front().reads_files())
            std::ranges::stable_partition(same_dataset, std::logical_not(), &Case::whole_rows);
        groups.append_range(group_cases(same_dataset, Category::job));
    }
    for (ComparisonGroup &group : groups) {
        for (const Case &config : group) extend_sampling(group.front(), config);
        for (Case &config : group) extend_sampling(config, group.front());
    }
    return groups;
}
