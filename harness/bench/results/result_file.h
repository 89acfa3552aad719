// Writes the result CSV, and reads that of an interrupted run.
#pragma once

#include "harness/bench/results/result_row.h"

#include <cstdio>
#include <memory>

class ResultFile {
public:
    // Throws if the file is not writable, if another run has locked it, or if it exists and
    // `resume` is false.
    ResultFile(std::string path, bool resume);

    // Removes a new file that has no rows, so that a corrected command can reuse its name.
    ~ResultFile();
    ResultFile(const ResultFile &) = delete;
    ResultFile &operator=(const ResultFile &) = delete;

    void truncate(size_t bytes);

    // Writes and flushes the row, after the header if the file is empty.
    void append_row(const CsvFields &row);

private:
    std::string path_;
    bool is_new_, is_empty_ = true;
    std::unique_ptr<FILE, int (*)(FILE *)> file_;
};

struct PreviousRun {
    size_t row_count = 0, wrong_count = 0;
    size_t complete_bytes = 0; // the length of the file without a truncated last line
};

// Removes from `cases` those that the file already has. Throws unless this run could have written
// the file, which may be absent, empty or truncated anywhere. Never modifies the file.
PreviousRun remove_finished_cases(const std::string &path, const CsvFields &metadata,
                                  std::vector<Case> &cases);
