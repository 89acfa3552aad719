#include "harness/bench/roofline/roofline.h"

#include "harness/bench/roofline/model.h"

namespace {

bool has_traffic(const tenon_traffic &traffic) {
    return traffic.read_bytes || traffic.written_bytes ||
           std::ranges::any_of(traffic.random_accesses, &tenon_accesses::count);
}

AccessPattern get_access_pattern(const Sample &sample, const DatasetLocality &locality,
                                 tenon_phase phase) {
    if (sample.has_uniform_accesses) return {};
    const tenon_report &report = sample.report;
    const auto &[left, right] = locality.key_reuse;
    const bool builds_left = report.build_side == TENON_BUILD_LEFT;
    const KeyReuse *build = builds_left ? &left : &right, *probe = builds_left ? &right : &left;
    const auto table_bytes = double(report.table_bytes);
    if (report.build_side != TENON_BUILD_AUTO) {
        if (phase == TENON_PHASE_BUILD) return {{build}, table_bytes};
        if (phase == TENON_PHASE_PROBE) return {{probe}, table_bytes};
        if (phase == TENON_PHASE_GATHER) return {{probe}, 0};
    }
    return {{build, probe}, phase == TENON_PHASE_PARTITION ? 0 : table_bytes};
}

// The bound assumes a loop that does nothing else, and no join reaches that. A phase that reaches a
// third of it slows down with the resource.
const char *find_bottleneck(const PhaseRoofline &phase, const char *resource, double imbalance) {
    if (imbalance > 1.0 / 3) return "load_imbalance";
    return 3 * phase.seconds >= (1 - imbalance) * phase.measured_seconds ? resource : "compute";
}

// A plugin that does not time its phases is assumed to be equally far from its bound in each.
void apportion_seconds(Roofline &roofline, double seconds) {
    for (PhaseRoofline &phase : roofline.phases)
        phase.measured_seconds = seconds * phase.seconds / roofline.seconds;
}

} // namespace

std::optional<Roofline> compute_roofline(const Measurement &measurement) {
    if (measurement.status != Status::ok || measurement.samples.empty() || !measurement.dataset)
        return {};
    const tenon_report &report = measurement.samples.back().report;
    if (measurement.config.plugin && std::ranges::none_of(report.phase_traffic, has_traffic))
        return {};
    const std::vector<Roof> roofs =
        compute_roofs(get_machine_profile(), measurement.config.thread_count);
    const DatasetLocality &locality = measurement.dataset->locality;
    const double footprint_bytes = locality.input_bytes + double(report.peak_bytes);

    Roofline roofline{0, "compute", {}};
    for (int index = 0; index < TENON_PHASE_COUNT; index++) {
        const auto phase = tenon_phase(index);
        const tenon_traffic &traffic = report.phase_traffic[phase];
        const double measured_seconds = measurement.get_median(
            [=](const Sample &sample) { return sample.report.phase_seconds[phase]; });
        if (measured_seconds == 0 && !has_traffic(traffic)) continue;
        const double streaming_seconds = compute_streaming_seconds(roofs, traffic, footprint_bytes);
        const double random_seconds = compute_random_access_seconds(
            roofs, traffic, get_access_pattern(measurement.samples.back(), locality, phase));
        const double seconds = std::max(streaming_seconds, random_seconds);
        const char *resource = random_seconds > streaming_seconds ? "random_access" : "bandwidth";
        roofline.phases.push_back({phase, traffic, measured_seconds, seconds, resource});
        roofline.seconds += seconds;
    }
    if (roofline.seconds > 0 && std::ranges::max(report.phase_seconds) == 0)
        apportion_seconds(roofline, measurement.get_median_seconds());
    for (PhaseRoofline &phase : roofline.phases) {
        const double imbalance = measurement.get_median(
            [&](const Sample &sample) { return sample.report.phase_imbalance[phase.phase]; });
        phase.bottleneck = find_bottleneck(phase, phase.bottleneck, imbalance);
    }
    if (!roofline.phases.empty())
        roofline.bottleneck =
            std::ranges::max(roofline.phases, {}, &PhaseRoofline::measured_seconds).bottleneck;
    return roofline;
}
