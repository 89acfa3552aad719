#include "harness/bench/options/expansion.h"

#include <algorithm>

namespace {

constexpr size_t max_case_count = 100'000;
constexpr unsigned default_salt = 16;
constexpr uint64_t default_payload_bytes = 8;

void check_input_source(const Arguments &arguments) {
    const size_t file_option_count =
        arguments.count("--left") + arguments.count("--right") + arguments.count("--on");
    if (file_option_count == 1 || file_option_count == 2)
        throw UsageError("--left, --right and --on must be given together");
    for (const Option &option : get_options()) {
        if (!arguments.contains(option.name)) continue;
        if (option.category == Category::generator && file_option_count)
            throw UsageError(option.name +
                             " configures the generator, so it conflicts with --left");
        if (option.category == Category::files && !file_option_count)
            throw UsageError(option.name + " requires --left, --right and --on");
    }
}

std::string list_strategies_except_auto() {
    Strings names = list_enum_names(TENON_NAMES_STRATEGY);
    std::erase(names, "auto");
    return join_strings(names, ",");
}

Strings expand_values(const std::string &argument, const Codec &codec) {
    if (!codec.accepts_list) return {argument};
    Strings values;
    for (const std::string &item : split_list(argument)) {
        const Strings expansion = codec.expand_shorthand ? codec.expand_shorthand(item) : Strings();
        values.append_range(expansion.empty() ? Strings{item} : expansion);
    }
    return values;
}

// Returns the Cartesian product of `cases` and the values in `argument`.
std::vector<Case> multiply_cases(std::span<const Case> cases, const Option &option,
                                 const std::string &argument) {
    const Strings values = expand_values(argument, option.codec);
    if (cases.size() * values.size() > max_case_count)
        throw UsageError(format_string("the lists multiply to more than {} cases", max_case_count));
    std::vector<Case> product;
    for (const Case &config : cases)
        for (const std::string &value : values)
            if (!option.codec.parse(product.emplace_back(config), value))
                throw UsageError(format_string("{}: '{}' is not {}", option.name, value,
                                               option.codec.valid_values));
    return product;
}

// Instruction sets are enumerated from the oldest to the newest.
tenon_isa find_best_isa() {
    size_t isa = list_enum_names(TENON_NAMES_ISA).size() - 1;
    while (!tenon_isa_available(tenon_isa(isa))) isa--;
    return tenon_isa(isa);
}

// Resolves defaults and clears unused options, so that cases that run the same join are equal.
void normalize_case(Case &config) {
    if (!config.thread_count) config.thread_count = Topology::get_host().get_default_thread_count();
    config.whole_rows = config.output == Output::rows;
    if (!config.has_payload()) config.payload = 0;
    config.right_rows = tenon_workload_get_right_row_count(&config);
    if (config.isa == TENON_ISA_AUTO) config.isa = find_best_isa();
    const tenon_strategy_traits traits = tenon_get_strategy_traits(config.strategy);
    if (!traits.uses_broadcast_bytes) config.broadcast_bytes = 0;
    if (!traits.uses_radix_bits) config.radix_bits = config.radix_passes = 0;
    if (!traits.is_partitioned) config.skew_handling = TENON_SKEW_AUTO;
    if (config.is_star() && config.execution == Execution::pipelined)
        config.build_side = TENON_BUILD_AUTO;
    if (config.salt == 0) config.salt = default_salt;
    if (config.skew_handling != TENON_SKEW_SALT) config.salt = 0;
}

// A star has no row numbers to return, and by default both kinds of execution are measured.
std::vector<Case> apply_star_defaults(std::span<const Case> cases, const Arguments &arguments) {
    std::vector<Case> expanded;
    for (Case config : cases) {
        if (config.is_star() && !arguments.contains("--output")) config.output = Output::rows;
        expanded.push_back(config);
        if (config.is_star() && !arguments.contains("--execution"))
            expanded.emplace_back(config).execution = Execution::stepwise;
    }
    return expanded;
}

struct Histograms : tenon_histograms {
    explicit Histograms(tenon_workload workload) : tenon_histograms() {
        if (tenon_error error; !tenon_workload_load_histograms(&workload, this, &error))
            throw std::runtime_error(error.message);
    }
    ~Histograms() { tenon_histograms_free(this); }
    Histograms(const Histograms &) = delete;
    Histograms &operator=(const Histograms &) = delete;
};

} // namespace

Arguments parse_arguments(std::span<const std::string> tokens, const Strings &extra_options,
                          const Strings &extra_flags) {
    std::set<std::string> valid_names(std::from_range, extra_options);
    valid_names.insert_range(extra_flags);
    for (const Option &option : get_options()) valid_names.insert(option.name);
    Arguments arguments;
    for (size_t i = 0; i < tokens.size(); i++) {
        const std::string name = tokens[i].substr(0, tokens[i].find('='));
        const bool has_inline_value = name.size() < tokens[i].size();
        if (!valid_names.contains(name))
            throw UsageError("unknown option '" + name + "'; the options are " +
                             join_strings(Strings(std::from_range, valid_names), ", "));
        const Option *option = find_option(name);
        if (option ? option->codec.is_flag : std::ranges::contains(extra_flags, name)) {
            if (has_inline_value) throw UsageError(name + " takes no value");
            arguments[name] = "";
            continue;
        }
        if (!has_inline_value && (i + 1 == tokens.size() || tokens[i + 1].starts_with("--")))
            throw UsageError(name + " needs a value");
        const std::string value =
            has_inline_value ? tokens[i].substr(name.size() + 1) : tokens[++i];
        if (!arguments.emplace(name, value).second)
            throw UsageError(name + " is given twice; separate multiple values with commas");
    }
    return arguments;
}

std::vector<Case> expand_cases(const Arguments &arguments) {
    check_input_source(arguments);
    Arguments effective = arguments;
    if (arguments.contains("--salt")) effective.emplace("--skew-handling", "salt");
    if (arguments.contains("--payload")) effective.emplace("--output", "rows");
    const auto [strategy, is_default] =
        effective.emplace("--strategy", list_strategies_except_auto());

    std::vector<Case> cases(1);
    cases[0].payload = default_payload_bytes;
    cases[0].is_strategy_explicit = !is_default && strategy->second != "all";
    if (strategy->second == "all") strategy->second = "auto," + list_strategies_except_auto();
    for (const Option &option : get_options())
        if (const auto argument = effective.find(option.name); argument != effective.end())
            cases = multiply_cases(cases, option, argument->second);
    cases = apply_star_defaults(cases, arguments);
    for (Case &config : cases) {
        if (config.shape == TENON_WORKLOAD_H2O_Q3 && !arguments.contains("--type"))
            config.type = TENON_JOIN_LEFT;
        normalize_case(config);
        load_workload(config); // reports an invalid workload before any case runs
    }
    return cases;
}

tenon_workload load_workload(const Case &config) {
    // Paths are interned, so their addresses identify the files.
    static std::map<std::pair<const char *, const char *>, Histograms> cache;
    tenon_workload workload = static_cast<const tenon_workload &>(config);
    if (const std::pair paths(config.left_histogram, config.right_histogram);
        paths.first || paths.second)
        workload.histograms = &cache.try_emplace(paths, workload).first->second;
    if (tenon_error error; !tenon_workload_validate(&workload, &error))
        throw std::runtime_error(error.message);
    return workload;
}
