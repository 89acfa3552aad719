#include "harness/bench/command_line.h"

#include "datasets/csv/writer.h"
#include "harness/bench/options/names.h"
#include "harness/bench/suites/suite.h"

#include <algorithm>
#include <benchmark/benchmark.h>
#include <filesystem>
#include <fstream>
#include <regex>

namespace {

// Indexed by Category.
constexpr const char *headings[] = {"Input files", "Generated keys (K, M and G are powers of ten)",
                                    "The job", "The method", "The measurement"};

void print_help() {
    printf("usage: tenon-bench [OPTION VALUE]...\n\n"
           "Measures join strategies and checks their results. With no workload it runs the quick\n"
           "suite. Options of generated keys, the job and the method take lists, such as\n"
           "--skew 0,1,1.5, and the run is their product. Defaults are in brackets.\n\n"
           "  --suite            a named suite or a suite file; other options override its own\n"
           "  --list             describe the named suites\n"
           "  --dry-run          show the cases, their memory and their time, and measure none\n"
           "  --csv              write the results to this new file\n"
           "  --resume           add the cases that this file lacks, after an interrupted run\n"
           "  --machine          this machine's label in that file [the CPU model and count]\n"
           "  --plugin           shared libraries whose joins are measured in every workload\n"
           "  --version          print the version and the commit\n"
           "  --benchmark_*      Google Benchmark's flags, such as --benchmark_filter=REGEX\n");
    std::optional<Category> category;
    for (const Option &option : get_options()) {
        if (category != option.category) printf("\n%s:\n", headings[int(option.category)]);
        category = option.category;
        std::string default_value = option.codec.format_short(Case());
        if (option.name == "--strategy") default_value = "each named one that applies";
        printf("  %-19s%s%s\n%21s%s\n", option.name.c_str(), option.help.c_str(),
               default_value.empty() ? "" : (" [" + default_value + "]").c_str(), "",
               option.codec.valid_values.c_str());
    }
}

bool has_matching_token(const Strings &tokens, const char *pattern) {
    const std::regex regex(pattern, std::regex::icase);
    return std::ranges::any_of(tokens, [&](auto &token) { return std::regex_match(token, regex); });
}

// For an invalid value of one of its flags, Google Benchmark prints the help and exits with 0.
void reject_flag_value() {
    throw UsageError("--benchmark_format, --benchmark_out_format, --benchmark_time_unit or "
                     "--benchmark_color has a value that Google Benchmark does not know");
}

// Returns the tokens that Google Benchmark does not recognize. It must neither warm up nor
// shuffle, because it only replays the runner's samples.
Strings initialize_google_benchmark(char *program, Strings tokens) {
    // Its CSV reporter aborts at the first case that follows a skipped one.
    if (has_matching_token(tokens, "--benchmark_(out_)?format=csv"))
        throw UsageError("Google Benchmark's CSV cannot hold these results; use --csv, or json");
    const bool has_help_flag = has_matching_token(tokens, "-h|--help(=.*)?");
    // These come last, so that they override the same flags and their environment variables.
    tokens.insert(tokens.end(), {"--benchmark_enable_random_interleaving=false",
                                 "--benchmark_min_warmup_time=0", "--benchmark_list_tests=false"});
    std::vector<char *> argv{program};
    for (std::string &token : tokens) {
        if (token.starts_with("--benchmark_repetitions="))
            token.replace(0, token.find('='), "--repetitions");
        if (token == "-h") token = "--help";
        argv.push_back(token.data());
    }
    int argc = int(argv.size());
    argv.push_back(nullptr);
    benchmark::Initialize(&argc, argv.data(), has_help_flag ? print_help : reject_flag_value);
    return {argv.begin() + 1, argv.begin() + argc};
}

// Google Benchmark truncates this file. If it cannot, it exits with the status of a wrong result.
void check_benchmark_out(const Strings &tokens, const std::optional<std::string> &csv_path) {
    namespace fs = std::filesystem;
    constexpr std::string_view prefix = "--benchmark_out=";
    for (const std::string &token : tokens) {
        if (!token.starts_with(prefix) || token == prefix) continue;
        const std::string path = token.substr(prefix.size());
        if (csv_path && fs::weakly_canonical(fs::absolute(path)) ==
                            fs::weakly_canonical(fs::absolute(*csv_path)))
            throw UsageError("--benchmark_out and --csv must name different files");
        if (!std::ofstream(path, std::ios::app))
            throw std::system_error(errno, std::generic_category(), "cannot write " + path);
    }
}

std::optional<std::string> extract_value(Arguments &arguments, const std::string &name) {
    const auto entry = arguments.extract(name);
    if (!entry) return std::nullopt;
    if (entry.mapped().empty()) throw UsageError(name + " needs a value");
    return entry.mapped();
}

// Placement and measurement options alone define no case, and apply to the default suite.
bool defines_case(const Arguments &arguments) {
    return std::ranges::any_of(arguments, [](const auto &argument) {
        const bool is_placement = argument.first == "--pin" || argument.first == "--numa";
        return !is_placement && find_option(argument.first)->category != Category::measurement;
    });
}

// Filtering here, not in Google Benchmark, tells the runner in advance which cases will run.
void apply_benchmark_filter(std::vector<Case> &cases) {
    const std::string filter = benchmark::GetBenchmarkFilter();
    if (filter.empty() || filter == "all") return;
    const bool is_negated = filter.front() == '-';
    try {
        const std::regex regex(filter.substr(is_negated), std::regex::extended);
        std::erase_if(cases, [&](const Case &config) {
            return (std::regex_search(make_case_key(config, Category::method), regex) ||
                    std::regex_search(make_short_name(config), regex)) == is_negated;
        });
    } catch (const std::regex_error &error) {
        throw UsageError("--benchmark_filter: '" + filter + "' is not valid: " + error.what());
    }
    if (cases.empty())
        throw UsageError("--benchmark_filter matches no case; --benchmark_list_tests names them");
}

} // namespace

