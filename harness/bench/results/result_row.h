// The rows of the result file, whose columns harness/common/result_columns.txt lists.
#pragma once

#include "harness/bench/runner/measurement.h"
#include "harness/bench/support/strings.h"

using CsvFields = std::map<std::string, std::string>; // values by column name

// Returns the column names in file order: all of them, or those of the given schema sections.
Strings list_columns(const Strings &sections = {});

// Returns the columns that describe the machine, the build and the start time. Takes about a second
// to measure the machine.
CsvFields collect_run_metadata(const std::optional<std::string> &machine_label);

// Returns a value for every column; it is empty if it was not measured.
CsvFields make_result_row(const CsvFields &metadata, const Measurement &measurement);

// The checksum of a file that is missing or, like a pipe, can be read only once.
inline constexpr const char *unknown_checksum = "unknown";

// Returns the case's tables, histograms and plugin, and this program if no commit identifies it.
Strings list_input_paths(const Case &config);

// Returns one checksum for each of those paths. Each file is read once, and its checksum cached.
Strings compute_file_checksums(const Case &config);

// A step of make_result_row(), for a measurement that has a sample. Also sets `counters_reason`.
void set_counter_fields(CsvFields &row, const Measurement &measurement);
