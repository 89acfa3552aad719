// Matches the rows of an existing result file to the cases of this run.
#include "harness/bench/results/result_file.h"

#include "datasets/csv/tokenizer.h"
#include "harness/bench/options/options.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace {

// remove_finished_cases() prepends the path to the message.
struct ResumeError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Returns the file without a truncated last line; nothing if it ends within its header.
std::string read_complete_lines(const std::string &path) {
    std::ifstream file(path);
    if (!file || !std::filesystem::is_regular_file(path))
        throw ResumeError("it is not a readable regular file");
    std::string contents(std::istreambuf_iterator<char>(file), {});
    const std::string header = join_strings(list_columns(), ",") + '\n';
    if (!contents.starts_with(header) && !header.starts_with(contents))
        throw ResumeError("its header is not this release's; another program or release wrote it, "
                          "or a spreadsheet saved it. Give --csv a new name");
    return contents.erase(contents.rfind('\n') + 1);
}

std::vector<CsvFields> parse_rows(const std::string &path, const std::string &contents) {
    const auto append_line = [](void *lines, const tenon_csv_row *row) {
        Strings &line = static_cast<std::vector<Strings> *>(lines)->emplace_back();
        for (size_t i = 0; i < row->field_count; i++) {
            tenon_string_view value;
            if (!tenon_csv_get_value(row, i, &value)) return TENON_CSV_FAIL;
            line.emplace_back(value.bytes, value.size);
        }
        return TENON_CSV_CONTINUE;
    };
    const tenon_csv_source source{path.c_str(), {contents.data(), contents.size()}, ',', 0, 0, 0};
    std::vector<Strings> lines;
    if (tenon_error error; !tenon_csv_tokenize(&source, append_line, &lines, &error))
        throw ResumeError(error.message);

    std::vector<CsvFields> rows;
    for (size_t i = 1; i < lines.size(); i++) {
        const Strings &header = lines[0];
        if (lines[i].size() != header.size())
            throw ResumeError(format_string("row {} has {} fields instead of {}", i,
                                            lines[i].size(), header.size()));
        CsvFields &row = rows.emplace_back();
        for (size_t j = 0; j < header.size(); j++) row[header[j]] = lines[i][j];
    }
    return rows;
}

// The writer puts an apostrophe before a value that a spreadsheet would run as a formula.
std::string unescape_formula(const std::string &field) {
    return field.substr(field.starts_with('\''));
}

// Returns the fields that identify a row's case. For files, the row counts are not options.
Strings make_row_key(const CsvFields &row) {
    const bool reads_files = !row.at("left_file").empty();
    Strings key;
    for (const Option &option : get_options())
        if (!option.column.empty() && !(reads_files && option.category == Category::generator))
            key.push_back(unescape_formula(row.at(option.column)));
    return key;
}

bool is_same_value(const std::string &column, const std::string &a, const std::string &b) {
    if (column != "memory_bytes") return unescape_formula(a) == unescape_formula(b);
    // The memory size that Linux reports varies slightly between boots.
    const double a_bytes = parse_double(a).value_or(0), b_bytes = parse_double(b).value_or(0);
    return std::abs(a_bytes - b_bytes) <= 0.02 * std::max(a_bytes, b_bytes);
}

void check_same_machine_and_build(const CsvFields &recorded, const CsvFields &expected) {
    for (const std::string &column : list_columns({"machine", "code", "profile"}))
        if (!is_same_value(column, recorded.at(column), expected.at(column)))
            throw ResumeError(format_string("its {} is '{}', but this run's is '{}'; give --csv a "
                                            "new name to start another run",
                                            column, recorded.at(column), expected.at(column)));
}

void check_same_input_files(const CsvFields &row, const Case &config) {
    std::istringstream recorded_checksums(row.at("file_checksums"));
    const Strings paths = list_input_paths(config), checksums = compute_file_checksums(config);
    for (size_t i = 0; i < paths.size(); i++) {
        std::string recorded;
        recorded_checksums >> recorded;
        if (checksums[i] == unknown_checksum || recorded == unknown_checksum)
            throw ResumeError(paths[i] + " must be a readable regular file in both runs, so that "
                                         "its contents can be compared");
        if (checksums[i] != recorded)
            throw ResumeError(paths[i] + " has changed since that run; restore it, or give --csv a "
                                         "new name to start another run");
    }
}

} // namespace

PreviousRun remove_finished_cases(const std::string &path, const CsvFields &metadata,
                                  std::vector<Case> &cases) try {
    if (!std::filesystem::exists(path)) return {};
    const auto make_row = [&](const Case &config) { return make_result_row(metadata, {config}); };
    std::map<Strings, const Case *> cases_by_key;
    for (const Case &config : cases) cases_by_key[make_row_key(make_row(config))] = &config;

    const std::string contents = read_complete_lines(path);
    PreviousRun previous{.complete_bytes = contents.size()};
    std::set<Strings> finished_keys;
    for (const CsvFields &row : parse_rows(path, contents)) {
        previous.row_count++;
        previous.wrong_count += row.at("status") == get_status_name(Status::wrong);
        const auto match = cases_by_key.find(make_row_key(row));
        if (match == cases_by_key.end())
            throw ResumeError(format_string("row {} is not a case of this run; repeat the options "
                                            "of the run that wrote it",
                                            previous.row_count));
        check_same_machine_and_build(row, make_row(*match->second));
        check_same_input_files(row, *match->second);
        finished_keys.insert(match->first);
    }
    std::erase_if(cases, [&](const Case &config) {
        return finished_keys.contains(make_row_key(make_row(config)));
    });
    return previous;
} catch (const ResumeError &error) {
    throw std::runtime_error("cannot resume " + path + ": " + error.what());
}
