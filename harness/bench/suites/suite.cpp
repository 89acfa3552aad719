#include "harness/bench/suites/suite.h"

#include "harness/bench/suites/builtin_suites.h"
#include "harness/common/suite_reader.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <ranges>

namespace {

// Returns nullptr if there is no such suite.
const char *find_builtin_source(const std::string &name) {
    for (const tenon_builtin_suite *suite = tenon_builtin_suites; suite->name; suite++)
        if (suite->name == name) return suite->source;
    return nullptr;
}

std::string list_builtin_names() {
    return join_strings({std::from_range, describe_builtin_suites() | std::views::keys}, ", ");
}

std::string read_suite_file(const std::string &path) {
    std::ifstream file(path);
    if (!file || std::filesystem::is_directory(path))
        throw UsageError("--suite: '" + path + "' is not one of " + list_builtin_names() +
                         ", nor a readable file");
    std::string source(std::istreambuf_iterator<char>(file), {});
    if (source.contains('\0'))
        throw UsageError(path + " is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    return source.starts_with(byte_order_mark) ? source.substr(byte_order_mark.size()) : source;
}

// Returns the `suite` column for a user's file: its stem, with "./" if a built-in suite has it too.
std::string make_file_label(const std::filesystem::path &path) {
    std::string label = path.stem();
    std::ranges::replace(label, ' ', '_');
    return find_builtin_source(label) ? "./" + label : label;
}

std::vector<Case> expand_line(const tenon_suite_reader &reader, const std::string &label,
                              Arguments overrides) {
    const Strings tokens(reader.tokens + reader.default_count, reader.tokens + reader.token_count);
    const Arguments defaults =
        parse_arguments(Strings(reader.tokens, reader.tokens + reader.default_count));
    if (tokens.empty()) return {};
    if (tokens.front() == "--include") {
        if (tokens.size() != 2 || !find_builtin_source(tokens[1]))
            throw UsageError("--include takes one of " + list_builtin_names() +
                             ", and nothing else");
        return load_suite(tokens[1], overrides);
    }
    overrides.merge(parse_arguments(tokens));
    overrides.insert_range(defaults);
    std::vector<Case> cases = expand_cases(overrides);
    for (Case &config : cases) config.suites = {label};
    return cases;
}

} // namespace

std::map<std::string, std::string> describe_builtin_suites() {
    std::map<std::string, std::string> descriptions;
    for (const tenon_builtin_suite *suite = tenon_builtin_suites; suite->name; suite++) {
        const std::string_view comment = suite->source + std::string_view("# ").size();
        descriptions[suite->name] = comment.substr(0, comment.find('\n'));
    }
    return descriptions;
}

std::vector<Case> load_suite(const std::string &name, const Arguments &overrides) {
    if (overrides.contains("--left")) throw UsageError("--suite conflicts with --left");
    const char *builtin_source = find_builtin_source(name);
    const std::string label = builtin_source ? name : make_file_label(name);
    std::string source = builtin_source ? builtin_source : read_suite_file(name);
    tenon_suite_reader reader{};
    std::vector<Case> cases;
    try {
        for (reader.cursor = source.data(); reader.cursor;) {
            if (tenon_error error; !tenon_read_suite_line(&reader, &error))
                throw UsageError(error.message);
            cases.append_range(expand_line(reader, label, overrides));
        }
    } catch (const UsageError &error) {
        throw UsageError(
            format_string("suite {}, line {}: {}", name, reader.line_number, error.what()));
    }
    if (cases.empty()) throw UsageError("suite " + name + " has no cases");
    return cases;
}
