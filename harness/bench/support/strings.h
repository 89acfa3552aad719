// Formatting and parsing of numbers and lists.
#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <vector>

using Strings = std::vector<std::string>;

std::string vformat_string(std::string_view pattern, std::format_args arguments);

// std::format with its implementation out of line, which halves the compile time of a caller.
template <class... Args>
std::string format_string(std::format_string<const Args &...> pattern, const Args &...arguments) {
    return vformat_string(pattern.get(), std::make_format_args(arguments...));
}

// Returns the shortest representation without an exponent that round-trips.
std::string format_exact(double number);

// Formats 1500000 as "1.5M". A count that would need more than one decimal is written in full.
std::string format_count(uint64_t count);

std::string format_bytes(double bytes);
std::string format_duration(double seconds);

// Parses a finite number that fills the whole string.
std::optional<double> parse_double(const std::string &string);

// Parses an integer, or a number with the suffix K, M or G (powers of ten) that makes it one.
std::optional<uint64_t> parse_count(const std::string &string);

// Splits at commas and trims spaces. Empty items are kept.
Strings split_list(const std::string &list);

std::string join_strings(const Strings &items, std::string_view separator);