Command parse_command_line(int argc, char **argv) {
    const Strings tokens(argv + 1, argv + argc);
    Arguments arguments = parse_arguments(initialize_google_benchmark(argv[0], tokens),
                                          {"--suite", "--csv", "--machine", "--plugin"},
                                          {"--list", "--dry-run", "--resume", "--version"});
    Command command;
    // Google Benchmark has no getters for these flags.
    command.list_cases =
        has_matching_token(tokens, "--benchmark_list_tests(=(?!(0|f|n|false|no|off)$).*)?");
    command.google_benchmark_output = {
        .prints = has_matching_token(tokens, "--benchmark_format=.*"),
        .writes_file = has_matching_token(tokens, "--benchmark_out=.+"),
        .prints_json = has_matching_token(tokens, "--benchmark_format=json"),
        .writes_json = !has_matching_token(tokens, "--benchmark_out_format=console")};
    command.prints_version = arguments.erase("--version") != 0;
    command.csv_path = extract_value(arguments, "--csv");
    command.machine_label = extract_value(arguments, "--machine");
    command.list_suites = arguments.erase("--list") != 0;
    command.dry_run = arguments.erase("--dry-run") != 0;
    command.resume = arguments.erase("--resume") != 0;
    if (tenon_error error;
        command.csv_path && !tenon_csv_check_output_path(command.csv_path->c_str(), true, &error))
        throw UsageError(error.message);
    if (command.resume && !command.csv_path) throw UsageError("--resume requires --csv");

    const std::optional<std::string> plugins = extract_value(arguments, "--plugin");
    const std::optional<std::string> suite = extract_value(arguments, "--suite");
    std::vector<Case> cases = !suite && defines_case(arguments)
                                  ? expand_cases(arguments)
                                  : load_suite(suite.value_or("quick"), arguments);
    if (plugins) add_plugin_cases(cases, split_list(*plugins));
    command.cases = merge_duplicate_cases(cases);
    apply_benchmark_filter(command.cases);
    if (!command.list_cases && !command.list_suites && !command.dry_run)
        check_benchmark_out(tokens, command.csv_path);
    return command;
}
