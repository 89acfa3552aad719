// The JoinImplementation that runs Tenon's kernels on key arrays or on tables.
#include "datasets/oracle/fingerprint.h"
#include "harness/bench/runner/arena.h"
#include "harness/bench/runner/implementation.h"
#include "harness/bench/runner/result_digest.h"
#include "harness/bench/runner/star_query.h"
#include "harness/bench/support/stopwatch.h"
#include "harness/bench/support/strings.h"

namespace {

Strings list_result_columns(const Case &config, const tenon_dataset &tables) {
    if (config.output != Output::rows) return {};
    Strings columns{"left.*"};
    if (config.is_semi_or_anti()) return columns;
    if (tables.omitted == 0) return {"left.*", "right.*"};
    for (size_t i = 0; i < tables.right_table->column_count; i++)
        if (i < tables.first_omitted || i >= tables.first_omitted + tables.omitted)
            columns.push_back(std::string("right.") + tables.right_table->columns[i].name);
    return columns;
}

// Returns how many of the result's columns come from the left table.
size_t count_left_columns(const tenon_dataset &tables) {
    return tables.left_table->column_count - tenon_get_first_fact_payload(&tables);
}

// Frees `pairs`.
void record_pairs(Sample &sample, tenon_pairs *pairs) {
    size_t batch_count = 0;
    const tenon_batch *batches = tenon_pairs_batches(pairs, &batch_count);
    record_stored_result(sample, {batches, batch_count});
    tenon_pairs_free(pairs);
}

// Releases `stream`.
void record_rows(Sample &sample, ArrowArrayStream &stream, size_t left_column_count) {
    tenon_digest digest{};
    const bool is_read = tenon_digest_sampled_stream(&stream, left_column_count, &digest,
                                                     &sample.sampled_rows_digest);
    stream.release(&stream);
    if (!is_read) throw std::runtime_error("cannot read the Arrow stream of a join result");
    sample.row_count = digest.rows;
    sample.checksum = digest.checksum;
}

class KernelImplementation final : public JoinImplementation {
public:
    explicit KernelImplementation(Case config) : config_(std::move(config)) {
        tenon_context_options options{};
        options.threads = config_.thread_count;
        options.memory_limit = config_.memory_limit;
        options.pool_limit = SIZE_MAX;
        options.allocator = arena_.get_allocator();
        const tenon_status status = tenon_context_create(&options, &context_);
        if (status != TENON_OK) throw JoinFailure(status, "the context could not be created");
    }

    ~KernelImplementation() override { tenon_context_destroy(context_); }

    Sample run_join(const JoinInputs &inputs, RunMode mode) override {
        const bool is_verifying = mode == RunMode::verification;
        if (is_verifying) arena_.start_peak_tracking();
        stopwatch_ = Stopwatch();
        tenon_context_set_interrupt(context_, is_verifying ? has_timed_out : nullptr, this);
        Sample sample = join_inputs(inputs, mode);
        sample.allocator_bytes = arena_.stop_peak_tracking();
        if (config_.memory == Memory::cold) {
            tenon_context_trim(context_);
            arena_.purge();
        }
        return sample;
    }

    size_t get_retained_bytes() const override { return arena_.get_allocated_bytes(); }

private:
    // The timeout catches a join that is quadratic only in rows that the estimate did not read.
    double get_timeout_seconds() const { return 2 * config_.max_seconds + 1; }

    static bool has_timed_out(void *state) {
        const auto *self = static_cast<const KernelImplementation *>(state);
        return self->stopwatch_.get_seconds() > self->get_timeout_seconds();
    }

    template <class Join> Sample run_kernel(RunMode mode, Join join) const {
        tenon_status status = TENON_OK;
        const auto run = [&] { status = join(); };
        Sample sample = mode == RunMode::profiling ? profile_join(config_, context_, run)
                                                   : time_join(config_, run);
        // An invalid --on fails under every strategy, so it ends the run.
        if (status == TENON_ERROR_INVALID && config_.reads_files())
            throw std::runtime_error(tenon_context_message(context_));
        if (status == TENON_ERROR_CANCELLED)
            throw JoinFailure(status, "stopped after " + format_duration(get_timeout_seconds()) +
                                          ", above --max-seconds " +
                                          format_exact(config_.max_seconds));
        if (status != TENON_OK) throw JoinFailure(status, tenon_context_message(context_));
        sample.report = *tenon_context_report(context_);
        check_thread_count(config_, sample.report.threads);
        return sample;
    }

