#include "harness/bench/options/names.h"

#include "harness/bench/options/expansion.h"

#include <algorithm>

namespace {

constexpr size_t max_complete_option_count = 6;

bool is_default(const Case &config, const Option &option) {
    static const Case defaults = expand_cases({{"--strategy", "auto"}}).front();
    return option.codec.format(config) == option.codec.format(defaults);
}

bool is_input_size(const Option &option) {
    return option.column == "left_rows" || option.column == "right_rows";
}

Strings list_settings(const Case &config, char separator, auto is_listed) {
    Strings settings;
    for (const Option &option : get_options())
        if (const std::string value = option.codec.format_short(config);
            !option.column.empty() && !value.empty() && option.applies_to(config) &&
            is_listed(option))
            settings.push_back(option.column + separator + value);
    return settings;
}

} // namespace

std::function<std::string(const Case &)> make_case_labeler(std::span<const Case> cases) {
    OptionList options = find_varying_options(cases, Category::files, Category::method);
    if (options.empty()) options.push_back(find_option("--strategy"));
    return [=](const Case &config) {
        Strings parts;
        for (const Option *option : options)
            if (const std::string value = option->codec.format_short(config);
                !value.empty() && option->applies_to(config))
                parts.push_back(option->name.substr(2) + '=' + value);
        return join_strings(parts, " ");
    };
}

std::string make_short_name(const Case &config) {
    const auto is_listed = [&](const Option &option) {
        return is_input_size(option) || option.column == "strategy" || !is_default(config, option);
    };
    return join_strings(list_settings(config, ':', is_listed), "/");
}

Strings list_workload_settings(const Case &config, const OptionList &varying_options) {
    return list_settings(config, '=', [&](const Option &option) {
        if (is_input_size(option) || option.column == "join_type") return true;
        return std::ranges::contains(varying_options, &option) &&
               (varying_options.size() <= max_complete_option_count || !is_default(config, option));
    });
}

Strings list_method_settings(const Case &config, const OptionList &varying_options) {
    Strings settings = list_settings(config, '=', [&](const Option &option) {
        return option.column != "strategy" && std::ranges::contains(varying_options, &option) &&
               !is_default(config, option);
    });
    settings.insert(settings.begin(), get_strategy_name(config));
    return settings;
}
