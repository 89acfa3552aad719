#include "harness/bench/options/options.h"

#include <algorithm>

bool Option::applies_to(const Case &config) const {
    return tenon_is_in_scope(scope, config.shape) &&
           category != (config.reads_files() ? Category::generator : Category::files);
}

const Option *find_option(const std::string &name) {
    const auto option = std::ranges::find(get_options(), name, &Option::name);
    return option == get_options().end() ? nullptr : &*option;
}

std::string get_strategy_name(const Case &config) {
    return config.plugin ? config.plugin->name : tenon_name(TENON_NAMES_STRATEGY, config.strategy);
}

Strings list_enum_names(tenon_vocabulary enumeration) {
    Strings names;
    while (const char *name = tenon_name(enumeration, int(names.size()))) names.emplace_back(name);
    return names;
}

std::string make_case_key(const Case &config, Category last) {
    Strings parts;
    for (const Option &option : get_options())
        if (option.category <= last && option.applies_to(config))
            parts.push_back(option.column + ':' + option.codec.format_short(config));
    return join_strings(parts, "/");
}

OptionList find_varying_options(std::span<const Case> cases, Category first, Category last) {
    OptionList varying;
    for (const Option &option : get_options())
        if (option.category >= first && option.category <= last &&
            std::ranges::adjacent_find(cases, std::not_equal_to(), option.codec.format) !=
                cases.end())
            varying.push_back(&option);
    return varying;
}
