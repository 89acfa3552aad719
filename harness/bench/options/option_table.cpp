// Defines every option of a case.
#include "datasets/workload_options.h"
#include "harness/bench/machine/size_ladder.h"
#include "harness/bench/options/codecs.h"

namespace {

// Expands `large`, or a range whose bounds are counts or `large`.
Strings expand_sizes(const std::string &item, uint64_t LargeRowCounts::*side) {
    const auto parse_bound = [=](const std::string &bound) {
        return bound == "large" ? choose_large_row_counts(Topology::get_host()).*side
                                : parse_count(bound);
    };
    const std::string range = item == "large" ? "large..large" : item;
    const size_t separator = range.find("..");
    if (separator == std::string::npos) return {};
    const std::optional<uint64_t> min = parse_bound(range.substr(0, separator));
    const std::optional<uint64_t> max = parse_bound(range.substr(separator + 2));
    Strings sizes;
    for (const uint64_t size : size_ladder)
        if (min && max && size >= *min && size <= *max) sizes.push_back(std::to_string(size));
    return sizes;
}

Codec accept_all(Codec codec, const char *description, Strings (*list_values)()) {
    codec.valid_values += format_string(", or all ({})", description);
    codec.expand_shorthand = [=](const std::string &item) {
        return item == "all" ? list_values() : Strings();
    };
    return codec;
}

Strings list_thread_counts() {
    Strings counts;
    for (unsigned count = 1; count < Topology::get_host().get_default_thread_count(); count *= 2)
        counts.push_back(std::to_string(count));
    counts.emplace_back("auto");
    return counts;
}

Strings list_available_isas() {
    Strings names;
    for (int isa = TENON_ISA_SCALAR; tenon_name(TENON_NAMES_ISA, isa); isa++)
        if (tenon_isa_available(tenon_isa(isa)))
            names.emplace_back(tenon_name(TENON_NAMES_ISA, isa));
    return names;
}

Codec make_strategy_codec() {
    Codec codec = make_enum_codec(&Case::strategy, TENON_NAMES_STRATEGY);
    codec.valid_values += "; or all, alone (each that applies)";
    codec.format = codec.format_short = get_strategy_name;
    return codec;
}

// For an option that tunes Tenon's kernels, and so is empty for a plugin.
Codec hide_for_plugins(Codec codec) {
    codec.format = codec.format_short = [format = codec.format](const Case &config) {
        return config.plugin ? "" : format(config);
    };
    return codec;
}

Codec make_execution_codec() {
    Codec codec = make_enum_codec(&Case::execution, {"pipelined", "stepwise"});
    codec.format = codec.format_short = [format = codec.format](const Case &config) {
        return config.is_star() ? format(config) : "";
    };
    return hide_for_plugins(codec);
}

Codec make_salt_codec() {
    Codec codec = make_count_codec(&Case::salt, TENON_MAX_SALT);
    codec.format = codec.format_short = [](const Case &config) {
        return config.salt ? std::to_string(config.salt) : "";
    };
    return codec;
}

// The result column holds 0 for "none", so that it is numeric.
Codec make_memory_limit_codec() {
    const Codec count = make_count_codec(&Case::memory_limit, SIZE_MAX);
    return {
        "none or a number of bytes, such as 64M",
        [=](Case &config, const std::string &string) {
            config.memory_limit = 0;
            return string == "none" || string == "0" || count.parse(config, string);
        },
        [=](const Case &config) { return config.plugin ? "" : count.format(config); },
        [=](const Case &config) {
            return config.plugin ? "" : config.memory_limit ? count.format_short(config) : "none";
        }};
}

// The C option structs borrow their strings, so one copy of each lives until the process exits.
const char *intern_string(const std::string &string) {
    static std::set<std::string> strings;
    return strings.insert(string).first->c_str();
}

Codec make_file_codec(const tenon_file_option *option) {
    const bool is_flag = !option->value_name;
    Strings names;
    for (size_t i = 0; option->names && option->names[i]; i++) names.emplace_back(option->names[i]);
    Codec codec = disallow_list({is_flag         ? "given without a value"
                                 : option->names ? "one of " + join_strings(names, ", ")
                                                 : "a non-empty string",
                                 [=](Case &config, const std::string &string) {
                                     tenon_error error;
                                     return string.empty() == is_flag &&
                                            tenon_set_file_option(&config.file_options, option,
                                                                  intern_string(string), &error);
                                 },
                                 [=](const Case &config) {
                                     return tenon_format_file_option(&config.file_options, option);
                                 }});
    codec.is_flag = is_flag;
    return codec;
}

Codec make_workload_codec(const tenon_workload_option *option) {
    const auto make_formatter = [=](bool is_short) {
        return [=](const Case &config) -> std::string {
            const tenon_option_value value = tenon_workload_get_value(&config, option);
            if (option->offset == offsetof(tenon_workload, payload) && !config.has_payload())
                return "";
            if (option->kind == TENON_OPTION_FLOAT64) return format_exact(value.float64);
            if (option->kind != TENON_OPTION_UINT64) return value.text;
            return is_short ? format_count(value.count) : std::to_string(value.count);
        };
    };
    const bool is_path = option->kind == TENON_OPTION_PATH;
    const bool is_borrowed = is_path || option->kind == TENON_OPTION_LIST;
    const auto parse = [=](Case &config, const std::string &string) {
        tenon_error error;
        const char *value = is_borrowed ? intern_string(string) : string.c_str();
        return tenon_workload_set_value(&config, option, value, &error);
    };
    return {tenon_describe_valid_values(option).text, parse, make_formatter(false),
            make_formatter(true), !is_path};
}

std::vector<Option> define_file_options() {
    using enum Category;
    std::vector<Option> options = {
        {"--left", "left_file", files, "read the left table instead of generating it",
         make_string_codec(&Case::left_file, "a CSV file")},
        {"--right", "right_file", files, "read the right table",
         make_string_codec(&Case::right_file, "a CSV file")},
        {"--on", "on", files, "the join keys or the join condition",
         make_string_codec(&Case::on, "column names, separated by commas, or a condition")},
        {"--right-on", "right_on", files, "the right file's key columns, if they have other names",
         make_string_codec(&Case::right_on, "column names")}};
    for (size_t i = 0; const tenon_file_option *option = tenon_get_file_option(i); i++)
        if (option->column)
            options.push_back(
                {option->name, option->column, files, option->help, make_file_codec(option)});
    return options;
}

std::vector<Option> define_generator_options() {
    std::vector<Option> options;
    while (const tenon_workload_option *source = tenon_get_workload_option(options.size())) {
        Option &option =
            options.emplace_back(source->name, source->column, Category::generator, source->help,
                                 make_workload_codec(source), source->scope);
        if (option.column == "payload") option.help += "; implies --output rows [8]";
        if (option.column != "left_rows" && option.column != "right_rows") continue;
        option.codec.valid_values +=
            ", large, or a range such as 1K..32M that holds a step of the size ladder";
        const auto side =
            option.column == "left_rows" ? &LargeRowCounts::left : &LargeRowCounts::right;
        option.codec.expand_shorthand = [=](const std::string &item) {
            return expand_sizes(item, side);
        };
    }
    return options;
}

std::vector<Option> define_join_options() {
    using enum Category;
    return {
        {"--type", "join_type", job, "join type; cross has no condition",
         make_enum_codec(&Case::type, TENON_NAMES_JOIN_TYPE)},
        {"--output", "output", job, "store, count or stream row numbers, or gather whole rows",
         make_enum_codec(&Case::output, {"pairs", "count", "callback", "rows"})},
        {"--memory", "memory", job, "reuse scratch and output memory, or map new pages",
         make_enum_codec(&Case::memory, {"warm", "cold"})},
        {"--threads", "threads", job, "thread count; auto is one for each physical core",
         accept_all(make_auto_count_codec(&Case::thread_count, TENON_MAX_THREADS),
                    "1, 2, 4, ... auto", list_thread_counts)},

        {"--strategy", "strategy", method, "join strategy", make_strategy_codec()},
        {"--execution", "execution", method,
         "join a star in one call, or in one per dimension [both]", make_execution_codec(),
         TENON_SCOPE_STAR},
        {"--isa", "isa", method, "instruction set; auto is the best that this CPU has",
         hide_for_plugins(accept_all(make_enum_codec(&Case::isa, TENON_NAMES_ISA),
                                     "each that this CPU has", list_available_isas))},
        {"--build-side", "build_side", method, "the side that is indexed",
         hide_for_plugins(make_enum_codec(&Case::build_side, TENON_NAMES_BUILD_SIDE))},
        {"--radix-bits", "radix_bits", method, "radix makes 2^bits partitions",
         hide_for_plugins(make_auto_count_codec(&Case::radix_bits, TENON_MAX_RADIX_BITS))},
        {"--radix-passes", "radix_passes", method, "partitioning passes that share those bits",
         hide_for_plugins(make_auto_count_codec(&Case::radix_passes, TENON_MAX_RADIX_PASSES))},
        {"--skew-handling", "skew_handling", method,
         "how radix, direct and sort_merge handle hot keys",
         hide_for_plugins(make_enum_codec(&Case::skew_handling, TENON_NAMES_SKEW_HANDLING))},
        {"--salt", "salt", method, "buckets per hot key; implies --skew-handling salt [16]",
         make_salt_codec()},
        {"--broadcast-bytes", "broadcast_bytes", method,
         "the largest table that auto and direct share among threads",
         hide_for_plugins(make_auto_count_codec(&Case::broadcast_bytes, SIZE_MAX))},
        {"--memory-limit", "memory_limit", method,
         "the most bytes that a join and its result may hold", make_memory_limit_codec()},
        {"--pin", "pin", method, "pin threads socket by socket, round-robin, or not at all",
         disallow_list(make_enum_codec(&Case::pin, {"compact", "spread", "none"}))},
        {"--numa", "numa", method, "NUMA policy: first touch, or interleaved over all nodes",
         disallow_list(make_enum_codec(&Case::numa, {"local", "interleave"}))},

        {"--repetitions", "", measurement,
         "timed joins per case; auto stops once the result is clear",
         disallow_list(make_auto_count_codec(&Case::repetition_count, 1000))},
        {"--time-budget", "", measurement, "seconds after which auto stops sampling a workload",
         disallow_list(make_double_codec(&Case::budget_seconds))},
        {"--max-seconds", "", measurement, "skip a case if one join is estimated to take longer",
         disallow_list(make_double_codec(&Case::max_seconds))},
    };
}

} // namespace

const std::vector<Option> &get_options() {
    static const std::vector<Option> options = [] {
        std::vector<Option> all = define_file_options();
        all.append_range(define_generator_options());
        all.append_range(define_join_options());
        return all;
    }();
    return options;
}
