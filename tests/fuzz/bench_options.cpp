// The input is options of tenon-bench, one token per line. They must be rejected with a message,
// or give cases whose values round-trip through formatting and parsing, as --resume requires.
#include "bench_target.h"

#include <sstream>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return check_cases(data, size, [](const std::string &input) {
        std::istringstream lines(input.substr(0, input.find('\0')));
        std::vector<std::string> tokens;
        for (std::string token; std::getline(lines, token);) tokens.push_back(token);
        return expand_cases(parse_arguments(tokens));
    });
}
