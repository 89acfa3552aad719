// A measurement's roofline: its least possible time on this machine, and what limits it.
#pragma once

#include "harness/bench/runner/measurement.h"

struct PhaseRoofline {
    tenon_phase phase;
    tenon_traffic traffic;
    double measured_seconds, seconds;
    const char *bottleneck; // bandwidth, random_access, compute or load_imbalance
};

struct Roofline {
    double seconds;         // the sum over the phases
    const char *bottleneck; // of the longest phase
    std::vector<PhaseRoofline> phases;
};

// Returns nothing unless the status is `ok`, or for a plugin that reports no traffic.
std::optional<Roofline> compute_roofline(const Measurement &measurement);
