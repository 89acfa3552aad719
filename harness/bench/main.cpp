// tenon-bench: measures the time and the memory of each join strategy on this machine.
//
// Each directory uses only those after it: results, runner, suites, options, machine, support.
#include "harness/bench/command_line.h"
#include "harness/bench/results/result_file.h"
#include "harness/bench/results/terminal.h"
#include "harness/bench/runner/runner.h"
#include "harness/bench/suites/suite.h"
#include "harness/commit.h"
#include "harness/common/machine.h"

#include <ranges>

namespace {

enum ExitStatus { exit_ok, exit_wrong_result, exit_error };

PreviousRun resume_run(Command &command, const std::string &path, const CsvFields &metadata) {
    const PreviousRun previous = remove_finished_cases(path, metadata, command.cases);
    fprintf(stderr, "%s has %zu finished cases, %zu of them wrong\n", path.c_str(),
            previous.row_count, previous.wrong_count);
    return previous;
}

ExitStatus measure_cases(Command &command) {
    std::optional<ResultFile> file;
    CsvFields metadata;
    ExitStatus status = exit_ok;
    if (command.csv_path) {
        metadata = collect_run_metadata(command.machine_label);
        // Caches the checksums now, so that --resume detects a file that changes during the run.
        for (const Case &config : command.cases) compute_file_checksums(config);
        file.emplace(*command.csv_path, command.resume);
        if (command.resume) {
            const PreviousRun previous = resume_run(command, *command.csv_path, metadata);
            file->truncate(previous.complete_bytes);
            if (previous.wrong_count) status = exit_wrong_result;
        }
    }
    if (command.cases.empty()) return status;

    ProgressPrinter progress(command.cases);
    std::vector<Measurement> measurements;
    progress.print_status(0);
    run_groups(make_comparison_groups(command.cases), [&](auto group, double fraction_done) {
        progress.print_status(fraction_done);
        for (const Measurement &measurement : group) {
            if (file) file->append_row(make_result_row(metadata, measurement));
            progress.print_result(measurement);
            if (measurement.status == Status::wrong) status = exit_wrong_result;
        }
        measurements.append_range(group);
        progress.print_status(fraction_done);
    });

    progress.erase_status();
    publish_measurements(measurements, command.google_benchmark_output,
                         command.machine_label.value_or(tenon_describe_machine().label));
    print_summary(command.google_benchmark_output.prints ? stderr : stdout, measurements);
    return status;
}

ExitStatus run_command(Command command) {
    if (command.prints_version) {
        printf("tenon-bench %s (commit %s)\n", tenon_version(),
               *TENON_COMMIT ? TENON_COMMIT : "unknown");
    } else if (command.list_suites) {
        for (const auto &[name, description] : describe_builtin_suites())
            printf("%-13s%s\n", name.c_str(), description.c_str());
    } else if (command.list_cases) {
        for (const Case &config : make_comparison_groups(command.cases) | std::views::join)
            puts(make_case_key(config, Category::method).c_str());
    } else if (command.dry_run) {
        if (command.resume && command.csv_path)
            resume_run(command, *command.csv_path, collect_run_metadata(command.machine_label));
        print_dry_run(make_comparison_groups(command.cases));
    } else {
        return measure_cases(command);
    }
    return exit_ok;
}

} // namespace

int main(int argc, char **argv) {
    try {
        return run_command(parse_command_line(argc, argv));
    } catch (const UsageError &error) {
        fprintf(stderr, "tenon-bench: %s\nSee tenon-bench --help.\n", error.what());
    } catch (const std::exception &error) {
        fprintf(stderr, "tenon-bench: %s\n", error.what());
    }
    return exit_error;
}
