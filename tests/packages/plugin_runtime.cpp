// Linked into the example plugin, so that loading it uses libstdc++'s streams and exceptions.
#include <cstdlib>
#include <sstream>
#include <stdexcept>

[[gnu::constructor]] static void check_cxx_runtime() {
    std::ostringstream stream;
    try {
        throw std::runtime_error("rows=");
    } catch (const std::exception &error) {
        stream << error.what() << 1.5;
    }
    if (stream.str() != "rows=1.5") std::abort();
}
