// The JoinImplementation that calls a plugin.
#include "harness/bench/runner/arena.h"
#include "harness/bench/runner/implementation.h"
#include "harness/bench/runner/result_digest.h"

namespace {

tenon_report make_report(const tenon_plugin_result &result) {
    tenon_report report{};
    report.peak_bytes = result.peak_bytes;
    report.table_bytes = result.table_bytes;
    report.build_side = result.build_side;
    std::ranges::copy(result.phase_traffic, report.phase_traffic);
    std::ranges::copy(result.phase_seconds, report.phase_seconds);
    return report;
}

class PluginImplementation final : public JoinImplementation {
public:
    explicit PluginImplementation(Case config) : config_(std::move(config)) {}
    ~PluginImplementation() override { release_state(); }

    Sample run_join(const JoinInputs &inputs, RunMode mode) override {
        if (inputs.tables)
            throw JoinFailure(TENON_ERROR_UNSUPPORTED,
                              "a plugin joins only arrays of integer keys");
        BatchConsumer consumer(config_.thread_count, mode);
        const tenon_plugin_job job{.left = inputs.left,
                                   .right = inputs.right,
                                   .type = config_.type,
                                   .output = tenon_plugin_output(config_.output),
                                   .threads = config_.thread_count,
                                   .callback = consumer.get_callback(),
                                   .callback_state = consumer.get_callback_state()};
        tenon_plugin_result result{};
        tenon_status status = TENON_OK;
        Sample sample =
            time_join(config_, [&] { status = config_.plugin->join(&state_, &job, &result); });
        if (status != TENON_OK)
            throw JoinFailure(status, result.message ? result.message : "the plugin declined");

        sample.report = make_report(result);
        sample.has_uniform_accesses = result.has_uniform_accesses;
        retained_bytes_ = result.peak_bytes;
        switch (config_.output) {
        case Output::pairs:
            record_stored_result(sample, {result.batches, result.batch_count});
            break;
        case Output::count: sample.row_count = result.rows; break;
        default: consumer.record_result(sample);
        }
        if (config_.memory == Memory::cold) {
            release_state();
            Arena::purge_all();
        }
        return sample;
    }

    size_t get_retained_bytes() const override { return retained_bytes_; }

private:
    void release_state() {
        if (state_) config_.plugin->release(state_);
        state_ = nullptr;
        retained_bytes_ = 0;
    }

    Case config_;
    void *state_ = nullptr;
    size_t retained_bytes_ = 0;
};

} // namespace

std::unique_ptr<JoinImplementation> make_plugin_implementation(const Case &config) {
    return std::make_unique<PluginImplementation>(config);
}
