// The result columns that describe a join's traffic and its roofline.
#pragma once

#include "harness/bench/runner/measurement.h"

#include <map>

// Requires a measurement whose status is `ok`.
void set_roofline_fields(std::map<std::string, std::string> &row, const Measurement &measurement);
