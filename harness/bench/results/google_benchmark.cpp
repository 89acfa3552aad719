// Google Benchmark fixes a benchmark's repetition count in advance, and cannot interleave paired
// rounds. So the runner takes the samples, and Google Benchmark replays and aggregates them.
#include "harness/bench/results/google_benchmark.h"

#include "harness/bench/options/names.h"

#include <benchmark/benchmark.h>

namespace {

// Google Benchmark has no setter for CPU time, but it aggregates counters in the same way.
constexpr const char *cpu_counter = "cpu_seconds";

template <class Format> class Reporter final : public Format {
public:
    using Format::Format;

    void ReportRuns(const std::vector<benchmark::BenchmarkReporter::Run> &original) override {
        std::vector<benchmark::BenchmarkReporter::Run> runs = original;
        for (auto &run : runs) {
            run.run_name.iterations = run.run_name.repetitions = run.run_name.time_type = "";
            const auto counter = run.counters.extract(cpu_counter);
            const bool is_time = run.aggregate_unit == benchmark::StatisticUnit::kTime;
            if (counter)
                run.cpu_accumulated_time =
                    counter.mapped() * (is_time ? double(run.iterations) : 1);
        }
        Format::ReportRuns(runs);
    }
};

class NullReporter final : public benchmark::BenchmarkReporter {
    bool ReportContext(const Context &) override { return true; }
    void ReportRuns(const std::vector<Run> &) override {}
};

std::unique_ptr<benchmark::BenchmarkReporter> make_reporter(bool is_json) {
    if (is_json) return std::make_unique<Reporter<benchmark::JSONReporter>>();
    using Console = benchmark::ConsoleReporter;
    return std::make_unique<Reporter<Console>>(Console::OO_None);
}

void register_measurement(const Measurement &measurement) {
    const auto replay = [&measurement, index = size_t{0}](benchmark::State &state) mutable {
        if (measurement.status != Status::ok)
            return state.SkipWithError(measurement.reason.c_str());
        const Sample &sample = measurement.samples.at(index++);
        while (state.KeepRunning()) state.SetIterationTime(sample.seconds);
        state.counters[cpu_counter] = sample.cpu_seconds;
        state.counters["result_rows"] = double(sample.row_count);
        state.counters["peak_bytes"] = double(sample.report.peak_bytes);
    };
    benchmark::RegisterBenchmark(make_short_name(measurement.config).c_str(), std::function(replay))
        ->Iterations(1)
        ->Repetitions(int(measurement.samples.size()))
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
}

} // namespace

void publish_measurements(std::span<const Measurement> measurements, GoogleBenchmarkOutput output,
                          const std::string &machine_label) {
    if (!output.prints && !output.writes_file) return;
    // Results get published, so they name neither the host nor the user's directories.
    const_cast<std::string &>(benchmark::SystemInfo::Get().name) = machine_label;
    benchmark::BenchmarkReporter::Context::executable_name = "tenon-bench";
    for (const Measurement &measurement : measurements)
        if (measurement.status != Status::skipped) register_measurement(measurement);
    const auto display =
        output.prints ? make_reporter(output.prints_json) : std::make_unique<NullReporter>();
    const auto file = output.writes_file ? make_reporter(output.writes_json) : nullptr;
    benchmark::RunSpecifiedBenchmarks(display.get(), file.get(), "all");
    benchmark::ClearRegisteredBenchmarks();
}