    Table import_table(tenon_frame *frame, uint64_t row_count) const {
        ArrowArrayStream stream;
        if (!tenon_frame_stream(frame, row_count, config_.chunk_rows, &stream))
            throw std::bad_alloc();
        tenon_table *table = nullptr;
        const tenon_status status = tenon_table_from_stream(context_, &stream, &table);
        if (status != TENON_OK) throw JoinFailure(status, tenon_context_message(context_));
        return {table, tenon_table_free};
    }

    Sample join_star(const JoinInputs &inputs, RunMode mode, tenon_result &result) {
        const tenon_dataset &tables = *inputs.tables;
        const Table fact = import_table(tables.left_table, inputs.left.rows);
        std::vector<Table> dimensions;
        dimensions.reserve(tables.dimension_count);
        for (size_t i = 0; i < tables.dimension_count; i++)
            dimensions.push_back(import_table(tables.dimensions[i].table, inputs.right.rows));
        const StarQuery query(config_, tables, dimensions);
        tenon_report report{};
        Sample sample =
            run_kernel(mode, [&] { return query.run_joins(context_, fact.get(), result, report); });
        sample.report = report;
        return sample;
    }

    Sample join_tables(const JoinInputs &inputs, RunMode mode, tenon_result &result) {
        if (config_.is_star()) return join_star(inputs, mode, result);
        const tenon_dataset &tables = *inputs.tables;
        const Table left = import_table(tables.left_table, inputs.left.rows);
        const Table right = import_table(tables.right_table, inputs.right.rows);
        const Strings columns = list_result_columns(config_, tables);
        std::vector<const char *> select(columns.size());
        std::ranges::transform(columns, select.begin(), [](auto &name) { return name.c_str(); });
        tenon_query query{};
        query.on = &tables.on;
        query.on_count = config_.has_condition();
        query.select = select.data();
        query.select_count = select.size();
        query.options = static_cast<const tenon_join_options &>(config_);
        return run_kernel(
            mode, [&] { return tenon_join(context_, left.get(), right.get(), &query, &result); });
    }

    tenon_status join_keys(const tenon_keys *left, const tenon_keys *right, tenon_result &result) {
        if (result.kind == TENON_RESULT_PAIRS)
            return tenon_keys_join(context_, left, right, &config_, &result.pairs);
        if (result.kind == TENON_RESULT_COUNT)
            return tenon_keys_count(context_, left, right, &config_, &result.rows);
        return tenon_keys_stream(context_, left, right, &config_, result.callback,
                                 result.callback_state);
    }

    Sample join_inputs(const JoinInputs &inputs, RunMode mode) {
        constexpr tenon_result_kind kinds[] = {TENON_RESULT_PAIRS, TENON_RESULT_COUNT,
                                               TENON_RESULT_BATCHES, TENON_RESULT_TABLE};
        BatchConsumer consumer(config_.thread_count, mode, inputs.row_sample);
        tenon_result result{};
        result.kind = kinds[size_t(config_.output)];
        result.callback = consumer.get_callback();
        result.callback_state = consumer.get_callback_state();
        const auto run_key_join = [&] { return join_keys(&inputs.left, &inputs.right, result); };
        Sample sample =
            inputs.tables ? join_tables(inputs, mode, result) : run_kernel(mode, run_key_join);
        if (config_.output == Output::pairs || config_.output == Output::rows)
            sample.sampled_rows_digest.sample = inputs.row_sample;
        switch (config_.output) {
        case Output::pairs: record_pairs(sample, result.pairs); break;
        case Output::count: sample.row_count = result.rows; break;
        case Output::callback: consumer.record_result(sample); break;
        case Output::rows: record_rows(sample, result.stream, count_left_columns(*inputs.tables));
        }
        return sample;
    }

    Case config_;
    Arena arena_;
    Stopwatch stopwatch_; // since the start of the current join
    tenon_context *context_ = nullptr;
};

} // namespace

std::unique_ptr<JoinImplementation> make_kernel_implementation(const Case &config) {
    return std::make_unique<KernelImplementation>(config);
}
