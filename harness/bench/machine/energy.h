// Measures the energy of the CPU packages through Linux's powercap interface (RAPL).
#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// DRAM is excluded, because only some vendors report it.
class EnergyMeter {
public:
    // Takes the initial readings.
    explicit EnergyMeter(const std::filesystem::path &powercap_directory = "/sys/class/powercap");

    // Returns the energy of all packages since construction, or why it is unavailable.
    std::expected<double, std::string> read_joules() const;

private:
    struct Package {
        std::filesystem::path directory;
        std::optional<uint64_t> initial_microjoules;
    };

    std::vector<Package> packages_;
};
