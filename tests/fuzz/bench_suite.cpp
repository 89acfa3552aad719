// The input is a suite file. It must be rejected with a message, or give cases whose values
// round-trip through formatting and parsing.
#include "bench_target.h"
#include "files.h"
#include "harness/bench/suites/suite.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const memory_file file = create_memory_file(data, size);
    const int status =
        check_cases(data, size, [&](const std::string &) { return load_suite(file.path, {}); });
    close(file.descriptor);
    return status;
}
