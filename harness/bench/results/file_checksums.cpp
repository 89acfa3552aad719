// Hashes input files with XXH3.
#include "harness/bench/results/result_row.h"

#include "harness/commit.h"

#include <filesystem>
#include <fstream>
#include <map>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace {

std::string compute_checksum(const std::string &path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) return unknown_checksum;
    std::ifstream file(path, std::ios::binary);
    std::vector<char> block(1 << 20);
    XXH64_hash_t hash = 0;
    while (file.read(block.data(), std::ssize(block)).gcount() > 0)
        hash = XXH3_64bits_withSeed(block.data(), size_t(file.gcount()), hash);
    // The prefix keeps a spreadsheet from parsing the field as a number.
    return file.eof() ? format_string("x{:016x}", hash) : unknown_checksum;
}

} // namespace

Strings list_input_paths(const Case &config) {
    Strings paths;
    if (config.reads_files()) paths = {config.left_file, config.right_file};
    for (const char *path : {config.left_histogram, config.right_histogram})
        if (path) paths.emplace_back(path);
    if (config.plugin) paths.push_back(config.plugin_path);
    constexpr std::string_view commit = TENON_COMMIT;
    if (commit.empty() || commit.find_first_not_of("0123456789abcdef") != std::string_view::npos)
        paths.push_back(std::filesystem::read_symlink("/proc/self/exe"));
    return paths;
}

Strings compute_file_checksums(const Case &config) {
    static std::map<std::string, std::string> cache;
    Strings checksums;
    for (const std::string &path : list_input_paths(config)) {
        if (!cache.contains(path)) cache[path] = compute_checksum(path);
        checksums.push_back(cache[path]);
    }
    return checksums;
}
