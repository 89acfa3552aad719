#include "harness/bench/machine/energy.h"

#include <fstream>

namespace {

template <class Value> std::optional<Value> read_value(const std::filesystem::path &path) {
    Value value{};
    if (std::ifstream(path) >> value) return value;
    return std::nullopt;
}

// The other zones (core, psys, intel-rapl-mmio) overlap with the packages.
bool is_package_zone(const std::filesystem::path &directory) {
    return directory.filename().string().starts_with("intel-rapl:") && // AMD's too
           read_value<std::string>(directory / "name").value_or("").starts_with("package");
}

} // namespace

EnergyMeter::EnergyMeter(const std::filesystem::path &powercap_directory) {
    std::error_code error; // a missing directory has no entries
    for (const auto &entry : std::filesystem::directory_iterator(powercap_directory, error))
        if (is_package_zone(entry)) packages_.push_back({entry, {}});
    for (Package &package : packages_)
        package.initial_microjoules = read_value<uint64_t>(package.directory / "energy_uj");
}

std::expected<double, std::string> EnergyMeter::read_joules() const {
    if (packages_.empty()) return std::unexpected("powercap lists no CPU package");
    uint64_t microjoules = 0;
    for (const auto &[directory, initial] : packages_) {
        const auto current = read_value<uint64_t>(directory / "energy_uj");
        if (!initial || !current)
            return std::unexpected(
                "powercap's energy_uj is not readable (by default only root may)");
        microjoules += *current - *initial;
        if (*current >= *initial) continue;
        const auto range = read_value<uint64_t>(directory / "max_energy_range_uj");
        if (!range) return std::unexpected("powercap's energy_uj wrapped at an unknown value");
        microjoules += *range;
    }
    return 1e-6 * double(microjoules);
}
