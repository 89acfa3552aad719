#include "harness/bench/support/strings.h"

#include "datasets/workload_options.h"

#include <charconv>
#include <ranges>
#include <sstream>

std::string vformat_string(std::string_view pattern, std::format_args arguments) {
    return std::vformat(pattern, arguments);
}

std::string format_exact(double number) {
    char buffer[400]; // the longest double takes 327 characters
    return {buffer, std::to_chars(buffer, std::end(buffer), number, std::chars_format::fixed).ptr};
}

std::string format_count(uint64_t count) {
    constexpr std::pair<char, uint64_t> units[] = {
        {'G', 1'000'000'000}, {'M', 1'000'000}, {'K', 1'000}};
    for (const auto &[suffix, multiplier] : units)
        if (count >= multiplier && count % (multiplier / 10) == 0)
            return format_exact(double(count) / double(multiplier)) + suffix;
    return std::to_string(count);
}

std::string format_bytes(double bytes) {
    if (bytes >= 1e9) return std::format("{:.1f} GB", bytes / 1e9);
    if (bytes >= 1e6) return std::format("{:.0f} MB", bytes / 1e6);
    return std::format("{:.0f} kB", bytes / 1e3);
}

std::string format_duration(double seconds) {
    if (seconds >= 120) return std::format("{:.0f} min", seconds / 60);
    if (seconds >= 0.9995) return std::format("{:.3g} s", seconds);
    return std::format("{:.3g} ms", seconds * 1e3);
}

std::optional<double> parse_double(const std::string &string) {
    double number = 0;
    return tenon_parse_float64(string.c_str(), &number) ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> parse_count(const std::string &string) {
    uint64_t count = 0;
    return tenon_parse_count(string.c_str(), &count) ? std::optional(count) : std::nullopt;
}

Strings split_list(const std::string &list) {
    Strings items;
    std::istringstream stream(list + ',');
    for (std::string item; std::getline(stream >> std::ws, item, ',');)
        items.push_back(item.substr(0, item.find_last_not_of(' ') + 1));
    return items;
}

std::string join_strings(const Strings &items, std::string_view separator) {
    return items | std::views::join_with(separator) | std::ranges::to<std::string>();
}
