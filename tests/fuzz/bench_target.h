// The checks that tenon-bench's fuzz targets share.
#pragma once

#include "harness/bench/options/expansion.h"
#include "target.h"

inline size_t count_substring(const std::string &input, const char *substring) {
    size_t count = 0;
    for (size_t index = input.find(substring); index != std::string::npos;
         index = input.find(substring, index + 1))
        count++;
    return count;
}

inline void require_round_trip(const Case &config) {
    for (const Option &option : get_options()) {
        const std::string formatted = option.codec.format(config);
        Case reparsed = config;
        if (option.applies_to(config) && option.codec.parse(reparsed, formatted))
            REQUIRE(option.codec.format(reparsed) == formatted);
    }
}

template <class Parse> int check_cases(const uint8_t *data, size_t size, Parse parse) {
    const std::string input(reinterpret_cast<const char *>(data), size);
    // A path could name any file of this machine, and thousands of cases only make a run slow.
    const size_t expansion = count_substring(input, ",") + 3 * count_substring(input, "all") +
                             6 * count_substring(input, "--include");
    if (count_substring(input, "/") > 0 || expansion > 10) return 0;
    try {
        const std::vector<Case> cases = parse(input);
        REQUIRE(!cases.empty());
        require_round_trip(cases[hash_input(data, size) % cases.size()]);
    } catch (const std::runtime_error &error) {
        REQUIRE(*error.what());
    }
    return 0;
}
